"""Files that release 0.2.0 saved load completely and give the results that it recorded."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from numba_dnm import load, predict
from numba_dnm.search import stored_trials

SAVED = Path(__file__).parents[1] / "saved" / "format-2"
EXPECTED = json.loads((SAVED / "expected.json").read_text())
ORDERS = pd.read_parquet(SAVED / "orders.parquet")
MODEL_NAMES = ["classes", "regression", "paper"]
RULES_NAMES = ["classes-rules", "regression-rules"]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


@pytest.fixture(params=["original", "resaved"])
def get_path(request, tmp_path):
    """Return the path of a released file, or of the file that loading and saving it gives."""

    def get_path(name):
        path = SAVED / f"{name}.dnm"
        if request.param == "original":
            return path
        load(path).save(tmp_path / path.name)
        return tmp_path / path.name

    return get_path


@pytest.mark.parametrize("name", MODEL_NAMES + RULES_NAMES)
def test_predictions_are_unchanged(name, get_path):
    predictor, expected = load(get_path(name)), EXPECTED[name]
    assert predictor.feature_names == expected["feature_names"]
    assert sorted(predictor.left_out) == expected["left_out"] == ["order_id"]
    assert_close(predictor.outputs(ORDERS), expected["outputs"])
    if predictor.classes is not None:
        assert predictor.predict(ORDERS).tolist() == expected["predictions"]


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_inputs_and_explanations_are_unchanged(name, get_path):
    model, expected = load(get_path(name)), EXPECTED[name]
    assert model.input_names == expected["input_names"]
    assert_close(model.feature_importances_, expected["feature_importances"])
    assert_close(model.contributions(ORDERS[:4])[0], expected["contributions"])


@pytest.mark.parametrize("name", RULES_NAMES)
def test_the_same_rules_fire(name, get_path):
    assert_close(load(get_path(name)).fired(ORDERS), EXPECTED[name]["fired"])


def test_prediction_intervals_are_unchanged(get_path):
    intervals = load(get_path("regression")).predict_interval(ORDERS, 0.8)
    assert_close(intervals, EXPECTED["regression"]["intervals"])


def test_model_trained_from_a_file_reads_the_same_notation(get_path, run):
    output = pd.read_csv(io.StringIO(run(predict, get_path("file"), SAVED / "orders.csv").out))
    assert_close(output["prediction"], EXPECTED["file"]["predictions"])


def test_forecast_is_unchanged(get_path):
    forecaster, expected = load(get_path("forecaster")), EXPECTED["forecaster"]
    assert (forecaster.horizon, forecaster.season) == (expected["horizon"], expected["season"])
    assert forecaster.trust == expected["trust"] > 0
    forecast = forecaster.forecast_interval(coverage=0.8).astype({"ds": str})
    pd.testing.assert_frame_equal(forecast, pd.DataFrame(expected["forecast"]), rtol=1e-5)


def test_search_trials_are_unchanged(tmp_path):
    studies = stored_trials(shutil.copy(SAVED / "search.log", tmp_path))
    actual = {
        name: [{"params": trial.params, "score": trial.score} for trial in trials]
        for name, trials in studies.items()
    }
    assert actual == EXPECTED["search"]
