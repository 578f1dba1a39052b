"""Loops and addresses that cost on a GPU what they would in C.

Each is plain Python, which is what the simulator runs, with a leaner form for the compiler.
"""

from typing import Any

import numpy as np
from numba import types
from numba.cuda import cgutils
from numba.cuda.core.imputils import RefType, iternext_impl
from numba.cuda.extending import lower_builtin, models, overload, register_model, type_callable

from numba_dnm.kernels.cpu import machine
from numba_dnm.kernels.cuda.compiling import helper

type Pointer = Any


def at(memory: Any, index: int) -> Pointer:
    """`memory[index:]`. Compiled, it is a bare pointer, with no test for negative indices."""
    return memory[index:]


overload(at, target="cuda")(lambda memory, index: lambda memory, index: machine.at(memory, index))


@helper
def split(item: int, width: int) -> tuple[Any, Any]:
    """`divmod` in 32 bits, which a GPU does in a fraction of the time."""
    quotient = np.int64(np.uint32(item) // np.uint32(width))
    return quotient, item - quotient * width


def count(start: int, stop: int, step: int) -> range:
    """`range` for a positive step. Numba's own moves on only while it is valid, and that hides
    from NVIDIA's compiler that addresses advance evenly: an inner loop grows by half."""
    return range(start, stop, step)


class _Counter(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("Counter", types.int64)


@register_model(_Counter)
class _CounterModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Counter) -> None:
        bounds = [("stop", types.int64), ("step", types.int64)]
        super().__init__(manager, kind, [("next", types.EphemeralPointer(types.int64)), *bounds])


type_callable(count)(lambda _: lambda start, stop, step: _Counter())


@lower_builtin(count, types.Integer, types.Integer, types.Integer)
def _start_counter(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    counter = context.make_helper(builder, signature.return_type)
    start, counter.stop, counter.step = (
        context.cast(builder, value, kind, types.int64)
        for value, kind in zip(arguments, signature.args, strict=True)
    )
    counter.next = cgutils.alloca_once_value(builder, start)
    return counter._getvalue()


@lower_builtin("iternext", _Counter)
@iternext_impl(RefType.UNTRACKED)
def _advance_counter(context: Any, builder: Any, signature: Any, arguments: Any, out: Any) -> None:
    counter = context.make_helper(builder, signature.args[0], arguments[0])
    value = builder.load(counter.next)
    out.set_valid(builder.icmp_signed("<", value, counter.stop))
    out.yield_(value)
    builder.store(builder.add(value, counter.step, flags=["nsw"]), counter.next)
