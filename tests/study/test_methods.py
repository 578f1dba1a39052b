import json
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder
from sklearn.svm import SVC, SVR

import numba_dnm
from numba_dnm import run_study
from numba_dnm.evaluation.runs import draw_splits
from numba_dnm.options import resolve
from numba_dnm.study import __main__ as command
from numba_dnm.study import report, score_sheets, sheets

QUICK = {"runs": 2, "epochs": 20, "n_jobs": 1}
EXAMPLE = Path(__file__).parents[2] / "examples" / "follow_up.py"
rng = np.random.default_rng(0)
SHOP = pd.DataFrame({"x": rng.normal(size=150), "kind": rng.choice(list("abc"), 150)})
AMOUNT = 1e4 + 100 * (SHOP.x + (SHOP.kind == "a")) + rng.normal(0, 10, 150)
SHOP.loc[::10, "x"] = np.nan


def test_an_estimator_scores_what_scikit_learn_scores_on_the_same_splits():
    study = run_study("sonar", methods={"ours": {"init": "open"}, "svm": SVC()}, **QUICK)
    data = numba_dnm.datasets.as_data("sonar", resolve({}))
    X, y = numba_dnm.datasets.load("sonar")
    runs = study.runs[study.runs.method == "svm"].to_dict("records")
    for (seen, held), run in zip(draw_splits(data, 2, 0), runs, strict=True):
        svm = make_pipeline(MinMaxScaler(clip=True), SVC()).fit(X[seen], y[seen])
        assert run["test_f1"] == pytest.approx(metrics.f1_score(y[held], svm.predict(X[held])))
        area = metrics.roc_auc_score(y[held], svm.decision_function(X[held]))
        assert run["test_roc_auc"] == pytest.approx(area) and np.isnan(run["test_log_loss"])


def test_estimators_take_messy_tables_of_either_task(tmp_path):
    by_name = make_column_transformer((OneHotEncoder(), ["kind"]))
    methods = {
        "svm": (SVC(), SVR()),
        "own": (make_pipeline(by_name, LogisticRegression()), PoissonRegressor(alpha=0)),
    }
    data = {"kinds": (SHOP, SHOP.kind), "amounts": (SHOP, AMOUNT)}
    summary = run_study(data=data, methods=methods, runs=2, out=tmp_path).summary
    assert (summary.test_accuracy[:2] > 0.9).all() and (summary.test_r2[2:] > 0.7).all()
    assert (tmp_path / "figures" / "roc.pdf").exists()
    assert not (tmp_path / "figures" / "loss.pdf").exists()


def test_a_random_estimator_repeats_and_is_left_unfitted():
    forest = ExtraTreesClassifier(3)
    first, again = (run_study("sonar", methods={"f": forest}, runs=2).runs for _ in range(2))
    pd.testing.assert_frame_equal(first, again)
    assert forest.random_state is None and not hasattr(forest, "classes_")


def test_a_methods_options_overrule_the_studys():
    methods = {"short": {}, "long": {"epochs": 30, "k": 10}}
    options = run_study("vertebral", methods=methods, **QUICK).options
    assert options[["epochs", "k"]].to_numpy().tolist() == [[20, 5], [30, 10]]


def test_the_rank_tests_are_scipys_on_the_runs():
    methods = {"idle": {"epochs": 0}, "open": {"init": "open"}, "svm": SVC()}
    names = ["ionosphere", "sonar", "vertebral"]
    study = run_study(names, methods=methods, **QUICK | {"runs": 7, "epochs": 150})
    runs = study.runs.pivot(index=["dataset", "run"], columns="method", values="test_accuracy")
    for row in study.summary.query("method != 'idle'").itertuples():
        expected = stats.wilcoxon(runs.idle[row.dataset], runs[row.method][row.dataset])
        assert (row.wilcoxon_w, row.wilcoxon_p) == pytest.approx(expected)
    means, ranks = runs.groupby("dataset").mean(), study.ranks.set_index("method")
    expected = stats.friedmanchisquare(*means.to_numpy().T)
    assert ranks.loc["svm", ["friedman_chi2", "friedman_p"]].tolist() == pytest.approx(expected)
    assert ranks.loc["svm", ["wins", "ties", "losses"]].tolist() == [0, 0, 3]
    assert ranks.mean_rank["idle"] == 3 and "Across 3 data sets" in study.findings[-1]


def test_optimizers_are_compared_by_evaluations():
    def two_steps(objective, w, theta, rng):
        worse = np.zeros_like(w), np.full_like(w, -9)
        losses[:] = objective(*worse), objective(np.stack([w] * 9), np.stack([theta] * 9))[0]
        return w, theta

    losses = []
    methods = {"adam": {}, "two steps": {"optimizer": two_steps}}
    with pytest.warns(UserWarning, match="cost the same"):
        study = run_study("vertebral", methods=methods, init="open", **QUICK | {"runs": 1})
    # The first loss stands until the tenth evaluation, and the second until Adam's twentieth.
    assert losses[1] < losses[0]
    assert study.summary.mean_loss[1] == pytest.approx(np.average(losses, weights=[9, 11]))


