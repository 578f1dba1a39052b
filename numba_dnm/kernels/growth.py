"""What a device takes and gives when it grows sparse dendrites. `trees.py` says how it does."""

from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array

N_BINS = 128  # evenly spaced, since the feature step has already spread each input out
MOST_SYNAPSES = 8  # in a dendrite
_MOST_CANDIDATES = 256  # inputs that one tree chooses among


class Sample(NamedTuple):
    """Some rows of each member. The bins are uint8, and the rest is float32."""

    bins: Array  # (members, rows, inputs), from `assign_bins`
    gradient: Array  # (members, outputs, rows), weighted like the next; growing may use it up
    curvature: Array  # (members, outputs, rows)
    chances: Array  # (members, inputs): that a tree may use each input

    @property
    def most_candidates(self) -> int:
        return min(int(self.chances.shape[1]), _MOST_CANDIDATES)


class Request(NamedTuple):
    """Up to `n_dendrites` for each member, `tree_size` at a time."""

    n_dendrites: int
    tree_size: int
    slope_price: float  # see `splits.soften`
    seeds: Array  # one below 2^31 for each member


class Dendrites(NamedTuple):
    """A synapse gives sigmoid(slope·(x - threshold)). A dendrite with none was not grown."""

    lengths: Array  # (members, dendrites)
    inputs: Array  # (members, dendrites, MOST_SYNAPSES), like the next two
    slopes: Array
    thresholds: Array
    soma_weights: Array  # (members, outputs, dendrites)
    soma_bias: Array  # (members, outputs): to add to the neuron's

    @classmethod
    def empty(cls, sample: Sample, n_dendrites: int) -> "Dendrites":
        n_members, n_outputs, _ = sample.gradient.shape
        synapses = (n_members, n_dendrites, MOST_SYNAPSES)
        return cls(
            lengths=np.zeros(synapses[:2], np.int64),
            inputs=np.zeros(synapses, np.int64),
            slopes=np.zeros(synapses),
            thresholds=np.zeros(synapses),
            soma_weights=np.zeros((n_members, n_outputs, n_dendrites)),
            soma_bias=np.zeros((n_members, n_outputs)),
        )

    def unbinned(self, ranges: Array) -> "Dendrites":
        """A device gives x in bins; this has it in the inputs' own units."""
        lowest, widths = ranges[0][self.inputs], _bin_widths(ranges)[self.inputs]
        return self._replace(
            slopes=self.slopes / widths, thresholds=lowest + self.thresholds * widths
        )


def _bin_widths(ranges: Array) -> Array:
    lowest, highest = ranges
    return np.where(highest > lowest, (highest - lowest) / N_BINS, 1)


def assign_bins(inputs: Array, ranges: Array, bins: Array) -> None:
    """inputs (rows, inputs) -> uint8 `bins`. `ranges` has each input's lowest and highest value."""
    positions = inputs - ranges[0]
    positions *= 1 / _bin_widths(ranges)
    bins[...] = positions.clip(0, N_BINS - 1, out=positions)
