"""Reading a column whose type is known. Each distinct text is parsed once."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs import number_notation
from numba_dnm.inputs.cells import RawColumn
from numba_dnm.inputs.column_types import (
    BOOLEAN,
    DATE,
    DURATION,
    NUMBER,
    NUMBER_OR_TIME,
    ColumnType,
    Conventions,
    TypedColumn,
)
from numba_dnm.inputs.dates import parse_dates, typed_dates
from numba_dnm.inputs.number_notation import ANSWERS, EITHER_WAY, TRUTH, is_number

_HOLDS = {BOOLEAN: "true or false", DATE: "dates", DURATION: "durations"}
_TYPED = {NUMBER: "fiub", BOOLEAN: "fiub", DATE: "M", DURATION: "m"}  # the dtypes that each takes
_UNIT_IN_NAME = re.compile(r"[(\[]([^%]+)[)\]]$")  # as in "height (m)"


def read_column(raw: RawColumn, wanted: ColumnType, conventions: Conventions) -> TypedColumn:
    """A column as `wanted`, or an error. The result's type says what these cells showed."""
    if wanted.has_levels:
        codes, texts = raw.distinct
        return TypedColumn(codes.astype(float), wanted, texts)
    column, is_word = parse_column(raw, wanted, conventions)
    if is_word.any():
        raise word_error(raw, column.type, is_word, "word")
    return column


def word_error(raw: RawColumn, found: ColumnType, is_word: Array, remedy: str) -> ValueError:
    first = raw.trimmed[raw.distinct[0][is_word.argmax()]]
    if found.unit == "%" and is_number(first):
        return raw.mistake("percentages", is_word, f"write {first}% if that is what it means")
    return raw.mistake(_HOLDS.get(found.kind, "numbers"), is_word, remedy)


def parse_column(
    raw: RawColumn, wanted: ColumnType, conventions: Conventions
) -> tuple[TypedColumn, Array]:
    """The column, and a mask of the rows that hold neither a value nor a missing value."""
    if wanted.kind == NUMBER_OR_TIME:
        for kind in sorted((NUMBER, DURATION, DATE), key=lambda kind: not _is_typed(raw, kind)):
            column, is_word = parse_column(raw, replace(wanted, kind=kind), conventions)
            if not is_word.any():
                return column, is_word
        return parse_column(raw, replace(wanted, kind=NUMBER), conventions)
    if _is_typed(raw, wanted.kind):
        return _typed(raw, wanted, conventions), np.zeros(len(raw.cells), bool)
    codes, marks = raw.distinct[0], conventions.marks(among_numbers=True)
    texts = [
        t if n and t not in marks else ""
        for t, n in zip(raw.trimmed, raw.counts.tolist(), strict=True)
    ]
    found = ColumnType(wanted.kind)
    if wanted.kind == DATE:
        values, found = parse_dates(raw, texts, wanted, conventions)
    elif wanted.kind == DURATION:
        values = np.array(list(map(number_notation.parse_duration, texts)))
    elif wanted.kind == BOOLEAN:
        values = np.array([ANSWERS.get(text.lower(), math.nan) for text in texts])
    else:
        values, found = _parse_numbers(raw, texts, wanted, conventions)
    is_word = ~np.isfinite(values) & np.array(list(map(bool, texts)), bool)
    values = conventions.without_marks(np.where(is_word, np.nan, values))
    return TypedColumn(values[codes], found), is_word[codes]


def _is_typed(raw: RawColumn, kind: str) -> bool:
    return raw.texts is None and raw.cells.dtype.kind in _TYPED[kind]


def _typed(raw: RawColumn, wanted: ColumnType, conventions: Conventions) -> TypedColumn:
    if wanted.kind == DATE:
        return TypedColumn(*typed_dates(raw, wanted))
    if wanted.kind == DURATION:
        return TypedColumn(raw.cells / np.timedelta64(1, "s"), ColumnType(DURATION))
    return TypedColumn(conventions.without_marks(raw.cells), ColumnType(wanted.kind))


def unit_of(name: str, wanted: ColumnType) -> str:
    """The unit that a column's cells may carry."""
    in_name = _UNIT_IN_NAME.search(name)
    return wanted.unit or (in_name[1] if in_name else "")


def voted_mark(digits: Sequence[str]) -> str | None:
    """The decimal mark of most of the numbers that can be read in only one way."""
    lead = sum(is_number(d, ".") - is_number(d, ",") for d in digits if not d.isdecimal())
    return None if not lead else "." if lead > 0 else ","


def _parse_numbers(
    raw: RawColumn, texts: list[str], wanted: ColumnType, conventions: Conventions
) -> tuple[Array, ColumnType]:
    usual = conventions.decimal or conventions.usual_decimal
    if usual == "." and wanted.unit != "%" and "_" not in "".join(texts):
        try:
            return np.array([float(text or "nan") for text in texts]), ColumnType()
        except ValueError:
            pass
    parts = list(map(number_notation.split_unit, texts))
    digits = [part[0] for part in parts]
    shown = conventions.decimal or voted_mark(digits)
    if not (shown or usual):
        is_doubtful = np.array([bool(re.match(EITHER_WAY, text)) for text in digits], bool)
        if is_doubtful.any():
            among = is_doubtful[raw.distinct[0]]
            raise raw.mistake("numbers that read in two ways", among, "decimal")
    mark, unit = shown or usual or ".", unit_of(raw.name, wanted)
    values = [number_notation.parse_amount(*part, mark, unit) for part in parts]
    if all(text.lower() in TRUTH for text in texts if text):  # where training had 1 and 0
        values = [TRUTH.get(text.lower(), math.nan) for text in texts]
    return np.array(values), ColumnType(unit=wanted.unit, decimal=shown)
