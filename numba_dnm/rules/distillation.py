"""What rules learn from: the user's rows, and noisy copies of them that the model labels.

A few hundred rows leave most choices of a threshold to chance. The copies carry the model's smooth
judgement into the space between the rows.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from numba_dnm._util.types import Array
from numba_dnm.inputs.encodings import Lookups
from numba_dnm.inputs.level_statistics import LevelStatistics, add_level_means, target_columns
from numba_dnm.inputs.problem import Data
from numba_dnm.inputs.tables import Table
from numba_dnm.inputs.targets import Target
from numba_dnm.kernels import devices
from numba_dnm.kernels.state import IDENTITY
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.rules.objective import BLOCK_ROWS, Objective

_MOST_ROWS = 10_000
_N_COPIES = 6000
_COPIES_WEIGHT = 800  # in all, where a real row weighs 1
_LEAST_REAL_WEIGHT = 200
_NOISE = 0.3  # in standard deviations, at 300 rows
_SCORE_GAIN = 10.0  # log-odds for each unit of a threshold soma's membrane
_BLOCK_CELLS = 1 << 22
_COMMON_LEVEL_ROWS = 50


@dataclass(frozen=True)
class DistillationSet:
    table: Table  # the real rows, which come first in the rest
    chosen: Array  # the model's inputs that rules may use
    inputs: Array  # (n_rows, len(chosen))
    means: Array  # of all the model's inputs, on the real rows
    spreads: Array
    objective: Objective
    target: Target  # of the rules, which add up amounts whatever the model's link is
    directions: Array  # of the chosen inputs, as `monotone` gives them


def distillation_set(
    model: FittedNeuron, data: Data, n_inputs: int, rng: Generator
) -> DistillationSet:
    """`data` has the columns of `Features.read` and a weight for each row."""
    n_rows, whole, (rows, weights) = len(data), data, _sample(data, rng)
    data, target = whole.take(rows), replace(model.target, loss_name=None, quantile=None)
    if not target.n_classes:
        centre, scale = target.loss.standardise(data.truth, weights)
        target = replace(target, centre=centre, scale=scale)
    inputs = _honest_inputs(model, whole, rows, rng)
    means, spreads = inputs.mean(axis=0, dtype=float), inputs.std(axis=0, dtype=float)
    strength = (
        np.ptp(model.soma_weights, axis=0)
        if model.target.n_classes > 2
        else np.abs(model.soma_weights[0])
    )
    synapses = model.synapses
    # A synapse matters by how much it swings, which a steep one cannot do beyond shut and open.
    swings = np.tanh(np.abs(model.k * synapses.w) * spreads[synapses.columns] / 2)
    effects = (strength * model.activity)[synapses.wiring.dendrites] * swings
    ranked = np.argsort(-np.bincount(synapses.columns, effects, len(spreads)), kind="stable")
    directions = _directions(model)
    is_usable = (np.ptp(inputs, axis=0) > 0) & ~np.isnan(directions)
    chosen = np.sort(ranked[is_usable[ranked]][:n_inputs])

    sources = _draw(weights, _N_COPIES - (_N_COPIES + len(data)) % BLOCK_ROWS, rng)
    ramps = chosen[np.array([model.features.locate(i)[0].is_continuous for i in chosen], bool)]
    noise = rng.standard_normal((len(sources), len(ramps)), np.float32)
    noise *= (_NOISE * (n_rows / 300) ** -0.3 * spreads[ramps]).astype(np.float32)
    noise *= ~np.isnan(data.table.values[:, model.features.input_columns[ramps]])[sources]
    copies, soft_targets = [], []
    n_blocks = math.ceil(len(sources) * inputs.shape[1] / _BLOCK_CELLS)
    for rows in np.array_split(np.arange(len(sources)), n_blocks):
        block = inputs[sources[rows]]
        block[:, ramps] += noise[rows]
        copies.append(block[:, chosen])
        soft_targets.append(_soft_targets(model, target, block))

    truths = target.for_kernels(data.truth)[None]
    if model.target.loss_name in ("absolute", "quantile"):  # the rows would pull towards the mean
        truths = _soft_targets(model, target, inputs)
    if target.n_classes > 2:
        truths = truths == np.arange(target.n_classes)[:, None]
    weights *= max(len(data), _LEAST_REAL_WEIGHT) / weights.sum()
    weight = np.append(weights, np.full(len(sources), _COPIES_WEIGHT / len(sources)))
    if not target.n_classes:  # squared error over the noise's variance is a log loss too
        errors = (truths - _soft_targets(model, target, inputs))[0]
        weight /= np.clip(np.average(errors**2, weights=weights), 0.02, 1)
    wanted = np.hstack([truths, *soft_targets]).astype(np.float32, order="C")
    objective = Objective(
        wanted,
        weight.astype(np.float32),
        target.loss,
        not target.n_classes,
        target.threshold,
    )
    all_inputs = np.vstack([inputs[:, chosen], *copies])
    return DistillationSet(
        data.table, chosen, all_inputs, means, spreads, objective, target, directions[chosen]
    )


def _directions(model: FittedNeuron) -> Array:
    """For each input: 1 or -1 under `monotone`, and otherwise 0; NaN if it would break it."""
    features, named = model.features, model.options.monotone or {}
    by_column, parts = np.array([named.get(name, 0) for name in features.names], float), []
    for encoding in features.encodings:
        own = by_column[encoding.columns] * ~encoding.marks_missing()
        parts.append(np.where(encoding.preserves_order() | (own == 0), own, np.nan))
    return np.concatenate(parts)


def _honest_inputs(model: FittedNeuron, data: Data, rows: Array, rng: Generator) -> Array:
    """The inputs of some rows. A rare level's mean has seen their targets, so it is out of fold."""
    features = model.features
    inputs = features.transform(data.table.take(rows), model.synapses.w.dtype, 1)
    lookups = features.encodings[-1]
    if not isinstance(lookups, Lookups) or lookups.statistics.min() < 0:
        return inputs
    columns, targets = np.unique(lookups.columns).tolist(), target_columns(model.target, data.truth)
    statistics = LevelStatistics.of(data.table, columns, targets, data.sample_weight, None)
    _, statistics, means = add_level_means(features, statistics, columns)
    fresh = np.empty((len(rows), means.shape[1]), inputs.dtype)
    statistics.fill(fresh, means[rows])
    for index, own in enumerate(inputs.T[-len(lookups) :]):
        codes, table = statistics.codes[index // statistics.n_targets], lookups.table(index)
        is_rare = np.bincount(codes)[codes[rows]] < _COMMON_LEVEL_ROWS
        own[is_rare] = fresh[is_rare, index].clip(table.min(), table.max())
    return inputs


def log_odds(model: FittedNeuron) -> tuple[float, float]:
    """The gain and shift that turn the soma's sum into log-odds, with the same cut-off."""
    if model.options.soma == "weighted" or not model.target.n_classes:
        return 1.0, 0.0
    cutoff = math.log(model.threshold / (1 - model.threshold))
    return _SCORE_GAIN, cutoff * (1 - _SCORE_GAIN / model.k_s)


def _soft_targets(model: FittedNeuron, target: Target, inputs: Array) -> Array:
    """(n_outputs, n_rows): the model's probabilities, or its numbers on the scale of `target`."""
    sums = devices.backend("cpu").run_neurons(model.neuron, inputs, IDENTITY, 1)[0]
    if not target.n_classes:
        return target.for_kernels(model.target.outputs(model.k_s * sums.astype(float)))[None]
    gain, shift = log_odds(model)
    return target.loss.link(gain * sums + shift).T


def _draw(weights: Array, count: int, rng: Generator) -> Array:
    """Rows in proportion to their weights, as evenly as can be."""
    ends = weights.cumsum()
    marks = (np.arange(count) + rng.random()) * (ends[-1] / count)
    return np.searchsorted(ends, marks).clip(max=len(weights) - 1)


def _sample(data: Data, rng: Generator) -> tuple[Array, Array]:
    """At most `_MOST_ROWS` rows and their weights. Rare classes are thinned last."""
    weights = np.ones(len(data)) if data.sample_weight is None else data.sample_weight
    rows, weights = np.flatnonzero(weights), weights / weights.max()
    most = min(_MOST_ROWS, max(1000, 8 * _BLOCK_CELLS // data.table.values.shape[1]))
    if len(rows) <= most:
        return rows, weights[rows]
    chance = weights[rows]
    if data.strata is not None:
        chance = chance / np.sqrt(np.bincount(data.strata[rows], chance)[data.strata[rows]])
    chance = np.minimum(chance * (most / chance.sum()), 1)
    kept = rng.random(len(rows)) < chance
    return rows[kept], weights[rows[kept]] / chance[kept]
