"""Whole runs of `Batch.advance`, against the reference and against each other."""

import numpy as np
import pytest

from numba_dnm.kernels import state
from tests.kernels import cases
from tests.kernels.cases import sized

N_ROWS, N_INPUTS, N_DENDRITES = SHAPE = sized((75, 13, 5), (7, 3, 2))
EPOCHS = sized(12, 2)
MINI_BATCHES = {"batch_size": sized(33, 5), "shuffle": True}
RUNS = {
    "sgd-by-row": {"adam": False, "batch_size": 1, "epochs": sized(3, 1)},
    "sgd": {"adam": False, "learning_rate": 0.5},
    "adam": {},
    "adam-cosine": {"cosine": True, "beta_2": 0.99, **MINI_BATCHES},
    "noise": {"noise": 0.3, **MINI_BATCHES},
    "noise-on-few-rows": {"noise": 0.3, "batch_size": 2, "shuffle": True, "epochs": sized(2, 1)},
    "evaluation": {"n_held": sized(45, 6), "noise": 0.1, "cutoff": 0.45, **MINI_BATCHES},
    **{name: {"n_held": 3, **soma, **MINI_BATCHES} for name, soma in cases.SOMAS.items()},
}
EVERYTHING = {"noise": 0.2, "cosine": True, "n_held": 5, **cases.SOMAS["softmax-log"]}


def make_run(dtype=np.float64, shape=SHAPE, **options):
    return cases.make_fit(*shape, dtype, **{"epochs": EPOCHS, **options})


@pytest.mark.parametrize("run", RUNS)
def test_run_follows_reference(kernels, run):
    cases.assert_follows_reference(kernels, [make_run(**RUNS[run])])


@pytest.mark.parametrize("run", sized(RUNS, ["evaluation"]))
def test_float32_run_follows_reference(kernels, run):
    cases.assert_follows_reference(kernels, [make_run(np.float32, **RUNS[run])], slack=10)


def test_large_batches_follow_reference(kernels):
    options = {"batch_size": sized(1100, 17), "shuffle": True, "epochs": sized(2, 1), **EVERYTHING}
    fit = make_run(shape=sized((2300, 21, 17), (19, 3, 2)), **options)
    cases.assert_follows_reference(kernels, [fit])


def test_fits_of_different_sizes_share_a_batch(kernels):
    fits = [
        make_run(shape=(1, 1, 1)),
        make_run(shape=sized((40, 70, 3), (3, 6, 1)), seed=1, batch_size=2, epochs=1),
        make_run(seed=2, **MINI_BATCHES, **EVERYTHING),
    ]
    cases.assert_follows_reference(kernels, fits)


def test_fits_share_a_read_only_table(kernels):
    first, second = make_run(), make_run(seed=1)
    second.rows = first.rows._replace(index=np.arange(N_ROWS))
    second.eval_rows = first.rows._replace(index=np.arange(N_ROWS, N_ROWS + 3))
    for array in first.rows:
        array.setflags(write=False)
    cases.assert_follows_reference(kernels, [first, second])


def test_l1_and_decay_follow_reference_and_leave_exact_zeros(kernels):
    fit = make_run(**MINI_BATCHES)
    fit.view(state.RATE).assign([1, 0.5, 0.25, 2])
    fit.view(state.L1).w[:, 0] = 30
    fit.view(state.L1).w[:, 1:] = 0.1
    fit.view(state.DECAY).assign([0.1, 0, 0.3, 0])
    cases.assert_follows_reference(kernels, [fit])
    assert not fit.view(state.VALUE).w[:, 0].any()


def test_frozen_parameters_keep_their_bits(kernels):
    fit = make_run()
    fit.planes[state.L1] = fit.planes[state.DECAY] = 0.1
    fit.planes[state.RATE, ::2] = 0
    before = fit.planes[state.VALUE].copy()
    cases.assert_follows_reference(kernels, [fit])
    assert np.array_equal(fit.planes[state.VALUE] != before, fit.planes[state.RATE] != 0)


