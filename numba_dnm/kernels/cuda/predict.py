"""Run finished neurons over rows on a GPU, a chunk of rows at a time."""

import math
from typing import Any, cast

import numpy as np
from numba import cuda

from numba_dnm._util.types import Array
from numba_dnm.kernels import equations as eq
from numba_dnm.kernels.cuda import layout, memory
from numba_dnm.kernels.cuda.compiling import helper, kernel, launcher
from numba_dnm.kernels.cuda.indexing import Pointer, at, count, split
from numba_dnm.kernels.equations import ONE, Real
from numba_dnm.kernels.neurons import Neurons
from numba_dnm.kernels.state import DENDRITES, LOG_DENDRITES, SIGMOID

_CHUNK_BYTES = 1 << 28  # also keeps a chunk's item numbers within `split`'s 32 bits
_CHUNK_WORK = 2_000_000_000  # synapse steps between returns to Python, for Ctrl-C's sake


@kernel
def transpose(columns: Any, inputs: Any, n_rows: int, n_inputs: int) -> None:
    """inputs (rows, inputs) -> columns (inputs, rows), where a warp's rows lie side by side."""
    item = cuda.grid(1)
    if item < n_rows * n_inputs:
        i, row = split(item, n_rows)
        columns[item] = inputs[row * n_inputs + i]


@helper
def _dendrite(x: Pointer, n_rows: int, synapses: Any, number: int, log: bool) -> Real:
    """Eqs. 1-2, or their logarithm, for one row and dendrite `number` of the whole population."""
    starts, columns, slopes, offsets, resistances = synapses
    column, slope, offset = at(columns, 0), at(slopes, 0), at(offsets, 0)
    resistance = resistances[number]
    if log:
        log_d = -math.log1p(resistance - ONE)
        for s in count(starts[number], starts[number + 1], 1):
            log_d -= eq.softplus2(slope[s] * x[column[s] * n_rows] + offset[s], resistance)
        return log_d
    for s in count(starts[number], starts[number + 1], 1):
        odds = eq.synapse_odds(x[column[s] * n_rows], slope[s], offset[s])
        resistance = eq.join_synapse(resistance, odds)
    return eq.dendrite(resistance)


@kernel
def predict(results: Any, columns: Any, sizes: Any, synapses: Any, soma: Any, link: int) -> None:
    """columns (inputs, rows) -> results (neurons, rows, results), a thread to a neuron and row."""
    n_neurons, n_rows, n_results = sizes
    weights, bias, k_s = soma
    n_dendrites, item = weights.shape[1], cuda.grid(1)
    if item >= n_neurons * n_rows:
        return
    neuron, row = split(item, n_rows)
    result, x = at(results, item * n_results), at(columns, row)
    if link < DENDRITES:
        for c in count(0, n_results, 1):
            result[c] = bias[c]
    for j in count(0, n_dendrites, 1):
        d = _dendrite(x, n_rows, synapses, neuron * n_dendrites + j, link == LOG_DENDRITES)
        if link < DENDRITES:
            for c in count(0, n_results, 1):
                result[c] = eq.join_dendrite(result[c], d, weights[c, j])
        else:
            result[j] = d
    if link == SIGMOID:
        result[0] = eq.soma(result[0], k_s)


def _cover(compiled: Any, n_items: int) -> Any:
    return launcher(compiled, -(-n_items // layout.THREADS))


def run_tiny_kernel() -> None:
    """Raise unless a kernel compiles, loads and runs on this card."""
    numbers = cuda.to_device(np.zeros(2, np.float32))
    _cover(transpose[numbers.dtype], 1)(numbers[:1], numbers[1:], 1, 1)
    cuda.synchronize()


def _on_card(neurons: Neurons, row_bytes: int) -> tuple[Any, Any]:
    """The synapses and the soma, which stay on the card for as long as `neurons` lives."""
    if __name__ not in neurons.cache:
        lines = (neurons.columns, neurons.slopes, neurons.offsets)
        arrays = (neurons.starts, *lines, neurons.resistance.reshape(-1))
        memory.require(sum(array.nbytes for array in arrays) + row_bytes, "predicting one row")
        # An empty array has no address on the card to pass, and no synapse would read it.
        synapses = tuple(cuda.to_device(a if a.size else np.zeros(1, a.dtype)) for a in arrays)
        weights, bias = map(cuda.to_device, (neurons.soma_weights, neurons.soma_bias))
        neurons.cache[__name__] = synapses, (weights, bias, weights.dtype.type(neurons.k_s))
    return cast(tuple[Any, Any], neurons.cache[__name__])


def run_neurons(neurons: Neurons, inputs: Array, link: int, n_jobs: int | None) -> Array:
    """(n_neurons, n_rows, n_results) for C-ordered `inputs` in the neurons' dtype."""
    (n_rows, n_inputs), dtype = inputs.shape, inputs.dtype
    n_neurons, n_results = len(neurons.resistance), neurons.n_results(link)
    results = np.empty((n_neurons, n_rows, n_results), dtype)
    if not results.size:
        return results
    row_bytes = (2 * n_inputs + n_neurons * n_results) * dtype.itemsize
    synapses, soma = _on_card(neurons, row_bytes)
    row_work = len(neurons.columns) + n_neurons * neurons.soma_weights.size
    room = int(min(_CHUNK_BYTES, memory.free_bytes()))
    chunk_rows = max(1, min(n_rows, room // row_bytes, _CHUNK_WORK // row_work))
    buffers, size = (
        cuda.device_array(chunk_rows * row_bytes // dtype.itemsize, dtype),
        chunk_rows * n_inputs,
    )
    table, columns, card_results = buffers[:size], buffers[size : 2 * size], buffers[2 * size :]
    for first in range(0, n_rows, chunk_rows):
        chunk = inputs[first : first + chunk_rows]
        sizes = (n_neurons, len(chunk), n_results)
        table[: chunk.size].copy_to_device(chunk.reshape(-1))
        _cover(transpose[dtype], chunk.size)(columns, table, len(chunk), n_inputs)
        _cover(predict[dtype], n_neurons * len(chunk))(
            card_results, columns, sizes, synapses, soma, link
        )
        fetched = card_results[: math.prod(sizes)].copy_to_host()
        results[:, first : first + chunk_rows] = fetched.reshape(sizes)
    return results
