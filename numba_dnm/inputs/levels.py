"""Which level of a category a cell means: the one rule of the library, commands and exports.

Exported Python files include this source, so it keeps to the standard library of Python 3.9.
"""

from __future__ import annotations

import datetime
import decimal
import functools
import numbers
import unicodedata
from collections.abc import Container

from numba_dnm.inputs.number_notation import parse_number

UNSEEN, MISSING = -1, -2  # in place of a level's index
SPACES = (
    " \t\n\v\f\r\0\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u200b\u2028\u2029\u202f\u205f\u3000\ufeff"
)


def number_text(number: float) -> str:
    """The shortest text that reads back as this number; a whole one has no decimal point."""
    return repr(float(number) + 0.0).removesuffix(".0")


def is_missing(cell: object) -> bool:
    """None, NaN, NaT, pandas' NA, or blank text."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or str(cell == cell) != "True"


def cell_text(cell: object) -> str:
    """A cell as a CSV file would have it; empty if it is missing."""
    if isinstance(cell, str):
        return cell
    if is_missing(cell):
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if hasattr(cell, "to_timestamp"):  # a pandas Period
        cell = cell.to_timestamp()
    elif type(cell).__name__ in ("datetime64", "timedelta64") and hasattr(cell, "astype"):
        cell = cell.astype(type(cell).__name__ + "[us]").item()
    if isinstance(cell, datetime.timedelta):
        return str(datetime.timedelta(seconds=cell.total_seconds()))
    if isinstance(cell, (numbers.Real, decimal.Decimal)) and not isinstance(cell, bool):
        text = str(cell)  # which keeps a long integer whole, and a float32 short
        return text if text.lstrip("-").isdecimal() else number_text(parse_number(text) or cell)  # type: ignore[arg-type]
    return str(cell)


@functools.cache
def fold_letter(letter: str) -> str:
    """One character for all its cases and widths, and a plain space for a no-break one."""
    if "\uff01" <= letter <= "\uff5e" or letter in "\xa0\u2007\u202f\u3000":
        letter = unicodedata.normalize("NFKC", letter)
    return next(form for form in (letter.casefold(), letter.lower(), letter) if len(form) == 1)


def fold_case(text: str) -> str:
    return text.lower() if text.isascii() else "".join(map(fold_letter, text))


def find_level(
    text: str, spellings: dict[str, int], by_value: bool, exact_only: Container[str]
) -> int:
    """A level's index, UNSEEN or MISSING, by the text as it is, then trimmed, then in any case.

    Where all levels are numbers, `by_value` lets any way of writing one count. The spellings in
    `exact_only` match only in their own case.
    """
    if text in spellings:
        return spellings[text]
    text = text.strip(SPACES)
    if text in spellings:
        return spellings[text]
    if by_value and (number := parse_number(text)) is not None:
        return spellings.get(number_text(number), UNSEEN)
    text = fold_case(text)
    return UNSEEN if text in exact_only else spellings.get(text, UNSEEN)


def tidy(text: str) -> str:
    """Without outer spaces, and with one spelling of each accent."""
    return unicodedata.normalize("NFC", text.strip(SPACES))
