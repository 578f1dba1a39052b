"""What only the CUDA back end has: its kinds of launch, its memory, and the layers above on it."""

from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

import numba_dnm
from numba_dnm.evaluation import runs
from numba_dnm.inputs.problem import Data
from numba_dnm.kernels import devices, state
from numba_dnm.kernels.neurons import Neurons
from numba_dnm.options import resolve
from tests import reference
from tests.kernels import cases
from tests.kernels.cases import sized

pytestmark = pytest.mark.parametrize("kernels", ["cuda"], indirect=True)

EVERYTHING = {"noise": 0.2, "shuffle": True, "n_held": 5, **cases.SOMAS["softmax-log"]}


def leave_free(monkeypatch, kernels, n_bytes):
    from numba import cuda

    info = SimpleNamespace(free=kernels.memory._SPARE_BYTES + n_bytes)
    card = SimpleNamespace(get_memory_info=lambda: info)
    monkeypatch.setattr(kernels.memory, "cuda", SimpleNamespace(**vars(cuda)))
    monkeypatch.setattr(kernels.memory.cuda, "current_context", lambda: card)


def test_one_batch_mixes_every_kind_of_launch(kernels, monkeypatch):
    monkeypatch.setattr(kernels.layout, "CHIP_BYTES", sized(kernels.layout.CHIP_BYTES, 1100))
    shapes = sized(
        [(50, 9, 3), (9000, 30, 8), (20, 900, 9), (700, 900, 9)],
        [(3, 2, 2), (11, 2, 2), (3, 11, 2), (10, 11, 2)],
    )
    fits = [
        cases.make_fit(*shape, batch_size=shape[0] - 1, epochs=epochs, **EVERYTHING)
        for shape, epochs in zip(shapes, (1, 2, 1, 1), strict=True)
    ]
    kinds = {(plan.on_chip, plan.n_chunks > 1) for plan in map(kernels.layout.plan, fits)}
    assert len(kinds) == 4
    cases.assert_follows_reference(kernels, fits)


def test_split_fits_take_one_launch_or_one_for_each_phase_and_get_the_same_bits(
    kernels, monkeypatch
):
    def make_fits():
        n_rows = sized(9000, 11)
        options = {"batch_size": n_rows - 1, **EVERYTHING}
        dense = [cases.make_fit(n_rows, 3, 2, epochs=epochs, **options) for epochs in (1, 2)]
        return [*dense, cases.make_sparse_fit(n_rows, 3, 4, **options)]

    def count_launches(fits):
        launches = []

        def launcher(*grid):
            return lambda *arguments: launches.append(real(*grid)(*arguments))

        monkeypatch.setattr(phases, "launcher", launcher)
        cases.finish(kernels, fits)
        return len(launches)

    phases, real = kernels.phases, kernels.phases.launcher
    together, apart = make_fits(), make_fits()
    assert all(kernels.layout.plan(fit).n_chunks > 1 for fit in together)
    n_phases = 2 * 3 * (2 + 1)  # for each pass, of three an epoch, in the dense and the sparse grid
    expected = 2 if phases.has_grid_barrier() else n_phases
    most_resident = phases.most_resident
    monkeypatch.setattr(phases, "most_resident", lambda *own: min(3, most_resident(*own)))
    assert count_launches(together) == expected
    monkeypatch.setattr(phases, "has_grid_barrier", lambda: False)
    assert count_launches(apart) == n_phases
    for fit, other in zip(together, apart, strict=True):
        cases.assert_same_bits(fit, other)


@pytest.mark.skipif(not cases.SIMULATED, reason="a real driver may refuse cooperative launches")
def test_simulator_runs_the_cooperative_kernels(kernels):
    assert kernels.phases.has_grid_barrier()


def test_a_card_that_refuses_a_cooperative_launch_has_no_grid_barrier(kernels, monkeypatch):
    monkeypatch.setattr(kernels.phases, "most_resident", Mock(side_effect=RuntimeError))
    assert not kernels.phases.has_grid_barrier.__wrapped__()


def test_equal_planes_go_up_once_and_then_train_apart(kernels, monkeypatch):
    fits = [cases.make_fit(3, 2, 2, seed=seed) for seed in range(3)]
    sizes, staging = [], kernels.transfers.Transfers._staging
    monkeypatch.setattr(
        kernels.transfers.Transfers,
        "_staging",
        lambda self, size: sizes.append(size) or staging(self, size),
    )
    cases.assert_follows_reference(kernels, fits)
    n_different = len(fits) + 2  # each fit's values, the rates, and zeros
    assert sizes[0] // fits[0].n_parameters == n_different


