"""Histograms of a loss's derivatives over the inputs, and the search for a split in them.

A histogram has a block for every 32 candidate inputs, of shape (N_BINS, 2, LANES): the sums of the
gradient and of the curvature in each bin, with one input to a lane.

A `table` is the bins, the number of inputs, the row numbers in the order of the nodes, and every
row's gradient and curvature.
"""

from typing import Any

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels import splits
from numba_dnm.kernels.cpu.compiling import helper, inline_all
from numba_dnm.kernels.cpu.lanes import LANES, broadcast, load, store
from numba_dnm.kernels.cpu.machine import at
from numba_dnm.kernels.cpu.strips import Pointer
from numba_dnm.kernels.growth import N_BINS

_BIN = 2 * LANES
BLOCK_SIZE = N_BINS * _BIN

inline_all(splits)


@helper
def _fill(block: Pointer, node: Any, table: Any, inputs: Pointer, n_lanes: int) -> None:
    bins, n_inputs, rows, gradients, curvatures = table
    for cell in range(0, BLOCK_SIZE, LANES):
        store(block, cell, broadcast(np.float32(0)))
    for position in range(node.start, node.end):
        row = rows[position]
        gradient, curvature, row_bins = gradients[row], curvatures[row], at(bins, row * n_inputs)
        for lane in range(n_lanes):
            sums = at(block, row_bins[inputs[lane]] * _BIN + lane)
            sums[0] += gradient
            sums[LANES] += curvature


@helper
def _offer_cuts(block: Pointer, node: Any, first: int, n_lanes: int, out: Pointer) -> None:
    totals = splits.totals_of(node)
    gradient = curvature = best = best_cut = broadcast(np.float32(0))
    for cut in range(N_BINS - 1):
        gradient = gradient + load(block, cut * _BIN)
        curvature = curvature + load(block, cut * _BIN + LANES)
        best, best_cut = splits.try_cut(best, best_cut, cut, gradient, curvature, totals)
    store(out, 0, best)
    store(out, LANES, best_cut)
    for lane in range(n_lanes):
        splits.offer(node, first + lane, out[lane], out[LANES + lane], totals)


@helper
def search(
    tree: Any, nodes: Array, sums: Pointer, size: int, table: Any, candidates: Pointer, out: Pointer
) -> None:
    """Find the waiting nodes' splits. Each histogram has `size` sums; `out` has two vectors."""
    small, large = nodes[tree.small], nodes[tree.large]
    for first in range(0, tree.n_candidates if tree.n_waiting else 0, LANES):
        n_lanes, start = min(LANES, tree.n_candidates - first), first // LANES * BLOCK_SIZE
        block = at(sums, small.histogram * size + start)
        _fill(block, small, table, at(candidates, first), n_lanes)
        _offer_cuts(block, small, first, n_lanes, out)
        if tree.n_waiting == 2:
            rest = at(sums, large.histogram * size + start)
            for cell in range(0, BLOCK_SIZE, LANES):
                store(rest, cell, load(rest, cell) - load(block, cell))
            _offer_cuts(rest, large, first, n_lanes, out)
