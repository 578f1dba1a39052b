"""Which device runs a job."""

import contextlib
import ctypes
import functools
import importlib.util
import math
import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from numba_dnm._util.errors import InputError, Message, Option

DEVICES = ("auto", "cpu", "cuda")

GPU_FIRST = "gpu_first"  # what `auto` makes of a large job; users cannot name it
JOB_CACHE: ContextVar[dict[str, Any] | None] = ContextVar("job_cache", default=None)

# In synapse steps. Starting CUDA takes seconds, so the CPU keeps what its cores do in about one.
_CORE_WORK = 4e9
_GPU_STEP_WORK = 1e6  # less than this between two updates leaves a GPU waiting on itself
_GPU_SAMPLE_CELLS = 100_000  # the CPU has a smaller sample's histograms before a GPU has started
_INSTALL = 'run pip install ".[cuda13]" in a clone of numba_dnm (".[cuda12]" with a CUDA 12 driver)'


@functools.cache
def _why_no_gpu(process: int) -> str:
    """What is missing, or nothing. A forked child asks again: it cannot use its parent's CUDA."""
    if importlib.util.find_spec("numba_cuda") is None:
        if sys.version_info >= (3, 15):
            return f"numba-cuda has no build for this Python version: with Python 3.14, {_INSTALL}"
        return f"numba-cuda is not installed: {_INSTALL}"
    try:
        from numba import cuda

        if cuda.config.ENABLE_CUDASIM:
            return ""
        from numba.cuda.cudadrv import nvvm
    except Exception as error:  # a broken install fails in many ways
        return f"numba-cuda does not import ({_first_line(error)}): {_INSTALL}"
    try:
        cuda.current_context().get_memory_info()
    except Exception as error:
        return Message(
            f"no working NVIDIA GPU and driver were found ({_first_line(error)}): "
            "check that nvidia-smi lists one, or use ",
            Option("device", "cpu"),
        )
    if not nvvm.is_available():
        return f"CUDA's compiler, NVVM, is missing: {_INSTALL}"
    try:
        backend("cuda").run_tiny_kernel()
    except Exception as error:
        return (
            f"a test kernel failed ({_first_line(error)}). A card below compute capability 7.5 "
            'needs ".[cuda12]"; either extra installs versions of numba-cuda and NumPy that work'
        )
    return ""


def _first_line(error: Exception) -> str:
    lines = [line for line in map(str.strip, str(error).splitlines()) if not line.endswith(":")]
    return next(filter(None, lines), type(error).__name__).rstrip(".")


@functools.cache
def _has_driver() -> bool:
    """Far quicker to find out than importing CUDA's packages is."""
    names = os.environ.get("NUMBA_CUDA_DRIVER"), "libcuda.so.1", "libcuda.so", "nvcuda.dll"
    for name in filter(None, names):
        with contextlib.suppress(OSError):
            return bool(ctypes.CDLL(name))
    return False


def _has_real_gpu() -> bool:
    """The simulator is far slower than the CPU."""
    if not _has_driver() or _why_no_gpu(os.getpid()):
        return False
    from numba import cuda

    return not cuda.config.ENABLE_CUDASIM


def count_cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def choose_device(device: str, work: float, step_work: float = math.inf) -> str:
    """The back end, "cpu", "cuda" or GPU_FIRST, for a job of `work` synapse steps.

    For training, `step_work` is the work between two updates.
    """
    if device == "auto":
        is_large = work >= _CORE_WORK and work >= _CORE_WORK * count_cores()
        return GPU_FIRST if is_large and step_work >= _GPU_STEP_WORK and _has_real_gpu() else "cpu"
    if device == GPU_FIRST:
        return device
    if device not in DEVICES:
        raise InputError(Option("device"), f" must be one of {', '.join(DEVICES)}, not {device!r}")
    if device == "cuda" and (reason := _why_no_gpu(os.getpid())):
        raise InputError(Option("device", "cuda"), " cannot run, because ", reason)
    return device


def for_scoring(device: str) -> str:
    """Where to score rows for a fit on `device`: a few are not worth a trip to the card."""
    return "cpu" if device == "cpu" else "auto"


def for_growing(device: str, n_cells: int) -> str:
    """Where a fit on `device` grows dendrites, from a sample of so many rows times inputs."""
    return choose_device(device if n_cells >= _GPU_SAMPLE_CELLS else "cpu", 0)


@contextlib.contextmanager
def one_job(cache: dict[str, Any] | None = None) -> Iterator[None]:
    """Within this, nobody changes a table of inputs, so a device may keep it between batches.

    It does so in `cache`, for whoever passes that again, or else in that of an enclosing job.
    """
    cache = JOB_CACHE.get() if cache is None else cache
    token = JOB_CACHE.set({} if cache is None else cache)
    try:
        yield
    finally:
        JOB_CACHE.reset(token)


def forget_tables() -> None:
    """Call this on changing a table of inputs within a job."""
    (JOB_CACHE.get() or {}).clear()


def backend(device: str) -> ModuleType:
    """The kernels of a chosen device: `make_batch`, `run_neurons` and `grow_dendrites`."""
    return importlib.import_module(f"numba_dnm.kernels.{device}")
