"""Sparse neurons taken apart and put together."""

from collections.abc import Sequence

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels.sparse import SparseParameters


def constant(membranes: Array) -> SparseParameters:
    """A neuron with no dendrites."""
    nothing, no_inputs = np.zeros(0), np.zeros(0, np.int64)
    weights = np.zeros((len(membranes), 0))
    return SparseParameters(np.zeros(1, np.int64), no_inputs, nothing, nothing, weights, membranes)


def added(neurons: Sequence[SparseParameters], shares: Sequence[float]) -> SparseParameters:
    """One neuron whose membranes are the sum of these, each times its share."""
    starts, columns, w, theta, weights, biases = zip(*neurons, strict=True)
    lengths = np.concatenate([np.diff(each) for each in starts])
    return SparseParameters(
        np.append(0, lengths.cumsum()),
        np.concatenate(columns),
        np.concatenate(w),
        np.concatenate(theta),
        np.hstack([share * each for share, each in zip(shares, weights, strict=True)]),
        np.asarray(shares) @ np.array(biases),
    )


def with_dendrites(neuron: SparseParameters, kept: Array) -> SparseParameters:
    """The neuron with only the dendrites that a mask keeps."""
    lengths = np.diff(neuron.starts)
    stays = kept.repeat(lengths)
    synapses = neuron.columns[stays], neuron.w[stays], neuron.theta[stays]
    starts = np.append(0, lengths[kept].cumsum())
    return SparseParameters(starts, *synapses, neuron.soma_weights[:, kept], neuron.soma_bias)


def with_synapses(neuron: SparseParameters, kept: Array) -> SparseParameters:
    """The neuron with only the synapses that a mask keeps."""
    synapses = neuron.columns[kept], neuron.w[kept], neuron.theta[kept]
    starts = np.append(0, kept.cumsum())[neuron.starts]
    return SparseParameters(starts, *synapses, neuron.soma_weights, neuron.soma_bias)


def without_constants(neuron: SparseParameters, k: float) -> SparseParameters:
    """The same membranes, with the synapses where w is 0 folded into the soma's weights."""
    weights = neuron.soma_weights / neuron.pack(k, 1, float).resistance
    return with_synapses(neuron._replace(soma_weights=weights), neuron.w != 0)
