"""Duplicate rows: finding them, and estimating whether new rows will duplicate them too.

*Copies* come from oversampling, a bootstrap, a join or survey weights. They are one observation,
so a split that separates them rewards memorisation. *Repeats* come from recurring entities or a
small input space. Each is an independent observation, and new rows will repeat them too.

Nothing here changes a row. `training/duplicates.py` decides by validation whether to merge them.
"""

import numpy as np

from numba_dnm._util.sums import dot
from numba_dnm._util.types import Array
from numba_dnm.inputs.tables import Table

# Outside these three limits rows stay as given, which loses nothing, and no validation is run.
MIN_DUPLICATE_FRACTION = 0.02  # of some class's rows
MAX_CONFLICT_FRACTION = 0.25  # of the sets of equal rows; copying never changes a target
MIN_DISTINCT_ROWS = 10

ID_LEVEL_FRACTION = 0.9  # of the rows, above which a text column cannot match copies
# A table is overdetermined if independent columns would give over distinct_count ** this rows.
OVERDETERMINED_EXPONENT = 2.5
# The mean number of duplicates of a row at which repeats and copies are taken as equally likely:
# copying seldom multiplies a table so often, and a key column suggests entities that recur.
EVEN_ODDS_DUPLICATES = 7.0
EVEN_ODDS_KEYED_DUPLICATES = 2.5
ODDS_EXPONENT = 3
MIN_MEASURED_ODDS = 0.04  # below these odds of repeats, resampled measurements skip validation
MIN_ROWS_PER_ENTITY = 3  # on average; a bootstrap of the table's own size gives 1.6
MIN_OVERDISPERSION = 1.5  # the variance of the row counts, over that of uniform resampling


def hash_rows(table: Table, *, include_ids: bool = False) -> Array:
    """Return a uint64 hash per row. Text ids differ between copies, so they are optional."""
    factors = np.asarray(np.random.PCG64(0).random_raw(table.values.shape[1])) | 1
    if not include_ids:
        factors[_find_id_columns(table)] = 0
    hashes = np.empty(len(table), np.uint64)
    for rows, block in table.blocks(4 * len(factors)):
        values = np.add(block, 0.0, dtype=float)  # so that -0.0 has the bits of 0.0
        values[values != values] = np.nan
        words = values.view(np.uint64)
        words ^= words >> 32
        words *= factors
        words ^= words >> 29
        hashes[rows] = np.einsum("rc,c->r", words, factors)
    return hashes


def _find_id_columns(table: Table) -> list[int]:
    min_count = ID_LEVEL_FRACTION * len(table)
    return [
        column
        for column, levels in table.levels.items()
        if len(levels) > min_count and len(np.unique(table.values[:, column])) > min_count
    ]


def _factorize(values: Array) -> Array:
    axis = 0 if values.ndim > 1 else None
    return np.asarray(np.unique(values, return_inverse=True, axis=axis)[1]).ravel()


def combine_codes(first: Array, second: Array) -> Array:
    """Return codes from 0 that are equal where rows agree in both `first` and `second`."""
    first, second = _factorize(first), _factorize(second)
    return _factorize(first * (second.max() + 1) + second)


def may_have_copies(
    table: Table, hashes: Array, truth: Array, strata: Array | None, counts: Array | None = None
) -> bool:
    """Return whether the table has duplicates that neither chance nor their targets explain.

    `hashes` are from `hash_rows`, and `counts` gives each row's frequency weight.
    """
    if counts is None and np.diff(np.sort(hashes)).all():
        return False
    counts = np.ones(len(hashes)) if counts is None else counts
    _, first_rows, codes = np.unique(hashes, return_index=True, return_inverse=True)
    sizes = np.bincount(codes, counts)
    strata = np.zeros(len(hashes), np.int64) if strata is None else strata
    surplus = np.bincount(strata, counts * (1 - 1 / sizes[codes]))
    negligible = np.maximum(2, MIN_DUPLICATE_FRACTION * np.bincount(strata, counts))
    if len(first_rows) < MIN_DISTINCT_ROWS or (surplus <= negligible).all():
        return False
    conflicts = (truth != truth[first_rows][codes]).reshape(len(truth), -1).any(axis=1)
    if len(np.unique(codes[conflicts])) > MAX_CONFLICT_FRACTION * np.count_nonzero(sizes > 1):
        return False
    fractions = sizes / sizes.sum()
    observed = dot(fractions, sizes - 1) / (sizes.sum() - 1)
    expected = _compute_collision_probability(table, first_rows, fractions)
    return bool(expected < min(observed / 2, 1 / len(table)))


