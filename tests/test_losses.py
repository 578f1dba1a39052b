"""Each loss against scikit-learn, finite differences, a search by SciPy and the kernels."""

import functools

import numpy as np
import pytest
from scipy import optimize, special
from sklearn import metrics

from numba_dnm import fit, load
from numba_dnm.kernels import devices, state
from numba_dnm.losses import loss_for
from tests import reference
from tests.kernels import cases

# The name, the number of classes and the number of outputs.
KINDS = [("squared", 0, 1), ("squared", 0, 3)] + [
    (name, *shape) for name in ("log", "squared") for shape in [(2, 1), (4, 4)]
]
each_loss = pytest.mark.parametrize(("name", "n_classes", "n_outputs"), KINDS)


def probabilities(membranes):
    logits = np.c_[0 * membranes, membranes] if membranes.shape[1] == 1 else membranes
    return special.softmax(logits, axis=1)


def draw(n_classes, n_outputs, n_rows=300):
    """Membranes, targets for which they are the right ones, and weights of mean 1."""
    rng = np.random.default_rng(0)
    membranes, weight = rng.normal(0, 1.5, (n_rows, n_outputs)), rng.uniform(0.5, 1.5, n_rows)
    if n_classes:
        target = rng.multinomial(1, probabilities(membranes)).argmax(axis=1).astype(float)
    else:
        target = np.squeeze(membranes + rng.normal(size=membranes.shape))
    return membranes, target, weight / weight.mean()


def by_membrane(function, membranes, step=1e-4):
    shifts = step * np.eye(membranes.shape[1])
    return np.stack([function(membranes + s) - function(membranes - s) for s in shifts], 1) / (
        2 * step
    )


@each_loss
def test_loss_and_score_are_scikit_learns(name, n_classes, n_outputs):
    loss, (membranes, target, weight) = loss_for(n_classes, name), draw(n_classes, n_outputs)
    weighted, shares = {"sample_weight": weight}, probabilities(membranes)
    if not n_classes:
        value = metrics.mean_squared_error(target, membranes, **weighted) * n_outputs / 2
        score = metrics.r2_score(target, membranes, multioutput="variance_weighted", **weighted)
    else:
        np.testing.assert_allclose(loss.predict(membranes), shares)
        errors = (shares - np.eye(n_classes)[target.astype(int)])[:, -n_outputs:]
        value = np.average((errors**2).sum(axis=1) / 2, weights=weight)
        value = metrics.log_loss(target, shares, **weighted) if name == "log" else value
        score = metrics.accuracy_score(target, shares.argmax(axis=1), **weighted)
    assert loss.evaluate(loss.link(membranes), target, weight, 0.5) == pytest.approx((value, score))


@each_loss
def test_the_derivatives_are_finite_differences(name, n_classes, n_outputs):
    loss, (membranes, target, _) = loss_for(n_classes, name), draw(n_classes, n_outputs)
    outputs = loss.link(membranes)
    slopes = by_membrane(lambda m: loss.value(loss.link(m), target), membranes)
    np.testing.assert_allclose(loss.gradient(outputs, target), slopes, atol=1e-6)
    # Where the outputs are right, Gauss and Newton leave nothing out.
    hessians = by_membrane(lambda m: loss.gradient(loss.link(m), outputs), membranes)
    np.testing.assert_allclose(
        loss.curvature(outputs, outputs), hessians.diagonal(0, 1, 2), atol=1e-6
    )


@each_loss
def test_the_kernels_compute_the_same_loss(name, n_classes, n_outputs):
    loss = loss_for(n_classes, name)
    fit = cases.make_fit(50, 3, 4, loss=loss.code, n_outputs=n_outputs, k_s=1.0, cutoff=0.4)
    inputs, target, weight = (array[fit.rows.index] for array in fit.rows[:3])
    outputs = loss.link(reference.membranes(inputs, fit.view(state.VALUE), fit.settings.k))
    cases.finish(devices.backend("cpu"), [fit])
    mean_loss, score = loss.evaluate(outputs, target, weight / weight.mean(), 0.4)
    assert fit.history[0, state.LOSS] == pytest.approx(mean_loss)
    assert loss.score(*fit.history[0, :2], target, weight) == pytest.approx(score)
    bias_gradient = weight @ loss.gradient(outputs, target) / 50
    np.testing.assert_allclose(fit.view(state.GRADIENT).soma_bias, bias_gradient, atol=1e-10)


@each_loss
def test_no_constant_beats_the_prior(name, n_classes, n_outputs):
    loss, (_, target, weight) = loss_for(n_classes, name), draw(n_classes, n_outputs, 5000)
    weight = weight * np.where(target.reshape(5000, -1)[:, 0] > 0, 3, 1)
    if not n_classes:
        columns = target.reshape(5000, -1).T
        centre, scale = np.transpose([loss.standardise(column, weight) for column in columns])
        target = (target - centre) / scale
        assert np.average(target**2, 0, weight) == pytest.approx(1)
    outputs = loss.link(np.tile(loss.prior(target, weight, n_outputs), (5000, 1)))
    assert np.abs(np.average(loss.gradient(outputs, target), 0, weight)).max() < 1e-3


@each_loss
@pytest.mark.parametrize("boldness", [0.6, 1.0, 3.0])
def test_calibration_finds_the_best_gain(name, n_classes, n_outputs, boldness):
    membranes, target, weight = draw(n_classes, n_outputs, 4000)
    prior = np.linspace(0.3, -0.3, n_outputs)
    lift = boldness * (membranes - prior)
    measure = metrics.log_loss if n_classes else metrics.mean_squared_error

    def error(gain):
        scaled = prior + gain * lift
        return measure(target, probabilities(scaled) if n_classes else scaled, sample_weight=weight)

    best = optimize.minimize_scalar(error, bounds=(0, 2.5 if n_classes else 1)).x
    gain, share = loss_for(n_classes, name).calibrate(prior + lift, target, weight, prior)
    assert gain == pytest.approx(best, abs=0.04)
    assert share == pytest.approx(error(gain) / error(0))


