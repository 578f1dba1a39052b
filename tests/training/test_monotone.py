import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingRegressor

import numba_dnm
from numba_dnm import train

RECIPES = [
    {},
    {"effort": "fast"},
    {"max_synapses": 30},
    {"n_dendrites": 8},
    {"early_stopping": True},
    {"loss": "absolute"},
]


def worst_break(model, X, column, direction):
    """The largest step the wrong way, as the column runs to far beyond its training range."""
    grid = np.r_[-1e6, np.linspace(-4, 4, 150), 1e6]
    rows = np.repeat(np.resize(X, (40, X.shape[1])), len(grid), axis=0)
    rows[:, column] = np.tile(grid, 40)
    sums = model.decision_function(rows).reshape(40, -1)
    return -(direction * np.diff(sums)).min() / (np.abs(sums).max() + 1)


@pytest.mark.filterwarnings("ignore:X has")
@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 1000),
    n_rows=st.sampled_from([7, 100, 1500]),
    directions=st.tuples(st.sampled_from([-1, 1]), st.sampled_from([-1, 0, 1])),
    options=st.sampled_from(RECIPES),
    has_classes=st.booleans(),
)
def test_no_row_breaks_a_constraint_that_the_data_deny(
    seed, n_rows, directions, options, has_classes
):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    y = np.sin(3 * X[:, 0]) + X[:, 0] * X[:, 2] + X[:, 1] * X[:, 0] + 0.3 * rng.normal(size=n_rows)
    y = y > np.median(y) if has_classes and "loss" not in options else y
    X[rng.random(n_rows) < 0.1, 1] = np.nan
    model = numba_dnm.fit(X, y, monotone=dict(enumerate(directions)), random_state=seed, **options)
    for column, direction in enumerate(directions):
        assert worst_break(model, X, column, direction) < 1e-6  # float32's rounding


def test_it_beats_trees_under_true_constraints_and_saves_them(rng, tmp_path):
    X = rng.normal(size=(4000, 3))
    truth = np.tanh(2 * X[:, 0]) * (1 + (X[:, 2] > 0)) - np.exp(X[:, 1] / 2) + np.abs(X[:, 2])
    y = truth + 0.5 * rng.normal(size=4000)
    bound = numba_dnm.fit(X[:2000], y[:2000], monotone={0: 1, "x2": -1}, random_state=0)
    trees = HistGradientBoostingRegressor(monotonic_cst=[1, -1, 0]).fit(X[:2000], y[:2000])
    errors = [np.mean((model.predict(X[2000:]) - y[2000:]) ** 2) for model in (trees, bound)]
    assert errors[1] < errors[0]
    bound.save(tmp_path / "m.dnm")
    assert numba_dnm.load(tmp_path / "m.dnm").options.monotone == {"x1": 1, "x2": -1}


def test_a_rising_date_has_no_weekdays():
    days = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=900)})
    y = np.arange(900) / 100 + 5 * (days.day.dt.day_of_week == 5)
    predicted = numba_dnm.fit(days, y, monotone={"day": 1}, random_state=0).predict(days)
    assert np.diff(predicted).min() > -1e-5 and np.ptp(predicted) > 7


@pytest.mark.parametrize(
    ("monotone", "n_classes", "message"),
    [
        ({"wage": 1}, 2, "does not have"),
        ({"town": 1}, 2, "categories"),
        ({"age": 2}, 2, r"\+1 or -1"),
        ([1, 0], 2, r"\+1 or -1"),
        ({"age": 1, 0: -1}, 2, "two directions"),
        ({"age": 1}, 3, "two classes"),
    ],
)
def test_what_cannot_be_kept_is_refused(monotone, n_classes, message):
    X = pd.DataFrame({"age": np.arange(60.0) / 7, "town": ["a", "b", "c", "d"] * 15})
    with pytest.raises(ValueError, match=message):
        numba_dnm.fit(X, np.arange(60) % n_classes, task="classification", monotone=monotone)


def test_the_command_takes_directions(run, rng, tmp_path):
    x = rng.normal(size=200)
    pd.DataFrame({"income": x, "risk": x**2}).to_csv(tmp_path / "t.csv", index=False)
    flags = "--target", "risk", "--runs", 1, "--monotone", "income=-1", "--out", tmp_path / "m.dnm"
    assert run(train, "--data", tmp_path / "t.csv", *flags).status == 0
    assert worst_break(numba_dnm.load(tmp_path / "m.dnm"), x[:, None], 0, -1) < 1e-6
