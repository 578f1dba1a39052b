import io
import subprocess
import sys
from pathlib import Path

import pandas as pd

EXAMPLE = Path(__file__).parent.parent / "examples" / "file_to_rules.py"


def test_a_raw_file_becomes_rules_that_predict_new_rows(tmp_path):
    done = subprocess.run([sys.executable, EXAMPLE], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    predictions = pd.read_csv(io.StringIO(done.stdout.split("--why\n")[1]))
    new = pd.read_csv(tmp_path / "new.csv", sep=";", decimal=",")
    assert predictions.patient.tolist() == new.patient.tolist()
    assert (predictions == "ill").any(axis=1).equals((new.age > 61) & (new.smoker == "yes"))
