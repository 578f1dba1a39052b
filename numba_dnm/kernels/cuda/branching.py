"""A member's next step between two searches of its histograms, with a block to each member.

The first thread takes the decisions of `trees.py`, and all share the loops over the rows. Whatever
decides whether a barrier is reached was written before an earlier one.
"""

import math
from typing import Any

import numpy as np
from numba import cuda

from numba_dnm.kernels import splits, trees
from numba_dnm.kernels.cuda.compiling import helper, share_all
from numba_dnm.kernels.cuda.histograms import bin_of
from numba_dnm.kernels.cuda.indexing import Pointer, at, count
from numba_dnm.kernels.cuda.layout import THREADS

_N_PARTIALS = 2 * (THREADS + 1)

share_all(trees)


@helper
def _own_part(start: int, end: int) -> tuple[int, int]:
    """This thread's run of the positions."""
    size = (end - start + cuda.blockDim.x - 1) // cuda.blockDim.x
    first = start + cuda.threadIdx.x * size
    return min(first, end), min(first + size, end)


@helper
def _add_up(first: float, second: float, partials: Pointer) -> tuple[float, float, float]:
    """The sum of `first` over the threads before this one and over all, and that of `second`."""
    own, last = at(partials, 2 * cuda.threadIdx.x), at(partials, 2 * cuda.blockDim.x)
    cuda.syncthreads()
    own[2], own[3] = first, second
    cuda.syncthreads()
    for column in count(cuda.threadIdx.x, 2, cuda.blockDim.x):
        total = partials[column] = 0.0
        for cell in count(column + 2, 2 * cuda.blockDim.x + 2, 2):
            total += partials[cell]
            partials[cell] = total
    cuda.syncthreads()
    return own[0], last[0], last[1]


@helper
def _start_node(node: Any, start: int, end: int, member: int, output: int, job: Any) -> None:
    sample, _, _, work, partials = job
    rows, derivatives = at(work.rows[member], 0), _derivatives(sample, member, output)
    first, stop = _own_part(start, end)
    gradient = curvature = np.float64(0)
    for position in count(first, stop, 1):
        gradient += derivatives[0][rows[position]]
        curvature += derivatives[1][rows[position]]
    totals = _add_up(gradient, curvature, partials)
    if cuda.threadIdx.x == 0:
        trees.start_node(node, start, end, totals[1], totals[2])


@helper
def _derivatives(sample: Any, member: int, output: int) -> tuple[Pointer, Pointer]:
    return at(sample.gradient[member, output], 0), at(sample.curvature[member, output], 0)


@helper
def _partition(leaf: Any, input: int, member: int, job: Any) -> int:
    """Put a leaf's low rows before its high ones, each in order, and say where those start."""
    sample, _, _, work, partials = job
    rows, spare = at(work.rows[member], 0), at(work.spare_rows[member], 0)
    (first, stop), n_low = _own_part(leaf.start, leaf.end), 0
    for position in count(first, stop, 1):
        spare[position] = rows[position]
        n_low += int(bin_of(sample, member, rows[position], input) <= leaf.cut)
    low_before, all_low, _ = _add_up(float(n_low), 0.0, partials)
    low, middle = leaf.start + int(low_before), leaf.start + int(all_low)
    high = middle + first - low
    for position in count(first, stop, 1):
        is_high = int(bin_of(sample, member, spare[position], input) > leaf.cut)
        rows[high if is_high else low] = spare[position]
        low, high = low + 1 - is_high, high + is_high
    cuda.syncthreads()
    return int(middle)


@helper
def _split_leaf(tree: Any, nodes: Any, member: int, job: Any) -> None:
    _, request, new, work, _ = job
    leaf, first = nodes[tree.leaf], 2 * tree.n_splits + 1
    input = work.candidates[member, leaf.candidate]
    middle = _partition(leaf, input, member, job)
    _start_node(nodes[first], leaf.start, middle, member, tree.output, job)
    _start_node(nodes[first + 1], middle, leaf.end, member, tree.output, job)
    if cuda.threadIdx.x == 0:
        sums = at(work.sums[member, leaf.histogram, leaf.candidate], 0)
        synapse = splits.soften(leaf, sums, 1, request.slope_price, tree.key)
        trees.branch(tree, nodes, input, synapse, new, member)


@helper
def _end_tree(tree: Any, nodes: Any, member: int, job: Any) -> None:
    """Take the leaves' values out of the gradient, and measure what is left."""
    sample, _, new, work, partials = job
    rows, squares = at(work.rows[member], 0), np.float64(0)
    gradient, curvature = _derivatives(sample, member, tree.output)
    for index in count(0, 2 * tree.n_splits + 1, 1):
        node = nodes[index]
        if not node.is_split:
            value = trees.leaf_value(node)
            for position in count(node.start + cuda.threadIdx.x, node.end, cuda.blockDim.x):
                row = rows[position]
                gradient[row] += value * curvature[row]
                squares += gradient[row] * gradient[row]
    total = _add_up(squares, 0.0, partials)[1]
    if cuda.threadIdx.x == 0:
        work.errors[member, tree.output] = math.sqrt(total)
        trees.end_tree(tree, nodes, new, member)


@helper
def _start_tree(tree: Any, nodes: Any, member: int, job: Any) -> None:
    sample, request, _, work, _ = job
    rows, n_rows = at(work.rows[member], 0), work.rows.shape[1]
    if cuda.threadIdx.x == 0:
        errors, chosen = work.errors[member], work.candidates[member]
        trees.start_tree(tree, nodes[0], request, member, errors, sample.chances, chosen)
    for row in count(cuda.threadIdx.x, n_rows, cuda.blockDim.x):
        rows[row] = row
    cuda.syncthreads()
    _start_node(nodes[0], 0, n_rows, member, tree.output, job)


@helper
def advance(tree: Any, nodes: Any, member: int, arguments: Any) -> None:
    """Take in the search's results, then split a leaf, or go on to the next tree."""
    sample, request, new, work = arguments
    job = sample, request, new, work, at(cuda.shared.array(_N_PARTIALS, np.float64), 0)
    if tree.has_started:
        if cuda.threadIdx.x == 0:
            cuts = work.cuts[member]
            for waiting in count(0, tree.n_waiting, 1):
                node = nodes[tree.large if waiting else tree.small]
                totals = splits.totals_of(node)
                for c in count(0, tree.n_candidates, 1):
                    splits.offer(node, c, cuts[waiting, c, 0], cuts[waiting, c, 1], totals)
            trees.choose_leaf(tree, nodes)
        cuda.syncthreads()
        if tree.leaf >= 0:
            _split_leaf(tree, nodes, member, job)
            return
        _end_tree(tree, nodes, member, job)
    cuda.syncthreads()
    if not tree.is_done:
        _start_tree(tree, nodes, member, job)
