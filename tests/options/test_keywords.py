import subprocess
import sys
import typing
from pathlib import Path

import pytest

import numba_dnm
from numba_dnm.options import SPECS
from numba_dnm.options.keywords import FitOptions

HINTS = typing.get_type_hints(FitOptions)
PROGRAM = """import numba_dnm
X, y = numba_dnm.datasets.load("sonar")
model = numba_dnm.fit(X, y, learning_rate=1, epochs=None, preset="paper", dtype="float64")
numba_dnm.DNMClassifier(threshold=0.3, class_weight={0: 2.0}).fit(X, y).predict_proba(X)
numba_dnm.fit(X, y, **numba_dnm.tune(X, y, n_trials=2, k=3).best_options)
numba_dnm.fit(X, y, lerning_rate=1)  # refused
numba_dnm.fit(X, y, epochs="many")  # refused
numba_dnm.fit(X, y, preset="papre")  # refused
numba_dnm.tune(X, y, lerning_rate=1)  # refused
numba_dnm.DNMClassifier(lerning_rate=1)  # refused
numba_dnm.DNMRegressor(threshold=0.3)  # refused
model.predcit(X)  # refused
numba_dnm.fitt(X, y)  # refused
"""


def test_every_option_is_a_keyword_of_its_type_or_none():
    assert HINTS.keys() == SPECS.keys()
    for name, spec in SPECS.items():
        kinds = typing.get_args(HINTS[name])
        assert type(None) in kinds, name
        if spec.kind in (int, float, bool):
            assert spec.kind in kinds, name
        if spec.choices and typing.get_origin(kinds[0]) is typing.Literal:
            assert set(typing.get_args(kinds[0])) == set(spec.choices), name


def test_help_lists_every_option():
    assert all(f"- `{name}`: " in numba_dnm.fit.__doc__ for name in SPECS)


def test_mypy_refuses_mistakes_and_nothing_else(tmp_path):
    pytest.importorskip("mypy")
    (program := tmp_path / "program.py").write_text(PROGRAM)
    line = [sys.executable, "-m", "mypy", program]
    root = Path(__file__).parents[2]
    printed = subprocess.run(line, cwd=root, capture_output=True, text=True).stdout
    errors = [e.split(":") for e in printed.splitlines() if ": error:" in e]
    refused = {int(number) for file, number, *_ in errors if file.endswith("program.py")}
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert refused == {number for number, text in lines if text.endswith("# refused")}, printed
