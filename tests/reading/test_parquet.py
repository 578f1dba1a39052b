"""pandas' own dtypes in Parquet files."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from numba_dnm import fit, load, predict, read_table, train


@pytest.mark.parametrize("freq", ["Y", "Q", "Q-MAR", "M", "W", "D", "h", "15min"])
def test_periods_are_their_start_times(tmp_path, freq):
    periods = pd.period_range("2020-01-06", periods=6, freq=freq)
    frame = pd.DataFrame({"end": periods.where(np.arange(6) != 2)}, periods.rename("start"))
    frame.to_parquet(tmp_path / "t.parquet")
    actual = read_table(tmp_path / "t.parquet")
    assert actual.start.tolist() == periods.start_time.tolist()
    assert actual.end.tolist() == frame.end.dt.start_time.tolist()


@pytest.mark.parametrize(
    ("intervals", "expected"),
    [
        (pd.interval_range(0, 2), ["(0, 1]", "(1, 2]"]),
        (pd.IntervalIndex.from_tuples([(0.5, np.inf), None], "left"), ["[0.5, inf)", np.nan]),
    ],
)
def test_intervals_are_categories(tmp_path, intervals, expected):
    pd.DataFrame({"band": intervals.take([0, 1] * 5), "y": 1}).to_parquet(tmp_path / "t.parquet")
    actual = read_table(tmp_path / "t.parquet").band
    pd.testing.assert_series_equal(actual, pd.Series(expected * 5, dtype="category", name="band"))


def test_a_category_of_integers_stays_a_category(tmp_path):
    pd.DataFrame({"code": pd.Categorical([10, 2, 10])}).to_parquet(tmp_path / "t.parquet")
    actual = read_table(tmp_path / "t.parquet").code
    assert actual.dtype == "category" and actual.tolist() == ["10", "2", "10"]


def test_a_file_without_rows_is_rejected(tmp_path):
    pd.DataFrame({"month": pd.PeriodIndex([], freq="M")}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="no rows of data"):
        read_table(tmp_path / "t.parquet")


def test_a_new_process_reads_the_same_values_as_the_frame_has(tmp_path):
    """Only a process in which pandas has not yet used Arrow lacks its extension types."""
    values = np.random.default_rng(0).normal(size=120)
    bands = pd.IntervalIndex(pd.cut(values, 4))
    X = pd.DataFrame({"band": bands, "month": pd.period_range("2020-01", periods=120, freq="M")})
    model = fit(X, values + np.arange(120) / 30, effort="fast", random_state=0)
    model.save(tmp_path / "m.dnm")
    X.to_parquet(tmp_path / "t.parquet")
    line = [sys.executable, "-m", predict.__name__, tmp_path / "m.dnm", tmp_path / "t.parquet"]
    output = pd.read_csv(io.BytesIO(subprocess.check_output(line, timeout=240)))
    np.testing.assert_allclose(output.prediction, model.predict(X), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("levels", [[2, 10, 30], [0.5, 2.5, 10.5]])
def test_an_ordered_category_of_numbers_is_in_ascending_order(tmp_path, levels):
    grades = pd.Categorical.from_codes([2, 0, -1, 1, 2], levels, ordered=True)
    pd.DataFrame({"grade": grades, "y": 1}).to_parquet(tmp_path / "t.parquet")
    with pytest.warns(UserWarning, match="'grade' is read in ascending order"):
        actual = read_table(tmp_path / "t.parquet").grade
    assert actual.cat.ordered and actual.cat.codes.tolist() == [2, 0, -1, 1, 2]


def test_missing_value_markers_are_levels_of_a_text_category(tmp_path):
    regions = pd.Categorical(["NA", "EU", "?", None])
    pd.DataFrame({"region": regions, "y": 1}).to_parquet(tmp_path / "t.parquet")
    pd.testing.assert_extension_array_equal(
        read_table(tmp_path / "t.parquet").region.array, regions
    )


def train_on_labels(path, labels):
    codes = np.arange(330) % len(labels)
    frame = pd.DataFrame({"x": codes + 0.01 * np.sin(np.arange(330)), "y": np.array(labels)[codes]})
    frame.to_csv(path, index=False) if path.suffix == ".csv" else frame.to_parquet(path)
    model_path = path.with_suffix(".dnm")
    flags = ["--target", "y", "--runs", "1", "--effort", "fast", "--out", str(model_path)]
    train.main(["--data", str(path), *flags])
    return load(model_path)


@pytest.mark.parametrize("labels", [["3.1", "3.10", "3.2"], [str(2 * n + 2) for n in range(11)]])
def test_balanced_string_labels_are_classes(tmp_path, labels):
    assert train_on_labels(tmp_path / "t.parquet", labels).classes.tolist() == sorted(labels)


def test_labels_that_a_csv_file_cannot_distinguish_are_reported(tmp_path, capsys):
    train_on_labels(tmp_path / "t.csv", ["3.1", "3.10", "3.2"])
    assert "'3.10' counts as '3.1' in column 'y'" in capsys.readouterr().out
