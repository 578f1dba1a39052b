"""What a column holds, and how its source writes it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs.number_notation import parse_number
from numba_dnm.inputs.time_zones import Transitions, look_up_offsets

NUMBER, BOOLEAN, DATE, DURATION, CATEGORY = "number", "boolean", "date", "duration", "category"
FREE_TEXT = "free text"  # a category in which new levels are the rule
NUMBER_OR_TIME = "number or time"  # format 1 of the model file did not record which
KINDS = (NUMBER, BOOLEAN, DATE, DURATION, CATEGORY, FREE_TEXT, NUMBER_OR_TIME)

_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
_MARKS = frozenset(
    ["", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", r"\N", *_ERRORS]
)
# Among words these can be categories, so they are missing values only among numbers and dates.
_MARKS_AMONG_NUMBERS = frozenset(
    ["-", "--", "–", "—", ".", "na", "Na", "N/a", "n.a.", "N.A.", "NAN", "None", "none", "Null"]
)


@dataclass(frozen=True)
class ColumnType:
    """What training found a column to be. New rows are read in the same way."""

    kind: str = NUMBER
    unit: str = ""
    decimal: str | None = None  # the mark, where the cells showed it
    date_order: str | None = None  # day-first or month-first, where the cells showed it
    first_year: int | None = None  # of the century in which two-digit years lie
    has_zone: bool | None = None  # None if some times had one and some did not
    utc_offset: float = 0.0  # the times' largest, in seconds, for lack of `transitions`
    zone_name: str | None = None  # of a zone with `transitions`
    transitions: Transitions = ()
    is_ordered: bool = False  # the levels of the category are in ascending order
    # Formats 1 and 2 matched a new `AAbb` to `aabb`, even where `AaBb` was another level.
    folds_ambiguous_case: bool = False

    def __post_init__(self) -> None:
        """Restore the tuples of `transitions`, which JSON turns into lists."""
        if not isinstance(self.transitions, tuple):
            pairs = tuple((int(start), int(offset)) for start, offset in self.transitions)
            object.__setattr__(self, "transitions", pairs)

    @property
    def offset_table(self) -> Array:
        """int64 (2, count): start times, and the UTC offset from each on. It is never empty."""
        return np.array(self.transitions or [(0, round(self.utc_offset))], np.int64).T.copy()

    def get_utc_offsets(self, seconds: Array) -> Array:
        return look_up_offsets(seconds, *self.offset_table)

    def describe_zone(self) -> str:
        return self.zone_name or f"UTC{self.utc_offset / 3600:+g}"

    @property
    def has_levels(self) -> bool:
        return self.kind in (CATEGORY, FREE_TEXT)

    @property
    def takes_any_numbers(self) -> bool:
        return self.kind in (NUMBER, BOOLEAN, NUMBER_OR_TIME) and self.unit != "%"


PLAIN = ColumnType()


@dataclass(frozen=True)
class Conventions:
    """What is known of a source besides its cells."""

    missing: Sequence[str] = ()  # more marks of a missing value
    not_missing: Sequence[str] = ()  # usual marks that are values here
    decimal: str | None = None  # a mark that holds whatever the cells suggest
    usual_decimal: str | None = "."  # for cells that show none; None if that is in doubt
    date_order: str | None = None  # likewise holds whatever the cells suggest

    def marks(self, *, among_numbers: bool) -> frozenset[str]:
        """The texts that stand for a missing value."""
        usual = _MARKS | _MARKS_AMONG_NUMBERS if among_numbers else _MARKS
        return usual.difference(self.not_missing).union([""], map(str, self.missing))

    @functools.cached_property
    def missing_numbers(self) -> list[float]:
        """Such as -999."""
        return [number for number in map(parse_number, self.missing) if number is not None]

    def without_marks(self, values: Array) -> Array:
        if not self.missing_numbers:
            return values
        return np.where(np.isin(values, self.missing_numbers), np.nan, values)


class TypedColumn(NamedTuple):
    """Numbers, seconds, or indices in `levels`. NaN is a missing value."""

    values: Array
    type: ColumnType = PLAIN
    levels: list[str] | None = None


def pick(by_level: Sequence[object] | Array, codes: Array, if_missing: object) -> Array:
    """Each row's entry in a list that has one for each level."""
    entries = np.append(by_level, np.array([if_missing]))  # type: ignore[arg-type]
    return np.asarray(entries[np.where(codes == codes, codes, -1).astype(np.int64)])
