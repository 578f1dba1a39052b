from datetime import date
from decimal import Decimal

import numpy as np
import pytest

from numba_dnm.inputs.targets import fit_target
from numba_dnm.options import resolve

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b", "c"], "classification"),
        ([0.0, 1.0, 2.0], "classification"),
        (RNG.integers(3, 9, 500), "classification"),
        (RNG.integers(0, 100, 5000), "classification"),
        (RNG.normal(size=50), "regression"),
        (RNG.poisson(10, 4000), "regression"),
        (RNG.integers(18, 90, 4000), "regression"),
        ([1200, 950, 3100, 870, 1500], "regression"),
        (np.arange(200), "regression"),
        (np.array(list(RNG.normal(size=50)), object), "regression"),
        ([Decimal(number) / 7 for number in range(50)], "regression"),
        (RNG.normal(size=50).astype(str), "regression"),
        (RNG.integers(100, 130, 500).astype(str), "regression"),
        ([f"{code:03}" for code in RNG.integers(0, 130, 500)], "classification"),
        (RNG.poisson(0.4, 3000), "regression"),
        (RNG.poisson(1.5, 80), "regression"),
        (RNG.poisson(4, 500) * (RNG.random(500) < 0.5), "regression"),
        (RNG.geometric(0.5, 1000), "regression"),
        (RNG.integers(1, 16, 300) * 250, "regression"),
        (np.repeat([1, 2, 3, 4, 5], [4913, 329, 28, 88, 115]), "classification"),
        (np.repeat([0, 1, 2], [900, 90, 10]), "classification"),
    ],
)
@pytest.mark.filterwarnings("ignore:the target's whole numbers")
def test_the_task_follows_from_the_labels(y, task):
    assert fit_target(y, resolve({}))[0].task == task


@pytest.mark.parametrize(
    "y", [RNG.integers(1, 6, 300), RNG.choice([200, 404, 500], 300), RNG.integers(0, 24, 3000)]
)
def test_a_toss_up_is_announced_unless_the_task_is_given(y, recwarn):
    fit_target(y, resolve({"task": "classification"}))
    assert not recwarn
    with pytest.warns(UserWarning, match="taken as classes. Use task='regression'"):
        fit_target(y, resolve({}))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "y", [[0, 1] * 9, [1, 2, 3] * 9, np.arange(500) % 10, RNG.poisson(2, 500), np.arange(90) * 7]
)
def test_plain_cases_pass_in_silence(y):
    fit_target(y, resolve({}))


def test_balanced_weights_give_each_class_the_same_total():
    target, truth = fit_target(list("aaaabbc"), resolve({}))
    weights = target.row_weights(truth, [1, 2, 3, 4, 5, 6, 7], "balanced")
    np.testing.assert_allclose(np.bincount(truth, weights), 1)
    np.testing.assert_array_equal(target.row_weights(truth, None, {"c": 3}), [1] * 6 + [3])


def test_too_many_classes_are_refused():
    with pytest.raises(ValueError, match="above the limit of 1000"):
        fit_target([f"name {number}" for number in range(1001)] * 3, resolve({}))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([f"name {number}" for number in range(50)], "looks like an id"),
        (np.arange(5).astype("m8[D]"), "dates or durations"),
        ([date.min, date.max], "must be text, numbers or booleans"),
        (np.ma.masked_array([0, 1, 1], [0, 0, 1]), "masked"),
    ],
)
def test_doubtful_targets_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        fit_target(y, resolve({}))
