"""New sparse dendrites for several members at once, with a thread to a member. See `trees.py`."""

import math
from typing import Any

import numpy as np

from numba_dnm.kernels import splits, trees
from numba_dnm.kernels.cpu import histograms, threads
from numba_dnm.kernels.cpu.compiling import helper, inline_all
from numba_dnm.kernels.cpu.histograms import BLOCK_SIZE
from numba_dnm.kernels.cpu.lanes import LANES
from numba_dnm.kernels.cpu.machine import at, increment
from numba_dnm.kernels.cpu.strips import Pointer
from numba_dnm.kernels.growth import N_BINS, Dendrites, Request, Sample

_CELL_WORK = 10  # a row and an input of a histogram cost about this many synapse steps

inline_all(trees)


@helper
def _size_of(gradient: Pointer, n_rows: int) -> float:
    squares = 0.0
    for row in range(n_rows):
        squares += gradient[row] * gradient[row]
    return math.sqrt(squares)


@helper
def _start_node(node: Any, start: int, end: int, table: Any) -> None:
    _, _, rows, gradients, curvatures = table
    gradient = curvature = 0.0
    for position in range(start, end):
        gradient += gradients[rows[position]]
        curvature += curvatures[rows[position]]
    trees.start_node(node, start, end, gradient, curvature)


@helper
def _partition(node: Any, input: int, table: Any, high: Pointer) -> int:
    """Put a node's low rows before its high ones, each in order, and say where those start."""
    bins, n_inputs, low, _, _ = table
    middle, n_high = node.start, 0
    for position in range(node.start, node.end):
        row = low[position]
        is_high = bins[row * n_inputs + input] > node.cut
        low[middle] = high[n_high] = row
        middle, n_high = middle + 1 - is_high, n_high + is_high
    for position in range(n_high):
        low[middle + position] = high[position]
    return middle


@helper
def _take_out(node: Any, table: Any) -> None:
    """Take a leaf's value out of its rows' gradient."""
    _, _, rows, gradients, curvatures = table
    value = trees.leaf_value(node)
    for position in range(node.start, node.end):
        gradients[rows[position]] += value * curvatures[rows[position]]


@threads.task
def _work(worker: int, job: Any) -> None:
    """Grow trees for one member after another. `histograms.py` says what a `table` is."""
    sample, new, request, taken, all_trees, all_nodes, all_sums, all_rows, vectors = job[:9]
    errors, chosen, nodes = job[9][worker], job[10][worker], all_nodes[worker]
    (n_members, n_rows, n_inputs), (_, tree_size, size) = sample.bins.shape, all_sums.shape
    sums, out = at(all_sums, worker * tree_size * size), at(vectors, worker * vectors.shape[1])
    rows, candidates = at(all_rows, 2 * worker * n_rows), at(chosen, 0)
    while True:
        member = increment(taken, 0)
        if member >= n_members:
            break
        tree, bins = all_trees[member], at(sample.bins, member * n_rows * n_inputs)
        first_row = member * len(errors) * n_rows
        for output in range(len(errors)):
            errors[output] = _size_of(at(sample.gradient, first_row + output * n_rows), n_rows)
        while not tree.is_done:
            trees.start_tree(tree, nodes[0], request, member, errors, sample.chances, chosen)
            gradients = at(sample.gradient, first_row + tree.output * n_rows)
            curvatures = at(sample.curvature, first_row + tree.output * n_rows)
            table = bins, n_inputs, rows, gradients, curvatures
            for row in range(n_rows):
                rows[row] = row
            _start_node(nodes[0], 0, n_rows, table)
            while True:
                histograms.search(tree, nodes, sums, size, table, candidates, out)
                trees.choose_leaf(tree, nodes)
                if tree.leaf < 0:
                    break
                leaf, first = nodes[tree.leaf], 2 * tree.n_splits + 1
                input = candidates[leaf.candidate]
                middle = _partition(leaf, input, table, at(rows, n_rows))
                _start_node(nodes[first], leaf.start, middle, table)
                _start_node(nodes[first + 1], middle, leaf.end, table)
                lane = leaf.candidate // LANES * BLOCK_SIZE + leaf.candidate % LANES
                own_sums = at(sums, leaf.histogram * size + lane)
                synapse = splits.soften(leaf, own_sums, LANES, request.slope_price, tree.key)
                trees.branch(tree, nodes, input, synapse, new, member)
            for index in range(2 * tree.n_splits + 1):
                if not nodes[index].is_split:
                    _take_out(nodes[index], table)
            trees.end_tree(tree, nodes, new, member)
            errors[tree.output] = _size_of(gradients, n_rows)


def grow_dendrites(sample: Sample, request: Request, n_jobs: int | None) -> Dendrites:
    """What is requested, in bins."""
    (n_members, n_outputs, n_rows), n_candidates = sample.gradient.shape, sample.most_candidates
    new, tree_size = Dendrites.empty(sample, request.n_dendrites), request.tree_size
    n_cells = n_candidates * request.n_dendrites * (n_rows / tree_size + N_BINS / 4)
    n_workers = min(n_members, threads.count_workers(n_jobs, _CELL_WORK * n_members * n_cells))
    scratch = (
        np.zeros(n_members, trees.TREE),
        np.zeros((n_workers, 2 * tree_size + 1), trees.NODE),
        np.empty((n_workers, tree_size, -(-n_candidates // LANES) * BLOCK_SIZE), np.float32),
        np.empty((n_workers, 2, n_rows), np.int32),
        np.empty((n_workers, 4 * LANES), np.float32),
        np.empty((n_workers, n_outputs)),
        np.empty((n_workers, n_candidates), np.int64),
    )
    threads.run(_work, n_workers, (sample, new, request, np.zeros(1, np.int64), *scratch))
    return new
