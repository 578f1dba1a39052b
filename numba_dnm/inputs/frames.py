"""pandas, Polars and pyarrow frames behind one interface. Imported on first use, with narwhals."""

import functools
from collections.abc import Hashable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from numba_dnm._util.types import Array, ColumnLike, TableLike
from numba_dnm.inputs.cells import EXACT_WHOLE, RawColumn, factorize, from_array, from_codes

MIN_NATIVE_FACTORIZE_ROWS = 500  # below this, a dict is faster than a query
ARROW_INDEX_PREFIX = "__index_level_"  # of the columns in which pyarrow stores a pandas index
NON_NUMPY_NUMBERS = (nw.Decimal, nw.Int128, nw.UInt128)


class Frame:
    """An eager frame. `labels` are its column labels, which pandas allows to be of any type.

    Wrapping a frame in narwhals takes about as long as predicting a row, so it is deferred until
    a column is read. Labels, rows and NumPy-backed matrices come from the native frame.
    """

    def __init__(self, native: TableLike, labels: list[Any]) -> None:
        """`native` is a pandas, Polars or narwhals frame."""
        self._native, self.labels, self.shape = native, labels, (len(native), len(labels))
        self._is_pandas = hasattr(type(native), "iloc")

    @functools.cached_property
    def _frame(self) -> nw.DataFrame[Any]:
        frame: nw.DataFrame[Any] = _convert_to_narwhals(self._native)
        return frame

    def get_rows(self) -> Sequence[Sequence[object]]:
        indices = range(self.shape[0])
        if self._is_pandas:
            return [self._native.iloc[index].tolist() for index in indices]
        return [self._native.row(index) for index in indices]

    def get_numeric_matrix(self, indices: Sequence[int]) -> Array | None:
        """Return the columns at `indices` as a matrix, if float64 holds all their values."""
        indices = list(indices)
        is_complete = indices == list(range(self.shape[1]))
        if self._is_pandas and (kinds := _get_numpy_kinds(self._native, indices)):
            frame = self._native if is_complete else self._native.iloc[:, indices]
            if not set(kinds) <= set("fiu"):
                return None
            integers = [index for index, kind in enumerate(kinds) if kind != "f"]
        else:
            frame = self._frame if is_complete else self._frame[:, indices]
            dtypes = frame.schema.dtypes()
            if not all(d.is_numeric() and d not in NON_NUMPY_NUMBERS for d in set(dtypes)):
                return None
            integers = [index for index, dtype in enumerate(dtypes) if dtype.is_integer()]
        matrix = np.asarray(frame.to_numpy())
        if matrix.dtype.kind not in "fiu":
            return None
        return None if integers and (np.abs(matrix[:, integers]) >= EXACT_WHOLE).any() else matrix

    def read_column(self, index: int, name: str) -> RawColumn:
        return _read_series(name, self._frame.get_column(self.labels[index]))


def _get_numpy_kinds(frame: TableLike, indices: list[int]) -> list[str]:
    """Return the dtype kinds of a pandas frame's columns, or [] if any has an extension dtype."""
    dtypes = frame.dtypes.to_numpy()[indices].tolist()
    return [d.kind for d in dtypes] if all(isinstance(d, np.dtype) for d in dtypes) else []


def wrap_frame(X: TableLike) -> Frame | None:
    """Return None if `X` is not a frame."""
    pd, pl = nw.dependencies.get_pandas(), nw.dependencies.get_polars()
    if pd and isinstance(X, pd.DataFrame):
        labels = np.asarray(X.columns, object).tolist()
    elif pl and isinstance(X, pl.DataFrame):
        labels = X.columns
    else:
        if (pa := nw.dependencies.get_pyarrow()) and isinstance(X, pa.Table | pa.RecordBatch):
            X = _normalize_arrow_table(X)
        frame = _convert_to_narwhals(X)
        if isinstance(frame, nw.LazyFrame):
            raise TypeError("X is a lazy frame: pass X.collect(), or X.compute() for Dask")
        if not isinstance(frame, nw.DataFrame):
            return None
        X, labels = frame, frame.columns
    if index_labels := [x for x in labels if str(x).startswith(ARROW_INDEX_PREFIX)]:
        X = _convert_to_narwhals(X).drop(index_labels)
        labels = X.columns
    return Frame(X, labels)


def _convert_to_narwhals(X: TableLike) -> Any:
    """Return `X` as a narwhals object, or unchanged if narwhals does not support its type."""
    try:
        return nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"two columns are named alike: give each its own name. {error}") from None


