"""The integers that a header in whole numbers takes for a row."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array
from numba_dnm.export.columns import ExportedColumn, calendar_readings
from numba_dnm.export.precision import INT16, INT32, INT64, Precision
from numba_dnm.inputs.calendar import PARTS, calendar_part
from numba_dnm.inputs.column_types import DATE
from numba_dnm.inputs.encodings import Ramps
from numba_dnm.inputs.features import Features

_ROOM = 1.5  # a type must hold this multiple of the training range's larger end
_MIN_STEPS = 1000  # over a column's effective width
_MAX_STEPS = 100_000  # more gain nothing
_MIN_SKEW_RATIO = 20  # of a skewed column's range to its effective width
SKEW_MAGNIFICATION = 16  # the extra resolution of a skewed column
_MAX_INTEGER = 10**15  # a double still converts a decimal number to an integer of this size exactly


class Slot(NamedTuple):
    """x[i] is the column's value times 10^power, a level's code, or a calendar part."""

    name: str
    column: int
    part: int | None = None
    power: int = 0
    used: bool = True
    is_skewed: bool = False


@dataclass(frozen=True)
class WholeColumns:
    precision: Precision
    slots: list[Slot]  # the columns, then the calendar parts
    slot_of: dict[int, int]  # by `reading_index`
    features: Features

    @property
    def missing(self) -> int:
        """The integer for a missing value, which is the type's lowest."""
        return -(1 << 8 * self.precision.n_bytes - 1)

    def scaled(self, values: Array, slot: int) -> Array:
        """A column's values as int64 within the type."""
        limit = _get_limit(self.precision)
        with np.errstate(over="ignore"):
            whole = np.rint(_shifted(values, self.slots[slot].power)).clip(-limit, limit)
        return np.asarray(np.nan_to_num(whole, nan=self.missing), np.int64)

    def encode(self, values: Array) -> Array:
        """A table from `Features.read` as the header takes it, in int64."""
        x = np.zeros((len(values), len(self.slots)), np.int64)
        for index, slot in enumerate(self.slots):
            if not slot.used:
                continue
            cells = values[:, slot.column].astype(float)
            if slot.part is not None:
                cells = calendar_part(
                    cells, slot.part, self.features.type_of(slot.column).get_utc_offsets(cells)
                )
            x[:, index] = self.scaled(cells, index)
        return x

    def rounded(self, values: Array) -> Array:
        """The table with each value as its integer stands for it."""
        rounded = np.array(values, float)
        for index, slot in enumerate(self.slots[: values.shape[1]]):
            if slot.used:
                exact = _shifted(self.scaled(rounded[:, index], index), -slot.power)
                rounded[:, index] = np.where(np.isnan(rounded[:, index]), np.nan, exact)
        return rounded


def _shifted(values: Array, power: int) -> Array:
    """values·10^power. Dividing by 10 rounds correctly; multiplying by 0.1 does not."""
    return np.asarray(values * 10.0**power if power >= 0 else values / 10.0**-power)


def whole_columns(
    features: Features, columns: list[ExportedColumn], readings: set[int]
) -> WholeColumns:
    """Choose the narrowest integer type that resolves every one of the `readings`."""
    used = [index for index in range(len(columns)) if index in readings]
    reason = None
    for precision in (INT16, INT32, INT64):
        scalings = {index: _choose_scaling(features, index, precision) for index in used}
        coarse = [index for index, scaling in scalings.items() if not scaling.is_resolved]
        if not coarse:
            break
        bit_count, name = 8 * precision.n_bytes, columns[coarse[0]].name
        reason = f"{bit_count} bits are too few for the column {name!r}"
        if precision == INT32:
            _reject_large_offsets(features, coarse)
        elif precision == INT64:
            reason = f"even {reason}, whose extremes are clipped or rounded: fit on its logarithm"
    precision = precision.because(reason) if reason else precision
    slots = [Slot(column.name, index, used=False) for index, column in enumerate(columns)]
    for index, (power, _, is_skewed) in scalings.items():
        slots[index] = Slot(columns[index].name, index, power=power, is_skewed=is_skewed)
    slot_of = {index: index for index in range(len(columns))}
    for reading, column, part in calendar_readings(columns):
        slot_of[reading] = len(slots)
        slots.append(Slot(f"{columns[column].name} {PARTS[part].name}", column, part))
    return WholeColumns(precision, slots, slot_of, features)


