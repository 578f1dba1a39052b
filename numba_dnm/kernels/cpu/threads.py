"""Run a kernel on several threads.

A threaded kernel is a serial `task(worker, job)` that takes its pieces of work from atomic
counters. Any number of workers, in any order, gives the same bits, and they all run the very same
machine code. The one `prange` below takes the addresses of any task and job, so it compiles once.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from numba_dnm.kernels.cpu.compiling import address_of, emit_call, helper, kernel

_WORK_FOR_A_THREAD = 1_000_000  # synapse steps that repay waking one

# Held while Numba's threads are in use: its `workqueue` layer aborts if two callers enter at once.
_pool_in_use = threading.Lock()


def _after_fork() -> None:
    """GNU OpenMP kills a child that uses threads after its parent has, so the child does not."""
    with contextlib.suppress(ValueError):  # raised where the parent started no threads
        if numba.threading_layer() == "omp":
            _pool_in_use.acquire(blocking=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def count_workers(n_jobs: int | None, work: float) -> int:
    """Threads for `work` synapse steps. None and -1 allow every core, -2 all but one, and so on."""
    available: int = numba.config.NUMBA_NUM_THREADS
    allowed = available if n_jobs is None else n_jobs if n_jobs > 0 else available + 1 + n_jobs
    return max(1, min(allowed, available, int(work / _WORK_FOR_A_THREAD)))


@intrinsic
def _call(_: Any, address: Any, first: Any, second: Any) -> Any:
    """Call the C function at an address with two integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [arguments[0].type] * 2)
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.void(types.intp, types.intp, types.intp), emit


@functools.partial(kernel, parallel=True)
def _spread(entry: int, job: int, n_workers: int) -> None:
    for worker in numba.prange(n_workers):
        _call(entry, worker, job)


@functools.cache
def _spread_address() -> int:
    return address_of(_spread, (types.intp,) * 3)


@intrinsic
def _start(_: Any, task: Any, job: Any, spread: Any, n_workers: Any) -> Any:
    """Wrap the task in a C function of a worker and the job's address, and have that called."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _, value, spread_address, count = arguments
        word, slot = count.type, cgutils.alloca_once_value(builder, value)
        entry = ir.Function(builder.module, ir.FunctionType(ir.VoidType(), [word] * 2), "entry")
        entry.linkage = "internal"
        entry.attributes.add("noinline")
        inner = ir.IRBuilder(entry.append_basic_block())
        own = entry.args[0], inner.load(inner.inttoptr(entry.args[1], slot.type))
        emit_call(context, inner, task.typing_key, (types.intp, job), own)
        inner.ret_void()
        addresses = [builder.ptrtoint(each, word) for each in (entry, slot)]
        with builder.if_else(builder.icmp_signed(">", count, word(1))) as (several, one):
            with several:
                kind = ir.FunctionType(ir.VoidType(), [word] * 3).as_pointer()
                builder.call(builder.inttoptr(spread_address, kind), [*addresses, count])
            with one:
                builder.call(entry, [word(0), addresses[1]])

    return types.void(task, job, types.intp, types.intp), emit


def task(function: Callable[[int, Any], None]) -> Any:
    """Make `function(worker, job)` a kernel for `run`. A job is a tuple of arrays and numbers."""
    helper(function)

    def launch(job: Any, spread: int, n_workers: int) -> None:
        _start(function, job, spread, n_workers)

    # Numba names the cached code after these.
    launch.__qualname__ = f"{function.__module__}.{function.__qualname__}"
    return kernel(launch)


def run(task: Any, n_workers: int, job: tuple[Any, ...]) -> None:
    """Call a `task` on up to `n_workers` threads, or here if the threads are taken."""
    if n_workers > 1 and _pool_in_use.acquire(blocking=False):
        try:
            task(job, _spread_address(), n_workers)
        finally:
            _pool_in_use.release()
    else:
        task(job, 0, 1)