@pytest.mark.parametrize("n_classes", [0, 2])
def test_calibration_silences_membranes_that_mislead(n_classes):
    membranes, target, weight = draw(n_classes, 1)
    gain, share = loss_for(n_classes).calibrate(-membranes, target, weight, np.zeros(1))
    assert 0 <= gain < 0.02 and share == pytest.approx(1, abs=0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n_classes", "membranes"), [(2, [[1e4], [-1e4]]), (3, [[0, 1e4, 0]] * 2)])
def test_a_confidently_wrong_answer_has_a_finite_loss(n_classes, membranes, dtype):
    loss = loss_for(n_classes)
    values = loss.value(loss.link(np.array(membranes, dtype)), np.array([0, n_classes - 1], dtype))
    assert values.dtype == dtype and np.isfinite(values).all() and (values > 20).all()


AMOUNT_LOSSES = {
    ("absolute", None): (metrics.mean_absolute_error, metrics.d2_absolute_error_score),
    ("quantile", 0.8): (
        functools.partial(metrics.mean_pinball_loss, alpha=0.8),
        functools.partial(metrics.d2_pinball_score, alpha=0.8),
    ),
    ("poisson", None): (
        lambda *pair, **weights: metrics.mean_poisson_deviance(*pair, **weights) / 2,
        functools.partial(metrics.d2_tweedie_score, power=1),
    ),
}
each_amount_loss = pytest.mark.parametrize(("name", "quantile"), AMOUNT_LOSSES)


@each_amount_loss
def test_the_other_losses_for_amounts_are_scikit_learns(name, quantile):
    loss, (measure, d2) = loss_for(0, name, quantile), AMOUNT_LOSSES[name, quantile]
    membranes, _, weight = draw(0, 1, 3000)
    target = np.random.default_rng(1).poisson(np.exp(membranes[:, 0] / 2)).astype(float)
    outputs, weighted = loss.link(membranes), {"sample_weight": weight}
    expected = [each(target, outputs[:, 0], **weighted) for each in (measure, d2)]
    assert loss.evaluate(outputs, target, weight, 0.5) == pytest.approx(expected)
    slopes = by_membrane(lambda m: loss.value(loss.link(m), target), membranes, 1e-7)
    np.testing.assert_allclose(loss.gradient(outputs, target), slopes, atol=1e-5)

    prior = loss.prior(target, weight, 1)
    lift = 1.5 * membranes

    def error(gain):
        return measure(target, loss.link(prior + gain * lift)[:, 0], **weighted)

    gain, share = loss.calibrate(prior + lift, target, weight, prior)
    assert gain == pytest.approx(optimize.minimize_scalar(error, bounds=(0, 1)).x, abs=0.02)
    assert share == pytest.approx(error(gain) / error(0))


@each_amount_loss
def test_their_curvature_is_that_of_the_mean_loss(name, quantile):
    loss, target = loss_for(0, name, quantile), np.random.default_rng(0).gamma(9, 0.2, 100_000)
    membranes = np.tile(loss.prior(target, np.ones(len(target)), 1), (len(target), 1))
    bend = by_membrane(lambda m: loss.gradient(loss.link(m), target), membranes, 0.1).mean()
    assert loss.curvature(loss.link(membranes), target).mean() == pytest.approx(bend, rel=0.1)


def test_each_loss_fits_its_own_summary_of_a_skewed_target():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (6000, 3))
    mean = 20 * np.exp(2 * X[:, 0])
    y = rng.exponential(mean)
    for options, answer in [
        ({"loss": "absolute"}, mean * np.log(2)),
        ({"loss": "quantile", "quantile": 0.9}, mean * np.log(10)),
        ({"loss": "poisson"}, mean),
    ]:
        model = fit(X, y, random_state=0, **options)
        assert np.median(np.abs(model.predict(X) / answer - 1)) < 0.06, options


def test_a_loss_for_amounts_makes_a_regression_and_is_saved(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = (X[:, 0] > 1).astype(int)
    for options in ({"loss": "poisson"}, {"loss": "quantile", "quantile": 0.3}):
        model = fit(X, y, random_state=0, **options)
        model.save(tmp_path / "m.dnm")
        assert model.task == "regression"
        np.testing.assert_array_equal(load(tmp_path / "m.dnm").predict(X), model.predict(X))


def test_a_target_that_is_never_negative_gets_no_negative_prediction():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = np.maximum(X.sum(axis=1) - 1, 0)
    assert fit(X[:300], y[:300], random_state=0).predict(X).min() == 0
    both = fit(X[:300], np.c_[y, -y][:300], task="regression", random_state=0).predict(X)
    assert both[:, 0].min() == 0 and both[:, 1].min() < -1


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, -2, 3], {"loss": "poisson"}, "from 0 up, but the target has -2"),
        ([0, 0, 0], {"loss": "poisson"}, "0 in every row"),
        ([1, 2, 3], {"loss": "quantile"}, "go together"),
        ([1, 2, 3], {"quantile": 0.9}, "go together"),
        ([1, 2, 3], {"loss": "absolute", "task": "classification"}, "holds classes"),
    ],
)
def test_bad_input_for_a_loss_is_named(y, options, message):
    with pytest.raises(ValueError, match=message):
        fit([[1], [2], [3]], y, **options)


def test_a_loss_that_does_not_suit_the_target_is_refused():
    with pytest.raises(ValueError, match=r"amounts, which loss='log'.*task='classification'"):
        loss_for(0, "log")
