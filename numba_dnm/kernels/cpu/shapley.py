"""Exact Shapley values of a neuron's membranes, by the user's columns.

A *factor* is the product of one dendrite's synapses on one column. With aᵢ for factor i at the row
and bᵢ for its reference, the dendrite gives that column (aᵢ - bᵢ) ∫₀¹ ∏ (bₗ + t·(aₗ - bₗ)) dt, over
the other factors l. That is a polynomial in t, so Gauss-Legendre nodes integrate it exactly.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels import equations as eq
from numba_dnm.kernels.cpu import strips, threads
from numba_dnm.kernels.cpu.compiling import inlined, kernel, read_only
from numba_dnm.kernels.cpu.lanes import LANES, broadcast, load, store, total
from numba_dnm.kernels.cpu.machine import at, flush_denormals, increment, restore_denormals
from numba_dnm.kernels.cpu.strips import Pointer
from numba_dnm.kernels.equations import Real
from numba_dnm.kernels.neurons import Neurons
from numba_dnm.kernels.state import aligned_empty, padded

MOST_NODES = 32  # exact up to 64 factors; more have an integrand that so many resolve to rounding
_CALL_WORK = 2_000_000_000  # synapse steps between returns to Python, for Ctrl-C's sake


class Factors(NamedTuple):
    """One neuron's synapses, sorted by dendrite and then by column."""

    firsts: Array  # (n_dendrites + 1,): each dendrite's first factor
    starts: Array  # (n_factors + 1,): each factor's first synapse
    columns: Array  # (n_factors,)
    inputs: Array  # (n_synapses,), like the next two
    slopes: Array
    offsets: Array

    @classmethod
    def of(cls, neuron: Neurons, input_columns: Array) -> "Factors":
        """`input_columns` gives each input's column."""
        n_dendrites, width = len(neuron.starts) - 1, int(input_columns.max()) + 1
        bases = width * np.arange(n_dendrites + 1)
        keys = bases[:-1].repeat(np.diff(neuron.starts)) + input_columns[neuron.columns]
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1, append=bases[-1]))
        keys = keys[starts[:-1]]
        synapses = (part[order] for part in (neuron.columns, neuron.slopes, neuron.offsets))
        return cls(np.searchsorted(keys, bases), starts, keys % width, *synapses)


@functools.cache
def _rules(dtype: np.dtype[Any]) -> Array:
    """(MOST_NODES + 1, 2, MOST_NODES): for each number of nodes, those on [0, 1] and weights."""
    rules = np.zeros((MOST_NODES + 1, 2, MOST_NODES), dtype)
    for count in range(1, MOST_NODES + 1):
        # Golub and Welsch: the nodes are the eigenvalues of the Legendre recurrence.
        order = np.arange(1, count)
        nodes, vectors = np.linalg.eigh(np.diag(order / np.sqrt(4 * order**2 - 1), -1))
        rules[count, :, :count] = (nodes + 1) / 2, vectors[0] ** 2
    return rules


@inlined
def _factor(x: Pointer, bounds: Pointer, synapses: tuple[Pointer, Pointer, Pointer]) -> Real:
    inputs, slopes, offsets = synapses
    resistance = broadcast(type(x[0])(1))
    for s in range(bounds[0], bounds[1]):
        odds = eq.synapse_odds(load(x, inputs[s] * LANES), slopes[s], offsets[s])
        resistance = eq.join_synapse(resistance, odds)
    return eq.dendrite(resistance)


@kernel
def _sum_factors(sums: Array, inputs: Array, weights: Array, work: Array, parts: Any) -> None:
    """Add each factor's weighted values over the rows. `weights` is padded with zeros."""
    row_starts, starts, synapse_inputs, slopes, offsets = parts
    x, synapses = at(work, 0), (at(synapse_inputs, 0), at(slopes, 0), at(offsets, 0))
    mode = flush_denormals()
    for first in range(0, len(inputs), LANES):
        strips.gather_from(x, at(row_starts, 0), inputs, first)
        for f in range(len(sums)):
            sums[f] += total(load(weights, first) * _factor(x, at(starts, f), synapses))
    restore_denormals(mode)


def factor_means(factors: Factors, inputs: Array, weights: Array) -> Array:
    """Each factor's weighted mean over the rows, (n_factors,)."""
    shares, sums = np.zeros(padded(len(inputs)), inputs.dtype), np.zeros(len(factors.columns))
    shares[: len(inputs)] = weights / weights.sum(dtype=float)
    work = aligned_empty(inputs.shape[1] * LANES, inputs.dtype)
    parts = (np.empty(LANES, np.int64), factors.starts, *factors[3:])
    _sum_factors(sums, read_only(inputs), shares, work, parts)
    return sums.astype(inputs.dtype)


