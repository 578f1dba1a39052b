import numpy as np
import pytest

from numba_dnm.kernels.state import Parameters
from numba_dnm.training import pruning


def test_l1_focuses_on_the_inputs_that_do_little():
    l1 = pruning.focused_l1(np.array([[1.0, 1.0, 0.0], [1.0, 1.0, 0.0]]), 0.05)
    assert l1 == pytest.approx([0.05, 0.05, 0.25])


def test_faint_synapses_are_held_at_their_inputs_mean(rng):
    neuron = Parameters(*rng.normal(size=(2, 2, 4)), np.ones((1, 2)), np.zeros(1))
    effects, means = np.array([[9, 0.01, 0.02, 8], [0.01, 7, 0.03, 0.02]]), np.arange(4.0)
    smaller, constant = pruning.pruned(neuron, effects, means)
    np.testing.assert_array_equal(constant, effects < 1)
    np.testing.assert_array_equal(smaller.w == 0, constant)
    np.testing.assert_allclose(smaller.w * means - smaller.theta, neuron.w * means - neuron.theta)


def test_equally_useful_synapses_all_stay(rng):
    neuron = Parameters(*rng.normal(size=(2, 1, 4)), np.ones((1, 1)), np.zeros(1))
    assert not pruning.pruned(neuron, np.ones((1, 4)), np.zeros(4))[1].any()
