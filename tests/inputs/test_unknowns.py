import warnings

import numpy as np
import pandas as pd
import pytest

from numba_dnm import fit

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "plan": RNG.choice(["monthly", "yearly"], 2000, p=[0.45, 0.55]),
        "height": RNG.normal(1.7, 0.1, 2000),
    }
)
Y = RNG.random(2000) < np.where(X.plan == "monthly", 0.7, 0.05)


@pytest.fixture(scope="module")
def model():
    return fit(X, Y, random_state=0, n_jobs=1)


@pytest.mark.parametrize("unknown", ["weekly", None])
@pytest.mark.filterwarnings("ignore:X has")
def test_an_unknown_plan_is_neither_of_the_known_ones(model, unknown):
    rows = pd.DataFrame({"plan": ["yearly", unknown, "monthly"], "height": 1.7})
    for predictor in (model, model.to_rules(X, Y, 4)):
        low, middle, high = predictor.predict_proba(rows)[:, 1]
        assert low + 0.05 < middle < high - 0.1


def test_one_warning_names_every_cause_and_the_callers_line(model):
    with pytest.warns(UserWarning, match=r"2000 rows with a 'plan'.*'m2m'.*'height' far") as said:
        model.predict(X.assign(plan="m2m", height=X.height * 100))
    assert [warning.filename for warning in said] == [__file__]


def test_far_values_are_found_at_any_stride(model):
    with pytest.warns(UserWarning, match="250 rows with a 'height' far beyond"):
        model.predict(X.assign(height=X.height.mask(X.index % 8 == 5, 170)))


def test_known_rows_and_a_few_outliers_give_no_warning():
    rare = X.assign(plan=[*X.plan[:-20], *map(str, range(20))], note=X.index.map("note {}".format))
    model = fit(rare, Y, epochs=0)
    with warnings.catch_warnings(action="error"):
        model.predict(rare.assign(note="new", height=X.height.mask(X.index < 9, 170)))
