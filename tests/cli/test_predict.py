import io
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import numba_dnm
from numba_dnm import predict, train
from numba_dnm.cli import predict_report
from numba_dnm.reading import text_files

N = 150
rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "id": np.arange(N) + 1,
        "age": rng.integers(18, 80, N),
        "height": rng.normal(1.7, 0.1, N).round(2),
        "zone": rng.choice(["01", "1", "02"], N),
        "member": rng.random(N) < 0.5,
    }
)
PEOPLE["label"] = np.where(
    PEOPLE.age + 30 * (PEOPLE.zone == "01") + rng.normal(0, 9, N) > 58, "yes", "no"
)
SHORT = {"epochs": 20, "n_jobs": 1, "random_state": 0}


def trained(folder, frame, *flags, **style):
    frame.to_csv(folder / "rows.csv", index=False, **style)
    quick = ["--runs", "1", "--epochs", "20", "--n-jobs", "1", "--json"]
    train.main(["--data", str(folder / "rows.csv"), *quick, "--out", str(folder / "m.dnm"), *flags])
    return folder / "m.dnm"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("model"), PEOPLE, "--target", "label")


@pytest.fixture
def ask(run, tmp_path, saved):
    """Run `predict` on a frame or a text."""

    def run_on(rows, *flags, model=saved, **style):
        text = rows if isinstance(rows, str) else rows.to_csv(index=False, **style)
        (tmp_path / "new.csv").write_text(text, "utf-8")
        return run(predict, model, tmp_path / "new.csv", "--n-jobs", 1, *flags)

    return run_on


def table(done):
    assert done.status == 0, done.err
    return pd.read_csv(io.StringIO(done.out), dtype={"id": str, "rules": str})


def assert_predicts(done, model_path, rows):
    model, found = numba_dnm.load(model_path), table(done)
    assert found.prediction.tolist() == model.predict(rows).tolist()
    np.testing.assert_allclose(found.filter(like="p_"), model.predict_proba(rows), rtol=1e-5)


@pytest.mark.parametrize("block", [1 << 22, 500])
def test_one_row_for_each_row_in_order(ask, saved, monkeypatch, block):
    monkeypatch.setattr(text_files, "BLOCK", block)
    rows = PEOPLE.sample(5000, replace=True, random_state=0)
    rows["id"] = [f"{n:05}" for n in range(5000)]
    done = ask(rows, "--keep", "id")
    assert list(table(done)) == ["id", "prediction", "p_no", "p_yes"]
    assert table(done).id.tolist() == rows.id.tolist()
    assert_predicts(done, saved, rows)


def test_columns_go_by_name(ask, saved):
    rows = PEOPLE[["member", "zone", "height", "age"]].assign(extra="x").rename(columns=str.upper)
    assert_predicts(ask(rows, sep=";", decimal=","), saved, PEOPLE)


def test_missing_columns_are_named(ask):
    done = ask(PEOPLE.drop(columns=["age", "zone"]))
    assert (done.status, done.out) == (2, "")
    assert "needs: 'age', 'zone'" in done.err


@pytest.mark.parametrize("zone", ["01", "1"])
def test_a_single_row_is_read_as_training_read_it(ask, saved, zone):
    row = PEOPLE[:1].assign(zone=zone, age=40)
    assert_predicts(ask(row), saved, row)


def test_a_code_that_a_spreadsheet_stripped_of_its_zero(ask, saved):
    assert_predicts(ask(PEOPLE.assign(zone=2)), saved, PEOPLE.assign(zone="02"))


def test_unseen_categories_and_new_gaps(ask, saved):
    rows = PEOPLE[:6].astype({"age": float})
    rows.loc[2, "zone"], rows.loc[3, "age"], rows.loc[4, "zone"] = "99", np.nan, None
    done = ask(rows, na_rep="?")
    assert_predicts(done, saved, rows)
    assert "1 row with a 'zone' that training saw rarely or never (row 4: '99')" in done.err


