"""A neuron in fixed point, and what the C code gives for it, to the last bit.

It works in logarithms to base 2: a dendrite is 2^-Σ log2(1 + 2^exponent), so it needs no division.
Exponents have 8 bits after the point, their logarithms 11, and dendrites 15.
"""

import math
from dataclasses import dataclass

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array
from numba_dnm.export.neuron import ExportedNeuron
from numba_dnm.export.whole_columns import WholeColumns

_LARGEST_INPUT, _LARGEST_WORD = 12_288, 32_767  # an input less a threshold must fit a word too
_LARGEST_OFFSET = 26_000  # and so must an exponent
SHUT = 14 << 11  # a dendrite whose logarithm is below this counts as 0
SOFTPLUS = np.rint(2048 * np.log2(1 + 2.0 ** (-np.arange(65) / 4))).astype(np.uint16)
HALVINGS = np.rint(32_768 * 2.0 ** (-np.arange(17) / 16)).astype(np.uint16)


def softplus(exponents: Array) -> Array:
    """log2(1 + 2^exponent)."""
    sizes = np.minimum(np.abs(exponents), 4095)
    high, low = (SOFTPLUS[(sizes >> 6) + step].astype(np.int64) for step in (0, 1))
    tails = high - ((high - low) * (sizes & 63) + 32 >> 6)
    return np.where(exponents > 0, tails + (sizes << 3), tails)


def halved(logarithms: Array) -> Array:
    """2^-logarithm."""
    high, low = (HALVINGS[(logarithms >> 7 & 15) + step].astype(np.int64) for step in (0, 1))
    return np.asarray(
        high - ((high - low) * (logarithms & 127) >> 7) >> np.minimum(logarithms >> 11, 16)
    )


@dataclass(frozen=True)
class WholeNeuron:
    """A gentle synapse's exponent is (slope·input >> 16) + offset.

    A steep one, whose source is odd, has slope·(input - offset) >> 8. The input is source >> 1.
    """

    neuron: ExportedNeuron
    columns: WholeColumns
    input_scale: float
    sources: Array
    slopes: Array
    offsets: Array
    weights: Array  # (n_dendrites, n_outputs); a membrane gains weight·dendrite >> 8
    bias: Array

    def membranes(self, x: Array) -> Array:
        """(n_rows, n_outputs) for rows from `WholeColumns.encode`."""
        if not len(self.weights):
            return np.tile(self.bias, (len(x), 1))
        found = (
            each.whole_inputs(self.columns, self.input_scale, x) for each in self.neuron.inputs
        )
        inputs, lengths = np.hstack(list(found)), self.neuron.lengths
        membranes = np.tile(self.bias, (len(x), 1))
        for total, row in zip(membranes, inputs, strict=True):
            own = row[self.sources >> 1]
            steep = (self.slopes * (own - self.offsets) >> 8).clip(-4095, 4095)
            exponents = np.where(self.sources & 1, steep, (self.slopes * own >> 16) + self.offsets)
            logarithms = np.add.reduceat(softplus(exponents), lengths.cumsum() - lengths)
            is_open = logarithms < SHUT
            total += (self.weights[is_open] * halved(logarithms[is_open])[:, None] >> 8).sum(axis=0)
        return membranes


def finest_unit(neuron: ExportedNeuron, bias: Array) -> float:
    """The least that a step of a membrane can stand for, with 16-bit weights and 30-bit sums."""
    weights = np.abs(neuron.weights)
    largest_sum = (weights.sum(axis=0) + np.abs(bias)).max()
    return float(max(weights.max(initial=0) / (_LARGEST_WORD << 7), largest_sum / 2**29, 2.0**-24))


def quantise(
    neuron: ExportedNeuron, columns: WholeColumns, unit: float, bias: Array
) -> WholeNeuron:
    """With membranes in steps of `unit`, which is at least `finest_unit`."""
    if neuron.is_unscaled:
        raise InputError(
            Option("precision", "int"),
            " needs a model that was fitted with ",
            Option("scaling", "robust"),
            " or ",
            Option("scaling", "minmax"),
        )
    scale = _LARGEST_INPUT / (np.abs(neuron.bounds).max(initial=0) or 1)
    slopes, offsets = neuron.slopes * 256 / math.log(2) / scale, neuron.offsets * 256 / math.log(2)
    is_steep = np.abs(slopes) * 65_536 > _LARGEST_WORD
    reach = _LARGEST_WORD - _LARGEST_INPUT
    thresholds = (-offsets / np.where(is_steep, slopes, 1)).clip(-reach, reach)
    parts = (
        (slopes * np.where(is_steep, 256, 65_536)).clip(-_LARGEST_WORD, _LARGEST_WORD),
        np.where(is_steep, thresholds, offsets.clip(-_LARGEST_OFFSET, _LARGEST_OFFSET) + 0.5),
        neuron.weights / (128 * unit),
        bias / unit,
    )
    whole = (np.rint(part).astype(np.int64) for part in parts)
    return WholeNeuron(neuron, columns, scale, 2 * neuron.sources + is_steep, *whole)
