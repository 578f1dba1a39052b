"""Trees, each grown on what the earlier ones left of the loss's gradient, as new sparse dendrites.

A tree only proposes them. Each split becomes one dendrite: a synapse for every turn on the way to
one of its sides. A synapse and its mirror image add up to 1, so the other side is the parent less
that dendrite, and the dendrites together give exactly the tree with its splits made soft.

These are the decisions, which both devices compile. Each has its own loops over the rows.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from numba_dnm._util.types import Array
from numba_dnm.kernels.growth import MOST_SYNAPSES
from numba_dnm.kernels.schedule import random_bits
from numba_dnm.kernels.splits import newton_step, uniform

_SHRINKAGE = 0.5  # of a leaf's Newton step; training does the rest
_SPARE_TREES = 8  # since a tree may find no split

NODE = np.dtype(
    [
        *((name, np.int64) for name in ("parent", "depth", "start", "end", "histogram", "key")),
        ("gradient", np.float64),
        ("curvature", np.float64),
        # The synapse that leads here from the parent. `dendrite` is this node's or its sibling's.
        *((name, np.int64) for name in ("input", "dendrite", "is_dendrite")),
        ("slope", np.float64),
        ("threshold", np.float64),
        # The best split, while the node is a leaf. `cut` is the last bin on the low side.
        *((name, np.int64) for name in ("candidate", "cut", "is_split")),
        ("gain", np.float64),
    ],
    align=True,
)
# A member's latest tree. The first `n_waiting` of the nodes `small` and `large` need a split found;
# the large one's histogram is its parent's less the small one's.
TREE = np.dtype(
    [
        (name, np.int64)
        for names in (
            ("n_earlier_trees", "n_earlier_dendrites", "has_started", "is_done"),
            ("key", "output", "n_candidates", "deepest", "most_splits"),
            ("n_splits", "leaf", "n_waiting", "small", "large"),
        )
        for name in names
    ],
    align=True,
)


@register_jitable
def start_tree(
    tree: Any, root: Any, request: Any, member: int, errors: Array, chances: Array, chosen: Array
) -> None:
    """Draw a depth, an output in proportion to its error, and candidate inputs into `chosen`."""
    key, left = random_bits(request.seeds[member], tree.n_earlier_trees), 0.0
    for output in range(len(errors)):
        left += errors[output]
    left *= uniform(random_bits(key, 3), 0)
    for output in range(len(errors)):
        tree.output, left = output, left - errors[output]
        if left < 0:
            break
    inputs_key, count = random_bits(key, 4), 0
    n_inputs = chances.shape[1]
    first = random_bits(inputs_key, n_inputs)
    for step in range(n_inputs):
        i = (first + step) % n_inputs
        if count < len(chosen) and uniform(inputs_key, i) < chances[member, i]:
            chosen[count] = i
            count += 1
    tree.has_started, tree.key, tree.n_candidates = 1, key, count
    tree.most_splits = min(request.tree_size, request.n_dendrites - tree.n_earlier_dendrites)
    tree.deepest = min(MOST_SYNAPSES, 1 + random_bits(key, 0) % (MOST_SYNAPSES + 1))
    tree.n_splits, tree.n_waiting, tree.small = 0, 1, 0
    root.key, root.depth, root.histogram = key, 0, 0


@register_jitable
def start_node(node: Any, start: int, end: int, gradient: float, curvature: float) -> None:
    node.start, node.end, node.gradient, node.curvature = start, end, gradient, curvature
    node.gain, node.is_split = 0, 0


@register_jitable
def choose_leaf(tree: Any, nodes: Array) -> None:
    """Set `tree.leaf` to the one to split next, or to -1 if the tree is finished."""
    best = 0
    for index in range(2 * tree.n_splits + 1):
        best = index if nodes[index].gain > nodes[best].gain else best
    tree.leaf, tree.n_waiting = -1, 0
    if tree.n_splits < tree.most_splits and nodes[best].gain > 0:
        tree.leaf, tree.key = best, random_bits(tree.key, 1)


@register_jitable
def _write_dendrite(nodes: Array, index: int, new: Any, member: int) -> None:
    """The synapses on the way to a node, but for those that a later one on their side implies."""
    j, length = nodes[index].dendrite, 0
    inputs, slopes = new.inputs[member, j], new.slopes[member, j]
    while index:
        node, is_implied = nodes[index], False
        for later in range(length):
            is_implied |= inputs[later] == node.input and slopes[later] * node.slope > 0
        if not is_implied:
            inputs[length], slopes[length] = node.input, node.slope
            new.thresholds[member, j, length] = node.threshold
            length += 1
        index = node.parent
    new.lengths[member, j] = length


@register_jitable
def branch(
    tree: Any, nodes: Array, input: int, synapse: tuple[float, float], new: Any, member: int
) -> None:
    """Split the chosen leaf, once the next two nodes are started with its low and its high rows."""
    first, (threshold, slope) = 2 * tree.n_splits + 1, synapse
    parent, low, high = nodes[tree.leaf], nodes[first], nodes[first + 1]
    parent.gain, parent.is_split = 0, 1
    low.parent = high.parent = tree.leaf
    low.depth = high.depth = parent.depth + 1
    low.dendrite = high.dendrite = tree.n_earlier_dendrites + tree.n_splits
    low.input = high.input = input
    low.threshold = high.threshold = threshold
    low.slope, high.slope = -slope, slope
    high.is_dendrite = high.gradient * newton_step(high) < low.gradient * newton_step(low)
    low.is_dendrite = 1 - high.is_dendrite
    _write_dendrite(nodes, first + high.is_dendrite, new, member)
    tree.n_splits += 1
    if low.depth < tree.deepest and tree.n_splits < tree.most_splits:
        low_is_smaller = int(2 * low.end < parent.start + parent.end)
        tree.small, tree.large = first + 1 - low_is_smaller, first + low_is_smaller
        small, large = nodes[tree.small], nodes[tree.large]
        small.histogram, large.histogram = tree.n_splits, parent.histogram
        small.key = random_bits(tree.key, 2)
        large.key = tree.key = random_bits(small.key, 2)
        tree.n_waiting = 2


@register_jitable
def leaf_value(node: Any) -> float:
    """Each of the leaf's rows has this times its curvature added to its gradient."""
    return _SHRINKAGE * newton_step(node)


@register_jitable
def end_tree(tree: Any, nodes: Array, new: Any, member: int) -> None:
    """Give the leaves' values to the dendrites' weights, and what is left to the bias."""
    weights, bias = new.soma_weights[member, tree.output], 0.0
    for index in range(2 * tree.n_splits + 1):
        node = nodes[index]
        if node.is_split:
            continue
        value = leaf_value(node)
        while node.depth and not node.is_dendrite:
            weights[node.dendrite] -= value
            node = nodes[node.parent]
        if node.depth:
            weights[node.dendrite] += value
        else:
            bias += value
    new.soma_bias[member, tree.output] += bias
    tree.n_earlier_trees += 1
    tree.n_earlier_dendrites += tree.n_splits
    most_trees = len(weights) + _SPARE_TREES
    tree.is_done = tree.n_earlier_dendrites == len(weights) or tree.n_earlier_trees == most_trees