def _compute_collision_probability(table: Table, rows: Array, fractions: Array) -> float:
    """Return the probability that two rows are equal if the columns are independent.

    Each column's distribution is that of `rows`, weighted by `fractions`.
    """
    probability = 1.0
    for column in set(range(table.values.shape[1])) - set(_find_id_columns(table)):
        codes = _factorize(table.values[rows, column].astype(float))
        probability *= np.square(np.bincount(codes, fractions)).sum()
    return probability


def _has_key_column(table: Table, distinct_rows: Array) -> bool:
    """Return whether a column of levels or integers identifies each of the `distinct_rows`."""
    columns = set(range(table.values.shape[1])) - set(_find_id_columns(table))
    candidates = (table.values[distinct_rows, column].astype(float) for column in columns)
    return any(
        not (values % 1 > 0).any() and len(np.unique(values)) == len(values)
        for values in candidates
    )


def _are_overdispersed(sizes: Array) -> bool:
    """Return whether row counts vary more than the zero-truncated Poisson counts of a bootstrap."""
    mean = rate = float(sizes.mean())
    for _ in range(100):  # solves mean = rate / (1 - exp(-rate))
        rate = -mean * np.expm1(-rate)
    four_standard_errors = 4 * np.sqrt(2 / len(sizes))
    expected_variance = mean * (1 + rate - mean)
    return bool(sizes.var() > (MIN_OVERDISPERSION + four_standard_errors) * expected_variance)


def may_be_entities(table: Table, hashes: Array) -> bool:
    """Return whether distinct rows recur several times each, with a key or with unequal counts."""
    _, first_rows, sizes = np.unique(hashes, return_index=True, return_counts=True)
    is_frequent = sizes.mean() >= MIN_ROWS_PER_ENTITY
    return bool(is_frequent and (np.ptp(sizes) or _has_key_column(table, first_rows)))


def estimate_repeat_probability(table: Table, hashes: Array, strata: Array | None) -> float | None:
    """Estimate the probability that a new row equals one in `table`, if it `may_have_copies`.

    Copies and repeats can give the same table, so this is a prior that weighs validation losses.
    It uses the class that repeats least, since oversampling leaves one class as it was. Returns
    None for detailed measurements, which no independent row can equal.
    """
    _, first_rows, codes, sizes = np.unique(hashes, True, True, True)
    uniform = np.full(len(sizes), 1 / len(sizes))
    collision_probability = _compute_collision_probability(table, first_rows, uniform)
    is_overdetermined = collision_probability < len(sizes) ** -OVERDETERMINED_EXPONENT
    has_key, is_tiled = _has_key_column(table, first_rows), not np.ptp(sizes)
    strata = np.zeros(len(hashes), np.int64) if strata is None else _factorize(strata)

    def compute_class_means(values: Array) -> Array:
        return np.asarray(np.bincount(strata, values[codes]) / np.bincount(strata))

    is_measured = is_overdetermined and not has_key
    if _are_overdispersed(sizes):  # not tiled or resampled, so the Good-Turing estimate holds
        return None if is_measured else float(compute_class_means(sizes > 1).min())
    is_keyed = has_key and not (is_overdetermined and is_tiled)
    even_odds_count = EVEN_ODDS_KEYED_DUPLICATES if is_keyed else EVEN_ODDS_DUPLICATES
    duplicate_count = 1 / compute_class_means(1 / sizes).max() - 1
    odds = float(duplicate_count / even_odds_count) ** ODDS_EXPONENT
    return None if is_measured and (is_tiled or odds < MIN_MEASURED_ODDS) else odds / (1 + odds)
