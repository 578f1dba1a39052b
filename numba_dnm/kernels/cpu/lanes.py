"""A Numba type for a vector of 32 floats, on which the shared equations run unchanged.

Explicit vectors do not depend on LLVM's loop vectoriser or on fast-math, so the order of every sum
is fixed, and a row's result does not depend on its lane. LLVM splits them to the CPU's own width.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from numba_dnm.kernels import equations
from numba_dnm.kernels.cpu import vector_ir
from numba_dnm.kernels.cpu.compiling import target_cpu
from numba_dnm.kernels.cpu.machine import element
from numba_dnm.kernels.state import PADDING

LANES = PADDING
BLOCK = 8  # columns that `gather_block` moves at once


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        number = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, LANES))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if kind == lanes:
        return value
    return vector_ir.splat(builder, context.cast(builder, value, kind, lanes.dtype), LANES)


def _define(function: Any, n_operands: int, emit: Callable[..., Any]) -> None:
    """Teach Numba a function of lanes. A plain number among the operands takes their dtype."""

    def result(*operands: Any) -> Any:
        return next((kind for kind in operands if isinstance(kind, Lanes)), None)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [
            _as_lanes(context, builder, value, kind, signature.return_type)
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        builder.has_avx512 = "+avx512dq" in target_cpu(context)[1]
        return emit(builder, *operands)

    if n_operands == 1:
        type_callable(function)(lambda _: lambda x: result(x))
        lower_builtin(function, Lanes)(lower)
    else:
        type_callable(function)(lambda _: lambda x, y: result(x, y))
        for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(function, *kinds)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, x, y: getattr(builder, name)(x, y, flags=("contract",))


def _comparison(symbol: str) -> Callable[..., Any]:
    """A comparison gives 1.0 or 0.0 in each lane."""
    return lambda builder, x, y: builder.uitofp(builder.fcmp_ordered(symbol, x, y), x.type)


def _exp2(builder: Any, t: Any) -> Any:
    return (vector_ir.exp2_avx512 if builder.has_avx512 else vector_ir.exp2_portable)(builder, t)


_define(operator.add, 2, _arithmetic("fadd"))
_define(operator.sub, 2, _arithmetic("fsub"))
_define(operator.mul, 2, _arithmetic("fmul"))
_define(operator.truediv, 2, _arithmetic("fdiv"))
_define(operator.eq, 2, _comparison("=="))
_define(operator.gt, 2, _comparison(">"))
_define(operator.lt, 2, _comparison("<"))
_define(min, 2, lambda builder, x, y: vector_ir.choose(builder, "<", x, y))
_define(max, 2, lambda builder, x, y: vector_ir.choose(builder, ">", x, y))
_define(operator.neg, 1, lambda builder, x: builder.fneg(x))
_define(abs, 1, lambda builder, x: vector_ir.builtin(builder, "fabs", x))
_define(math.sqrt, 1, lambda builder, x: vector_ir.builtin(builder, "sqrt", x))
_define(math.log1p, 1, vector_ir.log1p)
_define(equations.exp2, 1, _exp2)


def _load(builder: Any, address: Any, number: Any, count: int) -> Any:
    kind = ir.VectorType(number, count)
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=4)


def _store(builder: Any, address: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=4)


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return vector_ir.splat(builder, arguments[0], LANES)

    return Lanes(value)(value), emit


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    """0, 1, 2 and so on, in the type of `like`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return ir.Constant(ir.VectorType(arguments[0].type, LANES), list(map(float, range(LANES))))

    return Lanes(like)(like), emit


@intrinsic
def load(_: Any, memory: Any, index: Any) -> Any:
    """`memory[index : index + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element(context, builder, memory, *arguments)
        return _load(builder, address, context.get_value_type(memory.dtype), LANES)

    return Lanes(memory.dtype)(memory, types.intp), emit


@intrinsic
def load_from(_: Any, memory: Any, indices: Any) -> Any:
    """`memory[indices[:LANES]]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)(ir.Undefined)
        for lane in map(ir.IntType(32), range(LANES)):
            index = builder.load(builder.gep(arguments[1], [lane]))
            value = builder.load(builder.gep(arguments[0], [index]))
            vector = builder.insert_element(vector, value, lane)
        return vector

    return Lanes(memory.dtype)(memory, indices), emit


@intrinsic
def store(_: Any, memory: Any, index: Any, values: Any) -> Any:
    """`memory[index : index + LANES] = values`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _store(builder, element(context, builder, memory, *arguments[:2]), arguments[2])

    return types.void(memory, types.intp, Lanes(memory.dtype)), emit


@intrinsic
def store_to(_: Any, memory: Any, indices: Any, values: Any) -> Any:
    """`memory[indices[:LANES]] = values`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for lane in map(ir.IntType(32), range(LANES)):
            index = builder.load(builder.gep(arguments[1], [lane]))
            value = builder.extract_element(arguments[2], lane)
            builder.store(value, builder.gep(arguments[0], [index]))

    return types.void(memory, indices, Lanes(memory.dtype)), emit


@intrinsic
def converted(_: Any, values: Any, like: Any) -> Any:
    """The same values in the precision of `like`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convert = builder.fpext if like.bitwidth > values.dtype.bitwidth else builder.fptrunc
        return convert(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(like)(values, like), emit


def _reduction(instruction: str) -> Any:
    def reduce(_: Any, values: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            folded = vector_ir.fold(builder, arguments, getattr(builder, instruction))
            return builder.extract_element(folded, ir.IntType(32)(0))

        return values.dtype(values), emit

    return intrinsic(reduce)


total = _reduction("fadd")
product = _reduction("fmul")


@intrinsic
def add_totals(_: Any, memory: Any, index: Any, vectors: Any) -> Any:
    """`memory[index + r] += total(vectors[r])`, for a tuple of 2, 4 or 8 vectors."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        parts = [builder.extract_value(arguments[2], index) for index in range(len(vectors))]
        sums = vector_ir.fold(builder, parts, builder.fadd)
        address = element(context, builder, memory, *arguments[:2])
        before = _load(builder, address, sums.type.element, len(parts))
        _store(builder, address, builder.fadd(before, sums))

    return types.void(memory, types.intp, vectors), emit


@intrinsic
def gather_block(_: Any, destination: Any, source: Any, row_starts: Any) -> Any:
    """`destination[column·LANES + lane] = source[row_starts[lane] + column]`, for BLOCK columns."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, table, starts = arguments
        number, index = context.get_value_type(source.dtype), ir.IntType(64)
        offsets = (builder.load(builder.gep(starts, [index(lane)])) for lane in range(LANES))
        rows = [_load(builder, builder.gep(table, [start]), number, BLOCK) for start in offsets]
        for column, values in enumerate(vector_ir.transpose(builder, rows)):
            _store(builder, builder.gep(target, [index(column * LANES)]), values)

    return types.void(destination, source, row_starts), emit
