"""Whether a target's values are classes or amounts, as a person would read them."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array

MOST_CLASSES = 1000
FEW_VALUES = 20
_LONGEST_SCALE = 10  # ratings and grades have no more steps than this
_LEADING_ZERO = re.compile(r"\s*0\d")  # "01" and "007" are labels, not amounts


class Guess(NamedTuple):
    task: str
    is_sure: bool = True


_CLASSES, _AMOUNTS = Guess("classification"), Guess("regression")
_MAYBE_CLASSES, _MAYBE_AMOUNTS = Guess("classification", False), Guess("regression", False)


def guess_task(labels: Array) -> Guess:
    """Numeric text is read as numbers, unless it forms balanced classes. Row order is ignored."""
    if labels.dtype.kind in "mM":
        raise ValueError("y holds dates or durations: convert it to numbers, such as days")
    if labels.dtype.kind in "OU":
        label_counts = Counter(labels.tolist())
        try:
            labels = labels.astype(float)
        except (TypeError, ValueError):
            return _CLASSES
        texts = [label for label in label_counts if isinstance(label, str)]
        if any(map(_LEADING_ZERO.match, texts)):
            return _CLASSES
        if len(texts) == len(label_counts) and _is_balanced(list(label_counts.values())):
            return _CLASSES if len(texts) <= FEW_VALUES else _MAYBE_CLASSES
    if labels.dtype.kind not in "fiu":
        return _CLASSES
    values, counts = np.unique(labels, return_counts=True)
    if not np.isfinite(values).all():
        return _AMOUNTS  # whose reader names the row
    if (values % 1).any():
        return _CLASSES if len(values) == 2 else _AMOUNTS
    return _CLASSES if len(values) <= 2 else _guess_whole_numbers(values.astype(float), counts)


def _is_balanced(counts: list[int]) -> bool:
    """Whether each label repeats, and about as often as the others."""
    max_ratio = 4 if len(counts) <= FEW_VALUES else 2
    return len(counts) <= MOST_CLASSES and min(counts) >= max(3, max(counts) / max_ratio)


def _guess_whole_numbers(values: Array, counts: Array) -> Guess:
    n_values, lowest = len(values), values[0]
    is_numbering = lowest in (-1, 0, 1) and values[-1] - lowest == n_values - 1
    if is_numbering and n_values == 3:
        return _MAYBE_CLASSES if lowest == 0 and _thins_out(counts) else _CLASSES
    if counts.max() == 1 or (not is_numbering and n_values > counts.sum() / 2):
        return _AMOUNTS
    if n_values > FEW_VALUES:
        are_alike = counts.min() > max(2, counts.max() / 10)
        return (
            _MAYBE_CLASSES if is_numbering and are_alike and n_values <= MOST_CLASSES else _AMOUNTS
        )
    is_long = n_values > _LONGEST_SCALE
    if _thins_out(counts) and (lowest in (0, 1) or is_long):
        return _AMOUNTS if is_long or (lowest == 0 and n_values > 5) else _MAYBE_AMOUNTS
    if not is_numbering:
        return _MAYBE_AMOUNTS if is_long else _MAYBE_CLASSES
    are_alike = counts.min() >= counts.max() / 3
    return _CLASSES if are_alike and (lowest == 0 or is_long) else _MAYBE_CLASSES


def _thins_out(counts: Array) -> bool:
    """Whether the values get ever rarer after the commonest, until hardly a row has the last.

    The first is left aside, since counts often have a heap of zeros besides their peak.
    """
    tail = counts[1 + counts[1:].argmax() :]
    rises = np.diff(tail) > 3 * np.sqrt(tail[1:] + tail[:-1])  # by more than chance
    is_rare = tail[-1] <= min(counts.max() / 4, max(5, counts.sum() / 50))
    return bool(is_rare and not rises.any())
