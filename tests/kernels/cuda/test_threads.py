"""Launching from several threads, and caching on a full disk."""

import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.kernels import cases

if cases.SIMULATED or not cases.HAS_NUMBA_CUDA:
    pytest.skip("these need numba-cuda, outside its simulator", allow_module_level=True)

from numba import cuda
from numba.cuda.core import caching

from numba_dnm.kernels.cuda import compiling


def test_threads_load_and_launch_in_turn_and_leave_no_setting_behind():
    inside, before = [], (list(warnings.filters), cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS)

    def slow_launch():
        inside.append(None)
        time.sleep(0.005)
        assert len(inside) == 1
        inside.pop()

    compiled = {(1, compiling.layout.THREADS, 0, 0): slow_launch}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: compiling.launcher(compiled, 1)(), range(12)))
    assert (warnings.filters, cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS) == before


def test_a_full_disk_does_not_stop_a_kernel(monkeypatch):
    attempts = []

    def full_disk(*_):
        attempts.append(None)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(caching.Cache, "_save_overload", full_disk)
    for dispatcher in compiling.kernel(lambda: None).values():
        dispatcher._cache.save_overload((), None)
    assert len(attempts) == 2
