"""Hour and weekday follow a column's time zone across daylight saving time."""

import datetime
import warnings
import zoneinfo

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import numba_dnm
from numba_dnm import train
from numba_dnm.export.blueprint import describe
from numba_dnm.inputs.calendar import HOUR, WEEKDAY
from numba_dnm.inputs.encodings import Calendar
from tests.export.runners import RUNNERS, assert_agrees

WINTER = pd.Series(pd.date_range("2024-01-01", "2024-03-01", freq="h", tz="UTC"))
LATER = pd.Series(pd.date_range("2024-03-01", "2041-01-01", freq="1013min", tz="UTC"))
# One second before and at each change of 2030 in Berlin.
CHANGES = pd.Series(
    pd.to_datetime(["2030-03-31 00:59:59", "2030-03-31 01:00:00"] * 2, utc=True)
    + pd.to_timedelta([0, 0, 210, 210], "D")
)


def make_frame(times, zone):
    return pd.DataFrame({"time": times.dt.tz_convert(zone)})


def fit_untrained(X):
    return numba_dnm.fit(X, np.arange(len(X)) % 2, epochs=0)


def assert_local_calendar(model, times, zone):
    """Check that `model` reads the hour and weekday of `zone` from `times`, which are in UTC."""
    (calendar,) = (each for each in model.features.encodings if isinstance(each, Calendar))
    values, local = model.features.read(make_frame(times, "UTC")).values, times.dt.tz_convert(zone)
    for part, expected in ((HOUR, local.dt.hour), (WEEKDAY, local.dt.day_of_week)):
        actual = calendar.readings(calendar.parts.tolist().index(part), values)
        np.testing.assert_array_equal(actual, expected)


CONVERTERS = {
    "zoneinfo": lambda X, zone: X,
    "dateutil": lambda X, zone: make_frame(X.time, dateutil.tz.gettz(zone)),
    "pandas on Arrow": lambda X, zone: X.convert_dtypes(dtype_backend="pyarrow"),
    "Polars": lambda X, zone: pl.from_pandas(X),
    "pyarrow": lambda X, zone: pa.table(X),
    "objects": lambda X, zone: X.astype(object),
    "dicts": lambda X, zone: [{"time": time.to_pydatetime()} for time in X.time],
}


@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe", "Asia/Kolkata"])
def test_zone_is_learned_from_one_season(convert, zone, tmp_path):
    fit_untrained(convert(make_frame(WINTER, zone), zone)).save(tmp_path / "model")
    model = numba_dnm.load(tmp_path / "model")
    assert_local_calendar(model, pd.concat([LATER, CHANGES]), zone)


def test_zone_without_a_name_is_tabulated():
    zone = dateutil.tz.tzstr("CET-1CEST,M3.5.0,M10.5.0/3")
    rows = [{"time": time.to_pydatetime().astimezone(zone)} for time in WINTER]
    assert_local_calendar(fit_untrained(rows), LATER, "Europe/Berlin")


def test_times_before_1970_follow_the_zone():
    times = pd.Series(pd.date_range("1950-01-01", "1952-01-01", freq="7h", tz="UTC"))
    assert_local_calendar(fit_untrained(make_frame(times, "Europe/London")), times, "Europe/London")


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Sydney"])
def test_zone_is_inferred_from_changing_offsets_in_text(zone, tmp_path):
    make_frame(LATER[:400], zone).assign(x=1).to_csv(tmp_path / "rows.csv", index=False)
    for X in (pd.read_csv(tmp_path / "rows.csv"), numba_dnm.read_table(tmp_path / "rows.csv")):
        assert_local_calendar(fit_untrained(X[["time"]]), LATER, zone)


def test_offsets_of_several_zones_are_reported():
    zones = [zoneinfo.ZoneInfo("Asia/Tokyo"), datetime.UTC]
    X = pd.DataFrame({"time": [str(t.astimezone(zones[n % 2])) for n, t in enumerate(WINTER)]})
    with pytest.warns(UserWarning, match=r"'time' match no single time zone.*UTC\+9"):
        assert_local_calendar(fit_untrained(X), LATER, "Asia/Tokyo")


def test_parquet_keeps_its_zone_and_its_ordered_categories(run, tmp_path):
    path, grades = tmp_path / "rows.parquet", ["low", "medium", "high"]
    grade = pd.Categorical.from_codes(2 - WINTER.index % 3, grades, ordered=True)
    make_frame(WINTER, "Europe/Berlin").assign(grade=grade, y=WINTER.index % 2).to_parquet(path)
    frame = numba_dnm.read_table(path)
    assert frame.grade.dtype == grade.dtype
    assert_local_calendar(fit_untrained(frame[["time"]]), LATER, "Europe/Berlin")
    flags = "--runs", 1, "--epochs", 0, "--n-jobs", 1, "--out", tmp_path / "model"
    assert not run(train, "--data", path, "--target", "y", *flags).status
    features = numba_dnm.load(tmp_path / "model").features
    assert (features.types[0].zone_name, features.levels[1]) == ("Europe/Berlin", grades)


def compute_peaks(X):
    return 10.0 * X.time.dt.hour.isin([2, 8, 17]).to_numpy()


@pytest.fixture(scope="module")
def predictors():
    X = make_frame(WINTER, "Europe/Berlin")
    y = compute_peaks(X) + 0.3 * np.random.default_rng(0).normal(size=len(X))
    model = numba_dnm.fit(X, y, random_state=0)
    return model, model.to_rules(X, y)


@pytest.mark.filterwarnings("ignore:X has")
def test_winter_peaks_keep_their_local_hour_in_summer(predictors):
    X = make_frame(LATER, "Europe/Berlin")
    for predictor in predictors:
        assert np.abs(predictor.predict(X) - compute_peaks(X)).mean() < 0.5
    assert "those of Europe/Berlin" in str(predictors[1])


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.filterwarnings("ignore:X has")
def test_exports_follow_the_zone(runner, predictors, tmp_path):
    extremes = pd.Series(pd.to_datetime(["1960-06-01", "2150-06-01", None], utc=True))
    times = pd.concat([LATER[::9], CHANGES, extremes], ignore_index=True)
    for predictor in predictors:
        assert_agrees(runner, predictor, make_frame(times, "Europe/Berlin"), tmp_path)


def test_integer_export_takes_the_local_hour(predictors, tmp_path):
    model, X = predictors[0], make_frame(LATER[:500], "Europe/Berlin")
    columns = describe(model, "int").whole_columns
    hour_index = [slot.part for slot in columns.slots].index(HOUR)
    encoded = columns.encode(model.features.read(X).values)
    np.testing.assert_array_equal(encoded[:, hour_index], X.time.dt.hour)
    model.export(tmp_path / "model.h", precision="int")
    assert '0 to 23, in the time zone "Europe/Berlin"' in (tmp_path / "model.h").read_text()


def test_text_with_an_offset_change_after_training_gives_a_warning():
    times = pd.Series(pd.date_range("2024-03-01", "2024-04-05", freq="h", tz="America/New_York"))
    X = pd.DataFrame({"time": times.astype(str)})
    model = numba_dnm.fit(X[:200], times.dt.hour[:200] > 11, effort="fast", random_state=0)
    with warnings.catch_warnings(action="error"):
        model.predict(X[:200])
        model.predict(pd.DataFrame({"time": times[:200].dt.tz_convert("UTC").astype(str)}))
    with pytest.warns(UserWarning, match="UTC-4, which are converted to training's fixed UTC-5"):
        model.predict(X[200:])
