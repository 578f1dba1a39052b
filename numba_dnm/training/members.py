"""What the two kinds of member share: folds to train on, and rounds that held-out rows judge."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from numba_dnm._util.types import Array
from numba_dnm.inputs import splits
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Rows
from numba_dnm.losses import Calibration
from numba_dnm.options import Options
from numba_dnm.training.loop import BaseRun, run_membranes

_HELD_OUT_ROWS = 24_000  # enough to compare rounds; fewer for many classes
_LEVEL_ROWS = 2000
_OUTLYING_LOSS = 20  # for one row of a standardised target
_LEAST_GAIN = 0.002  # of the held-out loss, for another round to be tried
_NOTHING_LEARNED = 0.98  # at a loss above this, a wider round may yet find an interaction
_ROUNDS_IN_VAIN = 3


class Folds:
    """The first `n_used` folds of a cross-validation. Member m trains on fold m % n_used."""

    def __init__(self, problem: Problem, n_folds: int, n_used: int, rng: Generator) -> None:
        self.problem, self._rng = problem, rng
        # Then the folds differ in level, and the latest rows or one group may hold something new.
        self.are_apart = problem.groups is not None or problem.times is not None
        pairs = splits.folds(
            problem.n_rows, n_folds, rng, problem.strata, problem.groups, n_used, problem.times
        )
        self.rows = [problem.rows_for(rng.permutation(training), rng) for training, _ in pairs]
        most = math.ceil(_HELD_OUT_ROWS / len(pairs) / math.sqrt(len(problem.prior)))
        held = [splits.sample(rows, most) for _, rows in pairs]
        inputs = np.vstack(
            [rows.inputs[index] for rows, index in zip(self.rows, held, strict=True)]
        )
        _, target, weight, _ = problem.rows
        self.held_out = Rows.whole(
            inputs, target[np.concatenate(held)], weight[np.concatenate(held)]
        )
        self._ends = np.cumsum([len(index) for index in held[:-1]], dtype=int)
        self._inputs = np.split(inputs, self._ends)

    def rows_of(self, member: int) -> Rows:
        return self.rows[member % len(self.rows)]

    def held_out_membranes(self, neurons: Sequence[SparseParameters], options: Options) -> Array:
        """For each held-out row, the mean over the members that did not train on it."""
        parts = [
            np.mean([run_membranes(options, n, inputs) for n in neurons[f :: len(self.rows)]], 0)
            for f, inputs in enumerate(self._inputs)
        ]
        return np.concatenate(parts)

    def levelled(
        self, membranes: Array, neurons: Sequence[SparseParameters], options: Options
    ) -> Array:
        """Held-out `membranes`, with each fold's moved to the level that all the rows have.

        Groups and times have levels of their own. A member that trained on the low ones is wrong
        about the high ones, and that alone would make all that it has learned look harmful.
        """
        if not self.are_apart:
            return membranes
        parts = np.split(membranes.copy(), self._ends)
        for fold, (rows, part) in enumerate(zip(self.rows, parts, strict=True)):
            index = rows.index[:_LEVEL_ROWS]
            own = [
                run_membranes(options, n, rows.inputs[index]) for n in neurons[fold :: len(parts)]
            ]
            prior = self.problem.loss.prior(rows.target[index], rows.weight[index], part.shape[1])
            part += self.problem.prior + np.mean(own, axis=(0, 1)) - prior - part.mean(axis=0)
        return np.concatenate(parts)

    def calibrate(self, membranes: Array) -> Calibration:
        _, target, weight, _ = self.held_out
        return self.problem.loss.calibrate(membranes, target, weight, self.problem.prior)

    def mean_loss(self, calibration: Calibration) -> float:
        """A calibration's loss, no longer as a share of the prior's."""
        _, target, weight, _ = self.held_out
        loss, prior = self.problem.loss, np.tile(self.problem.prior, (len(target), 1))
        losses = np.minimum(loss.value(loss.link(prior), target), _OUTLYING_LOSS)
        blind = np.average(losses, weights=weight)
        return calibration.loss * float(blind)

    def release(self) -> None:
        """Give the held-out rows back: from now on every member trains on all the rows."""
        for fold, rows in enumerate(self.rows):
            order = self._rng.permutation(self.problem.n_rows)
            self.rows[fold] = self.problem.rows_for(order, self._rng, rows)


class Members(ABC):
    """Neurons of one kind, which grow in rounds for as long as their held-out loss falls.

    `membranes`, the same `levelled`, and `loss` are those of the round that is kept. The loss is a
    share of the prior's.
    """

    tolerance: float  # a mean gains more from larger members than their own losses show

    def __init__(self, folds: Folds, options: Options, n_rounds: int, rng: Generator) -> None:
        self.problem, self.folds, self.options, self.rng = folds.problem, folds, options, rng
        self.n_rounds, self.round = n_rounds, 0
        self.last_gain = 0.0  # the share of the loss that the last round of all still saved
        self.chosen_options: dict[str, float] = {}  # for the model's record
        self.is_growing, self.loss = True, math.inf
        self.membranes = self.levelled = np.empty(0)

    @abstractmethod
    def start_round(self) -> Sequence[BaseRun]:
        """The runs of the next round, each going on from the round that was kept."""

    @abstractmethod
    def start_last_runs(self) -> Sequence[BaseRun]:
        """Runs on all the rows, from the round that was kept, for the members that will merge."""

    @abstractmethod
    def neurons(self) -> list[SparseParameters]:
        """As the latest runs have them now."""

    @abstractmethod
    def keep_round(self) -> None:
        """Make the latest runs the ones to go on from."""

    def end_round(self) -> None:
        neurons = self.neurons()
        membranes = self.folds.held_out_membranes(neurons, self.options)
        levelled = self.folds.levelled(membranes, neurons, self.options)
        before, after = self.loss, float(self.folds.calibrate(levelled).loss)
        self.round += 1
        is_searching = min(before, after) > _NOTHING_LEARNED and self.round < _ROUNDS_IN_VAIN
        if is_searching or self.round == 1 or after <= self.tolerance * before:
            self.loss, self.membranes, self.levelled = after, membranes, levelled
            self.keep_round()
        has_gained = after < (1 - _LEAST_GAIN) * before
        self.is_growing = (has_gained or is_searching) and self.round < self.n_rounds
        if has_gained and self.round == self.n_rounds:
            self.last_gain = 1 - after / before
