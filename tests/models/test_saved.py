"""Models and rules that release 0.1.0 saved keep the predictions that it gave."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from numba_dnm import load, predict

SAVED = Path(__file__).parents[1] / "saved"
KNOWN = pd.read_csv(SAVED / "customers.csv", dtype={"zone": str}, parse_dates=["day"])
NAMES = [kind + end for kind in ("regression", "classes", "file") for end in ("", "-rules")]


def first_output(predictor, rows):
    return predictor.outputs(rows).reshape(len(rows), -1)[:, 0]


@pytest.mark.parametrize("name", NAMES)
def test_in_python_and_after_saving_again(name, tmp_path):
    old = load(SAVED / f"{name}-1.dnm")
    old.save(tmp_path / "again.dnm")
    for predictor in (old, load(tmp_path / "again.dnm")):
        np.testing.assert_allclose(first_output(predictor, KNOWN), KNOWN[name], 1e-5, 1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_from_a_file(name, run):
    rows = "customers-written.csv" if name.startswith("file") else "customers.csv"
    done = run(predict, SAVED / f"{name}-1.dnm", SAVED / rows)
    found = pd.read_csv(io.StringIO(done.out))
    np.testing.assert_allclose(found.iloc[:, min(1, found.shape[1] - 1)], KNOWN[name], 1e-5, 1e-5)


def test_dates_that_were_categories():
    rows = pd.DataFrame({"month": pd.to_datetime(["2024-01-01", "2024-02-01", "2024-03-01"])})
    predictions = load(SAVED / "months-1.dnm").predict(rows.astype("category"))
    np.testing.assert_allclose(predictions, [1.49488, 9.49577, 4.50525], atol=1e-4)
