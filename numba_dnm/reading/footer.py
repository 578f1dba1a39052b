"""Removal of the rows below a table: notes, empty rows and a row of totals."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from numba_dnm._util.writing import counted
from numba_dnm.inputs.number_notation import parse_digits
from numba_dnm.reading.layout import TEXT, Row, classify_cell, format_rows, infer_column_kind
from numba_dnm.reading.sheet import Cells, Sheet

MAX_NOTE_ROWS = 100
_TAIL_ROWS = MAX_NOTE_ROWS * 3 // 2  # the first third of these is the reference for the rest
_MAX_COMPARED_COLUMNS = 50
_NOTE_WORD = r"\b(sources?|(foot)?notes?)\b"
_NOTE_LABEL = re.compile(rf"(data )?{_NOTE_WORD}( \d+)?:", re.I)
_NOTE_MARKER = re.compile(rf"^[*†‡©]+ ?\w|{_NOTE_WORD}", re.I)
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.I)


def strip_footer(sheet: Sheet, chunks: Iterator[Cells]) -> Iterator[Cells]:
    """Yield `chunks` without the footer, and raise the error of any ragged row above it."""
    pending: list[Cells] = []
    filled_counts: list[int] = []
    for cells in chunks:
        pending.append(cells)
        filled_counts.append(int(cells.filled().sum()))
        while sum(filled_counts[1:]) >= _TAIL_ROWS:
            filled_counts.pop(0)
            if released := pending.pop(0):
                yield released.check_row_lengths()
    last = Cells.join(pending)
    if note_rows := _find_note_rows(last, sheet.settings.conventions().marks(among_numbers=True)):
        first_number, text = min(note_rows), format_rows(list(note_rows.values()))
        count = counted(len(note_rows), "row")
        sheet.notes.append(f"skipped {count} below the table, from row {first_number}: {text}")
        last = last.where(last.rows < first_number)
    last.check_row_lengths()
    is_inside = np.logical_or.accumulate(last.filled()[::-1])[::-1]
    last, sheet.n_empty_at_end = last.where(is_inside), int((~is_inside).sum())
    if len(last) > 2 and _ends_in_totals(last, sheet.decimal or "."):
        sheet.notes.append(f"skipped row {last.rows[-1]}, which has totals")
        last = last.where(last.rows < last.rows[-1])
    yield last


class _RowEvidence(NamedTuple):
    is_data: bool
    starts_notes: bool


class _TableProfile:
    """The kind and the values of each column in some reference rows of data."""

    def __init__(self, rows: Sequence[Row], na_tokens: frozenset[str]) -> None:
        columns = list(zip(*rows, strict=True))
        self.na_tokens = na_tokens
        self.values = [set(column) - na_tokens for column in columns]
        self.kinds = [infer_column_kind(column, na_tokens) for column in columns]
        self.min_filled_count = min(2, sum(map(any, columns)))
        self.has_note_labels = any(_NOTE_LABEL.match(cell) for row in rows for cell in row)

    def compare_row(self, row: Row, *, follows_blank: bool, is_ragged: bool) -> _RowEvidence:
        """Notes start at a label such as `Source:`, or at a row with no cell that matches its
        column and two of these: a blank row above it, a conflict with the table, only prose."""
        filled = [index for index, cell in enumerate(row) if cell]
        if filled and _NOTE_LABEL.match(row[filled[0]]) and not self.has_note_labels:
            return _RowEvidence(is_data=False, starts_notes=True)
        match_count, conflict_count = 0, int(is_ragged)
        for cell, values, column_kind in zip(row, self.values, self.kinds, strict=True):
            if cell in self.na_tokens:
                continue
            kind = classify_cell(cell)
            if cell in values or (kind != TEXT and column_kind in (kind, None)):
                match_count += 1
            elif column_kind not in (TEXT, None):
                conflict_count += 1
        is_plausible = not conflict_count and len(filled) >= self.min_filled_count
        is_prose = len(filled) == 1 and self._is_prose(row[filled[0]], filled[0])
        return _RowEvidence(
            is_data=match_count > conflict_count or is_plausible or not filled,
            starts_notes=not match_count and follows_blank + bool(conflict_count) + is_prose >= 2,
        )

    def _is_prose(self, cell: str, column: int) -> bool:
        max_word_count = max([2, *(len(value.split()) for value in self.values[column])])
        return len(cell.split()) > max_word_count or bool(_NOTE_MARKER.search(cell))


def _find_note_rows(cells: Cells, na_tokens: frozenset[str]) -> dict[int, Row]:
    """Return the notes that follow the last row of data, by row number."""
    indices = np.flatnonzero(cells.filled())[-_TAIL_ROWS:]
    if len(indices) < 2:
        return {}
    columns = [column.take(indices).to_pylist() for column in cells.columns[:_MAX_COMPARED_COLUMNS]]
    raw_rows = [[cell or "" for cell in row] for row in zip(*columns, strict=True)]
    rows, numbers = (
        [[cell.strip() for cell in row] for row in raw_rows],
        cells.rows[indices].tolist(),
    )
    reference_count = max(1, len(rows) // 3)
    profile, start = _TableProfile(rows[:reference_count], na_tokens), len(rows)
    for index in reversed(range(reference_count, len(rows))):
        previous_line_count = 1 + "".join(raw_rows[index - 1]).count("\n")
        evidence = profile.compare_row(
            rows[index],
            follows_blank=numbers[index] - numbers[index - 1] > previous_line_count,
            is_ragged=numbers[index] in cells.length_errors,
        )
        if evidence.is_data:
            break
        if evidence.starts_notes:
            start = index
    return dict(zip(numbers[start:], rows[start:], strict=True))


def _ends_in_totals(cells: Cells, mark: str) -> bool:
    label = next(filter(None, (column[-1].as_py() for column in cells.columns)))
    if not _TOTAL.fullmatch(label.strip()):
        return False
    amounts = (
        [parse_digits(c or "", mark) for c in column.to_pylist()] for column in cells.columns
    )
    return any(0 < 0.999 * np.nansum(column[:-1]) <= column[-1] for column in amounts)