@pytest.mark.parametrize(
    ("given", "stands"),
    [
        ({}, True),
        ({"b": 1, "learning_rate": 0.1, "optimizer": "sgd"}, True),
        ({"revive": True}, False),
        ({"epochs": 599}, False),
        ({"k": 4}, False),
        ({"loss": "log"}, False),
        ({"learning_rate": 0.5}, False),
        ({"test_size": 0.5}, False),
        ({"positive": "NO"}, False),
    ],
)
def test_the_papers_figures_need_the_papers_settings(given, stands):
    given = {"runs": 1, "revive": False, "n_jobs": 1} | given
    summary = run_study("vertebral", compare={"init": ["nonneg"]}, **given).summary
    assert ("paper_test_accuracy" in summary) == stands


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({}, "must map each name"),
        ({"svm": SVC}, "an estimator such as SVC"),
        ({"svm": SVR()}, "no estimator for sonar, a classification"),
        ({"ours": {"k": -1}}, "ours on sonar: k must be"),
        ({"ours": {"positive": "M"}}, "give it to the study"),
    ],
)
def test_a_faulty_method_is_named(methods, message):
    with pytest.raises(ValueError, match=message):
        run_study("sonar", methods=methods)


def test_the_command_takes_the_same_methods(run):
    words = "--method ours init=open n-dendrites=4 --method svm sklearn.svm:SVC C=10 kernel=linear"
    words += " sklearn.svm:SVR --datasets sonar vertebral --runs 2 --epochs 20 --n-jobs 1"
    printed = json.loads(run(command, *words.split(), "--json").out)
    methods = {"ours": {"init": "open", "n_dendrites": 4}, "svm": SVC(C=10, kernel="linear")}
    summary = run_study(["sonar", "vertebral"], methods=methods, **QUICK).summary
    assert [row["test_roc_auc"] for row in printed["summary"]] == summary.test_roc_auc.tolist()
    assert "ours's win / tie / loss" in run(command, *words.split()).out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--method k=3", "starts with a name"),
        ("--method a --method a", "starts with a name"),
        ("--method a kk=3", "no option 'kk'"),
        ("--method a k=x", "--k must be"),
        ("--method a nowhere:Nothing", "cannot be loaded"),
        ("--method a sklearn.svm:SVC D=1", "'D'"),
        ("--method a k=3 sklearn.svm:SVC", "cannot use"),
        ("--method a --compare k 1", "not both"),
    ],
)
def test_a_mistake_in_a_method_gets_one_line(run, words, message):
    result = run(command, *words.split())
    assert result.status == 2 and message in result.err and result.err.count("\n") == 1


def assert_compiles_and_fits(folder):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    line = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "all.tex"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-2000:]


def test_long_tables_with_awkward_names_fit_the_page(tmp_path):
    names = ["W" * 60, r"\input{x} $50% & #1_~^", "[größe] 数据", *map(str, range(45))]
    methods = {name: LogisticRegression(alpha=10.0**n) for n, name in enumerate(names)}
    cells = {"a very long name for a data set " * 2: (SHOP, AMOUNT > 1e4)}
    study = run_study(data=cells, methods=methods, runs=2)
    tables = [
        *score_sheets.tables_4(study),
        *score_sheets.rank_tables(study),
        sheets.table_3(study),
    ]
    report.write_tables(tmp_path, tables)
    assert_compiles_and_fits(tmp_path)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_example_is_a_whole_experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        numba_dnm, "run_study", lambda *a, **k: run_study(*a, **k, runs=2, n_jobs=1)
    )
    summary = runpy.run_path(str(EXAMPLE))["study"].summary.set_index(["dataset", "method"])
    sonar = summary.test_accuracy["sonar"]
    assert sonar["nonneg"] < 0.55 and (sonar.drop("nonneg") > 0.65).all()
    assert (summary.test_r2["Mackey-Glass"] > 0.85).all()
    assert len(EXAMPLE.read_text().splitlines()) < 60
    tables = tmp_path / "follow_up" / "tables"
    regression = (tables / "table4-regression.tex").read_text()
    lowest = summary.test_rmse["Mackey-Glass"].min()
    assert f"{lowest:.3f}" in re.findall(r"\\textbf\{([\d.]+)", regression)
    assert (tmp_path / "follow_up" / "figures" / "ranks.pdf").exists()
    assert_compiles_and_fits(tables)


def test_with_time_every_method_is_tested_on_the_latest_rows(run, tmp_path):
    frame = pd.DataFrame({"day": rng.permutation(100), "x": rng.normal(size=100)})
    frame["y"] = frame.x + 50.0 * (frame.day >= 70)  # which no earlier row gives away
    data = dict.fromkeys(["timed", "shuffled"], (frame[["day", "x"]], frame.y))
    methods = {"ours": {"epochs": 100}, "svm": SVR()}
    study = run_study(data=data, time={"timed": "day"}, methods=methods, preset="paper", runs=2)
    assert (study.summary.test_mae > 45).tolist() == [True, True, False, False]
    frame.to_csv(tmp_path / "t.csv", index=False)
    words = ["--target", "y", "--time", "day", "--runs", "2", "--method", "svm", "sklearn.svm:SVR"]
    out = run(command, "--data", tmp_path / "t.csv", *words).out
    assert "the same latest rows" in out.replace("\n", " ")
    with pytest.raises(ValueError, match="time names 'other'"):
        run_study(data=data, time={"other": "day"})


def test_estimators_get_the_rows_weights(run, tmp_path):
    x, is_real = rng.uniform(-1, 1, 200), np.arange(200) % 3 == 0
    pd.DataFrame({"x": x, "w": 1 * is_real, "y": (x > 0) == is_real}).to_csv(
        tmp_path / "t.csv", index=False
    )
    words = "--data", tmp_path / "t.csv", "--target", "y", "--weight", "w", "--runs", 2, "--method"
    (row,) = json.loads(run(command, *words, "svm", "sklearn.svm:SVC", "--json").out)["summary"]
    assert row["test_accuracy"] > 0.85
    assert "takes none" in run(command, *words, "knn", "sklearn.neighbors:KNeighborsClassifier").err
