"""New sparse dendrites on a GPU. Branching and searching take turns, for all members at once."""

import math
from typing import Any, NamedTuple, cast

import numpy as np
from numba import cuda

from numba_dnm.kernels import trees
from numba_dnm.kernels.cuda import branching, histograms, memory
from numba_dnm.kernels.cuda.compiling import Kernel, kernel
from numba_dnm.kernels.cuda.indexing import count, split
from numba_dnm.kernels.cuda.phases import Phased
from numba_dnm.kernels.growth import Dendrites, Request, Sample

_MOST_TURNS = 512  # between two returns to Python, for Ctrl-C's sake


class Work(NamedTuple):
    """Scratch arrays, each with a leading axis for the members."""

    errors: Any  # (outputs,): the size of each one's gradient
    sums: Any  # (tree_size, candidates, histograms.SIZE)
    cuts: Any  # (waiting nodes, candidates, 2): the best gain, and its cut
    candidates: Any
    rows: Any  # each node's are a run of these
    spare_rows: Any


def _growth_kernel(has_barrier: bool) -> Kernel:
    def grow(first_phase: int, end_phase: int, all_trees: Any, nodes: Any, job: Any) -> None:
        sample, _, _, work = job
        n_members, width = work.candidates.shape
        for phase in count(first_phase, end_phase, 1):
            if phase % 2 == 0:
                for member in count(cuda.blockIdx.x, n_members, cuda.gridDim.x):
                    if not all_trees[member].is_done:
                        branching.advance(all_trees[member], nodes[member], member, job)
            else:
                for piece in count(cuda.blockIdx.x, n_members * width, cuda.gridDim.x):
                    candidate, member = split(piece, n_members)
                    tree = all_trees[member]
                    if tree.n_waiting and candidate < tree.n_candidates:
                        histograms.search(tree, nodes[member], member, candidate, sample, work)
            if has_barrier:
                cuda.cg.this_grid().sync()

    return kernel(grow, n_resident=(2, 2))


GROW = Phased(_growth_kernel)


class Grower:
    """A request on the card. The host's sample stays as it is."""

    def __init__(self, sample: Sample, request: Request) -> None:
        (n_members, _, n_rows), width = sample.gradient.shape, sample.most_candidates
        sums_shape = n_members, request.tree_size, width, histograms.SIZE
        n_numbers = math.prod(sums_shape) + 2 * n_members * n_rows
        memory.require(sum(part.nbytes for part in sample) + 4 * n_numbers, "growing dendrites")
        words = np.append(sample.bins, np.zeros(-sample.bins.size % 4, np.uint8)).view(np.uint32)
        self.work = Work(
            errors=cuda.to_device(np.sqrt(np.square(sample.gradient).sum(axis=2, dtype=float))),
            sums=cuda.device_array(sums_shape, np.float32),
            cuts=cuda.device_array((n_members, 2, width, 2), np.float32),
            candidates=cuda.device_array((n_members, width), np.int64),
            rows=cuda.device_array((n_members, n_rows), np.int32),
            spare_rows=cuda.device_array((n_members, n_rows), np.int32),
        )
        self.new = Dendrites(*map(cuda.to_device, Dendrites.empty(sample, request.n_dendrites)))
        self.trees = cuda.to_device(np.zeros(n_members, trees.TREE))
        self.nodes = cuda.to_device(np.zeros((n_members, 2 * request.tree_size + 1), trees.NODE))
        self._sample = Sample(*map(cuda.to_device, (words, *sample[1:])))
        self._request = request._replace(seeds=cuda.to_device(request.seeds))

    def run(self, n_turns: int) -> None:
        """In a turn, each member splits a leaf or starts a tree, and its new nodes are searched."""
        job = self._sample, self._request, self.new, self.work
        sizes = 2 * n_turns, self.work.candidates.size, 0
        GROW.run(np.dtype(np.float32), *sizes, self.trees, self.nodes, job)


def grow_dendrites(sample: Sample, request: Request, n_jobs: int | None) -> Dendrites:
    """What is requested, in bins."""
    grower, progress = Grower(sample, request), np.zeros(1, trees.TREE)
    while not progress["is_done"].all():
        n_grown = progress["n_earlier_dendrites"] + progress["n_splits"]
        n_left = max(0, request.n_dendrites - int(n_grown.min()))
        grower.run(min(_MOST_TURNS, n_left + n_left // request.tree_size + 2))
        progress = grower.trees.copy_to_host()
    return Dendrites(*(cast(Any, part).copy_to_host() for part in grower.new))
