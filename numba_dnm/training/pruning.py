"""Taking from a neuron what it can do without."""

import numpy as np

from numba_dnm._util.sums import cross
from numba_dnm._util.types import Array
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Parameters
from numba_dnm.training import rewiring

_FOCUS = 4.0  # an unused input gets this much more l1 than a typical one
_PRUNED_EFFECT = 0.01  # the share of all the synapses' effect that pruning may take
_LEAST_PRUNED, _MOST_PRUNED_EFFECT = 0.55, 0.12
_RARE = 1e-3  # added to each variance, for a dendrite that the rows given did not wake
_RIDGE = 1e-4  # keeps twin dendrites apart


def focused_l1(effects: Array, l1: float) -> Array:
    """An l1 for each input: more for those with little effect, so that they go."""
    use = effects.sum(axis=0) + 1e-20
    typical = use @ use / use.sum()
    return np.asarray(np.minimum(l1 * (1 + _FOCUS) / (1 + _FOCUS * use / typical), max(l1, 0.6)))


def pruned(neuron: Parameters, effects: Array, means: Array) -> tuple[Parameters, Array]:
    """The neuron with its faintest synapses held at their inputs' `means`, and a mask of those."""
    ranked = np.sort(effects, axis=None)
    running, total = ranked.cumsum(), ranked.sum()
    n_faint = int(np.searchsorted(running, _PRUNED_EFFECT * total))
    # Most synapses go, unless the neuron has so few that each one counts.
    n_most = int(np.searchsorted(running, _MOST_PRUNED_EFFECT * total))
    count = max(n_faint, min(n_most, int(_LEAST_PRUNED * ranked.size)))
    constant = effects < ranked[min(count, ranked.size - 1)]
    w, theta, *soma = neuron
    return Parameters(w * ~constant, np.where(constant, theta - w * means, theta), *soma), constant


def strongest(neuron: SparseParameters, outputs: Array, share: float) -> SparseParameters:
    """A `share` of the dendrites: those that move the membranes most, for the synapses they have.

    `outputs` are the dendrites' on some rows. The others' means go into the bias.
    """
    means, weights = outputs.mean(axis=0), neuron.soma_weights
    variances = np.square(outputs).mean(axis=0) - np.square(means) + _RARE
    effects = np.square(weights).sum(axis=0) * np.sqrt(variances) / np.diff(neuron.starts)
    kept = effects >= np.quantile(effects, 1 - share) if len(effects) else effects > 0
    bias = neuron.soma_bias + (weights * (means * ~kept)).sum(axis=1)
    return rewiring.with_dendrites(neuron, kept)._replace(soma_bias=bias)


def within_budget(neuron: SparseParameters, outputs: Array, n_synapses: int) -> SparseParameters:
    """The neuron with at most `n_synapses`, given its dendrites' `outputs` on some rows.

    The dendrites go that the others can best stand in for, as in Optimal Brain Surgeon.
    """
    means, lengths = outputs.mean(axis=0, dtype=float), np.diff(neuron.starts)
    centred = outputs - means.astype(outputs.dtype)
    covariance = cross(centred, centred) / len(outputs) + _RIDGE * np.eye(len(means))
    wanted, kept = covariance @ neuron.soma_weights.T, np.flatnonzero(lengths <= n_synapses)
    while True:
        inverse = np.linalg.inv(covariance[np.ix_(kept, kept)])
        weights, excess = inverse @ wanted[kept], lengths[kept].sum() - n_synapses
        if excess <= 0:
            break
        costs = np.square(weights).sum(axis=1) / inverse.diagonal() / np.maximum(lengths[kept], 1)
        order = np.argsort(costs, kind="stable")
        # A few at a time, since twins both look spare.
        n_dropped = max(1, np.searchsorted(lengths[kept][order].cumsum(), excess / 3))
        kept = np.sort(kept[order[n_dropped:]])
    bias = neuron.soma_bias + neuron.soma_weights @ means - means[kept] @ weights
    smaller = rewiring.with_dendrites(neuron, np.isin(np.arange(len(means)), kept))
    return smaller._replace(soma_weights=weights.T, soma_bias=bias)
