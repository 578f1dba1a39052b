"""Every test that takes the `kernels` fixture, again with the CUDA kernels under the simulator."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kernels.cases import HAS_NUMBA_CUDA, SIMULATED

KERNEL_TESTS = Path(__file__).parents[1]


@pytest.mark.skipif(not HAS_NUMBA_CUDA, reason="numba-cuda is not installed")
@pytest.mark.skipif(SIMULATED, reason="this run is the simulated one")
def test_cuda_kernels_pass_under_the_simulator():
    """In a process of its own, because Numba reads the switch once."""
    compiled_only = (
        KERNEL_TESTS / "cuda" / name for name in ("test_compiled.py", "test_threads.py")
    )
    chosen = ["-k", "[cuda or cuda]", *(f"--ignore={path}" for path in compiled_only)]
    options = [*chosen, "-q", "-x", "-p", "no:cacheprovider", "--tb=short", "--disable-warnings"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", KERNEL_TESTS, *options],
        env={**os.environ, "NUMBA_ENABLE_CUDASIM": "1", "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "skipped" not in result.stdout.splitlines()[-1]
