"""Advance a batch of fits on a GPU, in launches short enough for Ctrl-C."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import cuda

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array
from numba_dnm.kernels import schedule, state
from numba_dnm.kernels.cuda import layout, memory, steps
from numba_dnm.kernels.cuda.compiling import launcher
from numba_dnm.kernels.cuda.layout import Layout, Slots
from numba_dnm.kernels.cuda.mirror import REGIONS, Mirror
from numba_dnm.kernels.state import FitState, Rows

_ROUND_SECONDS = 0.2  # between two returns to Python
_FIRST_ROUND_WORK = 20_000_000  # synapse steps for each block, until the card's speed is known
_BLOCKS_AT_ONCE = 64  # a middling card's; it need only rank one round against another

_SCRATCH = ("sums", "workspaces", "draws", "wiring")


def record_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """What the kernels know of a fit."""
    return np.dtype(
        [
            *(
                (name, dtype if kind is np.float64 else kind)
                for name, kind in state.SETTINGS_FIELDS
            ),
            *((name, np.int64) for name in (*state.SIZE_FIELDS, *Layout._fields)),
            *((name, np.int64) for name in (*REGIONS, *_SCRATCH)),
            *((name, np.int64, 2) for name in (*Rows._fields, "n_rows")),  # training, evaluation
        ],
        align=True,
    )


class _Grid(NamedTuple):
    """Fits that share a launch."""

    members: Array  # a mask over the fits
    kind: tuple[bool, bool]  # on the chip, and sparse
    pieces: Any  # on the card: see `steps.py`
    n_chunks: int
    n_parts: int  # 0 for fits that stay in one block
    shared_bytes: int


class CudaBatch:
    """The `Batch` of `state.py`.

    The tables of inputs go to the card once in a job. Each round brings back only new history.
    """

    device = "cuda"

    def __init__(self, fits: Sequence[FitState], n_jobs: int | None) -> None:
        self._fits, self._dtype = fits, fits[0].planes.dtype
        numbers, indices = memory.Arena(self._dtype), memory.Arena(np.int64)
        row_sets = [(fit.rows, fit.eval_rows or fit.rows) for fit in fits]
        tables = memory.arena_of([rows.inputs for pair in row_sets for rows in pair])
        self._mirror = Mirror(fits, numbers, indices)
        held = [_hold_rows(pair, tables, numbers, indices) for pair in row_sets]
        draws = numbers.hold(schedule.noise_table(self._dtype))
        records = []
        for fit, offsets, rows in zip(fits, self._mirror.offsets, held, strict=True):
            plan = layout.plan(fit)
            off_chip_size = 0 if plan.on_chip else plan.n_chunks * plan.workspace_size
            scratch = {
                "sums": numbers.reserve(plan.n_chunks * plan.n_sums),
                "workspaces": numbers.reserve(off_chip_size),
                "draws": draws,
                "wiring": indices.hold(np.concatenate(Slots.of(fit.wiring))) if fit.wiring else 0,
            }
            records.append(fit.fields() | plan._asdict() | offsets | rows | scratch)
        self._records = state.as_records(records, record_type(self._dtype))
        self._settings = [fit.settings for fit in fits]

        memory.require(tables.n_bytes + numbers.n_bytes + indices.n_bytes, "training")
        for arena in (tables, numbers, indices):
            arena.allocate()
        self._arenas = numbers.on_card, tables.on_card, indices.on_card
        self._card_records = cuda.to_device(self._records)
        self._card_turns = cuda.device_array((len(fits), 2), np.int64)
        self._grids = _make_grids(self._records, self._dtype)
        self._round_work = float(_FIRST_ROUND_WORK)

    def advance(self, stops: Sequence[int], tick: Callable[[], None], lazy: bool = False) -> None:
        records = self._records
        turns = state.passes_after([fit.step for fit in self._fits], records)
        last_turns = np.maximum(state.passes_after(stops, records), turns)
        moving = np.flatnonzero(turns < last_turns).tolist()
        if not moving:
            return
        for number, fit in enumerate(self._fits):
            if fit.settings is not self._settings[number]:
                self._settings[number] = fit.settings
                records[list(fit.settings._fields)][number] = fit.settings
                self._card_records[number : number + 1].copy_to_device(records[number : number + 1])
        self._mirror.send(moving)
        while (turns < last_turns).any():
            turns = self._run_round(turns, last_turns)
            self._mirror.fetch_progress(state.steps_after(turns, records))
            tick()
        if lazy:
            finished = [n for n in moving if self._fits[n].step >= self._fits[n].last_step]
            self._mirror.fetch_planes(finished, state.VALUE + 1)
        else:
            self._mirror.fetch_planes(moving)

    def _run_round(self, turns: Array, last_turns: Array) -> Array:
        """Take each fit some passes on, and learn from the time how many to take next."""
        records = self._records
        n_laps = max(1, int(self._round_work / self._work_of(turns < last_turns)))
        stops: Array = np.minimum(last_turns, turns + n_laps)
        # A step that ends an epoch includes its evaluation pass.
        stops += stops % records["n_passes"] == records["n_batches"]
        laps = stops - turns
        started = time.perf_counter()
        self._card_turns.copy_to_device(np.column_stack([turns, stops]))
        for grid in self._grids:
            if n_laps := int(laps[grid.members].max()):
                self._launch(grid, n_laps)
        cuda.synchronize()
        speed = self._work_of(laps) / (time.perf_counter() - started)
        self._round_work = min(speed * _ROUND_SECONDS, 8 * self._round_work)
        return stops

    def _work_of(self, laps: Array) -> float:
        """Roughly the synapse steps that run one after another when each fit takes its `laps`."""
        work = laps * self._records["block_work"].astype(float)
        return float(work.max() + work @ self._records["n_chunks"] / _BLOCKS_AT_ONCE)

    def _launch(self, grid: _Grid, n_laps: int) -> None:
        fits = self._card_records, self._card_turns, grid.pieces
        if grid.n_parts:
            sizes = 2 * n_laps, max(grid.n_chunks, grid.n_parts), grid.shared_bytes
            steps.SPLIT[grid.kind].run(self._dtype, *sizes, *fits, grid.n_chunks, self._arenas)
        else:
            compiled = steps.WHOLE[grid.kind][self._dtype]
            launcher(compiled, grid.n_chunks, grid.shared_bytes)(*fits, self._arenas)


def _pieces(counts: Array) -> Array:
    """A row for each of every fit's `counts` pieces: the fit's number, and the piece's own."""
    numbers = np.repeat(np.arange(len(counts)), counts)
    within = np.arange(len(numbers)) - (counts.cumsum() - counts)[numbers]
    return np.column_stack([numbers, within])


