"""Members of many short dendrites, which learn sharp and local structure."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from numba_dnm.inputs import splits
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.options import Options
from numba_dnm.training import pruning, rewiring
from numba_dnm.training.constrained_run import ConstrainedRun
from numba_dnm.training.defaults import SparsePlan
from numba_dnm.training.growing import error_scale, propose_dendrites
from numba_dnm.training.loop import BaseRun, run_dendrites
from numba_dnm.training.members import Folds, Members
from numba_dnm.training.sparse_run import Schedule

_LARGEST_TREE = 32
_WARMUP = 20
_PRUNING_ROWS = 512
_FAST_GAIN = 0.1  # of the loss, in a round
_LATE_DENDRITES = 12
_KEPT_SHARES = (0.5, 1.0)  # of the dendrites, once the loss has levelled off and while it falls
# In units of the learning rate; the soma's also in those of the error.
_THRESHOLD_RATE, _SOMA_RATE = 1.3, 0.16


class SparseMembers(Members):
    """In each round, new dendrites come from the gradient's histograms, and then all train.

    Every member starts as the `base` neuron, if there is one, whose dendrites do not train.
    """

    tolerance = 1.01

    def __init__(
        self,
        folds: Folds,
        options: Options,
        plan: SparsePlan,
        rng: Generator,
        base: SparseParameters | None = None,
    ) -> None:
        super().__init__(folds, options, len(plan.sizes), rng)
        self.plan = plan
        n_members = max(plan.n_members, len(folds.rows))  # the spare ones only validate
        self._kept = [base or rewiring.constant(self.problem.prior)] * n_members
        self.n_fixed = len(self._kept[0].starts) - 1
        self._runs: list[ConstrainedRun] = []
        self._error = 1.0

    def start_round(self) -> Sequence[BaseRun]:
        sizes = (0, *self.plan.sizes)
        grown = self._grown(self._kept, sizes[self.round + 1] - sizes[self.round])
        return self._start(grown, self.plan.round_steps)

    def _grown(self, neurons: Sequence[SparseParameters], n_new: int) -> list[SparseParameters]:
        tree_size = min(max(int(n_new / 2 / math.sqrt(len(self.problem.prior))), 2), _LARGEST_TREE)
        members = [(neuron, self.folds.rows_of(m)) for m, neuron in enumerate(neurons)]
        new = propose_dendrites(
            self.problem, members, n_new, tree_size, self.plan.growth_rows, self.options, self.rng
        )
        return [rewiring.added(pair, (1, 1)) for pair in zip(neurons, new, strict=True)]

    def start_last_runs(self) -> Sequence[BaseRun]:
        """Members that were still gaining at their largest size train for longer."""
        epochs = round(np.interp(self.last_gain, (0, _FAST_GAIN), self.plan.last_epochs))
        n_steps = epochs * (self.problem.n_rows // self.plan.batch_size)
        rows = splits.sample(self.problem.rows.index, _PRUNING_ROWS)
        inputs, pruned = self.problem.rows.inputs[rows], []
        merging = self._kept[: self.plan.n_members]
        n_synapses = sum(len(neuron.w) for neuron in merging)
        share = min(_KEPT_SHARES[self.last_gain > 0], self.plan.n_synapses / max(n_synapses, 1))
        for neuron in merging:
            outputs = run_dendrites(self.options, neuron, inputs)
            pruned.append(pruning.strongest(neuron, outputs, share))
        if self.folds.are_apart:
            pruned = self._grown(pruned, max(_LATE_DENDRITES, len(pruned[0].starts) // 4))
        return self._start(pruned, n_steps)

    def _start(self, neurons: Sequence[SparseParameters], n_steps: int) -> Sequence[BaseRun]:
        options, rate = self.options, self.options.learning_rate
        noise = options.dendrite_noise
        schedule = Schedule(
            n_steps,
            self.plan.batch_size,
            steepness_rate=rate,
            threshold_rate=_THRESHOLD_RATE * rate,
            soma_rate=_SOMA_RATE * rate * self._error,
            warmup=min(_WARMUP, n_steps // 4),
            noise=options.noise or 0.0,
            dendrite_noise=self.plan.dendrite_noise * self._error if noise is None else noise,
            steepness_decay=self.plan.steepness_decay,
        )
        self.chosen_options = {
            "n_members": len(neurons),
            "epochs": n_steps // max(1, self.problem.n_rows // schedule.batch_size),
            "batch_size": schedule.batch_size,
            "l1": 0.0,
            "noise": schedule.noise,
            "dendrite_noise": schedule.dendrite_noise,
        }
        self._runs = [
            ConstrainedRun(
                self.problem,
                neuron,
                self.folds.rows_of(member),
                schedule,
                options,
                self.rng,
                self.n_fixed,
            )
            for member, neuron in enumerate(neurons)
        ]
        return self._runs

    def neurons(self) -> list[SparseParameters]:
        return [run.parameters for run in self._runs]

    def keep_round(self) -> None:
        self._kept = self.neurons()
        self.measure_error()

    def measure_error(self) -> None:
        """Steps and noise follow the size of what is left to learn."""
        _, target, weight, _ = self.folds.held_out
        self._error = min(error_scale(self.problem.loss, self.membranes, target, weight), 1.2)
