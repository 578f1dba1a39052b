"""How far off a regression's predictions tend to be, from the errors on its held-out rows."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from numba_dnm._util.types import Array
from numba_dnm.inputs import splits
from numba_dnm.inputs.problem import Problem
from numba_dnm.inputs.targets import Target
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Rows
from numba_dnm.models.intervals import Spread
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.options import Options
from numba_dnm.training import rewiring
from numba_dnm.training.constrained_run import ConstrainedRun
from numba_dnm.training.growing import propose_dendrites
from numba_dnm.training.loop import Steps, run_membranes, trained
from numba_dnm.training.sparse_run import Schedule

_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 6000, 1 << 19, 60
_ROWS_FOR_A_DENDRITE, _MOST_DENDRITES = 60, 32
_NARROWEST = 0.7
_FLOOR = 0.2  # of the median error, added so that a lucky hit has no huge logarithm
_SCHEDULE = Schedule(60, 128, 0.05, 0.1, soma_rate=0.02, warmup=5, dendrite_noise=0.3)


def _narrowing(errors: Array, changes: Array) -> Array:
    """The finished model's errors, as a share of those of the members that were validated.

    It is their mean, and has seen all the rows. Where it differs from them, they were astray: by
    Pythagoras, that part of their error is not in its own.
    """
    share = np.abs(changes).mean(axis=0) / (np.abs(errors).mean(axis=0) + 1e-30)
    return np.asarray(np.sqrt(np.maximum(1 - share**2, _NARROWEST**2)))


def fit_spread(
    problem: Problem, model: FittedNeuron, held_out: Rows, membranes: Array, rng: Generator
) -> Steps[Spread]:
    """A small neuron for the logarithm of the error's size, and the errors in units of that size.

    `membranes` are predictions for the `held_out` rows by a fit that did not see them. Each half of
    those rows trains half of the neuron, and is measured by the other half.
    """
    index = splits.sample(held_out.index, min(_MOST_ROWS, _MOST_CELLS // problem.n_inputs + 1000))
    index, link = rng.permutation(index), problem.loss.link
    options = model.options.replace(device="cpu", monotone=None)
    inputs, wanted = held_out.inputs[index], held_out.target[index].reshape(len(index), -1)
    membranes, finished = (
        membranes[index],
        model.k_s * run_membranes(options, model.synapses, inputs),
    )
    if np.abs(wanted - link(finished)).mean() > np.abs(wanted - link(membranes)).mean():
        membranes = finished  # as under a tight max_synapses
    inputs, errors = Spread.inputs(inputs, membranes), wanted - link(membranes)
    narrowing = _narrowing(errors, link(finished) - link(membranes))
    sizes = np.abs(errors)
    logs = np.log(sizes + _FLOOR * np.median(sizes, axis=0) + 1e-3 * sizes.mean(axis=0) + 1e-12)
    mean, weight = logs.mean(axis=0), held_out.weight[index]
    neuron, predicted = rewiring.constant(mean), np.tile(mean, (len(index), 1))
    if len(index) >= _FEWEST_ROWS:
        target = Target(None, columns=None if logs.shape[1] == 1 else np.zeros((3, logs.shape[1])))
        own = replace(problem, target=target, rows=Rows.whole(inputs, (logs - mean).squeeze()))
        halves, lifts = yield from _fit_halves(own, options, rng)
        gain = own.loss.calibrate(lifts, own.rows.target, own.rows.weight, own.prior).gain
        neuron = rewiring.added([neuron, *halves], (1, gain / 2, gain / 2))
        predicted = predicted + gain * lifts
    scores = errors / np.exp(predicted)
    middle = np.median(scores, axis=0)
    return Spread.of(neuron, middle + narrowing * (scores - middle), weight)


def _fit_halves(
    problem: Problem, options: Options, rng: Generator
) -> Steps[tuple[list[SparseParameters], Array]]:
    """A neuron for each half of the rows, and each row's membranes from the other half's."""
    rows, start = problem.rows, rewiring.constant(problem.prior)
    halves = [rows._replace(index=half) for half in np.array_split(rows.index, 2)]
    n_dendrites = min(max(problem.n_rows // _ROWS_FOR_A_DENDRITE, 2), _MOST_DENDRITES)
    members = [(start, half) for half in halves]
    grown = propose_dendrites(problem, members, n_dendrites, 4, _MOST_ROWS, options, rng)
    runs = [
        ConstrainedRun(problem, neuron, half, _SCHEDULE, options, rng)
        for neuron, half in zip(grown, halves, strict=True)
    ]
    yield from trained(runs, (1.0, 1.0))
    neurons = [run.parameters for run in runs]
    pairs = zip(reversed(neurons), halves, strict=True)
    return neurons, np.vstack([run_membranes(options, n, rows.inputs[h.index]) for n, h in pairs])
