"""A user's series as a `Panel`, with the form that they came in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array, ColumnLike
from numba_dnm.forecasting.panel import Panel
from numba_dnm.forecasting.spacing import Spacing
from numba_dnm.inputs import cells, tables
from numba_dnm.inputs.cells import RawColumn
from numba_dnm.inputs.column_types import PLAIN, Conventions
from numba_dnm.inputs.parsing import read_column

type SeriesLike = Any  # an array, a list of arrays, a Series or a long frame
ARRAY, LIST, SERIES, PANDAS, POLARS = "array", "list", "series", "pandas", "polars"


class Columns(NamedTuple):
    """The names in a long frame."""

    target: str | None = None
    time: str | None = None
    series: str | None = None
    known: Sequence[str] = ()


@dataclass(frozen=True)
class History:
    """A panel, with what it takes to give forecasts the form that the series came in."""

    form: str
    columns: Columns = Columns()
    ids: list[Any] | None = None
    panel: Panel = Panel(*np.empty((3, 0)))
    spacing: Spacing | None = None  # None if no times were given
    last_times: Array | None = None  # (n_series,)
    zone: str | None = None
    time_type: str | None = None  # the name of a dtype of periods, or of Polars' dates

    def label(self, series: int) -> str:
        if self.ids is not None:
            return f"series {self.ids[series]!r}"
        return f"series {series} (counted from 0)" if self.form == LIST else "the series"


def read_arrays(data: SeriesLike, horizon: int) -> History:
    """One series, or a list of them."""
    if isinstance(data, dict):
        raise TypeError("the series are a dict: pass a list of its values, or a long frame")
    is_list = isinstance(data, list | tuple) and len(data) > 0 and np.ndim(data[0]) > 0
    parts = [
        amounts(cells.from_array("y", _vector(each))) for each in (data if is_list else [data])
    ]
    codes = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    ticks = np.concatenate([np.arange(len(part)) for part in parts])
    blank = History(LIST if is_list else ARRAY)
    return lay_out(blank, len(parts), codes, ticks, np.concatenate(parts), horizon)[0]


def _vector(series: ColumnLike) -> Array:
    is_masked = isinstance(series, np.ma.MaskedArray)
    values = series.astype(float).filled(np.nan) if is_masked else np.asarray(series)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise ValueError(
            f"a series must have one dimension, but this has the shape {values.shape}. For several "
            "series pass a list: list(array) if they are its rows, or list(array.T) for its columns"
        )
    return values.ravel()


def amounts(raw: RawColumn) -> Array:
    values = read_column(raw, PLAIN, Conventions()).values.astype(float)
    if np.isinf(values).any():
        raise raw.mistake("the values to forecast", np.isinf(values), "word")
    return values


def lay_out(
    history: History,
    n_series: int,
    codes: Array,
    ticks: Array,
    values: Array,
    horizon: int,
    known: tables.Table | None = None,
) -> tuple[History, Array]:
    """Also gives each series' last row. With `known`, the rows after its last value are future."""
    has_value = ~np.isnan(values)
    firsts, lasts = np.full(n_series, np.iinfo(np.int64).max), np.full(n_series, -1)
    np.minimum.at(firsts, codes[has_value], ticks[has_value])
    is_past = has_value if known else np.ones(len(values), bool)
    np.maximum.at(lasts, codes[is_past], ticks[is_past])
    if (firsts > lasts).any():
        raise ValueError(f"{history.label(int((firsts > lasts).argmax()))} has no values")
    sizes = lasts + 1 - firsts + horizon
    starts, offsets = sizes.cumsum() - sizes, ticks - firsts[codes]
    kept = np.flatnonzero((offsets >= 0) & (offsets < sizes[codes]))
    rows = np.full(sizes.sum(), -1)
    rows[starts[codes[kept]] + offsets[kept]] = kept
    ends = starts + sizes - horizon
    if known:
        if (lacks := (rows[ends[:, None] + np.arange(horizon)] < 0).any(axis=1)).any():
            raise InputError(
                *(Option("known"), f" inputs are needed for all {horizon} steps ahead, but "),
                f"{history.label(int(lacks.argmax()))} lacks some: add those rows after its last "
                f"value, with {history.columns.target!r} left empty",
            )
        known = replace(known, values=np.where(rows[:, None] < 0, np.nan, known.values[rows]))
    panel = Panel(np.append(values, np.nan)[rows], starts, ends, known)
    return replace(history, panel=panel), rows[ends - 1]
