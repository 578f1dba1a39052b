"""Numbers in many cells at once, by Arrow. `inputs.number_notation` has the rules."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from numba_dnm._util.extras import require
from numba_dnm._util.types import Array
from numba_dnm.inputs.number_notation import EITHER_WAY, NUMBER, is_currency, split_unit
from numba_dnm.reading.sheet import ArrowColumn, pa, pc

pd = require("pandas", "files")


def matches(texts: ArrowColumn, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def voted_mark(texts: ArrowColumn) -> str | None:
    """Return the decimal separator of most unambiguous numbers, or else of most currency values."""
    if mark := _vote_on_numbers(texts):
        return mark
    candidates = texts.filter(pa.array(matches(texts, r"\d[.,]\d"))).to_pylist()
    amounts = [digits for digits, unit in map(split_unit, candidates) if is_currency(unit)]
    return _vote_on_numbers(pa.array(amounts, pa.string()))


def _vote_on_numbers(texts: ArrowColumn) -> str | None:
    lead = int(matches(texts, NUMBER["."]).sum() - matches(texts, NUMBER[","]).sum())
    return None if not lead else "." if lead > 0 else ","


def file_mark(sample: Iterable[Sequence[str]], separator: str) -> str | None:
    """The decimal mark that a file's first rows suggest, or None if they leave it in doubt."""
    cells = itertools.islice(itertools.chain.from_iterable(sample), 50_000)
    texts = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
    if mark := voted_mark(texts):
        return mark
    doubtful = "".join(texts.filter(pa.array(matches(texts, EITHER_WAY))).to_pylist())
    if separator == ";":
        return None if doubtful else ","
    return None if "," in doubtful and separator != "," else "."


def plain_numbers(texts: ArrowColumn, mark: str | None) -> Array | None:
    """The quick way: the numbers, if every cell is empty or as a program would write it."""
    if mark is None:
        return None
    if mark == ",":
        texts = pa.chunked_array(map(_swap_marks, texts.chunks), pa.string())
    try:
        texts[:64].cast(pa.float64())  # Arrow is slow to give up on a long column
        return np.asarray(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _swap_marks(texts: ArrowColumn) -> ArrowColumn:
    """Commas for points and points for commas, in all the cells' bytes at once."""
    *frame, content = texts.buffers()
    swapped = pa.py_buffer(bytes(content or b"").translate(bytes.maketrans(b",.", b".,")))
    return pa.Array.from_buffers(pa.string(), len(texts), [*frame, swapped], offset=texts.offset)
