"""Finished neurons, packed for the kernels that run them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from numba_dnm._util.types import Array
from numba_dnm.kernels.equations import synapse_line
from numba_dnm.kernels.state import DENDRITES, Parameters


@dataclass(frozen=True)
class Neurons:
    """A population of finished neurons of one size, with only the synapses that vary."""

    starts: Array  # (n_neurons·n_dendrites + 1,): where each dendrite's synapses start below
    columns: Array  # each synapse's input
    slopes: Array  # with `offsets`, each synapse's `synapse_line`
    offsets: Array
    resistance: Array  # (n_neurons, n_dendrites): 1 / the product of the constant synapses
    soma_weights: Array  # (n_outputs, n_dendrites), the same for every neuron
    soma_bias: Array  # (n_outputs,)
    k_s: float
    cache: dict[str, Any] = field(default_factory=dict, init=False)  # a device's own layouts

    @classmethod
    def pack(
        cls, parameters: Parameters, k: float, k_s: float, dtype: DTypeLike, *, sparse: bool
    ) -> "Neurons":
        """`w` and `theta` may have a leading axis. `sparse` folds in the synapses where w is 0."""
        shape = (-1, *parameters.w.shape[-2:])
        w, theta = parameters.w.reshape(shape), parameters.theta.reshape(shape)
        if sparse:
            varies = w != 0
            starts = np.concatenate([[0], varies.sum(axis=2).cumsum()])
            columns = np.ascontiguousarray(np.nonzero(varies)[2])
            with np.errstate(over="ignore"):
                odds = np.exp(k * theta.astype(np.float64))
                resistance = np.prod(1 + odds, axis=2, where=~varies).astype(dtype)
            w, theta = w[varies], theta[varies]
        else:
            starts = np.arange(0, w.size + 1, w.shape[2])
            columns = np.tile(np.arange(w.shape[2]), len(starts) - 1)
            resistance = np.ones(w.shape[:2], dtype)
        flat = (np.asarray(part, dtype).ravel() for part in (w, theta))
        slopes, offsets = synapse_line(*flat, np.asarray(k, dtype)[()])
        weights, bias = (np.array(part, dtype, order="C") for part in parameters[2:])
        return cls(starts, columns, slopes, offsets, resistance, weights, bias, float(k_s))

    def n_results(self, link: int) -> int:
        """How many values `link` gives for each neuron and row."""
        return int(self.soma_weights.shape[1 if link >= DENDRITES else 0])
