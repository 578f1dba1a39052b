"""A shortcut for a few rows, where taking a frame apart by columns costs far more than predicting.

It settles only cells that need no reading: a plain number, a time with no zone, or a level just
as training spelt it.
"""

import datetime
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from numba_dnm.inputs.cells import EXACT_WHOLE
from numba_dnm.inputs.levels import cell_text
from numba_dnm.inputs.tables import NamedColumns

_MOST_ROWS = 4
_NUMBERS = frozenset([float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_])
NAIVE_TIMES: Mapping[str, int] = {}  # in place of levels, for a column of times with no zone


def rows_of(frame: NamedColumns) -> Sequence[Sequence[object]]:
    """The cells of a short frame, or of a few dicts; otherwise no rows."""
    return frame.get_rows() if frame.shape[0] <= _MOST_ROWS else ()


def plain_row(
    cells: Sequence[Any], plan: Sequence[tuple[int, int, Mapping[str, int] | None]], width: int
) -> tuple[list[float], list[int]]:
    """A row of a table, and the columns that it leaves open.

    `plan` has a column, its index among the `cells`, and its levels or None for numbers.
    """
    values, open_columns = [math.nan] * width, []
    for column, index, levels in plan:
        cell = cells[index]
        if type(cell) is str:
            if levels and cell in levels:
                values[column] = levels[cell]
                continue
        elif type(cell) in _NUMBERS:
            if cell != cell:
                continue
            if -EXACT_WHOLE < cell < EXACT_WHOLE:
                if levels is None:
                    values[column] = cell
                    continue
                if (text := cell_text(cell)) in levels:
                    values[column] = levels[text]
                    continue
        elif cell is None:
            continue
        elif levels is NAIVE_TIMES and isinstance(cell, datetime.datetime) and not cell.tzinfo:
            if cell == cell:  # pandas' NaT is a datetime too
                values[column] = np.datetime64(cell, "us").astype(np.int64) / 1e6
            continue
        open_columns.append(column)
    return values, open_columns
