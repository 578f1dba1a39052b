"""Sparse neurons, and the settings that they train with, against the reference."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies

from numba_dnm.kernels import devices, state
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import FitState, Wiring
from tests import reference
from tests.kernels import cases
from tests.kernels.cases import sized

BATCHES = {"batch_size": sized(70, 4), "shuffle": True, "epochs": 2, "n_held": sized(40, 2)}
SETTINGS = {
    "by threshold": {"by_threshold": True},
    "by threshold, plain descent": {"by_threshold": True, "adam": False},
    "a large epsilon": {"epsilon": 0.01},
    "noise": {"noise": 0.2, "dendrite_noise": 0.3},
    "l2": {"l2": 0.3, **cases.SOMAS["softmax-log"]},
    "part of an epoch": {"n_steps": 2, "cosine": True},
    "warm-up and whole batches": {"n_steps": 5, "warmup": 3, "cosine": True, "drop_last": True},
}
EVERYTHING = BATCHES | {"by_threshold": True, "noise": 0.1, "dendrite_noise": 0.2, "l2": 0.01}
each_dtype = pytest.mark.parametrize("dtype", cases.DTYPES)


def parameters_of(fit):
    return SparseParameters(*fit.wiring, *fit.view(state.VALUE))


@each_dtype
@cases.seeded_examples
@hypothesis.given(
    n_rows=strategies.integers(1, sized(600, 9)),
    n_inputs=strategies.integers(1, sized(200, 12)),
    n_dendrites=strategies.integers(1, sized(70, 6)),
    longest=strategies.integers(0, 8),
    soma=strategies.sampled_from(list(cases.SOMAS)),
    seed=strategies.integers(0, 2**31 - 1),
)
def test_a_step_equals_the_reference(
    kernels, dtype, n_rows, n_inputs, n_dendrites, longest, soma, seed
):
    options = {"longest": longest, "seed": seed, "adam": False, **cases.SOMAS[soma]}
    fit = cases.make_sparse_fit(n_rows, n_inputs, n_dendrites, dtype, **options)
    cases.assert_follows_reference(kernels, [fit])


@each_dtype
@pytest.mark.parametrize("name", SETTINGS)
def test_each_setting_follows_the_reference(kernels, dtype, name):
    shape, options = (sized(170, 9), sized(19, 3), sized(7, 3)), BATCHES | SETTINGS[name]
    fit = cases.make_sparse_fit(*shape, dtype, **options)
    fit.view(state.DECAY).assign([0.1, 0, 0.2, 0])
    cases.assert_follows_reference(kernels, [fit], slack=10)


@pytest.mark.parametrize("soma", ["paper", "three-targets"])
def test_many_dendrites_follow_the_reference_when_a_batch_is_shared_out(kernels, monkeypatch, soma):
    if cases.SIMULATED:  # enough threads for partial sums, even in a tiny fit
        monkeypatch.setattr(kernels.layout, "THREADS", 24)
        monkeypatch.setattr(kernels.layout, "PART_DENDRITES", 2)
    options = EVERYTHING | cases.SOMAS[soma] | {"batch_size": sized(530, 4), "epochs": 1}
    fit = cases.make_sparse_fit(sized(700, 4), sized(30, 3), sized(901, 5), longest=3, **options)
    cases.assert_follows_reference(kernels, [fit], slack=10)


@pytest.mark.parametrize("soma", ["binary-log", "softmax-log", "softmax-squared"])
def test_targets_may_be_probabilities(kernels, soma):
    hard = cases.make_sparse_fit(sized(90, 5), 4, 3, epochs=2, **cases.SOMAS[soma])
    n_outputs = hard.settings.n_outputs
    shares = np.random.default_rng(0).dirichlet([1] * max(2, n_outputs), len(hard.rows.inputs))
    rows = hard.rows._replace(target=np.squeeze(shares[:, :n_outputs]).copy())
    fit = FitState(rows, hard.settings, None, hard.wiring)
    fit.planes[...] = hard.planes
    cases.assert_follows_reference(kernels, [fit])


def test_a_dense_fit_is_a_sparse_one_with_every_synapse(kernels):
    dense = cases.make_fit(sized(150, 6), sized(9, 2), 3, noise=0.1, warmup=2, **BATCHES)
    wiring = SparseParameters.from_dense(dense.view(state.VALUE)).wiring
    sparse = FitState(dense.rows, dense.settings, dense.eval_rows, wiring)
    sparse.planes[...] = dense.planes
    cases.finish(kernels, [dense, sparse])
    cases.assert_close(sparse.planes, dense.planes, np.float64)


def test_steps_by_threshold_keep_steepness_in_bounds_and_spare_what_is_frozen(kernels):
    fit = cases.make_sparse_fit(6, 3, 9, np.float32, by_threshold=True, learning_rate=30)
    w, theta, *_ = fit.view(state.VALUE)
    w[:2] = 0, 0.37
    fit.view(state.RATE).w[:2] = fit.view(state.RATE).theta[:2] = 0
    before = np.array([w[:2], theta[:2]])
    cases.finish(kernels, [fit])
    np.testing.assert_array_equal([w[:2], theta[:2]], before)
    assert set(np.abs(fit.settings.k * w[2:]).astype(float).round(3)) == {0.05, 2000}
    assert np.isfinite(fit.planes).all()


def test_the_thread_count_changes_no_bit():
    one, two = (
        cases.make_sparse_fit(5000, 30, 200, np.float32, **EVERYTHING | {"batch_size": 1100})
        for _ in range(2)
    )
    cases.finish(devices.backend("cpu"), [one], n_jobs=1)
    cases.finish(devices.backend("cpu"), [two], n_jobs=2)
    cases.assert_same_bits(one, two)


@each_dtype
@pytest.mark.parametrize("n_outputs", [1, 35])
def test_a_packed_neuron_gives_the_same_bits_for_one_row_as_in_a_batch(kernels, dtype, n_outputs):
    shape = sized((300, 40, 333), (3, 4, 5))
    fit = cases.make_sparse_fit(*shape, dtype, loss=0, n_outputs=n_outputs)
    parameters, X = parameters_of(fit), fit.rows.inputs
    parameters.w[::5] = 0
    neuron = parameters.pack(2.0, 1, dtype)
    batch = kernels.run_neurons(neuron, X, state.IDENTITY, None)[0]
    cases.assert_close(batch, reference.membranes(X, fit.view(state.VALUE), 2, fit.wiring), dtype)
    for rows in (slice(1), slice(2, 5)):
        alone = kernels.run_neurons(neuron, X[rows], state.IDENTITY, None)[0]
        np.testing.assert_array_equal(alone, batch[rows])


def test_the_dense_form_is_the_same_neuron():
    w, theta = np.random.default_rng(0).normal(size=(2, 4))
    wiring = Wiring(np.array([0, 3, 3, 4]), np.array([4, 0, 2, 2]))
    sparse = SparseParameters(*wiring, w, theta, np.array([[1.0, 2, 3]]), np.ones(1))
    X = np.random.default_rng(1).normal(size=(9, 6))
    expected = reference.membranes(X, state.Parameters(*sparse[2:]), 3, wiring)
    np.testing.assert_allclose(reference.membranes(X, sparse.dense(6, 3), 3), expected)


@pytest.mark.parametrize(
    ("starts", "columns"),
    [([0, 2, 1], [0]), ([0, 1], [0]), ([0, 1, 3], [0, 0]), ([0, 1, 2], [0, 3])],
)
def test_wiring_that_would_read_out_of_bounds_is_refused(starts, columns):
    dense = cases.make_fit(4, 3, 2)
    with pytest.raises(ValueError, match="synapse"):
        FitState(dense.rows, dense.settings, None, Wiring(np.array(starts), np.array(columns)))
