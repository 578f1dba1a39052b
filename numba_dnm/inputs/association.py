"""Tests of whether the values of a column are associated with a target.

Each test binarizes a score of the target and computes the Bayes factor of "each level has its own
rate" (beta-binomial) against "the levels of a group share one rate". Unlike a chi-squared test,
it stays calibrated with one or two rows per level and with rare classes.
"""

import functools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from numba_dnm._util.sums import cross, dot
from numba_dnm._util.types import Array

MIN_BAYES_FACTOR = 10
MIN_TREND_Z_SCORE = 3.0
PRIOR_CONCENTRATIONS = np.array([[1.0], [10.0], [200.0]])
MAX_SAMPLE_ROWS = 10_000  # for the tests that involve covariates, and for numeric columns
MAX_COVARIATES = 32
MAX_CLASS_SCORES = 16


def compute_ranks(values: Array) -> Array:
    """Return midranks, centered on 0. NaN ranks last."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[codes] - len(values) / 2)


def compute_scores(values: Array, *, is_categorical: bool) -> list[Array]:
    """Return indicators of the most frequent classes, or the ranks and tails of numbers."""
    if is_categorical:
        classes, counts = np.unique(values, return_counts=True)
        order = np.argsort(-counts, kind="stable")[: 1 if len(classes) == 2 else MAX_CLASS_SCORES]
        return [values == label for label in classes[order]]
    ranks = compute_ranks(values)
    return [ranks, ranks > 0.4 * len(ranks), ranks < -0.4 * len(ranks)]


@dataclass(frozen=True)
class AssociationTest:
    """Tests columns against `scores`: marginally, and conditionally on each of the `covariates`."""

    scores: Sequence[Array]  # each of shape (row_count,); the first is the primary score
    frequencies: Array  # the number of observations that each row stands for
    covariates: Array | None = None  # (row_count, column_count)
    categorical_columns: Collection[int] = ()  # indices into `covariates`
    continuous_target: Array | None = None  # its linear regression residual is tested too

    def find_distinct_groups(
        self, codes: Array, level_groups: Array, column: int | None = None
    ) -> Array:
        """Return a mask of the groups whose levels differ in their scores.

        `codes` has each row's level, or -1 to skip the row. `level_groups` has each level's group.
        `column` is the index of the tested column among the covariates.
        """
        log_factors = self._compute_log_factors(codes, level_groups, column)
        is_distinct = _combine_tests(log_factors) > math.log(
            MIN_BAYES_FACTOR * log_factors[0].shape[1]
        )
        # The remaining groups may be too small to test singly, so their evidence is pooled.
        pooled = [part[:, ~is_distinct].sum(axis=1, keepdims=True) for part in log_factors]
        return np.asarray(is_distinct | (_combine_tests(pooled) > math.log(MIN_BAYES_FACTOR)))

    def is_numeric_column_associated(self, values: Array, column: int) -> bool:
        """Test for a monotone trend, and for differences between quantile bins of several sizes."""
        rows = self._sample_rows
        ranks = compute_ranks(values[rows])
        for score in [self.scores[0][rows], *self._compute_residual_ranks(column)]:
            z_scale = math.sqrt(len(rows)) * ranks.std() * score.std()
            if abs(dot(ranks, score - score.mean())) > MIN_TREND_Z_SCORE * z_scale > 0:
                return True
        codes, log_factors = np.full(len(values), -1), []
        for bin_count in sorted({2, 5, 16, max(2, len(rows) // 6)}):
            codes[rows] = (ranks / len(rows) + 0.5) * bin_count
            log_factors += self._compute_log_factors(codes, np.zeros(bin_count, np.int64), column)
        return bool(_combine_tests(log_factors)[0] > math.log(MIN_BAYES_FACTOR))

    @functools.cached_property
    def _sample_rows(self) -> Array:
        rows = np.flatnonzero(self.frequencies)
        if len(rows) <= MAX_SAMPLE_ROWS:
            return rows
        return np.sort(np.random.default_rng(0).choice(rows, MAX_SAMPLE_ROWS, replace=False))

    @functools.cached_property
    def _sample_covariates(self) -> dict[int, Array]:
        """Standardized columns by index. A category is the indicator of its mode."""
        if self.covariates is None:
            return {}
        columns = {}
        for index in range(min(self.covariates.shape[1], MAX_COVARIATES)):
            values = self.covariates[self._sample_rows, index].astype(float)
            if index in self.categorical_columns:
                codes = np.nan_to_num(values, nan=-1).astype(np.int64) + 1
                values = 1.0 * (codes == codes[np.bincount(codes)[codes].argmax()])
            if (is_finite := np.abs(values) < 1e100).any():
                values = np.where(is_finite, values - values[is_finite].mean(), 0)
                if std := values.std():
                    columns[index] = values / std
        return columns

    def _get_covariates(self, excluded_column: int | None) -> list[Array]:
        return [x for index, x in self._sample_covariates.items() if index != excluded_column]

    def _compute_residual_ranks(self, excluded_column: int | None) -> list[Array]:
        """Rank the sample's regression residuals, in which strong covariates mask no effect."""
        covariates = self._get_covariates(excluded_column)
        if self.continuous_target is None or not covariates:
            return []
        x, y = np.column_stack(covariates), self.continuous_target[self._sample_rows, None]
        y = y / (np.abs(y).max() or 1)
        slopes = np.linalg.solve(cross(x, x) + 1e-6 * np.eye(x.shape[1]), cross(x, y - y.mean()))
        return [compute_ranks((y - cross(x.T, slopes))[:, 0].round(6))]

    def _compute_log_factors(
        self, codes: Array, level_groups: Array, column: int | None
    ) -> list[Array]:
        """Return log Bayes factors of shape (test_count, group_count) for each family of tests."""
        frequencies = np.where(codes >= 0, self.frequencies, 0)
        rows, sample_rows = np.flatnonzero(frequencies), self._sample_rows
        marginal = [
            _compute_log_bayes_factors(codes[rows], level_groups, score[rows], frequencies[rows])
            for score in self.scores
        ]
        codes, frequencies = codes[sample_rows].clip(0), frequencies[sample_rows]
        for residuals in self._compute_residual_ranks(column):
            marginal.append(_compute_log_bayes_factors(codes, level_groups, residuals, frequencies))
        # Splitting each level by a covariate reveals an interaction that has no marginal effect.
        split_groups = (2 * level_groups[:, None] + np.arange(2)).ravel()
        score = self.scores[0][sample_rows]
        conditional = [
            _compute_log_bayes_factors(2 * codes + (x > 0), split_groups, score, frequencies)
            .reshape(len(PRIOR_CONCENTRATIONS), -1, 2)
            .sum(axis=2)
            for x in self._get_covariates(column)
        ]
        return [np.vstack(family) for family in (marginal, conditional) if family]


