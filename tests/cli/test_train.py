import json

import pytest

from numba_dnm import datasets, load, train


def result_of(run, *arguments):
    status, out, err = run(train, *arguments, "--json")
    assert (status, err) == (0, "")
    return json.loads(out)


@pytest.mark.parametrize(
    ("name", "floor"),
    [("ionosphere", 0.915), ("parkinsons", 0.86), ("sonar", 0.78), ("vertebral", 0.80)],
)
def test_the_defaults_learn_the_papers_sets(run, request, name, floor):
    if name == "parkinsons":
        request.getfixturevalue("public_data")
    assert result_of(run, "--dataset", name, "--runs", 50)["test"]["accuracy"]["mean"] >= floor


@pytest.mark.parametrize("b", [0.05, 2])
@pytest.mark.parametrize("rate", [0.01, 0.1])
def test_sonar_learns_across_b_and_the_learning_rate(run, b, rate):
    result = result_of(run, "--dataset", "sonar", "--b", b, "--learning-rate", rate, "--runs", 20)
    assert result["test"]["accuracy"]["mean"] > 0.75


def test_reviving_gets_its_credit(run):
    revived = result_of(run, "--dataset", "sonar", "--runs", 3)
    plain = result_of(run, "--dataset", "sonar", "--runs", 3, "--no-revive")
    assert revived["revived_runs"] == plain["failed_runs"] == 3
    assert revived["unrevived"]["test"] == plain["test"]
    assert plain["test"]["accuracy"] == plain["baseline"]["accuracy"]
    assert "silent" in plain["failure"] and "--revive" in plain["failure"]
    out = run(train, "--dataset", "sonar", "--runs", 3).out
    for words in ("positive: R", "test, unrevived", "majority class", "Reviving acted in 3 of 3"):
        assert words in out


def test_out_saves_a_model_of_all_rows(run, tmp_path):
    result_of(run, "--dataset", "vertebral", "--runs", 1, "--out", tmp_path / "m.dnm")
    model, dataset = load(tmp_path / "m.dnm"), datasets.read("vertebral")
    assert (model.positive, model.options.batch_size) == ("AB", 310)
    assert (model.predict(dataset.X) == dataset.labels).mean() > 0.8


def test_a_seed_repeats(run):
    first, again, other = (
        result_of(run, "--dataset", "vertebral", "--runs", 2, "--seed", seed)["test"]
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give either --dataset"),
        ("--dataset iris", "invalid choice"),
        ("--dataset sonar --epochs many", "--epochs must be a whole number"),
        ("--dataset sonar --runs 0", "above 0"),
        ("--dataset sonar --init nowhere:nothing", "cannot be loaded"),
        ("--dataset sonar --out no/such/folder.dnm", "there is no folder"),
        ("--dataset sonar --params absent.json", "absent.json: No such file"),
        ("--dataset sonar --soma weighted --k-s 1", "--preset paper"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, message):
    status, _, err = run(train, *arguments.split())
    assert status == 2 and message in err and err.count("\n") == 1


def test_reviving_gets_no_credit_without_a_gain(run):
    words = "--dataset", "sonar", "--runs", 3
    assert "owed to reviving" in run(train, *words).out.replace("\n", " ")
    out = run(train, *words, "--learning-rate", 1e-9).out.replace("\n", " ")
    assert "Reviving acted in 3 of 3" in out and "owed to reviving" not in out


def test_settings_that_were_not_given_are_shown_on_request(run):
    words = "--dataset", "vertebral", "--runs", 1, "--epochs", 2
    brief = run(train, *words, "--preset", "tabular").out
    assert "settings: preset=tabular effort=normal epochs=2 seed=0\n" in brief
    assert "learning_rate=" in run(train, *words, "--preset", "tabular", "--verbose").out
    assert "settings: preset=paper epochs=2 seed=0\n" in run(train, *words).out
    assert "learning_rate=" in run(train, *words, "--verbose").out
