"""Fitting the feature step: which columns feed which inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs import ids, tables
from numba_dnm.inputs.calendar import PARTS, calendar_part
from numba_dnm.inputs.column_types import CATEGORY, DATE, FREE_TEXT, ColumnType, pick
from numba_dnm.inputs.encoding_base import Encoding
from numba_dnm.inputs.encodings import COUNT, RANK, Calendar, Indicators
from numba_dnm.inputs.features import Features, infinity_error
from numba_dnm.inputs.number_notation import parse_number
from numba_dnm.inputs.ramps import LARGEST, fit_column_ramps, fit_ramps, scaled_lookups
from numba_dnm.inputs.tables import Table
from numba_dnm.kernels.cpu import columns

_MOST_INDICATORS = 128  # for one column, where there are no lookups
_INDICATOR_STEP = 1.5  # between an indicator's two values, under robust scaling
_FEW_LEVELS = 4  # above this, counting missing as one, a column gets its levels' mean targets
_MANY_LEVELS = 12  # above this, it gets their counts too, and indicators only for the commonest
_COMMONEST = (3, 8)  # how many those are, at least and at most
_INDICATOR_BUDGET = 192  # for the commonest levels of all columns together


class _Indicator(NamedTuple):
    """The last two fields say how far on it is, from 0 to 1."""

    column: int
    level: float
    share: float
    if_missing: float
    if_unseen: float


class _Category(NamedTuple):
    column: int
    levels: list[str]  # sorted, or in their declared order
    counts: Array  # of the rows at each
    is_usable: Array  # which have enough rows for an indicator
    is_free: bool
    n_missing: int
    codes: Array  # for each level, its code in the training table
    n_rows: int
    is_ordered: bool

    @property
    def size(self) -> int:
        """How many levels its target and count lookups would tell apart."""
        is_skipped = self.is_free or _has_only_rank(self.is_ordered, len(self.levels))
        return 0 if is_skipped else len(self.levels) + bool(self.n_missing)


def _has_only_rank(is_ordered: bool, level_count: int) -> bool:
    """Whether a column's rank is its only input. A longer order is also encoded as nominal."""
    return is_ordered and level_count <= _MANY_LEVELS


def fit_features(table: Table, scaling: str, n_jobs: int | None) -> Features:
    """The feature step for these training rows, but for what needs the target."""
    names = list(table.names or tables.default_names(table.values.shape[1]))
    lowest, highest, has_missing = _scan(table, names, n_jobs)
    is_used = lowest <= highest
    left_out = {names[column]: "empty" for column in np.flatnonzero(~is_used)}
    for column, reason in table.ids.items():
        left_out[names[column]], is_used[column] = reason, False
    has_missing &= is_used

    is_robust, types, indicators = scaling == "robust", dict(table.types), []
    categories = [_category(table, column) for column in table.levels]
    n_large = sum(each.size > _FEW_LEVELS for each in categories)
    for each in categories:
        is_ordered = each.is_ordered
        types[each.column] = ColumnType(
            FREE_TEXT if each.is_free else CATEGORY, is_ordered=is_ordered
        )
        found = _level_indicators(each, _n_indicators(each.size, n_large) if is_robust else None)
        if _has_only_rank(is_ordered, len(each.levels)):
            found = []
        elif is_used[each.column] and not found:
            only_missing = "; only its gaps count" * bool(each.n_missing)
            left_out[names[each.column]] = ids.FREE_TEXT_REASON + only_missing
        indicators += found
        is_used[each.column] = False
    for column in np.flatnonzero(has_missing).tolist():
        share = np.isnan(table.values[:, column]).mean()
        indicators.append(_Indicator(column, np.nan, float(share), 1, 0))

    numbers, ranges = np.flatnonzero(is_used), np.where(is_used, [lowest, highest], np.nan)
    found_encodings: list[Encoding | None] = [
        fit_column_ramps(table.values, numbers, ranges[:, numbers], has_missing[numbers], scaling),
        _fit_calendar(table, ranges) if is_robust else None,
        _scaled_indicators(indicators, scaling),
        _fit_ranks(table, categories, scaling),
        _fit_counts(table, [c for c in categories if is_robust and c.size > _MANY_LEVELS]),
    ]
    if not (encodings := tuple(filter(None, found_encodings))):
        reasons = "; ".join(f"{name!r} is {why}" for name, why in list(left_out.items())[:5])
        raise ValueError(f"no column is left to learn from: {reasons}")
    levels = {c.column: [] if names[c.column] in left_out else c.levels for c in categories}
    named = table.names is not None
    return Features(names, named, types, levels, ranges, left_out, table.origin, encodings)


