import dataclasses
import functools

import numpy as np
import pytest

import numba_dnm


@pytest.fixture(scope="session")
def table():
    """Two overlapping classes, so that trials differ."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 4))
    return X, (X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(0, 0.5, 120) > 0).astype(int)


@pytest.fixture
def quick(table):
    """`tune` on the table, small; keywords overrule."""
    small = {"preset": "paper", "epochs": 40, "n_trials": 6, "n_folds": 3, "n_runs": 2, "batch": 4}
    return functools.partial(numba_dnm.tune, *table, **small, n_jobs=1)


@pytest.fixture
def timeless():
    """A result's trials, in a form that compares equal where only the clock differs."""
    return lambda result: [repr(dataclasses.replace(trial, seconds=0)) for trial in result.trials]
