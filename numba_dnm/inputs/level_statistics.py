"""The mean target of each level of a category, computed so that no row sees its own target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from numba_dnm._util.sums import cross
from numba_dnm._util.types import Array
from numba_dnm.inputs.encodings import Ramps
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.ramps import fit_ramps, scaled_lookups
from numba_dnm.inputs.tables import Table
from numba_dnm.inputs.targets import Target
from numba_dnm.kernels.cpu import levels as kernels

MOST_TARGETS = 8  # means for each column; more classes are mixed into so many
_N_FOLDS = 5


def target_columns(target: Target, truth: Array) -> Array:
    """(n_rows, at most MOST_TARGETS): the numbers that are averaged over each level."""
    values, n_outputs = target.for_kernels(truth), target.n_outputs
    mixing = np.eye(n_outputs)
    if n_outputs > MOST_TARGETS:
        mixing = np.random.default_rng(0).choice([-1.0, 1.0], (n_outputs, MOST_TARGETS))
    if target.n_classes > 2:
        return np.asarray(mixing[values])
    return cross(values.reshape(len(truth), -1).T, mixing)


@dataclass(frozen=True)
class LevelStatistics:
    """What it takes to compute some columns' means again, from any part of the rows."""

    codes: Array  # int32 (n_columns, n_rows); a missing value is the last level
    sizes: Sequence[int]  # each column's number of levels
    weighted: Array  # (n_rows, n_targets + 1): the targets times the weight, then the weight
    groups: Array | None  # codes from 0
    scale: Ramps | None = None  # from the means to the inputs

    @classmethod
    def of(
        cls,
        table: Table,
        columns: Sequence[int],
        targets: Array,
        weights: Array | None,
        groups: Array | None,
    ) -> "LevelStatistics":
        """`table` is from `Features.read`. An unseen level counts as missing."""
        sizes = [len(table.levels[column]) + 1 for column in columns]
        codes = np.empty((len(columns), len(table)), np.int32)
        for own, column, size in zip(codes, columns, sizes, strict=True):
            own[:] = np.where(table.values[:, column] >= 0, table.values[:, column], size - 1)
        weighted = np.column_stack([targets, np.ones(len(table))])
        if weights is not None:
            weighted *= weights[:, None] / weights.mean()
        dense_groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
        return cls(codes, sizes, weighted, dense_groups)

    @property
    def n_targets(self) -> int:
        return int(self.weighted.shape[1]) - 1

    def means(
        self, training_rows: Array, rng: Generator, tables: list[Array] | None = None
    ) -> Array:
        """(n_rows, n_columns·n_targets): out of fold for `training_rows`, and from them elsewhere.

        `tables` gets each mean by level, from all the `training_rows`.
        """
        n_rows, n_targets = len(self.weighted), self.n_targets
        folds = np.full(n_rows, _N_FOLDS, np.uint8)
        if self.groups is None:
            folds[training_rows] = rng.integers(_N_FOLDS, size=len(training_rows), dtype=np.uint8)
        else:
            dealt = rng.permutation(self.groups.max() + 1) % _N_FOLDS
            folds[training_rows] = dealt[self.groups[training_rows]]
        by_fold = np.array([np.bincount(folds, part, _N_FOLDS + 1) for part in self.weighted.T]).T
        by_fold[-1] = 0
        seen = by_fold.sum(axis=0) - by_fold
        centres = np.ascontiguousarray(seen[:, :-1] / np.maximum(seen[:, -1:], 1e-300))
        own = self.weighted[training_rows]
        raw_squares = np.sum(np.square(own[:, :-1]) / np.maximum(own[:, -1:], 1e-300))
        squares = float(raw_squares - seen[-1, -1] * np.square(centres[-1]).sum())
        sums = np.empty((max(self.sizes), _N_FOLDS + 1, n_targets + 1))
        means = np.empty((n_rows, len(self.sizes) * n_targets), np.float32)
        for number, (codes, size) in enumerate(zip(self.codes, self.sizes, strict=True)):
            known = folds, self.weighted, centres, squares
            kernels.level_means(codes, size, *known, sums, means, number * n_targets)
            if tables is not None:
                tables += list(sums[:size, -1, :-1].T.copy())
        return means

    def fill(self, inputs: Array, means: Array) -> None:
        """Scale `means` into the last columns of `inputs`."""
        assert self.scale is not None
        self.scale.encode(means, inputs, inputs.shape[1] - len(self.scale), 1)


def add_level_means(
    features: Features, statistics: LevelStatistics, columns: Sequence[int]
) -> tuple[Features, LevelStatistics, Array]:
    """Features with a lookup for each mean, statistics with their scale, and all rows' means."""
    tables: list[Array] = []
    means = statistics.means(np.arange(len(statistics.weighted)), np.random.default_rng(0), tables)
    scale, n_targets = fit_ramps(means), statistics.n_targets
    # An unseen level, like a missing value that training never had, has the overall mean.
    with_unseen = [np.append(table, 0.0) for table in tables]
    targets = np.tile(np.arange(n_targets), len(columns))
    lookups = scaled_lookups(np.repeat(columns, n_targets), targets, with_unseen, scale)
    extended = replace(features, encodings=(*features.encodings, lookups))
    return extended, replace(statistics, scale=scale), means
