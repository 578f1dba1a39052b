import json
import re

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from numba_dnm import explain, predict, train


@pytest.fixture
def folder(tmp_path, monkeypatch, run):
    """Has train.csv, test.csv and a model of the first."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(18, 90, 400), "smoker": rng.choice(["y", "no"], 400)})
    frame["state"] = np.where((frame.age > 61) & (frame.smoker == "y"), "ill", "well")
    frame[:300].to_csv("train.csv", index=False)
    frame[300:].to_csv("test.csv", index=False)
    frame.drop(columns="state").to_csv("unlabelled.csv", index=False)
    flags = "--data train.csv --target state --runs 1 --n-jobs 1 --out m.dnm"
    assert run(train, *flags.split()).status == 0
    return tmp_path


def test_from_a_file_to_saved_rules_and_reasons(folder, run):
    line = "m.dnm --data train.csv --test test.csv --max-conditions 2 --out r.dnm --plot r.svg"
    result = run(explain, *line.split())
    assert result.status == 0
    assert re.search("IF age (>|<=) 61", result.out)
    assert "On 100 held-out rows: accuracy 1.000" in result.out
    assert "<svg" in (folder / "r.svg").read_text()
    assert run(explain, "r.dnm").out == result.out
    assert run(predict, "r.dnm", "test.csv", "--why", "--out", "p.csv").status == 0
    assert pd.read_csv("p.csv").iloc[:, 0].equals(pd.read_csv("test.csv").state)
    assert "finished rules" in run(explain, "r.dnm", "--data", "train.csv").err


def test_a_date_threshold_is_spelt_out(folder, run):
    days = pd.date_range("2020-01-01", periods=300)
    pd.DataFrame({"day": days, "late": days > "2020-06-15"}).to_csv("days.csv", index=False)
    run(train, "--data", "days.csv", "--target", "late", "--runs", 1, "--out", "d.dnm")
    assert ' "2020-06-1' in run(explain, "d.dnm", "--data", "days.csv", "--max-conditions", 1).out


def test_the_papers_neuron_gets_its_states_and_circuit(tmp_path, run):
    X, y = numba_dnm.datasets.load("vertebral")
    model = numba_dnm.fit(X, y, preset="paper", random_state=0)
    model.save(path := tmp_path / "m.dnm")
    result = json.loads(run(explain, path, "--dataset", "vertebral", "--circuit", "--json").out)
    assert sum(result["circuit"]["synapses"].values()) == 8 * 6
    assert result["circuit"]["comparators"] == sum(rule["conditions"] for rule in result["rules"])
    assert result["scores"]["training"]["model"] == np.mean(model.predict(X) == y)
    assert "circuit accuracy" in run(explain, path, "--dataset", "vertebral").out


def test_train_scores_rules_on_its_own_splits(run):
    result = run(train, "--dataset", "vertebral", "--runs", 2, "--rules", 8, "--json")
    assert json.loads(result.out)["rules"]["test"]["accuracy"]["mean"] > 0.75


def test_mistakes_get_one_line_and_write_nothing(folder, run):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for line, cause in {
        "": "either --data FILE or --dataset NAME",
        "--dataset sonar": "not trained on sonar",
        "--data unlabelled.csv": "no column 'state'",
        "--data train.csv --out m.dnm": "is an input",
        "--data train.csv --out r.h": "numba_dnm.export",
        "--data train.csv --plot r.gif --out r.dnm": ".png",
        "--data train.csv --test train.csv": "not held out",
        "--data train.csv --circuit": "weighted soma",
        "--data train.csv --max-conditions 9999": "[1, 256]",
    }.items():
        result = run(explain, "m.dnm", *line.split())
        assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
        assert cause in result.err
    assert before == {path: path.read_bytes() for path in folder.iterdir()}
