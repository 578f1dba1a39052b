"""A whole file as a pandas frame."""

import datetime
import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from numba_dnm._util.errors import InputError, InputWarning, Option
from numba_dnm._util.types import Array, ColumnLike, PathLike
from numba_dnm.inputs import ids
from numba_dnm.inputs.association import AssociationTest, compute_scores
from numba_dnm.inputs.column_types import (
    BOOLEAN,
    CATEGORY,
    DATE,
    DURATION,
    PLAIN,
    ColumnType,
    TypedColumn,
)
from numba_dnm.inputs.guessing import read_number_spellings
from numba_dnm.inputs.spellings import (
    are_number_spellings_distinct,
    is_case_significant,
    merge_spellings,
)
from numba_dnm.reading.columns import FileColumn
from numba_dnm.reading.layout import Expected
from numba_dnm.reading.notation import pd
from numba_dnm.reading.opening import open_sheet
from numba_dnm.reading.settings import Settings
from numba_dnm.reading.sheet import UNNAMED, Cells, Sheet, is_filled

if TYPE_CHECKING:
    from pandas import DataFrame


def read_table(
    path: PathLike,
    *,
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
    drop: Sequence[str] = (),
    names: Sequence[str] | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    missing: Sequence[str] = (),
    not_missing: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> "DataFrame":
    """Read a CSV, TSV, whitespace-separated, ARFF, Excel or Parquet file.

    What is left as None is found from the file. Rows that are skipped give a warning.

    Parameters
    ----------
    path : str or path
        `-` is standard input.
    categorical, numeric, drop : list of str
        Columns to read as categories, to read as numbers, and to leave out.
    names : list of str, optional
        A name for each column, in place of a header's.
    header : bool, optional
        Whether the first row has names.
    skip_rows : int, optional
        How many rows stand above the table.
    separator : str, optional
        One character, "tab" or "space".
    decimal : {".", ","}, optional
    dates : {"day-first", "month-first"}, optional
    missing, not_missing : list of str
        More marks of a missing value, and usual marks that are values here.
    sheet : str, optional
        Of a workbook.
    encoding : str, optional
        For text that is not UTF-8.

    Returns
    -------
    pandas.DataFrame of shape (n_rows, n_columns)
        Of numbers, dates, durations, booleans and categories. Text that is mostly unique, or whose
        spellings may differ in meaning, has the dtype `str`.
    """
    settings = Settings(
        names, header, skip_rows, separator, decimal, dates, missing, not_missing, sheet, encoding
    )
    return _read_frame(path, settings, categorical, numeric, drop)


def _read_frame(
    path: PathLike,
    settings: Settings,
    categorical: Sequence[str],
    numeric: Sequence[str],
    drop: Sequence[str],
) -> "DataFrame":
    with open_sheet(path, settings, Expected()) as sheet:
        cells = sheet.whole()
    dropped = indices_of(sheet, drop, "drop")
    chosen = chosen_types(sheet, categorical, numeric)
    columns, undeclared = {}, {}
    for index in real_columns(sheet, cells):
        if index not in dropped:
            raw, column_type = FileColumn(sheet, cells, index), chosen.get(index)
            columns[raw.name] = raw.read(column_type) if column_type else raw.infer()
            if not column_type and not raw.is_declared:
                undeclared[raw.name] = raw
    texts = convert_text_columns(columns, undeclared)
    for note in sheet.notes:
        warnings.warn(InputWarning(f"{sheet.name}: ", note), stacklevel=3)
    return pd.DataFrame({n: texts[n] if n in texts else as_series(columns[n]) for n in columns})


def convert_text_columns(
    columns: Mapping[str, TypedColumn], undeclared: Mapping[str, FileColumn]
) -> dict[str, ColumnLike]:
    """Convert undeclared text to a category, or to `str` where `fit` must decide by the target.

    Any other column may be the target, so spellings merge only if none of them is associated.
    """

    @functools.cache
    def get_scores(name: str) -> list[Array]:
        column = columns[name]
        if column.levels is not None:
            column = merge_spellings(column, ()).column
        elif (np.diff(column.values) > 0).all():  # row numbers only locate the spellings
            return []
        return compute_scores(column.values, is_categorical=column.levels is not None)

    def find_distinct_groups(name: str, codes: Array, level_groups: Array) -> Array:
        scores = [score for other in columns if other != name for score in get_scores(other)]
        test = AssociationTest(scores or [np.zeros(len(codes))], np.ones(len(codes)))
        return test.find_distinct_groups(codes, level_groups)

    series = {}
    for name, raw in undeclared.items():
        test = functools.partial(find_distinct_groups, name)
        if columns[name].levels is None:
            spellings = read_number_spellings(raw, columns[name], raw.conventions)
            if spellings and are_number_spellings_distinct(columns[name].values, spellings, test):
                series[name] = pd.array(as_series(spellings).astype(object), "str")
            continue
        keep_case = is_case_significant(columns[name].levels or ())
        na_tokens = raw.conventions.marks(among_numbers=False)
        result = merge_spellings(columns[name], na_tokens, test, keep_case=keep_case)
        raw.notes += result.describe(name)
        codes = result.column.values
        is_mostly_unique = ids.is_mostly_unique(np.bincount(codes[codes >= 0].astype(np.int64)))
        series[name] = as_series(result.column)
        if keep_case or result.has_unmerged_groups or is_mostly_unique:
            series[name] = pd.array(series[name].astype(object), "str")
    return series


def indices_of(sheet: Sheet, names: Sequence[str], option: str) -> list[int]:
    """Names may also come as one text with commas."""
    names = [names] if isinstance(names, str) else list(map(str, names))
    parts = [
        part for name in names for part in ([name] if name in sheet.names else name.split(","))
    ]
    return [sheet.index_of(part, Option(option, ...)) for part in parts if part]


def chosen_types(
    sheet: Sheet, categorical: Sequence[str], numeric: Sequence[str]
) -> dict[int, ColumnType]:
    """The types that the user chose, by the column's index."""
    types = dict.fromkeys(indices_of(sheet, categorical, "categorical"), ColumnType(CATEGORY))
    for index in indices_of(sheet, numeric, "numeric"):
        if types.setdefault(index, PLAIN) != PLAIN:
            options = Option("categorical", ...), " and ", Option("numeric", ...)
            raise InputError(*options, f" both name {sheet.names[index]!r}")
    return types


def real_columns(sheet: Sheet, cells: Cells) -> list[int]:
    """The indices of all columns but those that only a trailing separator made."""
    indices = list(range(len(sheet.names)))
    is_named = sheet.has_header or sheet.settings.names
    while not is_named or sheet.names[indices[-1]].startswith(UNNAMED):
        if is_filled(cells.columns[indices[-1]]).any():
            break
        indices.pop()
    return indices


def as_series(column: TypedColumn) -> ColumnLike:
    (numbers, found, levels), has_missing = column, np.isnan(column.values).any()
    if levels is not None:
        codes = np.nan_to_num(numbers, nan=-1).astype(int)
        series = pd.Categorical.from_codes(codes, levels, found.is_ordered)
        return series if found.is_ordered else series.reorder_categories(sorted(levels))
    if found.kind == DURATION:
        return pd.to_timedelta(np.round(numbers * 1e6), unit="us")
    if found.kind == DATE:
        times = pd.to_datetime(np.round(numbers * 1e6), unit="us").as_unit("us")
        zone = found.zone_name or datetime.timezone(datetime.timedelta(seconds=found.utc_offset))
        return times.tz_localize("UTC").tz_convert(zone) if found.has_zone else times
    if found.kind == BOOLEAN:
        return pd.array(numbers, "boolean") if has_missing else numbers.astype(bool)
    is_whole = not has_missing and not (numbers % 1).any() and np.abs(numbers).max() < 1 << 53
    return numbers.astype(np.int64) if is_whole else numbers
