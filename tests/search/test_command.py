import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import numba_dnm
from numba_dnm import datasets, train
from numba_dnm.search import pictures
from tuning import search

SMALL = "--trials", 5, "--epochs", 20, "--folds", 2, "--runs", 2, "--n-jobs", 1


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def follow_closing_line(run, out):
    words = shlex.split(out.splitlines()[-1])
    assert words[:3] == ["python", "-m", "numba_dnm.train"]
    status, printed, errors = run(train, *words[3:], "--runs", 1, "--json")
    assert status == 0, errors
    return json.loads(printed)


def write_table(path, X, y):
    with Path(path).open("w", newline="") as file:
        rows = [[*row, ("no", "yes")[label]] for row, label in zip(X, y, strict=True)]
        csv.writer(file).writerows([["a", "b", "c", "d", "is it"], *rows])


def test_with_no_source_each_set_is_tuned_and_a_missing_one_named(run, tmp_path, monkeypatch):
    (tmp_path / "parkinsons.data").touch()
    monkeypatch.setenv("NUMBA_DNM_DATA", str(tmp_path))
    status, out, err = run(search, *SMALL, "--no-plots")
    assert status == 0 and err.startswith("skipped parkinsons")
    assert [line.split()[4] for line in out.splitlines()[-3:]] == [
        "ionosphere",
        "sonar",
        "vertebral",
    ]
    result = json.loads(run(search, *SMALL, "--no-plots", "--json").out)
    assert list(result["skipped"]) == ["parkinsons"]
    assert [study["resumed_trials"] for study in result["studies"].values()] == [5, 5, 5]


def test_files_table_and_closing_line_agree_with_python(run):
    out = run(search, "--dataset", "vertebral", *SMALL, "--metric", "log_loss").out
    vertebral = datasets.read("vertebral")
    same = {"n_trials": 5, "epochs": 20, "n_folds": 2, "n_runs": 2, "metric": "log_loss"}
    result = numba_dnm.tune(vertebral.X, vertebral.labels, preset="paper", positive="AB", **same)
    (folder,) = Path("search_results").glob("vertebral-*")
    rows = list(csv.DictReader((folder / "trials.csv").read_text().splitlines()))
    assert [(float(row["b"]), float(row["log_loss"])) for row in rows] == [
        (trial.params["b"], trial.score) for trial in result.trials
    ]
    assert f"{result.test.gain:+.3f} ± {result.test.margin:.3f}" in out
    for name in ("scores.png", "progress.png"):
        assert (folder / name).read_bytes().startswith(b"\x89PNG")
    trained = follow_closing_line(run, out)
    assert trained["optimistic"] and result.best.number
    assert trained["options"].items() >= (result.best.params | {"epochs": 20}).items()
    other = run(train, "--dataset", "sonar", "--params", folder / "best.json", "--runs", 1)
    assert other.status == 0 and "optimistic" not in other.out


def test_a_users_table_with_awkward_names(run, table):
    write_table("my $table.csv", *table)
    words = "--data", "my $table.csv", "--target", "is it", "--positive", "no", "--out", "out put"
    status, out, _ = run(search, *words, *SMALL, "--epochs", 3, "--trials", 3, "--verbose")
    assert status == 0 and "weight_decay" in out
    trained = follow_closing_line(run, out)
    assert trained["optimistic"] and trained["data"]["positive"] == "no"
    assert trained["options"]["preset"] == "tabular"


def test_a_test_file_takes_the_place_of_held_out_rows(run, table):
    X, y = table
    write_table("train.csv", X[:100], y[:100])
    write_table("test.csv", X[100:], y[100:])
    words = "--data", "train.csv", "--target", "is it", "--test", "test.csv", "--preset", "paper"
    out = run(search, *words, *SMALL, "--no-plots", "--verbose").out
    assert "inside the 100 training rows" in out and "20 test rows" in out
    trained = follow_closing_line(run, out)
    assert trained["test_file"] == "test.csv" and not trained["optimistic"]


def test_the_output_says_where_reviving_acted(run):
    words = "--dataset", "sonar", *SMALL, "--no-plots", "--range", "b", 1, 4
    assert "Reviving acted in 5 of 5 trials, at b from 0.25 to" in run(search, *words).out
    out = run(search, *words, "--no-revive").out
    assert "Reviving acted" not in out and "2 runs failed" in out
    assert follow_closing_line(run, out)["options"]["revive"] is False


def test_a_function_is_loaded_from_its_flag_and_never_from_the_file(run, tmp_path, monkeypatch):
    (tmp_path / "my_start.py").write_text(
        "def start(X, y, n, rng):\n    return rng.random((2, n, X.shape[1]))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    out = run(search, "--dataset", "vertebral", *SMALL, "--init", "my_start:start").out
    assert follow_closing_line(run, out)["options"]["init"] == "my_start:start"
    status, _, err = run(train, "--dataset", "vertebral", "--params", out.split()[-1])
    assert status == 2 and "add --init my_start:start" in err


def test_the_pictures_show_the_trials(quick):
    result = quick(metric="log_loss")
    dots = pictures.draw_scores(result, "title").axes[0].collections
    drawn = {(*xy, c) for d in dots for xy, c in zip(d.get_offsets(), d.get_array(), strict=True)}
    assert drawn == {(t.params["b"], t.params["learning_rate"], t.score) for t in result.trials}
    best_so_far = pictures.draw_progress(result, "title").axes[0].lines[1].get_ydata()
    assert list(best_so_far) == list(np.minimum.accumulate([t.score for t in result.trials]))


def test_optuna_is_the_only_extra_needed():
    absent = ["matplotlib", "pandas", "scipy", "sklearn", "dask", "distributed"]
    arguments = ["--dataset", "vertebral", *map(str, SMALL), "--trials", "18"]
    code = f"import sys; sys.modules |= dict.fromkeys({absent}); import tuning.search as s; s.main({arguments})"  # noqa: E501
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    assert sorted(p.name for p in Path("search_results").glob("*/*")) == ["best.json", "trials.csv"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--range bb 1 2", "did you mean b?"),
        ("--range b 1 much", "--b must be a finite number"),
        ("--metric r2", "metric for classification"),
        ("--timeout -1", "timeout must be"),
        ("--target class", "--data FILE --target COLUMN"),
        ("--storage missing/trials.log", "No such file"),
    ],
)
def test_a_mistake_gives_one_line(run, words, message):
    status, _, err = run(search, *words.split())
    assert status == 2 and message in err and err.count("\n") == 1


@pytest.mark.parametrize("content", ["", "[1]", '{"bb": 1}', '{"b": -1}', "[" * 2000], ids=range(5))
def test_train_refuses_a_bad_options_file(run, content):
    Path("best.json").write_text(content)
    status, _, err = run(train, "--dataset", "sonar", "--params", "best.json")
    assert status == 2 and "cannot use the options in best.json" in err


def test_the_summary_comes_first_and_the_detail_on_request(run):
    words = "--dataset", "vertebral", *SMALL, "--no-plots"
    brief, full = (run(search, *words, *more).out for more in ([], ["--verbose"]))
    assert brief.startswith("vertebral: after 5 trials, the ") and len(brief.splitlines()) < 12
    assert full.startswith("vertebral: after 5 trials (5 resumed), the ")
    assert "0 (defaults)" in full and "0 (defaults)" not in brief
