"""The default model, on made-up tables whose answers are known."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_digits, make_friedman1

from numba_dnm import datasets, fit, load
from tests import reference

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 8))
TRAIN, TEST = slice(1500), slice(1500, None)
BOX = (X[:, 0] > 0.3) & (X[:, 1] < 0.5) | (X[:, 2] > 1.5)


@pytest.fixture(scope="module")
def model():
    return fit(X[TRAIN], BOX[TRAIN], random_state=0)


def test_it_finds_sharp_borders_and_the_columns_that_make_them(model):
    assert np.mean(model.predict(X[TEST]) == BOX[TEST]) > 0.985
    assert model.feature_importances_[:3].sum() > 0.9


def test_it_is_one_neuron_with_most_synapses_constant(model):
    assert np.mean(model.w == 0) > 0.5
    d = reference.dendrites(model.transform(X[:200]), model.w, model.theta, model.k)
    expected = reference.sigmoid(d @ model.soma_weights[0] + model.soma_bias)
    np.testing.assert_allclose(model.predict_proba(X[:200])[:, 1], expected, atol=1e-5)


def test_a_rows_prediction_does_not_depend_on_its_batch(model):
    alone = np.vstack([model.predict_proba(X[[row]]) for row in range(40)])
    np.testing.assert_array_equal(alone, model.predict_proba(X)[:40])


def test_it_finds_an_interaction_with_no_main_effect():
    y = X[:, 0] * X[:, 1] > 0
    assert np.mean(fit(X[TRAIN], y[TRAIN], random_state=0).predict(X[TEST]) == y[TEST]) > 0.96


def test_a_very_wide_table_is_screened_without_a_leak():
    X = np.random.default_rng(0).normal(size=(600, 3000))
    signal, noise = X[:, 1000] + X[:, 2999] > 0, np.arange(600) % 2
    model = fit(X[:200], signal[:200], eval_set=(X[200:], signal[200:]), random_state=0)
    assert model.history["eval_score"][-1] == np.mean(model.predict(X[200:]) == signal[200:]) > 0.85
    shares = model.feature_importances_
    assert shares[[1000, 2999]].min() > 5 * np.delete(shares, [1000, 2999]).max()
    blind = fit(X[:200], noise[:200], random_state=0).predict_proba(X[200:])
    assert np.abs(blind - 0.5).mean() < 0.1


def test_many_classes():
    X, y = load_digits(return_X_y=True)
    assert np.mean(fit(X[::2], y[::2], random_state=0).predict(X[1::2]) == y[1::2]) > 0.96


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e9, 1), (0, 1e-9)])
def test_regression_at_any_scale(offset, scale):
    X, y = make_friedman1(1200, noise=0.5, random_state=0)
    y = offset + scale * y
    predicted = fit(X[::2], y[::2], random_state=0).predict(X[1::2])
    assert metrics.r2_score(y[1::2], predicted) > 0.95


def test_pure_noise_stays_near_the_class_shares():
    y = np.random.default_rng(1).random(1500) < 0.3
    shares = fit(X[TRAIN], y, random_state=0).predict_proba(X[TEST])[:, 1]
    assert np.abs(shares - y.mean()).mean() < 0.03


def test_copies_of_rows_do_not_pass_for_skill():
    strays = []
    for seed in range(6):  # any 100 labels show some pattern by chance
        y = np.random.default_rng(seed).random(100) < 0.5
        model = fit(X[:100].repeat(3, axis=0), y.repeat(3), random_state=0)
        strays.append(np.abs(model.predict_proba(X[TEST])[:, 1] - y.mean()).mean())
    assert np.mean(strays) < 0.07 and max(strays) < 0.15


def test_rows_that_repeat_by_chance_are_learned_by_heart():
    bits = X[:, :5] > 0
    y = np.random.default_rng(1).integers(2, size=32)[bits @ 2 ** np.arange(5)]
    assert np.mean(fit(bits[:600], y[:600], random_state=0).predict(bits[TEST]) == y[TEST]) > 0.95


def test_a_rare_class_is_learned():
    y = (X[:, 0] > 1) & (X[:, 1] > 1.1)
    shares = fit(X[TRAIN], y[TRAIN], random_state=0).predict_proba(X[TEST])[:, 1]
    assert y.mean() < 0.03 and metrics.average_precision_score(y[TEST], shares) > 0.85


def test_constant_columns_give_the_class_shares_or_the_mean():
    same, y = np.ones((100, 3)), np.arange(100) % 4 == 0
    assert fit(same, y, random_state=0).predict_proba(same)[0, 1] == pytest.approx(0.25, abs=0.02)
    assert fit(same, y + 0.1 * X[:100, 0], random_state=0).predict(same)[0] == pytest.approx(
        0.25, abs=0.03
    )
    assert fit(X[:50], np.full(50, 2.5), task="regression").predict(X[:1]) == 2.5


def test_weights_act_as_repeats_and_a_zero_as_absence():
    same, y = np.ones((100, 1)), np.arange(100) % 2
    for weights in ({"sample_weight": 1 + 2 * y}, {"class_weight": {1: 3}}):
        shares = fit(same, y, random_state=0, **weights).predict_proba(same)
        assert shares[0, 1] == pytest.approx(0.75, abs=0.02)
    kept = np.arange(300) % 3 > 0
    weighted = fit(X[:300], BOX[:300], sample_weight=kept, random_state=0)
    np.testing.assert_array_equal(weighted.w, fit(X[:300][kept], BOX[:300][kept], random_state=0).w)


@pytest.mark.parametrize("n_dendrites", [1, 5, 50])
def test_given_options_hold(n_dendrites):
    given = {"n_dendrites": n_dendrites, "epochs": 7, "l1": 0.05, "batch_size": 100}
    model = fit(X[:300], BOX[:300], random_state=0, **given)
    assert model.w.shape == (n_dendrites, 8) and len(model.history["loss"]) == 7
    assert given.items() <= model.options.described().items()


@pytest.mark.parametrize("options", [{}, {"positive": 0}, {"task": "regression"}])
def test_the_eval_set_scores_the_merged_neuron_and_changes_nothing(options):
    X, y = datasets.load("vertebral")
    model = fit(X[::2], y[::2], eval_set=(X[1::2], y[1::2]), random_state=0, **options)
    np.testing.assert_array_equal(model.w, fit(X[::2], y[::2], random_state=0, **options).w)
    score = metrics.r2_score if "task" in options else metrics.accuracy_score
    assert model.history["eval_score"][-1] == pytest.approx(score(y[1::2], model.predict(X[1::2])))
    if "task" not in options:
        loss = metrics.log_loss(y[1::2], model.predict_proba(X[1::2]))
        assert model.history["eval_loss"][-1] == pytest.approx(loss)


@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": "sgd", "learning_rate": 1},
        {"soma": "threshold"},
        {"loss": "squared"},
        {"scaling": "minmax"},
        {"init": "nonneg"},
        {"k": 5},
        {"n_members": 1},
        {"n_members": 6},
        {"batch_size": 1, "epochs": 3},
        {"batch_size": 10**6},
        {"early_stopping": True},
        {"preset": "paper", "soma": "weighted", "loss": "log"},
    ],
    ids=str,
)
def test_any_option_overrides_the_preset_and_still_learns(options):
    model = fit(X[:600], BOX[:600], random_state=0, **options)
    assert np.mean(model.predict(X[TEST]) == BOX[TEST]) > 0.88


def test_reviving_in_any_stage_is_recorded():
    X, y = datasets.load("sonar")
    assert fit(X, y, init="nonneg", random_state=0).revived
    assert not fit(X, y, random_state=0).revived


@pytest.mark.parametrize("n_rows", [2, 5, 17])
def test_tiny_tables(n_rows):
    x = np.arange(n_rows)[:, None]
    y = x[:, 0] >= n_rows / 2
    assert fit(x, y, random_state=0).predict(x[[0, -1]]).tolist() == [False, True]


def test_a_target_of_several_columns_has_an_output_for_each(tmp_path):
    Y = np.c_[X[:, 0] + X[:, 1], 1e6 + 1e3 * np.abs(X[:, 2]), np.full(3000, 7)]
    eval_set = X[TEST], Y[TEST]
    model = fit(X[TRAIN], Y[TRAIN], task="regression", eval_set=eval_set, random_state=0)
    predicted = model.predict(X[TEST])
    assert (metrics.r2_score(Y[TEST, :2], predicted[:, :2], multioutput="raw_values") > 0.97).all()
    assert (predicted[:, 2] == 7).all() and model.history["eval_score"][-1] > 0.97
    model.save(tmp_path / "m.dnm")
    np.testing.assert_array_equal(load(tmp_path / "m.dnm").predict(X[TEST]), predicted)
    with pytest.raises(ValueError, match="one label for each row"):
        fit(X, Y)
