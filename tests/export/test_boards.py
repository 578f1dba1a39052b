"""Headers on a simulated ATmega328P and Cortex-M0."""

import functools
import shutil

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from bench import boards
from tests.export import samples
from tests.export.runners import STRICT, assert_agrees, run_c, run_onnx

AS_ARDUINO = ["-xc++", "-std=gnu++11", "-Wall", "-Wextra", "-Werror"]
SELF_TEST = '#include "m.h"\nint32_t job(int row) { return row + m_self_test(); }\n'


@pytest.fixture(params=[boards.AVR, boards.CORTEX_M0], ids=lambda board: board.name)
def board(request):
    for tool in (request.param.tools + "gcc", request.param.simulator[0]):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
    return request.param


@functools.cache
def predictor(case):
    if case.startswith("default"):
        X, y = numba_dnm.datasets.load("vertebral")
        model = numba_dnm.fit(X, y, random_state=0, n_jobs=1)
        return model.to_rules(X, y) if case.endswith("rules") else model
    task, *rest = case.split()
    return samples.rules(task) if rest else samples.model(task)


CASES = ["default", "default rules", "many", "many rules", "regression", "regression rules"]


@pytest.mark.parametrize("precision", ["auto", "int"])
@pytest.mark.parametrize("case", CASES)
def test_the_self_test_passes_in_flash_and_the_size_is_as_printed(board, case, precision, tmp_path):
    report = predictor(case).export(tmp_path / "m.h", precision=precision, self_test=True)
    assert boards.link(board, SELF_TEST, tmp_path, flags=["-std=c99", *STRICT]).static_ram == 0
    assert boards.simulate(board, tmp_path)[0] == [0]
    linked = boards.link(board, boards.predicting_job("m", report.precision.c_type), tmp_path)
    assert report.footprints[board.name].flash == pytest.approx(linked.flash, rel=0.15)
    if precision == "int":
        symbols = boards._run(tmp_path, board.tools + "nm", "firmware")
        assert not any(word in symbols for word in ("div", "sf3", "sf2", "aeabi_f", "aeabi_d"))


@pytest.mark.parametrize("task", ["two", "regression"])
@pytest.mark.parametrize("as_rules", [False, True])
def test_64_bit_columns_pass_the_self_test_at_the_printed_size(board, task, as_rules, tmp_path):
    X, y = samples.make_skewed_table("13 decades", task)
    model = samples.fit_skewed_model("13 decades", task, max_synapses=100)
    exported = model.to_rules(X, y, 16) if as_rules else model
    report = exported.export(tmp_path / "m.h", precision="int", self_test=X[:40])
    assert report.precision.c_type == "int64_t"
    assert boards.link(board, SELF_TEST, tmp_path, flags=["-std=c99", *STRICT]).static_ram == 0
    assert boards.simulate(board, tmp_path)[0] == [0]
    linked = boards.link(board, boards.predicting_job("m", "int64_t"), tmp_path)
    assert report.footprints[board.name].flash == pytest.approx(linked.flash, rel=0.15)


def test_the_self_test_can_fail_on_a_board(board, tmp_path):
    predictor("default").export(tmp_path / "m.h", precision="int", self_test=True)
    header = (tmp_path / "m.h").read_text().replace("m_bias[1] = {", "m_bias[1] = {1 +")
    (tmp_path / "m.h").write_text(header)
    boards.link(board, SELF_TEST, tmp_path)
    assert boards.simulate(board, tmp_path)[0] == [12]


@pytest.mark.parametrize("board", [boards.AVR], indirect=True)
@pytest.mark.parametrize("precision", ["auto", "int"])
def test_an_arduino_sketch_keeps_its_texts_in_flash(board, precision, tmp_path):
    model = samples.model("many")
    model.export(tmp_path / "m.h", precision=precision, self_test=True)
    source = r"""#include "m.h"
        extern "C" int32_t job(int row) {
            char text[24];
            strcpy_P(text, PSTR(" \305\201\303\223d\305\272\t"));
            if (row < 2) return row ? (int32_t)m_code(2, text) : m_self_test();
            return row == 2 ? pgm_read_byte(m_label(3)) : (int32_t)strlen_P(m_column(5));
        }"""
    assert boards.link(board, source, tmp_path, 4, AS_ARDUINO).static_ram == 0
    expected = [0, model.features.levels[2].index("Łódź"), ord("t"), len("constant")]
    assert boards.simulate(board, tmp_path)[0] == expected


@pytest.mark.parametrize("board", [boards.AVR], indirect=True)
def test_a_compiler_without_double_says_what_to_do(board, tmp_path):
    predictor("default").export(tmp_path / "m.h", precision="double", self_test=True)
    with pytest.raises(RuntimeError, match="Export again with --precision int"):
        boards.link(board, SELF_TEST, tmp_path)


@pytest.mark.parametrize("runner", [run_c, run_onnx])
def test_sensor_data_needs_no_double(runner, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"pascals": rng.normal(101_325, 300, 500), "latitude": rng.normal(59.91, 0.02, 500)}
    )
    y = (X.pascals > 101_400) ^ (X.latitude > 59.9)
    model = numba_dnm.fit(X, y, random_state=0, n_jobs=1)
    for each in (model, model.to_rules(X, y)):
        assert each.export(tmp_path / "m.h").precision.c_type == "float"
        assert_agrees(runner, each, X.astype("f4").astype(float), tmp_path)
    pressure = numba_dnm.fit(X[["latitude"]], X.pascals, random_state=0, n_jobs=1)
    assert pressure.export(tmp_path / "m.h").precision.c_type == "float"
