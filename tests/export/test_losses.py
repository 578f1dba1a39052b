"""Rules and exports of regressions with another link, another aim or a floor at zero."""

import functools

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from tests.export.runners import RUNNERS, assert_agrees
from tests.export.test_whole_numbers import assert_close, assert_exact

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(-1, 1, (1500, 2)).round(2), columns=["a", "b"])
COUNTS = RNG.poisson(np.exp(1.5 * X.a + X.b) * (X.a > -0.4))
OPTIONS = {
    "poisson": {"loss": "poisson"},
    "squared": {},
    "quantile": {"loss": "quantile", "quantile": 0.9},
    "bounded": {"preset": "paper"},
}


@functools.cache
def predictors(loss):
    model = numba_dnm.fit(X, COUNTS, task="regression", random_state=0, n_jobs=1, **OPTIONS[loss])
    return model, model.to_rules(X, COUNTS, 12)


@pytest.mark.parametrize("loss", OPTIONS)
def test_rules_aim_where_the_model_does(loss):
    model, rules = predictors(loss)
    assert rules.predict(X).mean() == pytest.approx(model.predict(X).mean(), rel=0.07)
    assert rules.scores["training"]["agreement"] > 0.8
    assert loss == "bounded" or (rules.predict(X).min() >= 0 and "or 0 if it is" in str(rules))


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("loss", ["poisson", "squared", "bounded"])
def test_every_format_has_the_link_and_the_floor(runner, loss, tmp_path):
    for predictor in predictors(loss):
        assert loss != "squared" or predictor.kind == "Rules" or (predictor.predict(X) == 0).any()
        assert_agrees(runner, predictor, X, tmp_path)


@pytest.mark.parametrize("loss", ["poisson", "squared", "bounded"])
@pytest.mark.parametrize(("check", "which"), [(assert_close, 0), (assert_exact, 1)])
def test_whole_numbers_too(check, which, loss, tmp_path):
    check(predictors(loss)[which], X, tmp_path)
