import pandas as pd
import pytest

from numba_dnm import read_table


@pytest.fixture
def read(tmp_path):
    def read_lines(name, *lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n", "utf-8")
        return read_table(tmp_path / name)

    return read_lines


@pytest.mark.parametrize("quoted", ["'it''s, ok'", r"'it\'s, ok'"])
def test_an_apostrophe_inside_single_quotes(read, quoted):
    frame = read("t.csv", "'n','word'", f"'1',{quoted}", "'2','fine'")
    assert frame.to_dict("list") == {"n": [1, 2], "word": ["it's, ok", "fine"]}


def test_apostrophes_that_are_no_quotes(read):
    words = ["'90s", "O'Brien", "rock 'n' roll", "boys'", "'tis"]
    assert read("t.csv", "word,n", *(f"{word},1" for word in words)).word.tolist() == words


@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
@pytest.mark.parametrize(
    ("header", "cells", "values"),
    [
        ("city", ["New York", "San Jose", "Las Vegas"], None),
        ("home town", ["New York", "Rome", "San Jose", "Rio de Janeiro"], None),
        ("address", ["12 Main Street", "7 Old Road", "98 Park Lane"], None),
        ("price", ["1,5", "2,25", "3,5"], [1.5, 2.25, 3.5]),
        ("weight", ["12 kg", "7 kg", "9 kg"], [12, 7, 9]),
        ("day", ["1 May 2024", "2 May 2024"], list(pd.date_range("2024-05-01", periods=2))),
    ],
)
def test_one_column(read, name, header, cells, values):
    assert read(name, header, *cells).to_dict("list") == {header: values or cells}


def test_spaces_separate_words_only_outside_a_csv_file(read):
    lines = ["full name", "Ann Lee", "Bo Chan", "Cy Diaz"]
    assert list(read("t.csv", *lines)) == ["full name"]
    assert list(read("t.txt", *lines)) == ["full", "name"]
    assert list(read("t.csv", "a b", "1 2", "3 4")) == ["a", "b"]


@pytest.mark.parametrize("header", [[], ["mpg cyl hp\tname"], ["mpg\tcyl\thp\tname"]])
def test_spaces_and_tabs_together(read, header):
    frame = read("t.data", *header, *(f'1{n}.5   4  9{n}\t"van {n}"' for n in range(9)))
    assert frame.iloc[1].tolist() == [11.5, 4, 91, "van 1"]


def test_spaces_and_tabs_with_unquoted_words_ask_for_the_separator(read):
    with pytest.raises(ValueError, match="separator="):
        read("t.data", *(f"1{n}.5 4 9{n}\t{'big ' * (n % 3 == 1)}van" for n in range(9)))


def test_a_tab_separated_cell_may_hold_several_numbers(read):
    frame = read("t.tsv", "place\tn", *(f"45.{n} 7.{n}\t{n}" for n in range(9)))
    assert frame.iloc[1].tolist() == ["45.1 7.1", 1]


@pytest.mark.parametrize(
    ("declared", "cells", "times"),
    [
        ("yyMMdd", ["991202", "000130"], ["1999-12-02", "2000-01-30"]),
        ('"MM/dd/yyyy"', ["01/02/2024", "?"], ["2024-01-02", None]),
        ("'d MMM yyyy h:mm a'", ["'3 Feb 2024 1:05 PM'"], ["2024-02-03 13:05"]),
        ("\"yyyyMMdd'T'HHmmss.SSS\"", ["20240203T130500.250"], ["2024-02-03 13:05:00.25"]),
        ("", ["2024-02-03T13:05:00"], ["2024-02-03 13:05"]),
    ],
)
def test_arff_dates_have_their_declared_format(read, declared, cells, times):
    head = ["@relation r", f"@attribute day DATE {declared}", "@attribute v REAL", "@data"]
    frame = read("t.arff", *head, *(f"{cell},1.5" for cell in cells))
    assert frame.day.tolist() == list(pd.to_datetime(times))


def test_an_arff_date_in_another_format_is_refused(read):
    with pytest.raises(ValueError, match="row 5 has '2024-01-02', which is no date as yyMMdd"):
        read("t.arff", "@relation r", "@attribute d date yyMMdd", "@data", "991202", "2024-01-02")


@pytest.mark.parametrize(
    ("cells", "first"), [(["1,5", "2,25"], 1.5), (["1 May 2024"] * 2, pd.Timestamp("2024-05-01"))]
)
def test_one_column_with_a_name_of_two_words(read, cells, first):
    assert read("t.csv", "the value", *cells).iloc[0].to_dict() == {"the value": first}


@pytest.mark.parametrize("rows", [["x y", "1 a", "2 b", "3 a"], ["1 2", "3 4", "5 6"]])
def test_a_title_of_one_word_is_no_columns_name(read, rows):
    with pytest.warns(UserWarning, match="skipped above the table: 'Results'"):
        assert read("t.txt", "Results", *rows).shape == (3, 2)


@pytest.mark.parametrize("space", [" ", "\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}"])
@pytest.mark.parametrize("header", [["shop;day;sales"], []])
def test_grouped_digits_with_a_decimal_comma_are_one_cell(read, space, header):
    rows = (f"Oslo;2024-01-{n};1{space}2{n},26" for n in range(10, 30))
    assert read("t.csv", *header, *rows).iloc[0, 2] == 1210.26


def test_the_header_settles_what_separates_amounts_of_money(read):
    assert list(read("t.csv", "shop;sales", *(f"Oslo;€{n},26" for n in range(60)))) == [
        "shop",
        "sales",
    ]
