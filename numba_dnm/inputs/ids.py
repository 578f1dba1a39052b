"""Candidate id, row-number and free-text columns, which `screening` tests against the target."""

import re
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array

_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|identifier)|id .*|(row|user|customer|patient)id|row ?names?"
)
# These also name measurements ("index", NO, "number"), so they count only where the values do.
_COUNTER_NAME = re.compile(
    r"(.*[ .])?(no|nr|num|number)\.?|.*#|index|idx|level 0|rows?|rownum|sno|serial|key"
    r"|record|obs|observation|case|sample|subject|instance"
)
FREE_TEXT_REASON = "an id or free text"
MIN_TEST_ROWS = 20  # with fewer rows, no test could show that a column predicts the target
_LEAST_REPEATED = 100  # levels, which make a code of text that has many single ones too


class Verdict(NamedTuple):
    reason: str
    sure: bool


def name_words(name: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[-_]", " ", name).lower().split())


def has_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name_words(name)))


def id_verdict(name: str, values: Array, *, is_first: bool, is_named: bool) -> Verdict | None:
    """Whether numbers look like an id. The result is `sure` if the name and the values agree."""
    if len(values) < MIN_TEST_ROWS or (values[:64] % 1 > 0).any() or (values % 1 > 0).any():
        return None
    filled = values[values == values]
    is_index = is_named and name.startswith("Unnamed: ") and (is_first or name[-1] == "0")
    is_id, is_counter = has_id_name(name), bool(_COUNTER_NAME.fullmatch(name_words(name)))
    steps = np.diff(values)
    counts_rows = values[0] in (0, 1) and (steps == 1).all()
    if counts_rows:
        return Verdict(
            "row numbers", is_index or is_id or is_counter or (is_first and not is_named)
        )
    if not (is_index or is_id or is_counter or is_first) or len(filled) < 5:
        return None
    share = len(np.unique(filled)) / len(filled)
    is_dense = share == 1 and np.ptp(filled) + 1 == len(values)
    if is_index and share >= 0.5:
        return Verdict("row numbers", True)
    if is_id and share > 0.1:
        return Verdict("an id", share >= 0.9)
    if is_counter and is_dense:
        return Verdict("row numbers", True)
    if share >= 0.9 and len(filled) >= 30 and (is_counter or is_dense or filled.min() >= 10_000):
        return Verdict("an id", False)
    return None


def is_mostly_unique(counts: Array) -> bool:
    """Whether many rows have a value of their own, given the row count of each value."""
    n_single, n_filled = np.count_nonzero(counts == 1), counts.sum()
    is_varied = np.count_nonzero(counts) > (20 if n_single < n_filled else 8)
    is_code = n_single <= n_filled / 2 and np.count_nonzero(counts > 1) >= _LEAST_REPEATED
    return bool(n_single > n_filled / 3 and is_varied and not is_code)


def select_frequent_levels(counts: Array, row_count: int) -> Array:
    """Return a mask of the levels that a free-text column keeps as indicators."""
    return counts >= max(10, row_count // 20)


def is_numeric_id(name: str, values: Array, *, is_first: bool) -> str | None:
    """Return what a named numeric column looks like, if its name and values nominate it."""
    words = name_words(name)
    if not (
        name.startswith("Unnamed: ") or _ID_NAME.fullmatch(words) or _COUNTER_NAME.fullmatch(words)
    ):
        return None
    verdict = id_verdict(name, values.astype(float), is_first=is_first, is_named=True)
    return verdict.reason if verdict and verdict.sure else None
