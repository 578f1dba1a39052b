"""`fit` with the paper's preset, and what both presets share."""

import tracemalloc

import numpy as np
import pytest

import numba_dnm
from numba_dnm import datasets, fit
from numba_dnm.initializers import INITIALIZERS
from tests import reference

SONAR = datasets.load("sonar")
VERTEBRAL = datasets.load("vertebral")


def paper(X, y, **options):
    return fit(X, y, **{"preset": "paper", "random_state": 0, **options})


def start(n_inputs):
    rng = np.random.default_rng(1)
    return rng.uniform(0, 0.5, (3, n_inputs)), np.full((3, n_inputs), -0.3)


def test_sgd_by_row_is_equations_6_to_9():
    X, y = (array[::8] for array in VERTEBRAL)
    w, theta = start(6)
    options = {"optimizer": "sgd", "batch_size": 1, "revive": False, "shuffle": False}
    model = paper(X, y, init=(w, theta), epochs=3, learning_rate=0.1, dtype="float64", **options)
    u = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    for row in list(range(len(X))) * 3:
        _, dw, dtheta = reference.gradients(u[[row]], y[[row]], w, theta)
        w, theta = w - 0.1 * dw, theta - 0.1 * dtheta
    np.testing.assert_allclose(model.transform(X), u, atol=1e-14)
    np.testing.assert_allclose([model.w, model.theta], [w, theta], rtol=1e-9)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], reference.forward(u, w, theta))


def test_given_weights_become_a_model_untouched():
    w, theta = np.full((2, 60), 3.0), np.full((2, 60), 2.0)
    model = paper(*SONAR, init=(w, theta), epochs=0)
    np.testing.assert_array_equal([model.w, model.theta], [w, theta])
    assert not model.revived


@pytest.mark.parametrize("n_classes", [2, 3])
def test_given_weights_get_a_weighted_soma_that_is_not_random(n_classes):
    X, y, given = VERTEBRAL[0], np.arange(310) % n_classes, start(6)
    one, other = (fit(X, y, init=given, epochs=0, dtype="float64") for _ in range(2))
    np.testing.assert_array_equal([one.w, one.theta], given)
    np.testing.assert_array_equal(one.soma_weights, np.eye(3) if n_classes == 3 else [[1, 1, 1]])
    np.testing.assert_array_equal(one.predict_proba(X), other.predict_proba(X))


@pytest.mark.parametrize(
    ("init", "mean", "sd"),
    [("random", 0, 3**-0.5), ("normal", 0, 1), ("he", 0, 30**-0.5), ("xavier", 0, 60**-0.5)],
)
def test_the_initializers_draw_as_the_paper_says(init, mean, sd):
    model = paper(*SONAR, init=init, n_dendrites=200, epochs=0)
    for values in (model.w, model.theta):
        assert values.mean() == pytest.approx(mean, abs=0.04 * sd)
        assert values.std() == pytest.approx(sd, rel=0.03)


def test_nonneg_ties_theta_to_b():
    model = paper(*SONAR, b=2, n_dendrites=200, epochs=0)
    assert 0 <= model.w.min() < 0.01 and 1.99 < model.w.max() <= 2
    assert (model.theta == 0.5).all()


def test_an_initializer_function_sees_the_scaled_rows():
    def init(X, y, n_dendrites, rng):
        assert (X.min(), X.max(), set(y)) == (0, 1, {0, 1})
        return rng.random((n_dendrites, X.shape[1])), np.tile(X.mean(axis=0), (n_dendrites, 1))

    model = paper(*VERTEBRAL, init=init, epochs=0)
    np.testing.assert_allclose(model.theta[0], model.transform(VERTEBRAL[0]).mean(axis=0))


def test_unrevived_sonar_learns_nothing_and_says_why():
    with pytest.warns(UserWarning, match="every dendrite is silent.*revive=True"):
        model = paper(*SONAR, revive=False)
    assert model.silent and len(set(model.predict(SONAR[0]))) == 1


@pytest.mark.parametrize("n_inputs", [60, 2000])
@pytest.mark.parametrize("init", INITIALIZERS)
def test_reviving_lets_every_initializer_learn(init, n_inputs):
    X, y = SONAR
    if n_inputs > 60:
        X, y = np.random.default_rng(0).normal(y[::4, None] * 0.2, 1, (52, n_inputs)), y[::4]
    model = paper(X, y, init=init)
    assert (model.revived_at[:1] == [0]) == (init != "open")
    assert (model.predict(X) == y).mean() > 0.8


def test_reviving_lifts_each_dendrite_to_a_hundredth():
    X, y = SONAR
    model = paper(X, y, init="normal", epochs=1, learning_rate=1e-12, dtype="float64")
    outputs = reference.dendrites(model.transform(X), model.w, model.theta).mean(axis=0)
    assert (outputs >= 0.01).all() and (outputs < 0.5).all()
    np.testing.assert_allclose(np.sqrt((model.w**2).mean(axis=1)), 0.25)


@pytest.mark.parametrize(
    "labels",
    [["no", "yes"], [-1, 1], [False, True], [0.5, 7.25], np.array([3, "x"], object)],
    ids=str,
)
def test_labels_come_back_as_given(labels):
    X, y = VERTEBRAL[0], np.asarray(labels)[VERTEBRAL[1]]
    predicted = paper(X, y).predict(X)
    assert predicted.dtype == y.dtype and (predicted == y).mean() > 0.8


