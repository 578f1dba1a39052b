"""Rows that lie outside what a model knows. Python warns of them, and `predict` reports them."""

import functools
import warnings
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm._util.writing import counted
from numba_dnm.inputs.column_types import DATE
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.levels import UNSEEN
from numba_dnm.inputs.tables import Table

_LEAST_FAR_ROWS, _LEAST_FAR_SHARE = 3, 0.1  # fewer are ordinary outliers
_SAMPLE_ROWS = 256  # these only pick the columns that deserve a full count
_MOST_SHOWN = 5


class Unknown(NamedTuple):
    what: str  # it follows a number of rows
    rows: Array  # a mask
    example: str  # the first of them


def find_unknowns(features: Features, table: Table) -> list[Unknown]:
    """Unseen levels, and columns with many values far from training's, in a table from `read`."""
    found = [
        Unknown(
            f"with a {features.names[column]!r} that training saw rarely or never",
            table.values[:, column] == UNSEEN,
            f"{example!r:.60}",
        )
        for column, example in table.unseen.items()
    ]
    if len(table) < _LEAST_FAR_ROWS:
        return found
    low, high = features.far_limits
    sample = table.values if len(table) <= _SAMPLE_ROWS else table.values[_drawn(len(table))]
    columns = np.arange(len(low))
    if 4 * len(features.needed) < len(low):
        columns = np.array(features.needed)
        sample = sample[:, columns]
    is_far = (sample < low[columns]) | (sample > high[columns])
    for column in columns[is_far.any(axis=0)].tolist() if is_far.any() else ():
        values = table.values[:, column]
        rows = (values < low[column]) | (values > high[column])
        if rows.sum() >= max(_LEAST_FAR_ROWS, _LEAST_FAR_SHARE * np.sum(values == values)):
            ends = (*features.ranges[:, column], values[rows.argmax()])
            least, most, first = (_shown(v, features.type_of(column).kind == DATE) for v in ends)
            what = f"with a {features.names[column]!r} far beyond training's {least} to {most}"
            found.append(Unknown(what, rows, first))
    return found


def warn_of_unknowns(features: Features, table: Table, stacklevel: int) -> None:
    if found := find_unknowns(features, table):
        parts = [
            f"{counted(int(each.rows.sum()), 'row')} {each.what}, such as {each.example}"
            for each in found[:_MOST_SHOWN]
        ]
        rest = f"; and {len(found) - _MOST_SHOWN} more such columns" * (len(found) > _MOST_SHOWN)
        warnings.warn(f"X has {'; '.join(parts)}{rest}", stacklevel=stacklevel + 1)


@functools.lru_cache(4)
def _drawn(n_rows: int) -> Array:
    return np.random.default_rng(0).integers(n_rows, size=_SAMPLE_ROWS)


def _shown(value: float, is_date: bool) -> str:
    return str(np.datetime64(int(value), "s").astype("M8[D]")) if is_date else f"{value:.6g}"
