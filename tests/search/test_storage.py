import json
import signal
import subprocess
import sys
import time
import traceback

import numpy as np
import optuna
import pytest

import numba_dnm
from numba_dnm.search.redacting import redact
from numba_dnm.search.storage import shown
from tuning import search


def open_journal(path):
    return optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(path)))


def stored_trials(storage):
    (name,) = optuna.get_all_study_names(storage)
    return optuna.load_study(study_name=name, storage=storage).trials


@pytest.mark.parametrize("kind", ["journal", "url", "object"])
def test_a_resumed_search_equals_an_unbroken_one(quick, timeless, tmp_path, kind):
    storage = {
        "journal": tmp_path / "trials.log",
        "url": f"sqlite:///{tmp_path}/trials.db",
        "object": optuna.storages.InMemoryStorage(),
    }[kind]
    first = quick(n_trials=13, storage=storage)  # stops inside a batch that TPE proposed
    resumed = quick(n_trials=18, storage=storage, n_jobs=2)
    assert resumed.n_resumed == 13 and resumed.trials[:13] == first.trials
    assert timeless(resumed) == timeless(quick(n_trials=18))
    stored = stored_trials(open_journal(storage) if kind == "journal" else storage)
    assert [(t.params, t.value) for t in stored] == [(t.params, t.score) for t in resumed.trials]
    assert quick(n_trials=2, storage=storage).trials == resumed.trials


def scaled_start(scale):
    return lambda X, y, n, rng: (scale * rng.random((n, 4)), np.zeros((n, 4)))


def test_unlike_searches_never_share_trials(table, quick, tmp_path):
    X, y = table
    weights = np.ones((8, 4))
    changes = [
        {},
        {"metric": "f1"},
        {"epochs": 41},
        {"revive": False},
        {"random_state": 1},
        {"n_folds": 2},
        {"batch": 3},
        {"test_size": 0.2},
        {"positive": 0},
        {"ranges": {"b": (1, 2)}},
        {"sample_weight": 1.0 + y},
        {"init": scaled_start(1)},
        {"init": scaled_start(2)},
        {"init": (weights, weights)},
        {"init": (weights, -weights)},
    ]
    same = {"n_trials": 1, "storage": tmp_path / "trials.log"}
    for n_resumed in (0, 1):
        assert {quick(**same, **change).n_resumed for change in changes} == {n_resumed}
    other = X.copy()
    other[7, 2] += 1e-9
    assert numba_dnm.tune(other, y, **quick.keywords | same).n_resumed == 0


def test_failed_trials_are_stored_as_failed_and_resume(table, timeless, tmp_path):
    X, path = table[0], tmp_path / "trials.log"
    settings = {"optimizer": "sgd", "epochs": 3, "n_trials": 3, "n_folds": 2, "test_size": 0}
    settings |= {"l1": 0, "n_jobs": 1, "ranges": {"learning_rate": (1e8, 1e9)}, "storage": path}
    first, again = (numba_dnm.tune(X, X[:, 0], **settings) for _ in range(2))
    assert [t.state.name for t in stored_trials(open_journal(path))] == ["COMPLETE", "FAIL", "FAIL"]
    assert again.n_resumed == 3 and timeless(again) == timeless(first)


@pytest.mark.skipif(sys.platform == "win32", reason="it has neither signal")
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_killed_search_loses_nothing_and_resumes(run, tmp_path, how):
    words = [
        "--dataset",
        "vertebral",
        "--epochs",
        "100",
        "--batch",
        "4",
        "--runs",
        "2",
        "--n-jobs",
        "1",
        "--no-plots",
        "--json",
    ]
    journal = tmp_path / "journal.log"
    line = [sys.executable, "-m", "tuning.search", *words, "--trials", "100000", "--out", tmp_path]
    with subprocess.Popen(
        line,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a runner may ignore it
    ) as process:
        try:
            while not journal.exists() or journal.read_bytes().count(b"\n") < 2 + 14:
                assert process.poll() is None
                time.sleep(0.01)
        finally:
            process.send_signal(getattr(signal, how))
        errors = process.stderr.read()
    if how == "SIGINT":
        assert process.returncode == 130 and "the same command resumes" in errors
    kept = stored_trials(open_journal(journal))
    assert len(kept) >= 14 and {trial.state.name for trial in kept} == {"COMPLETE"}

    def finish(folder):
        result = run(search, *words, "--trials", len(kept) + 6, "--out", folder)
        study = json.loads(result.out)["studies"]["vertebral"]
        trials = stored_trials(open_journal(folder / "journal.log"))
        return study["resumed_trials"], [(t.params, t.value) for t in trials], study["test"]

    resumed, unbroken = finish(tmp_path), finish(tmp_path / "unbroken")
    assert (resumed[0], unbroken[0]) == (len(kept), 0)
    assert resumed[1:] == unbroken[1:]


