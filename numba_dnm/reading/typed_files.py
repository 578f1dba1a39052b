"""Excel workbooks and Parquet files."""

import contextlib
import datetime
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.extras import require
from numba_dnm.inputs.levels import cell_text
from numba_dnm.reading import layout, notation, settings
from numba_dnm.reading.layout import Expected
from numba_dnm.reading.notation import pd
from numba_dnm.reading.settings import Settings
from numba_dnm.reading.sheet import ArrowColumn, Cells, Sheet, listed, match, pa

_BATCH_CELLS = 1 << 20


def open_workbook(name: str, file: IO[bytes], given: Settings, expected: Expected) -> Sheet:
    sheets = _worksheets(file)
    tables = [title for title, frame in sheets.items() if min(frame.shape) > 1] or [
        max(sheets, key=lambda title: sheets[title].size)
    ]
    if given.sheet is not None:
        (index,) = match(list(sheets), [given.sheet])
        if index is None:
            raise ValueError(f"it has no sheet {given.sheet!r}, only {listed(list(sheets), 30)}")
        tables = [list(sheets)[index]]
    if len(tables) > 1:
        raise InputError(f"it has the sheets {listed(tables, 30)}: give ", Option("sheet", ...))
    skipped = given.skip_rows or 0
    frame = sheets[tables[0]].iloc[skipped:]
    margin = int((frame != "").any().argmax()) if frame.size else 0
    values = frame.to_numpy()[:, margin:].tolist()
    rows = [[_as_text(cell) for cell in row] for row in values]
    found = layout.find_layout(rows[: layout.SAMPLE_ROWS], given, expected)
    start = found.start
    typed = ([c for c in row if isinstance(c, str)] for row in values[start : layout.SAMPLE_ROWS])
    mark = notation.file_mark(typed, "\t")
    body = [[_as_text(cell, given.decimal or mark) for cell in row] for row in values[start:]]
    cells = Cells.from_rows(body, range(skipped + start + 1, skipped + len(rows) + 1), found.width)
    names = list(found.header or [""] * found.width)
    return Sheet(name, names, bool(found.header), iter([cells]), given, mark, notes=found.notes)


def _worksheets(file: IO[bytes]) -> dict[str, Any]:
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > settings.MOST_WORKBOOK_BYTES:
            raise settings.too_large(f"{settings.MOST_WORKBOOK_BYTES >> 30} GB when unpacked")
    file.seek(0)
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and the like
            return dict(pd.read_excel(file, None, header=None, dtype=object, na_filter=False))
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # each engine has its own kinds
        raise ValueError(
            "it is not a workbook, or is damaged or locked with a password. If it is a zip "
            "archive, unpack it first"
        ) from error


def _as_text(cell: object, mark: str | None = ".") -> str:
    """A true number is written so that it cannot be mistaken, whatever the text cells use."""
    if isinstance(cell, float):
        text = repr(cell) if cell == cell else ""
        if mark != "." and len(text.partition(".")[2]) == 3 and "e" not in text:
            text += "0"
        return text.replace(".", mark or ".")
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def _get_time_zones(schema: Any) -> dict[int, datetime.tzinfo]:
    types = enumerate(schema.types)
    return {n: pa.scalar(0, dtype).as_py().tzinfo for n, dtype in types if getattr(dtype, "tz", "")}


def _read_level_orders(parquet: Any) -> dict[int, list[str]]:
    """Return each ordered dictionary column's levels, from the first row group."""
    orders = {}
    for index, column in enumerate(parquet.schema_arrow):
        if getattr(column.type, "ordered", False) and parquet.num_row_groups:
            values = parquet.read_row_group(0, [column.name]).column(0).combine_chunks()
            orders[index] = _plain(pa.chunked_array([values.dictionary])).to_pylist()
    return orders


def _read_sorted_levels(parquet: Any, name: str) -> list[str]:
    """Return the distinct values of the column `name` as text, in ascending order of value."""
    texts: dict[Any, str] = {}
    for batch in parquet.iter_batches(_BATCH_CELLS, columns=[name], use_threads=False):
        column = batch.column(0).drop_null()
        values = pa.chunked_array([column]).to_pandas().reset_index(drop=True).drop_duplicates()
        distinct = _plain(pa.chunked_array([column.take(values.index.to_numpy())]))
        texts.update(zip(values, distinct.cast(pa.string()).to_pylist(), strict=True))
    return [texts[value] for value in sorted(texts)]


def _is_string_type(dtype: Any) -> bool:
    dtype = dtype.value_type if pa.types.is_dictionary(dtype) else dtype
    return dtype in (pa.string(), pa.large_string(), pa.string_view())


def open_parquet(name: str, file: IO[bytes], given: Settings) -> Sheet:
    pa.array(pd.array([], "period[D]"))  # pandas registers its Arrow extension types on first use
    parquet = require("pyarrow.parquet", "files").ParquetFile(
        file, pre_buffer=False, buffer_size=1 << 20
    )
    schema = parquet.schema_arrow

    def chunks() -> Iterator[Cells]:
        if not parquet.metadata.num_rows:
            yield Cells([_plain(column) for column in schema.empty_table().columns], np.arange(0))
        start = 1
        for batch in parquet.iter_batches(max(256, _BATCH_CELLS // len(schema)), use_threads=False):
            columns = [_plain(pa.chunked_array([column])) for column in batch.columns]
            yield Cells(columns, np.arange(start, start + len(batch)))
            start += len(batch)

    if not len(schema):
        raise ValueError("it is empty")
    names = ["" if column.startswith("__index_level_") else column for column in schema.names]
    declared = {column.name for column in schema if pa.types.is_dictionary(column.type)}
    # Parquet restores the dictionary type only for strings; pandas records it for any category.
    pandas_columns = (schema.pandas_metadata or {}).get("columns", ())
    categoricals = {
        column.get("field_name"): (column["metadata"] or {}).get("ordered")
        for column in pandas_columns
        if column["pandas_type"] == "categorical"
    }
    level_orders, notes = _read_level_orders(parquet), []
    for index, field_name in enumerate(schema.names):
        if categoricals.get(field_name) and index not in level_orders:
            level_orders[index] = _read_sorted_levels(parquet, field_name)
            notes.append(
                f"the ordered category {field_name!r} is read in ascending order of its values: "
                "Parquet stores the order of text categories only"
            )
    return Sheet(
        *(name, names, True, chunks(), given),
        declared=declared | categoricals.keys(),
        notes=notes,
        n_rows=parquet.metadata.num_rows,
        time_zones=_get_time_zones(schema),
        level_orders=level_orders,
        string_columns={n for n, dtype in enumerate(schema.types) if _is_string_type(dtype)},
    )


def _plain(column: ArrowColumn) -> ArrowColumn:
    """Keep numbers, and convert all else to text. A period becomes its start time."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    if getattr(column.type, "extension_name", "").startswith("pandas."):
        codes, values = column.to_pandas().factorize()  # a cast would expose the storage type
        texts = pa.array(map(cell_text, values), pa.string())
        return pa.chunked_array([texts.take(pa.array(codes, mask=codes < 0))])
    if not pa.types.is_duration(column.type):  # which Arrow would write as a bare number
        with contextlib.suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists and bytes
            return column.cast(pa.string())
    texts = [None if cell is None else str(cell) for cell in column.to_pylist()]
    return pa.chunked_array([texts], pa.string())
