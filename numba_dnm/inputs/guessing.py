"""The one guess at a column's type, for arrays, frames and files alike."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs import ids, number_notation
from numba_dnm.inputs.categories import normalize_level
from numba_dnm.inputs.cells import EXACT_WHOLE, RawColumn, has_long_integers
from numba_dnm.inputs.column_types import (
    BOOLEAN,
    CATEGORY,
    DATE,
    DURATION,
    NUMBER,
    ColumnType,
    Conventions,
    TypedColumn,
)
from numba_dnm.inputs.date_notation import is_date_like
from numba_dnm.inputs.levels import SPACES
from numba_dnm.inputs.parsing import parse_column, read_column, word_error
from numba_dnm.inputs.spellings import is_case_significant, merge_spellings, recode_levels

_SAMPLE_TEXTS = 1000  # these only propose a type; all the cells then have their say
_KIND_OF_DTYPE = {"b": BOOLEAN, "M": DATE, "m": DURATION}
_PADDED = re.compile(r"0\d")
_ALPHANUMERIC_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d_])[\w./-]+")
_YEAR_AND_MONTH = re.compile(r"\d{4}-\d\d")


def guess_column(raw: RawColumn, conventions: Conventions, *, strict: bool = True) -> TypedColumn:
    """`infer_column`, with spellings merged by their form, for a column that has no target."""
    column = infer_column(raw, conventions, strict=strict)
    if column.levels is None or raw.is_declared:
        return column
    na_tokens = conventions.marks(among_numbers=False)
    result = merge_spellings(column, na_tokens, keep_case=is_case_significant(column.levels))
    raw.notes += result.describe(raw.name)
    return result.column


def infer_column(raw: RawColumn, conventions: Conventions, *, strict: bool = True) -> TypedColumn:
    """Parse a column as the type that its values show. Undeclared text keeps every spelling.

    Stray words among measurements or dates are an error; unless `strict`, they make it a category.
    """
    if raw.texts is None and not has_long_integers(raw.cells):
        kind = _KIND_OF_DTYPE.get(raw.cells.dtype.kind, NUMBER)
        return read_column(raw, ColumnType(kind), conventions)
    likely = _likely_type(raw, conventions)
    if likely and (not raw.is_declared or _is_boolean_pair(raw, likely)):
        column, is_word = parse_column(raw, likely, conventions)
        if not is_word.any() and not (likely.kind == NUMBER and _are_codes(raw, column.values)):
            return column
        is_lenient = not strict or likely.kind == BOOLEAN or ids.has_id_name(raw.name)
        if (
            not is_lenient
            and _are_strays(raw, column.values, is_word)
            and not (likely == ColumnType() and _are_mixed_codes(raw, column.values, is_word))
        ):
            raise word_error(raw, column.type, is_word, "stray")
        if likely.kind == NUMBER and 0 < is_word.sum() <= np.sum(column.values == column.values):
            raw.notes.append(
                f"{raw.name!r} is read as a category, though most of its values are numbers: "
                + raw.example(is_word)
            )
    if raw.is_declared:
        return read_declared_levels(raw, conventions)
    return _read_levels(raw, {"", *map(str, conventions.missing)})


def read_declared_levels(raw: RawColumn, conventions: Conventions) -> TypedColumn:
    """Read a declared category: each distinct value is a level, except for NA tokens."""
    column = _read_levels(raw, conventions.marks(among_numbers=False))
    levels = column.levels or []
    normalized = list(map(normalize_level, levels))
    counts = Counter(normalized)
    names = [new if counts[new] == 1 else old for old, new in zip(levels, normalized, strict=True)]
    return column._replace(levels=names)


def read_number_spellings(
    raw: RawColumn, column: TypedColumn, conventions: Conventions
) -> TypedColumn | None:
    """Reread a parsed `column` as levels, if its numbers or booleans repeat in two spellings.

    Versions `3.1` and `3.10` are one number but two levels. Only a target can tell which is meant.
    """
    if column.type.kind not in (NUMBER, BOOLEAN) or not raw.has_synonyms(column.values):
        return None
    levels = _read_levels(raw, conventions.marks(among_numbers=True))
    return recode_levels(levels, [level.strip(SPACES) for level in levels.levels or ()])


def _read_levels(raw: RawColumn, na_tokens: Collection[str]) -> TypedColumn:
    codes, texts = raw.distinct
    levels = ["" if key in na_tokens else t for t, key in zip(texts, raw.trimmed, strict=True)]
    column_type = ColumnType(CATEGORY, is_ordered=raw.is_ordered)
    return recode_levels(TypedColumn(codes.astype(float), column_type, texts), levels)


def _is_boolean_pair(raw: RawColumn, likely: ColumnType) -> bool:
    """Whether reading a declared category as booleans loses neither a level nor an order."""
    texts = list(filter(None, raw.trimmed))
    is_lossless = not raw.is_ordered and len(set(map(str.lower, texts))) == len(texts)
    return likely.kind == BOOLEAN and is_lossless


def _likely_type(raw: RawColumn, conventions: Conventions) -> ColumnType | None:
    """None for a category."""
    marks, texts = conventions.marks(among_numbers=True), raw.trimmed
    if len(texts) > _SAMPLE_TEXTS:
        drawn = np.random.default_rng(0).choice(len(texts), _SAMPLE_TEXTS, replace=False)
        texts = [texts[index] for index in [raw.counts.argmax(), *drawn]]
    sample = [text for text in texts if text not in marks]
    if not sample:  # only missing values, unless they are words such as "none"
        return ColumnType() if conventions.marks(among_numbers=False).issuperset(texts) else None
    if all(text.lower() in number_notation.TRUTH for text in sample):
        return ColumnType(BOOLEAN)
    if 2 * sum(map(is_date_like, sample)) > len(sample):
        are_seasons = any(_YEAR_AND_MONTH.fullmatch(t) and int(t[5:]) > 12 for t in sample)
        return None if are_seasons else ColumnType(DATE)
    has_clock = any(":" in text for text in sample)  # "30 days" alone is a number with a unit
    if has_clock and not np.isnan(list(map(number_notation.parse_duration, sample))).any():
        return ColumnType(DURATION)
    parts = [number_notation.split_unit(text) for text in sample]
    amounts = [part for part in parts if number_notation.is_number(part[0])]
    if units := Counter(unit for _, unit in amounts if unit):
        unit = min(units, key=lambda unit: (-units[unit], unit))
        n_with_unit = sum(n for other, n in units.items() if _bare(other) == _bare(unit))
        is_usual = n_with_unit >= 0.9 * (len(sample) - ("0" in sample))
        if is_usual and len(set(amounts)) > (10 if unit.isalnum() else 1):
            return ColumnType(unit=unit.strip())
    return ColumnType() if any(not unit for _, unit in amounts) else None


def _bare(unit: str) -> str:
    return unit.strip(" .")


def _are_codes(raw: RawColumn, values: Array) -> bool:
    """`01` and `007` are labels, and so are more digits than a float holds, if they repeat."""
    if (values[:64] % 1 > 0).any() or (values % 1 > 0).any():
        return False
    texts = raw.trimmed
    is_long = (np.abs(values) >= EXACT_WHOLE).any() and any(
        len(text) > 15 and text.lstrip("-").isdecimal() for text in texts
    )
    is_padded = any(map(_PADDED.match, texts))
    counts = np.bincount(raw.distinct[0][values == values])
    return bool(is_long or is_padded) and not ids.is_mostly_unique(counts)


def _are_strays(raw: RawColumn, values: Array, is_word: Array) -> bool:
    """Whether the words are slips or marks among the values, rather than categories."""
    is_value = values == values
    n_values, n_words = int(is_value.sum()), int(is_word.sum())
    if n_values < 2 or not n_words:
        return False
    n_distinct_values, n_distinct_words = (
        np.count_nonzero(np.bincount(raw.distinct[0][rows])) for rows in (is_value, is_word)
    )
    is_measured = n_values > n_words and (values % 1 > 0).any()
    return bool(
        n_words <= max(1, n_values // 100)
        or (n_words <= (n_values + n_words) // 10 and n_distinct_values + n_distinct_words > 10)
        or (n_distinct_values > 20 and (is_measured or n_distinct_words <= 3))
    )


def _are_mixed_codes(raw: RawColumn, values: Array, is_word: Array) -> bool:
    """Whether numbers and words together are codes, as `428` and `V45` are, not measurements."""
    codes = raw.distinct[0]
    words = (raw.trimmed[code] for code in np.unique(codes[is_word]).tolist())
    has_alphanumeric_code = any(map(_ALPHANUMERIC_CODE.fullmatch, words))
    has_repeated_numbers = not ids.is_mostly_unique(np.bincount(codes[values == values]))
    has_integers_and_words = is_word.sum() > 1 and not (values % 1 > 0).any()
    return sum([has_alphanumeric_code, has_repeated_numbers, bool(has_integers_and_words)]) >= 2


def own_conventions(raw: RawColumn) -> Conventions:
    """For a column of an array or a frame. The levels of a declared category are all values."""
    usual = Conventions()
    return replace(usual, not_missing=raw.trimmed) if raw.is_declared else usual
