import numpy as np
import pandas as pd
import pytest

from numba_dnm import fit
from numba_dnm.inputs.calendar import DAY_OF_YEAR, HOUR, WEEKDAY, calendar_part, day_text


def test_the_parts_are_those_of_pandas():
    seconds = np.random.default_rng(0).integers(-2_200_000_000, 4_000_000_000, 20_000)
    local = pd.to_datetime(seconds + 19_800, unit="s")
    np.testing.assert_array_equal(calendar_part(seconds, WEEKDAY, 19_800), local.day_of_week)
    np.testing.assert_array_equal(calendar_part(seconds, HOUR, 19_800), local.hour)
    days = list(map(day_text, calendar_part(seconds, DAY_OF_YEAR, 19_800)))
    assert days == [f"{time.month_name()[:3]} {time.day}" for time in local]


@pytest.mark.parametrize(
    ("times", "parts"),
    [
        ({"freq": "min"}, []),
        ({"freq": "20min"}, ["hour"]),
        ({"freq": "D"}, ["weekday"]),
        ({"freq": "7D"}, ["day of year"]),
        ({"freq": "49h"}, ["weekday", "day of year", "hour"]),
        ({"freq": "D", "tz": "Europe/Oslo"}, ["weekday"]),
    ],
)
def test_only_parts_that_vary_and_repeat_are_inputs(times, parts):
    X = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=300, **times)})
    model = fit(X, np.arange(300) % 2, epochs=0)
    assert model.input_names == ["t", *(f"t {part}" for part in parts)]
    if "weekday" in parts:
        by_day = pd.Series(model.transform(X)[:, 1]).groupby(X.t.dt.day_of_week).agg(["min", "max"])
        assert (by_day["min"] == by_day["max"]).all() and (by_day["min"].diff()[1:] > 0).all()
    assert fit(X, np.arange(300) % 2, epochs=0, preset="paper").input_names == ["t"]
