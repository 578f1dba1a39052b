import numpy as np
import pandas as pd
import pytest
from scipy import stats

import numba_dnm
from numba_dnm import run_study

QUICK = {"runs": 3, "epochs": 120, "n_jobs": 1}


@pytest.fixture(scope="module")
def sonar():
    return run_study("sonar", **QUICK)


def table(study):
    return study.summary.set_index(["condition", "method"])


def spy_on_rows(seen):
    def spy(X, y, n_dendrites, rng):
        seen.append(frozenset(X[:, 0].tolist()))
        return np.zeros((2, n_dendrites, X.shape[1]))

    return spy


def test_sonar_is_learned_only_with_reviving_or_an_open_start(sonar):
    rows, five = table(sonar), ["nonneg", "random", "normal", "he", "xavier"]
    assert list(rows.loc["no reviving"].index) == [*five, "open", "tabular"]
    assert (rows.loc["no reviving"].loc[five, "failed"] == 3).all()
    assert (rows.loc["no reviving"].loc[["open", "tabular"], "test_accuracy"] > 0.7).all()
    assert (rows.loc["with reviving", "test_accuracy"] > 0.7).all()
    assert (rows.loc["with reviving"].loc[five, "revived"] == 3).all()
    assert "failed to learn in every run of nonneg" in sonar.findings[0]
    assert "owed to reviving" in sonar.findings[-1]


def test_the_summary_follows_from_the_runs(sonar):
    runs = sonar.runs.set_index(["condition", "method"]).sort_index()
    nonneg, he = (runs.loc["with reviving", init] for init in ("nonneg", "he"))
    row = table(sonar).loc["with reviving", "he"]
    assert (row["test_f1"], row["test_f1_sd"]) == pytest.approx(he["test_f1"].agg(["mean", "std"]))
    pair = nonneg["test_accuracy"], he["test_accuracy"]
    assert (row["t"], row["p"]) == pytest.approx(stats.ttest_ind(*pair)[:2])
    assert row["paired_p"] == pytest.approx(stats.ttest_rel(*pair).pvalue)


def test_the_papers_figures_stand_beside_ours():
    study = run_study("sonar", compare={"init": ["nonneg"]}, runs=1, revive=False, n_jobs=1)
    row = table(study).loc["no reviving", "nonneg"]
    names = [f"paper_test_{name}" for name in ("accuracy", "precision", "recall", "f1", "f1_sd")]
    assert list(row[names]) == [0.78, 0.85, 0.67, 0.75, 0.09]


def test_tables_2_and_3_tell_what_was_used(sonar):
    facts = sonar.datasets.iloc[0]
    assert list(facts[["rows", "features", "positive", "train_rows"]]) == [208, 60, "R", 146]
    options = sonar.options.set_index("method")
    assert list(options.loc["nonneg", "revive"]) == [False, True]
    assert set(options.loc["he", "epochs"]) == {120} and options.loc["he", "b"].isna().all()
    assert set(options.loc["tabular", "soma"]) == {"weighted"}


@pytest.mark.parametrize(("name", "preset"), [("vertebral", "paper"), ("sonar", "tabular")])
def test_runs_that_serve_both_tables_are_what_training_without_reviving_gives(name, preset):
    options = {"compare": {"init": ["normal", "open"]}, "preset": preset, **QUICK, "runs": 6}
    both = run_study(name, **options | {"epochs": 20}).runs
    assert both["revived"].any()
    alone = run_study(name, revive=False, **options | {"epochs": 20}).runs
    pd.testing.assert_frame_equal(both[: len(alone)], alone)


@pytest.mark.parametrize(("fixed_split", "n_splits"), [(False, 3), (True, 1)])
def test_every_method_gets_the_same_splits_with_groups_kept_whole(fixed_split, n_splits):
    first, second, numbers = [], [], np.arange(60)
    study = run_study(
        data={"mine": (numbers[:, None], numbers // 3 % 2, numbers // 3)},
        compare={"init": [spy_on_rows(first), spy_on_rows(second)]},
        preset="paper", scaling="none", fixed_split=fixed_split, **QUICK,
    )  # fmt: skip
    assert set(first) == set(second) and len(set(first)) == n_splits
    assert all(len({n // 3 for n in rows}) * 3 == len(rows) == 42 for rows in first)
    assert list(study.runs["method"].unique()) == ["spy", "spy (2)"]
    assert study.runs["seed"].nunique() == 3


def test_tuning_sees_no_test_row():
    seen, numbers = [], np.arange(60)
    study = run_study(
        data={"mine": (numbers[:, None], numbers > 30)}, compare={"init": [spy_on_rows(seen)]},
        preset="paper", scaling="none", revive=False, tune=3, **QUICK | {"runs": 1},
    )  # fmt: skip
    assert len(set(seen)) == 6  # five folds, and the training rows
    assert len(frozenset.union(*seen)) == study.datasets["train_rows"][0]


def test_tuning_changes_only_what_is_not_fixed():
    options = {"revive": True, "tune": 6, **QUICK, "epochs": 30}
    runs = run_study("vertebral", compare={"b": [0.1, 2]}, **options).runs
    assert list(runs["b"]) == [0.1] * 3 + [2] * 3
    assert runs["learning_rate"].nunique() > 1


def test_a_diverging_method_does_not_stop_the_others(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 2))
    study = run_study(
        data={"line": (X, X[:, 0])}, compare={"learning_rate": [0.05, 1e9]}, revive=False,
        out=tmp_path, **QUICK,
    )  # fmt: skip
    assert list(study.summary["diverged"]) == [0, 3]
    assert study.summary["test_r2"][0] > 0.5 and np.isnan(study.summary["test_r2"][1])
    assert "diverged in every run of learning_rate=" in (tmp_path / "report.html").read_text(
        "utf-8"
    )
    assert (tmp_path / "figures" / "predictions.png").exists()


def test_progress_rises_to_the_end():
    seen = []
    run_study(
        ["sonar", "vertebral"], compare={"b": [1]}, revive=True, callback=seen.append, **QUICK
    )
    fractions = [progress.fraction for progress in seen]
    assert fractions == sorted(fractions) and fractions[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"init": "he"}, "the study varies init"),
        ({"compare": {"init": []}}, "needs values"),
        ({"compare": {"init": "he"}}, "one option to a list"),
        ({"compare": {"positive": ["R", "M"]}}, "how the data is read"),
        ({"compare": {"b": [1, -1]}}, "b must be"),
        ({"runs": 0}, "runs must be"),
        ({"datasets": []}, "no data set"),
        ({"datasets": "iris"}, "no data set 'iris'"),
        ({"data": (np.eye(4), [0, 1, 0, 1])}, "map each name"),
        ({"data": {"sonar": numba_dnm.datasets.load("sonar")}}, "rename it"),
        (
            {"data": {"a": (np.eye(9), list("abc") * 3)}, "compare": {"preset": ["paper"]}},
            "takes two classes",
        ),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(arguments, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        run_study(**{"datasets": "sonar", "out": tmp_path / "out"} | arguments)
    assert not (tmp_path / "out").exists()
