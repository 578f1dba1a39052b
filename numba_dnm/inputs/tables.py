"""Arrays and data frames as one kind of table: a matrix of numbers, with categories as codes."""

import itertools
import math
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array, ColumnLike, TableLike
from numba_dnm.inputs import cells, guessing, ids
from numba_dnm.inputs.cells import RawColumn
from numba_dnm.inputs.column_types import BOOLEAN, PLAIN, ColumnType, TypedColumn

_BLOCK_CELLS = 1 << 20


class Origin(NamedTuple):
    """The file that a table came from, so that others can be read alike."""

    columns: Sequence[str] = ()  # all of them, in order
    header: bool = True
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    decimal_commas: bool = False
    target_type: ColumnType = PLAIN


@dataclass(slots=True)
class Table:
    """A missing value is NaN. A categorical column holds indices in its `levels`."""

    values: Array  # (n_rows, n_columns), of any numeric dtype and layout
    names: Sequence[str] | None = None  # None for an array
    levels: Mapping[int, Sequence[str]] = field(default_factory=dict)
    types: Mapping[int, ColumnType] = field(default_factory=dict)  # of all but plain numbers
    forced: Collection[int] = ()  # the columns that the user called categorical
    declared: Collection[int] = ()  # `forced`, and the columns of a categorical dtype
    # Numeric id columns, with what each looks like: candidates until `screen_columns` has run.
    ids: Mapping[int, str] = field(default_factory=dict)
    # Until `screen_columns` has run: the results of `guessing.read_number_spellings`.
    number_spellings: Mapping[int, TypedColumn] = field(default_factory=dict)
    notes: Sequence[str] = ()  # for the user, on how the columns were read
    origin: Origin = Origin()
    # After `Features.read`: the first level that training never saw, for the columns with one.
    unseen: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Sequence[TypedColumn], names: Sequence[str] | None) -> "Table":
        values = np.array([column.values for column in columns], float).T
        levels = {n: column.levels for n, column in enumerate(columns) if column.levels is not None}
        return cls(
            values, names, levels, {n: c.type for n, c in enumerate(columns) if c.type != PLAIN}
        )

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> "Table":
        return replace(self, values=self.values[rows])

    def drop_columns(self, columns: Collection[int]) -> "Table":
        kept = [column for column in range(self.values.shape[1]) if column not in columns]

        def reindex[T](by_column: Mapping[int, T]) -> dict[int, T]:
            return {new: by_column[old] for new, old in enumerate(kept) if old in by_column}

        return replace(
            self,
            values=self.values[:, kept],
            names=self.names and [self.names[column] for column in kept],
            levels=reindex(self.levels),
            types=reindex(self.types),
            forced=list(reindex(dict.fromkeys(self.forced))),
            declared=list(reindex(dict.fromkeys(self.declared))),
            ids=reindex(self.ids),
        )

    def blocks(self, width: int = 1, columns: Sequence[int] = ()) -> Iterator[tuple[slice, Array]]:
        """Runs of rows as C-ordered floats, so that no layout or dtype costs a whole copy.

        `width` is how many cells the caller will make of each row. If it names the `columns` that
        it will read, the others may hold anything.
        """
        n_rows, n_columns = self.values.shape
        dtype = np.float32 if self.values.dtype == np.float32 else np.float64
        size = max(256, _BLOCK_CELLS // max(n_columns, width))
        for start in range(0, n_rows, size):
            rows = slice(start, start + size)
            part = self.values[rows]
            if 0 < 2 * len(columns) < n_columns and not part.flags.c_contiguous:
                block = np.empty(part.shape, dtype)
                block[:, columns] = part[:, columns]
                part = block
            yield rows, np.ascontiguousarray(part, dtype)


def default_names(n_columns: int) -> list[str]:
    return [f"x{number + 1}" for number in range(n_columns)]


class NamedColumns(Protocol):
    """The interface of `Records` and `frames.Frame`."""

    labels: list[Hashable]
    shape: tuple[int, int]

    def get_rows(self) -> Sequence[Sequence[object]]: ...

    def get_numeric_matrix(self, indices: Sequence[int]) -> Array | None: ...

    def read_column(self, index: int, name: str) -> RawColumn: ...


class Records:
    """A list of dicts as a frame. A key that only some have is missing in the others."""

    def __init__(self, rows: Sequence[Mapping[Hashable, object]]) -> None:
        if not all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
            raise TypeError("some rows of X are dicts and some are not: give all in one form")
        self.labels = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
        self.shape = len(rows), len(self.labels)
        cells = itertools.chain.from_iterable(map(row.get, self.labels) for row in rows)
        self.cells = np.fromiter(cells, object, math.prod(self.shape)).reshape(self.shape)

    def get_rows(self) -> Sequence[Sequence[object]]:
        return list(self.cells.tolist())

    def get_numeric_matrix(self, indices: Sequence[int]) -> None:
        return None

    def read_column(self, index: int, name: str) -> RawColumn:
        return cells.from_array(name, self.cells[:, index])


def as_frame(X: TableLike) -> NamedColumns | None:
    """Wrap a frame or a list of dicts, unless it is wrapped already. Return None for other `X`."""
    if isinstance(X, np.ndarray):
        return None
    if isinstance(X, list | tuple):
        return Records(X) if X and isinstance(X[0], Mapping) else None
    from numba_dnm.inputs import frames

    return X if isinstance(X, Records | frames.Frame) else frames.wrap_frame(X)


def read_series(name: str, column: ColumnLike) -> RawColumn:
    """Read one column from an array, a list, or a series of any frame library."""
    if isinstance(column, np.ndarray | list | tuple):
        return cells.from_array(name, np.asarray(column))
    from numba_dnm.inputs import frames

    return frames.read_series(name, column)


def frame_names(X: TableLike) -> list[str] | None:
    """The column names of a frame or of a list of dicts; None for anything else."""
    if (frame := as_frame(X)) is None:
        return None
    names = list(map(str, frame.labels))
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"two columns are named {twice!r}: give each its own name")
    return names


