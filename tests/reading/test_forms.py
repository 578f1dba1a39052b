"""A file as people save it reads as the clean one does."""

import csv
import gzip
import io
import sys
import unicodedata
import warnings

import numpy as np
import pandas as pd
import pytest

from numba_dnm import read_table
from numba_dnm.reading import text_files

rng = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "age": rng.integers(18, 80, 40),
        "größe": rng.normal(1.7, 0.1, 40).round(3),
        "income": np.where(np.arange(40) % 9 == 4, np.nan, rng.normal(4e4, 9e3, 40).round(2)),
        "city": pd.Categorical(rng.choice(["Zürich", "São Paulo", "Paris, Texas"], 40)),
        "member": rng.random(40) < 0.5,
        "label": pd.Categorical(rng.choice(["no", "yes"], 40)),
    }
)


def text(frame=CLEAN, **style):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **style})


def with_line(place, line):
    lines = text().splitlines()
    return "\n".join([*lines[:place], line, *lines[place:]])


def spelt(column, spell, **style):
    return text(CLEAN.assign(**{column: CLEAN[column].map(spell, na_action="ignore")}), **style)


def quietly(path, **settings):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return read_table(path, **settings)


FORMS = {
    "clean": text(),
    "byte-order mark": "\ufeff" + text(),
    "CRLF": text(lineterminator="\r\n"),
    "CR": text(lineterminator="\r"),
    "no final newline": text().rstrip(),
    "tabs": text(sep="\t"),
    "bars": text(sep="|"),
    "spaces": text(sep=" ", na_rep="?"),
    "aligned": text(sep="|", na_rep="NA", quoting=csv.QUOTE_NONNUMERIC).replace("|", " \t  "),
    "semicolons": text(sep=";"),
    "decimal commas": text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "separator hint": "sep=;\n" + text(sep=";"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "single quotes": text(quotechar="'"),
    "all in single quotes": text(quotechar="'", quoting=csv.QUOTE_ALL),
    "single quotes and spaces": text(sep=" ", na_rep="?", quotechar="'"),
    "spaces round cells": text(sep=";").replace(";", " ; "),
    "space before a quote": text(sep="|", quoting=csv.QUOTE_NONNUMERIC).replace("|", ", "),
    "blank lines": "\n" + with_line(5, "  \n") + "\n\n\n",
    "empty rows": with_line(5, ",,,,,") + "\n,,,,,\n,,,,,\n",
    "title": "Survey of members, spring\n\n" + text(),
    "padded titles": "Survey,,,,,\nRows,40,,,,\n,,,,,\n" + text(),
    "comments": "# made by a logger\n" + with_line(9, "# restarted"),
    "two headers": "person,,,place,,\n" + text(),
    "units": with_line(1, "years,m,EUR,,,"),
    "dashes for units": with_line(1, "-,-,-,,,"),
    "totals": text() + f"Total,,{CLEAN.income.sum():.2f},,,\n",
    "trailing commas": text().replace("\n", ",\n"),
    "trailing comma in the header": text().replace("\n", ",\n", 1),
    "trailing commas in the rows": text().replace("\n", ",\n").replace("label,", "label"),
    "trailing comma in one row": text().replace("yes\n", "yes,\n", 1),
    "decomposed accents": unicodedata.normalize("NFD", text()),
    "thousands": spelt("income", "{:,.2f}".format),
    "thousands with spaces": spelt("income", lambda x: f"{x:,.2f}".replace(",", "\u202f")),
    "currency": spelt("income", "${:,.2f}".format),
    "unit in cells": spelt("größe", "{} m".format),
    "exponents": spelt("größe", "{:.4E}".format),
    "upper-case truth": spelt("member", lambda x: str(x).upper()),
    "a label with a full stop": text().replace(",yes\n", ",Yes.\n", 2),
    "a label in another case": text().replace(",yes\n", ",YES\n", 2),
    **{f"{gap} for a gap": text(na_rep=gap) for gap in ("?", "NA", "n/a", "-", "#DIV/0!", "NaN")},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("block", [1 << 22, 150])
def test_text_forms(tmp_path, monkeypatch, form, block):
    monkeypatch.setattr(text_files, "BLOCK", block)
    path = tmp_path / "table.txt"
    path.write_bytes(FORMS[form].encode())
    pd.testing.assert_frame_equal(quietly(path), CLEAN)


def test_skipped_rows_are_reported(tmp_path):
    path = tmp_path / "table.csv"
    for form, shown in (("title", "Survey"), ("units", "years m EUR"), ("totals", "row 42")):
        path.write_text(FORMS[form], "utf-8")
        with pytest.warns(UserWarning, match=shown):
            read_table(path)


@pytest.mark.parametrize("title", ["", "Survey of members\n", "Survey,,,,,\n"])
def test_no_header(tmp_path, title):
    path = tmp_path / "table.data"
    path.write_text(title + text(header=False), "utf-8")
    numbered = CLEAN.set_axis([f"x{n}" for n in range(1, 7)], axis=1)
    pd.testing.assert_frame_equal(quietly(path), numbered)
    pd.testing.assert_frame_equal(quietly(path, names=list(CLEAN)), CLEAN)


def test_compressed(tmp_path):
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress(text().encode()))
    pd.testing.assert_frame_equal(read_table(path), CLEAN)


def test_standard_input(monkeypatch):
    stream = io.TextIOWrapper(io.BufferedReader(io.BytesIO(text().encode())))
    monkeypatch.setattr(sys, "stdin", stream)
    pd.testing.assert_frame_equal(read_table("-"), CLEAN)
    assert not stream.closed


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_must_be_named(tmp_path, encoding):
    path = tmp_path / "table.csv"
    path.write_bytes(text().encode(encoding))
    with pytest.raises(ValueError, match="encoding='cp1252'"):
        read_table(path)
    pd.testing.assert_frame_equal(read_table(path, encoding=encoding), CLEAN)


def test_parquet(tmp_path):
    frame = CLEAN.assign(
        code=pd.Categorical(["1", "2"] * 20), day=pd.date_range("2024-01-01", periods=40, unit="us")
    )
    frame.to_parquet(tmp_path / "table.parquet")
    read = read_table(tmp_path / "table.parquet")
    pd.testing.assert_frame_equal(read, frame)


def test_workbook_with_a_margin_and_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame(["About this file"]).to_excel(
            book, sheet_name="notes", header=False, index=False
        )
        CLEAN.to_excel(book, sheet_name="rows", index=False, startrow=2, startcol=1)
        book.sheets["rows"]["B1"] = "Survey of members"
    pd.testing.assert_frame_equal(quietly(tmp_path / "book.xlsx"), CLEAN)


def test_workbook_with_true_numbers_beside_decimal_commas_as_text(tmp_path):
    typed = CLEAN.assign(income=[f"{x:.2f}".replace(".", ",") for x in CLEAN.income])
    typed.to_excel(tmp_path / "book.xlsx", index=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "book.xlsx"), CLEAN)


