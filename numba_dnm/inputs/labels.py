"""A user's labels, amounts and weights as checked arrays."""

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array, ColumnLike
from numba_dnm.inputs.cells import factorize
from numba_dnm.inputs.levels import is_missing
from numba_dnm.inputs.number_notation import parse_number


def as_labels(y: ColumnLike) -> Array:
    """`y` as a flat array with no missing value."""
    # pyarrow converts a null in a chunked dictionary array to an arbitrary category.
    has_arrow_nulls = hasattr(type(y), "to_pylist") and y.null_count > 0
    labels = np.array(y.to_pylist(), object) if has_arrow_nulls else np.asarray(y)
    if np.ma.is_masked(y):
        raise ValueError("y has masked rows: drop or correct them")
    if labels.dtype.kind == "T":  # NumPy's strings of any length cannot be saved without pickle
        labels = labels.astype(object)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple) and set(map(type, y)) != {str}:
        labels = np.array(y, object)  # or numbers and NaN among text would turn into text
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y must have one label for each row, but its shape is {labels.shape}")
    if labels.dtype.kind == "c":
        raise ValueError("complex data is not supported")
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        row = np.isfinite(labels).argmin()
        raise ValueError(f"y is missing (NaN) or infinite in row {row}: drop or correct such rows")
    return labels


def distinct_labels(labels: Array) -> tuple[Array, Array]:
    """The sorted distinct labels, and each row's index among them."""
    if labels.dtype.kind != "O":
        distinct = np.unique(labels)
        return distinct, np.searchsorted(distinct, labels)
    codes, cells = factorize(labels)
    if missing := [code for code, cell in enumerate(cells) if is_missing(cell)]:
        raise ValueError(
            f"y is missing in row {np.argmax(codes == missing[0])}: drop or correct such rows"
        )
    if odd := [cell for cell in cells if not isinstance(cell, str | int | float | np.generic)]:
        raise ValueError(
            f"labels must be text, numbers or booleans, not {odd[0]!r}: try y.astype(str)"
        )
    order = sorted(range(len(cells)), key=lambda code: (isinstance(cells[code], str), cells[code]))
    return np.fromiter((cells[code] for code in order), object), np.argsort(order)[codes]


def as_numbers(labels: Array) -> Array:
    try:
        return as_labels(labels.astype(float))
    except (TypeError, ValueError) as error:
        raise ValueError(f"a regression needs a number in y for every row: {error}") from None


def as_columns(y: ColumnLike, n_columns: int) -> Array:
    """A target of several columns as numbers, (n_rows, n_columns)."""
    table = y if np.ma.isMaskedArray(y) else np.asarray(y)
    if table.shape[1:] != (n_columns,):
        raise ValueError(f"y must have {n_columns} columns, but its shape is {table.shape}")
    return np.column_stack([as_numbers(as_labels(column)) for column in table.T])


def as_weights(given: ColumnLike, count: int, *, zeros: bool = False) -> Array:
    weights = np.asarray(given, float)
    weights = np.full(count, weights) if weights.ndim == 0 else weights
    if weights.shape != (count,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {count} rows")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("weights must be finite and not negative")
    if not zeros and not weights.any():
        raise ValueError("all weights are zero, so no row is left to learn from")
    return weights


def class_index(label: object, classes: Array, option: str) -> int:
    """A label may be given as its text, as on a command line."""
    labels = classes.tolist()
    texts: list[object] = [str(known) for known in labels]
    spelt = parse_number(label) if isinstance(label, str) else label
    for wanted, among in ((label, labels), (str(label), texts), (spelt, labels)):
        if wanted in among:
            return int(among.index(wanted))
    raise InputError(
        Option(option), f" names {label!r}, but the classes are {', '.join(map(str, texts[:20]))}"
    )
