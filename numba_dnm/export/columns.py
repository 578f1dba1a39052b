"""The user's columns as an export takes them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.export.precision import fits_float
from numba_dnm.inputs.calendar import PARTS
from numba_dnm.inputs.categories import LevelMatcher
from numba_dnm.inputs.column_types import ColumnType, pick
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.levels import UNSEEN


def reading_index(column: int, part: int | None, n_columns: int) -> int:
    """An export numbers the calendar parts of dates after the columns themselves."""
    return column if part is None else column + n_columns * (1 + part)


class ExportedColumn(NamedTuple):
    """In C and ONNX, a category that is a number is its own code, and text has its index."""

    name: str
    type: ColumnType
    is_needed: bool  # the feature step has an input for it
    used: bool  # and the export reads it
    levels: list[str]
    matcher: LevelMatcher | None  # for a category
    parts: list[int]  # of the calendar, which the export reads

    @property
    def numbers(self) -> list[float]:
        """Each level's number, where all are numbers."""
        return self.matcher.numbers if self.matcher else []

    @property
    def is_text(self) -> bool:
        return self.matcher is not None and not self.numbers

    @property
    def codes_fit_float(self) -> bool:
        return all(map(fits_float, self.numbers))

    def codes(self, values: Array) -> Array:
        """The column of a table from `Features.read`, as C takes it."""
        if not self.numbers:
            return values
        taken = set(self.numbers)
        unseen = next(-n for n in range(1, len(taken) + 2) if -n not in taken)
        return np.where(values == UNSEEN, unseen, pick(self.numbers, values, np.nan))


def describe_columns(features: Features, readings: Collection[int]) -> list[ExportedColumn]:
    """`readings` has the `reading_index` of all that the export reads."""
    needed, n_columns = set(features.needed), len(features.names)
    used = {index % n_columns for index in readings}
    return [
        ExportedColumn(
            *(name, features.type_of(index), index in needed, index in used),
            *(features.levels.get(index, []), features.matchers.get(index)),
            [p for p in PARTS if reading_index(index, p, n_columns) in readings]
            if index in used
            else [],
        )
        for index, name in enumerate(features.names)
    ]


def calendar_readings(columns: Sequence[ExportedColumn]) -> list[tuple[int, int, int]]:
    """Each calendar part in use: its `reading_index`, its column and the part."""
    return [
        (reading_index(index, part, len(columns)), index, part)
        for index, column in enumerate(columns)
        for part in column.parts
    ]
