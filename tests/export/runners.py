"""Each format, run as its users would run it. A runner gives predictions and probabilities."""

import ctypes
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

STRICT = [
    "-Wall",
    "-Wextra",
    "-Wdouble-promotion",
    "-Wconversion",
    "-Wshadow",
    "-Werror",
    "-pedantic",
]

_WRAPPER = """
#include "exported.h"
#ifdef EXPORTED_N_CLASSES
void run(const REAL *x, double *out) {
    float proba[EXPORTED_N_CLASSES];
    exported_predict_proba(x, proba);
    out[0] = exported_predict(x);
    for (int c = 0; c < EXPORTED_N_CLASSES; c++) out[c + 1] = (double)proba[c];
}
const char *label(int number) { return exported_label(number); }
#else
void run(const REAL *x, double *out) { out[0] = (double)exported_predict(x); }
#endif
#ifdef HAS_TEXT
double code(int place, const char *text) { return (double)exported_code(place, text); }
#endif
const char *column(int place) { return exported_column(place); }
int self_test(void) { return exported_self_test(); }
"""

_SCRIPT = """
import json, sys
sys.path.insert(0, sys.argv[1])
import exported
rows = json.load(sys.stdin)
probabilities = list(map(exported.predict_proba, rows)) if hasattr(exported, "LABELS") else None
print(json.dumps([list(map(exported.predict, rows)), probabilities]))
"""


def compile_c(folder, source, *flags, compiler="gcc", standard="c99"):
    """Nothing but the C runtime is linked, so a call into libm fails."""
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    (folder / "main.c").write_text(source)
    line = [compiler, f"-std={standard}", *STRICT, *flags, "main.c", "-o", "built"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "built"


def is_text(column):
    return not pd.api.types.is_numeric_dtype(column)


def in_seconds(frame):
    """Dates as C and ONNX take them."""
    dates = frame.select_dtypes("datetimetz").items()
    return frame.assign(**{n: (d - pd.Timestamp(0, tz="UTC")).dt.total_seconds() for n, d in dates})


def run_c(predictor, frame, folder, **options):
    frame = in_seconds(frame)
    predictor.export(folder / "exported.h", self_test=True, **options)
    header = (folder / "exported.h").read_text(encoding="utf-8")
    real = "double" if "exported_predict(const double *x)" in header else "float"
    texts = [place for place, name in enumerate(frame) if is_text(frame[name])]
    defines = [f"-DREAL={real}", *["-DHAS_TEXT"] * bool(texts)]
    built = compile_c(folder, _WRAPPER, "-shared", "-fPIC", "-Wl,--no-undefined", "-O2", *defines)
    library = ctypes.CDLL(str(built))
    assert library.self_test() == 0
    library.column.restype = ctypes.c_char_p
    assert [library.column(place).decode() for place in range(frame.shape[1])] == list(frame)

    x = np.empty(frame.shape, np.float64 if real == "double" else np.float32)
    for place, name in enumerate(frame):
        cells = frame[name]
        if place in texts:
            library.code.restype = ctypes.c_double
            cells = [library.code(place, None if pd.isna(c) else c.encode()) for c in cells]
        x[:, place] = cells
    n_classes = predictor.target.n_classes
    results = np.empty((len(x), 1 + n_classes))
    for row, result in zip(x, results, strict=True):
        library.run(row.ctypes, result.ctypes)
    if not n_classes:
        return results[:, 0], None
    library.label.restype = ctypes.c_char_p
    labels = [library.label(number).decode() for number in range(n_classes)]
    assert labels == [str(label) for label in predictor.classes]
    return predictor.classes[results[:, 0].astype(int)], results[:, 1:]


def run_python(predictor, frame, folder):
    """In a process with no site packages."""
    predictor.export(folder / "exported.py")
    line = [sys.executable, "-I", "-S", "-W", "error", "-c", _SCRIPT, folder]
    rows = json.dumps(frame.to_dict("records"), default=str)
    done = subprocess.run(line, input=rows, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    predictions, probabilities = json.loads(done.stdout)
    return np.array(predictions), probabilities and np.array(probabilities)


def run_onnx(predictor, frame, folder, **options):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    path, frame = folder / "exported.onnx", in_seconds(frame)
    predictor.export(path, **options)
    onnx.checker.check_model(path, full_check=True)
    assert {node.domain for node in onnx.load(path).graph.node} <= {"", "ai.onnx.ml"}
    settings = runtime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = runtime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    feed = {}
    for port in session.get_inputs():
        cells = frame[json.loads(session.get_modelmeta().custom_metadata_map[port.name])]
        if port.name == "text":
            feed["text"] = cells.fillna("").to_numpy(object)
        else:
            feed["x"] = cells.to_numpy(np.float64 if "double" in port.type else np.float32)
    predictions, *probabilities = session.run(None, feed)
    return predictions, probabilities[0] if probabilities else None


RUNNERS = [run_c, run_python, run_onnx]


def assert_agrees(runner, predictor, frame, folder, **options):
    """Rules exactly, but for a float's rounding; models within 1e-4."""
    (folder := folder / predictor.kind).mkdir()  # a process loads a library's path only once
    predictions, probabilities = runner(predictor, frame, folder, **options)
    expected, is_rules = predictor.predict(frame), predictor.kind == "Rules"
    if predictor.classes is None and is_rules:
        with np.errstate(over="ignore"):
            is_float = (predictions == predictions.astype(np.float32)).all()
        assert (predictions == (expected.astype(np.float32) if is_float else expected)).all()
        assert np.abs(predictions - expected).max() < 10.0**predictor.exponent / 2
    elif predictor.classes is None:
        assert np.abs(predictions - expected).max() <= 1e-4 * predictor.target.scale
    else:
        wanted = predictor.predict_proba(frame)
        assert np.abs(probabilities - wanted).max() <= (1e-6 if is_rules else 1e-4)
        assert predictions.tolist() == expected.tolist()
