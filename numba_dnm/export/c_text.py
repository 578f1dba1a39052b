"""C literals, tables and comments."""

import re

import numpy as np
from numpy.typing import ArrayLike

from numba_dnm._util.types import Array
from numba_dnm._util.writing import printable
from numba_dnm.export.source_text import wrapped

LONGEST_STRING = 4095  # bytes that C99 promises to take
_ESCAPED = re.compile(rb'[^ -~]|["\\?]')  # ? could start a trigraph


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def string(text: str) -> str:
    return '"' + _ESCAPED.sub(lambda match: b"\\%03o" % match[0][0], encoded(text)).decode() + '"'


def comment(text: str) -> str:
    """Users' text as part of a line of a comment, which it can neither end nor nest."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(text))


def literals(values: Array) -> list[str]:
    """The shortest text for each number, in the array's own type."""
    texts = values.ravel().astype(str).tolist()
    suffix = {"float32": "f", "uint32": "u", "uint64": "u"}.get(values.dtype.name, "")
    return [text + suffix for text in texts]


def literal(value: ArrayLike) -> str:
    return literals(np.asarray(value))[0]


def smallest(whole_numbers: ArrayLike) -> Array:
    """In the narrowest type that holds them."""
    values = np.asarray(whole_numbers, np.int64)
    low, high = int(values.min(initial=0)), int(values.max(initial=0))
    return values.astype(np.min_scalar_type(min(low, -high - 1) if low < 0 else high))


def type_of(values: Array) -> str:
    return {"float32": "float", "float64": "double"}.get(values.dtype.name, f"{values.dtype}_t")


def table(name: str, values: Array, attribute: str = "") -> str:
    """A constant array of one or two dimensions."""
    items = literals(values)
    if values.ndim == 2:
        width = values.shape[1]
        items[::width] = ["{" + item for item in items[::width]]
        items[width - 1 :: width] = [item + "}" for item in items[width - 1 :: width]]
    shape = "".join(f"[{size}]" for size in values.shape)
    return f"static const {attribute}{type_of(values)} {name}{shape} = {{\n{wrapped(items)}\n}};"
