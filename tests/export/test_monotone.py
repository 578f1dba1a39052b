"""A constraint holds in rules and exports, even where the data go against it."""

import functools

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from tests.export.runners import RUNNERS
from tests.export.test_whole_numbers import run_whole

MONOTONE = {"a": 1, "b": -1}
STEPS = np.linspace(-1.5, 1.5, 41).round(3)


@functools.cache
def predictors(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (600, 3)).round(3), columns=[*"abc"])
    y = X.a + np.sin(6 * X.a) - X.b + 2 * X.b * X.c + rng.normal(0, 0.3, len(X))
    y, options = (y, {}) if seed % 2 else (y > 0, {"positive": seed % 4 == 0})
    model = numba_dnm.fit(
        X, y, monotone=MONOTONE, effort="fast", random_state=0, n_jobs=1, **options
    )
    return model, model.to_rules(X, y, 24), X


def sweeps(X):
    """Some rows as each constrained column goes the way that must not lower them."""
    rows = X.iloc[np.arange(12).repeat(len(STEPS))]
    parts = [rows.assign(**{name: np.tile(sign * STEPS, 12)}) for name, sign in MONOTONE.items()]
    return pd.concat(parts, ignore_index=True)


def rises(predictor, predictions, probabilities):
    amounts = (
        predictions if predictor.classes is None else probabilities[:, predictor.target.positive]
    )
    return np.diff(np.reshape(amounts, (-1, len(STEPS))).astype(float))


@pytest.mark.parametrize("seed", range(6))
def test_rules_keep_it(seed):
    model, rules, X = predictors(seed)
    outputs = rules.outputs(sweeps(X))
    steps = rises(rules, outputs, outputs)
    assert steps.min() >= 0
    against_the_data = seed % 4 == 2  # so that the best rules are nearly flat
    assert (steps.sum(axis=1) > 0).mean() > (0 if against_the_data else 0.6)
    if against_the_data:  # half the model's probabilities are within 0.02 of the cut-off
        assert np.abs(rules.outputs(X) - model.outputs(X)).mean() < 0.06
    else:
        assert rules.scores["training"]["agreement"] > 0.85


@pytest.mark.parametrize("runner", [*RUNNERS, run_whole])
def test_exports_keep_it_but_for_rounding(runner, tmp_path):
    *both, X = predictors(1)
    for predictor, rounding in zip(both, (2e-3 if runner is run_whole else 1e-5, 0), strict=True):
        (folder := tmp_path / predictor.kind).mkdir()
        assert rises(predictor, *runner(predictor, sweeps(X), folder)[:2]).min() >= -rounding
