"""Hard rules in the making, with weights that are kept fitted."""

import copy

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels.state import aligned_empty, padded
from numba_dnm.rules.cuts import Test
from numba_dnm.rules.objective import BLOCK_ROWS, Evaluation, LocalQuadratic, Objective
from numba_dnm.rules.scans import add_by_pairs

Tests = tuple[Test, ...]

RIDGE = 0.2  # more would reward near-copies of a rule for sharing its weight
_BIAS_RIDGE = 1e-2
_MANY_OUTPUTS = 8  # from here on, it pays to skip the rules that do not fire on a row
_STEPS = (1.0, 0.5, 0.2, 0.05)  # shares of a Newton step, tried until one lowers the loss


def _blocks(matrix: Array) -> Array:
    """(m, n_rows) as (n_blocks, m, BLOCK_ROWS).

    BLAS multiplies blocks this small on one thread. Its threads stall on a busy machine.
    """
    return matrix.reshape(len(matrix), -1, BLOCK_ROWS).swapaxes(0, 1)


class Draft:
    """Rule 0 has no tests, so its weights are the bias.

    `directions` has 1 for an input with which the total may only rise, -1 for fall, and else 0.
    """

    def __init__(
        self, objective: Objective, bins: Array, rules: list[Tests], directions: Array
    ) -> None:
        self.directions = directions
        self.objective, self._columns = objective, np.ascontiguousarray(bins.T)
        self.rules = [(), *rules]
        self.fires = np.array([self.rows_of(rule) for rule in self.rules], np.float32)
        self.weights = np.zeros((len(objective.wanted), len(self.rules)), np.float32)
        for _ in range(3):
            self.refit()

    def copy(self) -> "Draft":
        twin = copy.copy(self)
        twin.rules, twin.fires, twin.weights = self.rules[:], self.fires.copy(), self.weights.copy()
        return twin

    @property
    def n_tests(self) -> int:
        return sum(map(len, self.rules))

    @property
    def loss(self) -> float:
        return self._penalised(self.point, self.weights)

    def _penalised(self, point: Evaluation, weights: Array) -> float:
        return point.loss + RIDGE / 2 * float(np.vdot(weights[:, 1:], weights[:, 1:]))

    def rows_of(self, rule: Tests) -> Array:
        passes = np.ones(self._columns.shape[1], bool)
        for input, cut, above in rule:
            passes &= self._columns[input] > cut if above else self._columns[input] <= cut
        return passes

    def _totals(self, weights: Array) -> Array:
        return np.asarray(weights @ _blocks(self.fires)).swapaxes(0, 1).reshape(len(weights), -1)

    def _sums(self, values: Array) -> Array:
        """(m, n_rows) -> (m, n_rules): the sums over each rule's rows."""
        return np.asarray((_blocks(values) @ _blocks(self.fires).mT).sum(axis=0), float)

    def _hessians(self, curvatures: Array) -> Array:
        """(n_outputs, n_rows) -> (n_outputs, n_rules, n_rules)"""
        (n_outputs, n_rows), n_rules = curvatures.shape, len(self.fires)
        if n_outputs < _MANY_OUTPUTS:
            return np.array([self._sums(self.fires * row) for row in curvatures])
        values = np.zeros((n_rows, padded(n_outputs)))
        values[:, :n_outputs] = curvatures.T
        sums = aligned_empty(n_rules**2 * values.shape[1], float).reshape(n_rules, n_rules, -1)
        sums.fill(0)
        add_by_pairs(values, self.fires, np.empty(n_rules, np.int64), sums)
        lower = sums[..., :n_outputs].transpose(2, 0, 1)
        return np.asarray(lower + np.tril(lower, -1).mT)

    def refit(self, ridges: Array | None = None) -> None:
        """One damped Newton step on each output's weights; `ridges` has one for each weight."""
        weights, objective = self.weights, self.objective
        if ridges is None:
            ridges = np.full(weights.shape, RIDGE)
        ridges[:, 0] = _BIAS_RIDGE
        self.point = point = objective.at(self._totals(weights))
        hessians = self._hessians(objective.curvatures(point))
        diagonals = np.einsum("cii->ci", hessians)
        diagonals += ridges + 1e-5 * diagonals  # float32 sums may leave twin rules indefinite
        self._inverses = np.linalg.inv(hessians)
        gradient = self._sums(objective.slopes(point)) + ridges * weights
        newton = np.einsum("cij,cj->ci", self._inverses, gradient).astype(np.float32)
        before = point.loss + (ridges * weights**2).sum() / 2
        for step in _STEPS:
            trial = weights - step * newton
            point = objective.at(self._totals(trial))
            if point.loss + (ridges * trial**2).sum() / 2 < before:
                self.weights, self.point = trial, point
                return

    def removal_costs(self) -> Array:
        """After `refit`: for each weight, the rise in loss if the others had to do without it."""
        return np.asarray(self.weights**2 / np.einsum("cii->ci", self._inverses) / 2)

    def remove(self, index: int) -> None:
        """After `refit`: drop a rule, and pass its work on to the others."""
        inverse = self._inverses[:, index]
        shift = inverse * (self.weights[:, index] / inverse[:, index])[:, None]
        self.weights -= shift.astype(np.float32)
        self._keep([other for other in range(len(self.rules)) if other != index])

    def signs(self, rule: Tests) -> set[float]:
        """Those that its tests on constrained inputs ask of a rule's weight."""
        return {self.directions[test.input] * (1.0 if test.above else -1.0) for test in rule} - {
            0.0
        }

    def keep_monotone(self) -> None:
        """Drop the rules whose weight goes against a direction, the strongest last."""
        while wrong := [
            index
            for index, rule in enumerate(self.rules)
            if any(sign * self.weights[0, index] < 0 for sign in self.signs(rule))
        ]:
            self.refit()
            self.remove(min(wrong, key=lambda index: abs(self.weights[0, index])))

    def _keep(self, indices: list[int]) -> None:
        self.rules = [self.rules[index] for index in indices]
        self.fires, self.weights = self.fires[indices], self.weights[:, indices]
        self.refit()

    def quadratic(self, index: int) -> LocalQuadratic:
        weights = self.weights[:, index]
        size = float(np.sqrt(weights @ weights))
        direction = weights / size if size > 1e-9 else np.eye(1, len(weights), dtype=np.float32)[0]
        return LocalQuadratic(self.objective, self.point, direction, size, self.fires[index])

    def put(self, index: int, rule: Tests, local: LocalQuadratic, *, must: bool = False) -> bool:
        """Put a rule in an index, or after the last, if that lowers the loss; and say if it did."""
        fires = self.rows_of(rule).astype(np.float32)
        _, best_size, best_shift = local.solve(fires, RIDGE)
        is_new, before = index == len(self.rules), self.loss
        old = np.pad(self.weights, ((0, 0), (0, 1))) if is_new else self.weights
        for step in _STEPS[1:2] if must else _STEPS[:3]:
            size, shift = local.size + step * (best_size - local.size), step * best_shift
            change = size * fires - local.size * local.fires + shift
            point = self.objective.at(self.point.totals + local.direction[:, None] * change)
            weights = old.copy()
            weights[:, 0] += shift * local.direction
            weights[:, index] = size * local.direction
            if must or self._penalised(point, weights) < before:
                self.weights, self.point = weights, point
                self.rules[index : index + 1] = [rule]
                if is_new:
                    self.fires = np.vstack([self.fires, fires])
                else:
                    self.fires[index] = fires
                return True
        return False

    def merge_twins(self) -> None:
        """Turn single tests to face their smaller side; join rules that fire on the same rows."""
        firsts: dict[bytes, int] = {}
        weight = self.objective.weight
        for index, rule in enumerate(self.rules):
            if len(rule) == 1 and self.fires[index] @ weight > weight.sum() / 2:
                self.rules[index] = (rule[0]._replace(above=not rule[0].above),)
                self.fires[index] = 1 - self.fires[index]
                self.weights[:, 0] += self.weights[:, index]
                self.weights[:, index] *= -1
            first = firsts.setdefault(np.packbits(self.fires[index] > 0).tobytes(), index)
            if first != index:
                self.weights[:, first] += self.weights[:, index]
        self._keep(list(firsts.values()))
