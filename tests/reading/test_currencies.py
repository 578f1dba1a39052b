"""Values with both a currency and a decimal comma."""

import numpy as np
import pandas as pd
import pytest

from numba_dnm import read_table

VALUES = np.r_[1234.5, 12.5, np.random.default_rng(0).uniform(1, 90, 20).round(2)]


def format_german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize("template", ["{} EUR", "EUR {}", "{}EUR", "{}\xa0€", "R$ {}", "{} zł"])
@pytest.mark.parametrize("separator", ";,\t|")
@pytest.mark.parametrize("columns", [["price"], ["price", "shop"], ["shop", "price"]])
@pytest.mark.parametrize("values", [VALUES, VALUES[1:], -VALUES], ids=["all", "small", "negative"])
def test_currency_with_a_decimal_comma(tmp_path, template, separator, columns, values):
    texts = [template.format(format_german(value)) for value in values]
    frame = pd.DataFrame({"price": texts, "shop": "Oslo"})[columns]
    frame.to_csv(tmp_path / "t.csv", sep=separator, index=False)
    actual = read_table(tmp_path / "t.csv")
    assert list(actual) == columns
    np.testing.assert_array_equal(actual.price, values)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["EUR 12.50", "EUR 7.25"], [12.5, 7.25]),
        (["12,- EUR", "1.234,- EUR", "7,25 EUR"], [12, 1234, 7.25]),
        (["12,50- EUR", "12- EUR", "(1,50 EUR)"], [-12.5, -12, -1.5]),
        (["EUR 12,50-", "-EUR 7,25"], [-12.5, -7.25]),
    ],
)
def test_signs_and_prices_without_cents(tmp_path, texts, expected):
    (tmp_path / "t.csv").write_text("price;shop\n" + "".join(f"{text};a\n" for text in texts))
    assert read_table(tmp_path / "t.csv").price.tolist() == expected


def test_a_currency_column_shows_the_decimal_separator_of_another(tmp_path):
    (tmp_path / "t.tsv").write_text("price\tcount\n12,50 EUR\t1.234\n7,25 EUR\t17\n")
    assert read_table(tmp_path / "t.tsv")["count"].tolist() == [1234, 17]


@pytest.mark.parametrize("template", ["{} EUR", "EUR {}", "{}\xa0€"])
@pytest.mark.parametrize("values", [VALUES, VALUES[1:]], ids=["all", "small"])
def test_one_column_without_a_header_is_not_split_at_the_comma(tmp_path, template, values):
    lines = [template.format(format_german(value)) + "\n" for value in values]
    (tmp_path / "t.csv").write_text("".join(lines), encoding="utf-8")
    np.testing.assert_array_equal(read_table(tmp_path / "t.csv"), values[:, None])


def test_a_count_before_an_integer_price_is_two_columns(tmp_path):
    (tmp_path / "t.csv").write_text("".join(f"{index},{index + 5} EUR\n" for index in range(20)))
    assert read_table(tmp_path / "t.csv").shape == (20, 2)
