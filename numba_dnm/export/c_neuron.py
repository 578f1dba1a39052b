"""A neuron's tables and its `membranes` function in C."""

import math
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.export import c_text
from numba_dnm.export.c_source import CSource
from numba_dnm.export.neuron import TOLERANCE, ExportedNeuron

_LN_2 = math.log(2)  # C's exponents are in base 2
_SAFE_EXPONENT = 120  # `exp2` takes up to 126; only steep models pay for limiting it
_BLOCK = 32  # synapses; their tables are padded to whole blocks
_PACKED_BITS = 48
_PACKING_ERROR = 0.8 * TOLERANCE  # at worst; the rest is left for float arithmetic


class Packed(NamedTuple):
    """Synapses in six bytes each, since they are most of a model's flash.

    From its high end, a word has the slope, the `low_bits` of the offset, and the source. The whole
    word counts as the slope, so the slope's own bits are chosen to make up for the rest.
    """

    words: Array  # int32
    offsets: Array  # uint16: the high bits
    source_bits: int
    low_bits: int
    slope_unit: np.float32
    offset_unit: np.float32
    lowest_offset: np.float32


def pack(neuron: ExportedNeuron) -> Packed | None:
    """None unless the worst that the rounding can do is within the tolerance."""
    source_bits = (neuron.n_inputs - 1).bit_length()
    low_bits = (_PACKED_BITS - source_bits) // 2 - 16
    if neuron.is_unscaled or low_bits < 0:
        return None
    slopes, offsets = neuron.slopes / _LN_2, neuron.offsets / _LN_2
    slope_step = 1 << (source_bits + low_bits)
    slope_unit = np.float32(max(np.abs(slopes).max(), 1) / (2**31 - 4 * slope_step - 2**10))
    lowest_offset = np.nextafter(np.float32(offsets.min()), np.float32(-np.inf))
    offsets = offsets - lowest_offset
    offset_unit = np.float32(max(offsets.max(), 1) / (2 ** (16 + low_bits) - 4))
    whole_offsets = np.rint(offsets / offset_unit).astype(np.int64)
    tails = whole_offsets % (1 << low_bits) << source_bits | neuron.sources
    words = np.rint((slopes / slope_unit - tails) / slope_step) * slope_step + tails
    errors = words * slope_unit - slopes, whole_offsets * float(offset_unit) - offsets
    if not neuron.worst_error(*errors) * _LN_2 <= _PACKING_ERROR:
        return None
    tables = words.astype(np.int32), (whole_offsets >> low_bits).astype(np.uint16)
    return Packed(*tables, source_bits, low_bits, slope_unit, offset_unit, lowest_offset)


def add_neuron(source: CSource, neuron: ExportedNeuron) -> None:
    name, n_outputs, bias = source.name, len(neuron.bias), neuron.bias.astype(np.float32)
    if not len(neuron.lengths):
        source.add(
            "constant", tables=source.tables(bias=bias), n_outputs=n_outputs, membrane="float"
        )
        return
    calls, first, reals = [], 0, source.precision.reals
    for number, each in enumerate(neuron.inputs):
        own, size = f"{name}_{each.encoding.kind}s{number}", len(each.encoding)
        tables = each.tables(source.precision).items()
        arrays = {key: c_text.smallest(a) if a.dtype.kind == "i" else reals(a) for key, a in tables}
        source.add(each.template, own=own, tables=source.tables(own, **arrays), n_inputs=size)
        calls.append(f"    {own}(x, inputs + {first});")
        first += size
    _add_synapses(source, neuron)
    exponent = f"{name}_exponent(s + i, inputs)"
    needs_limit = neuron.largest_exponent / _LN_2 > _SAFE_EXPONENT
    lengths, weights = c_text.smallest(neuron.lengths), neuron.weights.astype(np.float32)
    source.add(
        "neuron",
        tables=source.tables(lengths=lengths, weights=weights, bias=bias),
        calls="\n".join(calls),
        exponent=f"{name}_limit({exponent})" if needs_limit else exponent,
        block=_BLOCK,
        block_mask=_BLOCK - 1,
        n_inputs=neuron.n_inputs,
        n_dendrites=len(lengths),
        n_outputs=n_outputs,
    )


def _add_synapses(source: CSource, neuron: ExportedNeuron) -> None:
    def in_blocks(**arrays: Array) -> str:
        padded = {key: np.pad(values, (0, -len(values) % _BLOCK)) for key, values in arrays.items()}
        return source.tables("", **padded)

    if (packed := pack(neuron)) is None:
        slopes, offsets = (
            source.precision.reals(a / _LN_2) for a in (neuron.slopes, neuron.offsets)
        )
        sources = c_text.smallest(neuron.sources)
        source.add("synapses", tables=in_blocks(sources=sources, slopes=slopes, offsets=offsets))
        return
    source.add(
        "packed_synapses",
        tables=in_blocks(words=packed.words, offsets=packed.offsets),
        source_bits=packed.source_bits,
        source_mask=(1 << packed.source_bits) - 1,
        low_bits=packed.low_bits,
        low_mask=(1 << packed.low_bits) - 1,
        slope_unit=c_text.literal(packed.slope_unit),
        offset_unit=c_text.literal(packed.offset_unit),
        lowest_offset=c_text.literal(packed.lowest_offset),
    )
