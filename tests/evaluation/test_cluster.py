"""Against a real cluster of processes on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest

import numba_dnm
from numba_dnm import datasets, train
from numba_dnm.evaluation import cluster
from numba_dnm.evaluation.runs import Evaluator, draw_splits, tasks_for
from numba_dnm.inputs.problem import Data
from numba_dnm.options import resolve
from tuning import search

distributed = pytest.importorskip("distributed")

OPTIONS = resolve({"preset": "paper", "epochs": 60, "random_state": 0})


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def data():
    return datasets.as_data("vertebral", OPTIONS)


def tasks(data, count, **changes):
    return tasks_for(OPTIONS.replace(**changes), draw_splits(data, count, 0))


def assert_same(outcomes, expected):
    for there, here in zip(outcomes, expected, strict=True):
        assert (there.train, there.test) == (here.train, here.test)
        assert there.model.options == here.model.options
        np.testing.assert_array_equal(there.model.w, here.model.w)


def test_outcomes_are_the_local_ones_and_the_data_is_sent_once(client, data, monkeypatch):
    packed = []

    def counted_state(self):
        packed.append(self)
        return vars(self)

    monkeypatch.setattr(Data, "__getstate__", counted_state, raising=False)
    with cluster.evaluator(data, client) as evaluator:
        evaluator.run(tasks(data, 1))
        n_packed = len(packed)
        for count in (9, 1, 0):
            batch = tasks(data, count)
            assert_same(evaluator.run(batch), Evaluator(data).run(batch))
    assert len(packed) == n_packed > 0
    assert client.status == "running"


def test_every_worker_takes_part(client, data, tmp_path):
    def start(X, y, n_dendrites, rng):
        import time

        (tmp_path / str(os.getpid())).touch()
        for _ in range(3000):  # so that one quick worker cannot do it all
            if len(list(tmp_path.iterdir())) < 2:
                time.sleep(0.01)
        return rng.random((2, n_dendrites, X.shape[1]))

    with cluster.evaluator(data, client) as evaluator:
        evaluator.run(tasks(data, 12, init=start))
    assert {int(path.name) for path in tmp_path.iterdir()} == set(client.run(os.getpid).values())


def test_train_and_search_print_what_they_print_locally(client, run, tmp_path):
    words = "--dataset", "vertebral", "--epochs", 30, "--runs", 3, "--json"
    elsewhere = "--scheduler", client.scheduler.address
    here = run(train, *words)
    assert here.status == 0 and run(train, *words, *elsewhere).out == here.out
    words += "--trials", 14, "--batch", 6, "--no-plots"
    one, other = (
        json.loads(run(search, *words, *more).out)["studies"]["vertebral"]
        for more in (("--out", tmp_path / "a"), ("--out", tmp_path / "b", *elsewhere))
    )
    assert other["resumed_trials"] == 0
    for key in ("study", "best_options", "test"):
        assert one[key] == other[key]


def test_a_users_mistake_on_a_worker_is_raised_here(client, data):
    with cluster.evaluator(data, client) as evaluator, pytest.raises(ValueError, match="init"):
        evaluator.run(tasks(data, 2, init=lambda X, y, n_dendrites, rng: (X, X)))


def test_a_worker_with_another_version_is_refused(client, data, monkeypatch):
    monkeypatch.setattr(cluster, "VERSION", "0.0.1")
    with cluster.evaluator(data, client) as evaluator, pytest.raises(ValueError, match="version"):
        evaluator.run(tasks(data, 1))


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGKILL")
def test_a_search_outlives_a_worker_killed_midway(client):
    X, y = datasets.load("vertebral")
    workers, killed = client.run(os.getpid), []

    def kill_one(progress):
        busy = [address for address, keys in client.processing().items() if keys]
        if progress.fraction > 0.2 and busy and not killed:
            killed.append(workers[busy[0]])
            os.kill(killed[0], signal.SIGKILL)

    same = {"preset": "paper", "n_trials": 18, "batch": 6, "n_runs": 2}
    there = numba_dnm.tune(X, y, scheduler=client, callback=kill_one, **same)
    here = numba_dnm.tune(X, y, **same)
    assert killed and killed[0] not in client.run(os.getpid).values()
    assert [(t.params, t.score) for t in there.trials] == [(t.params, t.score) for t in here.trials]
    assert there.test == here.test


def test_a_scheduler_that_is_not_there_gives_one_line(run, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        status, _, err = run(train, "--dataset", "sonar", "--scheduler", address)
    assert status == 2 and f"cannot reach a Dask scheduler at {address}" in err


@pytest.mark.parametrize("scheduler", ["", 8786])
def test_what_is_no_address_is_refused(data, scheduler):
    with (
        pytest.raises(ValueError, match="must be a Dask client"),
        cluster.evaluator(data, scheduler),
    ):
        pass


def test_working_locally_imports_no_dask():
    code = "import sys, numba_dnm.evaluation.cluster; sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