def as_table(X: TableLike, categorical: Collection[str | int] = ()) -> Table:
    """Read an array, nested lists or a frame. `categorical` has names, indices or a mask."""
    if isinstance(X, Table):
        return X
    X = as_frame(X) or as_matrix(X)
    names = frame_names(X)
    shown = default_names(X.shape[1]) if names is None else names
    if not shown:
        raise ValueError("X has no columns")
    everything, forced = range(len(shown)), _indices_of(categorical, shown)
    numbers = None if forced else plain_numbers(X, everything)
    if numbers is not None:
        types = dict.fromkeys(everything, ColumnType(BOOLEAN)) if numbers.dtype == bool else {}
        table = Table(numbers, names, types=types)
    else:
        columns, declared, notes, spellings = [], set(forced), [], {}
        for index, raw in enumerate(raw_columns(X, everything, shown)):
            read = guessing.read_declared_levels if index in forced else guessing.infer_column
            conventions = guessing.own_conventions(raw)
            columns.append(column := read(raw, conventions))
            notes += raw.notes
            if raw.is_declared:
                declared.add(index)
            elif levels := guessing.read_number_spellings(raw, column, conventions):
                spellings[index] = levels
        table = replace(Table.of(columns, names), forced=forced, declared=declared, notes=notes)
        table.number_spellings = spellings
    reasons = {
        index: reason
        for index, name in enumerate(names or ())
        if index not in table.types
        and (reason := ids.is_numeric_id(name, table.values[:, index], is_first=not index))
    }
    return replace(table, ids=reasons) if len(reasons) < len(shown) else table


def plain_numbers(X: TableLike, indices: Sequence[int]) -> Array | None:
    """The quick way: some columns as one matrix, if they are all numbers that a float holds."""
    if isinstance(X, np.ndarray):
        is_plain = X.dtype.kind in "fiub" and len(indices) == X.shape[1]
        return X if is_plain and not cells.has_long_integers(X) else None
    frame: NamedColumns = X
    return frame.get_numeric_matrix(indices)


def raw_columns(X: TableLike, indices: Sequence[int], names: Sequence[str]) -> Iterator[RawColumn]:
    """Some columns of a result of `as_frame` or `as_matrix`, under these names."""
    is_matrix = isinstance(X, np.ndarray)
    for index, name in zip(indices, names, strict=True):
        try:
            yield cells.from_array(name, X[:, index]) if is_matrix else X.read_column(index, name)
        except TypeError as error:
            raise TypeError(
                f"in column {name!r}, each argument must be a string or a number: {error}"
            ) from None


def _indices_of(categorical: Collection[str | int], names: Sequence[str]) -> set[int]:
    if any(isinstance(column, bool | np.bool_) for column in categorical):
        if len(categorical) != len(names):
            raise InputError(Option("categorical"), f" must be a mask of all {len(names)} columns")
        return {index for index, chosen in enumerate(categorical) if chosen}
    indices: dict[str | int, int] = {key: p for p, name in enumerate(names) for key in (p, name)}
    if unknown := [c for c in categorical if c not in indices and str(c) not in indices]:
        raise InputError(
            Option("categorical"), f" names the column {unknown[0]!r}, which X does not have"
        )
    return {indices[str(column) if str(column) in indices else column] for column in categorical}


def as_matrix(X: TableLike) -> Array:
    if type(X) is not np.ndarray:
        if hasattr(X, "toarray"):
            raise TypeError("X is a sparse matrix, which is not supported: pass X.toarray()")
        if isinstance(X, Mapping):
            raise TypeError("X is a dict: pass [X] for one row, or make its columns a frame")
        if hasattr(X, "iloc") and X.ndim == 1:
            raise ValueError(
                "X is a Series, not a table. Reshape your data with X.to_frame().T for one row, "
                "or X.to_frame() for one column"
            )
        if isinstance(X, np.ma.MaskedArray):
            X = np.ma.filled(X.astype(float), np.nan)
        try:
            matrix = np.asarray(X)
        except ValueError:
            raise ValueError("the rows of X differ in length") from None
        # Lists of mixed cells would all turn into text.
        X = np.array(X, object) if matrix.dtype.kind == "U" else matrix
    if X.dtype.names:
        raise TypeError("X is a structured array: make it a frame, as with pandas.DataFrame(X)")
    if X.ndim != 2:
        raise ValueError(
            f"X must be a table of rows by columns, but its shape is {X.shape}. "
            "Reshape your data with X.reshape(1, -1) for one row, or (-1, 1) for one column"
        )
    if not X.shape[1]:
        raise ValueError("X has no columns")
    return np.asarray(X)