def test_a_kill_in_the_middle_of_a_write_spoils_nothing(quick, timeless, tmp_path):
    path = tmp_path / "trials.log"
    whole = quick(storage=path)
    path.write_bytes(path.read_bytes()[:-30])
    path.with_name("trials.log.lock").touch()
    resumed = quick(storage=path)
    assert resumed.n_resumed == 5 and timeless(resumed) == timeless(whole)
    assert len(stored_trials(open_journal(path))) == 6


def test_a_trial_that_two_processes_stored_counts_once(quick, tmp_path):
    path = tmp_path / "trials.log"
    whole = quick(storage=path)
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines + lines[-3:]))
    assert quick(storage=path).trials == whole.trials


def test_a_file_that_is_no_journal_is_left_alone(quick, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("a,b\n1,2")
    with pytest.raises(OSError, match="not an Optuna journal"):
        quick(storage=path)
    assert path.read_text() == "a,b\n1,2"


# No driver has these names, and SQLite opens no socket, so none of them leaves the machine.
@pytest.mark.parametrize(
    "url",
    [
        "nodriver://ada:hunter2@localhost/db",
        "nodriver://ada:x@y:hunter2/z@localhost/db",
        "nodriver://localhost/db?password=hunter2",
        "nodriver:/ada:hunter2@localhost/db",
        "ada:hunter2@localhost/db",
        "sqlite://ada:hunter2@/trials.db",
    ],
)
def test_a_password_is_in_no_error(quick, run, tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OSError, match="cannot use the storage") as caught:
        quick(storage=url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    for words in (["--storage", url], ["--storag", url], [f"--storag={url}"]):
        status, out, err = run(search, "--dataset", "vertebral", *words)
        assert status == 2 and "***" in err and "hunter2" not in out + err


def test_a_password_reaches_the_driver_and_no_output(run, tmp_path, monkeypatch):
    url, received = "postgresql://ada:hunter2@localhost/db", []

    class Server(optuna.storages.RDBStorage):
        def __init__(self, url):
            received.append(url)
            super().__init__(f"sqlite:///{tmp_path}/server.db")

    monkeypatch.setattr(optuna.storages, "RDBStorage", Server)
    words = "--dataset", "vertebral", "--trials", 2, "--epochs", 5, "--no-plots", "--out", tmp_path
    text, as_json = (run(search, *words, "--storage", url, *more) for more in ([], ["--json"]))
    assert received == [url, url] and text.status == 0
    assert json.loads(as_json.out)["storage"] == "postgresql://ada:***@localhost/db"
    written = [path.read_text("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert len(written) == 3 and "hunter2" not in "".join([*text[1:], *as_json[1:], *written])


def test_pieces_and_decoded_forms_of_a_password_are_hidden_too():
    assert redact('no host "word@db"', "mysql://ada:pass@word@db/x") == 'no host "***@db"'
    assert redact("refused open sesame", "mysql://ada:open%20sesame@db/x") == "refused ***"
    assert shown("sqlite:///runs/a.db") == "sqlite:///runs/a.db"
    assert shown("C:/ada@work/trials.log") == "C:/ada@work/trials.log"


OPENER = """
import sys
from numba_dnm.search import stored_trials
stored_trials("sqlite://")  # so that all imports are done
for line in sys.stdin:
    print(stored_trials(f"sqlite:///{line.strip()}"), flush=True)
"""


def test_processes_that_open_a_new_database_together_all_succeed(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    jobs = [subprocess.Popen([sys.executable, "-c", OPENER], **pipes) for _ in range(3)]
    try:
        for attempt in range(4):
            for job in jobs:
                print(tmp_path / f"{attempt}.db", file=job.stdin, flush=True)
            assert [job.stdout.readline() for job in jobs] == ["{}\n"] * 3
    finally:
        for job in jobs:
            job.communicate()
