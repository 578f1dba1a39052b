"""The ways in which people write dates and times.

Exported Python files include this source, so it keeps to the standard library of Python 3.9.
"""

from __future__ import annotations

import datetime
import functools
import re

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
USUAL_FIRST_YEAR = 1969  # of the century in which two-digit years lie, as POSIX has it

_EPOCH = datetime.datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=datetime.timezone(datetime.timedelta()))
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_MONTHS = {name[:n]: m for m, name in enumerate(_MONTH_NAMES, 1) for n in (3, 4, len(name))}
_PART = r"(?:\d\d?(?:st|nd|rd|th)?|[a-z]{3,9})"
_FIRST_PART = rf"(?=\d|{'|'.join(_MONTHS)}){_PART}"  # or `EUR 12,50` would match
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{4}[-/. ](?:\d\d?|[a-z]{3,9})[-/. ]\d\d?|\d{4}-\d\d$|\d{8}(?=t| \d\d:)"
    rf"|{_FIRST_PART}[-/. ]+{_PART}[-/., ]+(?:\d{{4}}|\d\d))"
    r"(?:(?:[t, ]+(?=\d\d?:)|t)(\d\d?):?(\d\d)?(?::?(\d\d)(?:[.,](\d+))?)? ?([ap]m)?"
    r" ?(z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?"
)


def is_date_like(text: str) -> bool:
    return bool(_DATE.fullmatch(text.lower()))


def has_short_year(text: str) -> bool:
    parts = _DATE.fullmatch(text.lower())
    return bool(parts and not re.search(r"\d{4}", parts[1]))


def parse_date(text: str, order: str, first_year: int) -> datetime.datetime | None:
    """`order` is DAY_FIRST or MONTH_FIRST. Two-digit years lie from `first_year` on."""
    if text[4:8:3] == "--":
        try:
            return datetime.datetime.fromisoformat(text)
        except ValueError:
            pass
    if not (parts := _DATE.fullmatch(text.lower())):
        return None
    day, hours, minutes, seconds, fraction, half, zone = parts.groups("")
    hour = int(hours or 0) % 12 + 12 * (half == "pm") if half else int(hours or 0)
    clock = hour, int(minutes or 0), int(seconds or 0), int(fraction.ljust(6, "0")[:6])
    try:
        return datetime.datetime(*_day(day, order, first_year), *clock, _zone(zone))
    except ValueError:
        return None


def epoch_seconds(time: datetime.datetime) -> float:
    """From 1970, in UTC; a time with no zone counts as UTC."""
    return (time - (_EPOCH if time.tzinfo is None else _UTC_EPOCH)).total_seconds()


@functools.lru_cache(1 << 16)
def _day(text: str, order: str, first_year: int) -> tuple[int, int, int]:
    parts = re.findall(r"\d+|[a-z]{3,}", text)
    if len(parts) == 1:
        year, month, day = text[:4], text[4:6], text[6:]
    elif parts[0].isdecimal() and len(parts[0]) == 4:
        year, month, day = [*parts, "1"][:3]
    elif parts[0].isalpha() or (order == MONTH_FIRST and not parts[1].isalpha()):
        month, day, year = parts
    else:
        day, month, year = parts
    full_year = first_year + (int(year) - first_year) % 100 if len(year) == 2 else int(year)
    return full_year, _MONTHS.get(month) or int(month), int(day)


def _zone(text: str) -> datetime.timezone | None:
    if not text:
        return None
    digits = text[1:].replace(":", "").ljust(4, "0") if text[0] in "+-" else "0000"
    offset = datetime.timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
    return datetime.timezone(-offset if text[0] == "-" else offset)