def test_a_fit_that_is_always_right_has_an_accuracy_of_exactly_one(kernels):
    fits = [cases.make_fit(n, 1, 1, np.float32) for n in range(1, sized(200, 3))]
    for fit in fits:
        fit.rows.target[:], fit.view(state.VALUE).soma_bias[:] = 1, 9
    cases.finish(kernels, fits)
    assert {fit.history[0, state.SCORE] for fit in fits} == {1}


def test_whole_batch_fit_keeps_its_tile_between_epochs(kernels):
    fit = cases.make_fit(*sized((146, 60, 8), (4, 3, 2)), np.float32, epochs=3)
    assert kernels.layout.plan(fit).tile_rows >= fit.settings.batch_size
    cases.assert_follows_reference(kernels, [fit], slack=10)


def test_short_launches_tick_often_and_change_no_bit(kernels, monkeypatch):
    def make_fits():
        sizes = [(3, 2), sized((30_000, 20_000), (12, 11))]
        options = {"epochs": 2, "shuffle": True, "n_held": 2}
        return [cases.make_fit(n, 2, 2, batch_size=size, **options) for n, size in sizes]

    long, short, ticks = make_fits(), make_fits(), []
    cases.finish(kernels, long)
    monkeypatch.setattr(kernels.train, "_FIRST_ROUND_WORK", 0)
    batch = kernels.make_batch(short, None)
    batch.advance([4, 4], lambda: ticks.append((short[1].step, short[1].history[0].any())))
    assert ticks == [(1, False), (2, True), (3, True), (4, True)]
    for fit, other in zip(long, short, strict=True):
        cases.assert_same_bits(fit, other)


def test_tallies_keep_small_amounts_added_to_large_ones(kernels):
    fit = cases.make_fit(7, 1, 1, np.float32, batch_size=1, learning_rate=0.0)
    fit.rows.weight[fit.rows.index] = [2**24, *[0.5] * 6]
    fit.rows.target[fit.rows.index] = [1, *[0] * 6]
    fit.view(state.VALUE).soma_bias[:] = 9
    cases.finish(kernels, [fit])
    assert fit.history[0, state.SCORE] < 1


def test_table_that_does_not_fit_is_refused_but_sharing_one_costs_nothing(kernels, monkeypatch):
    def make_fits():
        return [cases.make_fit(5000, 25, 1, batch_size=1, seed=seed) for seed in range(3)]

    leave_free(monkeypatch, kernels, 2_000_000)
    with pytest.raises(
        ValueError, match=r"take 3 MB on the GPU, which has 2 MB free.*device='cpu'"
    ):
        kernels.make_batch(make_fits(), None)
    sharing = make_fits()
    for fit in sharing:
        fit.rows = sharing[0].rows
    kernels.make_batch(sharing, None)


def test_a_lazy_run_fetches_planes_on_demand_and_ends_with_the_same_values(kernels):
    eager, lazy = (cases.make_fit(5, 2, 2, batch_size=3, epochs=3, n_held=2) for _ in range(2))
    start, batches = lazy.planes.copy(), [kernels.make_batch([fit], None) for fit in (eager, lazy)]
    for batch, fit in zip(batches, (eager, lazy), strict=True):
        batch.advance([2], lambda: None, lazy=fit is lazy)
    assert (lazy.planes == start).all() and (lazy.history == eager.history).all()
    lazy.fetch_planes()
    cases.assert_same_bits(eager, lazy)
    for batch, fit in zip(batches, (eager, lazy), strict=True):
        fit.view(state.VALUE).w[:] *= 0.5
        for stop in (3, 6):
            batch.advance([stop], lambda: None, lazy=fit is lazy)
    np.testing.assert_array_equal(lazy.planes[state.VALUE], eager.planes[state.VALUE])
    np.testing.assert_array_equal(lazy.history, eager.history)


def test_a_job_sends_its_table_once_and_a_neuron_stays_on_the_card(kernels, monkeypatch):
    fit = cases.make_fit(5000, 25, 1, batch_size=1)
    with devices.one_job():
        kernels.make_batch([fit], None)
        leave_free(monkeypatch, kernels, 500_000)  # half of the table
        kernels.make_batch([fit], None)
    with pytest.raises(ValueError, match="would take"):
        kernels.make_batch([fit], None)
    neuron, row = Neurons.pack(fit.view(state.VALUE), 2, 1, float, sparse=True), fit.rows.inputs[:1]
    first = kernels.run_neurons(neuron, row, state.IDENTITY, None)
    monkeypatch.setattr(kernels.predict.cuda, "to_device", None)
    assert kernels.run_neurons(neuron, row, state.IDENTITY, None) == first


