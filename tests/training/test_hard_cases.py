"""Ordinary tables on which a validated fit could go wrong without a word."""

import numpy as np
import pandas as pd
import pytest

from numba_dnm import DNMRegressor, datasets, fit

pytestmark = pytest.mark.filterwarnings("ignore:X has")
SEEDS = pytest.mark.parametrize("seed", range(3))


def slope(model, X, column):
    low, high = X.copy(), X.copy()
    low[:, column], high[:, column] = -1, 1
    return np.mean(model.predict(high) - model.predict(low)) / 2


@SEEDS
@pytest.mark.parametrize("level", [lambda t: 15 * (t > 220), lambda t: 10 * np.sin(t / 58)])
def test_a_level_that_shifts_in_time_hides_no_steady_effect(seed, level):
    X = np.c_[np.random.default_rng(seed).normal(size=300), np.arange(300)]
    model = DNMRegressor(random_state=seed).fit(X, 2 * X[:, 0] + level(X[:, 1]), time=1)
    assert slope(model, X, 0) == pytest.approx(2, abs=0.8)


@SEEDS
def test_nor_do_the_levels_of_groups(seed):
    X, site = np.random.default_rng(seed).normal(size=(600, 3)), np.arange(600) % 8
    model = fit(X, 2 * X[:, 0] + 2 * site, groups=site, random_state=seed)
    assert slope(model, X, 0) == pytest.approx(2, abs=0.7)


@SEEDS
def test_a_cause_in_only_the_latest_rows_is_learned(seed):
    t = np.arange(600)
    X = np.c_[np.random.default_rng(seed).normal(size=(600, 3)), t >= 570]
    assert fit(X, X[:, 3] > 0, time=t, random_state=seed).predict([[0, 0, 0, 1]])
    assert fit(X, X[:, 0] + 10 * X[:, 3], time=t, random_state=seed).predict([[0, 0, 0, 1]]) > 7


@pytest.mark.parametrize("n_groups", [2, 3])
def test_a_few_groups_are_enough(rng, n_groups):
    X = rng.uniform(-1, 1, (300, 2))
    y = np.sin(4 * X[:, 0]) + X[:, 1]
    model = fit(X, y, groups=np.arange(300) % n_groups, random_state=0)
    assert np.mean((model.predict(X) - y) ** 2) < 0.02 * y.var()


@pytest.mark.parametrize("n_rows", [5, 7, 8, 11, 15])
def test_a_line_through_a_few_rows(n_rows):
    x = np.arange(float(n_rows))
    predicted = fit(x[:, None], 2.5 * x + 0.25, random_state=0).predict(x[:, None])
    assert np.polyfit(x, predicted, 1)[0] > 2.2


@pytest.mark.parametrize("sentinel", [999_999, 1e9])
def test_absolute_loss_ignores_sentinels(rng, sentinel):
    X = rng.normal(size=(1000, 3))
    y = np.where(np.arange(1000) < 5, sentinel, 2 * X[:, 0] + 0.1 * rng.normal(size=1000))
    errors = fit(X, y, loss="absolute", random_state=0).predict(X) - 2 * X[:, 0]
    assert np.median(np.abs(errors)) < 0.05


@SEEDS
@pytest.mark.parametrize("n_levels", [6, 20, 500])
def test_an_unseen_level_is_the_average_of_many(seed, n_levels):
    rng = np.random.default_rng(seed)
    level = rng.integers(n_levels, size=4000)
    y = 100.0 * (level % 2) + rng.normal(size=4000)
    model = fit(pd.DataFrame({"c": [f"k{n}" for n in level]}), y, random_state=seed)
    assert model.predict([{"c": "new"}, {"c": None}]) == pytest.approx(50, abs=10)


def test_going_on_lifts_the_floor_at_zero(rng):
    X = rng.normal(size=(1000, 3))
    later = fit(X, X[:, 0] - 10, init=fit(X, X[:, 0] + 10, random_state=0), random_state=0)
    assert np.abs(later.predict(X) - (X[:, 0] - 10)).mean() < 1


def test_an_eval_set_leaves_a_monotone_model_as_it_is(rng):
    X = rng.normal(size=(400, 2))
    plain, scored = (
        fit(X, np.sin(2 * X[:, 0]), monotone={0: 1}, eval_set=rows, random_state=0).predict(X)
        for rows in (None, (X, X[:, 0]))
    )
    np.testing.assert_array_equal(plain, scored)


@pytest.mark.parametrize("preset", ["tabular", "paper"])
def test_numpy_may_be_set_to_raise_on_underflow(preset, tmp_path):
    X, y = datasets.load("sonar")
    with np.errstate(all="raise"):  # importing emlearn does this
        model = fit(X, y, preset=preset, random_state=0)
        model.export(tmp_path / "sonar.h")
        rules = model.to_rules(X, y, 8)
        assert np.mean(model.predict(X) == y) > np.mean(rules.predict(X) == y) > 0.7
