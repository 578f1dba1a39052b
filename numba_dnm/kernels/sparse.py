"""Neurons that list only the synapses they have, so that time and memory follow those."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from numba_dnm._util.types import Array
from numba_dnm.kernels.equations import synapse_line
from numba_dnm.kernels.neurons import Neurons
from numba_dnm.kernels.state import Parameters, Wiring

WIDE_OPEN = -40.0  # the k·θ at which a constant synapse gives exactly 1


class SparseParameters(NamedTuple):
    """Dendrite j has the synapses from `starts[j]` up to `starts[j + 1]`, which may be none."""

    starts: Array  # (n_dendrites + 1,), int64
    columns: Array  # (n_synapses,), int64: each synapse's input
    w: Array  # (n_synapses,)
    theta: Array  # (n_synapses,)
    soma_weights: Array  # (n_outputs, n_dendrites)
    soma_bias: Array  # (n_outputs,)

    @classmethod
    def from_dense(cls, parameters: Parameters) -> "SparseParameters":
        """The same neuron, with every synapse listed."""
        w, theta, *soma = parameters
        starts, columns = np.arange(0, w.size + 1, w.shape[1]), np.arange(w.size) % w.shape[1]
        return cls(starts, columns, w.ravel(), theta.ravel(), *soma)

    @property
    def wiring(self) -> Wiring:
        return Wiring(self.starts, self.columns)

    def copy(self) -> "SparseParameters":
        return SparseParameters(*(part.copy() for part in self))

    def dense(self, n_inputs: int, k: float) -> Parameters:
        """The same neuron on all the inputs. No dendrite may have two synapses on one input."""
        w = np.zeros((len(self.starts) - 1, n_inputs), self.w.dtype)
        theta, cells = np.full_like(w, WIDE_OPEN / k), (self.wiring.dendrites, self.columns)
        w[cells], theta[cells] = self.w, self.theta
        return Parameters(w, theta, self.soma_weights, self.soma_bias)

    def pack(self, k: float, k_s: float, dtype: DTypeLike) -> Neurons:
        """The neuron as `run_neurons` takes it, with the synapses where w is 0 folded in."""
        varies, resistance = self.w != 0, np.ones(len(self.starts) - 1)
        starts, columns, w, theta = self[:4]
        with np.errstate(over="ignore"):
            if not varies.all():
                odds = np.exp(k * theta[~varies].astype(float))
                np.multiply.at(resistance, self.wiring.dendrites[~varies], 1 + odds)
                starts = np.append(0, varies.cumsum())[starts]
                columns, w, theta = columns[varies], w[varies], theta[varies]
            resistance = resistance[None].astype(dtype)
        w, theta = np.asarray(w, dtype), np.asarray(theta, dtype)
        slopes, offsets = synapse_line(w, theta, np.asarray(k, dtype)[()])
        weights, bias = (np.array(part, dtype, order="C") for part in self[-2:])
        starts, columns = np.array(starts, np.int64), np.array(columns, np.int64)
        return Neurons(starts, columns, slopes, offsets, resistance, weights, bias, float(k_s))