def test_stretches_give_the_bits_of_one_call(kernels):
    whole, pieces = (make_run(np.float32, **MINI_BATCHES, **EVERYTHING) for _ in range(2))
    cases.finish(kernels, [whole])
    batch = kernels.make_batch([pieces], None)
    for stop in (0, 1, 1, pieces.n_batches, pieces.n_batches + 1, cases.last_step(pieces)):
        batch.advance([stop], lambda: None)
        assert pieces.step == stop
    cases.assert_same_bits(whole, pieces)


def test_new_batch_takes_up_a_fit_between_epochs(kernels):
    whole, resumed = (make_run(**MINI_BATCHES, **EVERYTHING) for _ in range(2))
    kernels.make_batch([resumed], None).advance([resumed.n_batches], lambda: None)
    cases.finish(kernels, [whole, resumed])
    cases.assert_same_bits(whole, resumed)


def test_fit_is_unmoved_by_its_neighbours_and_their_stops(kernels):
    alone, together = (make_run(np.float32, **MINI_BATCHES) for _ in range(2))
    idle, stopped = make_run(np.float32, seed=1), make_run(np.float32, (9, 5, 3), seed=2)
    idle_before = idle.planes.copy()
    cases.finish(kernels, [alone])
    batch = kernels.make_batch([idle, together, stopped], None)
    batch.advance([0, cases.last_step(together), 1], lambda: None)
    cases.assert_same_bits(alone, together)
    assert np.array_equal(idle.planes, idle_before)
    assert (stopped.step, stopped.history[1:].any()) == (1, False)


def test_changes_between_stretches_take_effect(kernels):
    """As in reviving: new values and settings, and Adam starts afresh."""
    fit = make_run(epochs=3)
    batch = kernels.make_batch([fit], None)
    batch.advance([1], lambda: None)
    fit.view(state.VALUE).theta[:] -= 0.2
    fit.planes[[state.MEAN, state.SQUARE]] = 0
    fit.planes[state.RATE] /= 2
    fit.settings = fit.settings._replace(k=3.0, learning_rate=0.01, adam_start=1)
    afresh = state.FitState(fit.rows, fit.settings._replace(epochs=2, adam_start=0))
    afresh.planes[:] = fit.planes
    expected = cases.reference_run(afresh)
    batch.advance([3], lambda: None)
    cases.assert_close(fit.view(state.VALUE).w, expected.parameters.w, np.float64)
    cases.assert_close(fit.history[1:], expected.history, np.float64)


def test_tick_sees_the_steps_and_may_interrupt(kernels):
    whole, interrupted = make_run(), make_run()
    cases.finish(kernels, [whole])
    batch = kernels.make_batch([interrupted], None)

    def interrupt():
        assert interrupted.step > 0
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        batch.advance([1], interrupt)
    batch.advance([EPOCHS], lambda: None)
    cases.assert_same_bits(whole, interrupted)


def test_divergence_shows_in_the_state(kernels):
    fit = make_run(
        np.float32, adam=False, learning_rate=1e30, epochs=4, **cases.SOMAS["regression"]
    )
    cases.finish(kernels, [fit])
    assert not np.isfinite(fit.history[-1, state.LOSS])


@pytest.mark.parametrize("kernels", ["cpu"], indirect=True)
@pytest.mark.parametrize("n_fits", [1, 5])
def test_any_n_jobs_gives_the_same_bits(kernels, n_fits):
    def run(n_jobs):
        options = {"batch_size": 1500, "shuffle": True, "epochs": 4, **EVERYTHING}
        fits = [make_run(np.float32, (3100, 40, 9), seed=s, **options) for s in range(n_fits)]
        cases.finish(kernels, fits, n_jobs)
        return fits

    for serial, threaded in zip(run(1), run(-1), strict=True):
        cases.assert_same_bits(serial, threaded)