def test_an_empty_row_keeps_its_place(ask):
    done = ask("age,height,zone,member\n30,1.6,01,true\n,,,\n\n70,1.7,1,false\n,,,\n")
    assert len(table(done)) == 3
    assert "no value that the model uses (row 3)" in done.err
    assert "skipped at the end: 1" in done.err


def test_a_blank_line_is_a_gap_in_a_single_column(ask, tmp_path):
    model = trained(tmp_path, PEOPLE[["age", "label"]], "--target", "label")
    rows = pd.DataFrame({"age": [20, np.nan, 70]})
    assert_predicts(ask("age\n20\n\n70\n", model=model), model, rows)


def test_a_header_alone(ask):
    assert ask(PEOPLE[:0]).out == "prediction,p_no,p_yes\n"


def test_headerless_files_after_a_dropped_id(ask, tmp_path):
    model = trained(tmp_path, PEOPLE, header=False)
    assert numba_dnm.load(model).feature_names == ["x2", "x3", "x4", "x5"]
    numbered = PEOPLE.set_axis([f"x{n}" for n in range(1, 7)], axis=1)
    for rows in (numbered, numbered.iloc[:, :5], numbered.iloc[:, 1:5], numbered.iloc[:1, :5]):
        done = ask(rows, model=model, header=False)
        assert_predicts(done, model, rows)
        assert ("accuracy" in done.err) == ("x6" in rows)
    assert "has 3 columns" in ask(numbered.iloc[:, :3], model=model, header=False).err


def test_named_columns_go_by_position_only_when_asked(ask, saved):
    assert "--no-header" in ask(PEOPLE, header=False).err
    assert_predicts(ask(PEOPLE, "--no-header", header=False), saved, PEOPLE)


def test_marks_units_and_date_order_are_remembered(ask, tmp_path):
    days = pd.Timestamp(2024, 1, 1) + pd.to_timedelta(np.arange(N) * 2, "D")
    meant = PEOPLE.assign(day=days, age=PEOPLE.age.where(PEOPLE.id % 2 == 0))
    written = meant.assign(
        day=days.strftime("%d/%m/%Y"),
        age=meant.age.fillna(-999),
        height=meant.height.map("{} m".format),
    )
    model = trained(tmp_path, written, "--target", "label", "--missing", "-999")
    assert_predicts(ask(written[:5], model=model), model, meant[:5])
    assert "holds dates, but row 2" in ask(written.assign(day=45300), model=model).err
    assert "row 2 has '5 ft'" in ask(written.assign(height="5 ft"), model=model).err


def test_a_number_that_training_would_read_otherwise_is_in_doubt(ask, tmp_path):
    meant = PEOPLE.assign(age=PEOPLE.age * 100)
    written = meant.assign(age=meant.age.map("{:,}".format).str.replace(",", "."))
    model = trained(tmp_path, written, "--target", "label", sep="\t", decimal=",")
    style = {"model": model, "sep": "\t"}
    whole = written[:5].assign(height=2)
    assert "--decimal" in ask(whole, **style).err
    assert_predicts(ask(whole, "--decimal", ",", **style), model, meant[:5].assign(height=2))
    assert_predicts(
        ask(meant[:5].assign(age=1.234), model=model), model, meant[:5].assign(age=1.234)
    )


def test_dots_do_not_overrule_a_month_that_came_first_in_training(ask, tmp_path):
    days = pd.date_range("2024-01-02", periods=N)
    written = PEOPLE.assign(day=days.strftime("%m.%d.%Y"))
    model = trained(tmp_path, written, "--target", "label")
    assert "--dates" in ask(written[:5], model=model).err
    done = ask(written[:5], "--dates", "month-first", model=model)
    assert_predicts(done, model, PEOPLE.assign(day=days)[:5])


