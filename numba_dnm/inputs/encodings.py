"""The ways in which a column becomes inputs. Each class describes a group of inputs of one kind.

They read a table as `Features.read` gives it: numbers, seconds, or the indices of levels, with NaN
for a missing value and UNSEEN for a level that training never met.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs.calendar import PARTS, calendar_part
from numba_dnm.inputs.encoding_base import ABOVE, EQUALS, IN, IS_MISSING, Encoding, Split
from numba_dnm.inputs.time_zones import look_up_offsets
from numba_dnm.kernels.cpu import columns as kernels
from numba_dnm.kernels.cpu.levels import lookups
from numba_dnm.kernels.cpu.ramps import ramps, scratch_size

COUNT = -1  # the statistic of a lookup that counts rows
RANK = -2  # the statistic of a lookup that has each level's position in an order


@dataclass(frozen=True)
class Ramps(Encoding):
    """A monotone, piecewise linear function of a number; with no knots, the number itself.

    It is `base + Σ slopes[k]·(clip(x, knots[k], knots[k + 1]) - knots[k])`.
    """

    kind = "ramp"
    file_keys: ClassVar[Mapping[str, str]] = {
        "columns": "column",
        "if_missing": "missing",
        "base": "start",
        "knots": "knot",
        "slopes": "slope",
    }

    base: Array
    knots: Array  # (n_knots, n_inputs)
    slopes: Array  # (n_knots - 1, n_inputs)

    @property
    def heights(self) -> Array:
        """(n_knots, n_inputs): the inputs at the knots."""
        rises = np.vstack([self.base, self.slopes * np.diff(self.knots, axis=0)])
        return rises.cumsum(axis=0)[: len(self.knots)]

    def fits(self, levels: Mapping[int, Sequence[str]]) -> bool:
        return super().fits(levels) and len(self.slopes) == max(len(self.knots) - 1, 0)

    def encode(self, block: Array, inputs: Array, first: int, n_jobs: int | None) -> bool:
        return self._ramp(block, self.columns, inputs, first, n_jobs)

    def _ramp(
        self, values: Array, sources: Array, inputs: Array, first: int, n_jobs: int | None
    ) -> bool:
        arrays = sources, self.base, self.if_missing, self.knots, self.slopes
        size = scratch_size(len(self.knots))
        return kernels.encode(ramps, values, inputs, first, arrays, n_jobs, size)

    def names(self, columns: Sequence[str], levels: Mapping[int, Sequence[str]]) -> list[str]:
        return [columns[column] for column in self.columns.tolist()]

    def bounds(self) -> Array:
        if not len(self.knots):
            return np.tile([[-np.inf], [np.inf]], len(self))
        return self.heights[[0, -1]]

    def preserves_order(self) -> Array:
        return np.ones(len(self), bool)

    def split(self, index: int, cut: float) -> Split:
        return Split(ABOVE, cut)

    def readings(self, index: int, values: Array) -> Array:
        return values[:, self.columns[index]]


@dataclass(frozen=True)
class Calendar(Ramps):
    """A ramp of a date's weekday, day of the year or hour."""

    kind = "calendar"
    file_keys: ClassVar[Mapping[str, str]] = {
        **Ramps.file_keys,
        "parts": "part",
        "offset_starts": "zone_starts",
        "utc_offsets": "zone_offsets",
    }

    parts: Array
    offset_starts: Array  # (offset_count, n_inputs): each input's `ColumnType.offset_table`
    utc_offsets: Array

    def fits(self, levels: Mapping[int, Sequence[str]]) -> bool:
        shape = max(len(self.utc_offsets), 1), len(self)
        has_offsets = self.offset_starts.shape == self.utc_offsets.shape == shape
        return super().fits(levels) and has_offsets and set(self.parts.tolist()) <= set(PARTS)

    def preserves_order(self) -> Array:
        return np.zeros(len(self), bool)

    def encode(self, block: Array, inputs: Array, first: int, n_jobs: int | None) -> bool:
        parts = np.column_stack([self.readings(index, block) for index in range(len(self))])
        return self._ramp(parts, np.arange(len(self)), inputs, first, n_jobs)

    def names(self, columns: Sequence[str], levels: Mapping[int, Sequence[str]]) -> list[str]:
        pairs = zip(self.columns.tolist(), self.parts.tolist(), strict=True)
        return [f"{columns[column]} {PARTS[part].name}" for column, part in pairs]

    def split(self, index: int, cut: float) -> Split:
        return Split(ABOVE, float(math.floor(cut)), int(self.parts[index]))

    def readings(self, index: int, values: Array) -> Array:
        seconds = values[:, self.columns[index]]
        offsets = look_up_offsets(seconds, self.offset_starts[:, index], self.utc_offsets[:, index])
        return calendar_part(seconds, self.parts[index], offsets)


