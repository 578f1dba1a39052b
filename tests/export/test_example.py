import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "embed.py"
WITHOUT_EXTRAS = """
import runpy, sys
for name in "pandas pyarrow sklearn scipy matplotlib optuna onnx dask".split():
    sys.modules[name] = None
runpy.run_path(sys.argv[1], run_name="__main__")
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_the_example_runs_on_a_plain_install():
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_EXTRAS, EXAMPLE], text=True)
    places, labels, shares = zip(*map(str.split, printed.splitlines()), strict=True)
    assert places == ("library:", "C:", "Python:")
    assert set(labels) == {"AB"}
    assert list(map(float, shares)) == pytest.approx([float(shares[0])] * 3, abs=0.0011)