@inlined
def _integrate(work: Pointer, means: Pointer, count: int, rule: Pointer, n_nodes: int) -> None:
    """`work` is (factors, 3): a - b, which stays; the integral, which is added to; and a spare."""
    for node in range(n_nodes):
        t, before = rule[node], broadcast(rule[MOST_NODES + node])
        for f in range(count):
            own = at(work, 3 * f * LANES)
            store(own, 2 * LANES, before)
            before = before * (means[f] + t * load(own, 0))
        after = broadcast(type(t)(1))
        for f in range(count - 1, -1, -1):
            own = at(work, 3 * f * LANES)
            store(own, LANES, load(own, LANES) + load(own, 2 * LANES) * after)
            after = after * (means[f] + t * load(own, 0))


@threads.task
def _work(worker: int, job: Any) -> None:
    """inputs (rows, inputs) -> results (rows, columns, outputs). A piece is a strip of rows."""
    results, inputs, firsts, starts, columns, synapse_inputs, slopes, offsets = job[:8]
    means, weights, rules, most_nodes, pieces, workspaces, all_row_starts = job[8:]
    n_rows, n_columns, n_outputs = results.shape
    size, synapses = n_columns * n_outputs, (at(synapse_inputs, 0), at(slopes, 0), at(offsets, 0))
    x, zero = at(workspaces[worker], 0), broadcast(type(workspaces[0, 0])(0))
    sums = at(x, inputs.shape[1] * LANES)
    work = at(sums, size * LANES)
    mode = flush_denormals()
    while True:
        first = increment(pieces, 0) * LANES
        if first >= pieces[1] * LANES:
            break
        strips.gather_from(x, at(all_row_starts[worker], 0), inputs, first)
        for cell in range(size):
            store(sums, cell * LANES, zero)
        for j in range(len(firsts) - 1):
            count, own_means = firsts[j + 1] - firsts[j], at(means, firsts[j])
            for f in range(count):
                a = _factor(x, at(starts, firsts[j] + f), synapses)
                store(work, 3 * f * LANES, a - own_means[f])
                store(work, (3 * f + 1) * LANES, zero)
            n_nodes = min((count + 1) // 2, most_nodes)
            _integrate(work, own_means, count, at(rules, 2 * MOST_NODES * n_nodes), n_nodes)
            soma = at(weights, j * n_outputs)
            for f in range(count):
                share = load(work, 3 * f * LANES) * load(work, (3 * f + 1) * LANES)
                own = at(sums, at(columns, firsts[j])[f] * n_outputs * LANES)
                for c in range(n_outputs):
                    store(own, c * LANES, load(own, c * LANES) + soma[c] * share)
        for lane in range(min(LANES, n_rows - first)):
            out = at(results, (first + lane) * size)
            for cell in range(size):
                out[cell] = sums[cell * LANES + lane]
    restore_denormals(mode)


def shapley_values(
    factors: Factors,
    means: Array,
    weights: Array,
    inputs: Array,
    n_columns: int,
    n_jobs: int | None,
    most_nodes: int = MOST_NODES,
) -> Array:
    """(n_rows, n_columns, n_outputs), for soma `weights` of shape (n_dendrites, n_outputs)."""
    dtype, (n_rows, n_inputs), counts = inputs.dtype, inputs.shape, np.diff(factors.firsts)
    results = np.empty((n_rows, n_columns, weights.shape[1]), dtype)
    n_nodes = np.minimum((counts + 1) // 2, most_nodes)
    row_work = 4 * len(factors.inputs) + int(counts @ (n_nodes + weights.shape[1])) + n_inputs
    n_workers = threads.count_workers(n_jobs, n_rows * row_work)
    n_vectors = n_inputs + n_columns * weights.shape[1] + 3 * int(counts.max())
    workspaces = aligned_empty(n_workers * n_vectors * LANES, dtype).reshape(n_workers, -1)
    neuron = (*factors, np.array(means, dtype), np.array(weights, dtype, order="C"))
    scratch = (workspaces, np.empty((n_workers, 2 * LANES), np.int64))
    n_pieces = padded(n_rows) // LANES
    call_pieces = n_workers * max(1, _CALL_WORK // (LANES * row_work))
    for first in range(0, n_pieces, call_pieces):
        pieces = np.array([first, min(first + call_pieces, n_pieces)])
        job = (results, read_only(inputs), *neuron, _rules(dtype), most_nodes, pieces, *scratch)
        threads.run(_work, n_workers, job)
    return results
