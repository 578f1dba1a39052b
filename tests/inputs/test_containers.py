"""A table means the same in any container, and in a file."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from numba_dnm import fit, read_table
from numba_dnm.inputs.scaling import fit_features
from numba_dnm.options import resolve
from numba_dnm.reading.for_training import Roles, read_training_file
from numba_dnm.reading.settings import Settings

N = 60


def times(rng):
    return pd.Series(pd.Timestamp(2021, 3, 1) + pd.to_timedelta(rng.integers(0, 9000, N), "h"))


def written(layout, numbers):
    return pd.Series([layout.format(number) for number in numbers], dtype=object)


COLUMNS = {
    "amount": lambda rng: rng.normal(50, 9, N).round(3),
    "count": lambda rng: rng.integers(0, 9, N),
    "truth": lambda rng: rng.random(N) < 0.4,
    "word": lambda rng: rng.choice(["Oslo", "OSLO ", "Köln", "köln", "Lyon"], N),
    "genotype": lambda rng: rng.choice(["AA", "Aa", "aa"], N),
    "padded": lambda rng: rng.choice(["01", "02", "10"], N),
    "long code": lambda rng: pd.array(2**60 + rng.integers(0, 3, N), "Int64"),
    "marked": lambda rng: np.where(
        rng.random(N) < 0.3, "?", rng.normal(size=N).round(2).astype(str)
    ),
    "marked word": lambda rng: rng.choice(["red", "blue", "N/A"], N),
    "price": lambda rng: written("${:,.2f}", rng.lognormal(7, 1, N)),
    "rupees": lambda rng: written("Rs{}", rng.integers(100, 9000, N)),
    "share": lambda rng: written("{}%", rng.integers(0, 100, N)),
    "time": times,
    "zoned": lambda rng: times(rng).dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo"),
    "iso text": lambda rng: times(rng).astype(str),
    "day text": lambda rng: times(rng).dt.strftime("%d/%m/%Y"),
    "wait": lambda rng: pd.to_timedelta(rng.integers(0, 10**6, N), "s"),
    "note": lambda rng: written("note {}", range(N)),
    "user_id": lambda rng: rng.permutation(N) + 100,
}


@settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    st.lists(st.sampled_from(list(COLUMNS)), min_size=3, max_size=6, unique=True),
    st.integers(0, 999),
)
def test_the_container_does_not_matter(tmp_path, names, seed):
    rng, y = np.random.default_rng(seed), np.arange(N) % 2
    frame = pd.DataFrame({name: COLUMNS[name](rng) for name in names})
    frame[names[0]] = frame[names[0]].convert_dtypes().mask(rng.random(N) < 0.2)
    model = fit(frame, y, epochs=0, random_state=0)
    expected, path = model.transform(frame), tmp_path / "rows.csv"
    frame.to_csv(path, index=False)
    containers = [
        frame.astype(object),
        frame.convert_dtypes(),
        pl.from_pandas(frame),
        read_table(path),
        frame.to_dict("records"),
    ]
    if "user_id" not in names:  # it takes the name to tell an id
        containers += [frame.to_numpy(object), frame.to_numpy(object).tolist()]
    for X in [*containers, *pickle.loads(pickle.dumps(containers))]:
        np.testing.assert_allclose(fit(X, y, epochs=0).transform(X), expected, atol=1e-6)
        np.testing.assert_allclose(model.transform(X), expected, atol=1e-6)
    for save, suffix in ((pd.DataFrame.to_csv, ".csv"), (pd.DataFrame.to_parquet, ".parquet")):
        save(frame.assign(y=y), path.with_suffix(suffix), index=False)
        data, _ = read_training_file(path.with_suffix(suffix), Settings(), Roles("y"), resolve({}))
        features = fit_features(data.table, "robust", 1)
        assert features.input_names == model.input_names
        for X in (data.table, frame):
            np.testing.assert_allclose(features.transform(X, "f4"), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["marked", "price", "rupees", "share", "iso text", "day text"])
def test_written_values_are_one_input(name):
    frame = pd.DataFrame({name: COLUMNS[name](np.random.default_rng(0))})
    assert fit(frame, np.arange(N) % 2, epochs=0).input_names[0] == name


def test_lists_of_text_need_no_extra():
    script = """
import sys
sys.modules.update(pandas=None, pyarrow=None, polars=None)
import numba_dnm
rows = [[f"{13 + n % 15}/03/2024", f"{n} kg", "ab"[n % 2]] for n in range(40)]
print(numba_dnm.fit(rows, [0, 1] * 20, epochs=0).input_names)
"""
    names = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert names.startswith("['x1', 'x2', ") and "x1 =" not in names and "x3 = b" in names