@dataclass(frozen=True)
class Indicators(Encoding):
    """`on` where a category has one level, and `off` where it has another.

    With a level of NaN, which nothing equals, it marks the missing values of any column.
    """

    kind = "indicator"
    is_continuous = False
    file_keys: ClassVar[Mapping[str, str]] = {
        "columns": "column",
        "if_missing": "missing",
        "if_unseen": "unseen",
        "levels": "level",
        "off": "low",
        "on": "high",
    }

    if_unseen: Array
    levels: Array  # float64 indices
    off: Array
    on: Array

    def fits(self, levels: Mapping[int, Sequence[str]]) -> bool:
        sizes = [len(levels.get(column, ())) for column in self.columns.tolist()]
        return super().fits(levels) and not ((self.levels < 0) | (self.levels >= sizes)).any()

    def encode(self, block: Array, inputs: Array, first: int, n_jobs: int | None) -> bool:
        arrays = self.columns, self.levels, self.off, self.on, self.if_missing, self.if_unseen
        return kernels.encode(kernels.indicators, block, inputs, first, arrays, n_jobs)

    def names(self, columns: Sequence[str], levels: Mapping[int, Sequence[str]]) -> list[str]:
        return [
            columns[c] + (" is missing" if np.isnan(level) else f" = {levels[c][int(level)]}")
            for c, level in zip(self.columns.tolist(), self.levels, strict=True)
        ]

    def bounds(self) -> Array:
        return np.array([self.off, self.on])

    def marks_missing(self) -> Array:
        return np.isnan(self.levels)

    def split(self, index: int, cut: float) -> Split:
        level = float(self.levels[index])
        return Split(IS_MISSING) if np.isnan(level) else Split(EQUALS, level)


@dataclass(frozen=True)
class Lookups(Encoding):
    """A value for each level of a category. Input i has those from `starts[i]` on."""

    kind = "lookup"
    file_keys: ClassVar[Mapping[str, str]] = {
        "columns": "column",
        "if_missing": "missing",
        "if_unseen": "unseen",
        "statistics": "statistic",
        "starts": "first",
        "values": "by_level",
    }

    if_unseen: Array
    statistics: Array  # COUNT, RANK, or which of the target's columns it is the mean of
    starts: Array  # (n_inputs + 1,)
    values: Array

    def table(self, index: int) -> Array:
        return self.values[self.starts[index] : self.starts[index + 1]]

    def take(self, kept: Array) -> Self:
        tables = [self.table(index) for index in np.arange(len(self))[kept]]
        own = {
            name: getattr(self, name)[kept]
            for name in ("columns", "if_missing", "if_unseen", "statistics")
        }
        starts = np.cumsum([0, *map(len, tables)])
        return replace(self, **own, starts=starts, values=np.concatenate(tables))

    def fits(self, levels: Mapping[int, Sequence[str]]) -> bool:
        starts = np.cumsum([0, *(len(levels[column]) for column in self.columns.tolist())])
        shapes = {part.shape for part in (self.if_missing, self.if_unseen, self.statistics)}
        is_laid_out = self.starts.dtype == np.int64 and np.array_equal(self.starts, starts)
        return is_laid_out and shapes == {(len(self),)} and self.values.shape == (starts[-1],)

    def encode(self, block: Array, inputs: Array, first: int, n_jobs: int | None) -> bool:
        arrays = self.columns, self.starts, self.values, self.if_missing, self.if_unseen
        return kernels.encode(lookups, block, inputs, first, arrays, n_jobs)

    def names(self, columns: Sequence[str], levels: Mapping[int, Sequence[str]]) -> list[str]:
        mean = " mean target {}" if self.statistics.max() > 0 else " mean target"
        suffixes = {COUNT: " count", RANK: ""}
        return [
            columns[column] + suffixes.get(statistic, mean.format(statistic + 1))
            for column, statistic in zip(self.columns.tolist(), self.statistics, strict=True)
        ]

    def preserves_order(self) -> Array:
        return np.asarray(self.statistics == RANK)

    def bounds(self) -> Array:
        unknowns = np.array([self.if_missing, self.if_unseen])
        ends = [
            (each.reduceat(self.values, self.starts[:-1]), each)
            for each in (np.minimum, np.maximum)
        ]
        return np.array([each(known, each.reduce(unknowns)) for known, each in ends])

    def split(self, index: int, cut: float) -> Split:
        return Split(IN, tuple(np.flatnonzero(self.table(index) > cut).tolist()))


ENCODINGS: dict[str, type[Encoding]] = {
    each.kind: each for each in (Ramps, Calendar, Indicators, Lookups)
}
