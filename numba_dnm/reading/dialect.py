"""How a text file separates and quotes its cells."""

import contextlib
import csv
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from numba_dnm.inputs.number_notation import is_currency, is_number, split_unit
from numba_dnm.reading.layout import Row, align_rows, is_value, usual_width

_SEPARATORS = "\t;|,"  # the first wins a tie, since commas also stand in numbers and names
_INNER_SEPARATOR = re.compile(r"[\t;|]").search
_COMMA_AMOUNT = re.compile(r"[+-]?(\d+|\d{1,3}(\.\d{3})+),(\d\d|-)-?").fullmatch
_DIGIT = re.compile(r"\d").search
_TWO_NUMBERS = re.compile(r"(^| )[+-]?[\d.]+ +[+-]?[\d.]+( |$)").search


class Dialect(NamedTuple):
    separator: str  # a space stands for any run of spaces and tabs
    quotechar: str = '"'
    escapechar: str | None = None

    def reader(self, lines: Iterable[str]) -> Any:
        """A `csv.reader`."""
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        quoting: dict[str, Any] = {"quotechar": self.quotechar, "escapechar": self.escapechar}
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, **quoting)


def find_dialect(lines: Sequence[str], separator: str | None, is_csv: bool = False) -> Dialect:
    """The dialect of a file's first lines, whose separator may be known already."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    text, edge = "".join(lines), re.escape(separator or _SEPARATORS)
    # Apostrophes are quotes only where they enclose whole cells, more often than " does.
    gap = " " if not separator and not re.search(f"[{edge}]", "".join(lines[-5:])) else ""
    cell = rf"(?:^|[{edge}{gap}]) *(['\"])(?:\\.|\1\1|(?!\1).)*+\1(?= *(?:[{edge}{gap}]|$))"
    quotes = re.findall(cell, text, re.M)
    dialect = Dialect(separator or ",")
    if quotes.count("'") > quotes.count('"'):
        dialect = dialect._replace(quotechar="'", escapechar="\\" if "\\'" in text else None)
    if separator or not lines:
        return dialect
    return dialect._replace(separator=_find_separator(lines, dialect, is_csv))


def _find_separator(lines: list[str], dialect: Dialect, is_csv: bool) -> str:
    """The one that cuts most lines into rows of one length, and leaves most numbers whole."""
    body, rows, n_numbers, value_lengths = lines[-50:], {}, {}, {}
    for separator in _SEPARATORS + " ":
        cut = _rows(body, dialect._replace(separator=separator))
        width = usual_width([row for row in cut if len(row) > 1])
        rows[separator] = cut = [row for row in align_rows(cut, width) if len(row) == width > 1]
        # A cell that still contains a separator is no value, though `5 kg;a` looks like one.
        whole_cells = (c for row in cut for c in row[:200] if not _INNER_SEPARATOR(c.strip()))
        cells = (" ".join(cell.split()) for cell in whole_cells)  # no-break spaces too
        values = list(filter(is_number if separator == " " else is_value, cells))
        n_numbers[separator], value_lengths[separator] = len(values), sum(map(len, values))
    # The first line may name the only column; in a .csv file, even with several words.
    has_one_name = not re.search(r"\S[\t;|,]" if is_csv else r"\S[\s;|,]+\S", lines[0])
    if has_one_name and all(is_value(line.strip()) for line in body[1:]):
        return "\t"  # one column, of such as 1,5 or 12 kg or 1 May 2024
    if all(map(_is_comma_amount, body)):
        return "\t"  # one column with no header, such as 12,50 EUR
    most, spaced = max(len(rows[separator]) for separator in _SEPARATORS), rows[" "]
    if len(spaced) > max(2 * most, len(body) / 2):
        # Words have spaces too, so it takes numbers, or a table that is regular from its top.
        has_header = any(len(t.split()) == len(spaced[0]) and not _DIGIT(t) for t in lines[:5])
        n_needed = 2 if has_one_name and not has_header else 1
        is_regular = len(spaced) == len(body) and not has_one_name
        if is_regular or n_numbers[" "] >= n_needed * (len(spaced) - 1) > 0:
            return " "
    likely = [separator for separator in _SEPARATORS if len(rows[separator]) >= 0.6 * most]
    in_header = {s: s in lines[0] for s in likely}  # names have no decimal commas
    scores = {s: (value_lengths[s], in_header[s], len(rows[s])) for s in likely}
    best = max(likely, key=scores.__getitem__) if most else ","
    if best == "\t" and spaced and 2 * sum(map(_has_columns_in_a_cell, rows[best])) > most:
        top = next(line for line in lines if "\t" in line)
        if _has_columns_in_a_cell(top.split("\t")) or len(top.split()) == len(spaced[0]):
            return " "
    return best


def _is_comma_amount(line: str) -> bool:
    """Whether `line` is one amount with a currency, a decimal comma and two decimals."""
    digits, unit = split_unit(line.strip())
    return bool(is_currency(unit) and _COMMA_AMOUNT(digits))


def _rows(lines: Sequence[str], dialect: Dialect) -> list[Row]:
    with contextlib.suppress(csv.Error):  # the wrong separator can make a cell too long
        return [row for line in lines for row in dialect.reader([line])]
    return []


def _has_columns_in_a_cell(row: Row) -> bool:
    return any(_TWO_NUMBERS(cell) and not is_value(cell.strip()) for cell in row)