def columns_with_means(features: Features) -> list[int]:
    """The categories with enough levels for their mean targets to be inputs."""
    return [
        column
        for column, levels in features.levels.items()
        if features.types[column].kind == CATEGORY
        and not _has_only_rank(features.types[column].is_ordered, len(levels))
        and len(levels) + (column in features.had_missing) > _FEW_LEVELS
    ]


def _category(table: Table, column: int) -> _Category:
    codes, texts = table.values[:, column], table.levels[column]
    counts = np.bincount(codes[codes >= 0].astype(int), minlength=len(texts))
    n_filled, is_forced = int(counts.sum()), column in table.forced
    is_free = not n_filled or table.types[column].kind == FREE_TEXT
    kept = np.flatnonzero(ids.select_frequent_levels(counts, len(codes)) if is_free else counts)
    order = np.array(sorted(kept.tolist(), key=texts.__getitem__), np.int64)
    is_ordered = table.types[column].is_ordered and not is_free
    if is_ordered:  # a level with no training rows still has its rank
        order = np.arange(len(texts))
    least = 1 if is_forced or len(kept) <= _MANY_LEVELS else 3 if n_filled > 100 else 2
    least = min(least, counts.max(initial=1))  # only `screening` drops a column
    levels, n_missing = [texts[index] for index in order.tolist()], len(codes) - n_filled
    counts = counts[order]
    return _Category(
        column, levels, counts, counts >= least, is_free, n_missing, order, len(codes), is_ordered
    )