def _combine_tests(families: Sequence[Array]) -> Array:
    """Average Bayes factors within each family and then across families, in log space."""
    means = [np.logaddexp.reduce(family) - math.log(len(family)) for family in families]
    return np.asarray(np.logaddexp.reduce(means) - math.log(len(means)))


def _compute_log_bayes_factors(
    codes: Array, level_groups: Array, score: Array, frequencies: Array
) -> Array:
    """Return (prior_count, group_count) for the outcome "`score` is above its group's mean"."""
    level_count, group_count = len(level_groups), int(level_groups.max()) + 1
    row_groups = level_groups[codes]
    group_totals = np.maximum(np.bincount(row_groups, frequencies, group_count), 1)
    group_means = np.bincount(row_groups, frequencies * score, group_count) / group_totals
    totals = np.bincount(codes, frequencies, level_count)
    successes = np.bincount(codes, frequencies * (score > group_means[row_groups]), level_count)
    rates = (np.bincount(level_groups, successes) / group_totals).clip(1e-9, 1 - 1e-9)
    is_repeated = totals > 1  # a single observation has a Bayes factor of exactly 1
    groups, n, k = level_groups[is_repeated], totals[is_repeated], successes[is_repeated]
    rate, concentration = rates[groups], PRIOR_CONCENTRATIONS
    by_level = (
        _compute_log_rising_factorial(concentration * rate, k)
        + _compute_log_rising_factorial(concentration * (1 - rate), n - k)
        - _compute_log_rising_factorial(concentration, n)
        - k * np.log(rate)
        - (n - k) * np.log1p(-rate)
    )
    return np.array([np.bincount(groups, row, group_count) for row in by_level], float)


def _compute_log_rising_factorial(start: Array, count: Array) -> Array:
    return np.asarray(_compute_log_gamma(start + count) - _compute_log_gamma(start))


def _compute_log_gamma(x: Array) -> Array:
    """Return log Γ(x) up to a constant, by Stirling's series at x + 3. NumPy has no lgamma."""
    z = x + 3
    series = (z - 0.5) * np.log(z) - z + 1 / (12 * z) - 1 / (360 * z**3)
    return np.asarray(series - np.log(x * (x + 1) * (x + 2)))
