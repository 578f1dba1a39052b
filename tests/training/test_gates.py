import numpy as np
import pytest

from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.training.gates import with_gates


@pytest.mark.parametrize("share", [0.05, 0.3, 0.5, 0.9])
def test_a_gate_gives_its_average_at_the_mean(pose, share):
    X = np.c_[np.arange(200) < 200 * share, np.arange(200) % 3]
    problem, _ = pose(X, np.arange(200.0))
    w = np.array([1.0, -1.0, 1.0])
    neuron = SparseParameters(np.arange(4), np.array([0, 0, 1]), w, w, np.ones((1, 3)), np.zeros(1))
    gated, is_gate = with_gates(neuron, problem.input_spans, 2.0)
    assert is_gate.tolist() == [True, True, False] and (gated.w[2], gated.theta[2]) == (1, 1)
    lowest_mean_highest = problem.input_spans[::2, :1]
    outputs = 1 / (1 + np.exp(2 * (gated.theta[:2] - gated.w[:2] * lowest_mean_highest)))
    np.testing.assert_allclose(outputs, [[0, 1], [share, 1 - share], [1, 0]], atol=1e-4)
