"""With `time=`, a level shift in the latest rows is learned."""

import numpy as np
import pandas as pd
import pytest

from numba_dnm import fit

TRAINING, FUTURE = slice(800), slice(800, None)


def make_table(seed, shifted_count, shift, slope=1):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"date": pd.date_range("2021-03-01", periods=1000)})
    X["x"] = rng.normal(size=1000)
    level = shift * (np.arange(1000) >= 800 - shifted_count)
    return X, slope * X.x.to_numpy() + level + 0.2 * rng.normal(size=1000)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("shifted_count", "shift", "slope"), [(100, 5, 1), (16, -5, 1), (160, 1, 1), (50, 1, 0)]
)
def test_regression_follows_a_recent_shift(seed, shifted_count, shift, slope):
    X, y = make_table(seed, shifted_count, shift, slope)
    model = fit(X[TRAINING], y[TRAINING], time="date", random_state=seed)
    assert np.mean(y[FUTURE] - model.predict(X[FUTURE])) == pytest.approx(0, abs=abs(shift) / 4)


def test_classification_follows_a_recent_shift():
    X, y = make_table(0, 80, 3)
    model = fit(X[TRAINING], y[TRAINING] > 1.5, time="date", random_state=0)
    assert np.mean(model.predict(X[FUTURE]) == (y[FUTURE] > 1.5)) > 0.9


def test_poisson_rate_follows_a_recent_shift_in_shuffled_rows():
    rng = np.random.default_rng(0)
    X, log_rates = make_table(0, 60, 1, 0.3)
    X["date"], counts = np.arange(1000), rng.poisson(3 * np.exp(log_rates))
    rows = rng.permutation(800)
    model = fit(X.iloc[rows], counts[rows], time="date", loss="poisson", random_state=0)
    assert model.predict(X[FUTURE]).sum() == pytest.approx(counts[FUTURE].sum(), rel=0.15)


def test_an_outlier_in_the_last_row_is_not_a_shift():
    X, y = make_table(0, 0, 0)
    y[799] += 8
    model = fit(X[TRAINING], y[TRAINING], time="date", random_state=0)
    assert np.mean(y[FUTURE] - model.predict(X[FUTURE])) == pytest.approx(0, abs=0.2)


def test_a_shift_does_not_break_a_monotone_date():
    X, y = make_table(0, 50, -3)
    model = fit(X[TRAINING], y[TRAINING], time="date", monotone={"date": 1}, random_state=0)
    assert np.diff(model.predict(X.assign(x=0.0))).min() > -1e-5