def _make_grids(records: Array, dtype: np.dtype[Any]) -> list[_Grid]:
    grids, n_chunks = [], records["n_chunks"]
    for (on_chip, sparse), is_split in itertools.product(steps.WHOLE, (False, True)):
        members = (records["on_chip"] == on_chip) & (records["is_sparse"] == sparse)
        members &= (n_chunks > 1) == is_split
        if members.any():
            chunks = _pieces(members * n_chunks)
            parts = _pieces(is_split * members * -(-records["n_sums"] // layout.THREADS))
            pieces = cuda.to_device(np.vstack([chunks, parts])), len(chunks), len(parts)
            n_bytes = on_chip * int(records["workspace_size"][members].max()) * dtype.itemsize
            grids.append(_Grid(members, (on_chip, sparse), *pieces, n_bytes))
    return grids


def _hold_rows(
    row_sets: tuple[Rows, Rows], tables: memory.Arena, numbers: memory.Arena, indices: memory.Arena
) -> dict[str, Any]:
    """The record's entries for the two sets of rows: where each array starts, and their lengths."""
    if any(len(rows.inputs) >> 32 for rows in row_sets):
        raise InputError("a GPU takes tables of under 2^32 rows; use ", Option("device", "cpu"))
    return {
        "inputs": [tables.hold(rows.inputs) for rows in row_sets],
        "target": [numbers.hold(rows.target) for rows in row_sets],
        "weight": [numbers.hold(rows.weight) for rows in row_sets],
        "index": [indices.hold(rows.index) for rows in row_sets],
        "n_rows": [len(rows.index) for rows in row_sets],
    }
