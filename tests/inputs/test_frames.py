"""pandas, Polars and pyarrow frames are read alike, and an ordered category is ordinal."""

import datetime
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import numba_dnm
from numba_dnm.inputs.targets import fit_target
from numba_dnm.options import resolve
from tests.export.runners import RUNNERS, assert_agrees

GRADES = ["poor", "fair", "good", "great", "best"]


def to_polars(frame):
    """Convert to Polars, with an Enum for each ordered category."""
    ordered = [name for name in frame.select_dtypes("category") if frame[name].cat.ordered]
    return pl.from_pandas(frame).cast({n: pl.Enum(list(frame[n].cat.categories)) for n in ordered})


def to_chunked_arrow(frame):
    table = pa.Table.from_pandas(frame)
    return pa.Table.from_batches(table.to_batches(max_chunksize=97), table.schema)


CONVERTERS = {
    "pandas": pd.DataFrame,
    "pandas on Arrow": lambda X: pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": to_polars,
    "Table": pa.Table.from_pandas,
    "chunked Table": to_chunked_arrow,
    "Table from Polars": lambda X: pa.table(to_polars(X)),
    "RecordBatch": pa.RecordBatch.from_pandas,
}
each_library = pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)


def make_frame(row_count):
    rng = np.random.default_rng(0)
    times = pd.Series(pd.Timestamp(2024, 1, 1) + pd.to_timedelta(rng.permutation(row_count), "D"))
    frame = pd.DataFrame(
        {
            "float": rng.normal(size=row_count).astype("f4"),
            "integer": pd.array(rng.integers(9, size=row_count), "Int16"),
            "long code": pd.array(2**60 + rng.integers(3, size=row_count), "Int64"),
            "boolean": pd.array(rng.random(row_count) < 0.5, "boolean"),
            "text": rng.choice(["Oslo", "Rome", "Bern"], row_count),
            "category": pd.Categorical(rng.choice(["NA", "eu", "EU"], row_count)),
            "grade": pd.Categorical(rng.choice(GRADES, row_count), GRADES, ordered=True),
            "time": times,
            "zoned": times.dt.tz_localize("UTC").dt.tz_convert("America/New_York"),
            "date": times.dt.date,
            "clock": [datetime.time(n % 24) for n in range(row_count)],
            "duration": times - times[0],
            "decimal": [decimal.Decimal(n) / 4 for n in range(row_count)],
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.1)


@each_library
@pytest.mark.parametrize("row_count", [100, 700])
def test_each_library_gives_the_same_inputs(convert, row_count):
    frame, y = make_frame(row_count), np.arange(row_count) % 2
    reference, model = (numba_dnm.fit(X, y, epochs=0) for X in (frame, convert(frame)))
    expected = reference.transform(frame)
    assert model.input_names == reference.input_names
    np.testing.assert_allclose(model.transform(frame), expected, atol=1e-6)
    for rows in (slice(None), slice(1), slice(5, 8), slice(0)):
        reordered = convert(frame.iloc[rows, ::-1].assign(extra=1))
        np.testing.assert_allclose(reference.transform(reordered), expected[rows], atol=1e-6)


@each_library
def test_numeric_columns_are_matched_by_name(convert):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "c"])
    X = X.set_axis(X.index[::-1].to_numpy() ** 2)  # pyarrow stores such an index as a column
    model = numba_dnm.fit(convert(X), (3 * X.a - X.b).to_numpy(), epochs=3, random_state=0)
    assert model.feature_names == ["a", "b", "c"]
    np.testing.assert_array_equal(model.predict(convert(X[["c", "b", "a"]])), model.predict(X))
    with pytest.raises(ValueError, match="missing: 'a'"):
        model.predict(convert(X.rename(columns={"a": "z"})))


