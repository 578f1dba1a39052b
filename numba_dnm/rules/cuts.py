"""Where a rule may cut each input: at short decimals in the user's own units."""

from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.levels import UNSEEN
from numba_dnm.inputs.tables import Table
from numba_dnm.models import conditions
from numba_dnm.models.conditions import Condition
from numba_dnm.rules.scans import count_edges_below

N_CUTS = 128
FLOAT32_STEP = float(np.finfo(np.float32).eps)


class Test(NamedTuple):
    """A condition as the search sees it."""

    input: int
    cut: int
    above: bool


def _scaled(numbers: Array, powers: Array) -> Array:
    """numbers·10^powers. Dividing by 10 rounds correctly; multiplying by 0.1 does not."""
    units = 10.0 ** np.arange(309)
    return np.asarray(numbers * units[powers.clip(0)] / units[(-powers).clip(0)])


def shortest_decimals(low: Array, high: Array) -> tuple[Array, Array]:
    """Whole `digits` and `powers` for the shortest digits·10^power from `low` up to below `high`.

    Of equally short numbers it is the most central, and it is below `high` even in float32.
    """
    high = high - np.minimum(np.abs(high) * FLOAT32_STEP, (high - low) / 2)
    powers = np.floor(np.log10(np.maximum(high - low, 1e-300))).astype(np.int64)
    fine = np.rint(_scaled(low / 2 + high / 2, -powers))
    # At most one multiple of the next power fits, so any rounder number is that one.
    coarse = np.rint(_scaled(low, -powers - 1))
    coarse += _scaled(coarse, powers + 1) < low
    fits = _scaled(coarse, powers + 1) < high
    return np.where(fits, coarse, fine), powers + fits


def decimal(digits: float, power: int) -> float:
    return float(f"{int(digits)}e{power}")


def _lengths(digits: Array) -> Array:
    """How many significant digits each whole number has."""
    size = np.abs(digits)
    zeros = sum(np.rint(size / 10**index) * 10**index == size for index in range(1, 5))
    return np.where(size > 0, np.floor(np.log10(np.maximum(size, 1))) + 1 - zeros, 0)


def _stretch_ends(ordered: Array, last: Array) -> Array:
    """(n_inputs, N_CUTS + 1) values from each sorted row: all that differ, if they are so few."""
    shares = (1 - np.cos(np.linspace(0, np.pi, N_CUTS + 1))) / 2  # finer where rare classes live
    ranks = np.rint(last * shares).astype(int)
    rises = ordered[:, :-1] < ordered[:, 1:]
    for i in np.flatnonzero(rises.sum(axis=1) <= N_CUTS):
        steps = np.flatnonzero(rises[i])
        ranks[i] = last[i]
        ranks[i, : len(steps)] = steps
    return np.nan_to_num(np.take_along_axis(ordered, ranks, 1))


def condition_on(
    features: Features, table: Table, input: int, above: bool, threshold: float, missing_above: bool
) -> Condition:
    """The condition that an input is high or low. A missing value has its own side."""
    encoding, index = features.locate(input)
    column, (test, value, part) = int(encoding.columns[index]), encoding.split(index, threshold)
    is_either = test == conditions.EQUALS and len(features.levels[column]) == 2
    if is_either and not above and UNSEEN not in table.values[:, column]:
        return Condition(column, test, float(not value), True)  # "smoker = yes", not "smoker != no"
    high = Condition(column, test, value, missing_above, part=part)
    return high if above else high.opposite()


class Cuts:
    """`N_CUTS` candidates for each of the `chosen` inputs, one in each stretch of sorted rows.

    `inputs` has those inputs for the rows of `table`.
    """

    def __init__(self, features: Features, table: Table, inputs: Array, chosen: Array) -> None:
        self._features, self._table, self._chosen = features, table, chosen
        located = [features.locate(input) for input in chosen.tolist()]
        readings = [encoding.readings(index, table.values) for encoding, index in located]
        is_ramp = np.array([own is not None for own in readings])
        values = np.column_stack(
            [inputs[:, n] if own is None else own for n, own in enumerate(readings)]
        )
        self._values = values = np.ascontiguousarray(values, float)
        ordered = np.sort(values.T)
        ordered_inputs = np.sort(np.where(np.isnan(values), np.nan, inputs).T)
        last = np.maximum(np.count_nonzero(ordered == ordered, axis=1, keepdims=True) - 1, 0)
        ends = _stretch_ends(ordered, last)
        exists = ends[:, :-1] < ends[:, 1:]
        low, high = np.where(exists, ends[:, :-1], 0), np.where(exists, ends[:, 1:], 1)
        self._digits, self._powers = shortest_decimals(low, high)
        self.lengths = np.where(exists, _lengths(self._digits) * is_ramp[:, None], np.inf)
        thresholds = np.where(exists, _scaled(self._digits, self._powers), -np.inf)
        self._thresholds = np.maximum.accumulate(thresholds, axis=1)
        n_below = np.array(
            [np.searchsorted(*pair, "right") for pair in zip(ordered, thresholds, strict=True)]
        )
        sides = (np.take_along_axis(ordered_inputs, (n_below - s).clip(0, last), 1) for s in (0, 1))
        # The same cuts on the scale of the inputs, half way between the rows on either side.
        self.edges = np.maximum.accumulate(np.where(exists, sum(sides) / 2, -np.inf), axis=1)
        self._fills = np.array([encoding.if_missing[index] for encoding, index in located])

    def bins(self, made_up: Array) -> Array:
        """How many cuts each value is above: for the table's rows, then for made-up inputs."""
        n_real = len(self._values)
        bins = np.empty((n_real + len(made_up), len(self._chosen)), np.uint8)
        count_edges_below(self._values, self._thresholds, bins[:n_real])
        missing_bins = (self._fills[:, None] > self.edges).sum(axis=1, dtype=np.uint8)
        np.copyto(bins[:n_real], missing_bins, where=np.isnan(self._values))
        edges = self.edges.astype(made_up.dtype)
        count_edges_below(np.ascontiguousarray(made_up), edges, bins[n_real:])
        return bins

    def nearest(self, input: int, edge: float) -> int:
        """The cut that is closest to a point on an input's scale."""
        distances = np.abs(self.edges[input] - edge)
        return int(np.where(np.isfinite(self.lengths[input]), distances, np.inf).argmin())

    def condition(self, test: Test) -> Condition:
        """A missing value goes where the model puts it, if training had any."""
        index = test.input, test.cut
        threshold = decimal(self._digits[index], self._powers[index])
        missing_above = bool(self._fills[test.input] > self.edges[index])
        input = int(self._chosen[test.input])
        return condition_on(
            self._features, self._table, input, test.above, threshold, missing_above
        )
