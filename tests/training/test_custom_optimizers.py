import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import accuracy_score, log_loss, r2_score

import numba_dnm
from numba_dnm.training import custom_optimizers

pytestmark = pytest.mark.filterwarnings("error")


def fit(name, optimizer, **options):
    X, y = numba_dnm.datasets.load(name)
    options = {"preset": "paper", "random_state": 0, "n_jobs": 1} | options
    return numba_dnm.fit(X, y, optimizer=optimizer, **options)


def hill_climb(objective, w, theta, rng):
    for _ in range(30):
        ws, thetas = (part + rng.normal(0, 0.3, (10, *part.shape)) for part in (w, theta))
        ws[0], thetas[0] = w, theta
        best = objective(ws, thetas).argmin()
        w, theta = ws[best], thetas[best]
    return w, theta


@pytest.mark.parametrize("loss", ["squared", "log"])
def test_the_objective_is_the_weighted_training_loss(loss):
    X, y = numba_dnm.datasets.load("vertebral")
    rng = np.random.default_rng(0)
    weights, (ws, thetas) = rng.random(len(y)), rng.normal(0, 0.5, (2, 5, 8, 6))
    costs = []

    def probe(objective, w, theta, rng):
        costs.extend([objective(ws, thetas), objective(ws[2], thetas[2])])
        return w, theta

    model = fit("vertebral", probe, loss=loss, sample_weight=weights, k=4, k_s=3, theta_s=0.1)
    inputs, expected = model.transform(X), []
    for w, theta in zip(ws, thetas, strict=True):
        o = expit(3 * (expit(4 * (inputs[:, None] * w - theta)).prod(axis=2).sum(axis=1) - 0.1))
        squared = np.average((o - y) ** 2 / 2, weights=weights)
        expected.append(log_loss(y, o, sample_weight=weights) if loss == "log" else squared)
    np.testing.assert_allclose(costs[0], expected, rtol=1e-4)
    assert type(costs[1]) is float and costs[1] == pytest.approx(expected[2], rel=1e-4)
    assert model.n_evaluations == 6


def test_the_history_follows_the_best_candidate_and_the_model_is_kept(tmp_path):
    X, y = numba_dnm.datasets.load("vertebral")
    model = fit("vertebral", hill_climb, eval_set=(X[::3], y[::3]))
    history = model.history
    assert len(history["loss"]) == 30 and (np.diff(history["loss"]) <= 0).all()
    assert history["score"][-1] == pytest.approx(np.mean(model.predict(X) == y))
    assert history["score"][-1] > 0.02 + max(y.mean(), history["score"][0])
    assert history["eval_score"][-1] == pytest.approx(np.mean(model.predict(X[::3]) == y[::3]))
    model.save(tmp_path / "model.dnm")
    assert numba_dnm.load(tmp_path / "model.dnm").n_evaluations == 300
    np.testing.assert_array_equal(fit("vertebral", hill_climb).w, model.w)


def test_a_silent_start_is_revived_first():
    model = fit("sonar", hill_climb)
    assert model.revived_at == [0] and not model.silent


@pytest.mark.parametrize("together", [True, False])
def test_a_silent_population_is_reported_once(together):
    def blind(objective, w, theta, rng):
        for _ in range(2):
            ws, thetas = rng.uniform(-1, 1, (2, 20, *w.shape))
            if together:
                objective(w, theta)  # scoring the start first must not hide it
                objective(ws, thetas)
            else:
                list(map(objective, ws, thetas))
        return w, theta

    with pytest.warns(UserWarning, match="candidates cost the same") as caught:
        fit("sonar", blind)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("optimizer", "message"),
    [
        (lambda objective, w, theta, rng: None, "optimizer must give a pair"),
        (lambda objective, w, theta, rng: (w.T, theta.T), r"\(8, 6\)"),
        (lambda objective, w, theta, rng: (w * np.nan, theta), "NaN"),
        (lambda objective, w, theta, rng: objective(w.ravel(), theta.ravel()), "shape"),
    ],
)
def test_a_faulty_optimizer_is_told_why(optimizer, message):
    with pytest.raises(ValueError, match=message):
        fit("vertebral", optimizer)


ROWS = np.random.default_rng(0).normal(size=(150, 2))
TARGETS = {
    "two": ROWS[:, 0] > 0,
    "three": np.array(list("abc"))[np.digitize(ROWS[:, 0], [-0.5, 0.5])],
    "amounts": 50 + 3 * ROWS[:, 0],
    "counts": np.exp(ROWS[:, 0] / 2),
}


def evolve(objective, w, theta, rng):
    for spread in np.geomspace(0.5, 0.02, 150):
        ws, thetas = (part + rng.normal(0, spread, (20, *part.shape)) for part in (w, theta))
        ws[0], thetas[0] = w, theta
        best = objective(ws, thetas).argmin()
        w, theta = ws[best], thetas[best]
    return w, theta


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("two", {}),
        ("three", {}),
        ("three", {"loss": "squared"}),
        ("amounts", {}),
        ("amounts", {"loss": "absolute"}),
        ("amounts", {"preset": "paper"}),
        ("counts", {"loss": "poisson"}),
    ],
)
def test_one_optimizer_trains_any_soma_loss_and_target(target, options):
    y = TARGETS[target]
    model = numba_dnm.fit(ROWS, y, optimizer=evolve, random_state=0, n_jobs=1, **options)
    score = (r2_score if model.classes is None else accuracy_score)(y, model.predict(ROWS))
    assert score > 0.85 and model.history["evaluations"][-1] == model.n_evaluations == 3000
    if "loss" not in options:
        assert model.history["score"][-1] == pytest.approx(score, abs=1e-3)


def test_a_large_population_under_a_weighted_soma_is_scored_in_blocks(monkeypatch):
    costs = []

    def probe(objective, w, theta, rng):
        ws, thetas = (part + rng.normal(size=(7, *part.shape)) for part in (w, theta))
        costs.extend([objective(ws, thetas), list(map(objective, ws, thetas))])
        return ws[3], thetas[3]

    monkeypatch.setattr(custom_optimizers, "_BLOCK_CELLS", 3 * 8 * len(ROWS))
    model = numba_dnm.fit(ROWS, TARGETS["three"], optimizer=probe, random_state=0)
    np.testing.assert_allclose(*costs, rtol=1e-6)
    expected = log_loss(TARGETS["three"], model.predict_proba(ROWS))
    assert costs[0][3] == pytest.approx(expected, rel=1e-4)
