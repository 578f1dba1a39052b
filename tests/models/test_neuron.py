import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from numba_dnm.inputs.problem import Data, prepare
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.options import resolve
from numba_dnm.training.fit import fit_many

X = np.random.default_rng(0).normal(size=(200, 3))
Y = X[:, 0] + X[:, 1] > 0


@pytest.fixture(scope="module")
def model():
    return numba_dnm.fit(X, Y, random_state=0, n_jobs=1)


def by_the_equations(model):
    inputs = model.transform(X).astype(float)[:, None]
    dendrites = (1 / (1 + np.exp(model.theta - model.w * inputs))).prod(axis=2)
    return 1 / (1 + np.exp(-dendrites @ model.soma_weights[0] - model.soma_bias))


def test_two_synapses_on_one_input_have_a_dense_view_too(model, tmp_path):
    values = np.random.default_rng(1).normal(size=(2, 7)).astype("f4")
    wiring = np.array([0, 4, 5, 7]), np.array([2, 0, 2, 2, 1, 0, 0])
    soma = np.float32([[4, -1, 2]]), np.float32([-1])
    model = replace(model, parameters=SparseParameters(*wiring, *values, *soma))
    assert model.input_names == ["x1", "x2", "x3", "x1 (again)", "x3 (again)", "x3 (again)"]
    model.save(tmp_path / "m")
    changed = pickle.loads(pickle.dumps(model))
    changed.parameters = model.parameters._replace(w=2 * model.w)
    for each in (model, numba_dnm.load(tmp_path / "m"), replace(model, revived_at=[]), changed):
        assert each.input_names == model.input_names
        np.testing.assert_allclose(each.predict_proba(X)[:, 1], by_the_equations(each), atol=1e-5)
    np.testing.assert_array_equal(changed.w, 2 * model.w)


def test_another_threshold_moves_only_the_cut_off(model, tmp_path):
    for predictor in (model, model.to_rules(X, Y, 8)):
        predictor.with_threshold(0.999).save(tmp_path / "m")
        chances, strict = predictor.predict_proba(X), numba_dnm.load(tmp_path / "m")
        np.testing.assert_array_equal(strict.predict_proba(X), chances)
        np.testing.assert_array_equal(strict.predict(X), chances[:, 1] > 0.999)
        assert strict.predict(X).sum() < predictor.predict(X).sum() and predictor.threshold == 0.5
    with pytest.raises(ValueError, match="threshold"):
        model.with_threshold(1.5)
    with pytest.raises(ValueError, match="two classes"):
        numba_dnm.fit(X, X[:, 0], epochs=0).with_threshold(0.3)


def test_records_go_by_their_keys():
    rows = [{"age": 20 + n, "smoker": "yes" if n % 2 else "no"} for n in range(60)]
    model = numba_dnm.fit(rows, np.arange(60) % 2, random_state=0)
    new = [{"smoker": "Yes", "age": 61, "other": []}, {"smoker": "no"}]
    assert model.predict(new).tolist() == [1, 0]
    with pytest.raises(ValueError, match="missing: 'age'"):
        model.predict(new[1:])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("has_text", [False, True])
def test_columns_that_no_synapse_reads_are_not_read(has_text):
    frame = pd.DataFrame(np.hstack([X, X**2])).add_prefix("c")
    frame = frame.assign(kind=np.where(Y, "a", "b")) if has_text else frame
    model = numba_dnm.fit(frame, Y, epochs=0, n_dendrites=2, random_state=0)
    w = np.zeros_like(model.w)
    w[:, 1] = 1, -2
    model.parameters = model.parameters._replace(w=w)
    dendrites = 1 / (1 + np.exp(model.theta - w * model.transform(frame)[:, None].astype(float)))
    expected = dendrites.prod(axis=2) @ model.soma_weights[0] + model.soma_bias
    spoilt = frame.assign(c0="broken", c2=np.inf, kind="never seen")
    for rows in (frame, frame[["c1"]], frame[["c3", "c1"]], spoilt, spoilt[:1]):
        np.testing.assert_allclose(model.decision_function(rows), expected[: len(rows)], atol=1e-5)
    values, _ = model.contributions(spoilt, reference=spoilt)
    assert np.flatnonzero(values.any(axis=0)).tolist() == [1]
    with pytest.raises(ValueError, match="missing: 'c1'"):
        model.predict(frame[["c0"]])


def test_an_interval_reads_the_columns_that_only_its_width_depends_on():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["level", "doubt"])
    y = 3 * frame.level + rng.normal(size=3000) * np.where(frame.doubt > 0, 2, 0.2)
    model = numba_dnm.fit(frame, y, random_state=0)
    spread, synapses = model.spread, model.synapses
    model.parameters = synapses._replace(w=synapses.w * (synapses.columns == 0))
    model.spread = spread
    calm, wild = np.diff(model.predict_interval(frame[:2].assign(level=0, doubt=[-1, 1])))[:, 0]
    assert wild > 3 * calm


def test_deferred_importances_equal_eager_ones_and_no_pickle_holds_training_rows():
    X = np.random.default_rng(0).random((40, 3)).astype(np.float32)
    y = X[:, 0] > 0.5
    user_options = {"preset": "paper", "scaling": "none", "epochs": 20, "random_state": 0}
    expected, options = numba_dnm.fit(X, y, **user_options), resolve(user_options)
    read, pickled, changed = fit_many([(prepare(Data.read(X, y, options), options), options)] * 3)
    content = pickle.dumps(pickled)
    assert X[7].tobytes() not in content
    changed.synapses = changed.synapses._replace(w=0 * changed.synapses.w)
    for model in (read, pickle.loads(content), changed):
        np.testing.assert_array_equal(model.feature_importances_, expected.feature_importances_)
    np.testing.assert_array_equal(read.reference, expected.reference)
    assert changed.reference is None
