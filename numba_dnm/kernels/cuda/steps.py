"""The training kernels: passes over a fit's rows, and the update after each.

An epoch is a pass for each batch, then one over the evaluation rows if there are any; a turn counts
passes. A fit of one chunk stays in its block, which runs many passes and updates in one launch. A
fit of several takes two phases a pass (see `phases.py`): blocks sum a chunk each, and then add the
chunks in order and update. No sum uses atomics, so a seed repeats.

Whatever decides whether a barrier is reached comes from the fit's record and its turns, which no
kernel writes, so all threads agree on it.
"""

import functools
from typing import Any

import numpy as np
from numba import cuda

from numba_dnm.kernels import schedule
from numba_dnm.kernels.cuda import losses, synapses, tiles, updates
from numba_dnm.kernels.cuda.compiling import Kernel, helper, kernel
from numba_dnm.kernels.cuda.indexing import at, count
from numba_dnm.kernels.cuda.layout import MOST_TILE_ROWS, QUAD
from numba_dnm.kernels.cuda.phases import Phased
from numba_dnm.kernels.equations import ZERO


@helper
def _sum_chunk(
    fit: Any,
    turn: int,
    chunk: int,
    order: tuple[int, int],
    is_first: bool,
    on_chip: bool,
    sparse: bool,
    arenas: tuple[Any, Any, Any],
) -> None:
    """Sum one chunk of a pass: its tallies, and in training its gradient."""
    memory, tables, indices = at(arenas[0], 0), at(arenas[1], 0), at(arenas[2], 0)
    if on_chip:
        work = at(cuda.shared.array(0, arenas[0].dtype), 0)
    else:
        work = at(memory, fit.workspaces + chunk * fit.workspace_size)
    rows = at(cuda.shared.array(MOST_TILE_ROWS, np.uint32), 0)
    epoch, batch = divmod(turn, fit.n_passes)
    training = batch < fit.n_batches
    source, first, n_pass_rows = 1, 0, fit.n_rows[1]
    if training:
        source, first = 0, batch * fit.batch_size
        n_pass_rows = min(fit.batch_size, fit.n_rows[0] - first)
    start, stride = order if training else (0, 1)
    start += first * stride
    share = (n_pass_rows + fit.n_chunks - 1) // fit.n_chunks
    position, end = chunk * share, min(n_pass_rows, (chunk + 1) * share)
    # A small whole-batch fit reads its table once a launch.
    one_tile = fit.n_passes == 1 and fit.n_chunks == 1 and n_pass_rows <= fit.tile_rows
    fetch = is_first or not one_tile or fit.shuffle != 0 or fit.noise > ZERO

    sums = at(memory, fit.sums + chunk * fit.n_sums)
    for item in count(cuda.threadIdx.x, fit.n_sums, cuda.blockDim.x):
        sums[item] = ZERO
    values, wiring = at(memory, fit.planes), at(indices, fit.wiring)
    step = epoch * fit.n_batches + batch
    if not sparse:
        synapses.load_lines(work, values, fit, on_chip)
    tiles.load_soma(work, values, fit)
    while position < end:
        n_rows = min(fit.tile_rows, end - position)
        if fetch:
            for row in count(cuda.threadIdx.x, tiles.n_quads(n_rows) * QUAD, cuda.blockDim.x):
                entry = (start + (position + row) * stride) % fit.n_rows[source]
                rows[row] = indices[fit.index[source] + entry]
            cuda.syncthreads()
            tiles.gather(
                work, at(tables, fit.inputs[source]), wiring, rows, n_rows, fit, on_chip, sparse
            )
            if training and fit.noise > ZERO:
                cuda.syncthreads()
                tiles.add_noise(work, memory, wiring, step, position, n_rows, fit, on_chip, sparse)
        cuda.syncthreads()
        synapses.forward(work, (values, wiring), n_rows, fit, on_chip, sparse)
        cuda.syncthreads()
        if sparse and training and fit.dendrite_noise > ZERO:
            tiles.add_dendrite_noise(work, memory, step, position, n_rows, fit)
            cuda.syncthreads()
        if sparse and fit.n_parts:
            tiles.sum_parts(work, n_rows, fit)
            cuda.syncthreads()
            tiles.join_parts(work, n_rows, fit)
        else:
            tiles.membranes_forward(work, n_rows, fit)
        cuda.syncthreads()
        targets, weights = at(memory, fit.target[source]), at(memory, fit.weight[source])
        losses.evaluate_loss(work, targets, weights, rows, n_rows, n_pass_rows, fit, sparse)
        cuda.syncthreads()
        tiles.sum_over_rows(sums, work, n_rows, fit)
        if training:
            cuda.syncthreads()
            tiles.membranes_backward(work, n_rows, fit)
            cuda.syncthreads()
            synapses.backward(sums, work, (values, wiring), n_rows, fit, on_chip, sparse)
        position += n_rows


