import base64
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from numba_dnm.study import __main__ as study

QUICK = ("--runs", 2, "--epochs", 20, "--n-jobs", 1)


def test_the_report_is_whole_and_self_contained(run, tmp_path):
    result = run(study, "--datasets", "vertebral", "--out", tmp_path / "new", *QUICK)
    assert (result.status, result.err) == (0, "")
    assert "vertebral, no reviving" in result.out and "the paper's" not in result.out
    figures, tables = tmp_path / "new" / "figures", tmp_path / "new" / "tables"
    page = (tmp_path / "new" / "report.html").read_text("utf-8")
    names = ["loss", "accuracy", "confusion", "roc", "pr", "vanishing"]
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    for name, source in zip(names, sources, strict=True):
        png = base64.b64decode(source.removeprefix("data:image/png;base64,"))
        assert png.startswith(b"\x89PNG") and png == (figures / f"{name}.png").read_bytes()
        assert (figures / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    for name in ("table2", "table3", "table4-no-reviving", "table4-with-reviving", "section3"):
        assert len(pd.read_csv(tables / f"{name}.csv"))
        lines = (tables / f"{name}.tex").read_text("utf-8").splitlines()
        assert len({line.count(" & ") for line in lines if line.endswith("tabularnewline")}) == 1
    runs = pd.read_csv(tables / "runs.csv")
    assert len(runs) == 2 * 7 * 2
    scores = runs["test_accuracy"][:2]
    assert f">{scores.mean():.3f}±{scores.std():.3f}</" in page


def test_a_data_set_that_cannot_be_had_is_named_and_skipped(run, tmp_path, monkeypatch):
    (tmp_path / "parkinsons.data").write_text("not the data")
    monkeypatch.setenv("NUMBA_DNM_DATA", str(tmp_path))
    result = run(study, "--compare", "b", 1, "--json", *QUICK)
    found = json.loads(result.out)
    assert [row["dataset"] for row in found["datasets"]] == ["ionosphere", "sonar", "vertebral"]
    assert list(found["skipped"]) == ["parkinsons"] and "skipped parkinsons" in result.err
    alone = run(study, "--datasets", "parkinsons")
    assert alone.status == 2 and "parkinsons.data" in alone.err


def test_a_function_is_compared_by_its_name(run, tmp_path, monkeypatch):
    source = "def idle(objective, w, theta, rng):\n    objective(w, theta)\n    return w, theta\n"
    (tmp_path / "my_searches.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    comparison = ("--compare", "optimizer", "adam", "my_searches:idle")
    result = run(study, "--datasets", "vertebral", *comparison, "--no-revive", "--json", *QUICK)
    summary = json.loads(result.out)["summary"]
    assert [(row["method"], row["evaluations"]) for row in summary] == [("adam", 0), ("idle", 1)]


def test_users_names_stay_text(run, tmp_path):
    path, label = tmp_path / "=a&b_$^$.csv", "=<script>$\\x$"
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["p", "q"])
    frame.assign(y=[label, "%"] * 20).to_csv(path, index=False)
    comparison = ("--compare", "revive", "on", "off")
    result = run(study, "--data", path, "--target", "y", *comparison, "--out", tmp_path, *QUICK)
    assert result.status == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page and "=&lt;script&gt;" in page and "=a&amp;b" in page
    assert (
        r"=a\&b\_$\mathdollar$\textasciicircum{}$\mathdollar$.csv"
        in (tmp_path / "tables/table2.tex").read_text()
    )
    row = pd.read_csv(tmp_path / "tables/table2.csv").iloc[0]
    assert (row["dataset"], row["positive"]) == ("'" + path.name, "'" + label)


def test_the_input_is_never_overwritten(run, tmp_path):
    path = tmp_path / "tables" / "runs.csv"
    path.parent.mkdir()
    path.write_text(content := "x,y\n" + "1,a\n2,b\n" * 10)
    for out in (tmp_path, path):
        assert run(study, "--data", path, "--target", "y", "--out", out, *QUICK).status == 2
    assert path.read_text() == content


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--compare nonneg he", "'nonneg' is no option"),
        ("--compare init", "needs values"),
        ("--compare init nonneg glorot", "--init must be one of"),
        ("--compare init no_such_module:f", "cannot be loaded"),
        ("--compare b 1 --compare k 1", "one option"),
        ("--compare learning-rate 0.1 --learning-rate 0.2", "cannot be fixed too"),
        ("--target y", "goes with --data"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, message):
    result = run(study, *arguments.split())
    assert result.status == 2 and message in result.err and result.err.count("\n") == 1


def test_importing_needs_no_extra_and_plots_name_theirs():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['pandas', 'matplotlib', 'optuna']))\n"
        "import numba_dnm.study.__main__; print('imported'); from numba_dnm import plots"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "imported\n" and 'pip install ".[plot]"' in result.stderr
