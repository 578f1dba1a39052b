"""A small neuron that learns to imitate a large one, on noisy copies of the training rows."""

import math

import numpy as np
from numpy.random import Generator

from numba_dnm._util.types import Array
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Rows
from numba_dnm.options import Options
from numba_dnm.training import pruning, rewiring
from numba_dnm.training.constrained_run import ConstrainedRun
from numba_dnm.training.gates import is_two_valued
from numba_dnm.training.growing import propose_dendrites
from numba_dnm.training.loop import Steps, run_dendrites, run_membranes, trained
from numba_dnm.training.sparse_run import Schedule

_SMALLEST, _LARGEST_UNASKED = 16, 256  # synapses
_NOISE = 0.3  # in standard deviations, at 300 rows
_COPIES, _COPIES_FOR_A_SYNAPSE = 2560, 64
_FEWEST_COPIES, _CELLS_FOR_A_COPY, _BLOCK_CELLS = 256, 100, 1 << 18
_CHECKED_SHARE = 5  # one copy in so many is kept for measuring
_OVERGROWTH = 2.0
_PROGRESS = 2.3  # twice the synapses cut the excess loss by about this factor


def _copies(problem: Problem, count: int, rng: Generator) -> Array:
    """Rows drawn by weight, and moved a little, so that the space between the rows counts too."""
    inputs, _, weight, _ = problem.rows
    width = max(problem.n_inputs, len(problem.prior), _CELLS_FOR_A_COPY)
    count = max(_FEWEST_COPIES, count * _CELLS_FOR_A_COPY // width)
    ends = weight.cumsum(dtype=float)
    marks = rng.permutation(count) + rng.random()
    copies = inputs[np.searchsorted(ends, marks * (ends[-1] / count)).clip(max=len(ends) - 1)]
    spread = (problem.input_spans[3] - problem.input_spans[2]) * (problem.n_rows / 300) ** -0.3
    spread = spread * ~is_two_valued(problem.input_spans)
    copies += rng.standard_normal(copies.shape, np.float32) * (_NOISE * spread)
    return np.asarray(copies)


class Distiller:
    """Makes students of a `teacher`, each from the one before."""

    def __init__(
        self, problem: Problem, teacher: SparseParameters, options: Options, rng: Generator
    ) -> None:
        self.problem, self.teacher, self.options, self.rng = problem, teacher, options, rng
        count = max(_COPIES, _COPIES_FOR_A_SYNAPSE * min(options.max_synapses or 0, len(teacher.w)))
        inputs = _copies(problem, count, rng)
        rows, n_checked = (
            Rows.whole(inputs, self._outputs(teacher, inputs)),
            len(inputs) // _CHECKED_SHARE,
        )
        self._rows = rows._replace(index=rows.index[n_checked:])
        self._checked = inputs[:n_checked], rows.target[:n_checked], rows.weight[:n_checked]
        self.student = rewiring.constant(problem.prior)

    def _outputs(self, neuron: SparseParameters, inputs: Array) -> Array:
        return self.problem.loss.link(run_membranes(self.options, neuron, inputs))

    def _excess(self, inputs: Array, taught: Array, weight: Array) -> float:
        """The student's mean loss on the teacher's outputs, less the teacher's own."""
        loss, outputs = self.problem.loss, self._outputs(self.student, inputs)
        excess = loss.value(outputs, taught) - loss.value(taught.astype(float), taught)
        return float(np.average(excess, weights=weight))

    def _excess_on_real_rows(self) -> float:
        """The copies may have missed a rare cause."""
        inputs, _, weight, _ = self.problem.rows
        n_blocks = math.ceil(len(inputs) * len(self.problem.prior) / _BLOCK_CELLS)
        blocks = zip(*(np.array_split(part, n_blocks) for part in (inputs, weight)), strict=True)
        sums = [w.sum() * self._excess(x, self._outputs(self.teacher, x), w) for x, w in blocks]
        return float(sum(sums) / weight.sum())

    def _train(self, start: SparseParameters, n_steps: int) -> Steps[None]:
        schedule = Schedule(n_steps, 128, 0.1, 0.15, soma_rate=0.04, warmup=10)
        run = ConstrainedRun(self.problem, start, self._rows, schedule, self.options, self.rng)
        yield from trained([run], (1.0, 1.0))
        self.student = run.parameters

    def _resize(self, size: int, n_steps: int) -> Steps[None]:
        """Grow past `size` synapses, train, prune back to it, and train again."""
        n_new = math.ceil((_OVERGROWTH * size - len(self.student.w)) / 2)
        tree_size, members = max(min(size // 8 + 1, 4), size // 64), [(self.student, self._rows)]
        (new,) = propose_dendrites(
            self.problem, members, n_new, tree_size, 4 * _COPIES, self.options, self.rng
        )
        yield from self._train(rewiring.added([self.student, new], (1, 1)), n_steps)
        if len(self.student.w) > size:
            outputs = run_dendrites(self.options, self.student, self._rows.inputs[: 512 + 4 * size])
            yield from self._train(pruning.within_budget(self.student, outputs, size), n_steps)

    def smallest(self, tolerance: float, *, must: bool = False) -> Steps[SparseParameters]:
        """The smallest student whose excess loss is within `tolerance`, or else the teacher.

        Where the teacher is over `max_synapses`, a student of that size stands in for it. With
        `must`, a student does so in any case.
        """
        budget = self.options.max_synapses
        is_forced = must or (budget is not None and len(self.teacher.w) > budget)
        budget = budget or _LARGEST_UNASKED
        largest = budget if is_forced else min(_LARGEST_UNASKED, len(self.teacher.w) // 2)
        size = min(_SMALLEST, largest)
        while size:
            n_steps = 100 if not is_forced else max(300, len(self._rows.index) // 16)
            yield from self._resize(size, n_steps)
            excess = self._excess(*self._checked)
            if excess <= tolerance and self._excess_on_real_rows() <= tolerance:
                return self.student
            doublings = (
                1.0 if is_forced else math.log(max(excess / (tolerance + 1e-30), 2), _PROGRESS)
            )
            if size == largest or (size * 2**doublings > largest and not is_forced):
                break
            size = min(size << min(math.ceil(doublings), 2), largest)
        return self.student if is_forced else self.teacher
