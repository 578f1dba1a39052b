import math

import numpy as np
import pytest
from scipy.special import expit

from numba_dnm.initializers import INITIALIZERS, OPEN_OUTPUT
from numba_dnm.options import resolve
from numba_dnm.study import theory

OPTIONS = resolve({"preset": "paper", "b": 1.5, "random_state": 0})


def assert_is_mean(value, draws, slack=0.0):
    assert abs(value - draws.mean()) < 4 * draws.std() / math.sqrt(len(draws)) + slack


@pytest.mark.parametrize("init", INITIALIZERS)
def test_quadrature_agrees_with_simulation(init):
    rng, n_inputs = np.random.default_rng(0), 4
    w, theta = INITIALIZERS[init]((200_000, n_inputs), 1.5, 5, rng)
    x = rng.random(w.shape)
    s = expit(5 * (w * x - theta))
    d = s.prod(axis=1)
    o = expit(2 * (d - 0.3))
    gradient = 2 * o * (1 - o) * s[:, 1:].prod(axis=1) * 5 * (x * s * (1 - s))[:, 0]  # Eq. 17
    predicted = theory.predict(init, n_inputs, OPTIONS)
    assert_is_mean(predicted["synapse_mean"], s.ravel())
    assert_is_mean(predicted["synapse_variance"], (s - s.mean()).ravel() ** 2)
    assert_is_mean(10 ** predicted["log10_mean_dendrite"], d)
    assert_is_mean(predicted["log10_typical_dendrite"], np.log10(d))
    # The soma's slope is taken at the mean dendrite, which costs a few percent.
    assert_is_mean(10 ** predicted["log10_mean_gradient"], gradient, 0.05 * gradient.mean())
    assert_is_mean(predicted["log10_typical_gradient"], np.log10(gradient[gradient > 0]), 0.02)


@pytest.mark.parametrize("init", INITIALIZERS)
@pytest.mark.parametrize("n_inputs", [100, 10_000])
def test_the_kernels_measure_what_quadrature_predicts(init, n_inputs):
    predicted = theory.predict(init, n_inputs, OPTIONS)
    measured = theory.measure(init, n_inputs, OPTIONS, np.random.default_rng(0))
    assert all(map(math.isfinite, predicted.values()))
    if predicted["log10_typical_gradient"] < -308:
        assert math.isnan(measured.pop("measured_log10_typical_gradient"))
    for name, value in measured.items():
        assert value == pytest.approx(predicted[name.removeprefix("measured_")], rel=0.06)


def test_only_open_escapes_halving_with_each_input():
    options = resolve({"preset": "paper"})
    for init in INITIALIZERS:
        expected = math.log10(OPEN_OUTPUT) if init == "open" else -1000 * math.log10(2)
        found = theory.predict(init, 1000, options)["log10_mean_dendrite"]
        assert found == pytest.approx(expected, rel=0.01, abs=0.1)
