"""Advance a batch of fits on the CPU: across fits while any is free, then across a fit's rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels import schedule
from numba_dnm.kernels.cpu import layout, steps, threads, updates
from numba_dnm.kernels.cpu.lanes import LANES
from numba_dnm.kernels.cpu.layout import Layout, Slots
from numba_dnm.kernels.cpu.machine import (
    at,
    flush_denormals,
    increment,
    pointer,
    read_counter,
    restore_denormals,
    yield_core,
)
from numba_dnm.kernels.state import (
    SETTINGS_FIELDS,
    SIZE_FIELDS,
    FitState,
    Rows,
    aligned_empty,
    as_records,
    passes_after,
    steps_after,
)

_CALL_WORK = 500_000_000  # synapse steps before a worker returns to Python, for Ctrl-C's sake
_SPINS = 2000

# A fit's counters, on separate cache lines. A ticket is one chunk of one pass.
_TICKETS_TAKEN, _TICKETS_DONE, _PASSES_DONE, _N_COUNTERS = 0, 8, 16, 32

_ADDRESSES = ("planes", "history", "activity", "gradients", "tallies", "counters")
_WIRING = ("starts", *Slots._fields)  # the addresses of a sparse fit's arrays, else 0
_RECORD = np.dtype(
    [
        *SETTINGS_FIELDS,
        *((name, np.int64) for name in (*SIZE_FIELDS, *Layout._fields, *_ADDRESSES, *_WIRING)),
        *((name, np.int64, 2) for name in (*Rows._fields, "n_rows")),  # training, evaluation
        ("last_ticket", np.int64),
    ],
    align=True,
)


@threads.task
def _work(worker: int, job: Any) -> None:
    """Take tickets until none is left or this call has done its share.

    A ticket waits only for earlier ones, which running threads hold, so no thread count deadlocks.
    """
    fits, fits_taken, workspaces, all_row_starts, noise = job
    work, row_starts = at(workspaces[worker], 0), at(all_row_starts[worker], 0)
    mode = flush_denormals()
    budget, helping = _CALL_WORK, 0
    while budget > 0 and helping < len(fits):
        number = increment(fits_taken, 0)
        if number >= len(fits):
            number = helping
            helping += 1
            if fits[number].n_chunks == 1:
                continue
        fit = fits[number]
        counters = pointer(fit.counters, number)
        last_chunk = -1
        while budget > 0:
            ticket = increment(counters, _TICKETS_TAKEN)
            if ticket >= fit.last_ticket:
                break
            (turn, chunk), spins = divmod(ticket, fit.n_chunks), 0
            while read_counter(counters, _PASSES_DONE) < turn:
                spins += 1
                if spins > _SPINS:
                    yield_core()
            steps.run_chunk(fit, turn, chunk, work, row_starts, at(noise, 0), chunk == last_chunk)
            last_chunk = chunk
            if increment(counters, _TICKETS_DONE) + 1 == (turn + 1) * fit.n_chunks:
                updates.finish_pass(fit, turn, work[0])
                increment(counters, _PASSES_DONE)
            budget -= fit.chunk_work
    restore_denormals(mode)


class CpuBatch:
    """The `Batch` of `state.py`. Its records point into the fits' own arrays."""

    device = "cpu"

    def __init__(self, fits: Sequence[FitState], n_jobs: int | None) -> None:
        self._fits, self._n_jobs = fits, n_jobs
        self._dtype = fits[0].planes.dtype
        self._counters = aligned_empty(len(fits) * _N_COUNTERS, np.int64).reshape(len(fits), -1)
        self._buffers: list[Any] = []  # keeps alive what only the records point to
        self._settings = [fit.settings for fit in fits]
        self._records = as_records(list(map(self._fields, fits, self._counters)), _RECORD)
        passes = passes_after([fit.step for fit in fits], self._records)
        self._counters[:, _PASSES_DONE] = passes
        self._counters[:, _TICKETS_DONE] = passes * self._records["n_chunks"]
        n_workers = threads.count_workers(
            n_jobs, sum(fit.step_work * fit.last_step for fit in fits)
        )
        workspaces = aligned_empty(
            n_workers * int(self._records["workspace_size"].max()), self._dtype
        )
        self._workspaces = workspaces.reshape(n_workers, -1)
        self._row_starts = np.empty((n_workers, 2 * LANES), np.int64)  # then the noise keys
        self._noise = schedule.noise_table(self._dtype)

    def _fields(self, fit: FitState, counters: Array) -> dict[str, Any]:
        """A fit's record, with new buffers for its chunks' sums."""
        n_slots, wiring = fit.n_inputs, dict.fromkeys(_WIRING, 0)
        if fit.wiring is not None:
            slots = layout.assign_slots(fit.wiring.columns, fit.n_inputs)
            self._buffers.append(slots)
            arrays = {"starts": fit.wiring.starts, **slots._asdict()}
            n_slots, wiring = len(slots.slot_inputs), {k: a.ctypes.data for k, a in arrays.items()}
        plan = layout.plan(fit, n_slots)
        gradients = aligned_empty(plan.n_chunks * fit.n_parameters, self._dtype)
        tallies = np.zeros((plan.n_chunks + 1) * plan.tally_size)
        self._buffers += [gradients, tallies]
        row_sets = (fit.rows, fit.eval_rows or fit.rows)
        return {
            **fit.fields(),
            **plan._asdict(),
            **wiring,
            **{name: [getattr(r, name).ctypes.data for r in row_sets] for name in Rows._fields},
            "n_rows": [len(rows.index) for rows in row_sets],
            "planes": fit.planes.ctypes.data,
            "history": fit.history.ctypes.data,
            "activity": fit.activity.ctypes.data,
            "gradients": gradients.ctypes.data,
            "tallies": tallies.ctypes.data,
            "counters": counters.ctypes.data,
            "last_ticket": 0,
        }

    def advance(self, stops: Sequence[int], tick: Callable[[], None], lazy: bool = False) -> None:
        records, counters = self._records, self._counters
        for number, fit in enumerate(self._fits):
            if fit.settings is not self._settings[number]:
                self._settings[number] = fit.settings
                records[list(fit.settings._fields)][number] = fit.settings
        records["last_ticket"] = passes_after(stops, records) * records["n_chunks"]
        while (left := np.maximum(records["last_ticket"] - counters[:, _TICKETS_DONE], 0)).any():
            counters[:, _TICKETS_TAKEN] = counters[:, _TICKETS_DONE]
            n_workers = min(
                len(self._workspaces),
                threads.count_workers(self._n_jobs, left @ records["chunk_work"]),
                int(records["n_chunks"] @ (left > 0)),
            )
            job = (records, np.zeros(1, np.int64), self._workspaces, self._row_starts, self._noise)
            threads.run(_work, n_workers, job)
            step_counts = steps_after(counters[:, _PASSES_DONE], records)
            for fit, step in zip(self._fits, step_counts, strict=True):
                fit.step = step
            tick()
