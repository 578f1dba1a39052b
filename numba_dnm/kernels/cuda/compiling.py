"""How CUDA kernels are compiled, cached and launched."""

import contextlib
import math
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any, cast

import numpy as np
from numba import cuda
from numba.cuda.extending import overload

from numba_dnm.kernels import equations, schedule, sources
from numba_dnm.kernels.cuda import layout
from numba_dnm.kernels.disk_cache import LOCATOR_CLASSES, ReadOnlyCacheMixin

type Kernel = dict[np.dtype[Any], Any]

# In float32, fastmath makes 2^t and a reciprocal one instruction each, and flushes denormals as
# the CPU's kernels do. Inlining lets the compiler see which pointers lead to shared memory.
_HELPER_OPTIONS = {"fastmath": True, "forceinline": True}
_KERNEL_OPTIONS = {"fastmath": True, "lto": False}
launching = threading.Lock()  # threads take turns, since a kernel's first use loads it


def _attach_cache(dispatcher: Any) -> None:
    from numba.cuda.dispatcher import CUDACache, CUDACacheImpl  # the simulator has neither

    class CacheImpl(CUDACacheImpl):
        _locator_classes = LOCATOR_CLASSES

    class Cache(ReadOnlyCacheMixin, CUDACache):
        _impl_class = CacheImpl

    with contextlib.suppress(RuntimeError):  # raised if the function has no source file
        dispatcher._cache = Cache(dispatcher.py_func)


def _compile(function: Callable[..., Any], dtype: str, n_resident: int) -> Any:
    if cuda.config.ENABLE_CUDASIM:
        return cuda.jit(function)
    # Numba names the cache files after `__qualname__`. Processes that write different variants
    # under one name at the same time can pair an index entry with the wrong machine code.
    flags = "".join(f"{cell.cell_contents:d}" for cell in function.__closure__ or ())
    variant = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    variant.__qualname__ = f"{function.__name__}{flags}_{dtype}_{sources.checksum():08x}"
    dispatcher = cuda.jit(variant, launch_bounds=(layout.THREADS, n_resident), **_KERNEL_OPTIONS)
    _attach_cache(dispatcher)
    return dispatcher


def kernel(function: Callable[..., Any], *, n_resident: tuple[int, int] = (1, 1)) -> Kernel:
    """Compile on first use, in few enough registers for a multiprocessor to hold `n_resident`
    blocks: the first number in float32, the second in float64. A closure may hold only flags."""
    return {
        np.dtype(dtype): _compile(function, dtype, block_count)
        for dtype, block_count in zip(("float32", "float64"), n_resident, strict=True)
    }


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a function callable from kernels."""
    options = {} if cuda.config.ENABLE_CUDASIM else _HELPER_OPTIONS
    return cast(Function, cuda.jit(function, device=True, **options))


def launcher(compiled: Any, n_blocks: int, shared_bytes: int = 0) -> Callable[..., None]:
    """A kernel on a grid, ready to call."""

    def launch(*arguments: Any) -> None:
        with launching:
            # A few fits are a few blocks, by design. Warning filters are not safe among threads.
            warns = getattr(cuda.config, "CUDA_LOW_OCCUPANCY_WARNINGS", 0)
            cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = 0
            try:
                compiled[n_blocks, layout.THREADS, 0, shared_bytes](*arguments)
            finally:
                cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = warns

    return launch


def exact_quotient(x: Any, y: Any) -> Any:
    """Fast math's division may miss by a bit, and so give an accuracy above 1."""
    return x / y


@overload(exact_quotient, target="cuda", strict=False)
def _exact_quotient(x: Any, y: Any) -> Any:
    divide = cuda.libdevice.fdiv_rn if x.bitwidth == 32 else cuda.libdevice.ddiv_rn
    return lambda x, y: divide(x, y)


overload(equations.exp2, target="cuda")(lambda t: lambda t: math.exp2(t))


def share_all(module: Any) -> None:
    """Have a module's shared functions inlined, so that their pointers keep their memory space."""
    for function in sources.functions_of(module):
        _compile_again(function, forceinline=True)


def _compile_again(function: Callable[..., Any], **options: bool) -> None:
    """Shared functions do not inherit a kernel's options, so give this one its own."""
    overload(function, target="cuda", strict=False, jit_options=options)(lambda *_: function)


_compile_again(equations.synapse_closure, fastmath=True)  # the one division in an inner loop
_compile_again(schedule.cosine_rate, fastmath=True)  # the exact float32 cosine holds float64 code
