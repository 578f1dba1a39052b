"""Synapses on inputs that take only two values, such as a category's indicators.

Training says nothing of what lies between the two, and yet an unknown value is put there, at the
input's mean. A steep synapse would pass it off as one of them. So these synapses are fixed gates,
which give 0 and 1 at the two values and their own average at the mean.
"""

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels.sparse import SparseParameters

_SATURATED = 10.0  # log-odds at the two values
_RAREST = 0.02  # for a rarer value the gate would be too steep, and the average is nearly the other


def is_two_valued(spans: Array) -> Array:
    """Only two values give the largest variance that a mean and a range allow."""
    lowest, _, mean, above, highest = spans.astype(float)
    return np.asarray((above - mean) ** 2 > 0.999 * (mean - lowest) * (highest - mean))


def with_gates(neuron: SparseParameters, spans: Array, k: float) -> tuple[SparseParameters, Array]:
    """The neuron with gates on the two-valued inputs, and a mask of those synapses.

    `spans` are those of `Problem.input_spans`.
    """
    lowest, _, mean, _, highest = spans.astype(float)
    width = np.where(highest > lowest, highest - lowest, 1)
    share = ((mean - lowest) / width).clip(_RAREST, 1 - _RAREST)
    odds = np.log(share / (1 - share))
    slope = np.maximum((_SATURATED + odds) / share, (_SATURATED - odds) / (1 - share)) / width
    offset = slope * (lowest + share * width) - odds
    is_gate, side = is_two_valued(spans)[neuron.columns], np.sign(neuron.w) / k
    w = np.where(is_gate, side * slope[neuron.columns], neuron.w)
    theta = np.where(is_gate, side * offset[neuron.columns], neuron.theta)
    return neuron._replace(w=w, theta=theta), is_gate
