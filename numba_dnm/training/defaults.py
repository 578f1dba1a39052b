"""What follows from the effort and the data's size: a few smooth rules, keyed to no data set."""

import math
from typing import NamedTuple

import numpy as np

from numba_dnm.inputs.problem import Problem
from numba_dnm.options import PRESETS, Options

N_FOLDS, _MOST_FOLDS, _FOLD_ROWS = 4, 16, 2500
_REFERENCE_ROWS, _REFERENCE_BATCH = 300, 64
FEWEST_ROWS_TO_VALIDATE = 8
_LEAST_MEMBER_WIDTH = 8  # given dendrites are not shared out more thinly than this
_MIDDLING, _LARGE = 2000, 8000  # rows
_DENDRITES_FOR_A_ROW = 0.3  # in a sparse member, at most
_HUGE = 50_000  # rows, from which the work grows only as their root
_SOMA_OUTPUTS = 32  # a dendrite's weights for so many outputs cost as much as its synapses


class Effort(NamedTuple):
    n_members: tuple[int, int, int]  # sparse ones, for small, middling and large tables
    n_dendrites: int  # at most, in a sparse member
    n_synapses: int  # about the most in the model, with one output
    growth: float  # of a sparse member in each round
    round_epochs: float
    least_steps: int  # in a round
    last_epochs: tuple[int, int]  # once the loss has levelled off, and while it falls fast
    growth_rows: int
    strengths: tuple[float, ...]  # each dense round's, times the l1 and noise of `settle`
    dense_steps: float  # times those of `settle`, on a table that is not large
    distils: bool


_NORMAL = Effort(
    n_members=(4, 8, 4),
    n_dendrites=1296,
    n_synapses=13_000,
    growth=3,
    round_epochs=1,
    least_steps=100,
    last_epochs=(2, 14),
    growth_rows=32_768,
    strengths=(2, 1, 0.4, 0.12),
    dense_steps=0.85,
    distils=True,
)
EFFORTS = {
    "fast": _NORMAL._replace(
        n_members=(2, 2, 2),
        n_dendrites=400,
        growth=4,
        round_epochs=0.7,
        least_steps=60,
        last_epochs=(1, 3),
        growth_rows=4096,
        strengths=(),
        distils=False,
    ),
    "normal": _NORMAL,
    "best": _NORMAL._replace(
        n_members=(16, 24, 8),
        n_dendrites=2048,
        n_synapses=100_000,
        growth=2,
        round_epochs=2,
        least_steps=120,
        last_epochs=(4, 24),
        dense_steps=1.5,
        distils=False,
    ),
}


class DensePlan(NamedTuple):
    options: Options  # with nothing left open; n_dendrites is for all the members in round 1
    strengths: tuple[float, ...]


class SparsePlan(NamedTuple):
    n_members: int
    sizes: tuple[int, ...]  # a member's dendrites in each round
    n_synapses: float
    batch_size: int
    round_steps: int
    last_epochs: tuple[int, int]
    growth_rows: int
    dendrite_noise: float  # where the error's scale is 1
    steepness_decay: float  # a synapse stays steep only while that pays


class Plan(NamedTuple):
    n_folds: int
    n_used_folds: int
    dense: DensePlan | None
    sparse: SparsePlan | None
    distils: bool


def _n_units(problem: Problem) -> int:
    """How many rows, or groups of them, a split can deal out."""
    return problem.n_rows if problem.groups is None else len(np.unique(problem.groups))


