import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import numba_dnm
from bench import embedded
from numba_dnm.export import c_neuron, describe
from tests.export import samples
from tests.export.runners import compile_c

needs_cross_compiler = pytest.mark.skipif(
    not shutil.which(embedded.CROSS_COMPILER), reason="arm-none-eabi-gcc is not installed"
)
SELF_TEST = '#include "m.h"\nint main(void) { return m_self_test(); }\n'


def header_of(predictor, folder, **options):
    predictor.export(folder / "m.h", **options)
    return (folder / "m.h").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("compiler", "standard", "flags"),
    [
        ("gcc", "c99", ["-O1", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]),
        ("gcc", "c99", ["-O3", "-ffast-math"]),
        ("g++", "c++11", ["-O0"]),
    ],
)
def test_many_models_share_a_program(compiler, standard, flags, tmp_path):
    names = ["two", "many", "regression"]
    for task in names:
        samples.model(task).export(tmp_path / f"{task}.h", self_test=True)
        samples.rules(task).export(tmp_path / f"{task} rules.h", self_test=True)
    stems = names + [f"{task} rules" for task in names]
    source = "".join(f'#include "{stem}.h"\n' for stem in stems * 2)
    calls = " || ".join(f"{stem.replace(' ', '_')}_self_test()" for stem in stems)
    source += f"int main(void) {{ return {calls}; }}\n"
    program = compile_c(tmp_path, source, *flags, compiler=compiler, standard=standard)
    assert subprocess.run([program]).returncode == 0


def test_two_models_of_one_name_do_not_compile(tmp_path):
    samples.model("two").export(tmp_path / "a.h", name="m")
    samples.model("many").export(tmp_path / "b.h", name="m")
    with pytest.raises(AssertionError, match="redefin"):
        compile_c(tmp_path, '#include "a.h"\n#include "b.h"\n', "-c")


@pytest.mark.parametrize("make", [samples.model, samples.rules])
@pytest.mark.parametrize("task", ["two", "regression"])
def test_the_self_test_notices_a_wrong_table(make, task, tmp_path):
    header = header_of(make(task), tmp_path, self_test=samples.new_patients()[:30])
    assert subprocess.run([compile_c(tmp_path, SELF_TEST)]).returncode == 0
    damaged, count = re.subn(r"(m_bias\[1\] = \{\s+)", r"\g<1>1 + ", header)
    assert count == 1
    (tmp_path / "m.h").write_text(damaged, encoding="utf-8")
    assert subprocess.run([compile_c(tmp_path, SELF_TEST)]).returncode > 20


def test_the_header_is_its_own_manual(tmp_path):
    header = header_of(samples.rules("two", positive="ill", threshold=0.3), tmp_path)
    manual = header[: header.index("*/")]
    for line in (
        'Class 0 is "ill".',
        "Class 0 is predicted where its probability is above 0.3.",
        'x[0]  "age"\n',
        '1  "Oslo"',
        'x[3]  "ward": a category, by its own number: -1, 0.1, 2, 10 or any other',
        'x[4]  "smoker": 1 for true',
        'x[5]  "constant": not used',
    ):
        assert line in manual
    assert "/* age > 61 */" in header
    assert "double" not in header
    assert "self_test" not in header


@pytest.mark.parametrize(
    ("stem", "name"), [("my-model.v2", "my_model_v2"), ("2nd", "model_2nd"), ("模型", "model")]
)
def test_any_file_name_gives_a_c_name(stem, name, tmp_path):
    samples.rules("two").export(tmp_path / f"{stem}.h")
    assert f"int {name}_predict(" in (tmp_path / f"{stem}.h").read_text(encoding="utf-8")


def test_only_what_varies_is_kept():
    model = samples.model("two", l1=0.0)
    w, theta, weights, _ = parameters = model.parameters.copy()
    w[0], weights[:, 1], theta[2, 0], w[:, samples.AGE] = 0, 0, 80, 0
    blueprint = describe(replace(model, parameters=parameters))
    n_varying_inputs = w.shape[1] - 2  # without age and the constant column
    assert blueprint.body.lengths.tolist() == [n_varying_inputs] * (len(w) - 3)
    assert [c.name for c in blueprint.columns if not c.used] == ["age", "constant"]


def test_synapses_are_packed_only_where_that_is_safe():
    model = samples.model("two")
    heavy = model.parameters._replace(soma_weights=1000 * model.soma_weights)
    assert c_neuron.pack(describe(model).body) is not None
    assert c_neuron.pack(describe(replace(model, parameters=heavy)).body) is None


def test_the_error_bound_holds():
    model, frame = samples.model("regression", scaling="minmax"), samples.new_patients()
    moved = replace(
        model, parameters=model.parameters._replace(theta=model.theta + 0.01 * (model.w != 0))
    )
    error = np.abs(moved.predict(frame) - model.predict(frame)).max() / model.target.scale
    neuron = describe(model).body
    assert 0 < error <= neuron.worst_error(0 * neuron.slopes, 0.01 * model.k) < 50 * error


@needs_cross_compiler
def test_sonar_fits_a_cortex_m4(tmp_path):
    X, y = numba_dnm.datasets.load("sonar")
    model = numba_dnm.fit(X, y, max_synapses=1500, random_state=0, n_jobs=1)
    both_functions = """#include "m.h"
        float proba[2];
        int classify(const float *x) { m_predict_proba(x, proba); return m_predict(x); }"""
    for predictor, flash in ((model, 24 * 1024), (model.to_rules(X, y), 1024)):
        predictor.export(tmp_path / "m.h")
        footprint = embedded.footprint(both_functions, tmp_path)
        assert 100 < footprint.flash < flash
        assert 0 < footprint.stack < 1024
        calls = subprocess.check_output(["arm-none-eabi-nm", "-u", tmp_path / "model.o"])
        assert calls == b""
