"""Run finished neurons over rows on the CPU."""

from typing import Any

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels import equations as eq
from numba_dnm.kernels.cpu import one_row, strips, threads
from numba_dnm.kernels.cpu.compiling import helper, read_only
from numba_dnm.kernels.cpu.lanes import LANES, broadcast, load, store
from numba_dnm.kernels.cpu.layout import MOST_STRIPS
from numba_dnm.kernels.cpu.machine import (
    at,
    flush_denormals,
    increment,
    line_start,
    pointer,
    restore_denormals,
)
from numba_dnm.kernels.cpu.sparse_tiles import QUAD, dendrite_forward, join_quad, start_membranes
from numba_dnm.kernels.cpu.strips import Pointer
from numba_dnm.kernels.equations import Real
from numba_dnm.kernels.neurons import Neurons
from numba_dnm.kernels.state import DENDRITES, IDENTITY, LOG_DENDRITES, SIGMOID

_TILE_VECTORS = 2048  # of inputs and membranes, which should stay in the L2 cache
_CALL_WORK = 2_000_000_000  # synapse steps between returns to Python, for Ctrl-C's sake


@helper
def _log_dendrite(
    d: Pointer,
    x: Pointer,
    pitch: int,
    synapses: Any,
    bounds: Pointer,
    resistance: Real,
    n_strips: int,
) -> None:
    """The logarithm of what `dendrite_forward` gives."""
    columns, slopes, offsets = synapses
    for strip in range(n_strips):
        log_d = broadcast(-np.log(resistance))
        for s in range(bounds[0], bounds[1]):
            exponent = slopes[s] * load(x, strip * pitch + columns[s] * LANES) + offsets[s]
            log_d = log_d - eq.softplus2(exponent, resistance)
        store(d, strip * LANES, log_d)


@helper
def _join_one(
    membranes: Pointer, d: Pointer, weights: Pointer, row_size: int, n_outputs: int, n_strips: int
) -> None:
    """`join_quad` for a single dendrite."""
    for strip in range(n_strips):
        for c in range(n_outputs):
            own = at(membranes, (strip * n_outputs + c) * LANES)
            joined = eq.join_dendrite(load(own, 0), load(d, strip * LANES), weights[c * row_size])
            store(own, 0, joined)


@helper
def _write(results: Pointer, width: int, values: Pointer, pitch: int, n_rows: int) -> None:
    """One column of results (rows, width), from values whose strips lie `pitch` apart."""
    for first in range(0, n_rows, LANES):
        strip = at(values, first // LANES * pitch)
        for lane in range(min(LANES, n_rows - first)):
            results[(first + lane) * width] = strip[lane]


@threads.task
def _work(worker: int, job: Any) -> None:
    """inputs (rows, inputs) -> results (neurons, rows, outputs or dendrites).

    A piece is a tile of rows of one neuron; `pieces` holds the next to take and the one to stop at.
    """
    results, inputs, starts, columns, slopes, offsets, resistances = job[:7]
    soma_weights, soma_bias, k_s, link, tile_strips, pieces, scratch = job[7:]
    n_neurons, n_rows, n_results = results.shape
    n_inputs, n_dendrites, n_outputs = inputs.shape[1], resistances.shape[1], len(soma_bias)
    like, pitch = type(scratch[0, 0])(k_s), (n_inputs | 1) * LANES
    synapses = at(columns, 0), at(slopes, 0), at(offsets, 0)
    address = line_start(at(scratch[worker], 0))
    row_starts = pointer(address, n_rows)
    x = at(pointer(address, like), 2 * LANES)
    quad = at(x, tile_strips * pitch)
    membranes = at(quad, tile_strips * QUAD * LANES)
    mode = flush_denormals()
    while True:
        piece = increment(pieces, 0)
        if piece >= pieces[1]:
            break
        neuron, first = piece % n_neurons, piece // n_neurons * tile_strips * LANES
        count = min(tile_strips * LANES, n_rows - first)
        n_strips, out = (
            (count + LANES - 1) // LANES,
            at(results, (neuron * n_rows + first) * n_results),
        )
        for strip in range(n_strips):
            strips.gather_from(at(x, strip * pitch), row_starts, inputs, first + strip * LANES)
        start_membranes(membranes, at(soma_bias, 0), n_outputs, n_strips)
        for j in range(n_dendrites):
            d, bounds = at(quad, j % QUAD * n_strips * LANES), at(starts, neuron * n_dendrites + j)
            if link == LOG_DENDRITES:
                _log_dendrite(d, x, pitch, synapses, bounds, resistances[neuron, j], n_strips)
            else:
                dendrite_forward(d, x, pitch, synapses, bounds, resistances[neuron, j], n_strips)
            if link >= DENDRITES:
                _write(at(out, j), n_results, d, LANES, count)
            elif j % QUAD == QUAD - 1:
                weights = at(soma_weights, j - (QUAD - 1))
                join_quad(membranes, quad, weights, n_dendrites, n_outputs, n_strips)
            elif j >= n_dendrites // QUAD * QUAD:
                _join_one(membranes, d, at(soma_weights, j), n_dendrites, n_outputs, n_strips)
        for strip in range(n_strips * n_outputs if link == SIGMOID else 0):
            store(membranes, strip * LANES, eq.soma(load(membranes, strip * LANES), like))
        for c in range(n_outputs if link < DENDRITES else 0):
            _write(at(out, c), n_results, at(membranes, c * LANES), n_outputs * LANES, count)
    restore_denormals(mode)


def run_neurons(neurons: Neurons, inputs: Array, link: int, n_jobs: int | None) -> Array:
    """(n_neurons, n_rows, n_results) for C-ordered `inputs` in the neurons' dtype."""
    n_rows, n_inputs = inputs.shape
    inputs = read_only(inputs)
    if link == IDENTITY and one_row.is_faster(neurons, n_rows):
        return one_row.membranes(neurons, inputs)
    n_neurons = len(neurons.resistance)
    results = np.empty((n_neurons, n_rows, neurons.n_results(link)), inputs.dtype)
    row_work = len(neurons.columns) // n_neurons + neurons.soma_weights.size + 4 * n_inputs
    n_workers = threads.count_workers(n_jobs, n_neurons * n_rows * row_work)
    strip_vectors = (n_inputs | 1) + QUAD + len(neurons.soma_bias)
    n_strips = max(1, min(MOST_STRIPS, -(-n_rows // LANES), _TILE_VECTORS // strip_vectors))
    scratch = np.empty((n_workers, (3 + n_strips * strip_vectors) * LANES), inputs.dtype)
    n_pieces = n_neurons * -(-n_rows // (n_strips * LANES))
    call_pieces = n_workers * max(1, _CALL_WORK // (n_strips * LANES * row_work))
    synapses = (neurons.starts, neurons.columns, neurons.slopes, neurons.offsets)
    soma = (neurons.soma_weights, neurons.soma_bias, neurons.k_s)
    for first in range(0, n_pieces, call_pieces):
        pieces = np.array([first, min(first + call_pieces, n_pieces)])
        job = (
            results,
            inputs,
            *synapses,
            neurons.resistance,
            *soma,
            link,
            n_strips,
            pieces,
            scratch,
        )
        threads.run(_work, n_workers, job)
    return results
