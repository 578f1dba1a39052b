"""A table of the report, as HTML and CSV; `latex.py` sets it in LaTeX."""

from __future__ import annotations

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from numba_dnm._util.types import JsonDict
from numba_dnm._util.writing import without_formulas

if TYPE_CHECKING:
    from pandas import DataFrame

PAPER_ROW = "paper"  # the label of a row of the paper's own figures, which is set in grey


class Best(str):
    """A cell that holds the best result of its column, which is set in bold."""


def number_text(value: float | None, digits: int = 3) -> str:
    if value is None or math.isnan(value):
        return ""
    fixed = not value or 10**-digits <= abs(value) < 1e6
    text = f"{value:.{digits}f}" if fixed else f"{value:.1e}".replace("inf", "∞")
    return text.replace("-", "−")


def spread_text(row: JsonDict, name: str, digits: int = 3) -> str:
    mean, sd = (row.get(column, math.nan) for column in (name, f"{name}_sd"))
    sd = round(sd, digits) if abs(mean) >= 10**-digits else sd
    return "±".join(filter(None, [number_text(mean, digits), number_text(sd, digits)]))


def unrepeated(rows: list[list[str]]) -> list[list[str]]:
    """Each group's name on its first row only."""
    before = [None, *(row[0] for row in rows)]
    return [[row[0] * (row[0] != last), *row[1:]] for row, last in zip(rows, before, strict=False)]


def _as_html(cell: str) -> str:
    return f"<b>{html.escape(cell)}</b>" if isinstance(cell, Best) else html.escape(cell)


def _inert(value: object) -> object:
    """An option's list or dict may hold users' text too."""
    return without_formulas(str(value)) if isinstance(value, str | list | dict) else value


def as_csv(frame: DataFrame) -> str:
    words = frame.select_dtypes(exclude=["number", "bool"])
    safe = frame.assign(**{name: words[name].map(_inert) for name in words})
    return str(safe.to_csv(index=False, lineterminator="\r\n"))


@dataclass(frozen=True)
class Sheet:
    name: str  # of its files
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]  # a first cell that is not empty starts a group of rows
    frame: DataFrame  # the same unrounded, for the CSV file
    n_left: int = 2  # columns of words, which are set to the left
    breaks: Sequence[int] = ()  # the columns that start a new part, where the page is too narrow

    def as_html(self) -> str:
        def line(cells: Sequence[str], tag: str, kind: str = "") -> str:
            marks = [' class="words"'] * self.n_left + [""] * len(cells)
            pairs = zip(marks, cells, strict=False)
            content = "".join(f"<{tag}{mark}>{_as_html(cell)}</{tag}>" for mark, cell in pairs)
            return f'<tr class="{kind}">{content}</tr>'

        body = "\n".join(
            line(row, "td", "first" if row[0] else "paper" * (row[1] == PAPER_ROW))
            for row in self.rows
        )
        return (
            f"<h3>{html.escape(self.title)}</h3>\n<p>{html.escape(self.note)}</p>\n"
            f'<div class="wide"><table><thead>{line(self.header, "th")}</thead>\n'
            f"<tbody>{body}</tbody></table></div>"
        )