def test_models_that_were_fitted_in_python(ask, tmp_path):
    path, numbers = tmp_path / "m.dnm", PEOPLE[["age", "height"]]
    numba_dnm.fit(numbers.to_numpy(), PEOPLE.id % 3, **SHORT).save(path)
    for header in (False, True):
        assert_predicts(ask(numbers, model=path, header=header), path, numbers.to_numpy())
    days = pd.date_range("2024-01-01", periods=N)
    frame = numbers.assign(day=days, region=["NA", "EU"] * (N // 2))
    numba_dnm.fit(frame, PEOPLE.member, **SHORT).save(path)
    done = ask(frame.assign(member=PEOPLE.member), model=path)
    assert_predicts(done, path, frame)
    assert "150 rows with a target" in done.err


def test_scores_are_those_of_scikit_learn(ask, tmp_path):
    rows = PEOPLE.copy()
    rows.loc[0, "label"], rows.loc[1, "label"] = None, "perhaps"
    result = json.loads(ask(rows, "--out", tmp_path / "out.csv", "--json").out)
    written, truth = pd.read_csv(tmp_path / "out.csv"), rows.label[2:]
    assert (len(written), result["rows"], result["scored_rows"]) == (N, N, N - 2)
    assert result["notes"] == ["1 row not scored, as the target is no class of the model (row 3)"]
    assert result["scores"]["accuracy"] == metrics.accuracy_score(truth, written.prediction[2:])
    area = metrics.roc_auc_score(truth, written.p_yes[2:])
    assert result["scores"]["roc_auc"] == pytest.approx(area)


def test_regression(ask, tmp_path):
    model = trained(tmp_path, PEOPLE, "--target", "height")
    done = ask(PEOPLE.rename(columns={"height": "true"}), "--target", "true", model=model)
    expected = numba_dnm.load(model).predict(PEOPLE)
    np.testing.assert_allclose(table(done).prediction, expected, rtol=1e-6)
    assert f"{metrics.mean_absolute_error(PEOPLE.height, expected):.3f}" in done.err


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx"])
def test_other_formats(run, saved, tmp_path, suffix):
    path = tmp_path / f"new{suffix}"
    (PEOPLE.to_parquet if suffix == ".parquet" else PEOPLE.to_excel)(path)
    assert_predicts(run(predict, saved, path, "--keep", "id"), saved, PEOPLE)


def test_why_names_the_rules_that_fired(ask, saved, tmp_path):
    assert "reason_1" in ask(PEOPLE, "--why").out
    rules = numba_dnm.load(saved).to_rules(PEOPLE, PEOPLE.label, max_conditions=4)
    rules.save(tmp_path / "rules.dnm")
    done = ask(PEOPLE, "--why", model=tmp_path / "rules.dnm")
    assert_predicts(done, tmp_path / "rules.dnm", PEOPLE)
    fired = rules.fired(PEOPLE)
    assert fired.any()
    expected = [" ".join(f"#{rule + 1}" for rule in np.flatnonzero(row)) for row in fired]
    assert table(done).rules.fillna("").tolist() == expected


def test_text_stays_text_in_a_spreadsheet(ask, tmp_path):
    model = trained(tmp_path, PEOPLE.replace({"label": {"yes": "=1+1"}}), "--target", "label")
    remarks = {
        "=SUM(A1)": "'=SUM(A1)",
        "@a": "'@a",
        "-2+3": "'-2+3",
        "a;=B1": "a;'=B1",
        "a;-2+B1": "a;'-2+B1",
        "1;-2,5;-3": "1;-2,5;-3",
        "-2.5": "-2.5",
        "-": "-",
        'say "hi",\nthen go': 'say "hi",\nthen go',
    }
    rows = PEOPLE[: len(remarks)].assign(age=79, prediction=1, **{"+remark": list(remarks)})
    found = table(ask(rows, "--keep", "+remark", "prediction", model=model))
    assert found["'+remark"].tolist() == list(remarks.values())
    assert set(found["prediction"]) == {"'=1+1"}
    assert set(found["prediction.1"]) == {1}


def test_a_late_mistake_leaves_the_old_output(ask, tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK", 500)
    out = tmp_path / "out.csv"
    out.write_text("old")
    rows = pd.concat([PEOPLE] * 30 + [PEOPLE[:1].assign(age="old")])
    assert "row 4502 has 'old'" in ask(rows, "--out", out).err
    assert out.read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"new.csv", "out.csv"}


def test_outputs_that_are_refused(ask, saved, tmp_path):
    for out in (saved, tmp_path / "new.csv"):
        assert "is an input" in ask(PEOPLE, "--out", out).err
    assert "written as CSV" in ask(PEOPLE, "--out", tmp_path / "out.xlsx").err
    assert "--json needs --out" in ask(PEOPLE, "--json").err


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_standard_input(saved, tmp_path):
    line, path = [sys.executable, "-m", "numba_dnm.predict", saved, "-"], tmp_path / "new.csv"
    text = PEOPLE.to_csv(index=False)
    done = subprocess.run(line, input=text, capture_output=True, text=True, check=True)
    assert len(done.stdout.splitlines()) == N + 1
    path.write_text(text)
    with path.open() as file:
        done = subprocess.run([*line, "--out", path], stdin=file, capture_output=True, text=True)
    assert "is an input" in done.stderr
    assert path.read_text() == text


def test_memory_does_not_grow_with_the_file(run, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK", 1 << 16)
    monkeypatch.setattr(predict_report, "MOST_SCORED", 9000)
    header, body = PEOPLE.to_csv(index=False).split("\n", 1)
    peaks, results = [], []
    for repeats in (100, 100, 800):
        (tmp_path / "new.csv").write_text(f"{header}\n{body * repeats}")
        tracemalloc.start()
        done = run(predict, saved, tmp_path / "new.csv", "--out", tmp_path / "out.csv", "--json")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        results.append(json.loads(done.out))
    assert peaks[2] < 1.3 * peaks[1]
    assert results[2]["scored_rows"] <= 3000 < results[2]["labelled_rows"] == 800 * N
    accuracy = (numba_dnm.load(saved).predict(PEOPLE) == PEOPLE.label).mean()
    assert results[2]["scores"]["accuracy"] == pytest.approx(accuracy, abs=0.04)


def test_memory_does_not_grow_with_the_classes(run, tmp_path, monkeypatch):
    monkeypatch.setattr(predict, "OUTPUT_CELLS", 1 << 15)
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 99, (6000, 2)), columns=["a", "b"])
    labels = np.arange(3000) % 1000
    model = numba_dnm.fit(X[:3000], labels, task="classification", n_dendrites=4, epochs=0)
    model.save(tmp_path / "m.dnm")
    X.to_csv(tmp_path / "new.csv", index=False)
    words = tmp_path / "m.dnm", tmp_path / "new.csv", "--keep", "a", "--out", tmp_path / "out.csv"
    expected = model.predict_proba(X)
    tracemalloc.start()
    status = run(predict, *words).status
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert status == 0 and peak < expected.nbytes / 4
    written = pd.read_csv(tmp_path / "out.csv", engine="pyarrow")
    assert written.a.tolist() == X.a.tolist()
    np.testing.assert_allclose(written.iloc[:, 2:], expected, rtol=1e-6)


def test_another_threshold_moves_the_labels_and_not_the_probabilities(ask):
    usual, strict = (
        pd.read_csv(io.StringIO(ask(PEOPLE, *flags).out)) for flags in ([], ["--threshold", 0.7])
    )
    assert strict.p_yes.equals(usual.p_yes) and not strict.prediction.equals(usual.prediction)
    assert ((strict.prediction == "yes") == (strict.p_yes > 0.7)).all()


def test_intervals_are_the_models(ask, tmp_path):
    model = trained(tmp_path, PEOPLE, "--target", "age")
    done = ask(PEOPLE, "--interval", 0.8, "--why", model=model)
    written = pd.read_csv(io.StringIO(done.out))
    assert list(written)[:3] == ["prediction", "lower", "upper"]
    expected = numba_dnm.load(model).predict_interval(PEOPLE, 0.8)
    np.testing.assert_allclose(written[["lower", "upper"]], expected)
    refused = ask(PEOPLE, "--interval", 0.8)
    assert (refused.status, refused.out) == (2, "") and "for a regression" in refused.err
