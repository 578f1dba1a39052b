"""One step's loss and gradient, against the reference and against finite differences."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies

from numba_dnm.kernels import state
from tests import reference
from tests.kernels import cases
from tests.kernels.cases import sized


def assert_gradient_is_right(kernels, fit):
    expected = cases.reference_run(fit)
    cases.finish(kernels, [fit])
    tolerance = (fit.planes.dtype, fit.n_inputs)
    cases.assert_close(fit.history[0, state.LOSS], expected.history[0, 0], *tolerance)
    dw, dtheta, *soma = fit.view(state.GRADIENT)
    cases.assert_close(dw, expected.gradient.w, *tolerance)
    cases.assert_close(dtheta, expected.gradient.theta, *tolerance)
    somas = (np.concatenate(parts, axis=None) for parts in (soma, expected.gradient[2:]))
    cases.assert_close(*somas, *tolerance)


@pytest.mark.parametrize("dtype", cases.DTYPES)
@cases.seeded_examples
@hypothesis.given(
    n_rows=strategies.integers(1, sized(300, 11)),
    n_inputs=strategies.integers(1, sized(130, 7)),
    n_dendrites=strategies.integers(1, sized(35, 5)),
    soma=strategies.sampled_from(list(cases.SOMAS)),
    saturated=strategies.booleans(),
    seed=strategies.integers(0, 2**31 - 1),
)
def test_gradient_equals_reference(
    kernels, dtype, n_rows, n_inputs, n_dendrites, soma, saturated, seed
):
    fit = cases.make_fit(n_rows, n_inputs, n_dendrites, dtype, seed=seed, **cases.SOMAS[soma])
    if saturated:
        cases.saturate(fit.view(state.VALUE))
    assert_gradient_is_right(kernels, fit)


@pytest.mark.parametrize("dtype", cases.DTYPES)
@pytest.mark.parametrize(
    "shape",
    sized(
        [(1, 1, 1), (1, 33, 3), (3, 97, 2), (31, 7, 8), (33, 9, 33), (5, 700, 2), (2100, 30, 9)],
        [(1, 1, 1), (1, 9, 2), (9, 1, 5)],
    ),
    ids=str,
)
def test_gradient_at_the_edges_of_vectors_and_tiles(kernels, dtype, shape):
    assert_gradient_is_right(kernels, cases.make_fit(*shape, dtype))


def test_papers_neuron_gives_the_papers_gradient(kernels):
    fit = cases.make_fit(sized(40, 5), 4, 3, k=5.0, k_s=2.0)
    fit.rows.weight[:] = 1
    w, theta, *_ = start = fit.view(state.VALUE).copy()
    fit.view(state.VALUE).assign([*start[:2], 1, -0.3])
    X, y = fit.rows.inputs[fit.rows.index], fit.rows.target[fit.rows.index]
    cases.finish(kernels, [fit])
    actual = (fit.history[0, state.LOSS], *fit.view(state.GRADIENT)[:2])
    for part, expected in zip(actual, reference.gradients(X, y, w, theta), strict=True):
        cases.assert_close(part, expected, np.float64)


@pytest.mark.parametrize("soma", cases.SOMAS)
def test_gradient_equals_finite_differences_of_the_kernels_own_loss(kernels, soma):
    fits = [cases.make_fit(sized(37, 3), sized(5, 2), 2, **cases.SOMAS[soma]) for _ in range(3)]
    centre, above, below = fits
    direction = (
        np.random.default_rng(1).normal(size=centre.n_parameters) * centre.planes[state.RATE]
    )
    above.planes[state.VALUE] += 1e-5 * direction
    below.planes[state.VALUE] -= 1e-5 * direction
    cases.finish(kernels, fits)
    mean_weight = centre.rows.weight[centre.rows.index].mean()
    slope = (above.history[0, state.LOSS] - below.history[0, state.LOSS]) * mean_weight / 2e-5
    assert centre.planes[state.GRADIENT] @ direction == pytest.approx(slope, rel=1e-6)


@pytest.mark.parametrize("soma", ["binary-log", "softmax-log"])
def test_log_loss_of_a_confidently_wrong_soma_is_finite(kernels, soma):
    fit = cases.make_fit(6, 2, 2, np.float32, **cases.SOMAS[soma])
    fit.view(state.VALUE).soma_bias[0] = 500
    assert_gradient_is_right(kernels, fit)


def test_float64_keeps_the_tiny_gradients_of_wide_dendrites(kernels):
    fit = cases.make_fit(3, sized(300, 6), 2)
    fit.view(state.VALUE).theta[:] = sized(0, 17)
    assert_gradient_is_right(kernels, fit)
    assert 0 < np.abs(fit.view(state.GRADIENT).w).max() < 1e-80
