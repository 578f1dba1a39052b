"""The back end that `auto` chooses for a large job: the GPU, and the CPU once that refuses.

A GPU fails in many ways, from a full card to a compiler that rejects it, so any error counts.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

from numba_dnm.kernels import devices
from numba_dnm.kernels.state import Batch, FitState


def _on_gpu_or_cpu(name: str, *arguments: Any) -> Any:
    try:
        return getattr(devices.backend("cuda"), name)(*arguments)
    except Exception:
        return getattr(devices.backend("cpu"), name)(*arguments)


run_neurons = functools.partial(_on_gpu_or_cpu, "run_neurons")
grow_dendrites = functools.partial(_on_gpu_or_cpu, "grow_dendrites")


class GpuFirstBatch:
    """A `Batch` whose fits go on from the last state that the host has, if the GPU gives up."""

    def __init__(self, fits: Sequence[FitState], n_jobs: int | None) -> None:
        self._fits, self._n_jobs = fits, n_jobs
        self._batch: Batch
        try:
            self._batch = devices.backend("cuda").make_batch(fits, n_jobs)
        except Exception:
            self._move_to_cpu()

    @property
    def device(self) -> str:
        return self._batch.device

    def _move_to_cpu(self) -> None:
        for fit in self._fits:
            with contextlib.suppress(Exception):
                fit.fetch_planes()
            if fit.away is not None:
                fit.step, fit.away = fit.away.host_step, None
        self._batch = devices.backend("cpu").make_batch(self._fits, self._n_jobs)

    def advance(self, stops: Sequence[int], tick: Callable[[], None], lazy: bool = False) -> None:
        is_ticking = False

        def watched_tick() -> None:
            nonlocal is_ticking
            is_ticking = True
            tick()
            is_ticking = False

        try:
            self._batch.advance(stops, watched_tick, lazy)
        except Exception:
            if is_ticking or self.device == "cpu":  # the caller's own error, or no GPU's
                raise
            self._move_to_cpu()
            self._batch.advance(stops, tick, lazy)


make_batch = GpuFirstBatch
