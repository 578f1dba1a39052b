"""How a fit is cut into chunks and tiles, and what a block keeps in its workspace.

A pass over some rows is cut into chunks, one to a block, and a block takes its chunk a tile of rows
at a time. The cuts depend on the fit alone, never on the card or on other fits, so neither changes
the order of a sum.
"""

import itertools
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels.state import FitState, Wiring

THREADS = 256  # in a block
QUAD = 4  # rows that one thread takes through a dendrite together, reading each synapse once
MOST_TILE_ROWS = 160
# The shared memory that any card gives a block, less the driver's part and the tile's row numbers.
CHIP_BYTES = 48 * 1024 - 1024 - 4 * MOST_TILE_ROWS
SPLIT_WORK = 400_000  # synapse steps in a pass that repay splitting it, even on a busy card
CHUNK_WORK = 15_000
# Fits of so many rows come a few at a time, so each spreads even small passes over some blocks.
_MANY_ROWS, _FEW_FITS_CHUNKS = 20_000, 32
_MOST_CHUNKS = 1024
_MOST_SUMS = 1 << 26  # over a fit's chunks; bounds the memory of very wide fits
_FEWEST_CHIP_ROWS = 16
_OFF_CHIP_ROWS = 32
PART_DENDRITES = 16  # the fewest that repay a partial sum
_ROW_WORK = 64  # what a row costs besides its synapses, in synapse steps
_PASS_WORK = 20_000  # what a pass costs besides its rows

# A tile has these values for each row after the dendrites' outputs. Each of them, and each output,
# is summed over the rows by weight, into a tally.
UNIT, LOSS, HIT, N_EXTRAS = range(4)
N_MEANS = 2  # the history has LOSS and HIT, each over UNIT


class Layout(NamedTuple):
    """The workspace starts with the slopes. Pitches are odd, so that no two lanes share a bank.

    The shapes are those on the chip; off it, the lines and x are transposed.
    """

    n_chunks: int
    on_chip: bool  # whether the workspace is in shared memory, else in the card's main memory
    block_work: int  # of an average pass, in synapse steps
    n_sums: int  # for each chunk: the gradient, then the tallies
    tile_rows: int
    row_pitch: int
    input_pitch: int  # 0 in a sparse fit, which keeps no lines
    n_slots: int  # inputs that are gathered
    n_parts: int  # that threads split each membrane's sum into; 0 for a plain sum
    offsets_at: int  # (dendrites, input_pitch), like the slopes
    soma_at: int  # weights and biases, as in `FitState.planes`
    x_at: int  # (slots, row_pitch)
    d_at: int  # (dendrites + N_EXTRAS, row_pitch)
    membranes_at: int  # (outputs + 1, row_pitch); the last holds the rows' weights
    parts_at: int  # (parts, outputs, row_pitch)
    workspace_size: int


class Slots(NamedTuple):
    """A sparse fit's wiring as the kernels take it. Its x has a slot for each input in use."""

    slot_inputs: Array  # each slot's input
    starts: Array
    slots: Array  # each synapse's slot
    dendrites: Array  # each synapse's dendrite

    @classmethod
    def of(cls, wiring: Wiring) -> "Slots":
        is_used = np.bincount(wiring.columns) > 0
        slots = (is_used.cumsum() - 1)[wiring.columns]
        return cls(np.flatnonzero(is_used), wiring.starts, slots, wiring.dendrites)


def plan(fit: FitState) -> Layout:
    """The largest tiles that fit in shared memory, and chunks where a pass is worth sharing."""
    n_dendrites, n_outputs = fit.settings.n_dendrites, fit.settings.n_outputs
    n_slots = len(np.unique(fit.wiring.columns)) if fit.wiring else fit.n_inputs
    n_eval_rows = len(fit.eval_rows.index) if fit.eval_rows else 0
    n_rows = max(fit.settings.batch_size, n_eval_rows // fit.n_batches)
    row_work = fit.n_synapses + n_dendrites * n_outputs + _ROW_WORK
    n_sums = fit.n_parameters + n_dendrites + N_EXTRAS
    n_quads, n_chunks = -(-n_rows // QUAD), 1
    if n_rows * row_work >= SPLIT_WORK:
        n_chunks = n_rows * row_work // CHUNK_WORK
    if len(fit.rows.index) >= _MANY_ROWS and n_quads >= _FEW_FITS_CHUNKS:
        n_chunks = max(n_chunks, _FEW_FITS_CHUNKS)
    chunk_size = n_sums + (n_slots + n_dendrites) * _OFF_CHIP_ROWS * fit.is_sparse
    n_chunks = max(1, min(n_chunks, _MOST_CHUNKS, _MOST_SUMS // chunk_size, n_quads))
    chunk_rows = -(-n_quads // n_chunks) * QUAD

    input_pitch = 0 if fit.is_sparse else n_slots | 1
    idle_threads = THREADS // (n_outputs * min(chunk_rows, _FEWEST_CHIP_ROWS))  # for each membrane
    n_parts = min(idle_threads, n_dendrites // PART_DENDRITES)
    n_parts *= fit.is_sparse and n_parts > 1
    fixed = (n_dendrites * input_pitch, n_dendrites * input_pitch, n_outputs * (n_dendrites + 1))
    per_row = (n_slots, n_dendrites + N_EXTRAS, n_outputs + 1, n_parts * n_outputs)
    chip_rows = (CHIP_BYTES // fit.planes.itemsize - sum(fixed)) // sum(per_row) - 1
    on_chip = chip_rows >= min(chunk_rows, _FEWEST_CHIP_ROWS)
    tile_quads = min(chunk_rows, MOST_TILE_ROWS, chip_rows if on_chip else _OFF_CHIP_ROWS) // QUAD
    round_quads = max(1, THREADS // n_dendrites)  # as many as give each thread one dendrite
    if round_quads < tile_quads < chunk_rows // QUAD:
        tile_quads -= tile_quads % round_quads
    row_pitch = tile_quads * QUAD + 1
    starts = itertools.accumulate([*fixed, *(size * row_pitch for size in per_row)])
    work = chunk_rows * row_work + fit.n_parameters + _PASS_WORK
    sizes = (n_sums, row_pitch - 1, row_pitch, input_pitch, n_slots, n_parts)
    return Layout(n_chunks, on_chip, work, *sizes, *starts)
