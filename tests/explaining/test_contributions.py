"""Contributions against Shapley values by enumeration, through the model's own predictions."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special

from numba_dnm import fit, load

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "a": RNG.normal(size=900),
        "b": np.where(RNG.random(900) < 0.2, np.nan, RNG.normal(size=900)),
        "kind": RNG.choice(list("pqrs"), 900),
        "flag": RNG.random(900) < 0.4,
    }
)
SIGNAL = (FRAME.a.abs() < 0.7) * 2 + FRAME.b.fillna(2) * FRAME.flag + (FRAME.kind == "q") * FRAME.a
CASES = {
    "paper": (SIGNAL > 1, {"preset": "paper", "epochs": 80}),
    "two classes": (SIGNAL > 1, {"positive": False}),
    "three classes": (pd.cut(SIGNAL, [-99, 0.5, 2, 99]).astype(str), {}),
    "amounts": (1000 + 50 * SIGNAL, {"dtype": "float64"}),
    "counts": (RNG.poisson(np.exp(SIGNAL / 3)), {"loss": "poisson"}),
    "two targets": (np.c_[SIGNAL, 9 * FRAME.a], {"task": "regression"}),
}


@pytest.fixture(scope="module", params=CASES)
def model(request):
    y, options = CASES[request.param]
    return fit(FRAME, y, random_state=0, **options)


def enumerated(model, row, reference):
    """A column that is left out takes each of its reference values, whatever the others take."""
    names = list(row.columns)

    def worth(kept):
        choices = [(row if name in kept else reference)[name] for name in names]
        rows = pd.DataFrame(itertools.product(*choices), columns=names)
        return model.decision_function(rows).mean(axis=0)

    subsets = (itertools.combinations(names, size) for size in range(len(names) + 1))
    worths = {frozenset(kept): worth(kept) for kept in itertools.chain(*subsets)}
    values = [
        sum(
            (worths[kept | {name}] - worths[kept])
            / len(names)
            / math.comb(len(names) - 1, len(kept))
            for kept in worths
            if name not in kept
        )
        for name in names
    ]
    return np.array(values), worths[frozenset()]


@pytest.mark.parametrize("n_reference", [1, 4])
def test_they_are_the_shapley_values(model, n_reference):
    reference = FRAME[100 : 100 + n_reference]
    values, base = model.contributions(FRAME[:3], reference=reference)
    for row in range(3):
        expected, expected_base = enumerated(model, FRAME[row : row + 1], reference)
        np.testing.assert_allclose(values[row], expected, atol=1e-4)
        np.testing.assert_allclose(base, expected_base, atol=1e-4)


def test_they_add_up_to_the_decision_function_which_gives_the_prediction(model):
    (values, base), sums = model.contributions(FRAME), model.decision_function(FRAME)
    np.testing.assert_allclose(values.sum(axis=1) + base, sums, atol=1e-4)
    if model.classes is None:
        amounts = np.exp(sums) if model.options.loss == "poisson" else sums
        np.testing.assert_allclose(amounts, model.predict(FRAME))
    elif len(model.classes) == 2:
        shares = model.predict_proba(FRAME)[:, list(model.classes).index(model.positive)]
        np.testing.assert_allclose(special.expit(sums), shares)
    else:
        np.testing.assert_allclose(special.softmax(sums, axis=1), model.predict_proba(FRAME))


def test_the_reference_is_the_training_rows_and_is_saved(model, tmp_path):
    values, base = model.contributions(FRAME[:40])
    given = model.contributions(FRAME[:40], reference=FRAME)[0]
    np.testing.assert_allclose(values, given, atol=0.02 * np.abs(values).max())
    model.save(tmp_path / "m.dnm")
    for copy in (load(tmp_path / "m.dnm"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.contributions(FRAME[7:8])[0], values[7:8])
        np.testing.assert_array_equal(copy.contributions(FRAME[:0])[1], base)


@pytest.mark.parametrize("n_columns", [9, 64, 700])
def test_long_dendrites_add_up_too(n_columns):
    X = np.random.default_rng(0).random((50, n_columns))
    model = fit(X, X[:, 0] > 0.5, preset="paper", epochs=60, dtype="float64", random_state=0)
    values, base = model.contributions(X)
    np.testing.assert_allclose(values.sum(axis=1) + base, model.decision_function(X), atol=1e-9)


def test_replaced_parameters_need_a_reference():
    X = np.random.default_rng(0).random((50, 3))
    model = fit(X, X[:, 0] > 0.5, preset="paper", epochs=5, random_state=0)
    model.parameters = model.parameters._replace(w=0 * model.w)
    with pytest.raises(ValueError, match="keeps no reference"):
        model.contributions(X)
    values, base = model.contributions(X, reference=X)
    assert not values.any() and base == pytest.approx(model.decision_function(X)[0])


def test_importances_are_the_mean_absolute_contributions_whatever_the_kind_of_column():
    rng = np.random.default_rng(1)
    level = rng.integers(0, 6, 3000)
    X = pd.DataFrame({"x": rng.uniform(-2, 2, 3000), "flag": rng.random(3000) < 0.5})
    X = X.assign(kind=np.array(list("uvwxyz"))[level], useless=rng.normal(size=3000), empty=np.nan)
    model = fit(X, X.x + 2 * X.flag + 2 * (level % 2), effort="fast", random_state=0)
    sizes = np.abs(model.contributions(X)[0]).mean(axis=0)
    assert model.feature_importances_ == pytest.approx(sizes / sizes.sum(), abs=0.015)
    assert model.feature_importances_ == pytest.approx([1 / 3] * 3 + [0, 0], abs=0.025)
