"""Choosing a device, with a stand-in for each state that a machine can be in."""

import importlib.util
import os
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numba
import pytest

from numba_dnm.kernels import devices

HUGE = 1e18


@pytest.fixture
def machine(monkeypatch):
    """A working install with a card, until a test breaks it."""
    nvvm = SimpleNamespace(is_available=lambda: True)
    cuda = SimpleNamespace(
        config=SimpleNamespace(ENABLE_CUDASIM=False),
        current_context=lambda: SimpleNamespace(get_memory_info=lambda: None),
        nvvm=nvvm,
        run_tiny_kernel=lambda: None,
    )
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name)
    monkeypatch.setitem(vars(numba), "cuda", cuda)
    monkeypatch.setitem(sys.modules, "numba.cuda.cudadrv", cuda)
    monkeypatch.setattr(devices, "backend", lambda _: cuda)
    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    devices._why_no_gpu.cache_clear()
    yield cuda
    devices._why_no_gpu.cache_clear()


def assert_no_gpu(message):
    assert devices.choose_device("auto", HUGE) == "cpu"
    with pytest.raises(ValueError, match=message):
        devices.choose_device("cuda", 1)


def no_driver():
    raise RuntimeError("Error at driver init: \n\nCUDA driver library cannot be found.\nMore")


def test_auto_takes_the_gpu_only_for_large_wide_jobs(machine):
    assert devices.choose_device("auto", HUGE, HUGE) == devices.GPU_FIRST
    assert devices.choose_device("auto", 1e8) == "cpu"
    assert devices.choose_device("auto", HUGE, step_work=480) == "cpu"


def test_auto_counts_the_cores_that_the_process_may_use(machine, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 256)
    for n_cores, expected in ((1, devices.GPU_FIRST), (64, "cpu")):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _, n=n_cores: range(n), raising=False)
        assert devices.choose_device("auto", 2e10) == expected


def test_a_card_that_runs_no_kernel_is_not_taken(machine):
    def too_old():
        raise RuntimeError("compute_70 is an unsupported option")

    machine.run_tiny_kernel = too_old
    assert_no_gpu(r"test kernel failed \(compute_70.*cuda12")


def test_a_named_device_is_taken_at_any_size(machine):
    assert devices.choose_device("cuda", 1) == "cuda"
    assert devices.choose_device("cpu", HUGE) == "cpu"


def test_auto_never_takes_the_simulator(machine):
    machine.config.ENABLE_CUDASIM = True
    assert devices.choose_device("auto", HUGE) == "cpu"
    assert devices.choose_device("cuda", 1) == "cuda"


@pytest.mark.parametrize(
    ("version", "cause"),
    [((3, 14), "is not installed:"), ((3, 15), r"has no build.*Python 3\.14,")],
)
def test_missing_package_is_named_with_its_install(machine, monkeypatch, version, cause):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.setattr(devices, "sys", SimpleNamespace(version_info=version))
    assert_no_gpu(rf'numba-cuda {cause} run pip install "\.\[cuda13\]"')


def test_broken_package_is_named(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "numba.cuda.cudadrv", None)
    assert_no_gpu(r"numba-cuda does not import \(.*cudadrv")


def test_missing_driver_is_named_in_one_line(machine):
    machine.current_context = no_driver
    assert_no_gpu(r"no working NVIDIA GPU.* \(CUDA driver library cannot be found\): check")


def test_missing_compiler_is_named(machine):
    machine.nvvm.is_available = lambda: False
    assert_no_gpu("NVVM, is missing: run pip install")


def test_forked_child_does_not_trust_its_parents_probe(machine, monkeypatch):
    assert devices.choose_device("auto", HUGE) == devices.GPU_FIRST
    machine.current_context = no_driver
    monkeypatch.setattr(os, "getpid", lambda parent=os.getpid(): parent + 1)  # noqa: B008
    assert_no_gpu("no working NVIDIA GPU")


def test_without_a_driver_library_auto_does_not_import_cuda(monkeypatch):
    monkeypatch.setattr(devices, "_has_driver", devices._has_driver.__wrapped__)
    monkeypatch.setattr(devices.ctypes, "CDLL", Mock(side_effect=OSError))
    monkeypatch.setattr(devices, "_why_no_gpu", Mock(side_effect=AssertionError))
    assert devices.choose_device("auto", HUGE) == "cpu"
    devices.ctypes.CDLL.side_effect = [OSError, "a library"]
    assert devices._has_driver()


def test_unknown_device_is_refused():
    with pytest.raises(ValueError, match="auto, cpu, cuda, not 'gpu'"):
        devices.choose_device("gpu", 1)


def test_small_job_imports_nothing():
    code = (
        "import sys; from numba_dnm.kernels import devices; before = set(sys.modules);"
        "assert devices.choose_device('auto', 1e9) == 'cpu'; assert set(sys.modules) == before"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
