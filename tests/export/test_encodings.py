"""Lookups, calendar parts and large sparse neurons, in rules and in every format."""

import functools
import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from numba_dnm.export import describe
from numba_dnm.kernels.sparse import SparseParameters
from tests.export.runners import RUNNERS, assert_agrees

each_format = pytest.mark.parametrize("runner", RUNNERS)
WARM = ["Århus", "c1", "c2", "c5"]


def visits(n_rows, n_cities, seed=0):
    rng = np.random.default_rng(seed)
    seconds = rng.integers(-6 * 10**7, 6 * 10**7, n_rows) // 1800 * 1800
    X = pd.DataFrame(
        {
            "when": pd.to_datetime(seconds, unit="s", utc=True).tz_convert("Asia/Tokyo"),
            "city": rng.choice(["Århus", *(f"c{n}" for n in range(1, n_cities))], n_rows),
            "till": 7.0 * rng.integers(20, size=n_rows),
        }
    )
    when = X["when"].dt
    y = 4 * (when.day_of_week == 5) + 3 * X.city.isin(WARM) + 2 * (when.hour > 17) + X.till % 3
    X.loc[::17, "till"] = np.nan
    return X, y + 2.0 * (when.month > 6) + 0.1 * rng.normal(size=n_rows)


def new_visits(n_cities):
    X = visits(300, n_cities + 3, seed=1)[0]
    X.loc[::13, "when"], X.loc[::11, "till"] = pd.NaT, 1.0
    X.loc[:7, "city"] = [" ÅRHUS ", "århus", "C2", "c5  ", None, "NA", " ", "c 1"]
    return X


@functools.cache
def predictors(n_cities):
    X, y = visits(4000, n_cities)
    model = numba_dnm.fit(X, y, categorical=["till"], epochs=20, random_state=0, n_jobs=1)
    return model, model.to_rules(X, y, 12)


@each_format
@pytest.mark.parametrize("n_cities", [16, 1200])
def test_lookups_and_calendar_parts(runner, n_cities, tmp_path):
    for predictor in predictors(n_cities):
        predictor.save(tmp_path / "saved")
        assert_agrees(runner, numba_dnm.load(tmp_path / "saved"), new_visits(n_cities), tmp_path)


@pytest.mark.parametrize(
    ("truth", "words"),
    [
        (lambda X: X.city.isin(WARM), "IF city in {c1, c2, c5, Århus} THEN"),
        (lambda X: X["when"].dt.day_of_week == 5, "IF when weekday is Saturday THEN"),
        (lambda X: X["when"].dt.day_of_week > 4, "IF when weekday in {Saturday, Sunday} THEN"),
        (lambda X: X["when"].dt.hour > 17, "IF when hour > 17 THEN"),
    ],
)
def test_rules_name_sets_and_days(truth, words):
    X = visits(4000, 16)[0]
    model = numba_dnm.fit(X, truth(X), effort="fast", random_state=0, n_jobs=1)
    rules = model.to_rules(X, truth(X), 8)
    assert words in str(rules) and len(rules) == 1
    assert rules.scores["training"]["rules"] == 1


def test_rules_name_the_day_of_the_year_and_the_zone():
    text = str(predictors(16)[1])
    assert re.search('when day of year (>|<=) "Ju[nl] ', text) and "those of UTC+9" in text


@functools.cache
def large_sparse(n_inputs=40, n_dendrites=6000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, n_inputs)).astype("f4").astype(float)).add_prefix("x")
    model = numba_dnm.fit(X, X.x0 > 0, epochs=0, n_dendrites=2, random_state=0)
    lengths = rng.integers(0, 6, n_dendrites)
    columns = np.concatenate([rng.choice(n_inputs - 1, length, False) for length in lengths])
    w = rng.choice([-1, 1], len(columns)) * np.exp(rng.uniform(0, np.log(2000), len(columns)))
    values = w, w * rng.normal(size=len(w)), rng.normal(0, 0.05, (1, n_dendrites)), np.zeros(1)
    synapses = SparseParameters(
        np.append(0, lengths.cumsum()), columns, *(v.astype("f4") for v in values)
    )
    return replace(model, parameters=synapses, activity=np.full(n_dendrites, 0.3)), X


@each_format
def test_thousands_of_steep_dendrites(runner, tmp_path):
    model, X = large_sparse()
    assert_agrees(runner, model, X, tmp_path)
    assert max(path.stat().st_size for path in tmp_path.rglob("exported.*")) < 80 * len(
        model.synapses.w
    )


def test_the_dense_view_is_the_same_neuron():
    model, X = large_sparse(40, 50)
    u = model.transform(X).astype(float)
    dendrites = np.exp(-np.logaddexp(0, model.theta - u[:, None] * model.w).sum(axis=2))
    expected = 1 / (1 + np.exp(-dendrites @ model.soma_weights[0]))
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-5)
    assert describe(model).precision.c_type == "float"


def test_memory_follows_the_synapses(tmp_path):
    model, X = large_sparse(3000)
    X = X.to_numpy()
    model.to_rules(X, X[:, 0] > 0, 4)  # loads the kernels
    tracemalloc.start()
    model.save(tmp_path / "m")
    loaded = numba_dnm.load(tmp_path / "m")
    loaded.predict(X), repr(loaded), loaded.export(tmp_path / "m.h")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 3000 * 6000 / 2 and (tmp_path / "m").stat().st_size < 2e6
    assert "_dense" not in vars(model)
