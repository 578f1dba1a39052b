import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import r2_score

import numba_dnm.rules

rng = np.random.default_rng(0)
X = rng.random((400, 3))
Y = -700 + 40 * (X[:, 0] + X[:, 1] * X[:, 2]) + rng.normal(0, 0.5, 400)


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "paper"},
        {"preset": "paper", "k_s": 5, "theta_s": 0.5},
        {"preset": "paper", "n_dendrites": 2},
        {"loss": "bounded"},
    ],
)
def test_it_regresses_over_the_targets_whole_range(options):
    model = numba_dnm.fit(X[:300], Y[:300], random_state=0, **options)
    predicted = model.predict(X[300:])
    assert r2_score(Y[300:], predicted) > 0.95
    assert np.ptp(predicted) > 0.8 * np.ptp(Y[300:])


def test_it_is_eq_4_on_a_scaled_target_and_survives_saving(tmp_path):
    model = numba_dnm.fit(X, Y, preset="paper", random_state=0)
    dendrites = expit(5 * (model.transform(X)[:, None] * model.w - model.theta)).prod(axis=2)
    outputs = expit(2 * (dendrites.sum(axis=1) - 0.3))
    assert np.corrcoef(outputs, model.predict(X))[0, 1] == pytest.approx(1, abs=1e-9)
    assert model.history["score"][-1] == pytest.approx(r2_score(Y, model.predict(X)), abs=0.01)
    model.save(tmp_path / "m.dnm")
    np.testing.assert_array_equal(numba_dnm.load(tmp_path / "m.dnm").predict(X), model.predict(X))


def test_it_is_no_circuit():
    with pytest.raises(ValueError, match="this is a regression"):
        numba_dnm.rules.to_circuit(numba_dnm.fit(X, Y, preset="paper", epochs=1), X, Y)
