"""What a file leaves in doubt is settled by evidence, or refused with the flag that settles it."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from numba_dnm import read_table
from numba_dnm.reading import settings, text_files


@pytest.fixture
def read(tmp_path):
    def read_text(content, name="table.csv", **given):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **given)

    return read_text


def column(*cells, separator=";"):
    rows = (f"{cell}{separator}{'ab'[n % 2]}\n" for n, cell in enumerate(cells))
    return f"v{separator}w\n" + "".join(rows)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1.234,5", "-7"], [1234.5, -7]),
        (["0.125", "1.234"], [0.125, 1.234]),
        (["1'234.5", "12,34,567.5"], [1234.5, 1234567.5]),
        (["\N{MINUS SIGN}1.5", "+.5"], [-1.5, 0.5]),
        (["1.234,50-", "0,5-", "7,25"], [-1234.5, -0.5, 7.25]),
        (["1.234,-", "12,-", "7,25"], [1234, 12, 7.25]),
        (["Fr. 1'234.-", "Fr. 12.-", "Fr. 7.25"], [1234, 12, 7.25]),
        (["(1.50)", "(0.5)", "7.25"], [-1.5, -0.5, 7.25]),
        (["45%", "7.5%"], [0.45, 0.075]),
        (["-€5,50", "€7,25"], [-5.5, 7.25]),
        (["00.5", "01.5"], [0.5, 1.5]),
        (["3", "none", "--"], [3, np.nan, np.nan]),
    ],
)
def test_numbers(read, cells, numbers):
    np.testing.assert_array_equal(read(column(*cells)).v, numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["01", "02", "10"],
        ["12345678901234567", "12345678901234568"],
        ["A11", "A12", "A13"],
        ["1", "2", "3+", "3+", "1"],
        ["1st", "2nd", "3rd"],
        ["5 kg", "7 lb", "9 kg"],
        ["None", "some", "-"],
        ["AA", "Aa", "aa"],
        ["+", "-", "+"],
    ],
)
def test_categories(read, cells):
    read_back = read(column(*cells)).v
    assert read_back.dtype == "category"
    assert read_back.tolist() == cells


@pytest.mark.parametrize("cell", ["1,234", "1.234"])
def test_a_number_that_reads_in_two_ways(read, cell):
    content = column("17", cell)
    with pytest.raises(ValueError, match=f"row 3 has '{cell}'.*decimal="):
        read(content)
    assert read(content, decimal=cell[1]).v[1] == 1.234
    assert read(content, decimal=".,".replace(cell[1], "")).v[1] == 1234


def test_another_column_settles_the_decimal_mark(read):
    assert read("a;b\n1.234;0,5\n17;2,25\n").a.tolist() == [1234, 17]


@pytest.mark.parametrize("n_values", [3, 50])
def test_a_stray_word_is_reported_with_its_row(read, n_values):
    cells = [str(n % n_values + 1) for n in range(50)]
    cells[30] = "twelve"
    content = "A title\n\n" + column(*cells)
    with pytest.raises(ValueError, match=r"column 'v' holds numbers, but row 34 has 'twelve'"):
        read(content)
    with pytest.warns(UserWarning, match="title"):
        assert read(content, missing=["twelve"]).v.isna().sum() == 1
        assert "twelve" in read(content, categorical=["v"]).v.cat.categories
        assert list(read(content, drop=["v"])) == ["w"]


def test_a_measurement_with_a_common_mark_of_its_own(read):
    content = column(*range(30), *["unknown"] * 30)
    with pytest.raises(ValueError, match=r"row 32 has 'unknown' \(29 more like it\).*missing="):
        read(content)


@pytest.mark.parametrize("block", [64, 1 << 22])
def test_row_numbers_far_down_a_file(read, monkeypatch, block):
    monkeypatch.setattr(text_files, "BLOCK", block)
    content = 'v,w\n1,"two\nlines"\n\n' + "2.5,some words\n" * 6000 + "oops,b\n3,c\n"
    with pytest.raises(ValueError, match="row 6005 has 'oops'"):
        read(content)


def test_marks_of_a_gap_can_be_added_and_removed(read):
    content = "v,region\n-999.0,NA\n5,EU\n7,NA\n"
    assert read(content).region.isna().tolist() == [True, False, True]
    frame = read(content, missing=["-999"], not_missing=["NA"])
    assert frame.v.isna().tolist() == [True, False, False]
    assert frame.region.tolist() == ["NA", "EU", "NA"]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-03-25"],
        ["2024/02/01", "2024/03/25"],
        ["01/02/2024", "25/03/2024"],
        ["2/1/24", "3/25/24"],
        ["01.02.2024", "25.03.2024"],
        ["1 Feb 2024", "25-Mar-24"],
        ['"February 1, 2024"', "Mar 25 2024"],
        ["2024-02-01T01:00:00+01:00", "2024-03-25 00:00"],
        ["2/1/2024 12:00 AM", "3/25/2024 0:00"],
    ],
)
def test_dates(read, cells):
    assert read(column(*cells)).v.tolist() == [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 3, 25)]


def test_dates_that_read_in_two_ways(read):
    content = column("01/01/2024", "01/02/2024")
    with pytest.raises(ValueError, match=r"row 3 has '01/02/2024'.*dates="):
        read(content)
    assert read(content, dates="day-first").v[1].month == 2
    assert read(content, dates="month-first").v[1].month == 1


def test_header_of_a_table_of_words(read):
    rows = "red,round,yes\nred,long,no\ngreen,round,yes\n"
    assert list(read("colour,shape,ripe\n" + rows)) == ["colour", "shape", "ripe"]
    assert read(rows).shape == (3, 3)
    assert read(rows, header=True).shape == (2, 3)


@pytest.mark.parametrize(
    "names", [["0", "1", "2"], ["0", "1", "y"], ["400", "402", "404", "406", "y"]]
)
def test_header_of_numbers(read, names):
    frame = pd.DataFrame(np.random.default_rng(0).random((20, len(names))), columns=names)
    assert list(read(frame.to_csv(index=False))) == names


def test_first_row_with_gaps_is_data(read):
    assert read("?,?,a\n1,2,b\n3,4,a\n5,6,b\n").shape == (4, 3)
    assert read("7,,,\n1,2,3,b\n3,4,5,a\n5,6,7,b\n").shape == (4, 4)


def test_unnamed_and_repeated_names(read):
    assert list(read('"a" "b"\n"1" 5 6\n"2" 7 8\n"3" 9 1\n')) == ["Unnamed: 0", "a", "b"]
    with pytest.warns(UserWarning, match="share a name"):
        assert list(read(",a,a\n0,5,6\n1,7,8\n")) == ["Unnamed: 0", "a", "a.1"]


def test_flags_overrule_the_layout(read):
    content = "x:y:z\na:b:c\n1:2:3\n4:5:6\n"
    assert read(content, separator=":", skip_rows=1).to_dict("list") == {
        "a": [1, 4],
        "b": [2, 5],
        "c": [3, 6],
    }


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "empty"),
        ("a,b\n", "t.csv", "no rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "t.csv", "row 3 has 2 cells"),
        ("a,b\n1,2\n4,5,6\n6,7\n", "t.csv", "row 3 has 3 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "t.csv", "row 3 opens a quote"),
        ("a,b\n1,2\n3,inf\n4,5\n", "t.csv", "row 3 has 'inf'"),
        ('[{"a": 1, "b": 2}]', "t.json", "JSON"),
        ("<!DOCTYPE html>\n<html>", "t.csv", "web page"),
        ("@relation r\n@attribute a real\n@data\n{0 1}\n", "t.arff", "sparse"),
        (b"PAR1 and no more", "t.parquet", "damaged"),
        (b"PK\x03\x04 and no more", "t.xlsx", "damaged"),
        (gzip.compress(b"a,b\n1,2\n" * 99, mtime=0)[:-12], "t.csv.gz", "cut short"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, content, name, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(content, name)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"encoding": "nope"}, "encoding='nope' is no"),
        ({"separator": "::"}, "^separator must"),
        ({"decimal": "x"}, "^decimal must"),
        ({"names": ["a"]}, ": names has 1, but the file has 2"),
        ({"drop": ["vv"]}, "Did you mean 'v'"),
        ({"categorical": ["v"], "numeric": ["v"]}, "both"),
    ],
)
def test_bad_settings(read, given, message):
    with pytest.raises(ValueError, match=message):
        read(column(1, 2), **given)


@pytest.mark.parametrize("limit", ["MOST_COLUMNS", "MOST_CELLS", "MOST_BYTES"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(settings, limit, 1)
    with pytest.raises(ValueError, match="limit"):
        read(column(1, 2))


def test_endless_line(read):
    with pytest.raises(ValueError, match="characters in a line"):
        read(b"1" * (settings.LONGEST_LINE + (1 << 17)))


def test_workbook_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "MOST_WORKBOOK_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 2000)
    with pytest.raises(ValueError, match="when unpacked"):
        read_table(tmp_path / "book.xlsx")
