"""Every way of predicting finds the same level, or none, for each spelling."""

import io
import unicodedata

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from numba_dnm import predict
from tests.export.runners import RUNNERS, assert_agrees

pytestmark = pytest.mark.filterwarnings("ignore:X has")
MEANINGS = {
    "New York": ["NEW YORK", " new york ", "\tNew York\xa0", "New\xa0York", "Ｎew York"],  # noqa: RUF001
    "Köln": ["KÖLN", unicodedata.normalize("NFD", "köln")],
    "Москва": ["мОсКвА ", "Москва."],
    "Straße": ["STRASSE", "straße", " straße. "],
    "a.b": ["A.B"],
    "Aa": [" Aa"],
    "aa": ["aa "],
    "07": ["7", "7.0"],
    "unseen": ["new_york", "New  York", "NewYork", "Koln", "axb", "Aa.", "New York, NY", "Aaa"],
    None: ["", " ", "NA", " N/A "],
}
LEVELS = list(MEANINGS)[:-2]
NEW = pd.DataFrame({"city": [text for texts in MEANINGS.values() for text in texts], "n": 1.0})


@pytest.fixture(scope="module")
def predictors():
    index = np.arange(400) % 9
    X = pd.DataFrame({"city": np.array([*LEVELS, None])[index], "n": np.arange(400) % 2 * 1.0})
    model = numba_dnm.fit(X, index + 0.5, n_dendrites=6, epochs=50, random_state=0, n_jobs=1)
    return model, model.to_rules(X, index + 0.5, 12)


def test_the_library(predictors):
    meant = NEW.assign(city=[level for level, texts in MEANINGS.items() for _ in texts])
    np.testing.assert_array_equal(predictors[0].transform(NEW), predictors[0].transform(meant))
    assert len(np.unique(predictors[0].transform(meant), axis=0)) == len(MEANINGS)


@pytest.mark.parametrize("runner", RUNNERS)
def test_the_exports(runner, predictors, tmp_path):
    for predictor in predictors:
        assert_agrees(runner, predictor, NEW, tmp_path)


def test_the_command(predictors, run, tmp_path):
    predictors[0].save(tmp_path / "m.dnm")
    NEW.to_csv(tmp_path / "new.csv", index=False)
    printed = pd.read_csv(io.StringIO(run(predict, tmp_path / "m.dnm", tmp_path / "new.csv").out))
    np.testing.assert_allclose(printed.prediction, predictors[0].predict(NEW), rtol=1e-5)


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("filler_count", [0, 1100])  # ONNX hashes a column of many levels
def test_unseen_case_variant_is_not_folded_where_case_matters(runner, filler_count, tmp_path):
    levels = ["aabb", "AaBb", "other", *(f"filler {n}" for n in range(filler_count))]
    codes = np.append(np.arange(600) % 3, np.arange(3, len(levels)))
    X = pd.DataFrame({"genotype": pd.Categorical.from_codes(codes, levels)})
    model = numba_dnm.fit(X, codes.clip(max=2) + 0.5, effort="fast", random_state=0)
    rows = pd.DataFrame({"genotype": ["aabb", " aabb ", "AaBb", "OTHER", "AAbb", "unseen"]})
    predictions = model.predict(rows)
    np.testing.assert_allclose(predictions[:4], [0.5, 0.5, 1.5, 2.5], atol=0.1)
    assert predictions[4] == predictions[5] != predictions[0]
    assert_agrees(runner, model, rows, tmp_path)
