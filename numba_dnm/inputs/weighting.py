"""Conversions between row weights and repeated rows, and a cap on extreme weights.

None of them changes the weighted mean target of any set of equal rows, so the optimal prediction
for each distinct row stays the same.
"""

import numpy as np

from numba_dnm._util.types import Array

MAX_EXPANDED_ROWS = 50_000
MAX_EXPANDED_CELLS = 5_000_000
MIN_REPEAT_COUNT = 4  # so that a row with a frequency weight can reach every fold
MAX_CAPPED_ROWS = 10
MAX_WEIGHT_RATIO = 100  # to the heaviest row that is not capped
MAX_WEIGHT_FRACTION = 0.25  # of the total of the rows that are not capped


def are_frequency_weights(weights: Array) -> bool:
    """Return whether `weights` are integers, some above 1, and so count repeated rows."""
    return bool(not (weights % 1).any() and weights.max() > 1)


def compute_repeat_counts(counts: Array, column_count: int) -> Array:
    """Return how many rows to expand each of `counts` to: all, or a proportion if too many."""
    budget = max(len(counts), min(MAX_EXPANDED_ROWS, MAX_EXPANDED_CELLS // column_count))
    proportional = np.ceil(counts * min(1, budget / counts.sum()))
    return np.asarray(np.maximum(proportional, np.minimum(counts, MIN_REPEAT_COUNT)), np.int64)


def cap_weights(weights: Array, hashes: Array) -> Array:
    """Scale down the few rows whose gradients would hide all the others.

    Rows with equal `hashes` are scaled by one factor.
    """
    if weights.max() <= MAX_WEIGHT_RATIO * weights.min():
        return weights
    codes = np.unique(hashes, return_inverse=True)[1]
    totals = np.bincount(codes, weights)
    if len(totals) < 3 * MAX_CAPPED_ROWS:
        return weights
    others = np.sort(totals)[:-MAX_CAPPED_ROWS]
    limit = max(MAX_WEIGHT_RATIO * others[-1], MAX_WEIGHT_FRACTION * others.sum())
    return np.asarray(weights * np.minimum(1, limit / totals)[codes])
