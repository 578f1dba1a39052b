"""LLVM code for the vector operations that have no single instruction."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from numba_dnm.kernels.cpu.machine import call

_I32 = ir.IntType(32)


def _is_single(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.FloatType)


def _constant(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [kind.element(value)] * kind.count)


def _float_format(vector: Any) -> tuple[Any, int, int]:
    """The integer vector of the same size, the bits in the mantissa, and the exponent's bias."""
    width, mantissa, bias = (32, 23, 127) if _is_single(vector) else (64, 52, 1023)
    return ir.VectorType(ir.IntType(width), vector.type.count), mantissa, bias


def builtin(builder: Any, name: str, *vectors: Any) -> Any:
    """One of LLVM's own functions, on each lane."""
    kind = vectors[0].type
    suffix = f"v{kind.count}f{32 if _is_single(vectors[0]) else 64}"
    return call(builder, f"llvm.{name}.{suffix}", kind, *vectors)


def shuffle(builder: Any, first: Any, second: Any, picks: Sequence[int]) -> Any:
    """Lanes picked from the two vectors laid end to end."""
    mask = ir.Constant(ir.VectorType(_I32, len(picks)), list(picks))
    return builder.shuffle_vector(first, second, mask)


def splat(builder: Any, value: Any, count: int) -> Any:
    """One number in every lane."""
    single = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, _I32(0))
    return shuffle(builder, single, single, [0] * count)


def halves(builder: Any, vector: Any) -> list[Any]:
    half = vector.type.count // 2
    return [shuffle(builder, vector, vector, range(start, start + half)) for start in (0, half)]


def concatenate(builder: Any, vectors: Sequence[Any]) -> Any:
    """A power of two of vectors, end to end."""
    if len(vectors) == 1:
        return vectors[0]
    middle = len(vectors) // 2
    first, second = concatenate(builder, vectors[:middle]), concatenate(builder, vectors[middle:])
    return shuffle(builder, first, second, range(2 * first.type.count))


def fold(builder: Any, vectors: Sequence[Any], combine: Callable[[Any, Any], Any]) -> Any:
    """Lane r of the result combines all lanes of vector r, in a fixed order.

    Folding several at once fills each instruction with useful lanes.
    """
    width = vectors[0].type.count // 2
    joined = concatenate(builder, [combine(*halves(builder, vector)) for vector in vectors])
    while width > 1:
        width //= 2
        low = [lane for lane in range(joined.type.count) if not lane & width]
        high = [lane + width for lane in low]
        joined = combine(*(shuffle(builder, joined, joined, picks) for picks in (low, high)))
    return joined


def transpose(builder: Any, rows: Sequence[Any]) -> list[Any]:
    """Short vectors, one for each row, as long vectors, one for each column."""
    size, count = rows[0].type.count, len(rows)
    vectors = [concatenate(builder, rows[first::size]) for first in range(size)]
    for bit in (1 << level for level in range(size.bit_length() - 1)):
        low = [count + lane - bit if lane & bit else lane for lane in range(count)]
        high = [count + lane if lane & bit else lane + bit for lane in range(count)]
        for first in (index for index in range(size) if not index & bit):
            pair = vectors[first], vectors[first + bit]
            vectors[first], vectors[first + bit] = (shuffle(builder, *pair, p) for p in (low, high))
    return vectors


