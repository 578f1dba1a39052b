"""One column of an array, a frame or a file, before anything is decided about its meaning."""

import datetime
import functools
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from numba_dnm._util.errors import InputError, Message, Option
from numba_dnm._util.types import Array
from numba_dnm.inputs import ids
from numba_dnm.inputs.levels import SPACES, cell_text

EXACT_WHOLE = 1 << 53  # a float64 holds every whole number up to here
MAX_SYNONYM_SAMPLE_ROWS = 2000


@dataclass
class RawColumn:
    """`cells` has numbers, booleans or NumPy's times; or with `texts`, each row's index in them."""

    remedies: ClassVar[Mapping[str, str]] = {
        "word": "correct it or make it missing",
        "stray": Message("correct it or make it missing, or name it in ", Option("categorical")),
        "decimal": "convert the column to numbers",
        "dates": "convert the column to dates, as with pandas.to_datetime",
    }

    name: str
    cells: Array
    texts: list[str] | None = None
    is_declared: bool = False  # its container calls it a category
    utc_offsets: Array | None = None  # of times with a zone, in seconds; `cells` are in UTC
    time_zone: datetime.tzinfo | None = None  # if the container declares one
    is_ordered: bool = False  # `texts` are the levels of an ordered category, in order
    notes: list[str] = field(default_factory=list)  # what the user may like to be told

    @functools.cached_property
    def distinct(self) -> tuple[Array, list[str]]:
        """Each row's index among the column's texts, and those texts."""
        if self.texts is not None:
            return self.cells, self.texts
        values, codes = np.unique(self.cells, return_inverse=True)
        return codes, list(map(cell_text, values))

    @functools.cached_property
    def trimmed(self) -> list[str]:
        return [text.strip(SPACES) for text in self.distinct[1]]

    @functools.cached_property
    def counts(self) -> Array:
        """How many rows have each text."""
        codes, texts = self.distinct
        return np.bincount(codes, minlength=len(texts))

    def get_texts(self, rows: Array) -> list[str] | None:
        """Return the text at `rows`, or None if the container stores typed values."""
        return self.texts and [self.texts[code] for code in self.cells[rows].tolist()]

    def has_synonyms(self, values: Array) -> bool:
        """Whether, in a sample, the parsed `values` repeat and one of them has two spellings."""
        rows = np.arange(0, len(values), 1 + len(values) // MAX_SYNONYM_SAMPLE_ROWS)
        rows = rows[values[rows] == values[rows]]
        counts = np.unique(values[rows], return_counts=True)[1]
        if ids.is_mostly_unique(counts) or not (texts := self.get_texts(rows)):
            return False
        return len({text.strip(SPACES) for text in set(texts)}) > len(counts)

    def example(self, among: Array) -> str:
        """The first of the rows in a mask, and what it holds."""
        row = int(among.argmax())
        return f"row {row} (counted from 0) has {self.trimmed[self.distinct[0][row]][:60]!r}"

    def mistake(self, holds: str, among: Array, remedy: str) -> ValueError:
        """`remedy` is a key of `remedies`, or the advice itself."""
        n_more = int(among.sum()) - 1
        more = f" ({n_more} more like it)" * bool(n_more)
        cause = f"column {self.name!r} holds {holds}, but {self.example(among)}{more}: "
        return InputError(cause, self.remedies.get(remedy, remedy))


def factorize(cells: Array) -> tuple[Array, list[Hashable]]:
    """Each cell's index in the list of distinct cells, and that list."""
    listed = cells.tolist()
    indices = {cell: index for index, cell in enumerate(dict.fromkeys(listed))}
    return np.fromiter(map(indices.__getitem__, listed), np.int64, len(listed)), list(indices)


def has_long_integers(cells: Array) -> bool:
    """Whether a float64 would blur some of them."""
    is_wide = cells.dtype.kind in "iu" and cells.itemsize == 8 and cells.size > 0
    return is_wide and max(int(cells.max()), -int(cells.min())) > EXACT_WHOLE


def from_codes(
    name: str,
    codes: Array,
    cells: list[Hashable],
    *,
    is_declared: bool = False,
    is_ordered: bool = False,
) -> RawColumn:
    """Make a column from each row's index in `cells`. A code of -1 is a missing value."""
    texts = [cell if type(cell) is str else cell_text(cell) for cell in cells]
    if (codes < 0).any():
        codes, texts = np.where(codes < 0, len(texts), codes.astype(np.int64)), [*texts, ""]
    zone = None if cells and type(cells[0]) is type(cells[-1]) is str else _get_common_zone(cells)
    return RawColumn(name, codes, texts, is_declared, time_zone=zone, is_ordered=is_ordered)


def _get_common_zone(cells: list[Hashable]) -> datetime.tzinfo | None:
    """Return the zone that all `datetime` objects in `cells` share, if any."""
    zones = (cell.tzinfo for cell in cells if isinstance(cell, datetime.datetime) and cell == cell)
    first = next(zones, None)
    return first if all(zone == first for zone in zones) else None


def from_array(name: str, cells: Array) -> RawColumn:
    if cells.dtype.kind == "c":
        raise ValueError("complex data is not supported")
    if cells.dtype.kind in "fiubmM":
        return RawColumn(name, cells)
    if cells.dtype.kind == "O" and not (len(cells) and isinstance(cells[0], str)):
        types = set(map(type, cells))
        if types <= {int, float, np.float64, np.int64, type(None)}:
            numbers = cells.astype(float)
            if not (types & {int, np.int64} and (np.abs(numbers) >= EXACT_WHOLE).any()):
                return RawColumn(name, numbers)
    return from_codes(name, *factorize(cells))
