"""A large neuron on one row at a time: a vector holds 32 dendrites, and then 32 outputs.

Every product and sum keeps the order that it has in a batch, so a row gets the same bits.
"""

from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels import equations as eq
from numba_dnm.kernels.cpu.compiling import kernel
from numba_dnm.kernels.cpu.few_rows import OPEN
from numba_dnm.kernels.cpu.lanes import LANES, load, load_from, store
from numba_dnm.kernels.cpu.machine import at, flush_denormals, restore_denormals
from numba_dnm.kernels.neurons import Neurons
from numba_dnm.kernels.state import aligned_empty, padded

_MOST_ROWS, _FEWEST_SYNAPSES = 4, 500  # elsewhere a strip is as fast


class _Bundles(NamedTuple):
    """Dendrites sorted by length, in bundles of 32. Open synapses fill up the shorter ones."""

    starts: Array  # (n_bundles + 1,): where each bundle's synapses start in the next three
    columns: Array  # (synapses of the longest, lanes) for each bundle; 0 for none, else input + 1
    slopes: Array
    offsets: Array
    resistance: Array  # (n_bundles·lanes,)
    ranks: Array  # (n_dendrites,): each dendrite's index in that order
    soma: Array  # (n_dendrites + 1, n_outputs), flat and padded: the weights, then the biases


def is_faster(neurons: Neurons, n_rows: int) -> bool:
    """Whether `membranes` beats the strips for these neurons on so many rows."""
    is_large = len(neurons.resistance) == 1 and len(neurons.columns) >= _FEWEST_SYNAPSES
    return n_rows <= _MOST_ROWS and is_large


def _bundle(neurons: Neurons) -> _Bundles:
    lengths, dtype = np.diff(neurons.starts), neurons.slopes.dtype
    order = np.argsort(-lengths, kind="stable")
    ranks = np.argsort(order)
    starts = LANES * np.append(0, lengths[order[::LANES]].cumsum())
    depths = np.arange(len(neurons.columns)) - neurons.starts[:-1].repeat(lengths)
    cells = (starts[ranks // LANES] + ranks % LANES).repeat(lengths) + LANES * depths

    def spread(values: Array, indices: Array, size: int, filler: float) -> Array:
        array = aligned_empty(size, values.dtype)
        array.fill(filler)
        array[indices] = values
        return array

    soma = np.concatenate([neurons.soma_weights.T, neurons.soma_bias, np.zeros(LANES, dtype)], None)
    return _Bundles(
        starts,
        spread(neurons.columns.astype(np.int32) + 1, cells, starts[-1], 0),
        spread(neurons.slopes, cells, starts[-1], 0),
        spread(neurons.offsets, cells, starts[-1], OPEN),
        spread(neurons.resistance[0], ranks, padded(len(ranks)), 1),
        ranks,
        soma,
    )


@kernel
def _run(
    results: Array,
    inputs: Array,
    work: Array,
    starts: Array,
    columns: Array,
    slopes: Array,
    offsets: Array,
    resistances: Array,
    ranks: Array,
    soma: Array,
) -> None:
    """inputs (rows, inputs) -> results (1, rows, outputs)."""
    n_outputs, n_dendrites = results.shape[2], len(ranks)
    sums, d, x = at(work, 0), at(work, LANES), at(work, LANES + len(resistances))
    mode = flush_denormals()
    x[0] = 0
    for row in range(len(inputs)):
        for i in range(inputs.shape[1]):
            x[i + 1] = inputs[row, i]
        for bundle in range(len(starts) - 1):
            resistance = load(resistances, bundle * LANES)
            for s in range(starts[bundle], starts[bundle + 1], LANES):
                values = load_from(x, at(columns, s))
                odds = eq.synapse_odds(values, load(slopes, s), load(offsets, s))
                resistance = eq.join_synapse(resistance, odds)
            store(d, bundle * LANES, eq.dendrite(resistance))
        for first in range(0, n_outputs, LANES):
            membrane, rank = load(soma, n_dendrites * n_outputs + first), at(ranks, 0)
            for j in range(n_dendrites):
                membrane = eq.join_dendrite(membrane, d[rank[j]], load(soma, j * n_outputs + first))
            store(sums, 0, membrane)
            for lane in range(min(LANES, n_outputs - first)):
                results[0, row, first + lane] = sums[lane]
    restore_denormals(mode)


def membranes(neurons: Neurons, inputs: Array) -> Array:
    """(1, n_rows, n_outputs) for one neuron."""
    if (bundles := neurons.cache.get(__name__)) is None:
        bundles = neurons.cache[__name__] = _bundle(neurons)
    results = np.empty((1, len(inputs), len(neurons.soma_bias)), inputs.dtype)
    work = np.empty(LANES + len(bundles.resistance) + 1 + inputs.shape[1], inputs.dtype)
    _run(results, inputs, work, *bundles)
    return results