class _Scaling(NamedTuple):
    power: int
    is_resolved: bool  # whether the integers cover the column's range in fine enough steps
    is_skewed: bool = False


def _get_limit(precision: Precision) -> int:
    return min((1 << 8 * precision.n_bytes - 1) - 1, _MAX_INTEGER)


def _choose_scaling(features: Features, column: int, precision: Precision) -> _Scaling:
    limit = _get_limit(precision)
    if column in features.levels:
        return _Scaling(0, len(features.levels[column]) <= limit)
    low, high = features.ranges[:, column].tolist()
    if math.isnan(low):
        problem = " needs the columns' ranges, which this model's old file lacks: fit it again"
        raise InputError(Option("precision", "int"), problem)
    if features.type_of(column).kind == DATE:
        return _Scaling(0, max(-low, high) <= limit and precision != INT16)
    max_power = _compute_max_power(max(-low, high), limit)
    if low == high:
        return _Scaling(min(max_power, 0), True)
    knots, log_width = _measure_ramp(features, column)
    is_skewed = math.log10((high - low) / _MIN_SKEW_RATIO) > log_width
    if is_skewed:
        log_width -= math.log10(SKEW_MAGNIFICATION)
    power = min(max_power, math.ceil(math.log10(_MAX_STEPS) - log_width))
    # Robust knots are values from the data, so they show how many decimals it has.
    for decimals in range(power + 1) if len(knots) > 2 else ():
        if np.allclose(_shifted(knots, decimals), np.rint(_shifted(knots, decimals)), 2e-7, 0):
            return _Scaling(decimals, True, is_skewed)
    min_power = math.ceil(math.log10(_MIN_STEPS) - log_width)
    if power >= min_power:
        return _Scaling(power, True, is_skewed)
    # Clipping the two outer segments loses less than rounding the inner ones.
    inner_power = _compute_max_power(np.abs(knots[1:-1]).max(initial=0), limit)
    return _Scaling(min(min_power, inner_power), False, is_skewed)


def _compute_max_power(magnitude: float, limit: int) -> int:
    return math.floor(math.log10(limit / _ROOM) - math.log10(max(magnitude, 1e-290)))


def _measure_ramp(features: Features, column: int) -> tuple[Array, float]:
    """Return the column's knots and the log10 of its effective width.

    That is the width of a linear ramp with the slope of the steepest segment, where rounding
    changes the input most. For a skewed column it is far below the range.
    """
    knots = heights = features.ranges[:, column]
    ramps = features.encodings[0]
    if type(ramps) is Ramps and column in ramps.columns and len(ramps.knots):
        index = ramps.columns.tolist().index(column)
        if np.ptp(ramps.heights[:, index]):
            knots, heights = ramps.knots[:, index], ramps.heights[:, index]
    widths, fractions = np.diff(knots), np.diff(heights) / np.ptp(heights)
    return knots, -math.log10(np.max(fractions / np.maximum(widths, 1e-300)))


def _reject_large_offsets(features: Features, columns: list[int]) -> None:
    """Reject a column that needs 64 bits only for its distance from 0."""
    for column in columns:
        low, high = features.ranges[:, column].tolist()
        max_power = _compute_max_power(max(-low, high), _get_limit(INT32))
        if 0 < _shifted(np.array(high - low), max_power) < _MIN_STEPS:
            name = features.names[column]
            problem = (
                f" cannot hold the column {name!r} in 32 bits: subtract a start from it, and refit"
            )
            raise InputError(Option("precision", "int"), problem)
