"""How the tabular preset trains: dense and sparse members grow on folds, and merge into one neuron.

Both kinds grow in rounds, each until its held-out loss stops falling. The held-out rows then say
how to blend the two kinds, and the members train a last time, on all the rows.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from numba_dnm._util.types import Array
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.losses import Calibration
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.options import Options
from numba_dnm.training import rewiring
from numba_dnm.training.assemble import build_model, evaluate_neuron
from numba_dnm.training.defaults import plan_ensemble, settle
from numba_dnm.training.dense_members import DenseMembers
from numba_dnm.training.distilling import Distiller
from numba_dnm.training.level_shifts import add_level_shift, misses_level_shift
from numba_dnm.training.loop import BaseRun, Steps, trained
from numba_dnm.training.members import Folds, Members
from numba_dnm.training.sparse_members import SparseMembers
from numba_dnm.training.spreads import fit_spread
from numba_dnm.training.unseen_levels import with_average_unseen

_ROUNDS_SHARE = 0.7  # of the progress bar
_EVEN_BLEND_ROWS = 60.0  # the blend is pulled towards halves as by so many rows
_LEAST_SHARE = 0.1  # a kind that gets less of the blend is left out
_HOPELESS, _COSTLY_ROWS = 1.1, 2000  # on so many rows, dense members this far behind give up
_UNNOTICED = 0.15  # over the root of the rows: a share of the loss far below its standard error


def blend(folds: Folds, first: Array, second: Array) -> float:
    """The share of the `first` held-out membranes in the best mixture with the `second`."""
    only_second, even, only_first = (
        folds.calibrate(share * first + (1 - share) * second).loss for share in (0, 0.5, 1)
    )
    bend = 2 * (only_first + only_second - 2 * even) + even * _EVEN_BLEND_ROWS / len(first)
    share = 0.5 + (only_second - only_first) / 2 / max(bend, 1e-30)
    return 0.0 if share < _LEAST_SHARE else 1.0 if share > 1 - _LEAST_SHARE else share


def grow(kinds: Sequence[Members]) -> Steps[bool]:
    """Take the members through their rounds, and say whether reviving acted."""
    n_rounds, revived = max(kind.n_rounds for kind in kinds), False
    ends = np.linspace(0, _ROUNDS_SHARE, n_rounds + 1)
    for number in range(n_rounds):
        growing = [kind for kind in kinds if kind.is_growing]
        runs = [run for kind in reversed(growing) for run in kind.start_round()]
        if not runs:
            break
        yield from trained(runs, (ends[number], ends[number + 1]))
        revived |= any(run.revived_at for run in runs)
        for kind in growing:
            kind.end_round()
        is_costly = number > 0 and kinds[0].problem.n_rows > _COSTLY_ROWS
        if is_costly and kinds[0].loss > _HOPELESS * kinds[-1].loss:
            kinds[0].is_growing = False
    return revived


def train_last(
    problem: Problem,
    runs: Sequence[BaseRun],
    options: Options,
    merge: Callable[[], SparseParameters],
) -> Steps[list[tuple[Array, Array]]]:
    """With evaluation rows, pause after each of the first run's epochs and score the merger."""
    if problem.eval_rows is None:
        yield from trained(runs, (_ROUNDS_SHARE, 1))
        return []
    n_epochs, scores = len(runs[0].state.history), []
    for epoch in range(n_epochs):
        for run in runs:
            run.pause_step = math.ceil(run.state.last_step * (epoch + 1) / n_epochs)
        yield from trained(runs, (_ROUNDS_SHARE, 1))
        scores.append(evaluate_neuron(problem, options, merge()))
    return scores


def _merged(
    problem: Problem, shares: dict[Members, float], calibration: Calibration
) -> SparseParameters:
    """The members' blend, with the calibration's gain folded into the soma."""
    neurons, weights = [rewiring.constant(problem.prior)], [1 - calibration.gain]
    for kind, share in shares.items():
        members = kind.neurons()
        neurons += members
        weights += [calibration.gain * share / len(members)] * len(members)
    return rewiring.added(neurons, weights)


def fit_ensemble(problem: Problem, given: Options, rng: Generator) -> Steps[FittedNeuron]:
    """A recipe, for a problem and options that `defaults.is_ensemble` accepts."""
    plan = plan_ensemble(problem, given)
    folds = Folds(problem, plan.n_folds, plan.n_used_folds, rng)
    kinds: list[Members] = [DenseMembers(folds, given, plan.dense, rng)] if plan.dense else []
    kinds += [SparseMembers(folds, given, plan.sparse, rng)] if plan.sparse else []
    revived = yield from grow(kinds)

    # Dense synapses are too soft for a recent step in time, and would attribute it to the season.
    # The first sparse member has trained on only the earliest rows.
    if len(kinds) == 2 and misses_level_shift(problem, kinds[1].neurons()[0], given):
        del kinds[0]
    shares = {kinds[0]: 1.0}
    if len(kinds) == 2:
        share = blend(folds, kinds[0].levelled, kinds[1].levelled)
        pairs = sorted(zip(kinds, (share, 1 - share), strict=True), key=lambda pair: -pair[1])
        shares = {kind: share for kind, share in pairs if share}
    membranes = np.sum([share * kind.membranes for kind, share in shares.items()], axis=0)
    levelled = np.sum([share * kind.levelled for kind, share in shares.items()], axis=0)
    calibration = folds.calibrate(levelled)

    folds.release()
    by_kind = [kind.start_last_runs() for kind in shares]
    runs, options = [run for own in by_kind for run in own], by_kind[0][0].options
    scores = yield from train_last(
        problem, runs, options, lambda: _merged(problem, shares, calibration)
    )
    neuron = _merged(problem, shares, calibration)
    if given.n_dendrites is None:
        neuron = add_level_shift(problem, neuron, given)
    must = bool(given.monotone and plan.dense)  # only sparse dendrites can keep a constraint
    if plan.distils or given.max_synapses or must:
        tolerance = _UNNOTICED / math.sqrt(problem.n_rows) * folds.mean_loss(calibration)
        tolerance += _UNNOTICED / problem.n_rows * bool(problem.target.n_classes)  # if separable
        distiller = Distiller(problem, neuron, options, rng)
        neuron = yield from distiller.smallest(plan.distils * tolerance, must=must)

    problem = with_average_unseen(problem, neuron, options)
    options = settle(problem, options.fill(**next(iter(shares)).chosen_options))
    model = build_model(problem, options, by_kind[0], neuron, scores)
    if problem.target.classes is None:
        membranes = problem.prior + calibration.gain * (membranes - problem.prior)
        model.spread = yield from fit_spread(problem, model, folds.held_out, membranes, rng)
    if revived:  # in a round, so before the last runs' first epoch
        model.revived_at = sorted({0, *model.revived_at})
    return model
