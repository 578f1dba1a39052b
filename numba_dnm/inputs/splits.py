"""Splits of rows: at random, with classes in proportion and groups together, or else by time."""

import functools

import numpy as np
from numpy.random import Generator

from numba_dnm._util.types import Array

Split = tuple[Array, Array]  # training rows, held-out rows
_LATER_SHARE = 0.5  # of the rows, at most, that folds by time hold out in all


def _units(n_rows: int, strata: Array | None, groups: Array | None) -> tuple[Array, Array, Array]:
    """Each row's unit (its group, or itself), and each unit's stratum and size."""
    strata = np.zeros(n_rows, np.int64) if strata is None else strata
    if groups is None:
        return np.arange(n_rows), strata, np.ones(n_rows)
    unit = np.unique(groups, return_inverse=True)[1]
    # A group counts as its rarest class, so that rare classes reach both sides.
    by_rarity = np.argsort(-np.bincount(strata)[strata], kind="stable")
    unit_strata = np.zeros(unit.max() + 1, np.int64)
    unit_strata[unit[by_rarity]] = strata[by_rarity]
    return unit, unit_strata, np.bincount(unit)


def _shuffled_by_stratum(strata: Array, rng: Generator) -> Array:
    order = rng.permutation(len(strata))
    return order[np.argsort(strata[order].astype(np.int16), kind="stable")]


def _by_time(times: Array, held_shares: Array) -> list[Split]:
    """Cut where about these falling shares of the rows lie later, and hold out up to the next cut.

    Rows of one time stay together, so with few times some splits are the same.
    """
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < 2:
        raise ValueError("the rows to split all have one time, so none can be held out as later")
    later = 1 - counts.cumsum()[:-1] / len(times)
    cuts = np.array([distinct[1 + np.abs(later - share).argmin()] for share in held_shares])
    ends = [min(cuts[cuts > cut], default=np.inf) for cut in cuts]
    return [
        (np.flatnonzero(times < cut), np.flatnonzero((times >= cut) & (times < end)))
        for cut, end in zip(cuts, ends, strict=True)
    ]


def holdout(
    n_rows: int,
    share: float,
    rng: Generator,
    strata: Array | None,
    groups: Array | None = None,
    times: Array | None = None,
) -> Split:
    """Hold out about `share` of each class, which keeps a row for training; or the latest rows."""
    if times is not None:
        return _by_time(times, np.array([share]))[0]
    unit, strata, sizes = _units(n_rows, strata, groups)
    order = _shuffled_by_stratum(strata, rng)
    held = np.zeros(len(order), bool)
    owed = 0.0  # rounding carries over, so that the total is right too
    for members in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        totals = np.concatenate([[0], sizes[members].cumsum()])
        owed += share * totals[-1]
        least = int((len(members) > 1 and not held.any()) or share * len(members) >= 0.5)
        count = min(max(int(np.abs(totals - owed).argmin()), least), len(members) - 1)
        held[members[:count]] = True
        owed -= totals[count]
    if not held.any():
        what = "rows" if groups is None else "groups"
        raise ValueError(f"there are too few {what} to hold any out: a class needs two or more")
    return np.flatnonzero(~held[unit]), np.flatnonzero(held[unit])


def folds(
    n_rows: int,
    n_folds: int,
    rng: Generator,
    strata: Array | None,
    groups: Array | None = None,
    n_used: int | None = None,
    times: Array | None = None,
) -> list[Split]:
    """Cross-validation: each row is held out once. `n_used` asks for only the first folds.

    With `times`, each fold holds out a stretch of the later rows, and trains on all before it.
    """
    if times is not None:
        n_used = n_used or n_folds
        return _by_time(times, min(1 / n_folds, _LATER_SHARE / n_used) * np.arange(n_used, 0, -1))
    unit, strata, _ = _units(n_rows, strata, groups)
    if len(strata) < n_folds:
        what = "rows" if groups is None else "groups"
        raise ValueError(f"{n_folds} folds need as many {what}, but there are {len(strata)}")
    fold = np.empty(len(strata), np.int64)
    fold[_shuffled_by_stratum(strata, rng)] = np.arange(len(strata)) % n_folds
    fold = fold[unit]
    return [
        (np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in range(n_used or n_folds)
    ]


def sample(rows: Array, size: int) -> Array:
    """At most `size` of the rows, always the same. Even steps could fall in time with the data."""
    if len(rows) <= size:
        return rows
    return rows[_positions(len(rows), size)]


@functools.lru_cache(16)
def _positions(n_rows: int, size: int) -> Array:
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))
