"""A file's column of row weights."""

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs.column_types import PLAIN
from numba_dnm.reading.columns import FileColumn
from numba_dnm.reading.sheet import Cells, Sheet, match

WEIGHTS = "the weights"  # why the column is no input


def read_weights(column: FileColumn) -> Array:
    weights = column.read(PLAIN).values
    if (wrong := ~(weights >= 0)).any():
        raise column.mistake(WEIGHTS, wrong, "every row needs a number, 0 or more")
    if not weights.any():
        raise ValueError(f"{column.source}: the weights in {column.name!r} are all 0")
    return np.array(weights)


def weights_of_test_rows(sheet: Sheet, cells: Cells, name: str) -> Array:
    (index,) = match(sheet.names, [name])
    if index is None:
        sheet.notes.append(f"it has no column {name!r}, so its rows count alike")
        return np.ones(len(cells))
    return read_weights(FileColumn(sheet, cells, index))
