"""How much each synapse and each column matters to a neuron's output."""

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels.sparse import SparseParameters

_TAIL_WEIGHT = 0.1  # a synapse that acts only on an input's rare values still matters


def synapse_effects(neuron: SparseParameters, k: float, spans: Array, activity: Array) -> Array:
    """How far the membranes move as each synapse's input goes from a low value to a high one.

    `spans` are those of `Problem.input_spans`, and `activity` is each dendrite's mean output.
    """

    def swing(low: Array, high: Array) -> Array:
        """|s₊ - s₋| / (s₊ + s₋), from the odds."""
        one, other = (
            np.exp(np.minimum(k * (neuron.theta - neuron.w * x), 80)) for x in (low, high)
        )
        return np.asarray(np.abs(one - other) / (2 + one + other))

    lowest, low, _, high, highest = spans[:, neuron.columns]
    weights = neuron.soma_weights
    weights = weights - weights.mean(axis=0) if len(weights) > 1 else weights
    reach = (np.abs(weights).sum(axis=0) * activity).repeat(np.diff(neuron.starts))
    return np.asarray(reach * (swing(low, high) + _TAIL_WEIGHT * swing(lowest, highest)))
