"""The weighted mean prediction on the training rows equals the weighted mean target."""

import numpy as np
import pandas as pd
import pytest

from numba_dnm import fit

ROW_COUNT = 1200


def make_table(name):
    """Return X, y, weights and the options that the target needs."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(ROW_COUNT, 3)), columns=list("abc"))
    X["shop"] = pd.Categorical(rng.integers(0, 150, ROW_COUNT))  # target-encoded
    a, b, noise = X.a.to_numpy(), X.b.to_numpy(), rng.normal(size=ROW_COUNT)
    weights = rng.uniform(0.05, 2, ROW_COUNT)
    counts = rng.poisson(np.exp(-2.5 + np.c_[a, b]))
    y, options = {
        "rare class": (a + noise > 2.8, {}),
        "separable": (a > 2, {}),
        "multiclass": (np.digitize(a + noise, [-3, 0, 3.2]), {"task": "classification"}),
        "squared classes": (a + noise > 2.5, {"loss": "squared"}),
        "zero-inflated": (np.maximum(a + 0.3 * noise - 1.5, 0), {}),
        "poisson": (counts[:, 0] / weights, {"loss": "poisson"}),
        "two targets": (np.c_[np.exp(a + noise), b + noise + 0.05], {"task": "regression"}),
        "two counts": (counts, {"task": "regression", "loss": "poisson"}),
    }[name]
    return X, y, weights, options


def compute_total_ratios(model, X, y, weights):
    expected = y if model.classes is None else y[:, None] == model.classes
    return (weights @ model.outputs(X)) / (weights @ expected)


@pytest.mark.parametrize(
    "name",
    [
        "rare class",
        "separable",
        "multiclass",
        "squared classes",
        "zero-inflated",
        "poisson",
        "two targets",
        "two counts",
    ],
)
@pytest.mark.parametrize("trainer", ["ensemble", "single run", "distilled", "continuation"])
def test_predicted_totals_match(name, trainer):
    X, y, weights, options = make_table(name)
    if trainer == "single run":
        options |= {"early_stopping": True, "epochs": 10}
    elif trainer == "distilled":
        options |= {"max_synapses": 8, "effort": "fast"}
    elif trainer == "continuation":
        options = {"init": fit(X[:400], y[:400], effort="fast", random_state=0, **options)}
        X, y, weights = X[400:], y[400:], weights[400:]
    model = fit(X, y, sample_weight=weights, random_state=0, **options)
    np.testing.assert_allclose(compute_total_ratios(model, X, y, weights), 1, atol=0.002)


def test_class_weights_are_part_of_the_total():
    X, y, _, _ = make_table("rare class")
    model = fit(X, y, class_weight="balanced", effort="fast", random_state=0)
    weights = 1 / np.bincount(y)[y.astype(int)]
    np.testing.assert_allclose(compute_total_ratios(model, X, y, weights), 1, atol=0.002)


def test_continuation_keeps_a_class_that_the_new_rows_lack():
    X = np.random.default_rng(0).normal(size=(900, 2))
    y = np.digitize(X[:, 0], [-1, 1])
    base, rows = fit(X[:600], y[:600], random_state=0), 600 + np.flatnonzero(y[600:] < 2)
    assert fit(X[rows], y[rows], init=base, random_state=0).predict([[2, 0]]) == 2


def test_quantile_is_not_moved_to_the_mean():
    X, y, _, _ = make_table("two targets")
    model = fit(X, y[:, 0], loss="quantile", quantile=0.1, effort="fast", random_state=0)
    assert np.mean(y[:, 0] < model.predict(X)) == pytest.approx(0.1, abs=0.04)
