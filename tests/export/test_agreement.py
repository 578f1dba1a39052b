"""Every format gives the library's answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from numba_dnm.rules import Condition, Rules, to_circuit
from tests.export import samples
from tests.export.runners import RUNNERS, assert_agrees, run_c, run_onnx

each_format = pytest.mark.parametrize("runner", RUNNERS)
MODELS = {
    "two classes": ("two", {}),
    "own cut-off": ("two", {"positive": "ill", "threshold": 0.3}),
    "many classes": ("many", {}),
    "regression": ("regression", {}),
    "paper": ("two", {"preset": "paper"}),
    "unscaled": ("two", {"scaling": "none", "learning_rate": 0.005}),
    "float64": ("many", {"dtype": "float64", "scaling": "minmax"}),
}


def quick_fit(frame, y, **options):
    return numba_dnm.fit(frame, y, n_dendrites=4, epochs=60, random_state=0, n_jobs=1, **options)


@each_format
@pytest.mark.parametrize("case", MODELS)
def test_models(runner, case, tmp_path):
    task, options = MODELS[case]
    model, frame = samples.model(task, **options), samples.new_patients()
    assert len(set(model.predict(frame))) > 1
    assert_agrees(runner, model, frame, tmp_path)


@each_format
@pytest.mark.parametrize("case", list(MODELS)[:4])
def test_rules_with_every_condition_and_ties(runner, case, tmp_path):
    task, options = MODELS[case]
    assert_agrees(runner, samples.rules(task, **options), samples.new_patients(), tmp_path)


@each_format
@pytest.mark.parametrize("task", ["two", "many", "regression"])
def test_learned_rules_on_their_thresholds(runner, task, tmp_path):
    frame, risk = samples.patients()
    rules = samples.model(task).to_rules(frame, samples.labels_for(task, risk), 12)
    new = samples.new_patients()
    cuts = [c for rule in rules.conditions for c in rule if c.column in (samples.AGE, samples.DOSE)]
    assert cuts
    for number, cut in enumerate(cuts):
        new.iloc[20 + number :: 2 * len(cuts), cut.column] = cut.value
    assert_agrees(runner, rules, new, tmp_path)


@each_format
def test_the_papers_circuit(runner, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
    y = (frame.a > 0.4) & (frame.b < 0.7)
    circuit = to_circuit(numba_dnm.fit(frame, y, preset="paper", random_state=0), frame, y)
    assert len(set(circuit.predict(frame))) == 2
    assert_agrees(runner, circuit, frame, tmp_path)


@each_format
@pytest.mark.parametrize("preset", ["paper", "tabular"])
def test_sonar_as_it_comes(runner, preset, tmp_path):
    X, y = numba_dnm.datasets.load("sonar")
    model = numba_dnm.fit(X[::2], y[::2], preset=preset, random_state=0, n_jobs=1)
    assert_agrees(runner, model, pd.DataFrame(X, columns=model.feature_names), tmp_path)


@pytest.mark.parametrize("runner", [run_c, run_onnx])
@pytest.mark.parametrize("make", [samples.model, samples.rules])
def test_double_on_request(runner, make, tmp_path):
    frame = samples.new_patients()
    frame.loc[20:60, "dose"] = float(np.float32(0.1))  # above 0.1, but it counts as 0.1
    assert_agrees(runner, make("many"), frame, tmp_path, precision="double")


@each_format
@pytest.mark.parametrize(
    ("start", "step", "real"),
    [(1.7e9, 1, "double"), (0, 1e-6, "float"), (0, 1e60, "double"), (0, 1e-60, "double")],
)
def test_double_only_where_a_column_needs_it(runner, start, step, real, tmp_path):
    frame = pd.DataFrame({"time": start + step * np.arange(200.0)})
    model = quick_fit(frame, np.arange(200) > 77)
    cut = Condition(0, ">", float(f"{start + 77 * step:.12g}"))
    rules = Rules(model.features, model.target, [(cut,)], np.array([[2]]), np.array([-1]), 0)
    for predictor in (model, rules):
        assert_agrees(runner, predictor, frame, tmp_path)
        predictor.export(tmp_path / "m.h")
        header = (tmp_path / "m.h").read_text()
        assert f"m_predict(const {real} *x)" in header
        assert ("too coarse for the column 'time'" in header) == (real == "double")


@each_format
def test_a_target_far_from_zero(runner, tmp_path):
    frame = pd.DataFrame({"x": np.linspace(0, 1, 100)})
    model = quick_fit(frame, 1e9 + frame.x)
    for predictor in (model, model.to_rules(frame, 1e9 + frame.x, 6)):
        assert_agrees(runner, predictor, frame, tmp_path)


@each_format
def test_categories_with_long_numbers(runner, tmp_path):
    frame = pd.DataFrame({"shop": 10**9 + np.arange(90) % 3})
    model = quick_fit(frame, np.arange(90) % 3, categorical=["shop"])
    assert_agrees(runner, model, frame + np.arange(90)[:, None] // 60, tmp_path)


@each_format
def test_only_text(runner, tmp_path):
    frame = pd.DataFrame({"code": ["1", "01", "1.0"] * 20})
    assert_agrees(runner, quick_fit(frame, [0.5, 1.5, 9.25] * 20), frame, tmp_path)


@each_format
@pytest.mark.parametrize("task", ["two", "many", "regression"])
def test_predictors_that_never_vary(runner, task, tmp_path):
    model, rules = samples.model(task), samples.rules(task)
    flat = replace(model, parameters=model.parameters._replace(w=0 * model.w))
    for predictor in (flat, replace(rules, conditions=[], points=rules.points[:, :0])):
        assert_agrees(runner, predictor, samples.new_patients(), tmp_path)


@each_format
def test_steep_synapses_that_overflow(runner, tmp_path):
    model = samples.model("two", preset="paper")
    steep = model.parameters._replace(w=400 * model.w, theta=400 * model.theta)
    assert_agrees(runner, replace(model, parameters=steep), samples.new_patients(), tmp_path)


@each_format
def test_more_inputs_and_synapses_than_small_types_hold(runner, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(12, 300))).add_prefix("x")
    model = numba_dnm.fit(frame, np.arange(12) % 2, n_dendrites=230, epochs=0, random_state=0)
    weights = rng.normal(size=model.soma_weights.shape).astype(np.float32)
    model = replace(model, parameters=model.parameters._replace(soma_weights=weights))
    assert np.count_nonzero(model.w) > 65536
    assert_agrees(runner, model, frame, tmp_path)


@each_format
def test_names_and_labels_stay_text(runner, tmp_path):
    awkward = ["*/ int x; /*", "\"\"\"'''", "a\nb\r", "end\\", "??/", "$name ${x}", "\u202e é 😀"]
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice([*awkward, "x" * 5000], 140) for name in awkward})
    model = quick_fit(frame, pd.Series(awkward * 20, name="*/ \\"), l1=0.0)
    conditions = [(Condition(place, "=", place),) for place in range(7)]
    rules = Rules(
        model.features, model.target, conditions, np.eye(7, dtype=int), np.zeros(7, int), 0
    )
    for predictor in (model, rules):
        assert_agrees(runner, predictor, frame, tmp_path)


@each_format
@pytest.mark.parametrize("unit", [1e-60, 1e60])
@pytest.mark.parametrize("options", [{}, {"scaling": "minmax"}, {"preset": "paper"}])
def test_units_beyond_a_float(runner, unit, options, tmp_path):
    frame = pd.DataFrame({"x": unit * np.linspace(3, 4, 100)})
    model = quick_fit(frame, 2 * frame.x, **options)
    for predictor in (model, model.to_rules(frame, 2 * frame.x, 6)):
        assert_agrees(runner, predictor, frame, tmp_path)
