"""Cutting a neuron down to a few synapses, with fine-tuning on the training engine."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from numba_dnm._util.types import Array
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Parameters, Rows
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.options import resolve
from numba_dnm.rules.distillation import DistillationSet, log_odds
from numba_dnm.training import dense_run, loop
from numba_dnm.training.defaults import settle
from numba_dnm.training.influence import synapse_effects

_STAGES = (3, 1)  # synapses kept, as multiples of the final number
_OPEN = -20.0  # the θ of a pruned synapse, which then passes everything
_N_ROWS = 4096
_FINE_TUNING = {
    **{"epochs": 1, "batch_size": 64, "learning_rate": 0.1, "revive": False},
    **{"l1": 0, "noise": 0, "weight_decay": 0},  # the noisy copies regularise enough
    **{"device": "cpu", "n_jobs": 1, "random_state": 0},
}


def prune(
    model: FittedNeuron, examples: DistillationSet, n_synapses: int, rng: Generator
) -> list[list[tuple[int, float, bool]]]:
    """Each surviving dendrite's comparators: an index in `examples.chosen`, an edge, and a side."""
    means, spreads = examples.means[examples.chosen], examples.spreads[examples.chosen]
    rows = _drawn_rows(examples, rng)
    inputs = ((rows.inputs - means) / spreads).astype(np.float32)
    target = replace(model.target, loss_name=None)  # the task's default, as the rules use
    problem = Problem(model.features, target, Rows.whole(inputs, rows.target))
    options = settle(problem, resolve(_FINE_TUNING))
    neuron, activity = _standardised(model, examples), model.activity
    indices, n_dendrites = np.arange(len(means)), max(4, 3 * n_synapses // 5)
    for multiple in _STAGES:
        listed = SparseParameters.from_dense(neuron)
        effects = synapse_effects(listed, 1.0, problem.input_spans, activity).reshape(
            neuron.w.shape
        )
        kept = _strongest(effects, multiple * n_synapses, n_dendrites)
        if not kept.any():
            return []
        neuron, used = _cut(neuron, kept), kept.any(axis=0)
        neuron = neuron._replace(w=neuron.w[:, used], theta=neuron.theta[:, used])
        indices = indices[used]
        narrow = problem.rows._replace(inputs=np.ascontiguousarray(inputs[:, indices]))
        problem = Problem(model.features, target, narrow)
        run = dense_run.Run(problem, options, rng, start=neuron, frozen=neuron.w == 0)
        loop.train([run])
        if run.diverged:
            return []
        neuron, activity = run.parameters, run.state.activity
    return [
        [
            (int(i), means[i] + spreads[i] * float(offset) / float(slope), bool(slope > 0))
            for i, slope, offset in zip(indices, w, theta, strict=True)
            if slope
        ]
        for w, theta in zip(neuron.w, neuron.theta, strict=True)
    ]


def _drawn_rows(examples: DistillationSet, rng: Generator) -> Rows:
    """Rows in proportion to their weights, with targets as the engine takes them."""
    wanted, weight, *_ = examples.objective
    rows = rng.choice(len(weight), _N_ROWS, p=weight.astype(float) / weight.sum(dtype=float))
    target = wanted[0, rows]
    if len(wanted) > 1:  # the softmax takes a class, so draw one
        target = (wanted[:-1, rows].cumsum(axis=0) < rng.random(len(rows))).sum(axis=0)
    return Rows.whole(examples.inputs[rows], target)


def _product(theta: Array, where: Array | bool = True) -> Array:
    """Each dendrite's product of some synapses, with their inputs at the mean."""
    return np.asarray(np.exp(-np.logaddexp(0, theta).sum(axis=1, where=where)))


def _standardised(model: FittedNeuron, examples: DistillationSet) -> Parameters:
    """The neuron for k = 1 on the chosen inputs, at mean 0 and variance 1; the rest stay put."""
    synapses, n_dendrites = model.synapses, len(model.activity)
    inputs, dendrites = synapses.columns, synapses.wiring.dendrites
    slopes = model.k * synapses.w.astype(float)
    offsets = model.k * synapses.theta - slopes * examples.means[inputs]
    is_chosen = np.isin(inputs, examples.chosen)
    cells = dendrites[is_chosen], np.searchsorted(examples.chosen, inputs[is_chosen])
    w = np.zeros((n_dendrites, len(examples.chosen)))
    theta = np.full_like(w, _OPEN)
    w[cells], theta[cells] = (slopes * examples.spreads[inputs])[is_chosen], offsets[is_chosen]
    losses = np.bincount(dendrites, np.logaddexp(0, offsets) * ~is_chosen, n_dendrites)
    gain, shift = log_odds(model)
    weights = gain * model.soma_weights * np.exp(-losses)
    return Parameters(w, theta, weights, gain * model.soma_bias + shift)


def _strongest(effects: Array, n_synapses: int, n_dendrites: int) -> Array:
    """A mask of the synapses with the largest effects, on the dendrites with the largest."""
    effects[np.argsort(-np.square(effects).sum(axis=1))[n_dendrites:]] = 0
    kept = np.zeros(effects.shape, bool)
    kept.flat[np.argsort(-effects, axis=None)[:n_synapses]] = True
    return np.asarray(kept & (effects > 0))


def _cut(neuron: Parameters, kept: Array) -> Parameters:
    """The other synapses become constants, which move into the soma's weights."""
    constants = _product(neuron.theta, ~kept)
    alive = kept.any(axis=1)
    return Parameters(
        np.where(kept, neuron.w, 0)[alive],
        np.where(kept, neuron.theta, _OPEN)[alive],
        (neuron.soma_weights * constants)[:, alive],
        neuron.soma_bias,
    )
