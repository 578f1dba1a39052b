import numpy as np

from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.training import pruning, rewiring


def random_neuron(rng, lengths, n_outputs=2):
    n_synapses = sum(lengths)
    w, theta = rng.normal(size=(2, n_synapses))
    soma = rng.normal(size=(n_outputs, len(lengths))), rng.normal(size=n_outputs)
    return SparseParameters(
        np.cumsum([0, *lengths]), rng.integers(3, size=n_synapses), w, theta, *soma
    )


def dendrites(neuron, X, k=1.0):
    synapses = 1 / (1 + np.exp(k * (neuron.theta - neuron.w * X[:, neuron.columns])))
    return np.array([part.prod(axis=1) for part in np.split(synapses, neuron.starts[1:-1], 1)]).T


def membranes(neuron, X, k=1.0):
    return dendrites(neuron, X, k) @ neuron.soma_weights.T + neuron.soma_bias


def test_neurons_add_up(rng):
    X, one, other = rng.normal(size=(20, 3)), random_neuron(rng, [2, 0, 3]), random_neuron(rng, [1])
    both = rewiring.added([one, rewiring.constant(np.array([1.0, 2.0])), other], [0.5, 3, -2])
    wanted = 0.5 * membranes(one, X) + [3, 6] - 2 * membranes(other, X)
    np.testing.assert_allclose(membranes(both, X), wanted)


def test_constant_synapses_fold_into_the_soma(rng):
    X, neuron = rng.normal(size=(20, 3)), random_neuron(rng, [3, 1, 2])
    neuron.w[[0, 2, 3]] = 0
    folded = rewiring.without_constants(neuron, 2.0)
    assert folded.starts.tolist() == [0, 1, 1, 3]
    np.testing.assert_allclose(membranes(folded, X, 2.0), membranes(neuron, X, 2.0))


def test_a_budget_takes_the_dendrites_that_others_can_stand_in_for(rng):
    X, neuron = rng.normal(size=(500, 3)), random_neuron(rng, [2, 2, 3])
    neuron.soma_weights[:, 2] = 0.3 * np.sign(neuron.soma_weights[:, 2])
    twin = rewiring.with_dendrites(neuron, np.array([True, False, False]))
    padded = rewiring.added([neuron, twin], [1, 5])  # the twin has the largest weights of all
    smaller = pruning.within_budget(padded, dendrites(padded, X), 7)
    assert len(smaller.w) == 7
    np.testing.assert_allclose(membranes(smaller, X), membranes(padded, X), atol=0.02)
    assert len(pruning.within_budget(padded, dendrites(padded, X), 1).w) == 0
