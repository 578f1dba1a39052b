"""A column of dates as seconds from 1970: which order, which century and which zone they have."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs import time_zones
from numba_dnm.inputs.cells import RawColumn
from numba_dnm.inputs.column_types import DATE, ColumnType, Conventions
from numba_dnm.inputs.date_notation import (
    DAY_FIRST,
    MONTH_FIRST,
    USUAL_FIRST_YEAR,
    epoch_seconds,
    has_short_year,
    parse_date,
)

_LATEST_SHORT_YEAR = 2049
_MAX_DST_SECONDS = 3600
_Times = list[datetime.datetime | None]


def typed_dates(raw: RawColumn, wanted: ColumnType) -> tuple[Array, ColumnType]:
    """For cells of NumPy's type."""
    seconds = (raw.cells.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    offsets = np.full(len(seconds), np.nan) if raw.utc_offsets is None else raw.utc_offsets
    return seconds, _zone_type(raw, seconds, offsets, wanted, slice(None))


def parse_dates(
    raw: RawColumn, texts: list[str], wanted: ColumnType, conventions: Conventions
) -> tuple[Array, ColumnType]:
    """The seconds for each of the column's `texts`; NaN where one is no date."""
    first_year, order = wanted.first_year, conventions.date_order
    times = _parse(texts, order or DAY_FIRST, first_year)
    # Dates that start with their year leave nothing in doubt.
    doubtful = [index for index, text in enumerate(texts) if text and not text[:4].isdecimal()]
    if doubtful and not order:
        others = times.copy()
        for index in doubtful:
            others[index] = parse_date(texts[index], MONTH_FIRST, first_year or USUAL_FIRST_YEAR)
        order = _order(raw, texts, times, others, wanted.date_order)
        times = others if order == MONTH_FIRST else times
    if not first_year:
        short = [n for n in doubtful if times[n] and has_short_year(texts[n])]
        if short:
            first_year = _century(raw, short, [time.year for n in short if (time := times[n])])
            if any(not 0 <= t.year - first_year < 100 for n in short if (t := times[n])):
                times = _parse(texts, order or DAY_FIRST, first_year)
    seconds = np.array([epoch_seconds(time) if time else math.nan for time in times])
    spans = (time.utcoffset() if time else None for time in times)
    offsets = np.array([math.nan if span is None else span.total_seconds() for span in spans])
    found = _zone_type(raw, seconds, offsets, wanted, raw.distinct[0])
    return seconds, replace(found, date_order=order, first_year=first_year)


def _parse(texts: Sequence[str], order: str, first_year: int | None) -> _Times:
    return [parse_date(text, order, first_year or USUAL_FIRST_YEAR) for text in texts]


def _order(
    raw: RawColumn, texts: list[str], by_day: _Times, by_month: _Times, usual: str | None
) -> str | None:
    """The order that the dates show, or else training's; None if it makes no difference."""
    if lead := by_month.count(None) - by_day.count(None):
        return DAY_FIRST if lead > 0 else MONTH_FIRST
    differ = np.array([one != other for one, other in zip(by_day, by_month, strict=True)])
    if not differ.any():
        return None
    if "." in texts[differ.argmax()][:3]:  # dots mean day first, unless training says otherwise
        usual = None if usual == MONTH_FIRST else DAY_FIRST
    if not usual:
        raise raw.mistake("dates that read in two ways", differ[raw.distinct[0]], "dates")
    return usual


def _century(raw: RawColumn, short: list[int], years: list[int]) -> int:
    """Where two-digit years start: half way through the long run of years that none of them is."""
    endings = np.unique(np.array(years) % 100)
    runs = np.diff(endings, append=endings[0] + 100)
    longest, second = np.sort(np.append(runs, 0))[:-3:-1]
    if longest < max(10, 2 * second):
        among = np.isin(raw.distinct[0], short)
        raise raw.mistake("dates of an unclear century", among, "write the years with four digits")
    latest = _LATEST_SHORT_YEAR - (_LATEST_SHORT_YEAR - endings[runs.argmax()]) % 100
    return int(latest + longest // 2 - 99)


def _add_transitions(
    raw: RawColumn, column_type: ColumnType, seconds: Array, offsets: Array
) -> ColumnType:
    """Tabulate the column's declared zone, or else a zone that explains its changing offsets."""
    zone = raw.time_zone
    if zone is None and np.ptp(offsets) and not (zone := time_zones.infer_zone(seconds, offsets)):
        raw.notes.append(
            f"the UTC offsets in column {raw.name!r} match no single time zone, so its hour and "
            f"weekday are those of {column_type.describe_zone()}"
        )
    if zone is None or not (transitions := time_zones.compute_transitions(zone, seconds.min())):
        return column_type
    return replace(column_type, zone_name=time_zones.get_zone_name(zone), transitions=transitions)


def _note_offset_change(raw: RawColumn, offsets: Array, fitted: ColumnType) -> None:
    """Report text whose UTC offset may be the daylight saving variant of training's fixed one."""
    if raw.time_zone is not None or not fitted.has_zone or fitted.transitions:
        return
    differences = np.abs(offsets - fitted.utc_offset)
    is_changed = (differences > 0) & (differences <= _MAX_DST_SECONDS)
    if is_changed.any():
        note = (
            f"column {raw.name!r} has times at UTC{offsets[is_changed][0] / 3600:+g}, which are "
            f"converted to training's fixed {fitted.describe_zone()}. If the offset changed with "
            "daylight saving time, refit on a zoned dtype or on times without an offset"
        )
        if note not in raw.notes:  # the chunks of a file share their notes
            raw.notes.append(note)


def _zone_type(
    raw: RawColumn, seconds: Array, offsets: Array, wanted: ColumnType, rows: Array | slice
) -> ColumnType:
    """`offsets` is NaN for a time with no zone. Times of another kind than `wanted` are refused."""
    is_zoned = ~np.isnan(offsets)
    is_local = ~is_zoned & ~np.isnan(seconds)
    if wanted.has_zone and is_local.any():
        raise raw.mistake("times with a zone", is_local[rows], "give these times their zone too")
    if wanted.has_zone is False and (is_shifted := np.abs(offsets) > 0).any():
        remedy = "remove the zone, so that they are on the clock of the training rows"
        raise raw.mistake("times with no zone", is_shifted[rows], remedy)
    if is_zoned.any() and not is_local.any():
        column_type = ColumnType(DATE, has_zone=True, utc_offset=float(offsets[is_zoned].max()))
        if wanted != ColumnType(DATE):  # a fitted model has its zone already
            _note_offset_change(raw, offsets[is_zoned], wanted)
            return column_type
        return _add_transitions(raw, column_type, seconds[is_zoned], offsets[is_zoned])
    return ColumnType(DATE, has_zone=None if is_zoned.any() else False)