def _n_indicators(size: int, n_large: int) -> int | None:
    """For a column of that size among `n_large` that have lookups."""
    n_commonest = int(np.clip(_INDICATOR_BUDGET // max(n_large, 1), *_COMMONEST))
    is_small = size <= (_MANY_LEVELS if n_commonest == _COMMONEST[1] else _FEW_LEVELS)
    return None if is_small else n_commonest


def _level_indicators(category: _Category, most: int | None) -> list[_Indicator]:
    """For the commonest levels. What training never met gets the average."""
    counts, n_rows = category.counts, category.n_rows
    common = np.sort(np.argsort(-counts, kind="stable")[: most or _MOST_INDICATORS])
    common = common[category.is_usable[common]]
    if len(counts) == 2 and counts.sum() == n_rows:  # one indicator tells them apart
        common = common[1:] if counts[1] <= counts[0] else common[:1]
    return [
        _Indicator(
            category.column,
            level,
            count / n_rows,
            0 if category.n_missing else count / n_rows,
            0 if category.is_free else count / (n_rows - category.n_missing),
        )
        for level, count in zip(common.tolist(), counts[common].tolist(), strict=True)
    ]


def _scaled_indicators(indicators: Sequence[_Indicator], scaling: str) -> Indicators:
    sources, levels, shares, if_missing, if_unseen = np.array(indicators, float).reshape(-1, 5).T
    step = _INDICATOR_STEP if scaling == "robust" else 1.0
    off = -step * shares * (scaling == "robust")
    unknowns = off + step * if_missing, off + step * if_unseen
    return Indicators(sources.astype(np.int64), *unknowns, levels.copy(), off, off + step)


def _scan(table: Table, names: list[str], n_jobs: int | None) -> tuple[Array, Array, Array]:
    summary = columns.scan((block for _, block in table.blocks()), len(names), n_jobs)
    lowest, highest, _ = summary
    if (too_large := (highest > LARGEST) | (lowest < -LARGEST)).any():
        raise infinity_error(names[too_large.argmax()])
    return summary


def _fit_calendar(table: Table, ranges: Array) -> Calendar | None:
    """The parts that vary, of the dates that span enough of their periods."""
    sources, parts, values = [], [], []
    for column, each in table.types.items():
        for part in PARTS if each.kind == DATE else ():
            if ranges[1, column] - ranges[0, column] >= PARTS[part].least_span:
                seconds = table.values[:, column]
                part_values = calendar_part(seconds, part, each.get_utc_offsets(seconds))
                if np.nanmax(part_values) > np.nanmin(part_values):
                    sources.append(column)
                    parts.append(part)
                    values.append(part_values)
    if not sources:
        return None
    ramps = fit_ramps(np.column_stack(values))
    tables = [table.types[column].offset_table for column in sources]
    length = max(each.shape[1] for each in tables)
    padded = [np.pad(each, ((0, 0), (0, length - each.shape[1])), "edge") for each in tables]
    scale = ramps.if_missing, ramps.base, ramps.knots, ramps.slopes
    return Calendar(np.array(sources), *scale, np.array(parts), *np.stack(padded, axis=-1))


def _get_level_ranks(category: _Category, scaling: str) -> Array | None:
    """Rank an ordered category's levels, or the numbers among many levels such as 428 and V45."""
    if category.is_ordered:
        return np.arange(len(category.levels), dtype=float)
    if scaling != "robust" or category.size <= _MANY_LEVELS:
        return None
    if not any(level[-1].isdecimal() and level[0].isdecimal() for level in category.levels):
        return None
    numbers = np.array(list(map(parse_number, category.levels)), float)
    is_number = np.isfinite(numbers)
    is_plain_code = is_number.all() and len(np.unique(numbers)) == len(numbers)
    if is_plain_code or 2 * category.counts[is_number].sum() < category.counts.sum():
        return None
    return np.where(is_number, numbers.argsort().argsort(), np.nan)


def _fit_ranks(table: Table, categories: Sequence[_Category], scaling: str) -> Encoding | None:
    """Scale the levels' ranks like numbers. An unseen level counts as a missing number."""
    sources, by_row, by_level = [], [], []
    for category in categories:
        if (ranks := _get_level_ranks(category, scaling)) is not None:
            by_code = np.full(len(table.levels[category.column]), np.nan)
            by_code[category.codes] = ranks
            sources.append(category.column)
            by_row.append(pick(by_code, table.values[:, category.column], np.nan))
            by_level.append(np.append(ranks, [np.nan, np.nan]))
    if not sources:
        return None
    scale = fit_ramps(np.column_stack(by_row), scaling)
    return scaled_lookups(np.array(sources), np.full(len(sources), RANK), by_level, scale)


def _fit_counts(table: Table, categories: Sequence[_Category]) -> Encoding | None:
    """How many rows have each level. A new one is like the single ones, if there are any."""
    if not categories:
        return None
    by_row, by_level = np.empty((len(table), len(categories)), np.float32), []
    for index, each in enumerate(categories):
        counts = np.zeros(len(table.levels[each.column]))
        counts[each.codes] = each.counts
        by_row[:, index] = pick(counts, table.values[:, each.column], each.n_missing)
        typical = float(np.median(by_row[:, index]))
        unknown = 1 if each.counts.min() == 1 else typical
        by_level.append(np.append(each.counts, [each.n_missing or unknown, unknown]))
    sources = np.array([each.column for each in categories])
    return scaled_lookups(sources, np.full(len(sources), COUNT), by_level, fit_ramps(by_row))
