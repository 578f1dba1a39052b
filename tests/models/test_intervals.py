"""`predict_interval` accepts the tables that `predict` accepts."""

import numpy as np
import pandas as pd
import pytest

from numba_dnm import fit


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, (1500, 3)), columns=["signal", "noise_level", "unused"])
    return frame.assign(unused=1.0, unused_category="a")


@pytest.fixture(scope="module")
def model(frame):
    """The prediction reads only `signal`, and the interval's width also reads `noise_level`."""
    noise = np.random.default_rng(1).normal(0, np.where(frame.noise_level > 0, 1, 0.1))
    model = fit(frame, 20 * frame.signal + noise, max_synapses=2, random_state=0)
    assert model.narrowed[0].needed == [0] and model.features_in_use.needed == [0, 1]
    return model


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan, 1e308, "text"])
def test_values_in_an_unused_column_are_ignored(model, frame, value):
    actual = model.predict_interval(frame.assign(unused=value, unused_category=value))
    np.testing.assert_array_equal(actual, model.predict_interval(frame))


def test_unused_columns_may_be_absent(model, frame):
    actual = model.predict_interval(frame[["noise_level", "signal"]])
    np.testing.assert_array_equal(actual, model.predict_interval(frame))


def test_infinity_in_an_unused_column_of_an_array():
    X = np.c_[np.random.default_rng(0).normal(size=300), np.ones(300)]
    model = fit(X, X[:, 0], random_state=0)
    actual = model.predict_interval(X * [1, np.inf])
    np.testing.assert_array_equal(actual, model.predict_interval(X))


def test_infinity_in_a_column_of_the_width_only_counts_as_missing(model, frame):
    infinite, missing = frame.assign(noise_level=np.inf), frame.assign(noise_level=np.nan)
    with pytest.warns(UserWarning, match="noise_level"):
        np.testing.assert_array_equal(model.predict(infinite), model.predict(frame))
        actual = model.predict_interval(infinite)
    np.testing.assert_array_equal(actual, model.predict_interval(missing))


def test_infinity_in_a_column_of_the_prediction_is_rejected(model, frame):
    with pytest.raises(ValueError, match="column 'signal' holds an infinity"):
        model.predict_interval(frame[:1].assign(signal=np.inf))
