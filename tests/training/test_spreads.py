import pickle

import numpy as np
import pytest

import numba_dnm


def rows(rng, n_rows):
    """Errors are skewed, and five times as large where the second column is high."""
    X = rng.uniform(-1, 1, (n_rows, 3))
    return X, 5 * X[:, 0] + np.where(X[:, 1] > 0, 1, 0.2) * (rng.gamma(2, size=n_rows) - 2)


def inside(interval, y):
    return (interval[..., 0] <= y) & (y <= interval[..., 1])


@pytest.mark.parametrize(
    "given",
    [{}, {"effort": "fast"}, {"loss": "quantile", "quantile": 0.8}, {"early_stopping": True}],
)
def test_intervals_cover_their_share_and_follow_the_errors(rng, given):
    model, (X, y) = numba_dnm.fit(*rows(rng, 6000), random_state=0, **given), rows(rng, 20_000)
    for coverage in (0.5, 0.9):
        assert inside(model.predict_interval(X, coverage), y).mean() == pytest.approx(
            coverage, abs=0.04
        )
    interval, is_noisy = model.predict_interval(X), X[:, 1] > 0
    widths = interval[:, 1] - interval[:, 0]
    assert widths[is_noisy].mean() > 2.5 * widths[~is_noisy].mean()
    assert min(inside(interval, y)[side].mean() for side in (is_noisy, ~is_noisy)) > 0.8


def test_counts_get_no_negative_end(rng):
    X = rng.normal(size=(3000, 2))
    y = rng.poisson(np.exp(X[:, 0]))
    interval = numba_dnm.fit(X[:2000], y[:2000], loss="poisson", random_state=0).predict_interval(
        X[2000:]
    )
    assert interval.min() == 0 and inside(interval, y[2000:]).mean() > 0.86


def test_each_column_of_a_target_has_its_own(rng):
    X = rng.normal(size=(3000, 2))
    Y = X + rng.normal(size=(3000, 2)) * [0.1, 10]
    interval = numba_dnm.fit(
        X[:2000], Y[:2000], task="regression", random_state=0
    ).predict_interval(X[2000:])
    assert inside(interval, Y[2000:]).mean(axis=0) == pytest.approx([0.9, 0.9], abs=0.04)


def test_intervals_survive_saving(rng, tmp_path):
    X, y = rows(rng, 400)
    model = numba_dnm.fit(X, y, random_state=0)
    model.save(tmp_path / "m.dnm")
    for same in (numba_dnm.load(tmp_path / "m.dnm"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(same.predict_interval(X), model.predict_interval(X))
    assert model.predict_interval(X[:0]).shape == (0, 2)


def test_what_the_rows_cannot_support_is_refused(rng):
    X, y = rows(rng, 39)
    model = numba_dnm.fit(X, y, random_state=0)
    with pytest.raises(ValueError, match=r"at most 0\.95"):
        model.predict_interval(X, 0.99)
    with pytest.raises(ValueError, match="coverage must be"):
        model.predict_interval(X, 90)
    with pytest.raises(ValueError, match="held-out"):
        numba_dnm.fit(X[:7], y[:7]).predict_interval(X)
    with pytest.raises(ValueError, match="regression"):
        numba_dnm.fit(X, y > 0).predict_interval(X)
