"""Reading series from whatever holds them, above all from a long frame."""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array, ColumnLike, TableLike
from numba_dnm.forecasting import timeline
from numba_dnm.forecasting.history import (
    PANDAS,
    POLARS,
    SERIES,
    Columns,
    History,
    SeriesLike,
    amounts,
    lay_out,
    read_arrays,
)
from numba_dnm.forecasting.spacing import Spacing
from numba_dnm.inputs import cells, tables
from numba_dnm.inputs.cells import RawColumn
from numba_dnm.inputs.column_types import DATE, Conventions, TypedColumn
from numba_dnm.inputs.guessing import guess_column
from numba_dnm.inputs.times import as_times, checked_times, guess_times


def read_history(
    data: SeriesLike, horizon: int, columns: Columns, spacing: Spacing | None = None
) -> History:
    """`spacing` and `columns` are those of training, if this is a newer history."""
    if names := tables.frame_names(data):
        if hasattr(data, "column_names"):
            raise TypeError("a forecast takes a pandas or Polars frame: pass table.to_pandas()")
        return _read_frame(data, names, horizon, columns, spacing)
    if columns.known:
        raise InputError(Option("known"), " names columns, so the series must come as a frame")
    return (
        _read_series(data, horizon, spacing)
        if hasattr(data, "iloc")
        else read_arrays(data, horizon)
    )


def _raw(frame: TableLike, names: list[str], name: str) -> RawColumn:
    column = frame[list(frame.columns)[names.index(name)]]
    if str(column.dtype).startswith("period"):
        column = column.dt.to_timestamp()
    return tables.read_series(name, column)


def _read_series(series: ColumnLike, horizon: int, spacing: Spacing | None) -> History:
    """An index of numbers may be left over from sorting, so it counts only if named or even."""
    index, pandas = series.index, sys.modules["pandas"]
    if index.nlevels > 1:
        raise ValueError("the Series has several index levels: pass series.reset_index()")
    time, target = str(index.name or "index"), str(series.name or "y")
    frame = pandas.DataFrame({"time": index, "y": series.array})
    times = as_times(guess_times(_raw(frame, ["time", "y"], "time")))
    is_time = times is not None and (times.type.kind == DATE or index.name is not None)
    if not is_time:
        gaps = np.zeros(1) if times is None else np.diff(times.values)
        if not (gaps > 0).all() or not np.allclose(gaps, gaps[:1]):
            frame["time"] = range(len(frame))
    history = _read_frame(frame, ["time", "y"], horizon, Columns("y", "time"), spacing)
    return replace(history, form=SERIES, columns=Columns(target, time if index.name else None))


def _find_time(
    frame: TableLike, names: list[str], taken: Sequence[str | None], n_series: int
) -> str | None:
    """`ds`, or else the only column of dates."""
    if "ds" in names:
        return "ds"
    columns = {name: guess_times(_raw(frame, names, name)) for name in names if name not in taken}
    return choose_time(columns, n_series)


def choose_time(columns: dict[str, TypedColumn], n_series: int) -> str | None:
    """The column that holds the times, where the user named none."""
    times = {name: found for name, column in columns.items() if (found := as_times(column))}
    dated = [name for name, found in times.items() if found.type.kind == DATE]
    if len(dated) > 1:
        both = f"{dated[0]!r} and {dated[1]!r} both hold dates: say which is the time with "
        raise InputError(both, Option("time", ...))
    counting = [
        name
        for name, found in times.items()
        if name.lower() in ("year", "time", "date", "t", "period", "day", "week", "month", "step")
        and n_series * len(np.unique(found.values)) >= len(found.values)
    ]
    return next(iter(dated + counting), None)


