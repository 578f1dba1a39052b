import json

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from numba_dnm import predict, train
from numba_dnm.cli import sources
from numba_dnm.evaluation.runs import draw_splits

QUICK = ("--runs", 1, "--epochs", 5, "--n-jobs", 1)
N = 120


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, N),
            "height": rng.normal(1.7, 0.1, N).round(2),
            "city": rng.choice(["Oslo", "Zürich", "Lima"], N),
        }
    )
    return frame.assign(label=np.where(frame.age + rng.normal(0, 8, N) > 50, "yes", "no"))


@pytest.fixture
def save(tmp_path):
    def save_frame(frame, name="rows.csv", **style):
        frame.to_csv(tmp_path / name, **{"index": False, **style})
        return tmp_path / name

    return save_frame


@pytest.fixture
def summary(run, save):
    def summarise(frame, *flags, target="label", **style):
        path = save(frame, **style)
        done = run(
            train, "--data", path, *["--target", target] * bool(target), *QUICK, "--json", *flags
        )
        assert done.status == 0, done.err
        return json.loads(done.out)["data"] | {"err": done.err}

    return summarise


def test_a_messy_file_gives_the_model_of_the_clean_one(run, save, people, tmp_path):
    people.loc[::7, "height"] = np.nan
    messy = save(people, "messy.csv", index=True, sep=";", decimal=",", na_rep="?")
    text = (
        "Survey\n\n" + messy.read_text("utf-8").replace(";", " ; ").replace("\n", ";\n") + ";;;;;\n"
    )
    messy.write_text(text, "utf-8-sig", newline="\r\n")
    models = []
    for path, target in ((save(people), "label"), (messy, "LABEL")):
        assert not run(
            train, "--data", path, "--target", target, *QUICK, "--out", tmp_path / "m"
        ).status
        models.append(numba_dnm.load(tmp_path / "m"))
    models.append(
        numba_dnm.fit(people.iloc[:, :3], people.label, epochs=5, n_jobs=1, random_state=0)
    )
    for model in models[1:]:
        assert model.input_names == models[0].input_names
        np.testing.assert_array_equal(model.w, models[0].w)


def test_the_summary_accounts_for_every_column(summary, people):
    rng = np.random.default_rng(1)
    frame = people.assign(
        PatientId=rng.permutation(N) * 7 + 1000,
        remark=[f"note {n}" for n in range(N)],
        cabin=[f"C{n}" if n % 3 else None for n in range(N)],
        blank=np.nan,
        zip=rng.choice(["01", "02"], N),
    )
    frame.loc[[3, 8], "label"] = None
    found = summary(frame, index=True)
    assert found["rows"] == N - 2
    assert found["classes"] == frame.label.value_counts().to_dict()
    assert (found["numeric"], found["categorical"]) == (["age", "height"], ["city", "zip"])
    assert found["left_out"] == {
        "2 rows": "no target; first, row 5",
        "Unnamed: 0": "row numbers",
        "PatientId": "an id",
        "remark": "an id or free text",
        "cabin": "an id or free text; only its gaps count",
        "blank": "empty",
    }
    assert "'zip' is read as codes" in found["notes"][0]


def test_the_summary_comes_before_the_scores(run, save, people):
    out = run(train, "--data", save(people), "--target", "label", *QUICK, "--drop", "City").out
    assert f"{N} rows, target label, classification" in out.splitlines()[0]
    assert out.index("left out: city (dropped)") < out.index("ROC area")


@pytest.mark.parametrize(
    ("name", "values", "is_doubtful"),
    [
        ("day", np.arange(N) + 1, True),
        ("year", np.arange(N) + 1900, True),
        ("price", np.arange(N) ** 2 * 13 + 50_000, True),
        ("store_id", np.arange(N) % 30, True),
        ("NO", np.arange(N) * 37 % 101 * 3, False),
        ("body mass index", np.arange(N) % 20 + 18, False),
        ("ID", np.linspace(2.5, 9.5, N), False),
        ("weight", [f"{n * 37 % 127:04}" for n in range(N)], False),
        ("lipid", np.arange(N) * 37 % 127, False),
    ],
)
def test_a_measurement_is_never_dropped_as_an_id(summary, people, name, values, is_doubtful):
    people.insert(0, name, values)
    found = summary(people)
    assert name in found["numeric"]
    assert any("is kept" in note for note in found["notes"]) == is_doubtful


