from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import numba_dnm
from numba_dnm.rules import Condition


def fit(X, y, **options):
    return numba_dnm.fit(X, y, random_state=0, n_jobs=1, **options)


@pytest.fixture(scope="module")
def trained(patients):
    X, y = patients[0], np.where(patients[1] > 1, "ill", "well")
    return fit(X, y), X, y


def test_planted_thresholds_come_back_in_the_users_units(patients):
    X = patients[0]
    y = ((X.age > 61) & (X.smoker == "yes")) | (X["dose (g)"] > 3.5e-6)
    rules = fit(X, y).to_rules(X, y)
    thresholds = {c.value for rule in rules.conditions for c in rule if c.column in (0, 2)}
    assert thresholds >= {61, 3.5e-6}
    assert rules.n_conditions <= 6
    assert rules.used_columns == [0, 1, 2]
    np.testing.assert_array_equal(rules.predict(X[["dose (g)", "age", "smoker"]]), y)


@pytest.mark.parametrize("preset", ["tabular", "paper"])
def test_rules_beat_a_tree_of_their_size(preset):
    X, y = numba_dnm.datasets.load("ionosphere")
    leads = []
    for seed in range(4):
        X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=seed)
        rules = fit(X_train, y_train, preset=preset).to_rules(X_train, y_train, 32)
        tree = DecisionTreeClassifier(max_leaf_nodes=33, random_state=0).fit(X_train, y_train)
        leads.append(np.mean(rules.predict(X_test) == y_test) - tree.score(X_test, y_test))
    assert np.mean(leads) > 0.01


@pytest.mark.parametrize("budget", [1, 2, 3, 7, 256])
def test_the_budget_holds(trained, budget):
    model, X, y = trained
    rules = model.to_rules(X, y, budget)
    assert 1 <= rules.n_conditions <= budget
    assert rules.scores["training"]["rules"] > max(np.mean(y == "ill"), np.mean(y == "well"))


def test_held_out_rows_are_scored_and_change_nothing(trained):
    model, X, y = trained
    rules = model.to_rules(X[:600], y[:600], eval_set=(X[600:], y[600:]))
    assert rules.texts == model.to_rules(X[:600], y[:600]).texts
    own, models = rules.predict(X[600:]), model.predict(X[600:])
    assert rules.scores["held-out"] == {
        "rows": 300,
        "rules": np.mean(own == y[600:]),
        "model": np.mean(models == y[600:]),
        "agreement": np.mean(own == models),
    }
    assert "On 600 training rows" in str(rules)
    assert "On 300 held-out rows" in str(rules)


def test_scores_treat_an_unseen_category_as_predict_does():
    X = pd.DataFrame({"ward": ["a", "b", "c", None] * 30})
    y, new = X.ward.isna(), pd.DataFrame({"ward": ["d"] * 5})
    rules = fit(X, y).to_rules(X, y, eval_set=(new, [False] * 5))
    assert rules.scores["held-out"]["rules"] == np.mean(~rules.predict(new))


def test_a_faint_signal_is_not_shortened_away():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    y = 0.6 * X.sum(axis=1) + rng.logistic(size=3000) > 4
    assert fit(X, y).to_rules(X, y, 16).n_conditions >= 14


def test_a_rare_class_survives_the_sampling_of_a_large_table():
    X = np.random.default_rng(0).random((40_000, 3), np.float32)
    y = (X[:, 0] > 0.9) & (X[:, 1] > 0.9)
    predicted = fit(X, y, n_dendrites=8, epochs=3).to_rules(X, y, 8).predict(X)
    assert predicted[y].mean() > 0.95
    assert y[predicted].mean() > 0.95


def test_class_weights_carry_over():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 2))
    y = X[:, 0] + rng.normal(size=1500) > 2
    plain, balanced = (fit(X, y, class_weight=w).to_rules(X, y, 4) for w in (None, "balanced"))
    assert plain.predict(X)[y].mean() < 0.5 < 0.7 < balanced.predict(X)[y].mean()


def test_a_constant_target_gives_no_rules(tmp_path):
    X, y = np.random.default_rng(0).random((50, 2)), np.full(50, 2.5)
    rules = fit(X, y, task="regression").to_rules(X, y)
    rules.save(tmp_path / "rules.dnm")
    assert len(rules) == 0
    assert numba_dnm.load(tmp_path / "rules.dnm").predict(X).tolist() == [2.5] * 50


def test_a_handful_of_rows():
    X, y = np.array([[0.0], [1.0], [2.0], [3.0]]), ["a", "a", "b", "b"]
    assert fit(X, y).to_rules(X, y).predict(X).tolist() == y


def test_mistakes_are_refused(trained):
    model, X, y = trained
    for budget in (0, 257, 2.5, True):
        with pytest.raises(ValueError, match="max_conditions must be"):
            model.to_rules(X, y, budget)
    with pytest.raises(ValueError, match="lengths must match"):
        model.to_rules(X, y[1:])
    with pytest.raises(ValueError, match="not among the classes"):
        model.to_rules(X, np.full(len(X), "odd"))
    with pytest.raises(ValueError, match="rows are alike"):
        model.to_rules(X[:1], y[:1])
    with pytest.raises(ValueError, match="infinity"):
        model.to_rules(X, y).predict(X.assign(age=np.inf))


def test_a_file_whose_parts_do_not_fit_is_refused(trained, tmp_path):
    model, X, y = trained
    rules = model.to_rules(X, y, 4)
    strays = Condition(99, ">", 1.0), Condition(0, "=", 0), Condition(rules.used_columns[0], "~")
    changes = [{"conditions": [(stray,)] * len(rules)} for stray in strays]
    for change in [*changes, {"points": rules.points[:, 1:]}]:
        replace(rules, **change).save(tmp_path / "bad.dnm")
        with pytest.raises(ValueError, match="damaged"):
            numba_dnm.load(tmp_path / "bad.dnm")
