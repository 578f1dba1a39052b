"""Any number of evenly spaced series, laid end to end."""

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs.tables import Table

FURTHEST = 8.0  # no input is larger, in units of noise


class Rows(NamedTuple):
    """One for each origin and step ahead. Its forecast is `base + scale * prediction`."""

    table: Table
    base: Array
    scale: Array


@dataclass(frozen=True)
class Panel:
    """Series s is `values[starts[s] : ends[s]]`, and what lies before the next start is its future.

    A missing value is NaN, and no series starts with one.
    """

    values: Array  # (n_times,)
    starts: Array  # (n_series,)
    ends: Array
    known: Table | None = None  # (n_times, n_columns): the inputs that are known in advance

    @property
    def lengths(self) -> Array:
        return np.asarray(self.ends - self.starts)

    def _count(self, is_counted: Array) -> Array:
        totals = np.append(0, is_counted.cumsum())
        return np.asarray(totals[self.ends] - totals[self.starts])

    @property
    def counts(self) -> Array:
        """How many values each series has."""
        return self._count(~np.isnan(self.values))

    @property
    def floors(self) -> Array:
        """0 for a series that comes down to 0 again and again but never below, as counts do."""
        has_floor = (self._count(self.values == 0) > 1) & (self._count(self.values < 0) == 0)
        return np.where(has_floor, 0, -np.inf)

    @functools.cached_property
    def latest(self) -> Array:
        """For each time, the last one up to it that has a value."""
        return np.maximum.accumulate(np.arange(len(self.values)) * ~np.isnan(self.values))

    @functools.cached_property
    def earliest(self) -> Array:
        """For each time, the first one from it on that has a value."""
        times = np.where(np.isnan(self.values), len(self.values), np.arange(len(self.values)))
        return np.minimum.accumulate(times[::-1])[::-1]

    def ahead(self, horizon: int) -> tuple[Array, Array]:
        """The origin and the target of each step after each series' end."""
        origins = np.repeat(self.ends - 1, horizon)
        return origins, origins + np.tile(np.arange(1, horizon + 1), len(self.ends))

    def pairs(
        self, firsts: Array, horizon: int, most: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """At most so many sorted origins from `firsts` on, each with a target that has a value."""
        counts = np.maximum(self.ends - 1 - firsts, 0)
        origins = np.arange(counts.sum()) + np.repeat(firsts - counts.cumsum() + counts, counts)
        n_steps = np.minimum(np.repeat(self.ends, counts) - 1 - origins, horizon)
        totals = np.append(0, n_steps.cumsum())
        drawn = np.sort(rng.choice(totals[-1], min(most, totals[-1]), replace=False))
        own = np.searchsorted(totals, drawn, side="right") - 1
        origins, targets = origins[own], origins[own] + 1 + drawn - totals[own]
        has_value = ~np.isnan(self.values[targets])
        return origins[has_value], targets[has_value]

    def series_of(self, times: Array) -> Array:
        return np.searchsorted(self.starts, times, side="right") - 1

    def without_last(self, counts: Array | int) -> "Panel":
        """The series as they stood so many steps ago. Each keeps its first value."""
        return replace(self, ends=np.maximum(self.ends - counts, self.starts + 1))
