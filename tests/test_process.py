"""What only a whole process can show: threads, forks, Ctrl-C, imports and odd installs."""

import importlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import numba_dnm

SETUP = """
import numpy as np, numba_dnm
rng = np.random.default_rng(0)
X, y = rng.random((4000, 40)), rng.integers(2, size=4000)
def weights(_=None, epochs=10):
    return numba_dnm.fit(X, y, preset="paper", epochs=epochs, random_state=0).w
"""


def python(code, cwd=None, **environment):
    line = [sys.executable, "-c", code]
    done = subprocess.run(
        line, env=os.environ | environment, cwd=cwd, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("layer", ["workqueue", "omp", "tbb"])
def test_threads_and_forks_under_each_threading_layer(layer):
    module = layer if layer == "workqueue" else f"{layer}pool"
    libraries = os.pathsep.join([f"{sys.prefix}/lib", os.environ.get("LD_LIBRARY_PATH", "")])
    code = f"""
import concurrent.futures, multiprocessing, sys
try:
    import numba.np.ufunc.{module}
except ImportError:
    sys.exit(print("absent"))
{SETUP}
first = weights()
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    results = list(pool.map(weights, range(8)))
with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
    results += pool.map(weights, range(2))
print(numba.threading_layer(), all((w == first).all() for w in results))
"""
    out = python(
        code, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS="2", LD_LIBRARY_PATH=libraries
    )
    if out == "absent\n":
        pytest.skip(f"the {layer} library is not installed")
    assert out.split()[-2:] == [layer, "True"]


def test_ctrl_c_stops_a_long_fit():
    code = f"""{SETUP}
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
weights()
print(flush=True)
numba_dnm.fit(X, y, preset="paper", init="open", epochs=10**6, revive=False)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as process:
        process.stdout.readline()
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        try:
            assert (
                "KeyboardInterrupt" in process.communicate(timeout=20)[1]
            )  # the fit takes minutes
        finally:
            process.kill()


def test_the_main_command_needs_no_extra_and_no_writable_folder(tmp_path):
    package = Path(numba_dnm.__file__).parent
    copy = shutil.copytree(package, tmp_path / "numba_dnm", ignore=lambda *_: ["__pycache__"])
    shutil.copytree(package.parent / "data", copy / "data")
    for folder in [copy, *(path for path in copy.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()  # blocks the cache folder even for root
    code = """
import runpy, sys
sys.modules.update(dict.fromkeys("pandas sklearn scipy optuna matplotlib onnx dask".split()))
sys.argv[1:] = ["--dataset", "sonar", "--runs", "2"]
runpy.run_module("numba_dnm.train", run_name="__main__")
"""
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    assert "Reviving acted" in python(code, cwd=tmp_path, PYTHONPATH="", **nowhere)
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux file modes and setpriv")
@pytest.mark.parametrize(
    ("build_cache", "run_cache"),
    [("", ""), ("", "writable"), ("install/cache", "install/cache")],
    ids=["in the package", "beside a writable cache", "in NUMBA_CACHE_DIR"],
)
def test_read_only_cache_is_loaded(tmp_path, build_cache, run_cache):
    install = tmp_path / "install"
    package = Path(numba_dnm.__file__).parent
    shutil.copytree(package, install / "numba_dnm", ignore=lambda *_: ["__pycache__"])
    (install / "module.py").write_text(
        "from numba_dnm.kernels.cpu.compiling import kernel\n"
        "@kernel\ndef double(x):\n    return 2 * x\n"
    )
    # The build compiles for int only, so the float call also tests a miss on a read-only cache.
    code = "from module import double; print({}, sum(double.stats.cache_hits.values()))"

    def run_python(calls, cache, prefix=()):
        environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(install))
        environment |= {"PYTHONPATH": "", "NUMBA_CACHE_DIR": cache and str(tmp_path / cache)}
        line = [*prefix, sys.executable, "-c", code.format(calls)]
        return subprocess.check_output(line, env=environment, cwd=install, text=True, timeout=240)

    # root ignores file modes unless the child process drops CAP_DAC_OVERRIDE.
    prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("setpriv is not installed")
    assert run_python("double(2)", build_cache) == "4 0\n"
    paths = {install, *install.rglob("*")}
    for path in paths:
        path.chmod(0o555)
    try:
        output = run_python("double(2), double(0.5)", run_cache, prefix * (os.geteuid() == 0))
    finally:
        for path in paths:
            path.chmod(0o755)
    assert output == "4 1.0 1\n"
    assert {install, *install.rglob("*")} == paths


def test_importing_loads_nothing_heavy():
    assert python("import sys, numba_dnm; print('numba' in sys.modules)") == "False\n"


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "numba_dnm.estimators", raising=False)
    with pytest.raises(ImportError, match=r'pip install "\.\[sklearn\]"'):
        importlib.import_module("numba_dnm.estimators")
