"""Duplicate rows are merged only where that loses nothing, and `fit` reports it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from numba_dnm import fit
from numba_dnm.inputs import copies
from numba_dnm.inputs.problem import Data, merge_duplicates
from numba_dnm.options import resolve

OPTIONS = resolve({"random_state": 0})


def fit_and_get_warnings(X, y, **options):
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always")
        model = fit(X, y, random_state=0, **options)
    return model, " ".join(str(record.message) for record in records)


def make_products(rng, key):
    names = {"text": [f"sku-{index}-a" for index in range(100)], "integer": range(100)}
    products = pd.DataFrame({"price": rng.uniform(1, 100, 100).round(2)})
    if key == "none":
        return products.assign(mass=rng.random(100))
    return products.assign(product=names[key])


@pytest.mark.parametrize(
    ("key", "rows_per_product"), [("text", 4), ("text", 15), ("integer", 15), ("none", 15)]
)
@pytest.mark.parametrize("is_tiled", [False, True])
def test_recurring_products_are_learned(key, rows_per_product, is_tiled):
    rng = np.random.default_rng(0)
    products, labels = make_products(rng, key), rng.integers(0, 2, 100)
    row_count = 100 * rows_per_product
    rows = np.arange(row_count) % 100 if is_tiled else rng.integers(0, 100, row_count)
    model, messages = fit_and_get_warnings(products.iloc[rows], labels[rows])
    new_rows = rng.choice(rows, 500)
    assert np.mean(model.predict(products.iloc[new_rows]) == labels[new_rows]) > 0.95
    assert "merged" not in messages and not model.left_out


@pytest.mark.parametrize("attribute_count", [0, 4])
def test_product_effects_are_learned_in_regression(attribute_count):
    rng = np.random.default_rng(1)
    products = make_products(rng, "text")
    products[[f"a{index}" for index in range(attribute_count)]] = rng.random((100, attribute_count))
    y, rows = products.price.to_numpy() / 30 + rng.normal(size=100), np.arange(1500) % 100
    model = fit(products.iloc[rows], y[rows], random_state=0)
    assert r2_score(y, model.predict(products)) > 0.95


@pytest.mark.parametrize("scheme", ["tiled", "tiled with id", "bootstrap", "weights"])
def test_copies_do_not_harm_predictions_on_new_rows(scheme):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2300, 2)), columns=["a", "b"])
    expected = X.a.to_numpy()
    y, rows, weights = expected + rng.normal(size=2300), np.arange(1200) % 300, None
    if scheme == "tiled with id":
        X["customer"] = [f"c{index}x" for index in range(2300)]
    elif scheme == "bootstrap":
        rows = rng.integers(0, 300, 900)
    elif scheme == "weights":
        rows, weights = np.arange(300), rng.integers(2, 9, 300)
    model, messages = fit_and_get_warnings(X.iloc[rows], y[rows], sample_weight=weights)
    assert np.mean((model.predict(X[300:]) - expected[300:]) ** 2) < 0.12  # the noise variance is 1
    report = f"{len(rows)} rows were merged into {len(set(rows))} weighted rows"
    assert (report in messages) == (weights is None)


def test_merge_keeps_every_distinct_row_and_total_weight():
    X = pd.DataFrame({"id": [f"r{index}x" for index in range(40)], "x": np.arange(40) // 2 / 7})
    y, rows = np.arange(40) // 2 % 2, np.r_[np.arange(40), 0, 0, 5]
    merged = merge_duplicates(Data.read(X.iloc[rows], y[rows], OPTIONS))
    assert merged.sample_weight.tolist() == np.bincount(rows).tolist()
    assert (merged.groups[::2] == merged.groups[1::2]).all() and len(set(merged.groups)) == 20


def test_rows_of_different_groups_or_times_are_not_merged():
    X, y = np.tile(np.arange(20.0), 4)[:, None] / 7, np.arange(80) % 2
    for name in ("groups", "time"):
        data = Data.read(X, y, OPTIONS, **{name: np.arange(80) // 40})
        assert merge_duplicates(data).sample_weight.tolist() == [2] * 40


@pytest.mark.parametrize(
    ("scheme", "low", "high"),
    [("tiled", 0, 0.05), ("bootstrap", 0, 0.05), ("oversampled", 0, 0), ("skewed", 0.7, 1)],
)
def test_repeat_probability_follows_the_row_counts(scheme, low, high):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 2)), np.arange(300) % 10 == 0
    rows = {
        "tiled": np.arange(900) % 300,
        "bootstrap": rng.integers(0, 300, 300),
        "oversampled": np.r_[np.arange(300), rng.choice(np.flatnonzero(y), 240)],
        "skewed": np.arange(300).repeat(rng.geometric(0.25, 300)),
    }[scheme]
    data = Data.read(X[rows], y[rows], OPTIONS)
    hashes = copies.hash_rows(data.table)
    assert low <= copies.estimate_repeat_probability(data.table, hashes, data.strata) <= high


def test_capped_weights_are_reported():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(200, 2)), np.r_[1e7, np.ones(199)]
    _, messages = fit_and_get_warnings(X, X[:, 0], sample_weight=weights, effort="fast")
    assert "1 of 200 rows was scaled down for training, the largest from 1e+07 to 100" in messages
    weights = rng.lognormal(0, 1.5, 200)
    assert not fit_and_get_warnings(X, X[:, 0], sample_weight=weights, effort="fast")[1]


@pytest.mark.parametrize(("has_key", "rows_per_entity"), [(True, 3), (True, 5), (False, 6)])
def test_entities_with_few_rows_and_unpredictable_labels_are_learned(has_key, rows_per_entity):
    rng = np.random.default_rng(0)
    entities = pd.DataFrame(rng.normal(size=(200, 3)).round(2), columns=list("abc"))
    labels, row_count = rng.integers(0, 2, 200), 200 * rows_per_entity
    rows = np.arange(row_count) % 200 if has_key else rng.integers(0, 200, row_count)
    if has_key:
        entities["sku"] = [f"S-{index:04d}" for index in range(200)]
    model, messages = fit_and_get_warnings(entities.iloc[rows], labels[rows])
    assert np.mean(model.predict(entities.iloc[rows]) == labels[rows]) > 0.95
    assert "merged" not in messages


def test_tiled_copies_with_a_weak_signal_are_merged():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    y, rows = 0.2 * X.a.to_numpy() + rng.normal(size=200), np.arange(800) % 200
    assert "merged into" in fit_and_get_warnings(X.iloc[rows], y[rows])[1]
