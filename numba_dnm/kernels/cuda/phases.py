"""Kernels that run in phases, where every block must finish a phase before any starts the next.

A cooperative launch runs many phases, with a barrier over the whole grid between them. Where the
card or its driver has none, each phase is a launch of its own, with the same result.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import cuda

from numba_dnm.kernels.cuda import layout
from numba_dnm.kernels.cuda.compiling import Kernel, kernel, launcher, launching


@kernel
def meet(numbers: Any) -> None:
    """The last block reads what the first wrote before the barrier."""
    if cuda.grid(1) == 0:
        numbers[0] = 1
    cuda.cg.this_grid().sync()
    if cuda.grid(1) == cuda.gridsize(1) - 1:
        numbers[1] = numbers[0]


def most_resident(compiled: Any, arguments: tuple[Any, ...], shared_bytes: int) -> int:
    """How many blocks the card runs at once. A cooperative launch may have no more."""
    if cuda.config.ENABLE_CUDASIM:  # it runs blocks one after another
        return 1
    signature = tuple(map(numba.typeof, arguments))
    with launching:
        compiled.compile(signature)
        overload = compiled.overloads[signature]
        return int(overload.max_cooperative_grid_blocks(layout.THREADS, shared_bytes))


@functools.cache
def has_grid_barrier() -> bool:
    """Whether a tiny cooperative kernel really runs."""
    numbers = cuda.to_device(np.zeros(2, np.float32))
    try:
        launcher(meet[numbers.dtype], most_resident(meet[numbers.dtype], (numbers,), 0))(numbers)
        return bool(numbers.copy_to_host()[1])
    except Exception:  # the linker, the driver and the card each refuse in their own way
        return False


class Phased:
    """`make(has_barrier)` gives a kernel, whose first two arguments are a range of phases.

    It must share each phase's work out over however many blocks it gets.
    """

    def __init__(self, make: Callable[[bool], Kernel]) -> None:
        self.kernels = {has_barrier: make(has_barrier) for has_barrier in (False, True)}

    def run(
        self, dtype: Any, n_phases: int, n_blocks: int, shared_bytes: int, *arguments: Any
    ) -> None:
        """Run the phases from 0 on, with up to `n_blocks`."""
        if has_grid_barrier():
            compiled, arguments = self.kernels[True][dtype], (0, n_phases, *arguments)
            n_blocks = min(n_blocks, most_resident(compiled, arguments, shared_bytes))
            launcher(compiled, n_blocks, shared_bytes)(*arguments)
        else:
            launch = launcher(self.kernels[False][dtype], n_blocks, shared_bytes)
            for phase in range(n_phases):
                launch(phase, phase + 1, *arguments)