def test_an_evaluator_keeps_its_tables_on_the_card_for_its_next_batch(kernels, monkeypatch):
    options = resolve({"preset": "paper", "epochs": 1, "n_dendrites": 1, "device": "cuda"})
    data = Data.read(np.random.default_rng(0).random((8, 2)), np.arange(8) % 2, options)
    evaluator, tasks = runs.Evaluator(data), runs.tasks_for(options, runs.draw_splits(data, 2, 0))
    monkeypatch.setattr(kernels.memory, "_upload", upload := Mock(wraps=kernels.memory._upload))
    first = evaluator.run(tasks)
    n_uploads = upload.call_count
    np.testing.assert_array_equal(evaluator.run(tasks)[1].model.w, first[1].model.w)
    assert upload.call_count == 2 * n_uploads - 1


def test_tables_go_up_in_several_copies(kernels, monkeypatch):
    monkeypatch.setattr(kernels.memory, "_STAGING_SIZE", 70)
    cases.assert_follows_reference(kernels, [cases.make_fit(3, n, 1) for n in (2, 13, 1)])


def test_prediction_goes_in_chunks_that_fit(kernels, monkeypatch):
    rng = np.random.default_rng(0)
    X, (w, theta, *_) = rng.normal(size=(11, 3)), cases.make_parameters(rng, 3, 2, 1, np.float64)
    w, theta = np.stack([w, -w]), np.stack([theta, theta])
    leave_free(monkeypatch, kernels, 650)  # the neurons, or ten rows
    expected = [reference.forward(X, *neuron) for neuron in zip(w, theta, strict=True)]
    cases.assert_close(numba_dnm.forward(X, w, theta, device="cuda"), expected, np.float64)
    leave_free(monkeypatch, kernels, 300)
    with pytest.raises(ValueError, match="predicting one row"):
        numba_dnm.forward(X, w, theta, device="cuda")


def test_bare_equations_equal_reference(kernels):
    rng = np.random.default_rng(0)
    X, y = rng.random((5, 3)), np.arange(5) % 2
    w, theta, *_ = cases.make_parameters(rng, 3, 2, 1, np.float64, k=5.0)
    log_d = numba_dnm.log_dendrites(X, w, theta, device="cuda")
    cases.assert_close(log_d, reference.log_dendrites(X, w, theta), np.float64)
    actual = numba_dnm.gradients(X, y, w, theta, device="cuda")
    for part, expected in zip(actual, reference.gradients(X, y, w, theta), strict=True):
        cases.assert_close(part, expected, np.float64)


FITS = {
    "revived": (2, {"preset": "paper", "init": (np.full((2, 3), 0.1), np.ones((2, 3)))}),
    "weighted-classes": (3, {"class_weight": "balanced", "l1": 0.1, "noise": 0.1}),
    "regression": (0, {"task": "regression", "optimizer": "sgd", "l1": 0.01, "noise": 0.0}),
}


@pytest.mark.parametrize("name", FITS)
def test_fit_and_predict_equal_the_cpus(kernels, name, monkeypatch):
    for entry in ("make_batch", "run_neurons"):
        monkeypatch.setattr(kernels, entry, Mock(wraps=getattr(kernels, entry)))
    (n_classes, options), n_rows = FITS[name], sized(200, 7)
    X = np.random.default_rng(0).random((n_rows, 3))
    y = np.arange(n_rows) % n_classes if n_classes else X.sum(axis=1)
    options = {"n_dendrites": 2, "epochs": sized(60, 2), "dtype": "float64", **options}
    on_cpu, on_card = (
        numba_dnm.fit(X, y, eval_set=(X[:2], y[:2]), device=device, random_state=0, **options)
        for device in ("cpu", "cuda")
    )
    assert on_card.options.device == "cuda"
    assert on_card.revived_at == on_cpu.revived_at
    assert bool(on_card.revived_at) == (name == "revived")
    cases.assert_close(on_card.w, on_cpu.w, np.float64, slack=100)
    predict = "predict_proba" if n_classes else "predict"
    results = [getattr(on_card, predict)(X, device=device) for device in ("cuda", "cpu")]
    cases.assert_close(*results, np.float64)
    assert kernels.make_batch.called and kernels.run_neurons.called
