"""Numbers and dates as people write them, and what is refused because it reads in two ways."""

import numpy as np
import pandas as pd
import pytest

from numba_dnm import fit
from numba_dnm.inputs import tables


def values(cells):
    table = tables.as_table(pd.DataFrame({"v": cells}))
    assert not table.levels
    return table.values[:, 0]


def dates(cells):
    return pd.to_datetime(values(cells), unit="s").tolist()


def model_of(cells, **options):
    return fit(pd.DataFrame({"v": cells}), np.arange(len(cells)) % 2, epochs=0, **options)


def inputs(model, cells):
    return model.transform(pd.DataFrame({"v": cells})).tolist()


@pytest.mark.parametrize(
    "layout", ["Rs{}", "Rs. {}", "USD {:,}", "{} kr", "R$ {}", "CHF{}.00", "₹{:,}"]
)
def test_currencies(layout):
    amounts = 950 + 25 * np.arange(30)
    np.testing.assert_array_equal(values([layout.format(a) for a in amounts]), amounts)


@pytest.mark.parametrize("layout", ["A{}", "SKU{}", "rs{}", "R{}"])
def test_other_letters_make_codes(layout):
    cells = [layout.format(1000 + n % 30) for n in range(300)]
    assert len(tables.as_table([[cell] for cell in cells]).levels[0]) == 30


def test_days_are_a_unit_unless_there_is_a_clock():
    assert values(["30 days", "60 days"]).tolist() == [30, 60]
    assert values(["1 days", "0 days 01:30:00"]).tolist() == [86_400, 5400]


def test_losses_in_brackets_and_bare_zeros():
    assert values(["($1,200.50)", "$3.00", "0"]).tolist() == [-1200.5, 3, 0]


@pytest.mark.parametrize(
    "text",
    [
        "20140915T063000",
        "20140915T0630",
        "20140915T083000+0200",
        "2014-09-15T06:30:00.000Z",
        "Mon, 15 Sep 2014 06:30:00 GMT",
        "September 15th, 2014 6:30 AM",
        "15.09.14 06:30",
    ],
)
def test_one_moment_in_many_forms(text):
    assert dates([text, None])[0] == pd.Timestamp(2014, 9, 15, 6, 30)


@pytest.mark.parametrize(
    ("first", "last"), [(1940, 1999), (1935, 2005), (1995, 2030), (1950, 1965)]
)
def test_two_digit_years_stay_in_order(first, last):
    years = range(first, last + 1)
    cells = [f"25/03/{year % 100:02}" for year in years]
    assert [day.year for day in dates(cells)] == list(years)
    model = model_of(cells)
    assert inputs(model, cells[:1]) == inputs(model, [pd.Timestamp(first, 3, 25)])


def test_two_digit_years_of_a_whole_century_are_refused():
    with pytest.raises(ValueError, match=r"century.*four digits"):
        values([f"25/03/{year:02}" for year in range(0, 100, 2)])


def test_dates_that_read_in_two_ways_are_refused_unless_training_showed_the_order():
    with pytest.raises(ValueError, match="two ways"):
        values(["01/02/2024", "03/04/2024"])
    model = model_of(["01/25/2024", "06/01/2024"])
    assert inputs(model, ["03/04/2024"]) == inputs(model, ["2024-03-04"])


def test_times_of_another_kind_are_refused():
    local = pd.Series(pd.date_range("2024-01-01", periods=40, freq="h"))
    tokyo = local.dt.tz_localize("Asia/Tokyo")
    zoned = model_of(tokyo)
    assert inputs(zoned, tokyo.dt.tz_convert("UTC").astype(str)) == inputs(zoned, tokyo)
    for model, cells, cause in (
        (zoned, local, "with a zone"),
        (zoned, local.astype(str), "with a zone"),
        (zoned, local.astype("int64"), "holds dates"),
        (model_of(local), tokyo, "no zone"),
        (model_of(np.arange(40.0)), local, "holds numbers"),
        (model_of(local - local[0]), np.arange(40), "holds durations"),
    ):
        with pytest.raises(ValueError, match=cause):
            inputs(model, cells)


def test_a_bare_number_is_never_a_hundred_times_a_percentage():
    model = model_of([f"{n}%" for n in range(100)])
    assert inputs(model, [0.45]) == inputs(model, ["45 %"])
    for cells in ([45], ["45"], ["0.5"], ["10%", "45"]):
        with pytest.raises(ValueError, match="percentages"):
            inputs(model, cells)
    with pytest.raises(ValueError, match="write 45%"):
        values([*(f"{n}%" for n in range(100)), "45"])


@pytest.mark.parametrize(
    ("trained", "sent"),
    [
        (np.arange(4), ["0.0", "1.0", "2.00", " 3"]),
        (np.arange(4) / 10, (np.arange(4) / 10).astype("f4")),
        (np.arange(4) / 10, (np.arange(4) / 10).astype("f4").astype(float)),
        ((np.arange(4) / 10).astype("f4"), np.arange(4) / 10),
        (pd.date_range("2024-01-01", periods=4), [f"2024-01-0{day}" for day in range(1, 5)]),
        (["1", "01", "2", "x"], ["1.0", "01", "2", "x"]),
        (["1.0", "2.0", "3.0", "x"], [1, 2.0, "3", "X"]),
        (pd.array(2**60 + np.arange(4), "Int64"), (2**60 + np.arange(4)).astype(str)),
    ],
)
def test_codes_in_other_types(trained, sent):
    model = model_of(trained, categorical=["v"])
    assert inputs(model, sent) == inputs(model, trained)
    assert len(set(map(tuple, inputs(model, sent)))) == 4
