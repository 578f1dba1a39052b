"""Separated text, a block of lines at a time."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.extras import require
from numba_dnm._util.writing import counted
from numba_dnm.reading import layout, notation, settings
from numba_dnm.reading.dialect import Dialect, find_dialect
from numba_dnm.reading.footer import MAX_NOTE_ROWS
from numba_dnm.reading.layout import Expected
from numba_dnm.reading.settings import Settings
from numba_dnm.reading.sheet import Cells, Sheet, pa

arrow_csv = require("pyarrow.csv", "files")

BLOCK = 1 << 22  # characters
_MOST_PEEKED = 1 << 22


class Lines:
    """A text stream that counts its lines, and keeps those that were only looked at."""

    def __init__(self, stream: IO[str]) -> None:
        self.stream, self.n_read = stream, 0
        self.ahead = [self._read_line().removeprefix("\ufeff")]

    def _read_line(self) -> str:
        line = self.stream.readline(settings.LONGEST_LINE)
        if len(line) == settings.LONGEST_LINE:
            raise settings.too_large(f"{settings.LONGEST_LINE:,} characters in a line")
        return line

    def __iter__(self) -> Iterator[str]:
        while line := self.ahead.pop(0) if self.ahead else self._read_line():
            self.n_read += 1
            yield line

    def peek(self) -> list[str]:
        while len(self.ahead) < layout.SAMPLE_ROWS and sum(map(len, self.ahead)) < _MOST_PEEKED:
            self.ahead.append(self._read_line())
        return list(filter(None, self.ahead))

    def skip(self, n_lines: int) -> None:
        for _ in itertools.islice(self, n_lines):
            pass

    def block(self) -> str:
        """Whole lines, which the caller counts."""
        ahead, self.ahead = self.ahead, []
        return "".join([*ahead, self.stream.read(BLOCK), self._read_line()])


def open_text(name: str, lines: Lines, given: Settings, expected: Expected) -> Sheet:
    separator = given.delimiter
    if declared := re.match(r'"?sep=(.)"?\1*$', "".join(lines.peek()[:1])):  # Excel's hint
        separator = separator or declared[1]
        lines.skip(1)
    dialect = find_dialect(lines.peek(), separator, ".csv" in name.lower())
    reader = dialect.reader(lines.peek())
    sample, starts = [], [0]
    for row in reader:
        sample.append(row)
        starts.append(reader.line_num)
    found = layout.find_layout(sample, given, expected)
    lines.skip(starts[found.start])
    chunks = read_chunks(lines, range(found.min_width, found.width + 1), dialect)
    mark = notation.file_mark(sample[found.start :], dialect.separator)
    names = list(found.header or [""] * found.width)
    return Sheet(name, names, found.header is not None, chunks, given, mark, notes=found.notes)


def read_chunks(
    lines: Lines, widths: range, dialect: Dialect, comment: str = "#"
) -> Iterator[Cells]:
    """`widths` has the valid cell counts of a row. Rows are padded to the largest."""
    yield Cells.from_rows([], [], widths[-1])
    while block := lines.block():
        has_comments = comment in block and re.search(f"^ *{comment}", block, re.M)
        cells = None if has_comments else _regular_rows(block, lines, widths[-1], dialect)
        yield cells or _any_rows(block, lines, widths, dialect, comment)


def _regular_rows(block: str, lines: Lines, width: int, dialect: Dialect) -> Cells | None:
    """The quick way, for a block in which each line is one full row."""
    separator, quote, escape = dialect
    if quote in block and block.count(quote) % 2:
        return None
    if f" {quote}" in block and re.search(f"{re.escape(separator)} +{quote}", block):
        return None
    if not separator.isascii() or (separator == " " and re.search(r"\t|  |^ | $", block, re.M)):
        return None
    names, content = [str(index) for index in range(width)], block.encode()
    types = dict.fromkeys(names, pa.string())
    with contextlib.suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content)),
            arrow_csv.ParseOptions(delimiter=separator, quote_char=quote, escape_char=escape),
            arrow_csv.ConvertOptions(
                column_types=types, null_values=[""], strings_can_be_null=True
            ),
        )
        if len(table) == content.count(b"\n") + (not block.endswith("\n")):
            lines.n_read += len(table)
            return Cells(table.columns, np.arange(lines.n_read - len(table), lines.n_read) + 1)
    return None


def _any_rows(block: str, lines: Lines, widths: range, dialect: Dialect, comment: str) -> Cells:
    own, before = re.findall(r".*\n|.+", block), lines.n_read  # `splitlines` cuts at form feeds
    lines.n_read += len(own)
    if is_arff := comment == "%":  # its comments are free text, with quotes and commas
        own = ["\n" if line.lstrip().startswith(comment) else line for line in own]
    # A quoted cell may run on past the block. One that never ends swallows the last, empty line.
    reader = dialect.reader(itertools.chain(own, lines, ["\n"]))
    rows, numbers, width = [], [], widths[-1]
    errors: dict[int, ValueError] = {}
    while reader.line_num < len(own):
        number, row = before + reader.line_num + 1, None
        with contextlib.suppress(csv.Error):
            row = next(reader)
        if row is None or before + reader.line_num > lines.n_read:
            raise ValueError(
                f"row {number} opens a quote that is never closed, or has a cell of more than "
                f"{csv.field_size_limit():,} characters"
            )
        if not row and width == 1 and not is_arff:  # the only way to write a missing value there
            row = [""]
        if len(row) != width:
            if not "".join(row).strip(" \t\0\x1a") or layout.is_comment(row):
                continue
            if len(row) < widths[0] or layout.count_cells(row) > width:
                errors[number] = InputError(
                    f"row {number} has {counted(len(row), 'cell')}, but the table has "
                    f"{counted(widths[0], 'column')}. Mend or remove that row; if "
                    f"{dialect.separator!r} does not separate the cells, give ",
                    Option("separator", ...),
                )
                if len(errors) > MAX_NOTE_ROWS:
                    raise errors[min(errors)]
            row = layout.resize_row(row, width)
        rows.append(row)
        numbers.append(number)
    return replace(Cells.from_rows(rows, numbers, width), length_errors=errors)
