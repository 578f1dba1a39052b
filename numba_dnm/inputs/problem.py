"""Checked and scaled training rows, which any number of fits can share."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array, ColumnLike, TableLike
from numba_dnm.inputs import copies, tables, weighting
from numba_dnm.inputs.cells import factorize
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.level_statistics import LevelStatistics, add_level_means, target_columns
from numba_dnm.inputs.scaling import columns_with_means, fit_features
from numba_dnm.inputs.screening import screen_columns
from numba_dnm.inputs.tables import Table
from numba_dnm.inputs.targets import Target, fit_target
from numba_dnm.inputs.times import read_times, stretches
from numba_dnm.inputs.unknowns import warn_of_unknowns
from numba_dnm.kernels import devices
from numba_dnm.kernels.state import Rows
from numba_dnm.losses import Loss
from numba_dnm.options import Options

_BLOCK_CELLS = 1 << 18
READING_OPTIONS = ("task", "categorical", "positive", "threshold")  # fixed once data is read
# Fits that agree on these share a problem.
SHAPING_OPTIONS = (
    "preset",
    "loss",
    "quantile",
    "scaling",
    "dtype",
    "class_weight",
    "early_stopping",
    "n_members",
)


@dataclass(frozen=True)
class Data:
    """A table with its target: what gets split into training and test rows."""

    table: Table
    target: Target
    truth: Array
    groups: Array | None = None  # rows with the same code stay on one side of every split
    sample_weight: Array | None = None
    times: Array | None = None  # if given, every split tests on later rows than it trains on
    notes: tuple[str, ...] = ()  # changes to the rows and weights, for `fit` to report

    def __post_init__(self) -> None:
        if self.times is not None and self.groups is not None:
            raise ValueError("rows are split by their time or by their groups: give only one")

    @classmethod
    def read(
        cls,
        X: TableLike,
        y: ColumnLike,
        options: Options,
        *,
        groups: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        time: str | int | ColumnLike | None = None,
        like: tuple[Features, Target] | None = None,
    ) -> "Data":
        """`like` has a fitted model's features and target, to read the rows by."""
        check_index(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
        if like is None:
            table = tables.as_table(X, options.categorical or ())
            target, truth = fit_target(y, options)
        else:
            table, target, truth = like[0].read(X), like[1], like[1].truth(y)
            warn_of_unknowns(like[0], table, stacklevel=3)
        check_lengths(len(table), len(truth), "y")
        if groups is not None:
            if np.ndim(groups) != 1:
                raise ValueError("groups must have one entry for each row")
            groups = factorize(np.asarray(groups).astype(str))[0]
            check_lengths(len(table), len(groups), "groups")
        weights = target.row_weights(truth, sample_weight, None)
        if like is None:
            table = screen_columns(table, truth, target.n_classes, weights)
        times = None if time is None else read_times(table, time)
        return cls(table, target, truth, groups, weights, times)

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def strata(self) -> Array | None:
        """What splits keep in proportion."""
        return self.truth if self.target.n_classes else None

    @functools.cached_property
    def split_groups(self) -> Array | None:
        """What test splits keep together: the user's groups, or duplicates unlikely to recur."""
        if self.groups is not None or self.times is not None:
            return self.groups
        hashes = copies.hash_rows(self.table)
        if not copies.may_have_copies(self.table, hashes, self.truth, self.strata):
            return None
        probability = copies.estimate_repeat_probability(self.table, hashes, self.strata)
        return hashes if probability is None or probability < 0.5 else None

    @property
    def labels(self) -> Array:
        """The target as the user gave it."""
        return self.truth if self.target.classes is None else self.target.classes[self.truth]

    def fingerprint(self) -> str:
        """A hash that tells whether two tables have the same rows, names and target."""
        classes = self.target.classes
        text = (
            self.table.names,
            self.table.levels,
            classes if classes is None else classes.tolist(),
        )
        digest = hashlib.sha256(repr(text).encode())
        for _, block in self.table.blocks():
            digest.update(np.nan_to_num(block.astype(float), nan=np.inf))
        for array in (self.truth, self.groups, self.sample_weight):
            digest.update(b"-" if array is None else array.astype(float).tobytes())
        if self.times is not None:
            digest.update(self.times.tobytes())
        return digest.hexdigest()

    def take(self, rows: Array) -> "Data":
        groups, weights, times = (
            a if a is None else a[rows] for a in (self.groups, self.sample_weight, self.times)
        )
        table, truth = self.table.take(rows), self.truth[rows]
        return Data(table, self.target, truth, groups, weights, times, self.notes)


class MergeCandidate(NamedTuple):
    """The alternative to a problem whose duplicate rows may be copies."""

    repeat_probability: float  # that a new row equals a training row
    may_be_entities: bool  # the result of `copies.may_be_entities`
    build: Callable[[], "Problem"]  # returns the problem with the duplicates merged


@dataclass(frozen=True)
class Problem:
    features: Features
    target: Target
    rows: Rows
    eval_rows: Rows | None = None
    groups: Array | None = None  # rows that stay together where a fit holds some out
    statistics: LevelStatistics | None = None  # behind the last inputs, which are out of fold
    times: Array | None = None  # if given, a fit holds out later rows than it trains on
    data: Data | None = None  # the source of `rows`, where `prepare` built them
    merge_candidate: MergeCandidate | None = None

    def rows_for(
        self, training_rows: Array, rng: np.random.Generator, reused: Rows | None = None
    ) -> Rows:
        """All the rows, for a run that trains on these and is validated on others.

        No level's mean has seen the row's own target, or that of a row outside `training_rows`.
        `reused` is an earlier result that may be overwritten, which saves a copy of the table.
        """
        inputs = self.rows.inputs
        if self.statistics is not None:
            inputs = reused.inputs if reused else inputs.copy()
            if reused:
                devices.forget_tables()
            self.statistics.fill(inputs, self.statistics.means(training_rows, rng))
        return self.rows._replace(inputs=inputs, index=training_rows)

    @property
    def loss(self) -> Loss:
        return self.target.loss

    @property
    def n_rows(self) -> int:
        return len(self.rows.index)

    @property
    def n_inputs(self) -> int:
        return int(self.rows.inputs.shape[1])

    @property
    def strata(self) -> Array | None:
        return self.rows.target.astype(np.int64) if self.target.n_classes else None

    @functools.cached_property
    def prior(self) -> Array:
        """The membranes that predict the classes' shares, or a regression's mean."""
        return self.loss.prior(self.rows.target, self.rows.weight, self.target.n_outputs)

    @functools.cached_property
    def input_spans(self) -> Array:
        """Each input's lowest value, mean - sd, mean, mean + sd and highest value."""
        inputs = self.rows.inputs
        blocks = np.array_split(inputs, min(len(inputs), -(-inputs.size // _BLOCK_CELLS)))
        mean = inputs.mean(axis=0, dtype=float).astype(inputs.dtype)
        sd = np.sqrt(sum(np.square(block - mean).sum(axis=0) for block in blocks) / len(inputs))
        return np.array([inputs.min(axis=0), mean - sd, mean, mean + sd, inputs.max(axis=0)])


def check_lengths(n_rows: int, n_entries: int, name: str) -> None:
    if n_rows != n_entries:
        raise ValueError(f"X has {n_rows} rows, but {name} has {n_entries}: the lengths must match")


def check_index(X: TableLike, **others: ColumnLike) -> None:
    """Refuse pandas objects that label the same rows as `X` in another order."""
    for name, other in others.items():
        if not (hasattr(X, "iloc") and hasattr(other, "iloc")) or X.index.equals(other.index):
            continue
        if len(X) == len(other) and set(X.index) == set(other.index):
            raise ValueError(
                f"X and {name} have the same index in different orders. To match rows by index, "
                f"pass {name}.loc[X.index]; to match them by position, {name}.to_numpy()"
            )


def one_pair(eval_set: object) -> tuple[TableLike, ColumnLike]:
    """The X and y of an `eval_set`, which may come in a list, as boosting libraries take it."""
    if isinstance(eval_set, list) and len(eval_set) == 1:
        eval_set = eval_set[0]
    match eval_set:
        case tuple([X, y]) | list([X, y]) if isinstance(eval_set, tuple) or not isinstance(
            X, tuple
        ):
            check_index(X, y=y)
            return X, y
    raise ValueError("eval_set must be one pair, (X, y)")


def _drop_zero_weight_rows(data: Data, options: Options) -> Data:
    weights = data.target.row_weights(data.truth, data.sample_weight, options.class_weight)
    if weights is not None and not weights.all():  # such rows must not even move the scaling
        data = data.take(np.flatnonzero(weights))
        if data.target.n_classes and not np.ptp(data.truth):
            raise ValueError("the weights leave only one class: learning needs two or more")
    return data


def _cap_weights(data: Data, hashes: Array) -> Data:
    if data.sample_weight is None:
        return data
    weights = weighting.cap_weights(data.sample_weight, hashes)
    if not (capped_count := np.count_nonzero(weights < data.sample_weight)):
        return data
    note = (
        f"the weight of {capped_count} of {len(data)} rows was scaled down for training, the "
        f"largest from {data.sample_weight.max():.3g} to {weights.max():.3g}, so that the other "
        "rows are learned too"
    )
    return replace(data, sample_weight=weights, notes=(*data.notes, note))


def _expand_counts(data: Data, counts: Array) -> Data:
    """Repeat each row by its frequency weight in `counts`, so that folds can divide it."""
    assert data.sample_weight is not None
    repeat_counts = weighting.compute_repeat_counts(counts, data.table.values.shape[1])
    divided = replace(data, sample_weight=data.sample_weight / repeat_counts)
    return divided.take(np.arange(len(data)).repeat(repeat_counts))


def merge_duplicates(data: Data) -> Data:
    """Replace rows that agree in every column, target, group and time by one weighted row.

    Without groups or times, rows that differ only in their target or text id become a group.
    """
    hashes = copies.hash_rows(data.table)
    groups = hashes if data.groups is None and data.times is None else data.groups
    codes = copies.combine_codes(copies.hash_rows(data.table, include_ids=True), data.truth)
    for keys in (data.groups, data.times):
        codes = codes if keys is None else copies.combine_codes(codes, keys)
    rows = np.sort(np.unique(codes, return_index=True)[1])
    weights = np.bincount(codes, data.sample_weight)[codes[rows]].astype(float)
    notes = data.notes
    if len(rows) < len(data):
        notes += (
            f"{len(data)} rows were merged into {len(rows)} weighted rows, so that duplicates "
            "stay on one side of each validation split",
        )
    merged = replace(data, groups=groups).take(rows)
    return _cap_weights(replace(merged, sample_weight=weights, notes=notes), hashes[rows])


def prepare(
    data: Data,
    options: Options,
    held_out: tuple[TableLike, Array] | None = None,
    fitted: Features | None = None,
) -> Problem:
    """Select and weight the training rows of `data`, and pass them to `build_problem`."""
    build = functools.partial(build_problem, options=options, held_out=held_out, fitted=fitted)
    data = _drop_zero_weight_rows(data, options)
    if options.preset == "paper":  # it trains on the rows as they are
        holds_rows_out = options.early_stopping or options.n_members > 1
        return build(replace(data, groups=data.split_groups) if holds_rows_out else data)
    hashes, user_weights = copies.hash_rows(data.table), data.sample_weight
    data, counts = _cap_weights(data, hashes), None
    if user_weights is not None and weighting.are_frequency_weights(user_weights):
        counts = np.ceil(np.asarray(data.sample_weight))
    probability = None
    if copies.may_have_copies(data.table, hashes, data.truth, data.strata, counts):
        if data.groups is None and data.times is None:  # else no split divides what is merged
            probability = copies.estimate_repeat_probability(data.table, hashes, data.strata)
        if probability is None:  # memorising a row could not help on a new one
            return build(merge_duplicates(data))
    problem = build(data if counts is None else _expand_counts(data, counts))
    if probability is None:
        return problem
    build_merged = functools.cache(lambda: build(merge_duplicates(data)))
    candidate = MergeCandidate(
        probability, copies.may_be_entities(data.table, hashes), build_merged
    )
    return replace(problem, merge_candidate=candidate)


def _is_own_encoding(table: Table, features: Features, options: Options) -> bool:
    """Return whether `features`, fitted to `table`, would only copy its values."""
    values = table.values
    is_numeric = not (features.levels or features.had_missing or features.left_out)
    has_kernel_layout = values.dtype == options.dtype and values.flags.carray
    return options.scaling == "none" and is_numeric and has_kernel_layout


def build_problem(
    data: Data,
    options: Options,
    held_out: tuple[TableLike, Array] | None = None,
    fitted: Features | None = None,
) -> Problem:
    """Fit the feature step to `data`. `held_out` is an X and its truths, scored in each epoch.

    With `fitted` features, those and the data's target are taken as they are.
    """
    weights = data.target.row_weights(data.truth, data.sample_weight, options.class_weight)
    if weights is not None:
        weights = weights / weights.max()
        weights /= weights.mean()
    features = fitted or fit_features(data.table, options.scaling, options.n_jobs)
    target = (
        data.target.allowing(data.truth)
        if fitted
        else data.target.fitted(data.truth, weights, options)
    )
    table, statistics = features.read(data.table), None
    if not fitted and options.scaling == "robust" and (columns := columns_with_means(features)):
        targets = target_columns(target, data.truth)
        together = data.groups if data.times is None else stretches(data.times)
        statistics = LevelStatistics.of(table, columns, targets, weights, together)
        features, statistics, means = add_level_means(features, statistics, columns)

    def encode(X: TableLike, truth: Array, weights: Array | None = None) -> Rows:
        if X is table and not fitted and _is_own_encoding(table, features, options):
            inputs = table.values
        else:
            inputs = features.transform(X, options.dtype, options.n_jobs)
        check_lengths(len(inputs), len(truth), "y")
        if not len(truth):
            raise ValueError("eval_set has no rows")
        return Rows.whole(inputs, target.for_kernels(truth), weights)

    rows = encode(table, data.truth, weights)
    if statistics is not None:
        statistics.fill(rows.inputs, means)
    eval_rows = held_out and encode(*held_out)
    return Problem(features, target, rows, eval_rows, data.groups, statistics, data.times, data)
