"""Reported scores are those that new rows would get."""

import numpy as np
import pandas as pd
import pytest

from numba_dnm import datasets
from numba_dnm.evaluation.runs import Evaluator, draw_splits, reviving_helped, tasks_for
from numba_dnm.inputs.problem import Data
from numba_dnm.options import resolve
from numba_dnm.search.plan import draw_folds

RNG = np.random.default_rng(0)
OPTIONS = resolve({"random_state": 0})
MEASURED, CODED = RNG.normal(size=(200, 4)), RNG.integers(0, 3, (200, 12))
NOISE = RNG.random(200) < 0.3
SHOPS = np.c_[np.arange(200), RNG.normal(size=(200, 2)), np.arange(200) % 7]


def rows_on_both_sides(X, y, rows):
    """Over the splits of `train` and the folds of a search, for the table `X[rows]`."""
    data = Data.read(X.iloc[rows] if hasattr(X, "iloc") else X[rows], y, OPTIONS)
    folds = draw_folds(data, np.arange(len(rows)), 3, np.random.default_rng(0))
    splits = draw_splits(data, 2, 0) + folds
    return [len(set(rows[train]) & set(rows[test])) for train, test in splits]


@pytest.mark.parametrize(
    "X",
    [MEASURED, CODED, np.where(MEASURED > 2, np.nan, MEASURED)],
    ids=["numbers", "codes", "NaN"],
)
@pytest.mark.parametrize(
    "rows",
    [
        np.arange(600) % 200,
        RNG.integers(0, 200, 200),
        np.r_[np.arange(200), np.flatnonzero(NOISE)[:10]],
    ],
    ids=["tripled", "bootstrap", "oversampled"],
)
def test_copies_stay_on_one_side(X, rows):
    assert not any(rows_on_both_sides(X, NOISE[rows], rows))


def test_measurements_are_copies_however_often_they_stand():
    rows = np.arange(200).repeat(40)
    assert not any(rows_on_both_sides(MEASURED, NOISE[rows], rows))


def test_an_id_does_not_hide_a_copy():
    X = pd.DataFrame(MEASURED.repeat(3, axis=0)).assign(id=[f"row {n}" for n in range(600)])
    assert len(set(Data.read(X, NOISE.repeat(3), OPTIONS).split_groups)) == 200


@pytest.mark.parametrize(
    ("X", "n_rows", "is_noisy"),
    [
        (MEASURED[:8], 400, False),
        (np.indices((2,) * 7).reshape(7, -1).T, 600, False),
        (SHOPS, 1200, True),
        (SHOPS, 8000, False),
    ],
    ids=["eight rows", "bits", "shops with chance outcomes", "shops with many rows"],
)
def test_a_table_with_few_possible_rows_is_split_row_by_row(X, n_rows, is_noisy):
    rng = np.random.default_rng(1)
    rows = rng.integers(0, len(X), n_rows)
    y = rng.random(n_rows) < 0.5 if is_noisy else rows % 3 == 0
    assert all(rows_on_both_sides(X, y, rows))


def test_twins_by_chance_are_no_copies():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = np.c_[rng.normal(size=150).round(2), rng.integers(0, [3, 2], (150, 2))]
        assert Data.read(X, X[:, 0] > 0, OPTIONS).split_groups is None


def outcomes(X, y, **given):
    options = resolve({"random_state": 0, **given})
    data = Data.read(X, y, options)
    tasks = tasks_for(options, draw_splits(data, 4, 0))
    return Evaluator(data).run(tasks)


def test_one_class_for_all_rows_is_a_failure_even_if_they_are_ranked_well():
    for run in outcomes(*datasets.load("vertebral"), preset="paper", threshold=0.01):
        assert run.train["roc_auc"] > 0.8 and "the same class" in run.failure


def test_reviving_is_credited_only_with_a_gain():
    X, y = datasets.load("sonar")
    for labels, helps in ((y, True), (np.random.default_rng(0).permutation(y), False)):
        pair = [outcomes(X, labels, preset="paper", revive=revive) for revive in (True, False)]
        assert all(run.model.revived for run in pair[0])
        assert reviving_helped(*pair) == helps
