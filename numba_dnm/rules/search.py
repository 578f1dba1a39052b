"""Refining hard rules: moving, adding and dropping tests under a budget."""

import math
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.rules.cuts import Test
from numba_dnm.rules.draft import RIDGE, Draft, Tests
from numba_dnm.rules.objective import LocalQuadratic
from numba_dnm.rules.scans import best_test

# In units of loss, where a training row weighs about 1.
_TEST_PRICE = 0.3
_DIGIT_PRICE = 0.05
_ERROR_PRICE = 3e-4  # the relative error that a test must save
_SIMPLE_ERROR = 0.25  # above this, errors say too little about the rules' probabilities
_PLAIN_ERROR = 0.02
_ROWS_FOR_A_TEST = 80  # with fewer, a short list may fit by luck
_STRETCHES = (1.0, -0.3, 0.5, -0.5, 0.25)  # shares of the budget; a negative one is cut first
_SHORTENING = 0.8
_MOST_OPENINGS = 8  # classes for which a new rule is tried


class _NewRule(NamedTuple):
    """A rule that does not exist yet, which would vote for this output."""

    output: int


def _without(rule: Tests, index: int) -> Tests:
    return rule[:index] + rule[index + 1 :]


class Search:
    """`lengths` has the digits of each cut's threshold, and infinity where there is no cut."""

    def __init__(self, draft: Draft, bins: Array, lengths: Array) -> None:
        self.draft, self._bins, self._penalties = draft, bins, _DIGIT_PRICE * lengths

    def run(self, budget: int) -> None:
        """Mend the rules that came from the neuron, then spend what is left of the budget."""
        self._move()
        self._shrink(budget)
        self._fill(budget, budget)
        for stretch in _STRETCHES:  # going past the budget and back swaps weak tests for better
            before = self.draft.copy()
            if stretch < 0:
                self._shrink(int(budget * (1 + stretch)))
                self._move()
            self._fill(budget + max(2, int(budget * abs(stretch))), budget)
            self._move()
            self._shrink(budget)
            if before.loss < self.draft.loss:
                self.draft = before

    def _fill(self, size: int, budget: int) -> None:
        self._grow(size)
        self._move()
        self._shrink(budget)

    def simplest(self, n_real: int) -> Draft:
        """A shorter list, if it does as well on the real rows, which come first.

        Where the truth is simple, the spare budget went on imitating the softness of the model.
        """
        draft = self.draft

        def cost() -> float:
            error = draft.objective.relative_error(draft.point, n_real)
            return error + _ERROR_PRICE * draft.n_tests

        best, least = draft.copy(), cost()
        while draft.n_tests > 1 and cost() < _SIMPLE_ERROR:
            self._shrink(int(draft.n_tests * _SHORTENING))
            self._move()
            if cost() < least:
                best, least = draft.copy(), cost()
        return best

    def plain_truth(self, draft: Draft, n_real: int) -> Draft:
        """`draft`, or a much shorter list that makes no more errors on plenty of real rows.

        The model's soft borders can pull thresholds off a sharp truth, so only real rows count.
        """
        objective = draft.objective
        error = objective.relative_error(draft.point, n_real)
        if error > _PLAIN_ERROR or draft.n_tests < 2:
            return draft
        weight = objective.weight * (np.arange(len(objective.weight)) < n_real)
        self.draft = Draft(
            objective._replace(weight=weight), self._bins, draft.rules[1:], draft.directions
        )
        short = self.simplest(n_real)
        is_proven = short.n_tests <= min(_SHORTENING * draft.n_tests, n_real / _ROWS_FOR_A_TEST)
        return (
            short if is_proven and objective.relative_error(short.point, n_real) <= error else draft
        )

    def _narrowed(self, rule: Tests, local: LocalQuadratic) -> tuple[float, Tests]:
        """The rule with the best test added, and its gain, which is negative if there is none."""
        rows = np.flatnonzero(self.draft.rows_of(rule))
        n_inputs, n_cuts = self._penalties.shape
        sums = np.zeros((n_inputs, n_cuts + 1, 2), np.float32)
        along = float(np.sign(local.direction[0]))
        constraints = along * self.draft.directions, along * next(iter(self.draft.signs(rule)), 0.0)
        gain, *test = best_test(
            self._bins,
            rows,
            local.residual,
            local.curvature,
            self._penalties,
            *constraints,
            RIDGE,
            sums,
        )
        return gain, (*rule, Test(*test))

    def _move(self) -> None:
        """Choose each test afresh, given all the others."""
        draft = self.draft
        for index, old in enumerate(draft.rules[1:], 1):
            local, rule = draft.quadratic(index), old
            for _ in old:
                gain, moved = self._narrowed(rule[1:], local)
                rule = moved if gain > 0 else (*rule[1:], rule[0])
            if rule != old:
                draft.put(index, rule, local)
        draft.merge_twins()

    def _addition(self, index: int | _NewRule) -> tuple[float, Tests, LocalQuadratic]:
        """The best test to add to a rule, or to start a new one with."""
        draft = self.draft
        if not isinstance(index, _NewRule):
            local = draft.quadratic(index)
            gain, rule = self._narrowed(draft.rules[index], local)
            return gain - local.gain(local.fires, RIDGE), rule, local
        n_outputs = len(draft.weights)
        direction = np.full(n_outputs, -1 / n_outputs * (n_outputs > 1), np.float32)
        direction[index.output] += 1
        direction /= np.linalg.norm(direction)
        local = LocalQuadratic(draft.objective, draft.point, direction, 0.0, 0 * draft.fires[0])
        return *self._narrowed((), local), local

    def _grow(self, size: int) -> None:
        """Add the best tests, one by one. An old gain is worked out again only when it leads."""
        draft = self.draft
        gains: dict[int | _NewRule, float] = dict.fromkeys(range(1, len(draft.rules)), math.inf)
        stride = 2 + size // 64
        while draft.n_tests < size:
            errors = np.abs(draft.objective.slopes(draft.point)).sum(axis=1)
            for output in np.argsort(-errors)[:_MOST_OPENINGS].tolist():
                gains.setdefault(_NewRule(output), math.inf)
            fresh = {}
            while (index := max(gains, key=gains.__getitem__)) not in fresh:
                fresh[index] = self._addition(index)
                gains[index] = fresh[index][0]
            gain, rule, local = fresh[index]
            if gain < _TEST_PRICE:
                break
            home = len(draft.rules) if isinstance(index, _NewRule) else index
            if not draft.put(home, rule, local):
                gains[index] = -math.inf
                if max(gains.values()) < _TEST_PRICE:
                    break
                continue
            gains[home] = math.inf
            if draft.n_tests % stride == 0:
                draft.refit()
        draft.refit()

    def _loosening(self, index: int) -> tuple[float, Tests, LocalQuadratic]:
        """The cheapest test to drop from a rule: the rise in loss, and what is left."""
        rule, local = self.draft.rules[index], self.draft.quadratic(index)
        shorter = [_without(rule, dropped) for dropped in range(len(rule))]
        gain, best = max((local.gain(self.draft.rows_of(rest), RIDGE), rest) for rest in shorter)
        return local.gain(local.fires, RIDGE) - gain, best, local

    def _shrink(self, size: int) -> None:
        """Drop tests and whole rules until `size` are left, and any that are not worth reading."""
        draft = self.draft
        draft.keep_monotone()
        known: dict[Tests, float] = {}
        while len(draft.rules) > 1:
            indices = range(1, len(draft.rules))
            removals = draft.removal_costs().sum(axis=0)[1:] / [len(r) for r in draft.rules[1:]]
            costs = {p: known.get(draft.rules[p], -math.inf) for p in indices}
            costs = {p: cost for p, cost in costs.items() if len(draft.rules[p]) > 1}
            costs[0] = float(removals.min())
            fresh = {}
            while (index := min(costs, key=costs.__getitem__)) and index not in fresh:
                fresh[index] = self._loosening(index)
                costs[index] = known[draft.rules[index]] = fresh[index][0]
            if draft.n_tests <= size and costs[index] >= _TEST_PRICE:
                return
            if index:
                draft.put(index, *fresh[index][1:], must=True)
                draft.refit()
            else:
                draft.remove(1 + int(removals.argmin()))