# `turns` has each fit's first turn and its stop. `pieces` has a row for each block's worth of work:
# the number of a fit and one of its chunks, or after the `n_chunks` of those, a part of its sums.


def _whole_kernel(on_chip: bool, sparse: bool) -> Kernel:
    def train_whole(fits: Any, turns: Any, pieces: Any, arenas: Any) -> None:
        number = pieces[cuda.blockIdx.x, 0]
        fit, first, order = fits[number], turns[number, 0], (0, 1)
        for turn in count(first, turns[number, 1], 1):
            if fit.shuffle and (turn == first or turn % fit.n_passes == 0):
                order = schedule.epoch_order(fit.seed, turn // fit.n_passes, fit.n_rows[0])
            _sum_chunk(fit, turn, 0, order, turn == first, on_chip, sparse, arenas)
            cuda.syncthreads()
            updates.finish_pass(fit, turn, 0, fit.n_sums, sparse, at(arenas[0], 0))
            cuda.syncthreads()

    return kernel(train_whole, n_resident=_N_RESIDENT[on_chip, sparse])


def _split_kernel(on_chip: bool, sparse: bool, has_barrier: bool) -> Kernel:
    def train_split(
        first_phase: int,
        end_phase: int,
        fits: Any,
        turns: Any,
        pieces: Any,
        n_chunks: int,
        arenas: Any,
    ) -> None:
        for phase in count(first_phase, end_phase, 1):
            is_update = phase % 2 == 1
            first_piece, end_piece = (n_chunks, len(pieces)) if is_update else (0, n_chunks)
            for piece in count(first_piece + cuda.blockIdx.x, end_piece, cuda.gridDim.x):
                number, index = pieces[piece, 0], pieces[piece, 1]
                fit, turn, order = fits[number], turns[number, 0] + phase // 2, (0, 1)
                if turn >= turns[number, 1]:
                    continue
                if is_update:
                    first = index * cuda.blockDim.x
                    end = min(first + cuda.blockDim.x, fit.n_sums)
                    updates.finish_pass(fit, turn, first, end, sparse, at(arenas[0], 0))
                    continue
                if fit.shuffle:
                    order = schedule.epoch_order(fit.seed, turn // fit.n_passes, fit.n_rows[0])
                _sum_chunk(fit, turn, index, order, True, on_chip, sparse, arenas)
                cuda.syncthreads()
            if has_barrier:
                cuda.cg.this_grid().sync()

    return kernel(train_split, n_resident=_N_RESIDENT[on_chip, sparse])


# Each kind of fit, by whether it is on the chip and whether it is sparse, has kernels of its own,
# so that none pays in registers for the others' code.
_N_RESIDENT = {
    (True, False): (3, 2),
    (False, False): (2, 2),
    (True, True): (2, 2),
    (False, True): (2, 1),
}
WHOLE = {kind: _whole_kernel(*kind) for kind in _N_RESIDENT}
SPLIT = {kind: Phased(functools.partial(_split_kernel, *kind)) for kind in _N_RESIDENT}
