import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from numba_dnm import datasets, fit, load

X, Y = datasets.load("vertebral")
SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture
def path(tmp_path):
    fit(X, Y, preset="paper", epochs=5, random_state=0).save(tmp_path / "model.dnm")
    return tmp_path / "model.dnm"


def rewrite(path, header=(), **arrays):
    with np.load(path) as archive:
        contents = dict(archive)
    text = json.dumps(json.loads(contents["header"].tobytes()) | dict(header))
    with path.open("wb") as file:
        np.savez(file, **contents | arrays | {"header": np.frombuffer(text.encode(), np.uint8)})


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (pd.Series(Y).map({0: "nej", 1: "já"}), {"positive": "já", "threshold": 0.7}),
        (np.arange(310) % 3, {"dtype": "float64", "scaling": "none"}),
        (X[:, 0] + 1e9, {}),
        (np.array(["a", "b"], np.dtypes.StringDType())[Y], {}),
        (Y > 0, {"preset": "paper", "init": lambda X, y, n, rng: rng.random((2, n, X.shape[1]))}),
    ],
)
def test_a_model_comes_back_whole(tmp_path, y, options):
    frame = pd.DataFrame(X).assign(kind=["a", "b", None, "c", "a"] * 62)
    model = fit(frame, y, epochs=5, random_state=0, **options)
    model.save(tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.outputs(frame), model.outputs(frame))
        np.testing.assert_array_equal(copy.predict(frame), model.predict(frame), strict=True)
        np.testing.assert_equal(copy.history, model.history)
        np.testing.assert_array_equal(copy.feature_importances_, model.feature_importances_)
        assert (copy.options, copy.revived_at) == (model.options, model.revived_at)


@pytest.mark.parametrize("name", ["tabular", "paper", "rules"])
def test_files_of_format_1_still_open(name):
    rows = pd.read_csv(SAVED / "rows.csv")
    predictor = load(SAVED / f"{name}-1.dnm")
    np.testing.assert_allclose(predictor.predict_proba(rows)[:, 1], rows[name], atol=1e-5)


def test_a_file_cut_anywhere_is_named(path):
    content = path.read_bytes()
    for size in range(0, len(content) - 1, 211):
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match="cut short or damaged"):
            load(path)


def test_foreign_and_newer_files_are_named(path):
    rewrite(path, {"version": 99})
    with pytest.raises(ValueError, match="version 99, from a newer numba_dnm"):
        load(path)
    for write in (
        lambda f: np.savez(f, w=X),
        lambda f: pickle.dump(X, f),
        lambda f: f.write(b"a,b"),
    ):
        with path.open("wb") as file:
            write(file)
        with pytest.raises(ValueError, match="not a numba_dnm model"):
            load(path)


@pytest.mark.parametrize(
    ("keys", "array"),
    [
        (("synapses", "w"), np.ones(47)),
        (("synapses", "input"), np.arange(48)),
        (("synapses", "w"), np.array([None])),
        (("inputs", 0, "column"), np.arange(6) + 1),
        (("inputs", 0, "slope"), np.ones((3, 6))),
    ],
)
def test_arrays_that_do_not_fit_are_refused(path, keys, array):
    with np.load(path) as archive:
        node = json.loads(archive["header"].tobytes())
    for key in keys:
        node = node[key]
    rewrite(path, **{node["$array"]: array})
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    before, model = path.read_bytes(), numba_dnm.fit(X, Y, epochs=0)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
