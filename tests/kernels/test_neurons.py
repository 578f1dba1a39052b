"""`run_neurons` against the reference."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies

from numba_dnm.kernels import state
from numba_dnm.kernels.neurons import Neurons
from tests import reference
from tests.kernels import cases
from tests.kernels.cases import sized

K, K_S = 2.0, 1.5
LINKS = ["IDENTITY", "SIGMOID", "DENDRITES", "LOG_DENDRITES"]


def expected_results(X, parameters, link):
    w, theta, *soma = parameters
    if w.ndim == 3:
        return [expected_results(X, (*one, *soma), link) for one in zip(w, theta, strict=True)]
    if link == state.LOG_DENDRITES:
        return reference.log_dendrites(X, w, theta, K)
    if link == state.DENDRITES:
        return reference.dendrites(X, w, theta, K)
    return reference.outputs(reference.membranes(X, parameters, K), link, K_S)


def make_case(n_rows, n_inputs, n_dendrites, dtype, n_outputs=1, n_neurons=1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_inputs)).astype(dtype)
    return X, cases.make_parameters(rng, n_inputs, n_dendrites, n_outputs, dtype, K, [n_neurons])


def run(kernels, X, parameters, link, sparse=False, n_jobs=None):
    neurons = Neurons.pack(parameters, K, K_S, X.dtype, sparse=sparse)
    return kernels.run_neurons(neurons, X, link, n_jobs)


@pytest.mark.parametrize("dtype", cases.DTYPES)
@pytest.mark.parametrize("link", LINKS)
@cases.seeded_examples
@hypothesis.given(
    n_rows=strategies.integers(1, sized(300, 11)),
    n_inputs=strategies.integers(1, sized(130, 7)),
    n_dendrites=strategies.integers(1, sized(20, 5)),
    n_outputs=strategies.integers(1, sized(11, 3)),
    n_neurons=strategies.integers(1, sized(3, 2)),
    saturated=strategies.booleans(),
    sparse=strategies.booleans(),
    seed=strategies.integers(0, 2**31 - 1),
)
def test_results_equal_reference(
    kernels,
    dtype,
    link,
    n_rows,
    n_inputs,
    n_dendrites,
    n_outputs,
    n_neurons,
    saturated,
    sparse,
    seed,
):
    link = getattr(state, link)
    n_outputs = 1 if link == state.SIGMOID else n_outputs
    X, parameters = make_case(n_rows, n_inputs, n_dendrites, dtype, n_outputs, n_neurons, seed)
    if saturated:
        cases.saturate(parameters)
    if sparse:
        parameters.w[..., 1::2] = 0
    results = run(kernels, X, parameters, link, sparse)
    assert results.dtype == dtype
    cases.assert_close(results, expected_results(X, parameters, link), dtype, n_inputs)


def test_dendrite_with_no_varying_synapse_is_constant(kernels):
    X, parameters = make_case(3, 4, 3, np.float64)
    parameters.w[0, 1:] = 0
    results = run(kernels, X, parameters, state.DENDRITES, sparse=True)
    cases.assert_close(results, expected_results(X, parameters, state.DENDRITES), np.float64)
    parameters.w[:] = 0
    results = run(kernels, X, parameters, state.IDENTITY, sparse=True)
    cases.assert_close(results, expected_results(X, parameters, state.IDENTITY), np.float64)


def test_log_dendrites_do_not_underflow(kernels):
    X, parameters = make_case(2, sized(2000, 20), 2, np.float32)
    parameters.theta[:] = sized(0, 50)
    assert not run(kernels, X, parameters, state.DENDRITES).any()
    expected = expected_results(X, parameters, state.LOG_DENDRITES)
    results = run(kernels, X, parameters, state.LOG_DENDRITES)
    cases.assert_close(results, expected, np.float32, X.shape[1])


def test_rows_result_does_not_depend_on_its_place(kernels):
    X, parameters = make_case(sized(301, 11), 9, 3, np.float32)
    X.setflags(write=False)
    results = run(kernels, X, parameters, state.SIGMOID)
    assert np.array_equal(run(kernels, X[::-1].copy(), parameters, state.SIGMOID), results[:, ::-1])
    assert np.array_equal(run(kernels, X[-1:], parameters, state.SIGMOID), results[:, -1:])


def test_no_rows_give_no_results(kernels):
    X, parameters = make_case(0, 4, 3, np.float32, n_neurons=2)
    assert run(kernels, X, parameters, state.DENDRITES).shape == (2, 0, 3)


@pytest.mark.parametrize("kernels", ["cpu"], indirect=True)
def test_any_n_jobs_gives_the_same_bits(kernels):
    X, parameters = make_case(5000, 40, 9, np.float32, n_neurons=2)
    serial, threaded = (run(kernels, X, parameters, state.SIGMOID, n_jobs=n) for n in (1, -1))
    assert np.array_equal(serial, threaded)
