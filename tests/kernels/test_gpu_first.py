"""`auto` on a machine whose GPU gives up. The CPU's kernels play the GPU until then."""

from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from numba_dnm import datasets, fit
from numba_dnm.evaluation import runs
from numba_dnm.inputs.problem import Data
from numba_dnm.kernels import cpu, devices, gpu_first
from numba_dnm.kernels.state import Away
from numba_dnm.options import resolve
from tests.kernels import cases

X, Y = datasets.load("vertebral")
PAPER = {"preset": "paper", "random_state": 0, "epochs": 200}


def refuse(*_):
    raise MemoryError("the card is full")


@pytest.fixture
def card(monkeypatch):
    """A GPU that takes every job, and fails in its advance number `fails_at`."""
    gpu = SimpleNamespace(fails_at=None, n_advances=0, run_neurons=cpu.run_neurons)

    class Batch(cpu.make_batch):
        device = "cuda"

        def advance(self, *arguments):
            gpu.n_advances += 1
            if gpu.n_advances == gpu.fails_at:
                refuse()
            super().advance(*arguments)

    gpu.make_batch, gpu.grow_dendrites = Batch, cpu.grow_dendrites
    backends = {"cpu": cpu, "cuda": gpu, devices.GPU_FIRST: gpu_first}
    monkeypatch.setattr(devices, "backend", backends.get)
    monkeypatch.setattr(devices, "_has_real_gpu", lambda: True)
    monkeypatch.setattr(devices, "count_cores", lambda: 1)
    monkeypatch.setattr(devices, "_CORE_WORK", 1)
    monkeypatch.setattr(devices, "_GPU_STEP_WORK", 1)
    return gpu


@pytest.mark.parametrize("fails_at", ["start", 1, 3, None])
def test_auto_finishes_a_fit_wherever_the_gpu_gives_up(card, fails_at):
    card.fails_at = fails_at
    card.make_batch = refuse if fails_at == "start" else card.make_batch
    model = fit(X, Y, **PAPER)
    assert model.options.device == ("cpu" if fails_at else "cuda")
    np.testing.assert_array_equal(model.w, fit(X, Y, device="cpu", **PAPER).w)


def test_a_fit_whose_planes_are_lost_with_the_card_goes_back_to_those_on_the_host(card):
    lost, whole = (cases.make_fit(9, 2, 2, epochs=6) for _ in range(2))
    batch, card.fails_at = gpu_first.make_batch([lost], None), 1
    lost.step, lost.away = 4, Away(0, refuse)
    batch.advance([6], lambda: None)
    cases.finish(cpu, [whole])
    cases.assert_same_bits(lost, whole)


def test_auto_predicts_when_the_gpu_refuses(card):
    model, card.run_neurons = fit(X, Y, **PAPER), refuse
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(X, device="cpu"))


def test_auto_grows_large_samples_on_the_gpu_and_on_the_cpu_when_that_refuses(card, monkeypatch):
    options, card.grow_dendrites = {"effort": "fast", "random_state": 0}, Mock(side_effect=refuse)
    on_cpu = fit(X, Y, **options)
    assert not card.grow_dendrites.called
    monkeypatch.setattr(devices, "_GPU_SAMPLE_CELLS", 1000)
    np.testing.assert_array_equal(fit(X, Y, **options).predict_proba(X), on_cpu.predict_proba(X))
    assert card.grow_dendrites.called


def test_an_error_in_the_users_callback_is_not_taken_for_the_gpus(card):
    errors = [KeyError("stop")]

    def stop_once(_):
        if errors:
            raise errors.pop()

    with pytest.raises(KeyError):
        fit(X, Y, callback=stop_once, **PAPER)


def test_a_fits_device_does_not_depend_on_what_runs_beside_it(card, monkeypatch):
    monkeypatch.setattr(devices, "_CORE_WORK", 2 * 217 * 48 * 200)  # twice a short run's work
    options = resolve(PAPER)
    data = Data.read(X, Y, options)
    tasks = runs.tasks_for(options, runs.draw_splits(data, 9, 0))
    tasks[0] = tasks[0]._replace(options=options.replace(epochs=500))
    used = [outcome.model.options.device for outcome in runs.Evaluator(data).run(tasks)]
    assert used == ["cuda"] + ["cpu"] * 8


def test_every_round_of_a_default_fit_takes_the_one_device(card, monkeypatch):
    monkeypatch.setattr(devices, "_CORE_WORK", 4e6)  # more than its first round
    monkeypatch.setattr(cpu, "make_batch", refuse)
    assert fit(X, Y, effort="fast", random_state=0).options.device == "cuda"
