import numpy as np
import pytest

import numba_dnm


def test_a_simple_table_gets_a_small_model_that_loses_nothing():
    X, y = numba_dnm.datasets.load("vertebral")
    small, large = (numba_dnm.fit(X, y, effort=e, random_state=0) for e in ("normal", "best"))
    assert np.count_nonzero(small.w) <= 128 and np.count_nonzero(large.w) > 1000
    assert np.abs(small.predict_proba(X) - large.predict_proba(X)).mean() < 0.04


def test_a_hard_table_keeps_its_size(rng):
    X = rng.uniform(0, 6, (4000, 2))
    model = numba_dnm.fit(X, np.floor(X).sum(axis=1) % 2, random_state=0)
    assert np.count_nonzero(model.w) > 256


@pytest.mark.parametrize("effort", ["fast", "normal"])
def test_error_falls_as_the_budget_grows(rng, effort):
    X = rng.uniform(size=(3000, 5))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    errors = []
    for budget in (1, 5, 20, 100):
        model = numba_dnm.fit(
            X[:2000], y[:2000], max_synapses=budget, effort=effort, random_state=0
        )
        assert 0 < np.count_nonzero(model.w) <= budget
        errors.append(np.mean((model.predict(X[2000:]) - y[2000:]) ** 2) / y.var())
    assert errors == sorted(errors, reverse=True) and errors[0] < 0.8 and errors[-1] < 0.02


@pytest.mark.parametrize("given", [{}, {"early_stopping": True}, {"n_dendrites": 16}])
def test_the_budget_holds_for_many_classes_in_any_recipe(rng, given):
    X = rng.normal(size=(600, 4))
    model = numba_dnm.fit(X, X[:, :3].argmax(axis=1), max_synapses=10, random_state=0, **given)
    assert np.count_nonzero(model.w) <= 10
    assert np.mean(model.predict(X) == X[:, :3].argmax(axis=1)) > 0.9


def test_a_rare_cause_survives(rng):
    X = np.c_[rng.normal(size=30_000), np.arange(30_000) < 12]
    model = numba_dnm.fit(X, X[:, 0] + 30 * X[:, 1] + rng.normal(size=30_000), random_state=0)
    assert model.predict([[0, 1]]) > 24
