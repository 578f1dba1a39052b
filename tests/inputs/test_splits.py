import numpy as np
import pytest

from numba_dnm.inputs import splits

STRATA = np.repeat([0, 1, 2], [140, 59, 1])


def test_holdout_keeps_class_shares_and_trains_on_a_lone_row():
    train, test = splits.holdout(200, 0.3, np.random.default_rng(0), STRATA)
    assert sorted([*train, *test]) == list(range(200))
    assert np.bincount(STRATA[test], minlength=3).tolist() == [42, 18, 0]


def test_folds_hold_each_row_out_once():
    held = [test for _, test in splits.folds(200, 5, np.random.default_rng(0), STRATA)]
    assert sorted(np.concatenate(held)) == list(range(200))
    assert {np.count_nonzero(STRATA[test] == 0) for test in held} == {28}


def test_groups_stay_on_one_side():
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 40, 200)
    for train, test in [
        splits.holdout(200, 0.3, rng, STRATA, groups),
        *splits.folds(200, 4, rng, STRATA, groups),
    ]:
        assert len(test) > 20 and not set(groups[train]) & set(groups[test])


def test_too_few_rows_are_named():
    with pytest.raises(ValueError, match="too few rows"):
        splits.holdout(2, 0.3, np.random.default_rng(0), np.array([0, 1]))
