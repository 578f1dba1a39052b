"""The ways in which people write numbers and durations.

Exported Python files include this source, so it keeps to the standard library of Python 3.9.
"""

from __future__ import annotations

import math
import re
import unicodedata

_GROUPED = (
    r"^[+-]?(([1-9]\d{{0,2}}([{1} ']\d{{2,3}})*[{1} ']\d{{3}}|\d+)([{0}]\d*)?|[{0}]\d+)"
    r"([eE][+-]?\d+)?$"
)
NUMBER = {".": _GROUPED.format(".", ","), ",": _GROUPED.format(",", ".")}  # by decimal mark
EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 is about one or about a thousand
TRUTH = {"true": 1.0, "false": 0.0}
ANSWERS = {**TRUTH, "yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0, "1.0": 1.0, "0.0": 0.0}

_SIGNS = "$¢£¤¥\u058f\u060b\u09f3\u0e3f\u17db\u20a0-\u20c0"
# Other letters before digits make a code, such as A11.
_CURRENCIES = (
    "Rs|Rp|RM|RMB|KSh|Ksh|Tk|kr|Kr|Fr|SFr|zł|Kč|Ft|lei|AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|"
    "COP|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|KWD|LKR|MAD|MXN|MYR|NGN|NOK|"
    "NPR|NZD|PEN|PHP|PKR|PLN|QAR|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|TZS|UAH|UGX|USD|VND|ZAR"
)
_CURRENCY = rf"[A-Z]{{0,2}}[{_SIGNS}]|(?:{_CURRENCIES})\.?"
_IS_CURRENCY = re.compile(_CURRENCY).fullmatch
_WITH_UNIT = re.compile(
    rf"([+-]?)((?:{_CURRENCY}|R(?= )) ?)?([\d.,' +-]*\d)([.,][-–]|-(?= |$))?"
    rf"( ?(?:[%°{_SIGNS}]|[^\W\d_])\S{{0,11}})?"
)
_IS_NUMBER = {mark: re.compile(pattern).match for mark, pattern in NUMBER.items()}
_DURATION = re.compile(r"(?:(-?\d+) days?,? ?\+?)?(?:(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?")


def parse_number(text: str | float) -> float | None:
    """The number that a text spells as a program would write it, if any."""
    try:
        return None if isinstance(text, str) and "_" in text else float(text)
    except ValueError:
        return None


def is_number(text: str, marks: str = ".,") -> bool:
    """Whether a text is a number with one of these decimal marks. Digits may be grouped."""
    return any(_IS_NUMBER[mark](text) for mark in marks)


def is_currency(unit: str) -> bool:
    """Whether a unit from `split_unit` is a currency symbol or code."""
    return bool(_IS_CURRENCY(unit.strip()))


def split_unit(text: str) -> tuple[str, str]:
    """`-$5` and `($5)` as `-5` and `$`; `5 kg` as `5` and ` kg`. Other text has no unit."""
    if not text.isascii():  # wide digits, special spaces, minus signs and apostrophes
        text = re.sub("^[−–]", "-", unicodedata.normalize("NFKC", text)).replace("\u2019", "'")
    if text[:1] == "(" and text[-1] == ")" and not text[1:-1].isdecimal():
        text = "-" + text[1:-1]
    parts = _WITH_UNIT.fullmatch(text)
    if not parts or (parts[5] and _IS_NUMBER["."](text.replace(",", "."))):  # 1e5
        return text, ""
    sign, prefix, digits, dash, suffix = parts.groups("")
    if dash == "-":  # a trailing minus sign; but 65- may be an age range
        if digits.isdecimal() and not is_currency(prefix + suffix):
            return text, ""
        sign += "-"
    elif dash:  # `12,-` is a price without cents
        digits += dash[0] + "0"
    return sign + digits, prefix + suffix


def parse_digits(digits: str, mark: str) -> float:
    """A number whose digits may be grouped; NaN for other text."""
    if not _IS_NUMBER[mark](digits):
        return math.nan
    bare = digits.replace("," if mark == "." else ".", "").replace(" ", "").replace("'", "")
    return float(bare.replace(",", "."))


def parse_amount(digits: str, unit: str, mark: str, wanted_unit: str) -> float:
    """The parts from `split_unit` as a number; NaN if they have another unit.

    `45%` is 0.45. Among percentages a bare 45 might mean either, so it is NaN too.
    """
    number, unit = parse_digits(digits, mark), unit.strip()
    if unit.rstrip(".") == wanted_unit.rstrip("."):
        return number / 100 if unit == "%" else number
    return math.nan if unit or (wanted_unit == "%" and number) else number


def parse_duration(text: str) -> float:
    """`1:30`, `01:30:00` or `2 days 01:30:00` in seconds; NaN for other text."""
    if not text or not (parts := _DURATION.fullmatch(text)):
        return math.nan
    days, hours, minutes, seconds = map(float, parts.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