def test_workbook_with_two_tables(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        CLEAN[:5].to_excel(book, sheet_name="Old", index=False)
        CLEAN.to_excel(book, sheet_name="New", index=False)
    with pytest.raises(ValueError, match=r"'Old', 'New'.*sheet="):
        read_table(path)
    with pytest.raises(ValueError, match="no sheet 'Newer'"):
        read_table(path, sheet="Newer")
    pd.testing.assert_frame_equal(read_table(path, sheet="new"), CLEAN)


def test_arff(tmp_path):
    path = tmp_path / "table.arff"
    path.write_text(
        "% It's a comment, with commas\n@RELATION r\n\n@ATTRIBUTE 'petal width' REAL\n"
        "@attribute grade {1,2}\n@attribute owner { 'a, b', 'it\\'s'}\n@DATA\n"
        "1.5, 1, 'a, b'\n% don't read, this, row\n?,2,'it\\'s'\n"
    )
    expected = {
        "petal width": [1.5, np.nan],
        "grade": pd.Categorical(["1", "2"]),
        "owner": pd.Categorical(["a, b", "it's"]),
    }
    pd.testing.assert_frame_equal(read_table(path), pd.DataFrame(expected))


def test_cells_with_line_breaks_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK", 37)
    remarks = [f'line {n}\nsays "hi",\n\nend' if n % 3 else f'{n}" disk' for n in range(3000)]
    path = tmp_path / "table.csv"
    pd.DataFrame({"n": range(3000), "remark": remarks}).to_csv(path, index=False)
    assert read_table(path).remark.tolist() == remarks
