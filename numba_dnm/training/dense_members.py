"""Members of a few dendrites that each see every input, which learn smooth structure."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from numba_dnm._util.types import Array
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Parameters, Rows
from numba_dnm.options import Options
from numba_dnm.training import pruning, rewiring
from numba_dnm.training.defaults import DensePlan
from numba_dnm.training.dense_run import Run
from numba_dnm.training.growing import derivatives, propose_dendrites, relevance
from numba_dnm.training.influence import synapse_effects
from numba_dnm.training.loop import BaseRun
from numba_dnm.training.members import Folds, Members

_FEWEST_SCREENED = 400
_TREE_SIZE, _GROWTH_ROWS = 6, 4096
_STEEPEST = 4.0  # k·w of a new synapse; input noise and plain Adam steps cannot serve steeper ones


class DenseMembers(Members):
    """Each round loosens the L1 step and the input noise, and adds dendrites.

    An l1, noise or n_dendrites that is among the `given` options holds in every round.
    """

    def __init__(self, folds: Folds, given: Options, plan: DensePlan, rng: Generator) -> None:
        super().__init__(folds, plan.options, len(plan.strengths), rng)
        self.plan, self._given = plan, given
        self.tolerance = 1.04 - 5 / self.problem.n_rows  # few rows are easily misled
        n_members = max(plan.options.n_members, len(folds.rows))  # the spare ones only validate
        screens = isinstance(given.init, str)
        self._inputs = [
            self._screen(folds.rows_of(m)) if screens else None for m in range(n_members)
        ]
        self._runs: list[Run] = []
        self._kept: list[Run] = []

    def _screen(self, rows: Rows) -> Array | None:
        """Of far more inputs than the rows can support, those that say most; else None, for all."""
        count = max(_FEWEST_SCREENED, self.problem.n_rows // 2)
        if 3 * count > self.problem.n_inputs:
            return None
        membranes = np.tile(self.problem.prior, (len(rows.index), 1))
        target, weight = rows.target[rows.index], rows.weight[rows.index]
        gradient, _ = derivatives(self.problem.loss, membranes, target, weight)
        return np.sort(np.argsort(-relevance(rows.inputs[rows.index], gradient))[:count])

    def _run(
        self,
        member: int,
        options: Options,
        start: Parameters | None,
        l1: Array | None,
        constant: Array | None = None,
    ) -> Run:
        rows, inputs = self.folds.rows_of(member), self._inputs[member]
        if inputs is not None:
            rows = rows._replace(inputs=rows.inputs.take(inputs, axis=1))
        if not options.shuffle:
            rows = rows._replace(index=np.sort(rows.index))
        view = replace(self.problem, rows=rows)
        return Run(
            view,
            options,
            self.rng,
            start=start,
            constant=constant,
            l1_by_input=l1,
            is_shuffled=True,
        )

    def _spans(self, member: int) -> Array:
        inputs = self._inputs[member]
        return self.problem.input_spans[:, slice(None) if inputs is None else inputs]

    def _effects(self, member: int) -> Array:
        run = self._kept[member]
        neuron = SparseParameters.from_dense(run.parameters)
        effects = synapse_effects(neuron, run.options.k, self._spans(member), run.state.activity)
        return effects.reshape(run.parameters.w.shape)

    def start_round(self) -> Sequence[BaseRun]:
        settled, strength = self.plan.options, self.plan.strengths[self.round]
        loosened = {name: strength * getattr(settled, name) for name in ("l1", "noise")}
        options = settled.replace(l1=self._given.l1, noise=self._given.noise).fill(**loosened)
        starts = [run.parameters for run in self._kept]
        if starts and self._given.n_dendrites is None:
            starts = self._grown()
        self._runs = []
        for member in range(len(self._inputs)):
            width = (settled.n_dendrites + member % settled.n_members) // settled.n_members
            start = starts[member] if starts else None
            l1 = pruning.focused_l1(self._effects(member), options.l1) if starts else None
            own = options.replace(n_dendrites=width)
            self._runs.append(self._run(member, own, start, l1))
        return self._runs

    def _grown(self) -> list[Parameters]:
        """The kept neurons with more dendrites, which have no weight until they train."""
        options, k = self.options, self.options.k
        members = [
            (self._listed(m, run), self.folds.rows_of(m)) for m, run in enumerate(self._kept)
        ]
        n_new = options.n_dendrites // options.n_members
        proposals = propose_dendrites(
            self.problem, members, n_new, _TREE_SIZE, _GROWTH_ROWS, options, self.rng
        )
        grown = []
        for run, new, inputs in zip(self._kept, proposals, self._inputs, strict=True):
            softening = np.minimum(1, _STEEPEST / np.abs(k * new.w))
            shape = len(new.starts) - 1, self.problem.n_inputs
            w, theta, weights, bias = run.parameters
            nearly_open = math.log(math.expm1(1 / w.shape[1])) / k
            new_w, new_theta = np.zeros(shape), np.full(shape, nearly_open)
            cells, seen = (
                (new.wiring.dendrites, new.columns),
                slice(None) if inputs is None else inputs,
            )
            new_w[cells], new_theta[cells] = softening * new.w, softening * new.theta
            w, theta = np.vstack([w, new_w[:, seen]]), np.vstack([theta, new_theta[:, seen]])
            grown.append(Parameters(w, theta, np.hstack([weights, 0 * new.soma_weights]), bias))
        return grown

    def start_last_runs(self) -> Sequence[BaseRun]:
        """The faintest synapses become constant first."""
        has_news = self.folds.are_apart and self._given.n_dendrites is None
        starts = self._grown() if has_news else [run.parameters for run in self._kept]
        self._runs = []
        for member, run in enumerate(self._kept[: self.options.n_members]):
            effects, options = self._effects(member), run.options
            start, constant = starts[member].copy(), np.zeros(starts[member].w.shape, bool)
            if options.l1:
                old = slice(len(effects))
                pruned, constant[old] = pruning.pruned(
                    run.parameters, effects, self._spans(member)[2]
                )
                start.w[old], start.theta[old] = pruned.w, pruned.theta
            l1 = None if has_news else pruning.focused_l1(effects, options.l1)
            self._runs.append(self._run(member, options, start, l1, constant))
        return self._runs

    def _listed(self, member: int, run: Run) -> SparseParameters:
        neuron = rewiring.without_constants(
            SparseParameters.from_dense(run.parameters), run.options.k
        )
        inputs = self._inputs[member]
        return neuron if inputs is None else neuron._replace(columns=inputs[neuron.columns])

    def neurons(self) -> list[SparseParameters]:
        return [self._listed(member, run) for member, run in enumerate(self._runs)]

    def keep_round(self) -> None:
        self._kept = self._runs
