"""tests/saved_studies has three searches of three trials each, as release 0.1.0 stored them."""

import json
import shutil
from pathlib import Path

import pytest

from numba_dnm import train
from numba_dnm.search import stored_trials
from tuning import search

SAVED = Path(__file__).parents[1] / "saved_studies"
SHOP = ["--data", SAVED / "shop.csv", "--target", "sold"]
SETTINGS = ["--folds", 2, "--runs", 2, "--epochs", 20, "--batch", 2, "--no-plots"]
SCORES = {
    "vertebral-ffe1823dbd": [0.668, 0.673, 0.687],
    "shop-9887df09b0": [0.572, 0.651, 0.681],
    "shop-f69ba5f054": [0.778, 0.793, 0.824],  # the tabular preset
}


@pytest.fixture
def journal(tmp_path):
    return Path(shutil.copy(SAVED / "journal.log", tmp_path))


def scores_in(journal):
    studies = stored_trials(journal).items()
    return {name: [round(trial.score, 3) for trial in trials] for name, trials in studies}


def test_they_open_whole(journal):
    assert scores_in(journal) == SCORES
    leader = stored_trials(journal)["vertebral-ffe1823dbd"][2]
    assert leader.params == {"b": 0.3758, "learning_rate": 0.0541}


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (["--dataset", "vertebral"], "vertebral-ffe1823dbd"),
        ([*SHOP, "--preset", "paper"], "shop-9887df09b0"),
    ],
)
def test_the_same_command_reports_and_extends_them(run, journal, source, name):
    words = [*source, *SETTINGS, "--out", journal.parent]
    assert f"{SCORES[name][2]:.3f} ±" in run(search, *words, "--trials", 3, "--verbose").out
    (study,) = json.loads(run(search, *words, "--trials", 5, "--json").out)["studies"].values()
    assert (study["study"], study["resumed_trials"], study["trials"]) == (name, 3, 5)
    assert scores_in(journal)[name][:3] == SCORES[name]


def test_trials_of_an_earlier_recipe_are_kept_apart(run, journal):
    assert run(search, *SHOP, *SETTINGS, "--out", journal.parent, "--trials", 2).status == 0
    found = scores_in(journal)
    assert len(found) == 4 and found.items() >= SCORES.items()


def test_their_best_options_still_train(run):
    status, out, _ = run(train, *SHOP, "--params", SAVED / "best.json", "--runs", 1, "--json")
    result = json.loads(out)
    assert status == 0 and result["optimistic"] and result["options"]["learning_rate"] == 0.08289


def test_a_missing_journal_is_not_created(tmp_path):
    with pytest.raises(OSError, match="No such file"):
        stored_trials(tmp_path / "absent.log")
    assert not list(tmp_path.iterdir())
