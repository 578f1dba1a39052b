"""Where a neuron needs more dendrites: what its errors on some rows ask of the growth kernel."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from numba_dnm._util.sums import cross, dot
from numba_dnm._util.types import Array
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels import devices, growth
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Rows
from numba_dnm.losses import Loss
from numba_dnm.options import Options
from numba_dnm.training import monotone
from numba_dnm.training.loop import run_membranes

_SAMPLE_CELLS = 1_200_000  # of one member's inputs, and of its derivatives
_MOST_OUTPUTS = 16  # that `relevance` looks at
_FEWEST_ROWS = 2048
_OUTLIER = 3.0  # standard deviations of the gradient, beyond which a row pulls no harder
_LEAST_CHANCE, _MOST_CHANCE = 0.25, 0.9  # that a tree may use an input
_MANY_INPUTS, _N_FAVOURITES, _N_OTHERS = 200, 20, 128  # of so many, a tree chooses among these
_SLOPE_PRICE = 1.0  # in units of the gain that noise alone gives


def derivatives(loss: Loss, membranes: Array, target: Array, weight: Array) -> tuple[Array, Array]:
    """The weighted gradient and curvature, (n_rows, n_outputs) each."""
    outputs, weight = loss.link(membranes), weight[:, None]
    return loss.gradient(outputs, target) * weight, loss.curvature(outputs, target) * weight


def error_scale(loss: Loss, membranes: Array, target: Array, weight: Array) -> float:
    """The root of the dispersion: a regression's RMS error, and near 1 for calibrated classes."""
    gradient, curvature = derivatives(loss, membranes, target, np.sqrt(weight))
    return math.sqrt(
        np.square(gradient).sum() / (dot(np.sqrt(weight), curvature.sum(axis=1)) + 1e-30)
    )


def relevance(inputs: Array, gradient: Array) -> Array:
    """Each input's squared covariance with the gradient, over its variance."""
    gradient = gradient[:, :_MOST_OUTPUTS]
    centred = (gradient - gradient.mean(axis=0)).astype(inputs.dtype)
    return np.asarray(np.square(cross(centred, inputs)).sum(axis=0) / (inputs.var(axis=0) + 1e-12))


def _chances(neuron: SparseParameters, inputs: Array, gradient: Array) -> Array:
    """That a tree may use each input. It favours those that are useful or promise to be."""
    n_inputs = inputs.shape[1]
    sizes = np.square(neuron.soma_weights).sum(axis=0).repeat(np.diff(neuron.starts))
    use = np.bincount(neuron.columns, sizes * np.minimum(np.square(neuron.w), 4), n_inputs)
    chances = np.full(n_inputs, min(_LEAST_CHANCE if use.any() else 1.0, _N_OTHERS / n_inputs))
    chances += 1.6 * (use / (use.max() or 1.0)) ** 0.75
    n_promising = _N_FAVOURITES if n_inputs > _MANY_INPUTS else 1
    promise = relevance(inputs[:_FEWEST_ROWS], gradient[:_FEWEST_ROWS])
    chances[np.argsort(-promise)[:n_promising]] = 1
    return np.asarray(np.minimum(chances, _MOST_CHANCE))


def propose_dendrites(
    problem: Problem,
    members: Sequence[tuple[SparseParameters, Rows]],
    n_dendrites: int,
    tree_size: int,
    n_rows: int,
    options: Options,
    rng: Generator,
) -> list[SparseParameters]:
    """For each neuron, up to `n_dendrites` to add to it, from at most `n_rows` of its rows."""
    n_inputs, n_outputs = members[0][1].inputs.shape[1], len(problem.prior)
    n_rows = min(n_rows, max(_FEWEST_ROWS, _SAMPLE_CELLS // max(n_inputs, n_outputs)))
    n_rows = min(n_rows, max(len(rows.index) for _, rows in members))
    sample = growth.Sample(
        np.zeros((len(members), n_rows, n_inputs), np.uint8),
        np.zeros((len(members), n_outputs, n_rows), np.float32),
        np.zeros((len(members), n_outputs, n_rows), np.float32),
        np.empty((len(members), n_inputs), np.float32),
    )
    scales, ranges = np.empty(len(members)), problem.input_spans[[0, -1]]
    for member, (neuron, rows) in enumerate(members):
        count = min(n_rows, len(rows.index))  # the rows after these have no weight
        index = rng.choice(rows.index, count, replace=False)
        inputs, target, weight = rows.inputs.take(index, 0), rows.target[index], rows.weight[index]
        membranes = run_membranes(options, neuron, inputs).astype(np.float32)
        scales[member] = error_scale(problem.loss, membranes, target, weight)
        gradient, curvature = derivatives(problem.loss, membranes, target, weight)
        # The kernel follows the loss by its parabolas, so bound how far one row can draw them.
        reach = _OUTLIER * scales[member] + 1e-30
        gradient = gradient.clip(-reach * weight[:, None], reach * weight[:, None])
        growth.assign_bins(inputs, ranges, sample.bins[member, :count])
        sample.gradient[member, :, :count] = gradient.T
        sample.curvature[member, :, :count] = np.maximum(curvature, np.abs(gradient) / reach).T
        sample.chances[member] = _chances(neuron, inputs, gradient)
    seeds = rng.integers(1 << 31, size=len(members))
    price = _SLOPE_PRICE * float(np.mean(scales**2))
    request = growth.Request(n_dendrites, tree_size, price, seeds)
    kernels = devices.backend(devices.for_growing(options.device, n_rows * n_inputs))
    new = kernels.grow_dendrites(sample, request, options.n_jobs).unbinned(ranges)
    neurons = [_as_neuron(growth.Dendrites(*parts), options.k) for parts in zip(*new, strict=True)]
    directions = monotone.input_directions(problem, options)
    return neurons if directions is None else [monotone.conforming(n, directions) for n in neurons]


def _as_neuron(new: growth.Dendrites, k: float) -> SparseParameters:
    exists, grown = np.arange(growth.MOST_SYNAPSES) < new.lengths[:, None], new.lengths > 0
    w, starts = new.slopes[exists] / k, np.append(0, new.lengths[grown].cumsum())
    synapses = new.inputs[exists], w, w * new.thresholds[exists]
    return SparseParameters(starts, *synapses, new.soma_weights[:, grown], new.soma_bias)
