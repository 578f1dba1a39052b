"""Rank tests between methods, as in Demšar (2006). Higher scores are better."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from numba_dnm._util.extras import require
from numba_dnm._util.types import Array
from numba_dnm.evaluation.significance import LEVEL

_MOST_PERMUTED = 13  # pairs, as in SciPy


class Wilcoxon(NamedTuple):
    statistic: float
    p: float  # two-sided
    lead: int  # 1 where the first method's ranks have the larger sum, -1 or 0 otherwise


class Friedman(NamedTuple):
    statistic: float  # NaN, like `p`, for fewer than three methods or two data sets
    p: float
    mean_ranks: Array  # (n_methods,); 1 is the best
    z: Array  # (n_methods - 1,): positive where the first method ranks better than that one
    holm_p: Array  # (n_methods - 1,): two-sided, corrected for that many comparisons
    critical_difference: float  # of two mean ranks, by Nemenyi's test


def wilcoxon(first: Array, second: Array) -> Wilcoxon:
    """The signed-rank test, over the pairs in which neither score is NaN."""
    stats, differences = require("scipy.stats", "study"), first - second
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return Wilcoxon(math.nan, math.nan, 0)
    if not len(unequal := differences[differences != 0]):
        return Wilcoxon(0.0, 1.0, 0)
    signed = stats.rankdata(np.abs(unequal)) * np.sign(unequal)
    lead = int(np.sign(signed.sum()))
    if len(differences) > _MOST_PERMUTED:
        result = stats.wilcoxon(differences)
        return Wilcoxon(float(result.statistic), float(result.pvalue), lead)
    # `stats.wilcoxon` tries every choice of signs too, but ranks each anew, which is far slower.
    signs = np.array(list(itertools.product((1, -1), repeat=len(signed))))
    p = np.mean(np.abs(signs @ signed) >= abs(signed.sum()))
    return Wilcoxon(float(np.abs(signed).sum() - abs(signed.sum())) / 2, float(p), lead)


def holm(p_values: Array) -> Array:
    """Holm's step-down adjustment."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def friedman(scores: Array) -> Friedman:
    """`scores` is (n_data_sets, n_methods), the baseline first. NaN ranks last."""
    stats, (n_sets, n_methods) = require("scipy.stats", "study"), scores.shape
    ranks = stats.rankdata(np.where(np.isnan(scores), np.inf, -scores), axis=1)
    statistic = p = math.nan
    if n_methods > 2 and n_sets > 1:
        statistic, p = stats.friedmanchisquare(*ranks.T) if np.ptp(ranks) else (0, 1)
    mean_ranks, error = ranks.mean(axis=0), math.sqrt(n_methods * (n_methods + 1) / (6 * n_sets))
    z = (mean_ranks[1:] - mean_ranks[0]) / error
    reach = stats.studentized_range.isf(LEVEL, n_methods, np.inf) / math.sqrt(2)
    adjusted = holm(2 * stats.norm.sf(np.abs(z)))
    return Friedman(float(statistic), float(p), mean_ranks, z, adjusted, float(reach * error))
