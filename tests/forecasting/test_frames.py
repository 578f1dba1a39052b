import numpy as np
import pandas as pd
import polars as pl
import pytest

import numba_dnm
from numba_dnm import fit_forecaster


def line(times, horizon=5):
    """A series that counts its steps, so that a misplaced row spoils the forecast."""
    return pd.Series(np.arange(len(times), dtype=float), times).iloc[:-horizon]


@pytest.mark.parametrize(
    ("start", "frequency", "zone", "season"),
    [
        ("2020-01-01", "MS", None, 12),
        ("2020-01-31", "ME", None, 12),
        ("2020-01-15", pd.DateOffset(months=1), None, 12),
        ("2000-03-31", "QE", None, 4),
        ("1950-01-01", "YS", None, 1),
        ("2020-01-05", "W", None, 52),
        ("2020-01-05", "28D", None, 13),
        ("2024-02-22", "D", "Europe/Berlin", 7),
        ("2024-03-10", "D", "Europe/Berlin", 7),
        ("2024-01-01", "B", None, 5),
        ("2024-10-25 14:00", "h", "Europe/Berlin", 24),
        ("2024-01-01", "15min", None, 96),
        ("2024-01-01", "100ms", None, 600),
    ],
)
def test_dates_give_the_season_and_go_on(start, frequency, zone, season):
    times = pd.date_range(start, periods=42, freq=frequency, tz=zone, name="when")
    series = line(times).drop(times[[3, 20, 21]]).sample(frac=1, random_state=0)
    forecaster = fit_forecaster(series, 5, effort="fast")
    found = forecaster.forecast()
    assert forecaster.season == season and found.index.name == "when"
    assert found.index.tolist() == times[-5:].tolist()
    assert found.to_numpy() == pytest.approx(np.arange(37, 42), abs=0.01)


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("2020-01", periods=30, freq="M"),
        pd.period_range("2020Q1", periods=30, freq="Q"),
        pd.RangeIndex(30),
        pd.Index(range(1900, 2050, 5)),
        pd.Index(np.arange(30) / 4 + 1990),
    ],
)
def test_periods_and_numbers_go_on(times):
    assert fit_forecaster(line(times), 5).forecast().index.tolist() == times[-5:].tolist()


def test_an_index_left_over_from_sorting_is_not_the_time():
    series = line(np.random.default_rng(0).permutation(30))
    assert fit_forecaster(series, 2).forecast().tolist() == pytest.approx([25, 26], abs=0.01)


def test_months_written_as_numbers_have_no_gap_at_new_year():
    months = pd.date_range("2020-01", periods=30, freq="MS").strftime("%Y%m").astype(int)
    found = fit_forecaster(pd.DataFrame({"ds": months, "y": np.arange(30)}), 1).forecast()
    assert found.iloc[0].tolist() == [pd.Timestamp("2022-07-01"), pytest.approx(30, abs=0.01)]


def long_frame():
    parts = [
        pd.DataFrame(
            {"unique_id": name, "ds": pd.date_range(start, periods=n), "y": np.arange(n) * up}
        )
        for name, start, n, up in (("b", "2024-01-01", 30, 1.0), ("a", "2024-01-20", 20, -2.0))
    ]
    return pd.concat(parts)


def test_a_long_frame_gives_a_frame_of_its_own_kind(tmp_path):
    frame = long_frame()
    wanted = {
        "unique_id": ["b", "b", "a", "a"],
        "ds": pd.to_datetime(["2024-01-31", "2024-02-01", "2024-02-09", "2024-02-10"]).tolist(),
        "forecast": pytest.approx([30, 31, -40, -42], abs=0.01),
    }
    assert fit_forecaster(frame, 2).forecast().to_dict("list") == wanted
    assert (
        fit_forecaster(frame.set_index(["unique_id", "ds"]), 2).forecast().to_dict("list") == wanted
    )
    fit_forecaster(pl.from_pandas(frame), 2).save(tmp_path / "f.dnm")
    assert numba_dnm.load(tmp_path / "f.dnm").forecast().to_dict(as_series=False) == wanted

    named = frame.set_axis(["shop", "day", "sales"], axis=1).astype({"day": str})
    forecaster = fit_forecaster(named, 2, target="sales", series="shop")
    assert list(forecaster.forecast_interval()) == ["shop", "day", "forecast", "lower", "upper"]
    newer = forecaster.forecast(named[:10])
    assert newer.iloc[0].tolist() == ["b", pd.Timestamp("2024-01-11"), pytest.approx(10, abs=0.01)]
    with pytest.raises(ValueError, match="daily"):
        forecaster.forecast(named[:30:7])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: pd.concat([f, f[:1]]), "2024-01-01 of series 'b' has more than one row"),
        (lambda f: f.drop(columns="unique_id"), "more than one row.*series="),
        (lambda f: f.assign(ds=f["ds"].where(f["y"] != 3)), "every row needs its time"),
        (lambda f: f.assign(ds=f["ds"].mask(f["y"] == 3, "1924-01-04")), "steps after the row"),
        (lambda f: f.assign(ds=np.random.default_rng(0).random(50)), "even steps"),
        (lambda f: f.assign(unique_id=f["unique_id"].where(f["y"] != 3)), "needs its series"),
        (lambda f: f.assign(y=f["y"].where(f["unique_id"] == "b")), "'a' has no values"),
        (
            lambda f: f.rename(columns={"y": "sales"}).assign(x=1),
            "which column of the frame to forecast",
        ),
    ],
)
def test_a_bad_frame_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        fit_forecaster(change(long_frame()), 2)