def test_flags_overrule_the_guesses(summary, people):
    frame = people.assign(id=np.arange(N), code=[f"c{n % 90}" for n in range(N)], month="07")
    assert set(summary(frame)["left_out"]) == {"id", "code"}
    found = summary(frame, "--numeric", "id", "month", "--categorical", "code,AGE", "--drop", "2")
    assert (found["numeric"], found["categorical"]) == (["id", "month"], ["age", "city", "code"])
    assert found["left_out"] == {"height": "dropped"}
    grades = people.assign(label=np.arange(N) % 4)
    assert summary(grades)["task"] == "classification"
    assert summary(grades, "--task", "regression")["task"] == "regression"


def test_numbers_never_become_categories_in_silence(summary, people):
    found = summary(people.assign(rooms=["1", "2", "3", "4+"] * (N // 4)))
    assert "rooms" in found["categorical"]
    assert "row 5 has '4+'" in found["notes"][0]


@pytest.mark.parametrize("target", ["label", "height"])
def test_a_column_that_gives_the_target_away(summary, people, target):
    assert not summary(people, target=target)["err"]
    copy = people.height**3 if target == "height" else people.age / 100 + (people.label == "yes")
    assert "'leak'" in summary(people.assign(leak=copy), target=target)["err"]


def test_a_category_that_gives_the_target_away_but_not_a_sorted_file(summary, people):
    people = people.sort_values("label").assign(same=1)
    assert not summary(people)["err"]
    assert "'outcome'" in summary(people.assign(outcome=people.label + people.city))["err"]


def test_without_a_header_the_last_column_is_the_target(summary, people):
    found = summary(people, target=None, header=False)
    assert (found["target"], found["numeric"]) == ("x4", ["x1", "x2"])
    assert summary(people, "--names", "a,b,c,d", target=None, header=False)["target"] == "d"
    assert summary(people, target="x3", header=False)["categorical"] == ["x4"]


def test_text_labels_with_early_stopping(summary, people):
    assert set(summary(people, "--early-stopping")["classes"]) == {"no", "yes"}


def test_a_class_with_a_single_row(summary, people):
    people.loc[5, "label"] = "maybe"
    assert summary(people)["classes"]["maybe"] == 1


def test_all_columns_constant(run, save, people):
    path = save(people.assign(age=40, height=1.5, city="Oslo"))
    done = run(train, "--data", path, "--target", "label", *QUICK)
    assert done.status == 0
    assert "the same in every row" in done.out
    assert "1 of 1 runs failed" in done.out


def test_positive_and_threshold_are_saved(summary, people, tmp_path):
    summary(people, "--positive", "no", "--threshold", 0.3, "--out", tmp_path / "m")
    model = numba_dnm.load(tmp_path / "m")
    assert (model.positive, model.threshold) == ("no", 0.3)


def test_groups_stay_on_one_side(save, people):
    subjects = np.arange(N) % 20
    flags = [
        "--data",
        str(save(people.assign(who=subjects))),
        "--target",
        "label",
        "--group",
        "who",
    ]
    source = sources.load_source(train.make_parser().parse_args(flags), {})
    assert "who" not in source.data.table.names
    for seen, held in draw_splits(source.data, 5, 0):
        assert not set(subjects[seen]) & set(subjects[held])


def test_a_test_file_is_scored_and_never_learned_from(run, save, people, tmp_path):
    seen, new = people[:80], people[80:].copy()
    new.loc[80:85, "city"] = "Accra"
    flags = ("--data", save(seen), "--target", "label", *QUICK, "--json", "--out")
    test = save(new.iloc[:, ::-1].assign(extra="x"), "new.csv", sep=";", decimal=",")
    result = json.loads(run(train, *flags, tmp_path / "a", "--test", test).out)
    assert result["rows"] == {"train": 80, "test": 40}
    majority = seen.label.mode()[0]
    assert result["baseline"]["accuracy"]["mean"] == (new.label == majority).mean()
    run(train, *flags, tmp_path / "b")
    with_test, without = (numba_dnm.load(tmp_path / name) for name in "ab")
    np.testing.assert_array_equal(with_test.w, without.w)

    args = train.make_parser().parse_args([*map(str, flags[:-1]), "--test", str(test)])
    source = sources.load_source(args, {})
    read = source.data.table.take(source.split[1])
    np.testing.assert_array_equal(without.predict_proba(read), without.predict_proba(new))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--target. Its columns are age, height, city, label"),
        ("--target lable", "Did you mean 'label'?"),
        ("--target label --drop label", "is the target"),
        ("--target label --drop age height city", "no column is left"),
        ("--target label --task regression", "row 2 has"),
        ("--target label --out rows.csv", "is an input"),
        ("--target label --test odd.csv", "row 2 has 'perhaps'"),
        ("--target label --test bare.csv", "no values of 'label'"),
        ("--target label --test absent.csv", "absent.csv: No such file"),
    ],
)
def test_mistakes(run, save, people, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    save(people.assign(label="perhaps"), "odd.csv")
    save(people.drop(columns="label"), "bare.csv")
    done = run(train, "--data", save(people), *QUICK, *flags.split())
    assert done.status == 2
    assert message in done.err
    assert done.err.count("\n") == 1


@pytest.mark.parametrize("flag", ["--target", "--test", "--encoding", "--group"])
def test_file_flags_are_refused_with_a_dataset(run, flag):
    assert f"{flag} goes with --data" in run(train, "--dataset", "sonar", flag, "x").err


@pytest.mark.parametrize(
    ("name", "target", "rows", "least", "left_out"),
    [
        ("raw/breast-cancer-wisconsin.data", None, 699, 0.95, set()),
        ("raw/breast_cancer_kaggle_data.csv", "diagnosis", 569, 0.95, set()),
        (
            "raw/titanic_train.csv",
            "Survived",
            891,
            0.79,
            {"PassengerId", "Name", "Cabin"},
        ),
        ("raw/credit-g.arff", "class", 1000, 0.71, set()),
        ("raw/winequality-red.csv", "quality", 1599, 0.55, set()),
        ("paper/column_2C.dat", None, 310, 0.8, set()),
        ("paper/ionosphere.data", None, 351, 0.88, set()),
        ("paper/parkinsons.data", "status", 195, 0.82, {"name"}),
        ("paper/sonar.all-data", None, 208, 0.75, set()),
    ],
)
def test_public_files(run, public_data, name, target, rows, least, left_out):
    flags = ["--target", target] * bool(target)
    done = run(train, "--data", public_data / name, *flags, "--n-jobs", 1, "--json")
    result = json.loads(done.out)
    assert (result["data"]["rows"], set(result["data"]["left_out"])) == (rows, left_out)
    assert result["test"]["accuracy"]["mean"] >= least
    assert "classes or amounts" in done.err if "winequality" in str(name) else not done.err


def test_the_saved_model_is_scored_itself(run, save, people, tmp_path):
    seen, new = people[:80], people[80:]
    words = "--data", save(seen), "--target", "label", *QUICK, "--out", tmp_path / "m.dnm"
    words += "--test", save(new, "new.csv")
    saved = json.loads(run(train, *words, "--json").out)["saved"]
    model = numba_dnm.load(tmp_path / "m.dnm")
    assert saved["train"]["accuracy"] == (model.predict(seen) == seen.label).mean()
    assert saved["test"]["accuracy"] == (model.predict(new) == new.label).mean()
    out = run(train, *words).out
    assert "fitted on the 80 training rows" in out and "all rows" not in out


def test_the_saved_model_scores_on_fresh_rows_what_was_reported(run, save, tmp_path):
    rng, arm = np.random.default_rng(0), np.arange(8000) % 2
    frame = pd.DataFrame({"arm": arm, "x": rng.normal(size=8000)})
    frame["y"] = 3 * arm + frame.x + rng.normal(0, 0.5, 8000)
    words = "--data", save(frame[:4000]), "--target", "y", "--runs", 1, "--json"
    reported = json.loads(run(train, *words, "--out", tmp_path / "m.dnm").out)["test"]["r2"]["mean"]
    errors = numba_dnm.load(tmp_path / "m.dnm").predict(frame[4000:]) - frame.y[4000:]
    assert 1 - (errors**2).mean() / frame.y.var() == pytest.approx(reported, abs=0.02)


def test_copied_rows_are_reported(run, save, people):
    for copies in (1, 3):
        out = run(
            train, "--data", save(pd.concat([people] * copies)), "--target", "label", *QUICK
        ).out
        assert ("copies of others" in out) == (copies == 3)


def test_a_cell_that_looks_like_advice_is_quoted_as_it_is(run, save, people):
    people = people.astype({"age": object})
    people.loc[5, "age"] = "try epochs=3"
    err = run(train, "--data", save(people), "--target", "label").err
    assert "'try epochs=3'" in err and "--missing" in err


def test_a_column_of_weights_counts_in_training_and_in_the_scores(run, save, people, tmp_path):
    frame = people.assign(w=np.arange(N) % 4 * 0.5)
    seen, new = frame[:80], frame[80:]
    words = "--data", save(seen), "--target", "label", "--weight", "w", *QUICK, "--json"
    words += "--out", tmp_path / "m.dnm", "--test"
    result = json.loads(run(train, *words, save(new, "new.csv")).out)
    assert result["data"]["left_out"] == {"w": "the weights"}
    inputs = seen.drop(columns=["label", "w"])
    model = numba_dnm.fit(inputs, seen.label, sample_weight=seen.w, epochs=5, random_state=0)
    saved = numba_dnm.load(tmp_path / "m.dnm")
    np.testing.assert_allclose(saved.predict_proba(new), model.predict_proba(new), atol=1e-6)
    hits = saved.predict(new) == new.label
    assert result["saved"]["test"]["accuracy"] == pytest.approx(np.average(hits, weights=new.w))
    bare = json.loads(run(train, *words, save(new.drop(columns="w"), "new.csv")).out)
    assert bare["saved"]["test"]["accuracy"] == hits.mean() and "alike" in bare["data"]["notes"][-1]


@pytest.mark.parametrize("cell", [-1, np.nan, "heavy"])
def test_a_bad_weight_is_reported_with_its_row(run, save, people, cell):
    path = save(people.assign(w=[1, cell] + [2] * (N - 2)))
    assert "row 3 has" in run(train, "--data", path, "--target", "label", "--weight", "w").err


def test_dates_are_listed_as_dates_and_day_numbers_are_pointed_out(summary, people):
    days = np.random.default_rng(0).integers(0, 50, N)
    found = summary(people.assign(seen=np.datetime64("2024-01-01") + days, StartDate=45292 + days))
    assert (found["date"], found["numeric"]) == (["seen"], ["age", "height", "StartDate"])
    assert ["'StartDate'" in note for note in found["notes"] if "spreadsheet" in note] == [True]


def test_a_full_stop_makes_no_new_class_or_level(run, save, people, tmp_path):
    typed = people.copy()
    typed.loc[:3, ["city", "label"]] += "."
    scores = []
    for frame in (people, typed):
        words = "--data", save(frame), "--target", "label", *QUICK, "--json"
        trained = json.loads(run(train, *words, "--out", tmp_path / "m").out)
        done = run(predict, tmp_path / "m", save(frame))
        scores.append((trained["test"], done.out, done.err))
    assert scores[0] == scores[1]
    assert "counts as" in trained["data"]["notes"][0]


def test_notes_and_warnings_name_flags_not_keywords(run, save, people):
    codes = np.resize(["01", "02"], N)
    path = save(people.assign(serial=np.arange(N) * 7 + 10**5, code=codes, copy=people.label))
    done = run(train, "--data", path, "--target", "label", *QUICK)
    assert "leave it out with --drop\n" in done.out and "--numeric would read" in done.out
    assert "leave it out with --drop\n" in done.err
