"""Forecasts in the form that their history came in."""

from collections.abc import Mapping

import numpy as np

from numba_dnm._util.extras import require
from numba_dnm._util.types import Array, ColumnLike
from numba_dnm.forecasting.history import ARRAY, LIST, POLARS, SERIES, History, SeriesLike
from numba_dnm.forecasting.spacing import NUMBERS, SECONDS


def times_at(history: History, steps: Array, series: slice = slice(None)) -> Array:
    """(n_series, n_steps): dates or numbers, for steps that count from each series' end."""
    if history.spacing is None or history.last_times is None:
        return np.asarray(history.panel.lengths[series, None] - 1 + steps)
    times = history.spacing.after(history.last_times[series], steps)
    if history.spacing.unit != NUMBERS:
        return np.round(times * 1e6).astype(np.int64).astype("M8[us]")
    return times.astype(np.int64) if not (times % 1).any() else times.round(10)


def _is_utc(history: History) -> bool:
    return history.spacing is not None and history.spacing.unit == SECONDS


def _pandas_times(history: History, times: Array) -> ColumnLike:
    index = require("pandas", "files").Index(times)
    if history.time_type:
        return index.to_period(history.time_type.removeprefix("period[").removesuffix("]"))
    if history.zone and _is_utc(history):
        return index.tz_localize("UTC").tz_convert(history.zone)
    if history.zone:
        earlier = np.ones(len(index), bool)
        return index.tz_localize(history.zone, ambiguous=earlier, nonexistent="shift_forward")
    return index


def _polars_times(history: History, times: Array) -> ColumnLike:
    column = require("polars", "test").Series(times)
    if history.zone and _is_utc(history):
        return column.dt.replace_time_zone("UTC").dt.convert_time_zone(history.zone)
    if history.zone:
        return column.dt.replace_time_zone(history.zone, ambiguous="earliest")
    return column.dt.date() if history.time_type else column


def as_given(history: History, results: Mapping[str, Array]) -> SeriesLike:
    """`results` has the forecast, and may have its band; each is (n_series, horizon)."""
    first, *band = results.values()
    if history.form in (ARRAY, LIST):
        stacked = np.stack(band, axis=-1) if band else first
        return stacked[0] if history.form == ARRAY else stacked
    horizon, names = first.shape[1], history.columns
    times = times_at(history, np.arange(1, horizon + 1)).ravel()
    own = {name: values.ravel() for name, values in results.items()}
    if history.form == SERIES:
        index = _pandas_times(history, times).rename(names.time)
        frame = require("pandas", "files").DataFrame(own, index)
        return frame if band else frame["forecast"].rename(names.target)
    keys: dict[str, ColumnLike] = {}
    if names.series is not None:
        keys[names.series] = [each for each in history.ids or () for _ in range(horizon)]
    if names.time is None:
        keys["step"] = np.tile(np.arange(1, horizon + 1), len(first))
    else:
        keys[names.time] = (_polars_times if history.form == POLARS else _pandas_times)(
            history, times
        )
    keys = {f"{name}_" if name in own else name: column for name, column in keys.items()}
    return require(history.form, "files").DataFrame(keys | own)
