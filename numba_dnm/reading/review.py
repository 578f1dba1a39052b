"""Columns that a model should not lean on: copies of the target."""

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs.problem import Data

_SAMPLE_CELLS = 2_000_000


def giveaways(data: Data) -> list[int]:
    """The columns that alone tell the target of almost every row."""
    n_rows, n_columns = data.table.values.shape
    size = min(n_rows, max(500, min(5000, _SAMPLE_CELLS // n_columns)))
    ranks = np.asarray(np.random.default_rng(0).random(n_rows))
    if data.target.n_classes:  # so that a rare class does not slip through the sample
        ranks *= np.bincount(data.truth)[data.truth]
    sample = data.take(np.random.default_rng(0).permutation(np.argsort(ranks)[:size]))
    return [
        index
        for index, values in enumerate(sample.table.values.T)
        if _tells(values, sample.truth, index in data.table.levels, data.target.n_classes)
    ]


def _tells(values: Array, truth: Array, is_category: bool, n_classes: int) -> bool:
    """In the column's order, the truth hardly ever changes, or for numbers hardly turns back."""
    order = np.argsort(values, kind="stable")
    values, ordered = np.nan_to_num(values[order], nan=np.finfo(float).max), truth[order]
    if not n_classes and not is_category:
        ranks = np.searchsorted(np.sort(truth), ordered)
        steady = np.searchsorted(values, values)
        is_varied = len(truth) >= 20 and ranks.any() and steady.any()
        return bool(is_varied and abs(np.corrcoef(steady, ranks)[0, 1]) > 0.999)
    pairs = values[1:] == values[:-1] if is_category else np.ones(len(values) - 1, bool)
    by_chance = np.mean(truth[1:] != truth[:-1]) * pairs.sum()
    changes = np.count_nonzero(pairs & (ordered[1:] != ordered[:-1]))
    changes -= 0 if is_category else n_classes - 1
    return bool(by_chance >= 12 and pairs.mean() > 0.5 and changes <= 0.01 * by_chance)
