"""One input's histogram of a node's rows, and its best cut, with a block to each input.

A thread keeps one bin and adds its rows in their order, as the CPU does, so no sum needs atomics.
"""

from typing import Any

import numpy as np
from numba import cuda

from numba_dnm.kernels import splits
from numba_dnm.kernels.cuda.compiling import helper, share_all
from numba_dnm.kernels.cuda.indexing import Pointer, at, count
from numba_dnm.kernels.cuda.layout import THREADS
from numba_dnm.kernels.equations import ZERO
from numba_dnm.kernels.growth import N_BINS

SIZE = 2 * N_BINS  # each bin's gradient, then its curvature
_TWO_HISTOGRAMS, _TWO_TILES = 2 * SIZE, 2 * THREADS

share_all(splits)


@helper
def bin_of(sample: Any, member: int, row: int, input: int) -> Any:
    """On the card, the sample's bins are flat, and four to a word."""
    cell = (member * sample.gradient.shape[2] + row) * sample.chances.shape[1] + input
    return np.int64(at(sample.bins, cell >> 2)[0]) >> 8 * (cell & 3) & 255


@helper
def _fill(
    histogram: Pointer, node: Any, rows: Pointer, sample: Any, member: int, output: int, input: int
) -> None:
    """The block fetches a tile of rows together, and each bin's thread then picks out its own."""
    bins = at(cuda.shared.array(THREADS, np.int32), 0)
    derivatives = at(cuda.shared.array(_TWO_TILES, np.float32), 0)
    thread = cuda.threadIdx.x
    for cell in count(thread, SIZE, cuda.blockDim.x):
        histogram[cell] = ZERO
    for first in count(node.start, node.end, cuda.blockDim.x):
        n_rows = min(cuda.blockDim.x, node.end - first)
        if thread < n_rows:
            row = rows[first + thread]
            bins[thread] = bin_of(sample, member, row, input)
            derivatives[2 * thread] = sample.gradient[member, output, row]
            derivatives[2 * thread + 1] = sample.curvature[member, output, row]
        cuda.syncthreads()
        for own in count(thread, N_BINS, cuda.blockDim.x):
            gradient, curvature = histogram[2 * own], histogram[2 * own + 1]
            for row in count(0, n_rows, 1):
                if bins[row] == own:
                    gradient += derivatives[2 * row]
                    curvature += derivatives[2 * row + 1]
            histogram[2 * own], histogram[2 * own + 1] = gradient, curvature
        cuda.syncthreads()


@helper
def search(tree: Any, nodes: Any, member: int, candidate: int, sample: Any, work: Any) -> None:
    """For the tree's waiting nodes, one candidate's entries in `work.sums` and `work.cuts`."""
    on_chip = at(cuda.shared.array(_TWO_HISTOGRAMS, np.float32), 0)
    small, large, input = nodes[tree.small], nodes[tree.large], work.candidates[member, candidate]
    _fill(on_chip, small, at(work.rows[member], 0), sample, member, tree.output, input)
    for cell in count(cuda.threadIdx.x, SIZE, cuda.blockDim.x):
        work.sums[member, small.histogram, candidate, cell] = on_chip[cell]
        if tree.n_waiting == 2:
            rest = work.sums[member, large.histogram, candidate, cell] - on_chip[cell]
            work.sums[member, large.histogram, candidate, cell] = on_chip[SIZE + cell] = rest
    cuda.syncthreads()
    for waiting in count(cuda.threadIdx.x, tree.n_waiting, cuda.blockDim.x):
        totals = splits.totals_of(nodes[tree.large if waiting else tree.small])
        histogram, best_cut = at(on_chip, waiting * SIZE), 0
        gradient = curvature = best = ZERO
        for cut in count(0, N_BINS - 1, 1):
            gradient, curvature = gradient + histogram[2 * cut], curvature + histogram[2 * cut + 1]
            best, best_cut = splits.try_cut(best, best_cut, cut, gradient, curvature, totals)
        work.cuts[member, waiting, candidate, 0] = best
        work.cuts[member, waiting, candidate, 1] = best_cut
    cuda.syncthreads()
