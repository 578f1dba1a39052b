"""One hard test on one of the user's columns."""

import json
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs.calendar import (
    DAY_OF_YEAR,
    PARTS,
    WEEKDAY,
    WEEKDAYS,
    calendar_part,
    day_text,
    moment_text,
)
from numba_dnm.inputs.column_types import BOOLEAN, CATEGORY, DATE
from numba_dnm.inputs.encoding_base import ABOVE, EQUALS, IN, IS_MISSING
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.levels import UNSEEN, number_text

AT_MOST, DIFFERS, NOT_IN = "<=", "!=", "not in"
MISSING, PRESENT = IS_MISSING, "is present"
OPPOSITE = {
    ABOVE: AT_MOST,
    AT_MOST: ABOVE,
    EQUALS: DIFFERS,
    DIFFERS: EQUALS,
    IN: NOT_IN,
    NOT_IN: IN,
    MISSING: PRESENT,
    PRESENT: MISSING,
}
FULLY = 100  # a condition is met to a degree in whole percent
NEGATED = (AT_MOST, DIFFERS, NOT_IN, PRESENT)
MOST_LISTED = 20  # levels of a set that a listing shows

_FLOAT32_DIGITS = 6  # decimals this short survive the trip through a float32
_FLOAT32_TINY = float(np.finfo(np.float32).tiny)
_SYNTAX = frozenset(
    ("IF", "AND", "THEN", "or", "is", "missing", "in", "not", "present", "true", "false")
)


class Condition(NamedTuple):
    """`value` is a threshold, an index in `Features.levels`, or for `in` a tuple of indices.

    With a `part`, it tests that part of a date, as a whole number from 0.

    A new level, or a missing value in a column that had none in training, meets it to the degree
    `share`. With no share, a new level equals none of the known ones.
    """

    column: int
    test: str
    value: float | tuple[int, ...] = 0.0
    if_missing: bool = False  # the result on a missing value, whatever the test
    share: int | None = None  # of the training rows that meet it, in percent
    part: int | None = None

    @property
    def number(self) -> float:
        """`value`, where it is one."""
        return 0.0 if isinstance(self.value, tuple) else float(self.value)

    @property
    def members(self) -> tuple[int, ...]:
        """The levels or weekdays that it names."""
        return self.value if isinstance(self.value, tuple) else (int(self.value),)

    def readings(self, cells: Array, features: Features) -> Array:
        """What it tests, for the cells of its column."""
        if self.part is None:
            return cells
        return calendar_part(cells, self.part, features.type_of(self.column).get_utc_offsets(cells))

    @property
    def alias(self) -> float:
        """The float32 that spells the threshold, and counts as it: float32(0.1) is not above 0.1.

        A whole or long threshold has only itself.
        """
        value = self.number
        n_digits = len(Decimal(repr(value)).normalize().as_tuple().digits)
        is_short = n_digits <= _FLOAT32_DIGITS and abs(value) > _FLOAT32_TINY
        return float(np.float32(value)) if is_short and value % 1 else value

    def holds(self, values: Array) -> Array:
        """The result for each float64 of its `readings`."""
        if self.test in (ABOVE, AT_MOST):
            met = values > self.number
            if (alias := self.alias) > self.number:
                met &= values != alias
        elif self.test in (EQUALS, DIFFERS):
            met = values == self.number
        elif self.test in (IN, NOT_IN):
            met = np.isin(np.nan_to_num(values, nan=UNSEEN).astype(np.int64), self.members)
        else:
            met = np.zeros(len(values), bool)
        met ^= self.test in NEGATED
        met[np.isnan(values)] = self.if_missing
        return met

    def degrees_if_unknown(self, features: Features) -> tuple[int, int]:
        """How far a missing value meets it, and how far a new level does."""
        if_missing, if_unseen = FULLY * self.if_missing, FULLY * (self.test in NEGATED)
        if self.share is None or self.test in (MISSING, PRESENT):
            return if_missing, if_unseen
        return (
            if_missing if self.column in features.had_missing else self.share,
            self.share if features.type_of(self.column).kind == CATEGORY else if_unseen,
        )

    def degrees(self, values: Array, features: Features) -> Array:
        """How far each float64 of the column meets it, from 0 to FULLY."""
        degrees = self.holds(self.readings(values, features)).view(np.uint8) * np.uint8(FULLY)
        if self.share is not None:
            if_missing, if_unseen = self.degrees_if_unknown(features)
            degrees[np.isnan(values)] = if_missing
            if self.column in features.levels:
                degrees[values == UNSEEN] = if_unseen
        return degrees

    def opposite(self) -> "Condition":
        return self._replace(test=OPPOSITE[self.test], if_missing=not self.if_missing)

    def fits(self, features: Features) -> bool:
        """Whether this test makes sense for its column."""
        if self.column not in features.needed or self.test not in OPPOSITE:
            return False
        if not 0 <= (self.share or 0) <= FULLY:
            return False
        if self.part is not None and (
            self.part not in PARTS or features.type_of(self.column).kind != DATE
        ):
            return False
        if isinstance(self.value, tuple) != (self.test in (IN, NOT_IN)):
            return False
        if self.test in (EQUALS, DIFFERS, IN, NOT_IN):
            return all(0 <= index < len(self.level_names(features)) for index in self.members)
        if self.test in (MISSING, PRESENT):
            return self.if_missing == (self.test == MISSING)
        return self.column not in features.levels and bool(np.isfinite(self.number))

    def level_names(self, features: Features) -> Sequence[str]:
        return WEEKDAYS if self.part == WEEKDAY else features.levels.get(self.column, ())

    def text(self, features: Features, most_listed: int | None = MOST_LISTED) -> str:
        """Such as `age > 61`. Where a missing value passes, `(age > 61 or missing)`.

        That shrinks to `age > 61*` for a column that had no missing values in training.
        """
        name = quoted(features.names[self.column])
        if self.test in (MISSING, PRESENT):
            return f"{name} {self.test}"
        if self.part is not None:
            name += f" {PARTS[self.part].name}"
        if self.test in (EQUALS, DIFFERS, IN, NOT_IN):
            names = self.level_names(features)
            members = [names[index] for index in self.members]
            if all(map(str.isdecimal, members)):
                members.sort(key=len)
            listed = ", ".join(map(quoted, members[:most_listed]))
            n_more = len(members) - len(members[:most_listed])
            if self.test in (IN, NOT_IN):
                listed = "{" + listed + f", ... {n_more} more" * bool(n_more) + "}"
            verbs = {EQUALS: "is", DIFFERS: "is not"} if self.part == WEEKDAY else {}
            text = f"{name} {verbs.get(self.test, self.test)} {listed}"
        elif self.part == DAY_OF_YEAR:
            text = f"{name} {self.test} {quoted(day_text(self.number))}"
        elif self.part is None and (kind := features.type_of(self.column)).kind == DATE:
            text = f"{name} {self.test} {moment_text(self.number, bool(kind.has_zone))}"
        elif features.type_of(self.column).kind == BOOLEAN and 0 <= self.number < 1:
            text = f"{name} is {'true' if self.test == ABOVE else 'false'}"
        else:
            text = f"{name} {self.test} {number_text(self.number)}"
        if not self.if_missing:
            return text
        return f"({text} or missing)" if self.column in features.had_missing else f"{text}*"


def quoted(text: str, *, always: bool = False) -> str:
    """A name as it is if it is one plain word, and otherwise as a JSON string."""
    if not always and text and text not in _SYNTAX and all(c.isalnum() or c in "_.-" for c in text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())