def test_positive_and_threshold():
    X, y = VERTEBRAL
    model = paper(X, np.where(y, "AB", "NO"), positive="AB", threshold=0.6)
    scores = paper(X, y).predict_proba(X)[:, 1]
    np.testing.assert_array_equal(model.predict_proba(X)[:, 0], scores)
    np.testing.assert_array_equal(model.predict(X) == "AB", scores > 0.6)


def test_the_history_scores_the_eval_set_and_changes_nothing():
    X, y = VERTEBRAL
    model = paper(X[::2], y[::2], eval_set=(X[1::2], y[1::2]), epochs=70)
    errors = model.predict_proba(X[1::2])[:, 1] - y[1::2]
    assert {len(values) for values in model.history.values()} == {70}
    assert model.history["eval_loss"][-1] == pytest.approx(np.mean(errors**2) / 2, rel=1e-4)
    assert model.history["eval_score"][-1] == pytest.approx(np.mean(np.abs(errors) < 0.5))
    np.testing.assert_array_equal(model.w, paper(X[::2], y[::2], epochs=70).w)


@pytest.mark.parametrize("preset", ["paper", "tabular"])
def test_early_stopping_keeps_the_best_epoch(preset):
    X, y = SONAR
    options = {"epochs": 3000, "early_stopping": True, "eval_set": (X[1::2], y[1::2])}
    model = paper(X[::2], y[::2], preset=preset, **options)
    losses = model.history["eval_loss"]
    assert len(losses) < 3000 and losses[-1] == losses.min()
    truth = model.predict_proba(X[1::2])[np.arange(104), y[1::2]]
    own = (1 - truth) ** 2 / 2 if preset == "paper" else -np.log(truth)
    assert own.mean() == pytest.approx(losses[-1], rel=1e-3)


@pytest.mark.parametrize("preset", ["paper", "tabular"])
def test_a_seed_gives_the_same_bits_on_any_number_of_threads(preset):
    rng = np.random.default_rng(0)
    X, y = rng.random((3000, 30)), rng.integers(2, size=3000)
    one, two, other = (
        paper(X, y, preset=preset, epochs=5, n_jobs=n_jobs, random_state=seed)
        for n_jobs, seed in [(1, 0), (2, 0), (2, 1)]
    )
    np.testing.assert_array_equal(one.w, two.w)
    np.testing.assert_array_equal(one.predict_proba(X, n_jobs=1), two.predict_proba(X, n_jobs=2))
    assert not np.array_equal(one.w[0], other.w[0])


@pytest.mark.parametrize("preset", ["paper", "tabular"])
def test_the_callback_sees_progress_to_the_end(preset):
    seen = []
    paper(*SONAR, preset=preset, callback=seen.append)
    fractions = [progress.fraction for progress in seen]
    assert len(seen) > 2 and fractions == sorted(fractions) and fractions[-1] == pytest.approx(1)


@pytest.mark.parametrize("preset", ["paper", "tabular"])
def test_memory_stays_within_twice_the_table(preset):
    rng = np.random.default_rng(0)
    X, y = rng.random((200_000, 50), np.float32), rng.integers(2, size=200_000)
    paper(X[:3000], y[:3000], preset=preset, epochs=1)
    tracemalloc.start()
    paper(X, y, preset=preset, epochs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes


def test_a_diverged_fit_is_an_error():
    X = VERTEBRAL[0]
    with pytest.raises(numba_dnm.DivergenceError, match="learning_rate"):
        fit(X, X[:, 0], optimizer="sgd", learning_rate=1e4, random_state=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learning_rate": 0}, r"learning_rate must be a finite number in \(0, inf\)"),
        ({"b": float("nan")}, "b must be a finite number"),
        ({"epochs": 2.5}, "epochs must be a whole number"),
        ({"revive": "no"}, "True or False"),
        ({"init": "zeros"}, "init must be one of random"),
        ({"init": (np.ones((2, 5)), np.ones((2, 5)))}, r"\(n_dendrites, n_inputs\) = \(2, 6\)"),
        ({"init": start(6), "n_dendrites": 4}, r"\(n_dendrites, n_inputs\) = \(4, 6\)"),
        ({"init": lambda *_: None}, "pair of number arrays"),
        ({"n_jobs": 0}, "n_jobs must not be 0"),
        ({"soma": "weighted", "theta_s": 0.5}, "threshold soma"),
        ({"task": "regression", "loss": "absolute"}, "use soma='weighted'"),
        ({"positive": "AB"}, "classes are 0, 1"),
        ({"sample_weight": [1, 2]}, "310 rows"),
        ({"sample_weight": -np.ones(310)}, "not negative"),
        ({"eval_set": (VERTEBRAL[0], VERTEBRAL[1] + 1)}, "label 2 is not among"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        paper(*VERTEBRAL, **options)


def test_a_misspelt_option_gets_a_hint():
    with pytest.raises(TypeError, match="did you mean learning_rate"):
        fit(*VERTEBRAL, learningrate=0.1)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, np.inf], [2, 3]], [0, 1], "column 'x2' holds an infinity"),
        ([[1], [2]], ["a", "a"], "only one class"),
        ([[1], [2]], [0, 1, 1], "2 rows, but y has 3"),
        ([1, 2], [0, 1], "reshape"),
        ([[1], [2, 3]], [0, 1], "differ in length"),
        ([[1], [2]], [0, np.nan], "missing .* row 1"),
        ([[1], [2], [3]], ["a", None, "b"], "missing in row 1"),
        ([[1], [2], [3]], [0, 1, 2], "two classes"),
        (np.empty((0, 2)), [], "no rows"),
    ],
)
def test_bad_data_is_named(X, y, message):
    with pytest.raises(ValueError, match=message):
        paper(X, y)
