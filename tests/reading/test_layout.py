"""Headers of periods, notes below the table and trailing separators."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from numba_dnm import fit, predict, read_table, train
from numba_dnm.reading import text_files

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
rng = np.random.default_rng(0)


def write_rows(path, rows):
    """Write a worksheet, padded CSV as a spreadsheet saves it, or (.txt) CSV with ragged rows."""
    padded = pd.DataFrame([dict(enumerate(row)) for row in rows], dtype=object)
    if path.suffix == ".xlsx":
        padded.to_excel(path, header=False, index=False)
    elif path.suffix == ".csv":
        padded.to_csv(path, header=False, index=False)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return path


PERIOD_HEADERS = {
    "short dates": [f"3/{day}/21" for day in range(1, 31)],
    "ISO dates": ["2021-03-01", "2021-03-08"],
    "month names": ["1 Mar 2021", "1 Apr 2021", "1 May 2021"],
    "months": ["2020-11", "2020-12", "2021-01"],
    "compact months": ["202011", "202012", "202101"],
    "compact dates": ["20210130", "20210131", "20210201"],
    "two years": ["2019", "2020"],
    "uneven years": ["1990", "2000", "2015", "2020"],
    "descending years": ["2022", "2021", "2020"],
    "years after names": ["lat", "long", "2019", "2020", "2021"],
}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("keys", [[], ["region"], ["country", "code", "indicator"]])
@pytest.mark.parametrize("periods", PERIOD_HEADERS.values(), ids=PERIOD_HEADERS)
def test_header_of_periods(tmp_path, periods, keys, suffix):
    counts = rng.poisson(20, (6, len(periods)))
    rows = [[*[f"r{n}x"] * len(keys), *row] for n, row in enumerate(counts.tolist())]
    frame = read_table(write_rows(tmp_path / f"t{suffix}", [[*keys, *periods], *rows]))
    assert list(frame) == [*keys, *periods]
    np.testing.assert_array_equal(frame[periods], counts)


@pytest.mark.parametrize("periods", [PERIOD_HEADERS["months"], PERIOD_HEADERS["uneven years"]])
def test_header_of_periods_below_titles(tmp_path, periods):
    rows = [[f"r{n}x", *rng.poisson(20, len(periods))] for n in range(12)]
    titles = [["Data source", "Census"], [], ["region", *periods]]
    with pytest.warns(UserWarning, match="above the table: 'Data source Census'"):
        frame = read_table(write_rows(tmp_path / "t.csv", titles + rows))
    assert list(frame) == ["region", *periods] and len(frame) == 12


@pytest.mark.parametrize(
    "rows",
    [
        [[f"p{n}x", 1900 + n, 1930 + n, 1970 + n] for n in range(12)],
        [[f"p{n}x", 2000 + n, 2001 + 2 * n] for n in range(12)],
        [[f"2021-03-{day}", f"2021-04-{day}", day] for day in range(10, 22)],
    ],
    ids=["years", "two years", "dates"],
)
def test_first_row_of_periods_above_periods_is_data(tmp_path, rows):
    assert len(read_table(write_rows(tmp_path / "t.csv", rows))) == 12


def test_sorted_years_below_the_header_are_data(tmp_path):
    rows = [["name", "a", "b", "c"], ["first", 1990, 2000, 2010], *[["other", 7, 5, 6]] * 12]
    assert read_table(write_rows(tmp_path / "t.csv", rows)).a.tolist() == [1990, *[7] * 12]


def test_the_target_identifies_the_header_below_a_row_of_group_names(tmp_path, run):
    rows = [["Details", "Values"], ["x", "sales"], *([n % 7, n % 11 + 0.5] for n in range(40))]
    path = write_rows(tmp_path / "t.csv", rows)
    result = run(train, "--data", path, "--target", "sales", "--effort", "fast", "--runs", 1)
    assert "40 rows, target sales" in result.out
    assert "skipped above the table: 'Details Values'" in result.out


TABLES = {
    "dates": [["month", "price"], *([f"2020-{n:02}", 70.5 + n] for n in range(1, 13))],
    "names": [["city", "size", "price"], *([f"city{n}x", n, n / 4] for n in range(400))],
}
NOTES = {
    "definitions": [[], [], ["Series notes"], ["PRICE.A", "Spot price per unit"]],
    "source directly below": [["Source: Office for Statistics"]],
    "asterisk": [[], ["* provisional"]],
    "source with commas": [[], ["Source: Office for Statistics", " table 4", " 2024", " p. 7"]],
    "sentence": [[], ["Figures are rounded to two decimals."], [], ["Provisional"]],
    "numbered": [[], ["Footnotes"], [1, "Provisional figures"], [2, "Revised figures"]],
    "date": [[], ["Last updated", "2024-01-05"]],
    "long": [[], *[["Figures are rounded to two decimals."]] * 20],
}


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".xlsx"])
@pytest.mark.parametrize("notes", NOTES.values(), ids=NOTES)
@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_notes_below_the_table_are_skipped_and_reported(
    tmp_path, monkeypatch, table, notes, suffix
):
    monkeypatch.setattr(text_files, "BLOCK", 100)
    expected = read_table(write_rows(tmp_path / f"clean{suffix}", table))
    first_row = len(table) + 1 + next(index for index, row in enumerate(notes) if row)
    with pytest.warns(UserWarning, match=f"rows? below the table, from row {first_row}: "):
        actual = read_table(write_rows(tmp_path / f"notes{suffix}", table + notes))
    pd.testing.assert_frame_equal(actual, expected)


def test_totals_above_notes_are_skipped(tmp_path):
    rows = [*TABLES["dates"], ["Total", 924], [], ["Source: Office for Statistics"]]
    with pytest.warns(UserWarning, match="below the table|has totals") as records:
        assert len(read_table(write_rows(tmp_path / "t.csv", rows))) == 12
    assert len(records) == 2


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "last_rows",
    [
        [[], ["Oslo", 1, 2.5]],
        [[], ["New York", None, None]],
        [[], ["Rio de Janeiro", "NA", "NA"]],
        [["Rio de Janeiro", None, None]],
        [[], [None, None, 2.5]],
        [[], ["Notes", 1, 2.5]],
        [[], ["Source: a census", None, None], ["Oslo", 1, 2.5]],
    ],
)
def test_data_below_an_empty_row_is_kept(tmp_path, last_rows, suffix):
    frame = read_table(write_rows(tmp_path / f"t{suffix}", TABLES["names"] + last_rows))
    assert len(frame) == 400 + sum(map(bool, last_rows))


def test_text_rows_that_resemble_notes_are_kept(tmp_path):
    rows = [["remark", "label"], *([f"Note: item {n} is late", "ab"[n % 2]] for n in range(9))]
    rows += [[], ["Note: a longer remark than any of the others", "c"]]
    assert len(read_table(write_rows(tmp_path / "t.csv", rows))) == 10


@pytest.mark.parametrize(
    ("last_rows", "message"),
    [
        ([["Oslo", 1]], "row 402 has 2 cells"),
        ([["Osl"]], "row 402 has 1 cell"),
        ([[], ["Oslo", 1], ["Source: a census"]], "row 403 has 2 cells"),
        ([[], ["Source: a census"], ["Oslo", 1, 2.5]], "row 403 has 1 cell"),
        ([[], ["Oslo", 1, "high"]], "row 403 has 'high'"),
    ],
)
def test_malformed_data_at_the_end_is_rejected(tmp_path, last_rows, message):
    with pytest.raises(ValueError, match=message):
        read_table(write_rows(tmp_path / "t.txt", TABLES["names"] + last_rows))


def test_predict_writes_no_row_for_a_note(tmp_path, run):
    X = read_table(write_rows(tmp_path / "t.txt", TABLES["names"]))[["size"]]
    fit(X, X["size"] > 200, effort="fast", random_state=0).save(tmp_path / "m.dnm")
    path = write_rows(tmp_path / "t.txt", TABLES["names"] + NOTES["definitions"])
    result = run(predict, tmp_path / "m.dnm", path)
    assert len(pd.read_csv(io.StringIO(result.out))) == 400 and "Series notes" in result.err


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), ("\t", ".")])
@pytest.mark.parametrize("header_suffix", [0, 1])
@pytest.mark.parametrize("trailing_fraction", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("missing_fraction", [0, 0.3, 0.7])
def test_trailing_separator_on_some_rows(
    tmp_path, separator, decimal, header_suffix, trailing_fraction, missing_fraction
):
    rng = np.random.default_rng(0)
    close = np.where(rng.random(60) < missing_fraction, np.nan, rng.normal(90, 2, 60).round(1))
    expected = pd.DataFrame({"date": pd.date_range("2021-01-04", periods=60), "close": close})
    lines = expected.to_csv(sep=separator, decimal=decimal, index=False).splitlines()
    counts = [header_suffix, *((rng.random(60) < trailing_fraction) & (close == close))]
    text = "".join(f"{line}{separator * int(n)}\n" for line, n in zip(lines, counts, strict=True))
    (tmp_path / "t.csv").write_text(text)
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), expected)


def test_a_short_row_among_trailing_separators_is_rejected(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,c,\n1,2,3,\n4,5\n6,7,8,\n9,1,2,\n")
    with pytest.raises(ValueError, match="row 3 has 2 cells, but the table has 3 columns"):
        read_table(tmp_path / "t.csv")