def count_folds(problem: Problem) -> int:
    return min(max(problem.n_rows // _FOLD_ROWS, N_FOLDS), _MOST_FOLDS, _n_units(problem))


def can_validate(problem: Problem) -> bool:
    """Whether there is enough for a cross-validation."""
    has_times = problem.times is None or bool(np.ptp(problem.times))
    return problem.n_rows >= FEWEST_ROWS_TO_VALIDATE and _n_units(problem) > 1 and has_times


def is_ensemble(problem: Problem, options: Options) -> bool:
    """Whether `ensemble.py` makes this model, rather than a single run."""
    if not can_validate(problem) or callable(options.optimizer):
        return False
    if options.epochs == 0 or options.early_stopping or isinstance(options.init, tuple):
        return False
    return options.soma == "weighted" and (options.preset != "paper" or options.n_members > 1)


def settle(problem: Problem, options: Options, step_share: float = 1.0) -> Options:
    """Fill in every option that a dense run needs and the user and the preset left open."""
    n_rows, target = problem.n_rows, problem.target
    options = options.fill(task=target.task, loss=target.loss.name)
    if options.preset == "paper":
        options = options.fill(batch_size=n_rows)
    in_rounds = is_ensemble(problem, options)
    if not in_rounds:
        options = options.replace(n_members=1)
    elif options.n_dendrites:
        n_members = max(1, options.n_dendrites // _LEAST_MEMBER_WIDTH)
        options = options.fill(n_members=min(N_FOLDS, n_members))
    options = options.fill(n_members=N_FOLDS)

    # Wide tables need fewer dendrites, since each sees more; many classes need more. With few rows,
    # more dendrites trained for less time average out the luck of each.
    size = n_rows / _REFERENCE_ROWS
    spread = min(2, max(1, 2 * size**-0.4))
    width = min(32, max(4, 50 / math.sqrt(problem.n_inputs)))
    width = int(width * spread * math.sqrt(min(max(target.n_classes, 2), _SOMA_OUTPUTS) / 2))
    doublings = min(3, max(0, round(math.log2(size / 20) / 2)))
    options = options.fill(
        n_dendrites=width * (options.n_members if in_rounds else N_FOLDS),
        batch_size=_REFERENCE_BATCH << doublings,
    )
    batch_ratio = min(options.batch_size, max(n_rows, _REFERENCE_BATCH)) / _REFERENCE_BATCH
    n_steps = max(100, step_share * 400 * size**0.55 / math.sqrt(spread) / batch_ratio)
    caution = 1 if can_validate(problem) else 0.15  # with no rounds to loosen them
    # Under Adam, l1 is a least ratio of signal to noise, and that ratio grows with the batch.
    l1 = min(0.25, min(0.07, 0.1 * size**-0.2) * math.sqrt(batch_ratio))
    return options.fill(
        epochs=math.ceil(
            n_steps * (1 if in_rounds else 4) / math.ceil(n_rows / options.batch_size)
        ),
        l1=caution * l1 if options.optimizer == "adam" else 0.0,
        noise=caution * min(1.0, 0.5 * size**-0.45),
    )


def plan_sparse(problem: Problem, given: Options, effort: Effort) -> SparsePlan:
    n_rows, n_outputs = problem.n_rows, len(problem.prior)
    batch_size = min(given.batch_size or (64 if n_rows < _LARGE / 2 else 256), n_rows)
    n_batches, share = n_rows // batch_size, min(1, math.sqrt(_HUGE / n_rows))
    round_steps = max(effort.least_steps, int(effort.round_epochs * share * n_batches))
    short, long = (
        math.ceil(max(epochs * share, effort.least_steps / n_batches))
        for epochs in effort.last_epochs
    )
    if given.epochs:
        round_steps, short, long = given.epochs * n_batches, given.epochs, given.epochs
    largest = effort.n_dendrites / math.sqrt(1 + n_outputs // _SOMA_OUTPUTS)
    largest = min(largest, max(_DENDRITES_FOR_A_ROW * n_rows, 48))
    n_rounds = round(math.log(largest / (16 * math.sqrt(n_outputs)), effort.growth)) + 1
    sizes = tuple(
        round(largest / effort.growth**left) for left in reversed(range(max(n_rounds, 2)))
    )
    n_members = effort.n_members[(n_rows >= _MIDDLING) + (n_rows >= _LARGE)]
    regularisation = (n_rows / 3000) ** -0.55
    return SparsePlan(
        given.n_members or n_members,
        sizes,
        effort.n_synapses * math.sqrt(n_outputs),
        batch_size,
        round_steps,
        (short, long),
        effort.growth_rows,
        dendrite_noise=0.5 * min(1.2, regularisation),
        steepness_decay=10 * given.weight_decay * min(1, regularisation),
    )


def grows_sparse_members(given: Options) -> bool:
    """Options that describe a dense neuron, or how one trains, ask for dense members alone."""
    is_usual = given.init == PRESETS["tabular"]["init"] and given.optimizer == "adam"
    return is_usual and given.n_dendrites is None and given.scaling != "none"


def plan_ensemble(problem: Problem, given: Options) -> Plan:
    n_rows, effort = problem.n_rows, EFFORTS[given.effort or "normal"]
    n_folds = count_folds(problem)
    n_used = min(n_folds, N_FOLDS)
    if not grows_sparse_members(given):
        strengths = EFFORTS["normal"].strengths if effort.strengths else (0.7,)
        is_fixed = None not in (given.l1, given.noise, given.n_dendrites)
        dense = DensePlan(settle(problem, given), strengths[:1] if is_fixed else strengths)
        return Plan(n_folds, n_used, dense, None, distils=False)
    sparse = plan_sparse(problem, given, effort)
    if not effort.strengths or given.monotone:
        return Plan(n_folds, min(sparse.n_members, n_used), None, sparse, effort.distils)
    step_share = effort.dense_steps * min(1, math.sqrt(_MIDDLING / 3 / n_rows))
    dense = DensePlan(settle(problem, given, step_share), effort.strengths)
    return Plan(n_folds, n_used, dense, sparse, effort.distils)
