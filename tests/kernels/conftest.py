import sys

import numpy as np
import pytest

from numba_dnm.kernels import devices
from tests.kernels.cases import SIMULATED


def shrink_blocks(monkeypatch):
    """Tiny blocks, tiles and chunks, so that tiny inputs have several of each and ragged edges."""
    from numba_dnm.kernels.cuda import layout

    sizes = {"THREADS": 3, "MOST_TILE_ROWS": 4, "SPLIT_WORK": 700, "CHUNK_WORK": 350}
    for name, size in sizes.items():
        monkeypatch.setattr(layout, name, size)


def share_arrays_atomically(monkeypatch):
    """The simulator looks a shared array up and then makes it, so two threads may get one each."""
    from numba.cuda.simulator.kernelapi import FakeCUDAShared

    dynamic = FakeCUDAShared.array

    def array(self, shape, dtype):
        if shape == 0:
            return dynamic(self, shape, dtype)
        caller = sys._getframe(1)
        place = (caller.f_code.co_filename, caller.f_lineno)
        return self._allocations.setdefault(place, np.empty(shape, dtype))

    monkeypatch.setattr(FakeCUDAShared, "array", array)


@pytest.fixture(params=["cpu", "cuda"])
def kernels(request, monkeypatch):
    """Each device's kernels in turn. Without a GPU, `cuda/test_simulated.py` runs the CUDA half."""
    try:
        device = devices.choose_device(request.param, 0)
    except ValueError as error:
        pytest.skip(str(error))
    kernels = devices.backend(device)
    if device == "cuda" and SIMULATED:
        shrink_blocks(monkeypatch)
        share_arrays_atomically(monkeypatch)
        interval = sys.getswitchinterval()
        request.addfinalizer(lambda: sys.setswitchinterval(interval))
        sys.setswitchinterval(1e-5)  # the simulator spins at each barrier until it loses the GIL
    return kernels
