"""`time=`, from the splits to the commands."""

import json

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from numba_dnm import train
from numba_dnm.inputs import splits
from numba_dnm.inputs.problem import Data
from numba_dnm.inputs.times import period_start
from numba_dnm.options import resolve


def dated(effect, n=900):
    """Three rows a day, whose target also follows `effect` of the share of the time gone by."""
    rng = np.random.default_rng(0)
    days = np.arange(n) // 3
    X = pd.DataFrame({"date": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")})
    X["size"] = rng.normal(size=n)
    return X, X["size"].to_numpy() + effect(days / days[-1]) + 0.1 * rng.normal(size=n)


def test_splits_by_time_keep_ties_together_in_any_order():
    times = np.random.default_rng(0).permutation(np.arange(200) // 7)
    first = splits.holdout(200, 0.3, None, None, times=times)
    folds = splits.folds(200, 5, None, None, times=times)
    assert abs(len(first[1]) - 60) < 7 and len(first[0]) + len(first[1]) == 200
    assert all(times[kept].max() < times[held].min() for kept, held in [first, *folds])
    held = np.concatenate([held for _, held in folds])
    assert len(set(held)) == len(held) and times[held].max() == times.max()


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: numba_dnm.fit(X, y, time="date"),
        lambda X, y: numba_dnm.fit(X, y, time="date", early_stopping=True, epochs=3),
        lambda X, y: numba_dnm.tune(X, y, time="date", n_trials=2, n_runs=2, effort="fast"),
    ],
)
def test_no_split_is_drawn_at_random(call, monkeypatch):
    """But for the jackknife's, which divides only a search's test rows, into ten stretches."""
    units, drawn = splits._units, []

    def spy(n_rows, strata, groups):
        drawn.append(None if groups is None else len(set(groups)))
        return units(n_rows, strata, groups)

    monkeypatch.setattr(splits, "_units", spy)
    X, y = dated(np.sin, 300)
    order = np.random.default_rng(0).permutation(300)
    call(X.iloc[order], y[order])
    assert drawn in ([], [10])


def test_a_date_does_not_stand_in_for_a_season_that_a_column_shows():
    X, y = dated(lambda t: 3 * np.cos(4 * np.pi * t), 1500)
    X["warmth"] = np.cos(4 * np.pi * np.arange(1500) / 1500) + np.sin(np.arange(1500) ** 2) / 5
    X["day"] = np.arange(1500) // 3
    X, past = X.drop(columns="date"), slice(1100)
    errors = []
    for time in ("day", None):
        model = numba_dnm.fit(X[past], y[past], time=time, random_state=0)
        errors.append(np.abs(model.predict(X[1100:]) - y[1100:]).mean())
        assert ("day" in model.left_out) == bool(time)
    assert errors[0] < 0.5 * errors[1]


def test_a_trend_keeps_its_date(tmp_path):
    X, y = dated(lambda t: 10 * t)
    model = numba_dnm.fit(X[:800], y[:800], time="date", random_state=0)
    assert np.abs(model.predict(X[800:]) - y[800:]).mean() < 1.2  # the mean misses by 5


def test_a_model_without_its_date_saves_and_loads(tmp_path):
    X, y = dated(lambda t: 0 * t)
    X["shop"] = np.arange(900) % 8
    model = numba_dnm.fit(X, y, time="date", categorical="shop", eval_set=(X, y), random_state=0)
    model.save(tmp_path / "m.dnm")
    assert "date" not in model.input_names
    assert (numba_dnm.load(tmp_path / "m.dnm").predict(X) == model.predict(X)).all()


@pytest.mark.parametrize(
    "texts",
    [
        ["2023Q4", "2024-Q1", "Q2 2024"],
        ["Oct 2023", "January 2024", "Apr-24"],
        ["2023M10", "2024/1", "04/2024"],
        ["202310", "20240101", "202404"],
    ],
)
def test_months_and_quarters_are_times(texts):
    wanted = np.array(["2023-10-01", "2024-01-01", "2024-04-01"], "M8[s]").astype(float)
    assert list(map(period_start, texts)) == wanted.tolist()
    X = pd.DataFrame({"when": texts[::-1], "x": [1, 2, 3]})
    times = Data.read(X, [0.1, 0.2, 0.4], resolve({}), time="when").times
    assert times.tolist() == wanted.tolist()[::-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": "day"}, "names the column 'day'"),
        ({"time": ["soon"] * 30}, "write dates"),
        ({"time": [np.nan, *range(29)]}, "every row needs its time"),
        ({"time": [1, 2]}, "an entry for each row"),
        ({"time": "date", "groups": range(30)}, "give only one"),
    ],
)
def test_bad_times_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        numba_dnm.fit(*dated(np.sin, 30), **change)


def test_a_class_that_comes_only_late_is_no_error():
    X, y = dated(np.sin, 300)
    labels = np.where(np.arange(300) > 280, "new", np.where(y > 0.5, "high", "low"))
    model = numba_dnm.fit(X, labels, time="date", random_state=0)
    assert (model.predict(X) == labels).mean() > 0.75


def test_train_scores_the_latest_rows(run, tmp_path):
    X, y = dated(lambda t: 5 * np.sin(9 * t))
    path = tmp_path / "t.csv"
    X.assign(y=y).to_csv(path, index=False)
    flags = "--data", path, "--target", "y", "--runs", 1, "--effort", "fast"
    plain = json.loads(run(train, *flags, "--json").out)
    assert plain["test"]["r2"]["mean"] > 0.9 > 0.3 > plain["latest"]["test"]["r2"]["mean"]
    text = " ".join(run(train, *flags).out.split())
    assert "test, latest rows" in text and "For the future" in text and "--time date" in text

    X.assign(y=y).sample(frac=1, random_state=0).to_csv(path, index=False)
    assert json.loads(run(train, *flags, "--json").out)["latest"] is None
    timed = json.loads(run(train, *flags, "--time", "date", "--json").out)
    assert timed["test"]["r2"]["mean"] < 0.3 and timed["latest"] is None
    assert run(train, *flags, "--time", "date", "--test", path).status == 0
