"""Pointers, atomic counters and the denormal switch, for use inside kernels."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from numba_dnm.kernels.cpu.compiling import target_cpu

_I32 = ir.IntType(32)
_FLUSH_DENORMALS = 0x8040  # the FTZ and DAZ bits of x86's MXCSR register


def call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Emit a call to an LLVM intrinsic or a C function."""
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, arguments)


def element(context: Any, builder: Any, kind: Any, memory: Any, index: Any) -> Any:
    """Emit the address of an element of a pointer or a contiguous array."""
    if isinstance(kind, types.Array):
        memory = context.make_array(kind)(context, builder, memory).data
    return builder.gep(memory, [index])


@intrinsic
def pointer(_: Any, address: Any, like: Any) -> Any:
    """The memory at an address, as numbers of the type of `like`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(types.unliteral(like))(types.intp, like), emit


@intrinsic
def at(_: Any, memory: Any, index: Any) -> Any:
    """A pointer to `memory[index]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return element(context, builder, memory, *arguments)

    return types.CPointer(memory.dtype)(memory, types.intp), emit


@intrinsic
def line_start(_: Any, memory: Any) -> Any:
    """The first address from a pointer on that starts a cache line."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.ptrtoint(arguments[0], context.get_value_type(types.intp))
        return builder.and_(builder.add(address, address.type(63)), address.type(-64))

    return types.intp(memory), emit


@intrinsic
def read_counter(_: Any, counters: Any, index: Any) -> Any:
    """A counter, with all that was written before its last increment."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(element(context, builder, counters, *arguments), "acquire", 8)

    return types.int64(counters, types.intp), emit


@intrinsic
def increment(_: Any, counters: Any, index: Any) -> Any:
    """Add 1 to a counter atomically, and return its value before."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counter = element(context, builder, counters, *arguments)
        return builder.atomic_rmw("add", counter, ir.IntType(64)(1), "acq_rel")

    return types.int64(counters, types.intp), emit


@intrinsic
def yield_core(_: Any) -> Any:
    """Let another thread run: on a busy machine it may be the one that this one waits for."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        call(builder, "SwitchToThread" if sys.platform == "win32" else "sched_yield", _I32)

    return types.void(), emit


def _switch_float_mode(context: Any, builder: Any, change: Any) -> Any:
    if not target_cpu(context)[0].startswith("x86_64"):
        return _I32(0)
    with builder.goto_entry_block():
        slot = builder.alloca(_I32)
    address = builder.bitcast(slot, ir.IntType(8).as_pointer())
    call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), address)
    before = builder.load(slot)
    builder.store(change(before), slot)
    call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), address)
    return before


@intrinsic
def flush_denormals(_: Any) -> Any:
    """Treat denormals as zero on this thread, and return the mode for `restore_denormals`.

    Products of sigmoids run into them, and x86 cores take many times longer over each one.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = _I32(_FLUSH_DENORMALS)
        return _switch_float_mode(context, builder, lambda mode: builder.or_(mode, flags))

    return types.int32(), emit


@intrinsic
def restore_denormals(_: Any, mode: Any) -> Any:
    """Undo `flush_denormals`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _switch_float_mode(context, builder, lambda _: arguments[0])

    return types.void(types.int32), emit
