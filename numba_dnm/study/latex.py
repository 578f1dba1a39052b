"""The report's tables in LaTeX, in parts that each fit a page. Users' text stays text."""

import itertools
import math
import re
import string
import textwrap
from collections.abc import Iterator, Sequence

from numba_dnm._util.writing import printable
from numba_dnm.study.sheet import PAPER_ROW, Best, Sheet

# In points, for the `article` class, whose text block is among the narrowest in use.
_PAGE_WIDTH, _PADDING = 345, 3
_WIDEST_WORDS = 80  # a column of longer text wraps
_PAGE_LINES = 40  # which leaves room for the header and a caption
_LONGEST_PIECE = 9  # characters; a longer word may break where its column wraps
_WIDTHS = {
    letter: width
    for letters, width in (
        (string.ascii_uppercase + "mw=+<>&#", 7.1),
        (string.digits + "aceog", 4.3),
        ("tfrsj-()/", 3.4),
        (".,:;il' ", 2.5),
        ("MW@%", 8.8),
    )
    for letter in letters
}

_ESCAPES = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[*`'-"},  # these would join what stands before them
        "$": r"$\mathdollar$",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "−": "$-$",
        "²": "$^2$",
        "∞": r"$\infty$",
        "χ": r"$\chi$",
    }
)
_DOCUMENT = r"""\documentclass{article}
%% pdfLaTeX shows ? for a letter that it lacks; XeLaTeX with a suitable font shows the letter.
\makeatletter\def\UTFviii@undefined@err#1{?}\makeatother
\begin{document}
%s
\end{document}
"""


def _escape(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def _width(text: str) -> float:
    r"""At least the width in Computer Modern at \footnotesize."""
    widths = (_WIDTHS.get(c, 4.8 if c.isascii() else 6.8) for c in printable(text))
    return sum(widths) * (1.16 if isinstance(text, Best) else 1)


def _heading_lines(title: str, width: float) -> list[str]:
    return textwrap.wrap(title, max(int(width / 4.2), 8), break_long_words=False) or [""]


def _paragraph(text: str) -> str:
    words = (
        re.findall(f".{{1,{_LONGEST_PIECE}}}", word) if _width(word) > _WIDEST_WORDS else [word]
        for word in text.split()
    )
    return " ".join(r"\allowbreak{}".join(map(_escape, pieces)) for pieces in words)


def _cell(text: str, wraps: bool) -> str:
    if wraps:
        return r"\raggedright " + _paragraph(text)
    return rf"\textbf{{{_escape(text)}}}" if isinstance(text, Best) else _escape(text)


class _Layout:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        natural = [max(map(_width, cells)) for cells in zip(*sheet.rows, strict=True)]
        self.n_keys = min(sheet.n_left, 2)  # which every part repeats
        widest = [_WIDEST_WORDS] * len(natural)
        if sheet.n_left == len(natural):  # a table of words shares out the page
            left = _PAGE_WIDTH - 6 * _PADDING - sum(min(w, _WIDEST_WORDS) for w in natural[:2])
            widest[2:] = [int(left / len(natural[2:]))] * len(natural[2:])
        self.wraps = [width > limit for width, limit in zip(natural, widest, strict=True)]
        natural = [min(pair) for pair in zip(natural, widest, strict=True)]
        self.headings = list(map(_heading_lines, sheet.header, natural))
        self.widths = [
            max(width, *map(_width, lines))
            for width, lines in zip(natural, self.headings, strict=True)
        ]

    def column_parts(self) -> Iterator[list[int]]:
        keys, columns = list(range(self.n_keys)), list(range(self.n_keys, len(self.widths)))
        if self._fits(keys + columns):
            yield keys + columns
            return
        part = list(keys)
        for column in columns:
            if part != keys and (column in self.sheet.breaks or not self._fits([*part, column])):
                yield part
                part = list(keys)
            part.append(column)
        yield part

    def _fits(self, columns: Sequence[int]) -> bool:
        return sum(self.widths[c] + 2 * _PADDING for c in columns) <= _PAGE_WIDTH + 2 * _PADDING

    def _height(self, row: Sequence[str]) -> int:
        cells = itertools.compress(zip(row, self.widths, strict=True), self.wraps)
        return max([1, *(math.ceil(1.3 * _width(cell) / width) for cell, width in cells)])

    def row_parts(self, columns: Sequence[int]) -> Iterator[list[Sequence[str]]]:
        """A group of rows stays whole, unless it alone is too long."""
        groups: list[list[Sequence[str]]] = []
        for row in self.sheet.rows:
            if row[1] == PAPER_ROW and not any(row[c] for c in columns[self.n_keys :]):
                continue
            if row[0] or not groups:
                groups.append([])
            elif sum(map(self._height, [*groups[-1], row])) > _PAGE_LINES and row[1] != PAPER_ROW:
                row = [groups[-1][0][0], *row[1:]]
                groups.append([])
            groups[-1].append(row)
        part: list[Sequence[str]] = []
        for group in groups:
            if part and sum(map(self._height, part + group)) > _PAGE_LINES:
                yield part
                part = []
            part += group
        yield part

    def tabular(self, columns: Sequence[int], rows: Sequence[Sequence[str]]) -> str:
        sides = {c: "l" if c < self.sheet.n_left else "r" for c in columns}
        kinds = (f"p{{{self.widths[c]:.0f}pt}}" if self.wraps[c] else sides[c] for c in columns)
        stacks = (r"\\".join(map(_escape, self.headings[c])) for c in columns)
        header = (
            rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stack}\end{{tabular}}"
            for side, stack in zip(sides.values(), stacks, strict=True)
        )
        lines = [
            rf"{{\footnotesize\setlength{{\tabcolsep}}{{{_PADDING}pt}}%",
            rf"\begin{{tabular}}{{@{{}}{''.join(kinds)}@{{}}}}",
            r"\hline",
            " & ".join(header) + r" \tabularnewline",
        ]
        grouped = not all(row[0] for row in self.sheet.rows)
        for number, row in enumerate(rows):
            if not number or (grouped and row[0]):
                lines.append(r"\hline")
            cells = [_cell(row[c], self.wraps[c]) for c in columns]
            if row[1] == PAPER_ROW:
                cells = [rf"\itshape {cell}" for cell in cells]
            lines.append(" & ".join(cells) + r" \tabularnewline")
        return "\n".join([*lines, r"\hline", r"\end{tabular}}", ""])


def parts(sheet: Sheet) -> dict[str, str]:
    """Bare `tabular`s that need no package, by file name: NAME, NAME-2, NAME-3 and so on."""
    layout = _Layout(sheet)
    pairs = ((part, rows) for part in layout.column_parts() for rows in layout.row_parts(part))
    return {
        sheet.name + f"-{number}" * (number > 1): layout.tabular(*pair)
        for number, pair in enumerate(pairs, 1)
    }


def document(sheets: Sequence[Sheet]) -> str:
    """Every part under its title, with its note. It reads the parts from its own folder."""
    blocks = []
    for sheet in sheets:
        for number, name in enumerate(parts(sheet)):
            title = _escape(sheet.title + " (continued)" * bool(number))
            note = "" if number else rf"{{\footnotesize {_paragraph(sheet.note)}\par}}\smallskip"
            blocks.append(
                rf"\noindent\begin{{minipage}}{{\textwidth}}\raggedright\textbf{{{title}}}\par"
                f"\n{note}\n\\input{{{name}}}\\end{{minipage}}\\par\\bigskip"
            )
    return _DOCUMENT % "\n\n".join(blocks)
