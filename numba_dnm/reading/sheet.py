"""An open file of any format: named columns of cells that are not yet interpreted."""

import datetime
import difflib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from numba_dnm._util.errors import InputError, Message, Option
from numba_dnm._util.extras import require
from numba_dnm._util.types import Array
from numba_dnm.reading import settings
from numba_dnm.reading.settings import Settings

pa, pc = require("pyarrow", "files"), require("pyarrow.compute", "files")
type ArrowColumn = Any  # a pyarrow array, chunked or not

UNNAMED = "Unnamed: "  # and the column's index, as pandas writes it


@dataclass(frozen=True)
class Cells:
    """Some rows of a file."""

    columns: list[ArrowColumn]  # of text, or of numbers where the format has types
    rows: Array  # their numbers, as an editor or a spreadsheet shows them
    # By row number, for rows that were padded or truncated. They are valid only in the footer.
    length_errors: Mapping[int, ValueError] = field(default_factory=dict)

    @classmethod
    def from_rows(
        cls, rows: Sequence[Sequence[str]], numbers: Sequence[int], width: int
    ) -> "Cells":
        columns = zip(*rows, strict=True) if rows else [()] * width
        texts = [pa.chunked_array([[c or None for c in cells]], pa.string()) for cells in columns]
        return cls(texts, np.array(numbers, np.int64))

    @classmethod
    def join(cls, parts: Sequence["Cells"]) -> "Cells":
        columns = [
            pa.chunked_array([chunk for piece in pieces for chunk in piece.chunks], pieces[0].type)
            for pieces in zip(*(part.columns for part in parts), strict=True)
        ]
        errors = {number: error for part in parts for number, error in part.length_errors.items()}
        return cls(columns, np.concatenate([part.rows for part in parts]), errors)

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: Array) -> "Cells":
        if keep.all():
            return self
        mask, rows = pa.array(keep), self.rows[keep]
        errors = {number: error for number, error in self.length_errors.items() if number in rows}
        return Cells([column.filter(mask) for column in self.columns], rows, errors)

    def check_row_lengths(self) -> "Cells":
        """Return these rows, or raise the error of the first that has the wrong cell count."""
        if self.length_errors:
            raise self.length_errors[min(self.length_errors)]
        return self

    def filled(self) -> Array:
        """Which rows have anything in them."""
        filled = np.zeros(len(self), bool)
        for column in self.columns:
            if filled.all():
                break
            filled |= is_filled(column)
        return filled


@dataclass
class Sheet:
    name: str
    names: list[str]
    has_header: bool
    chunks: Iterator[Cells]  # at least one
    settings: Settings
    decimal: str | None = "."  # what most of its numbers use; None if they leave it in doubt
    declared: set[str] = field(default_factory=set)  # the columns that the format calls categories
    notes: list[str] = field(default_factory=list)
    n_rows: int | None = None  # where the format records it
    n_empty_at_end: int = 0  # rows that `chunks` left off
    # By column index, where the format records them.
    time_zones: dict[int, datetime.tzinfo] = field(default_factory=dict)
    level_orders: dict[int, list[str]] = field(default_factory=dict)
    string_columns: set[int] = field(default_factory=set)  # of a string type, with separate nulls

    def whole(self) -> Cells:
        """All the rows but the empty ones."""
        parts, n_cells, n_bytes = [], 0, 0
        for cells in self.chunks:
            parts.append(cells.where(cells.filled()))
            n_cells += len(cells) * len(self.names)
            n_bytes += sum(column.get_total_buffer_size() for column in cells.columns)
            n_promised = (self.n_rows or 0) * len(self.names)
            if max(n_cells, n_promised) > settings.MOST_CELLS or n_bytes > settings.MOST_BYTES:
                limit = f"{settings.MOST_CELLS:,} cells or {settings.MOST_BYTES >> 30} GB"
                raise ValueError(f"cannot read {self.name}: {settings.too_large(limit)}")
        if not any(map(len, parts)):
            raise ValueError(f"{self.name} has no rows of data")
        return Cells.join(parts)

    def index_of(self, name: str, option: Option) -> int:
        """The column that the user means by a name, or by a number counted from 1."""
        (index,) = match(self.names, [name])
        if index is None and name.isdecimal() and 1 <= int(name) <= len(self.names):
            index = int(name) - 1
        if index is None:
            close = difflib.get_close_matches(name, self.names, 1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            problem = f" names {name!r}, which is not a column of {self.name}.{hint} "
            raise InputError(option, problem, self.list_columns())
        return index

    def list_columns(self) -> str:
        headless = Message("No header was found (see ", Option("header", True), "), so its")
        names = self.names if len(self.names) <= 60 else [*self.names[:50], "...", *self.names[-5:]]
        return ("Its" if self.has_header else headless) + f" columns are {', '.join(names)}"


def is_filled(column: ArrowColumn) -> Array:
    if column.type == pa.string():
        column = pc.not_equal(pc.utf8_trim_whitespace(column), "").fill_null(False)
        return np.asarray(column)
    return np.asarray(column.is_valid())


def fold(text: str) -> str:
    """Text without differences of letter case, of width, or between spaces and underscores."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def match(known: Sequence[str], wanted: Iterable[str]) -> list[int | None]:
    """Each wanted text's index in `known`: the same text, or else the only one that folds alike."""
    exact = {text: index for index, text in enumerate(known)}
    loose: dict[str, int | None] = {}
    for index, key in enumerate(map(fold, known)):
        loose[key] = None if key in loose else index
    return [exact[text] if text in exact else loose.get(fold(text)) for text in wanted]


def distinct_names(names: Iterable[str]) -> list[str]:
    """A second `age` becomes `age.1`, as in pandas."""
    repeats: dict[str, int] = {}
    for name in names:
        unique = name
        while unique in repeats:
            repeats[name] += 1
            unique = f"{name}.{repeats[name]}"
        repeats[unique] = 0
    return list(repeats)


def listed(names: Sequence[str], most: int = 8) -> str:
    rest = len(names) - most
    return ", ".join(map(repr, names[:most])) + f" and {rest} more" * (rest > 0)
