"""Finding the table in a file's first rows: its header, and where its data start."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from numba_dnm._util.errors import InputError, Option
from numba_dnm.inputs.date_notation import is_date_like
from numba_dnm.inputs.levels import tidy
from numba_dnm.inputs.number_notation import is_currency, is_number, split_unit
from numba_dnm.inputs.times import period_start
from numba_dnm.reading.settings import Settings
from numba_dnm.reading.sheet import fold

SAMPLE_ROWS = 200
_SAMPLE_CELLS = 100_000
_AMOUNT = re.compile(r"[+-]?[$€£¥]? ?[\d.,]*\d( [^\s\d.+-]\S{0,11}|[%€])?").fullmatch
_YEAR = re.compile(r"(1[89]|2[01])\d\d").fullmatch

NUMBER, DATE, TEXT = "number", "date", "text"  # kinds of cells
Row = Sequence[str]


class Expected(NamedTuple):
    """What the caller knows, which settles a doubtful first row."""

    names: Collection[str] = ()
    header: bool = True


class Layout(NamedTuple):
    header: Row | None
    start: int  # the index of the first row of data
    width: int
    min_width: int  # without the trailing columns that have neither a name nor a value
    notes: list[str]


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in reversed(rows))  # later rows win a tie: titles come first
    return widths.most_common(1)[0][0] if widths else 0


def count_cells(row: Row) -> int:
    """Return the length of `row` without its trailing blank cells."""
    return next((length for length in range(len(row), 0, -1) if row[length - 1].strip()), 0)


def resize_row(row: Row, width: int) -> list[str]:
    return [*row[:width], *[""] * (width - len(row))]


def align_rows(rows: Sequence[Row], width: int) -> list[Row]:
    """Resize the rows that differ from those of length `width` only in trailing separators."""
    min_width = max((count_cells(row) for row in rows if len(row) == width), default=width)
    return [
        resize_row(row, width) if len(row) >= min_width and count_cells(row) <= width else row
        for row in rows
    ]


def _drop_trailing_prose(rows: dict[int, list[str]]) -> dict[int, list[str]]:
    """Drop one-cell rows below a table of several columns: they could outvote its rows."""
    multi_cell = [index for index, row in rows.items() if count_cells(row) > 1]
    if len(multi_cell) < 3:
        return rows
    return {i: row for i, row in rows.items() if i <= multi_cell[-1] or is_value(row[0])}


def find_layout(sample: Sequence[Row], settings: Settings, expected: Expected) -> Layout:
    """`sample` has the first rows, blank ones too, after those of `skip_rows`."""
    n_rows = max(30, _SAMPLE_CELLS // max([1, *map(len, sample)]))
    tidied = ([tidy(cell) for cell in row] for row in sample[:n_rows])
    rows = {index: row for index, row in enumerate(tidied) if any(row)}
    if not rows:
        raise ValueError("it is empty")
    rows = _drop_trailing_prose(rows)
    width = usual_width([row for row in rows.values() if not is_comment(row)] or [*rows.values()])
    aligned = dict(zip(rows, align_rows(list(rows.values()), width), strict=True))
    kinds = _RowKinds(aligned, width, settings, expected)
    min_width = max([1, *(index + 1 for index, is_used in enumerate(kinds.used) if is_used)])
    top = min(rows) if settings.skip_rows is not None else kinds.top()
    titles = [row for index, row in rows.items() if index < top and not row[0].startswith("```")]
    notes = [f"skipped above the table: {format_rows(titles)}"] if titles else []
    if not (kinds.is_header(top) if settings.header is None else settings.header):
        return Layout(None, top, width, min_width, notes)
    header, start = rows[top], top + 1
    if start in rows and kinds.is_units(start):
        notes.append(f"skipped below the header: {format_rows([rows[start]])}")
        start += 1
    if len(header) == width - 1 and kinds.used[-1]:
        header = ["", *header]  # R writes no name above its row names
    if any(header[width:]) or any(kinds.used[len(header) :]):
        problem = f"its header has {len(header)} names, but most rows have {width} cells"
        mend = Option("separator", ...), " or ", Option("skip_rows", ...)
        raise InputError(problem, ". Mend it, or give ", *mend)
    return Layout(
        resize_row(header, width), start, width, max(min_width, count_cells(header)), notes
    )


def is_comment(row: Row) -> bool:
    return row[0].startswith(("#", "```"))


def format_rows(rows: Sequence[Row]) -> str:
    text = " / ".join(" ".join(filter(None, row)) for row in rows)
    return repr(text if len(text) <= 70 else text[:67] + "...")


def classify_cell(cell: str) -> str:
    if is_date_like(cell):
        return DATE
    if is_number(cell) or _AMOUNT(cell):
        return NUMBER
    digits, unit = split_unit(cell)
    is_name = unit and cell.endswith(unit) and not is_currency(unit)  # such as 1st or 2020Q1
    return NUMBER if is_number(digits) and not is_name else TEXT


def is_value(cell: str) -> bool:
    return classify_cell(cell) != TEXT


def infer_column_kind(cells: Sequence[str], na_tokens: Collection[str]) -> str | None:
    """Return the kind of most of the `cells`, or None if all are missing."""
    counts = Counter(classify_cell(cell) for cell in cells if cell not in na_tokens)
    if not counts:
        return None
    return TEXT if 2 * counts[TEXT] >= counts.total() else max(NUMBER, DATE, key=counts.__getitem__)


def _parse_periods(row: Row) -> list[int]:
    """Return the values of `row` if all are periods in digits: 2020, 202001 or 20200131."""
    values = list(filter(is_value, row))
    if not all(v.isdecimal() and (_YEAR(v) or not math.isnan(period_start(v))) for v in values):
        return []
    return list(map(int, values))


def _is_sequence(periods: list[int]) -> bool:
    steps = [after - before for before, after in itertools.pairwise(periods)]
    return steps in ([1], [-1]) or (len(steps) > 1 and (min(steps) > 0 or max(steps) < 0))


class _RowKinds:
    """Tells names from data by comparing a row with the rows below it."""

    def __init__(
        self, rows: dict[int, Row], width: int, settings: Settings, expected: Expected
    ) -> None:
        self.rows, self.width, self.expected = rows, width, expected
        self.known = set(map(fold, expected.names))
        self.missing = settings.conventions().marks(among_numbers=True)
        body = [row for row in rows.values() if len(row) == width]
        columns = list(zip(*body[len(body) // 2 :], strict=True))
        self.used = [any(column) for column in zip(*body, strict=True)]
        self.kinds = [infer_column_kind(column, self.missing) for column in columns]
        self.numeric = [kind in (NUMBER, DATE) for kind in self.kinds]

    def _over_numbers(self, row: Row) -> tuple[int, int]:
        """Count the names and the values that `row` has in the columns of numbers and dates.

        A date above numbers is a name.
        """
        pairs = [
            (classify_cell(cell), kind)
            for cell, kind in itertools.compress(zip(row, self.kinds, strict=False), self.numeric)
            if cell not in self.missing
        ]
        name_count = sum(pair[0] == TEXT or pair == (DATE, NUMBER) for pair in pairs)
        return name_count, len(pairs) - name_count

    def _is_period_header(self, index: int) -> bool:
        """Whether this row is a sorted sequence of periods, above rows of other values."""
        if not _is_sequence(_parse_periods(self.rows[index])):
            return False
        below = [row for row_index, row in self.rows.items() if row_index > index]
        return 2 * sum(bool(_parse_periods(row)) for row in below) < len(below)

    def _unique_words(self, index: int) -> list[str] | None:
        """The row's cells in the columns of text; None if one comes again further down."""
        below = [row for at, row in self.rows.items() if at > index and len(row) == self.width]
        cells = enumerate(self.rows[index][: self.width])
        words = {c: cell for c, cell in cells if cell not in self.missing and not self.numeric[c]}
        recurs = any(row[c] == word for row in below for c, word in words.items())
        return None if recurs else list(words.values())

    def top(self) -> int:
        """The table's first row, after any titles."""
        sizes = {index: sum(map(bool, row)) for index, row in self.rows.items()}
        n_used, names = sum(self.used), {}
        rows = {index: row for index, row in self.rows.items() if not self._is_title(row)}
        counts = {index: self._over_numbers(row) for index, row in rows.items()}
        # Notes below the table may use more columns than its rows do.
        data_sizes = {i: sizes[i] for i, (words, values) in counts.items() if values > words}
        min_data_size = min(3, max(data_sizes.values(), default=n_used))
        for index, row in rows.items():
            n_words, n_values = counts[index]
            if len(row) < self.width - 1:
                continue
            if data_sizes.get(index, 0) >= min_data_size and not self._is_period_header(index):
                break
            if n_words > n_values or (sizes[index] >= min(2, n_used) and self.is_header(index)):
                has_known_name = not self.known.isdisjoint(map(fold, filter(None, row)))
                names[index] = len(set(row) - self.missing) + (not row[0]), has_known_name
            if not any(self.numeric) and sizes[index] == n_used:
                break
        if names:
            return max(names, key=names.__getitem__)
        data = (p for p, row in rows.items() if len(row) >= self.width or any(map(is_value, row)))
        return next(data, min(self.rows))

    def _is_title(self, row: Row) -> bool:
        if any(row[1:]):
            return is_comment(row) and len(row) != self.width
        is_word = row[0] not in self.missing and not is_value(row[0])
        return sum(self.used) > 1 and is_word and (self.numeric[0] or " " in row[0])

    def is_header(self, index: int) -> bool:
        row, words = self.rows[index], self._unique_words(index)
        n_words, n_values = self._over_numbers(row)
        if n_words > n_values or self._is_period_header(index):
            return True
        if words is None:
            return False
        if any(fold(cell) in self.known and not is_number(cell) for cell in row):
            return True
        if not n_values:
            return self.expected.header and not any(self.numeric)
        return self._are_numbered_names(row, bool(n_words or words))

    def _are_numbered_names(self, row: Row, has_word: bool) -> bool:
        """Such as 0, 1, 2 from a frame with no names, or wavelengths beside `class`."""
        names = [int(cell) for cell in row if cell.isdecimal()]
        if len(self.rows) < 10 or len(names) < max(2, len(row) - 2):
            return False
        steps = {after - before for before, after in itertools.pairwise(names)}
        if not has_word:
            return names[0] == 0 and steps == {1} and len(names) > 2
        return len(steps) == 1 and steps != {0} and (len(names) > 3 or names[:2] == [0, 1])

    def is_units(self, index: int) -> bool:
        """A second row of headings, or of dashes where the columns have no units."""
        row = self.rows[index]
        if not "".join(row).strip("-–—:="):
            return True
        n_words, n_values = self._over_numbers(row)
        enough = n_words > 1 or (n_words == 1 and self._unique_words(index) == [])
        return enough and not n_values and self._unique_words(index) is not None
