"""What a user takes for granted of a default fit, on tables drawn by Hypothesis."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import r2_score

from bench import sweep
from numba_dnm import fit, load, train

quick = settings(max_examples=6, deadline=None, derandomize=True, database=None)
generators = st.integers(0, 2**31).map(np.random.default_rng)


def table(rng, n_rows):
    """Two numbers, an alternating flag and a useless column. The target's variance is near 1."""
    X = np.c_[rng.uniform(-1, 1, (n_rows, 2)), np.arange(n_rows) % 2, rng.normal(size=n_rows)]
    return X, X[:, 0] + np.abs(X[:, 1]) + 1.5 * X[:, 2] + 0.2 * rng.normal(size=n_rows)


def distance(one, other):
    return np.sqrt(np.mean((one - other) ** 2))


@quick
@given(generators, st.sampled_from([400, 4096]), st.sampled_from(["shuffled", "by target"]))
def test_the_order_of_the_rows_does_not_matter(rng, n_rows, order):
    (X, y), (fresh, _) = table(rng, n_rows), table(rng, 500)
    rows = rng.permutation(n_rows) if order == "shuffled" else y.argsort()
    one, other = fit(X, y, random_state=0), fit(X[rows], y[rows], random_state=0)
    assert distance(one.predict(fresh), other.predict(fresh)) < 0.07


@quick
@given(generators, st.permutations(range(4)))
def test_the_order_and_units_of_columns_do_not_matter(rng, order):
    (X, y), (fresh, _) = table(rng, 600), table(rng, 500)
    units = rng.choice([-1, 1], 4) * 10.0 ** rng.integers(-9, 9, 4)
    zeros = units * rng.uniform(-1000, 1000, 4)
    changed = fit((X * units + zeros)[:, order], 1e6 * y, random_state=0)
    got = changed.predict((fresh * units + zeros)[:, order]) / 1e6
    assert distance(got, fit(X, y, random_state=0).predict(fresh)) < 0.07


@quick
@given(generators, st.sampled_from([2, 5, 60]), st.booleans())
def test_whole_weights_give_the_model_of_repeated_rows(rng, most, is_count_table):
    X, y = table(rng, 120)
    X, y = (X.round() if is_count_table else X), y + rng.normal(size=120) > 1
    counts = rng.integers(0, most + 1, 120)
    weighted = fit(X, y, sample_weight=counts, random_state=0)
    repeated = fit(X.repeat(counts, axis=0), y.repeat(counts), random_state=0)
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=0.01)


@pytest.mark.parametrize("total", [300, 10**12])
def test_a_table_of_counts_gives_its_shares(total):
    shares = np.random.default_rng(0).permutation(np.linspace(0.05, 0.95, 25))
    X = pd.DataFrame({"site": [f"site {number}" for number in range(25)] * 2})
    counts = np.round(total * np.r_[1 - shares, shares])
    model = fit(X, np.repeat([0, 1], 25), sample_weight=counts, random_state=0)
    # Two standard errors of a share that is counted in 300 rows.
    np.testing.assert_allclose(model.predict_proba(X[:25])[:, 1], shares, atol=0.06)


def test_survey_weights_do_not_make_noise_look_like_skill():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (800, 12)), rng.random(400) < 0.5
    model = fit(X[:400], y, sample_weight=rng.integers(500, 5000, 400), random_state=0)
    assert np.abs(model.predict_proba(X[400:]) - 0.5).mean() < 0.1


@pytest.mark.parametrize("heavy", [[1e7], [1e9 + 0.5], [1e6] * 5])
def test_a_few_heavy_rows_do_not_drown_the_rest(heavy):
    X, y = table(np.random.default_rng(0), 1000)
    weights = np.r_[heavy, np.ones(500 - len(heavy))]
    model = fit(X[:500], y[:500], sample_weight=weights, random_state=0)
    assert r2_score(y[500:], model.predict(X[500:])) > 0.9
    assert distance(model.predict(X[: len(heavy)]), y[: len(heavy)]) < 0.15


@pytest.mark.parametrize(("seed", "n_copies"), [(0, 1), (1, 1), (2, 4)])
def test_the_saved_model_scores_on_fresh_rows_what_train_reported(run, tmp_path, seed, n_copies):
    rng = np.random.default_rng(seed)
    X, y = table(rng, 5500)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=y + 0.5 * rng.normal(size=len(y)))
    pd.concat([frame[:500]] * n_copies).to_csv(tmp_path / "rows.csv", index=False)
    flags = "--target", "y", "--seed", 0, "--runs", 5, "--json", "--out", tmp_path / "m.dnm"
    reported = json.loads(run(train, "--data", tmp_path / "rows.csv", *flags).out)["test"]["r2"]
    fresh = r2_score(frame.y[500:], load(tmp_path / "m.dnm").predict(frame[500:]))
    assert fresh == pytest.approx(reported["mean"], abs=0.05)


def test_a_line_keeps_its_slope():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, (300, 1))
        model = fit(x, 3 * x[:, 0] + 0.1 * rng.normal(size=300), random_state=seed)
        assert np.diff(model.predict([[1], [9]]))[0] == pytest.approx(24, rel=0.04)


def test_causes_that_few_rows_show_are_kept():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=40_000), np.zeros((40_000, 6))]
    X[rng.choice(40_000, 180, replace=False), 1 + np.arange(180) % 6] = 1
    model = fit(X, (X[:, 0] + rng.normal(size=40_000) > 2) | X[:, 1:].any(axis=1), random_state=0)
    assert model.predict(np.eye(7)[1:]).all()


@pytest.mark.parametrize("name", ["y", "sample_weight", "groups", "eval_set"])
def test_an_index_in_another_order_is_refused(name):
    X = pd.DataFrame(table(np.random.default_rng(0), 50)[0])
    arguments = {"y": X[0], name: (X, X[0][::-1]) if name == "eval_set" else X[0].abs()[::-1]}
    with pytest.raises(ValueError, match="same index in different orders"):
        fit(X, **arguments)
    fit(X.set_axis(X.index + 25), X[0], epochs=0)  # other labels can only mean by position


def test_a_slice_of_the_sweep():
    assert [row for row in sweep.sweep([100, 1000], range(2)) if not row[2] <= row[3]] == []
