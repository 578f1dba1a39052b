"""A sparse run that keeps what the model promises: gates, monotone columns and an earlier fit."""

import numpy as np
from numpy.random import Generator

from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels import state
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Rows
from numba_dnm.options import Options
from numba_dnm.training import monotone
from numba_dnm.training.gates import with_gates
from numba_dnm.training.sparse_run import Schedule, SparseRun

_N_PROJECTIONS = 24  # in a run; its last steps are so small that the last one changes little


class ConstrainedRun(SparseRun):
    """The first `n_fixed` dendrites stay as they are, with their soma weights.

    Steps keep the sign of each w. A soma weight that has crossed to the wrong sign for a monotone
    column is put back to 0, between stretches of steps and at the end.
    """

    def __init__(
        self,
        problem: Problem,
        start: SparseParameters,
        rows: Rows,
        schedule: Schedule,
        options: Options,
        rng: Generator,
        n_fixed: int = 0,
    ) -> None:
        gated, is_frozen = with_gates(start, problem.input_spans, options.k)
        fixed = slice(start.starts[n_fixed])
        gated.w[fixed], gated.theta[fixed], is_frozen[fixed] = (
            start.w[fixed],
            start.theta[fixed],
            True,
        )
        super().__init__(gated, rows, problem.loss, schedule, options, rng)
        rates = self.state.view(state.RATE)
        rates.w[is_frozen] = rates.theta[is_frozen] = rates.soma_weights[:, :n_fixed] = 0
        self._stretch = -(-self.last_step // _N_PROJECTIONS)
        directions = monotone.input_directions(problem, options)
        self._signs = None if directions is None else monotone.weight_signs(start, directions)

    def next_stop(self) -> int:
        if self._signs is None:
            return self.last_step
        return min((self.state.step // self._stretch + 1) * self._stretch, self.last_step)

    def review(self) -> None:
        super().review()
        if self._signs is not None and (self.finished or self.state.step % self._stretch == 0):
            weights = self.parameters.soma_weights
            np.copyto(weights, 0, where=weights * self._signs < 0)
