"""How a fit is cut into chunks and tiles, and what a worker keeps in its workspace.

A pass over some rows is cut into chunks, one to a thread, and a thread takes its chunk a tile of
strips at a time. The cuts depend on the fit alone, so the thread count changes no bit.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels.cpu import few_rows
from numba_dnm.kernels.cpu.lanes import BLOCK, LANES
from numba_dnm.kernels.cpu.sparse_tiles import QUAD
from numba_dnm.kernels.state import FitState, padded

_ROW_WORK = 64  # what a row costs besides its synapses, in synapse steps
_CHUNK_WORK = 100_000  # the least that repays handing a chunk to another thread
_MOST_CHUNKS = 64
_SUM_ROWS = 64  # one thread adds up the chunks, and each from a far core costs about as many rows
MOST_STRIPS = 8  # in a tile
# What the backward pass reads again should lie well within the L2 cache. A pair of strips may take
# more of it, since it halves the sums across lanes.
_TILE_BYTES, _PAIR_BYTES = 3 << 16, 1 << 19

# A chunk's tallies, followed by one for each dendrite's output.
LOSS_SUM, HIT_SUM, WEIGHT_SUM, N_TALLIES = range(4)


class Layout(NamedTuple):
    """The workspace starts with the slopes. Shapes are in vectors, but for those of the lines."""

    n_chunks: int
    n_strips: int  # in a tile
    chunk_work: int  # in synapse steps
    tally_size: int
    by_row: bool  # whether batches take the passes of `few_rows.py`
    keeps_rows: bool  # whether each pass is the same one, and a chunk of it fits in one tile
    n_slots: int  # inputs that are gathered
    x_pitch: int  # from one strip of x to the next
    offsets_at: int  # a number for each synapse, like the slopes
    targets_at: int  # (strips, targets)
    weights_at: int  # (strips,)
    activity_at: int  # (dendrites,); sparse: only a number for each
    x_at: int  # (strips, slots)
    d_at: int  # (strips, dendrites); sparse: (dendrites, strips)
    shared_at: int  # (strips, dendrites); sparse: none
    membranes_at: int  # (strips, outputs)
    closures_at: int  # (strips, dendrites, inputs) and a spare, for reading in pairs; sparse: none
    workspace_size: int


class Slots(NamedTuple):
    """Where a sparse fit's x holds the inputs. It has only the blocks of them that are in use."""

    slot_inputs: Array  # each slot's input
    slots: Array  # each synapse's slot


def assign_slots(columns: Array, n_inputs: int) -> Slots:
    if n_inputs < BLOCK:
        return Slots(np.arange(n_inputs), columns)
    blocks = columns // BLOCK
    is_used = np.bincount(blocks) > 0
    firsts = np.minimum(np.flatnonzero(is_used) * BLOCK, n_inputs - BLOCK)  # the last overlaps
    ranks = (is_used.cumsum() - 1)[blocks]
    return Slots(
        (firsts[:, None] + np.arange(BLOCK)).ravel(), ranks * BLOCK + columns - firsts[ranks]
    )


def plan(fit: FitState, n_slots: int) -> Layout:
    """Chunks where a pass is worth sharing, and the largest tiles that stay in the cache."""
    settings, is_dense = fit.settings, not fit.is_sparse
    n_dendrites, n_outputs = settings.n_dendrites, settings.n_outputs
    row_work = fit.n_synapses + n_dendrites * n_outputs // 2 + _ROW_WORK
    n_chunks = _count_chunks(fit, row_work)
    chunk_strips = -(-settings.batch_size // (n_chunks * LANES))
    strip_bytes = (fit.n_synapses if is_dense else n_outputs) * LANES * fit.planes.itemsize
    least = 2 if 2 * strip_bytes <= _PAIR_BYTES else 1
    n_strips = min(chunk_strips, MOST_STRIPS, max(least, _TILE_BYTES // strip_bytes))
    n_eval_rows = len(fit.eval_rows.index) // (fit.n_passes * n_chunks) if fit.eval_rows else 0
    tile = n_strips * LANES
    x_pitch = (n_slots if is_dense else n_slots | 1) * LANES  # odd, to spread over the cache's sets
    sizes = {
        "offsets": fit.theta_start,
        "targets": fit.n_targets * tile,
        "weights": tile,
        "activity": n_dendrites * LANES if is_dense else padded(n_dendrites),
        "x": n_strips * x_pitch,
        "d": (n_dendrites if is_dense else n_dendrites + QUAD - 1) * tile,
        "shared": n_dendrites * tile * is_dense,
        "membranes": n_outputs * tile,
        "closures": (fit.n_synapses * tile + LANES) * is_dense,
    }
    *starts, end = itertools.accumulate(sizes.values(), initial=fit.theta_start)
    return Layout(
        n_chunks=n_chunks,
        n_strips=n_strips,
        chunk_work=(chunk_strips * LANES + n_eval_rows) * row_work,
        tally_size=padded(N_TALLIES + n_dendrites),
        by_row=is_dense and few_rows.is_faster(settings.batch_size, fit.n_inputs),
        keeps_rows=fit.n_passes == 1 and n_strips == chunk_strips,
        n_slots=n_slots,
        x_pitch=x_pitch,
        workspace_size=end,
        **{f"{name}_at": start for name, start in zip(sizes, starts, strict=True)},
    )


def _count_chunks(fit: FitState, row_work: int) -> int:
    """A power of two, which shares out evenly."""
    n_rows = fit.settings.batch_size
    most = min(
        n_rows / (LANES * (MOST_STRIPS if fit.is_sparse else 4)),
        n_rows * row_work / _CHUNK_WORK,
        math.sqrt(n_rows / _SUM_ROWS),
    )
    if fit.n_batches == 1 and not fit.is_sparse and n_rows > 3 * LANES and most > 0.5:
        most = max(most, 2)  # such a fit often runs alone, where even a small half repays a thread
    return 1 << max(min(int(most), _MOST_CHUNKS), 1).bit_length() - 1
