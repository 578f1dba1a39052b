import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import numba_dnm


def customers(rng, n_rows, shift=0.0):
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    X["town"] = rng.choice(list("pqrstuv"), n_rows)
    odds = 2 * X.a * X.b + (X.town < "s") + shift * X.c
    return X, np.where(rng.logistic(size=n_rows) < odds, "left", "stayed")


@pytest.fixture(scope="module")
def model():
    return numba_dnm.fit(*customers(np.random.default_rng(1), 4000), random_state=0)


@pytest.mark.parametrize("n_rows", [20, 100, 1000])
def test_more_of_the_same_does_no_harm(model, rng, n_rows):
    X, y = customers(rng, 20_000)
    for seed in range(3):
        later = numba_dnm.fit(*customers(rng, n_rows), init=model, random_state=seed)
        assert log_loss(y, later.predict_proba(X)) < 1.02 * log_loss(y, model.predict_proba(X))


def test_it_learns_a_change_and_keeps_what_it_knew(model, rng):
    new, (X, y) = customers(rng, 500, shift=2), customers(rng, 20_000, shift=2)
    before = model.predict_proba(X)
    later, fresh = (numba_dnm.fit(*new, init=init, random_state=0) for init in (model, None))
    loss, fresh_loss = (log_loss(y, each.predict_proba(X)) for each in (later, fresh))
    assert loss < 0.85 * log_loss(y, before) and loss < fresh_loss
    assert later.features is model.features and later.classes.tolist() == ["left", "stayed"]
    np.testing.assert_array_equal(later.synapses.w[: len(model.synapses.w)], model.synapses.w)
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_a_regression_keeps_its_constraint_and_gets_new_intervals(rng):
    X = rng.normal(size=(3000, 2))
    y = X[:, 0] + 0.1 * rng.normal(size=3000)
    first = numba_dnm.fit(X[:1000], y[:1000], monotone={0: 1}, random_state=0)
    y = y + 2 * X[:, 1] - 3 * (X[:, 0] > 1) + rng.normal(size=3000)
    later = numba_dnm.fit(X[1000:2000], y[1000:2000], init=first, max_synapses=100, random_state=0)
    assert np.diff(later.predict(np.c_[np.linspace(-2, 2, 99), np.zeros(99)])).min() > -1e-5
    low, high = later.predict_interval(X[2000:]).T
    assert 0.85 < np.mean((low < y[2000:]) & (y[2000:] < high)) < 0.95
    assert np.count_nonzero(later.w) <= 100


def test_the_papers_neuron_trains_on():
    X, y = numba_dnm.datasets.load("ionosphere")
    first = numba_dnm.fit(X[::2], y[::2], preset="paper", epochs=10, random_state=0)
    later = numba_dnm.fit(X[1::2], y[1::2], init=first, random_state=0)
    assert later.options.soma == "threshold" and later.w.shape == first.w.shape
    assert np.mean(later.predict(X[::2]) == y[::2]) > np.mean(first.predict(X[::2]) == y[::2])


@pytest.mark.parametrize("given", [{"k": 3}, {"n_dendrites": 4}, {"monotone": {"a": 1}}])
def test_what_makes_the_model_cannot_change(model, rng, given):
    with pytest.raises(ValueError, match="comes from the model"):
        numba_dnm.fit(*customers(rng, 50), init=model, **given)


def test_new_rows_must_be_enough_and_of_known_classes(model, rng):
    X, y = customers(rng, 50)
    with pytest.raises(ValueError, match="8 new rows"):
        numba_dnm.fit(X[:5], y[:5], init=model)
    with pytest.raises(ValueError, match="not among the classes"):
        numba_dnm.fit(X, np.where(y == "left", "gone", y), init=model)
