import math

import numpy as np
import pytest

import numba_dnm

PAPER = {"preset": "paper", "random_state": 0, "n_jobs": 1}


@pytest.mark.filterwarnings("ignore:the neuron learned nothing")
@pytest.mark.parametrize(
    ("name", "options", "verdict"),
    [
        ("sonar", {"init": "nonneg"}, "vanishes"),
        ("sonar", {"init": "open"}, "healthy"),
        ("vertebral", {"init": "random"}, "healthy"),
        ("ionosphere", {"init": "random"}, "vanishes"),
        ("ionosphere", {"init": "nonneg"}, "faint"),
        ("ionosphere", {"init": "nonneg", "optimizer": "sgd"}, "vanishes"),
        ("ionosphere", {"init": "nonneg", "epochs": 5}, "vanishes"),
    ],
)
def test_the_verdict_foretells_training(name, options, verdict):
    X, y = numba_dnm.datasets.load(name)
    diagnosis = numba_dnm.diagnose(X, y, **PAPER, **options)
    assert diagnosis.verdict == verdict
    assert numba_dnm.fit(X, y, revive=False, **PAPER, **options).silent == diagnosis.vanishes


def test_the_sizes_are_those_of_the_kernels():
    X, y = numba_dnm.datasets.load("sonar")
    options = PAPER | {"init": "he", "dtype": "float64"}
    diagnosis = numba_dnm.diagnose(X, y, **options)
    start = numba_dnm.fit(X, y, epochs=0, **options)
    inputs = start.transform(X)
    _, *gradients = numba_dnm.gradients(inputs, y, start.w, start.theta)
    d = np.exp(numba_dnm.log_dendrites(inputs, start.w, start.theta))
    s = 1 / (1 + np.exp(-5 * (inputs[:, None] * start.w - start.theta)))
    assert diagnosis.log10_gradient == pytest.approx(math.log10(np.abs(gradients).max()))
    assert diagnosis.log10_dendrite == pytest.approx(math.log10(d.mean(axis=0).max()))
    assert (diagnosis.synapse_mean, diagnosis.synapse_variance) == pytest.approx(
        (s.mean(), s.var())
    )


def test_an_own_initializer_on_wide_data_does_not_underflow():
    def halves(X, y, n_dendrites, rng):
        return np.zeros((2, n_dendrites, X.shape[1]))

    X = np.random.default_rng(0).random((30, 10_000))
    diagnosis = numba_dnm.diagnose(X, np.arange(30) % 2, init=halves, **PAPER)
    assert diagnosis.log10_dendrite == pytest.approx(-10_000 * math.log10(2))
    assert -3015 < diagnosis.log10_gradient < -3008
    assert "1e-3010" in str(diagnosis) and "vanishes" in str(diagnosis)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_tabular_preset(task):
    X = np.random.default_rng(0).normal(size=(90, 200))
    y, options = np.arange(90) % 3, {"task": task, "random_state": 0, "n_jobs": 1}
    assert numba_dnm.diagnose(X, y, **options).verdict == "healthy"
    assert numba_dnm.diagnose(X, y, init="nonneg", **options).verdict == "vanishes"
