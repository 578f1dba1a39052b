"""A column that says when each row happened: dates, months, quarters or plain numbers."""

import re
from dataclasses import replace

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array, ColumnLike
from numba_dnm.inputs.cells import RawColumn
from numba_dnm.inputs.column_types import DATE, NUMBER, PLAIN, ColumnType, Conventions, TypedColumn
from numba_dnm.inputs.date_notation import DAY_FIRST, USUAL_FIRST_YEAR, epoch_seconds, parse_date
from numba_dnm.inputs.guessing import guess_column
from numba_dnm.inputs.ids import name_words
from numba_dnm.inputs.tables import Table, default_names, read_series

_DAY_NUMBERS = (10_000, 73_000)  # 1927 to 2099, as spreadsheets count
_YEAR = r"(?P<year>\d{4})"
_PERIODS = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}[-/ ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
        rf"{_YEAR}(?:[-/ ]|[- ]?m)(?P<month>\d\d?|[a-z]{{3,9}})",
        rf"(?P<month>\d\d?|[a-z]{{3,9}})[-/., ]+{_YEAR}",
        r"(?P<month>[a-z]{3,9})[- ](?P<year>\d\d)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)?",
    )
]


def period_start(text: str) -> float:
    """In seconds, for such texts as `2024Q1`, `Jan-24` and `202401`; else NaN."""
    for pattern in _PERIODS:
        if found := pattern.fullmatch(text.strip().lower()):
            parts = found.groupdict()
            month = parts.get("month") or 3 * int(parts["quarter"]) - 2
            day = f"{parts.get('day') or 1} {month} {parts['year']}"
            if date := parse_date(day, DAY_FIRST, USUAL_FIRST_YEAR):
                return epoch_seconds(date)
    return np.nan


def as_times(column: TypedColumn) -> TypedColumn | None:
    """A column as numbers that rise with time, of which dates are seconds; None if it is text."""
    values, texts = column.values, column.levels
    is_given = ~np.isnan(values)
    if texts is None:
        if column.type.kind == DATE or not is_given.any() or (values[is_given] < 190_000).any():
            return column
        distinct, codes = np.unique(values[is_given], return_inverse=True)
        texts = [f"{number:.15g}" for number in distinct[:50_000]]
    else:
        codes = values[is_given].astype(np.int64)
    starts = np.array([period_start(text) for text in texts])
    if codes.size and codes.max() < len(starts) and not np.isnan(starts[codes]).any():
        found = ColumnType(DATE, has_zone=False)
    elif column.levels is None:
        return column
    elif all(text.isdecimal() for text in texts):  # such as 01, 02, which pass for codes
        starts, found = np.array(texts, float), PLAIN
    else:
        return None
    values = np.full(len(values), np.nan)
    values[is_given] = starts[codes]
    return TypedColumn(values, found)


def checked_times(raw: RawColumn, column: TypedColumn) -> TypedColumn:
    """`as_times`, for a column that must give every row its time."""
    times = as_times(column)
    if times is None:
        is_text = np.append(np.isnan(list(map(period_start, column.levels or ()))), True)
        among = is_text[np.nan_to_num(column.values, nan=-1).astype(np.int64)]
        raise raw.mistake("the times", among, "write dates, such as 2024-01-31, or numbers")
    if not (is_finite := np.isfinite(times.values)).all():
        raise raw.mistake("the times", ~is_finite, "every row needs its time")
    return times


def note_day_numbers(raw: RawColumn, column: TypedColumn) -> None:
    """Programs count days from different years, so such numbers are never taken for dates."""
    if column.type.kind == NUMBER and "date" in name_words(raw.name).split():
        values = column.values[column.values == column.values]
        if len(values) and _DAY_NUMBERS[0] < values.min() and values.max() < _DAY_NUMBERS[1]:
            raw.notes.append(
                f"{raw.name!r} is read as numbers, such as {values[0]:g}, with no calendar: if "
                "they are a spreadsheet's dates, format them as dates and save the file again"
            )


def guess_times(raw: RawColumn) -> TypedColumn:
    """For `as_times`: the column in the type that it shows, even if it calls itself a category."""
    return guess_column(replace(raw, is_declared=False), Conventions(), strict=False)


def read_times(table: Table, time: str | int | ColumnLike) -> Array:
    """Each row's time as a number, from a column's name or index, or from the times themselves."""
    if not isinstance(time, str | int | np.integer):
        if np.ndim(time) != 1 or len(time) != len(table):
            raise InputError(Option("time"), " must name a column, or have an entry for each row")
        raw = read_series("time", time)
    else:
        names = list(table.names or default_names(table.values.shape[1]))
        index = names.index(str(time)) if str(time) in names else time
        if isinstance(index, str | bool) or not 0 <= index < len(names):
            raise InputError(Option("time"), f" names the column {time!r}, which X does not have")
        raw = RawColumn(names[index], table.values[:, index].astype(float))
        if (levels := table.levels.get(int(index))) is not None:
            codes = np.nan_to_num(raw.cells, nan=len(levels)).astype(np.int64)
            raw = RawColumn(raw.name, codes, [*levels, ""])
    return checked_times(raw, guess_times(raw)).values.astype(float)


def stretches(times: Array, count: int = 20, among: Array | slice = slice(None)) -> Array:
    """Each row's stretch of time, where `count` of them share out the rows `among` evenly."""
    return np.searchsorted(np.quantile(times[among], np.arange(1, count) / count), times)


def ordered_dates(table: Table) -> int | None:
    """The first column of dates that the rows are sorted by, either way, but for a few slips."""
    for index in sorted({*table.types, *table.levels}):
        found, values = table.types.get(index, PLAIN), table.values[:, index]
        levels = table.levels.get(index)
        if found.kind != DATE and not (levels and period_start(levels[0]) > -np.inf):
            continue
        times = as_times(TypedColumn(values, found, list(levels) if levels else None))
        if times is None or np.isnan(values).any() or len(np.unique(values)) < 4:
            continue
        gaps = np.diff(times.values)
        if min((gaps < 0).sum(), (gaps > 0).sum()) <= 0.1 * np.count_nonzero(gaps):
            return index
    return None