def _normalize_arrow_table(table: TableLike) -> TableLike:
    """narwhals takes no RecordBatch, and pyarrow cannot filter the string views of Polars."""
    pa = nw.dependencies.get_pyarrow()
    table = pa.Table.from_batches([table]) if isinstance(table, pa.RecordBatch) else table
    for index, dtype in enumerate(table.schema.types):
        if pa.types.is_string_view(dtype):
            plain_type = pa.large_string()
        elif pa.types.is_dictionary(dtype) and pa.types.is_string_view(dtype.value_type):
            plain_type = pa.dictionary(dtype.index_type, pa.large_string(), dtype.ordered)
        else:
            continue
        table = table.set_column(index, table.field(index).name, table[index].cast(plain_type))
    return table


def read_series(name: str, column: ColumnLike) -> RawColumn:
    """Read a series of any frame library, a pandas Index, or anything that NumPy converts."""
    if nw.dependencies.is_pandas_index(column):
        column = column.to_series()
    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return _read_series(name, series)
    return from_array(name, np.asarray(column))


def _read_series(name: str, series: nw.Series[Any]) -> RawColumn:
    dtype, native = series.dtype, series.to_native()
    if dtype.is_nested():
        raise TypeError(f"it holds {dtype}")
    if dtype in (nw.Categorical, nw.Enum):
        codes, categories, is_ordered = _get_dictionary(series)
        return from_codes(name, codes, categories, is_declared=True, is_ordered=is_ordered)
    if dtype == nw.String:
        return from_codes(name, *_factorize_text(series))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return _read_zoned_times(name, series, series.dt.convert_time_zone("UTC"))
    if getattr(getattr(native, "dtype", None), "tz", None):  # narwhals rejects dateutil's zones
        utc_series = nw.from_native(native.dt.tz_convert("UTC"), series_only=True)
        return _read_zoned_times(name, series, utc_series)
    if dtype.is_numeric():
        numbers = (series.cast(nw.Float64) if dtype in NON_NUMPY_NUMBERS else series).to_numpy()
        is_rounded = dtype.is_integer() and numbers.dtype.kind == "f"
        if is_rounded and (np.abs(numbers) >= EXACT_WHOLE).any():
            numbers = np.array(series.to_list(), object)
        return from_array(name, numbers)
    if series.implementation.is_pyarrow():
        return from_array(name, _convert_arrow_values(native))
    return from_array(name, series.to_numpy())


def _read_zoned_times(name: str, series: nw.Series[Any], utc_series: nw.Series[Any]) -> RawColumn:
    utc, local = (times.dt.replace_time_zone(None).to_numpy() for times in (utc_series, series))
    offsets = (local - utc) / np.timedelta64(1, "s")
    rows = np.flatnonzero(~np.isnan(offsets))
    zone = series.item(int(rows[0])).tzinfo if len(rows) else None
    return RawColumn(name, utc, utc_offsets=offsets, time_zone=zone)


def _factorize_text(
    series: nw.Series[Any], categories: Sequence[str] | None = None
) -> tuple[Array, list[Hashable]]:
    """Return each row's index in `categories`, by default the distinct values, or -1 for null."""
    if categories is None:
        if len(series) < MIN_NATIVE_FACTORIZE_ROWS:
            return factorize(series.to_numpy())
        if series.implementation.is_pandas_like():  # narwhals would join two frames
            codes, values = series.to_native().array.factorize()
            return codes, np.asarray(values, object).tolist()
        categories = series.drop_nulls().unique(maintain_order=True).to_list()
    if not categories:
        return np.full(len(series), -1), []
    indices = series.replace_strict(categories, range(len(categories)), return_dtype=nw.Int64)
    return indices.fill_null(-1).to_numpy(), list(categories)


def _get_dictionary(series: nw.Series[Any]) -> tuple[Array, list[Hashable], bool]:
    """Return a categorical's codes, its categories, and whether those are ordered.

    narwhals exposes neither codes nor the order of an Arrow dictionary, so this reads the storage.
    """
    native, dtype = series.to_native(), series.dtype
    if series.implementation.is_polars():
        categories = list(dtype.categories) if isinstance(dtype, nw.Enum) else None
        return *_factorize_text(series.cast(nw.String), categories), categories is not None
    if series.implementation.is_pandas_like():
        if native.dtype.name == "category":
            return (
                native.array.codes,
                list(native.dtype.categories.to_numpy()),
                native.dtype.ordered,
            )
        native = native.array.__arrow_array__()
    array = native.unify_dictionaries().combine_chunks()
    codes = array.indices.cast("int64").fill_null(-1).to_numpy()
    return codes, list(_convert_arrow_values(array.dictionary)), array.type.ordered


def _convert_arrow_values(array: ColumnLike) -> Array:
    """Convert to NumPy, through pandas for its extension types such as periods and intervals."""
    is_pandas_type = getattr(array.type, "extension_name", "").startswith("pandas.")
    return np.asarray(array.to_pandas() if is_pandas_type else array.to_numpy(zero_copy_only=False))