def choose(builder: Any, comparison: str, first: Any, second: Any) -> Any:
    """`second` where it compares so to `first`, else `first`: Python's min and max, NaN and all."""
    return builder.select(builder.fcmp_ordered(comparison, second, first), second, first)


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    result = _constant(x.type, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = builtin(builder, "fmuladd", result, x, _constant(x.type, coefficient))
    return result


def _exp2_fraction(builder: Any, fraction: Any, width: float, degree: int, scale: Any) -> Any:
    """scale·2^f on [0, width], exact at 0, and within a few units in the last place elsewhere."""
    series = np.polynomial.Chebyshev.interpolate(
        lambda f: np.expm1(f * math.log(2)) / f, degree - 1, domain=[0, width]
    )
    coefficients = series.convert(kind=np.polynomial.Polynomial).coef
    slope = _polynomial(builder, fraction, list(map(float, coefficients)))
    return builtin(builder, "fmuladd", builder.fmul(scale, fraction), slope, scale)


def exp2_portable(builder: Any, t: Any) -> Any:
    """2^t, with 2^floor(t) written straight into a float's exponent."""
    integers, mantissa, bias = _float_format(t)
    t = choose(builder, "<", t, _constant(t.type, bias + 1))
    t = choose(builder, ">", t, _constant(t.type, -bias))
    whole = builtin(builder, "floor", t)
    biased = builder.bitcast(builder.fadd(whole, _constant(t.type, 2**mantissa + bias)), integers)
    power = builder.bitcast(builder.shl(biased, _constant(integers, mantissa)), t.type)
    degree, one = 5 if _is_single(t) else 11, _constant(t.type, 1)
    return builder.fmul(_exp2_fraction(builder, builder.fsub(t, whole), 1, degree, one), power)


def exp2_avx512(builder: Any, t: Any) -> Any:
    """2^t, with no clamps. A table in two registers covers the first bits of the fraction, which
    leaves a short polynomial for the rest, and one instruction scales by 2^floor(t)."""
    count, degree, suffix = (16, 2, "ps.512") if _is_single(t) else (8, 6, "pd.512")
    if t.type.count > count:
        return concatenate(builder, [exp2_avx512(builder, half) for half in halves(builder, t)])

    def instruction(name: str, *operands: Any) -> Any:
        return call(builder, f"llvm.x86.avx512.{name}.{suffix}", t.type, *operands)

    integers, mantissa, _ = _float_format(t)
    every_lane = (t, ir.IntType(count)(-1), _I32(4))  # fallback, mask, current rounding
    round_down, n_bits = 9, count.bit_length()
    rest = instruction("mask.reduce", t, _I32(n_bits << 4 | round_down), *every_lane)
    # In a sum so large, those bits are the lowest, which are all that the lookup reads.
    large = _constant(t.type, 1.5 * 2.0 ** (mantissa - n_bits))
    index = builder.bitcast(instruction("add", t, large, _I32(round_down)), integers)
    table = np.exp2(np.arange(2 * count) / (2 * count)).reshape(2, count).tolist()
    low, high = (ir.Constant(t.type, half) for half in table)
    entry = instruction("vpermi2var", low, index, high)
    scaled = _exp2_fraction(builder, rest, 2.0**-n_bits, degree, entry)
    return instruction("mask.scalef", scaled, t, *every_lane)


def log1p(builder: Any, x: Any) -> Any:
    """ln(1 + x) for finite x >= 0, from 1 + x = 2^n·(1 + f) and the series of atanh."""
    integers, mantissa, bias = _float_format(x)
    one, two = _constant(x.type, 1), _constant(x.type, 2)
    bits = builder.bitcast(builder.fadd(one, x), integers)
    n = builder.sub(builder.lshr(bits, _constant(integers, mantissa)), _constant(integers, bias))
    scaled = builder.sub(bits, builder.shl(n, _constant(integers, mantissa)))
    below_two = builder.icmp_signed("==", n, _constant(integers, 0))
    f = builder.select(below_two, x, builder.fsub(builder.bitcast(scaled, x.type), one))
    ratio = builder.fdiv(f, builder.fadd(two, f))
    terms = [2 / (2 * index + 1) for index in range(7 if _is_single(x) else 16)]
    series = builder.fmul(ratio, _polynomial(builder, builder.fmul(ratio, ratio), terms))
    ln_2 = _constant(x.type, math.log(2))
    return builtin(builder, "fmuladd", builder.sitofp(n, x.type), ln_2, series)
