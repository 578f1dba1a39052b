"""Fitting the scale of numbers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs import splits
from numba_dnm.inputs.encodings import Lookups, Ramps
from numba_dnm.kernels.cpu import columns

N_KNOTS = 13
LARGEST = 1e300  # so that the distance between two values is finite
_SAMPLE_ROWS = 2048
_LEAST_RARE = 32  # values in a sample that differ from the usual one, if the column has as many


def _quantiles(values: Array, count: int) -> Array:
    """At most `count` of the values, evenly spaced in rank."""
    if len(values) <= count:
        return values
    return np.asarray(np.sort(values)[(2 * np.arange(count) + 1) * len(values) // (2 * count)])


def _sorted_sample(values: Array, numbers: Array) -> Array:
    """(columns, rows): the values of up to `_SAMPLE_ROWS` rows, with NaN last."""
    sample = np.array(splits.sample(values, _SAMPLE_ROWS).T[numbers], float, order="C")
    sample.sort()
    return sample


def _look_further(sample: Array, values: Array, numbers: Array, ranges: Array) -> None:
    """Where a sample is nearly empty or nearly constant, add the rare values from all rows."""
    for index in np.flatnonzero(np.isnan(sample[:, _SAMPLE_ROWS // 10])):
        cells = values[:, numbers[index]]
        found = np.sort(_quantiles(cells[cells == cells], _SAMPLE_ROWS))
        sample[index], sample[index, : len(found)] = np.nan, found
    middles = np.count_nonzero(sample == sample, axis=1) // 2
    usual = sample[np.arange(len(sample)), middles, None]
    n_rare = np.count_nonzero((sample < usual) | (sample > usual), axis=1)
    for index in np.flatnonzero(
        (n_rare < _LEAST_RARE) & (middles > _LEAST_RARE) & (ranges[0] < ranges[1])
    ):
        cells = values[:, numbers[index]]
        rare = _quantiles(cells[(cells != usual[index]) & (cells == cells)], _LEAST_RARE)
        sample[index, sample[index] == sample[index]] = usual[index]
        sample[index, : len(rare)] = rare
        sample[index].sort()


def _spread(sample: Array, values: Array, numbers: Array, ranges: Array) -> tuple[Array, Array]:
    """Make a sorted sample span its columns. Gives its counts of values, and their medians."""
    if len(values) > _SAMPLE_ROWS:
        _look_further(sample, values, numbers, ranges)
    n_filled = np.maximum(np.count_nonzero(sample == sample, axis=1), 1)
    each = np.arange(len(numbers))
    sample[each, 0] = ranges[0]  # the sample may have missed the ends
    median = (sample[each, (n_filled - 1) // 2] + sample[each, n_filled // 2]) / 2
    sample[each, n_filled - 1] = ranges[1]
    return n_filled, median


def _through(knots: Array, heights: Array, numbers: Array, fill: Array) -> Ramps:
    """Ramps through some points, which take a missing value as `fill`."""
    widths = knots[1:] - knots[:-1]
    slopes = np.zeros_like(widths)
    np.divide(heights[1:] - heights[:-1], widths, out=slopes, where=widths > 1 / LARGEST)
    rises = slopes * (fill.clip(knots[:-1], knots[1:]) - knots[:-1])
    return Ramps(numbers, heights[0] + rises.sum(axis=0), heights[0].copy(), knots, slopes)


def _fit_robust(values: Array, numbers: Array, ranges: Array, has_missing: Array) -> Ramps:
    sample = _sorted_sample(values, numbers)
    fair = np.array(sample.T, order="C")
    n_filled, median = _spread(sample, values, numbers, ranges)
    knots, heights = columns.place_knots(sample, n_filled, N_KNOTS)
    ramps = _through(knots, heights, np.arange(len(numbers)), median)
    inputs = np.empty(fair.shape, np.float32)
    if len(numbers):
        ramps.encode(fair, inputs, 0, 1)
    mean = inputs.mean(axis=0, dtype=float).clip(*ramps.bounds())
    return replace(ramps, columns=numbers, if_missing=np.where(has_missing, ramps.if_missing, mean))


def fit_column_ramps(
    values: Array, numbers: Array, ranges: Array, has_missing: Array, scaling: str
) -> Ramps:
    """A missing value is the median where an indicator marks it, and otherwise the average."""
    if scaling == "robust":
        return _fit_robust(values, numbers, ranges, has_missing)
    sample = splits.sample(values, _SAMPLE_ROWS)
    fill = sample.sum(axis=0, dtype=float)[numbers] / len(sample)
    if has_missing.any():
        marked = numbers[has_missing]
        sample = _sorted_sample(values, marked)
        fill[has_missing] = _spread(sample, values, marked, ranges[:, has_missing])[1]
    if scaling == "none":
        none = np.empty((0, len(numbers)))
        return Ramps(numbers, fill, np.zeros(len(numbers)), none, none)
    heights = np.array([[0.0], [1.0]]) + 0 * ranges
    return _through(np.ascontiguousarray(ranges), heights, numbers, fill)


def fit_ramps(values: Array, scaling: str = "robust") -> Ramps:
    """Ramps for all the columns of a C-ordered matrix."""
    lowest, highest, has_missing = columns.scan([values], values.shape[1], 1)
    everything, ranges = np.arange(values.shape[1]), np.array([lowest, highest])
    return fit_column_ramps(values, everything, ranges, has_missing, scaling)


def scaled_lookups(
    sources: Array, statistics: Array, tables: Sequence[Array], scale: Ramps
) -> Lookups:
    """Each table has a number for each level, then for a missing value and an unseen level."""
    scaled = [np.empty((len(table), 1), np.float32) for table in tables]
    for index, (table, inputs) in enumerate(zip(tables, scaled, strict=True)):
        ramp = replace(scale.take(np.array([index])), columns=np.zeros(1, np.int64))
        ramp.encode(table.astype(np.float32)[:, None], inputs, 0, 1)
    if_missing, if_unseen = np.array([inputs[-2:, 0] for inputs in scaled], float).T.copy()
    values = np.concatenate([inputs[:-2, 0] for inputs in scaled]).astype(float)
    starts = np.cumsum([0, *(len(table) - 2 for table in tables)])
    return Lookups(sources, if_missing, if_unseen, statistics, starts, values)