def test_arrow_periods_and_intervals_match_those_of_pandas():
    months = pd.period_range("2020-01", periods=60, freq="M")
    X = pd.DataFrame({"month": months, "band": pd.cut(np.arange(60) % 12, 4)})
    model = numba_dnm.fit(X, np.arange(60) % 2, epochs=0)
    for rows in (X, X[:1]):
        np.testing.assert_array_equal(model.transform(pa.table(rows)), model.transform(rows))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pl.LazyFrame({"a": [1, 2]}), "lazy frame"),
        (pa.table([[1, 2], [3, 4]], ["a", "a"]), "two columns are named"),
        (pa.table({"a": [[1], [2]]}), "column 'a'.*List"),
    ],
)
def test_unusable_frames_are_refused(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        numba_dnm.fit(X, [0, 1])


def test_arrays_do_not_import_narwhals():
    script = """
import sys, numpy as np, numba_dnm
X = np.arange(40.0).reshape(20, 2)
numba_dnm.fit(X, X[:, 0] > 9, epochs=0).predict(X.tolist())
print("narwhals" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize(
    "convert",
    [
        pd.Categorical,
        lambda y: pl.Series(y, dtype=pl.Categorical),
        lambda y: pa.chunked_array([y]).dictionary_encode(),
    ],
)
def test_categorical_target_is_a_classification(convert):
    labels = [str(10 * n) for n in range(30) for _ in range(1 + n)]
    assert fit_target(convert(labels), resolve({}))[0].n_classes == 30
    with pytest.raises(ValueError, match="missing"):
        fit_target(convert([*labels, None]), resolve({}))


def make_grades(codes, levels=GRADES):
    return pd.DataFrame({"grade": pd.Categorical.from_codes(codes, levels, ordered=True)})


@each_library
@pytest.mark.parametrize("scaling", ["robust", "minmax", "none"])
def test_ordered_category_is_encoded_like_its_ranks(convert, scaling):
    codes, y = np.random.default_rng(0).choice([0, 1, 3, 4], 200), np.arange(200) % 2
    model = numba_dnm.fit(convert(make_grades(codes)), y, epochs=0, scaling=scaling)
    reference = numba_dnm.fit(codes[:, None], y, epochs=0, scaling=scaling)
    assert model.input_names == ["grade"]
    actual = model.transform(pd.DataFrame({"grade": [*GRADES, None]}))
    expected = reference.transform(np.array([0, 1, 2, 3, 4, np.nan])[:, None])
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize("level_count", [5, 20])
@pytest.mark.parametrize("direction", [1, -1])
def test_ordered_category_takes_a_monotone_constraint(level_count, direction, tmp_path):
    rng = np.random.default_rng(0)
    levels = [f"level {n}" for n in rng.permutation(level_count)]
    codes = rng.integers(level_count, size=600)
    X = make_grades(codes, levels).assign(x=rng.normal(size=600))
    y = direction * (4 * codes / level_count - 2 * (codes == 2)) + X.x + rng.normal(size=600) / 3
    model = numba_dnm.fit(X, y, monotone={"grade": direction}, effort="fast", random_state=0)
    model.save(tmp_path / "model")
    grid = make_grades(np.tile(np.arange(level_count), 3), levels)
    grid["x"] = np.repeat([-1.0, 0, 1], level_count)
    for predictor in (numba_dnm.load(tmp_path / "model"), model.to_rules(X, y)):
        predictions = direction * predictor.predict(grid).reshape(3, level_count)
        assert (np.diff(predictions) >= -1e-5).all()
        assert (predictions[:, -1] - predictions[:, 0] > 2).all()


def test_unordered_category_refuses_a_monotone_constraint():
    X = pd.DataFrame({"grade": pd.Categorical(GRADES * 10)})
    with pytest.raises(ValueError, match="'grade' holds unordered categories"):
        numba_dnm.fit(X, np.arange(50) / 7, monotone={"grade": 1})


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.filterwarnings("ignore:X has")
def test_ordered_category_is_exported(runner, tmp_path):
    codes = np.arange(300) % 5
    X = make_grades(codes).assign(x=np.arange(300) % 7 / 7)
    y = codes + X.x
    model = numba_dnm.fit(X, y, effort="fast", random_state=0)
    rows = pd.DataFrame({"grade": [*GRADES, "GOOD", "unseen", None], "x": 0.5})
    for predictor in (model, model.to_rules(X, y)):
        assert_agrees(runner, predictor, rows, tmp_path)


@pytest.mark.parametrize("estimator", [numba_dnm.DNMClassifier, numba_dnm.DNMRegressor])
@pytest.mark.filterwarnings("error")
def test_feature_names_in_needs_string_labels(estimator):
    values = np.random.default_rng(0).normal(size=(50, 2))
    named, y, model = (
        pd.DataFrame(values, columns=["a", "b"]),
        values[:, 0] > 0,
        estimator(epochs=2),
    )
    for convert in CONVERTERS.values():
        assert model.fit(convert(named), y).feature_names_in_.tolist() == ["a", "b"]
    for labels in ([0, 1], [0, "b"]):
        X = named.set_axis(labels, axis=1)
        assert not hasattr(model.fit(X, y), "feature_names_in_")
        np.testing.assert_array_equal(model.predict(values), model.predict(X))
