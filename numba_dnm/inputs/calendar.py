"""The parts of a date that repeat: its weekday, its day of the year and its hour."""

import datetime
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels.cpu import levels as kernels

WEEKDAY, DAY_OF_YEAR, HOUR = kernels.WEEKDAY, kernels.DAY_OF_YEAR, kernels.HOUR
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DAY = 86_400


class Part(NamedTuple):
    name: str
    least_span: int  # in seconds; over less, the part says no more than the time itself


PARTS = {
    WEEKDAY: Part("weekday", 13 * _DAY),
    DAY_OF_YEAR: Part("day of year", 366 * _DAY),
    HOUR: Part("hour", 2 * _DAY - 3600),
}


def calendar_part(seconds: Array, part: int, utc_offsets: Array | float) -> Array:
    """Integers from 0, in the local time that is `utc_offsets` seconds ahead of UTC."""
    results = np.empty(len(seconds))
    kernels.calendar_part(np.add(seconds, utc_offsets, dtype=float), int(part), results)
    return results


def day_text(day_of_year: float) -> str:
    """Such as `Mar 14`."""
    date = datetime.date(2000, 1, 1) + datetime.timedelta(int(day_of_year))
    return f"{_MONTHS[date.month - 1]} {date.day}"


def moment_text(seconds: float, in_utc: bool) -> str:
    """Such as `"2024-03-14 09:30"`, with as many digits as the time needs."""
    moment = np.datetime64(round(seconds * 1e6), "us")
    text = np.datetime_as_string(moment, "auto").replace("T", " ")
    return f'"{text}{" UTC" * in_utc}"'
