import sys

import pytest

from numba_dnm.export import __main__ as export
from tests.export import samples


@pytest.fixture
def saved(tmp_path):
    samples.model("two").save(tmp_path / "m.dnm")
    return tmp_path / "m.dnm"


@pytest.mark.parametrize("make", [samples.model, samples.rules])
@pytest.mark.parametrize("suffix", [".h", ".py", ".onnx"])
def test_a_saved_file_exports_as_the_original(make, suffix, run, tmp_path):
    make("many").save(tmp_path / "m.dnm")
    make("many").export(out := tmp_path / f"m{suffix}")
    direct = out.read_bytes()
    out.unlink()
    result = run(export, tmp_path / "m.dnm", out)
    assert (result.status, result.err) == (0, "")
    assert result.out.splitlines()[0].endswith("on 6 of 7 columns; 4 classes.")
    assert ("bytes of flash" in result.out) == (suffix == ".h")
    assert out.read_bytes() == direct


def test_flags(saved, run, tmp_path):
    flags = ("--name", "Ward", "--precision", "double", "--self-test")
    assert "It takes double" in run(export, saved, tmp_path / "m.h", *flags).out
    header = (tmp_path / "m.h").read_text(encoding="utf-8")
    assert "Ward_predict(const double *x)" in header
    assert "Ward_self_test" in header


@pytest.mark.parametrize(
    ("out", "flags", "message"),
    [
        ("m.c", [], "end its name in .h, .py or .onnx"),
        ("m.h", ["--name", "a-b"], "no name for C"),
        ("m.py", ["--self-test"], "only a C header"),
        ("m.py", ["--precision", "float"], "always computes in double"),
    ],
)
def test_mistakes_leave_the_old_file(out, flags, message, saved, run, tmp_path):
    (tmp_path / out).write_text("old")
    result = run(export, saved, tmp_path / out, *flags)
    assert result.status == 2
    assert message in result.err
    assert (tmp_path / out).read_text() == "old"


def test_the_model_is_never_overwritten(saved, run):
    odd = saved.rename(saved.with_suffix(".h"))
    assert "is an input" in run(export, odd, odd).err


def test_onnx_names_its_extra(saved, run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert 'pip install ".[onnx]"' in run(export, saved, tmp_path / "m.onnx").err
    assert not (tmp_path / "m.onnx").exists()
