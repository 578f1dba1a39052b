import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import numba_dnm
from tests import reference


def case(n_rows, n_inputs, n_dendrites, seed=0, scale=1.0):
    rng = np.random.default_rng(seed)
    w = rng.normal(0, scale, (n_dendrites, n_inputs))
    theta = rng.normal(-0.8, 0.2 * scale, w.shape)
    return rng.random((n_rows, n_inputs)), rng.integers(2, size=n_rows), w, theta


def assert_near(actual, expected, tolerance):
    assert np.linalg.norm(actual - expected) <= tolerance * np.linalg.norm(expected) + 1e-30


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 70), st.integers(1, 40), st.integers(1, 9), st.sampled_from([0.2, 1.0]))
def test_the_bare_equations_equal_the_reference(n_rows, n_inputs, n_dendrites, scale):
    X, y, w, theta = case(n_rows, n_inputs, n_dendrites, scale=scale)
    constants = {"k": 3.0, "k_s": 1.5, "theta_s": 0.4}
    o = numba_dnm.forward(X, w, theta, **constants)
    assert_near(o, reference.forward(X, w, theta, **constants), 1e-10)
    log_d = numba_dnm.log_dendrites(X, w, theta, **constants)
    assert_near(log_d, reference.log_dendrites(X, w, theta, 3.0), 1e-10)
    ours = numba_dnm.gradients(X, y, w, theta, **constants)
    for actual, expected in zip(
        ours, reference.gradients(X, y, w, theta, **constants), strict=True
    ):
        assert_near(actual, expected, 1e-10)


def test_float32_arrays_stay_float32():
    X, y, w, theta = (np.float32(array) for array in case(50, 20, 4, scale=0.2))
    _, dw, _ = numba_dnm.gradients(X, y, w, theta)
    assert dw.dtype == numba_dnm.forward(X, w, theta).dtype == np.float32
    assert_near(dw, reference.gradients(X, y, w, theta)[1], 1e-5)


def test_a_population_equals_its_neurons_one_by_one():
    X, y, w, theta = case(40, 5, 12)
    w, theta = w.reshape(4, 3, 5), theta.reshape(4, 3, 5)
    together = (numba_dnm.forward(X, w, theta), *numba_dnm.gradients(X, y, w, theta))
    for n in range(4):
        alone = (numba_dnm.forward(X, w[n], theta[n]), *numba_dnm.gradients(X, y, w[n], theta[n]))
        for many, one in zip(together, alone, strict=True):
            np.testing.assert_array_equal(many[n], one)


def test_log_dendrites_does_not_underflow():
    zeros = np.zeros((2, 5000))
    np.testing.assert_allclose(numba_dnm.log_dendrites(zeros, zeros, zeros), -5000 * np.log(2))


def test_bad_arrays_are_named():
    X, y, w, theta = case(5, 3, 2)
    with pytest.raises(ValueError, match="w and theta must both"):
        numba_dnm.forward(X[:, :2], w, theta)
    with pytest.raises(ValueError, match="theta holds NaN"):
        numba_dnm.forward(X, w, theta * np.inf)
    with pytest.raises(ValueError, match="5 rows, but y has 4"):
        numba_dnm.gradients(X, y[:4], w, theta)