def _read_frame(
    frame: TableLike, names: list[str], horizon: int, given: Columns, spacing: Spacing | None
) -> History:
    is_pandas = hasattr(frame, "iloc")
    if is_pandas and (frame.index.dtype.kind not in "iu" or frame.index.name is not None):
        levels = [n for n in frame.index.names if n is None or str(n) not in names]
        frame = frame.reset_index(levels if any(levels) else None, drop=not levels)
        names = list(map(str, frame.columns))
    target = given.target or ("y" if "y" in names else None)
    series = given.series or ("unique_id" if "unique_id" in names else None)
    listed = f". Its columns are {', '.join(names[:50])}"
    named = [*zip(given._fields, given[:3], strict=False), *(("known", n) for n in given.known)]
    for option, name in named:
        if name is not None and name not in names:
            raise InputError(f"the frame has no column {name!r} for ", Option(option), listed)
    which = InputError(
        "say which column of the frame to forecast, with ", Option("target", ...), listed
    )
    if target is None and len(names) > 2:
        raise which
    n_series = 1 if series is None else len(_raw(frame, names, series).distinct[1])
    time = given.time or _find_time(frame, names, [target, series, *given.known], n_series)
    others = [name for name in names if name not in (time, series, *given.known)]
    if target is None and len(others) != 1:
        raise which
    columns = Columns(target := target or others[0], time, series, list(given.known))
    roles = [name for name in (*columns[:3], *columns.known) if name is not None]
    if twice := [name for name in roles if roles.count(name) > 1]:
        raise ValueError(f"{twice[0]!r} has two roles among target, time, series and known inputs")
    if not len(frame):
        raise ValueError("the series has no values")

    def column(name: str) -> ColumnLike:
        return frame[list(frame.columns)[names.index(name)]]

    codes, ids = np.zeros(len(frame), np.int64), None
    if series is not None:
        raw = _raw(frame, names, series)
        if (is_blank := np.array([not text for text in raw.trimmed])[raw.distinct[0]]).any():
            raise raw.mistake("the series' names", is_blank, "every row needs its series")
        codes, ids = cells.factorize(np.asarray(column(series).to_numpy(), object))
    history = History(PANDAS if is_pandas else POLARS, columns, ids)
    if time is None:
        order = np.argsort(codes, kind="stable")
        ticks, clock = order.argsort() - np.searchsorted(codes[order], codes), None
    else:
        raw = _raw(frame, names, time)
        history, ticks, clock = _place(history, codes, raw, column(time).dtype, spacing)
    known = None
    if columns.known:
        typed = [guess_column(_raw(frame, names, name), Conventions()) for name in columns.known]
        known = tables.Table.of(typed, columns.known)
    values = amounts(_raw(frame, names, target))
    history, last_rows = lay_out(history, codes.max() + 1, codes, ticks, values, horizon, known)
    return history if clock is None else replace(history, last_times=clock[last_rows])


def _place(
    history: History, codes: Array, raw: RawColumn, dtype: object, spacing: Spacing | None
) -> tuple[History, Array, Array]:
    """The history with its calendar, and each row's step and time."""
    times, found, _ = checked_times(raw, guess_times(raw))
    offsets = found.utc_offset if raw.utc_offsets is None else raw.utc_offsets
    local = times + offsets if found.kind == DATE else None
    if spacing is not None and bool(spacing.seasons) != (local is not None):
        spacing = None

    def name_row(row: int) -> str:
        of_series = f" of {history.label(codes[row])}" * (history.ids is not None)
        if local is None:
            return f"the time {times[row]:.15g}{of_series}"
        moment = np.datetime64(round(local[row] * 1e6), "us")
        return f"{np.datetime_as_string(moment, 'auto')}{of_series}"

    spacing, ticks, clock = timeline.place(codes, times.astype(float), local, spacing, name_row)
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    if zone is None and found.has_zone:
        hours, minutes = divmod(int(abs(found.utc_offset)) // 60, 60)
        zone = f"{'-' if found.utc_offset < 0 else '+'}{hours:02}:{minutes:02}"
    time_type = str(dtype) if str(dtype).startswith("period") or str(dtype) == "Date" else None
    history = replace(history, spacing=spacing, zone=zone and str(zone), time_type=time_type)
    return history, ticks, clock
