"""The fitted feature step: from a user's columns to the neuron's inputs."""

import functools
import itertools
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike

from numba_dnm._util.errors import InputWarning
from numba_dnm._util.types import Array, TableLike
from numba_dnm.inputs import few_rows, tables
from numba_dnm.inputs.categories import LevelMatcher
from numba_dnm.inputs.cells import RawColumn
from numba_dnm.inputs.column_types import CATEGORY, DATE, PLAIN, ColumnType, Conventions, pick
from numba_dnm.inputs.encoding_base import Encoding
from numba_dnm.inputs.levels import MISSING, UNSEEN
from numba_dnm.inputs.number_notation import parse_number
from numba_dnm.inputs.parsing import read_column
from numba_dnm.inputs.tables import Origin, Table


@dataclass(frozen=True)
class Features:
    """`scaling.fit_features` makes one."""

    names: list[str]  # the user's columns
    named: bool  # False where they came from an array, as x1, x2, ...
    types: dict[int, ColumnType]  # of the columns that are not plain numbers
    levels: dict[int, list[str]]  # for each categorical column: sorted, or in declared order
    ranges: Array  # (2, n_columns): each number's lowest and highest in training, or NaN
    left_out: dict[str, str]  # the columns whose values feed no input, with the reason
    origin: Origin
    encodings: tuple[Encoding, ...]  # their inputs follow each other

    def type_of(self, column: int) -> ColumnType:
        return self.types.get(column, PLAIN)

    @functools.cached_property
    def input_columns(self) -> Array:
        """(n_inputs,): the user's column behind each input."""
        return np.concatenate([encoding.columns for encoding in self.encodings])

    @property
    def n_inputs(self) -> int:
        return len(self.input_columns)

    @property
    def input_names(self) -> list[str]:
        """Such as `age`, `sex = male` and `age is missing`."""
        return [name for each in self.encodings for name in each.names(self.names, self.levels)]

    def locate(self, input: int) -> tuple[Encoding, int]:
        """An input's encoding, and its index there."""
        for encoding in self.encodings:
            if input < len(encoding):
                return encoding, input
            input -= len(encoding)
        raise IndexError("there is no such input")

    def take(self, kept: Array) -> "Features":
        """With only the inputs in a mask."""
        masks = np.split(kept, np.cumsum([len(each) for each in self.encodings])[:-1])
        pairs = zip(self.encodings, masks, strict=True)
        return replace(self, encodings=tuple(each.take(m) for each, m in pairs if m.any()))

    @functools.cached_property
    def needed(self) -> list[int]:
        """The columns that feed an input."""
        return sorted(set(self.input_columns.tolist()))

    @functools.cached_property
    def had_missing(self) -> frozenset[int]:
        """The columns that had missing values in training."""
        is_marker = np.concatenate([each.marks_missing() for each in self.encodings])
        return frozenset(self.input_columns[is_marker].tolist())

    @functools.cached_property
    def far_limits(self) -> Array:
        """(2, n_columns): a range's width beyond its ends; NaN where that says nothing."""
        widths = np.full(len(self.names), np.nan)
        widths[self.needed] = np.diff(self.ranges, axis=0)[0, self.needed]
        return np.asarray(self.ranges + np.where(widths > 0, widths, np.nan) * [[-1], [1]])

    @functools.cached_property
    def conventions(self) -> Conventions:
        return Conventions(self.origin.missing, self.origin.not_missing)

    @functools.cached_property
    def matchers(self) -> dict[int, LevelMatcher]:
        marks = self.conventions.marks(among_numbers=False)
        return {
            column: LevelMatcher(levels, marks, self.types[column].folds_ambiguous_case)
            for column, levels in self.levels.items()
        }

    @functools.cached_property
    def _takes_any_numbers(self) -> bool:
        """Whether a matrix of numbers needs no reading."""
        is_plain = all(kind.takes_any_numbers for kind in self.types.values())
        return is_plain and not self.conventions.missing_numbers

    @functools.cached_property
    def _plain_cells(self) -> list[Mapping[str, int] | None]:
        """For each needed column, the texts that need no reading; None if numbers need none."""

        def plain(column: int, kind: ColumnType) -> Mapping[str, int] | None:
            if kind.takes_any_numbers and not self.conventions.missing_numbers:
                return None
            if kind.kind == DATE and not kind.has_zone:
                return few_rows.NAIVE_TIMES
            return self.matchers[column].exact if column in self.levels else {}

        return [plain(column, self.type_of(column)) for column in self.needed]

    def read(self, X: TableLike) -> Table:
        """`X` with the columns in training's order, and categories as indices in `levels`."""
        if isinstance(X, Table):
            self._check_width(X.values.shape[1])
            if X.levels is self.levels or not self.levels:
                return X
            return self._matched(
                replace(X, values=np.array(X.values, float, order="F")), self.needed
            )
        X = tables.as_frame(X) or tables.as_matrix(X)
        names = tables.frame_names(X)
        indices: Sequence[int] = self.needed
        if names is not None and self._matches_by_name(names):
            indices = indices if names == self.names else self._indices_by_name(names)
        else:
            self._check_width(X.shape[1])
        rows, columns = () if names is None else few_rows.rows_of(X), self.needed
        if self._takes_any_numbers and not rows:
            if names is None and X.dtype.kind in "fiub":
                return Table(X)
            whole = range(len(self.names)) if names == self.names else indices
            if (numbers := tables.plain_numbers(X, whole)) is not None:
                if len(whole) == len(self.names):
                    return Table(numbers)
                values = np.full((X.shape[0], len(self.names)), np.nan, order="F")
                values[:, columns] = numbers
                return Table(values)
        values, levels = np.full((X.shape[0], len(self.names)), np.nan, order="F"), {}
        if rows:
            plan, left = list(zip(columns, indices, self._plain_cells, strict=True)), set()
            for row, cells in enumerate(rows):
                values[row], open_columns = few_rows.plain_row(cells, plan, len(self.names))
                left.update(open_columns)
            if not left:
                return Table(values, self.names, self.levels, self.types)
            indices = [index for column, index, _ in plan if column in left]
            columns = sorted(left)
        raws = tables.raw_columns(X, indices, [self.names[column] for column in columns])
        for column, raw in zip(columns, raws, strict=True):
            wanted, conventions = self.type_of(column), self.conventions
            if wanted.decimal:
                conventions = replace(conventions, usual_decimal=wanted.decimal)
            values[:, column], _, texts = read_column(raw, wanted, conventions)
            for note in raw.notes:
                warnings.warn(InputWarning(note), stacklevel=4)
            if texts is not None:
                levels[column] = texts
            elif raw.texts is None:
                self.check_fractions(column, raw, values[:, column])
        return self._matched(Table(values, levels=levels), columns)

    def largest_fraction(self, column: int) -> float:
        return max(1.0, 2 * float(np.abs(self.ranges[:, column]).max()))

    def check_fractions(self, column: int, raw: RawColumn, numbers: Array) -> None:
        """True numbers for a column of percentages are fractions, unless they are too large."""
        if self.type_of(column).unit == "%":
            is_too_large = np.abs(numbers) > self.largest_fraction(column)
            if is_too_large.any():
                raise raw.mistake("percentages", is_too_large, "give 45% as 0.45, or as text")

    def _matched(self, table: Table, columns: Sequence[int]) -> Table:
        """Turns the indices in the table's own levels into those in training's, in place."""
        unseen = {}
        for column in filter(self.levels.__contains__, columns):
            texts, codes = table.levels.get(column, ()), table.values[:, column]
            found = self.matchers[column].find(texts)
            is_new = (found == UNSEEN) & (self.types[column].kind == CATEGORY)
            if is_new.any() and (rows := pick(is_new, codes, False)).any():
                unseen[column] = texts[int(codes[rows.argmax()])]
                self._check_not_numbered(column, list(itertools.compress(texts, found != MISSING)))
            indices = pick(np.where(found == MISSING, np.nan, found), codes, np.nan)
            codes[:] = np.where(codes == UNSEEN, UNSEEN, indices)  # a table may be read twice
        return Table(table.values, self.names, self.levels, self.types, unseen=unseen)

    def _check_not_numbered(self, column: int, texts: Collection[str]) -> None:
        """Codes such as 0 and 1 in place of the words would all be unseen."""
        is_worded = self.matchers[column].has_only_words
        if is_worded and len(texts) > 0 and all(parse_number(text) is not None for text in texts):
            raise ValueError(
                f"column {self.names[column]!r} holds numbers, but in training it held "
                f"categories such as {self.levels[column][0]!r}"
            )

    def _check_width(self, n_columns: int) -> None:
        if n_columns != len(self.names):
            raise ValueError(
                f"X has {n_columns} features, but the model is expecting {len(self.names)} "
                "features as input"
            )

    def _matches_by_name(self, names: list[str]) -> bool:
        if self.named or set(names) >= set(self.names):
            return True
        if names != [str(index) for index in range(len(names))]:
            warnings.warn(
                "the model was fitted on an array with no column names, so this frame's columns "
                "are taken by position",
                stacklevel=5,
            )
        return False

    def _indices_by_name(self, names: list[str]) -> list[int]:
        indices = {name: index for index, name in enumerate(names)}
        wanted = [self.names[column] for column in self.needed]
        if missing := [name for name in wanted if name not in indices]:
            listed = ", ".join(map(repr, missing[:10])) + ", ..." * (len(missing) > 10)
            raise ValueError(f"the model needs columns that are missing: {listed}")
        return [indices[name] for name in wanted]

    def encode_block(self, block: Array, inputs: Array, n_jobs: int | None) -> None:
        """Fill `inputs` from one of the `blocks` of a table that `read` gave."""
        first = 0
        for encoding in self.encodings:
            if not encoding.encode(block, inputs, first, n_jobs):
                is_infinite = np.isinf(block[:, encoding.columns]).any(axis=0)
                raise infinity_error(self.names[encoding.columns[is_infinite.argmax()]])
            first += len(encoding.columns)

    def transform(self, X: TableLike, dtype: DTypeLike, n_jobs: int | None = None) -> Array:
        """The inputs, (n_rows, n_inputs) in C order."""
        table = self.read(X)
        inputs = np.empty((len(table), self.n_inputs), dtype)
        for rows, block in table.blocks(columns=self.needed):
            self.encode_block(block, inputs[rows], n_jobs)
        return inputs


def infinity_error(name: str) -> ValueError:
    return ValueError(
        f"column {name!r} holds an infinity or a value too large: use NaN for a missing value"
    )
