"""Headers in fixed point, fed as their own comment says."""

import ctypes
import json
import re

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from tests.export import samples
from tests.export.runners import compile_c
from tests.export.test_encodings import large_sparse, new_visits, predictors

_WRAPPER = """
#include "m.h"
int32_t run(const REAL *x, uint16_t *proba) {
#ifdef M_N_CLASSES
    m_predict_proba(x, proba);
#endif
    (void)proba;
    return m_predict(x);
}
#ifdef HAS_CODES
int code(int place, const char *text) { return m_code(place, text); }
#endif
int self_test(void) { return m_self_test(); }
"""
_PARTS = {
    "weekday": lambda when: when.dt.day_of_week,
    "hour": lambda when: when.dt.hour,
    "day of year": lambda when: (
        when.dt.day_of_year - 1 + ((when.dt.month > 2) & ~when.dt.is_leap_year)
    ),
}


def run_whole(predictor, frame, folder):
    """Predictions, probabilities, and the frame that the integers stand for."""
    predictor.export(folder / "m.h", precision="int", self_test=True)
    header = (folder / "m.h").read_text(encoding="utf-8")
    code = re.sub(r"(?s)/\*.*?\*/|#include.*?\n|\"[^\n]*\"", "", header)
    assert not re.search(r"\b(float|double)\b| [/%] ", code.replace(" / 2;", ";"))
    real = re.search(r"m_predict\(const (\w+)_t", header)[1]
    flags = [f"-DREAL={real}_t", *["-DHAS_CODES"] * ("m_code" in header)]
    checks = "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"
    library = ctypes.CDLL(
        str(compile_c(folder, _WRAPPER, "-shared", "-fPIC", "-O1", *checks, *flags))
    )
    assert library.self_test() == 0
    slots, limits = re.findall(r'x\[(\d+)\]  ("[^"]*"):? ?(.*)', header), np.iinfo(real)
    x, meant = np.zeros((len(frame), len(slots)), real), frame.copy()
    for index, name, meaning in ((int(n), json.loads(name), m) for n, name, m in slots):
        if meaning.startswith(("a category", "only its gaps")):
            texts = frame[name].map(lambda cell: None if pd.isna(cell) else str(cell).encode())
            x[:, index] = [library.code(index, text) for text in texts]
        elif meaning != "not used":
            cells = frame[name] if name in frame else _PARTS[name[5:]](frame["when"])
            if meaning == "seconds from 1970":
                cells = (cells - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
            factor = float(times[1]) if (times := re.search(r"times (\S+)", meaning)) else 1
            limit = min(limits.max, 2**62)  # a float64 cannot hold the largest int64
            whole = np.rint(cells.astype(float) * factor).clip(-limit, limit)
            x[:, index] = whole.fillna(limits.min)
            if name in frame and frame[name].dtype == float:
                meant[name] = whole / factor
    proba = np.zeros((len(x), predictor.target.n_classes or 1), np.uint16)
    results = np.array([library.run(row.ctypes, p.ctypes) for row, p in zip(x, proba, strict=True)])
    if predictor.classes is not None:
        return predictor.classes[results], proba / 32768, meant
    less, factor = re.search(r"the prediction(?:, less (\S+),)? times (\S+)", header).groups()
    return float(less or 0) + results / float(factor), None, meant


def assert_close(model, frame, folder):
    predictions, probabilities, _ = run_whole(model, frame, folder)
    if model.classes is None:
        assert (
            np.quantile(np.abs(predictions - model.predict(frame)), 0.99)
            < 0.02 * model.target.scale
        )
    else:
        assert np.mean(predictions == model.predict(frame)) >= 0.99
        assert np.quantile(np.abs(probabilities - model.predict_proba(frame)), 0.99) < 0.02


def assert_exact(rules, frame, folder):
    predictions, probabilities, meant = run_whole(rules, frame, folder)
    if rules.classes is None:
        np.testing.assert_allclose(predictions, rules.predict(meant), 1e-14, 1e-12)
    else:
        np.testing.assert_array_equal(predictions, rules.predict(meant))
        np.testing.assert_allclose(probabilities, rules.predict_proba(meant), atol=0.005)


TASKS = [
    ("two", {}),
    ("two", {"positive": "ill", "threshold": 0.3}),
    ("many", {}),
    ("regression", {}),
]


@pytest.mark.parametrize(("task", "options"), [*TASKS, ("two", {"preset": "paper"})])
def test_models_agree(task, options, tmp_path):
    assert_close(samples.model(task, **options), samples.patients(1000, 2)[0], tmp_path)


@pytest.mark.parametrize(("task", "options"), TASKS)
def test_rules_are_exact_on_thresholds_ties_and_unknowns(task, options, tmp_path):
    frame, risk = samples.patients()
    learned = samples.model(task, **options).to_rules(frame, samples.labels_for(task, risk), 16)
    for name, rules in (("given", samples.rules(task, **options)), ("learned", learned)):
        (tmp_path / name).mkdir()
        assert_exact(rules, samples.new_patients(), tmp_path / name)


@pytest.mark.parametrize(("check", "which"), [(assert_close, 0), (assert_exact, 1)])
def test_lookups_and_calendar_parts(check, which, tmp_path):
    check(predictors(16)[which], new_visits(16), tmp_path)


def test_thousands_of_steep_dendrites(tmp_path):
    model, X = large_sparse()
    assert_close(model, X.round(3), tmp_path)


@pytest.mark.parametrize("task", ["two", "regression"])
@pytest.mark.parametrize("skew", samples.SKEWS)
def test_skewed_columns_agree_on_held_out_rows_as_reported(skew, task, tmp_path):
    model, X = samples.fit_skewed_model(skew, task), samples.make_skewed_table(skew, task, 1)[0]
    actual, expected = run_whole(model, X, tmp_path)[0], model.predict(X)
    if task == "regression":
        agreement = np.mean(np.abs(actual - expected) <= 0.01 * model.target.scale)
    else:
        agreement = np.mean(actual == expected)
    report = model.export(tmp_path / "m.h", precision="int", self_test=X)
    assert report.agreement == agreement >= 0.99


def test_rules_on_skewed_columns_are_exact_and_report_their_agreement(tmp_path):
    model = samples.fit_skewed_model("13 decades", "two")
    rules = model.to_rules(*samples.make_skewed_table("13 decades", "two"), 16)
    X = samples.make_skewed_table("13 decades", "two", 1)[0]
    assert_exact(rules, X, tmp_path)
    report = rules.export(tmp_path / "m.h", precision="int", self_test=X)
    assert report.precision.c_type == "int64_t" and report.agreement >= 0.99


def test_agreement_on_synthetic_rows_is_labelled(tmp_path):
    model, X = samples.model("two"), samples.patients(50, 2)[0]
    synthetic, given = (
        model.export(tmp_path / "m.h", precision="int", self_test=rows) for rows in (True, X)
    )
    assert synthetic.is_synthetic and "% of 1,000 synthetic rows" in str(synthetic)
    assert "Agreement on real rows was not measured" in str(synthetic)
    assert not given.is_synthetic and "not measured" not in str(given)


def test_a_column_beyond_64_bits_is_reported(tmp_path):
    z = np.random.default_rng(0).normal(size=(500, 1))
    model = numba_dnm.fit(10 ** (6 * z), z[:, 0] > 0, effort="fast", random_state=0)
    report = model.export(tmp_path / "m.h", precision="int")
    assert "even 64 bits are too few for the column 'x1'" in str(report)


def test_dates_after_2038_take_64_bits(tmp_path):
    X = pd.DataFrame({"when": pd.date_range("2030-01-01", periods=400, freq="241h", tz="UTC")})
    model = numba_dnm.fit(X, np.arange(400) > 350, effort="fast", random_state=0)
    assert model.export(tmp_path / "m.h", precision="int").precision.c_type == "int64_t"
    assert_close(model, X, tmp_path)


def test_the_header_names_each_integer_and_the_report_the_agreement(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"adc": rng.integers(0, 1024, 400), "volts": rng.normal(3, 0.2, 400).round(2)})
    y = 1e12 + X.adc + 1000 * X.volts
    model = numba_dnm.fit(X, y, random_state=0, n_jobs=1)
    report = model.export(tmp_path / "m.h", precision="int", self_test=X)
    header = (tmp_path / "m.h").read_text(encoding="utf-8")
    assert '"adc"\n' in header and '"volts": its value times 100\n' in header
    assert report.precision.c_type == "int16_t" and "100.0% of 400 given rows" in str(report)
    assert_close(model, X, tmp_path)
    wide = numba_dnm.fit(X.assign(adc=X.adc + 100_000), y, random_state=0, n_jobs=1)
    assert "16 bits are too few for the column 'adc'" in str(
        wide.export(tmp_path / "w.h", precision="int")
    )


def test_what_whole_numbers_cannot_do_is_refused(tmp_path):
    with pytest.raises(ValueError, match="only a C header"):
        samples.model("two").export(tmp_path / "m.onnx", precision="int")
    with pytest.raises(ValueError, match="scaling='robust'"):
        samples.model("two", scaling="none", learning_rate=0.005).export(
            tmp_path / "m.h", precision="int"
        )
    far = numba_dnm.fit(1e12 + np.arange(100.0)[:, None], np.arange(100) > 50, random_state=0)
    with pytest.raises(ValueError, match="cannot hold the column 'x1'"):
        far.export(tmp_path / "m.h", precision="int")
    assert not list(tmp_path.iterdir())
