"""The feature step's passes over a table of numbers."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels.cpu import threads
from numba_dnm.kernels.cpu.compiling import kernel, read_only
from numba_dnm.kernels.cpu.lanes import LANES
from numba_dnm.kernels.cpu.machine import at, increment

_PIECE_CELLS = 1 << 15
_CELL_WORK = 4  # a cell costs about this many synapse steps
_INPUT_WORK = 12  # and an input this many
_SCAN_WIDTH = 256
_SOFT_LIMIT = 3.0  # z-scores level off here
_LEAST_SPREAD = 0.5  # so that a column that is nearly constant is not blown up


@threads.task
def _scan(worker: int, job: Any) -> None:
    """table (rows, columns) -> summaries (workers, 3, width): lowest, highest, has a missing value.

    The width is some whole rows, so that narrow tables fill the vectors too.
    """
    table, piece_rows, pieces, summaries, width = job
    n_rows, n_columns = table.shape
    lowest, highest = at(summaries[worker, 0], 0), at(summaries[worker, 1], 0)
    gaps = at(summaries[worker, 2], 0)
    while True:
        start = increment(pieces, 0) * piece_rows
        if start >= n_rows:
            break
        end = min(start + piece_rows, n_rows) * n_columns
        for first in range(start * n_columns, end, width):
            cells = at(table, first)
            for i in range(min(width, end - first)):
                x, low, high = cells[i], lowest[i], highest[i]
                lowest[i], highest[i] = x if x < low else low, x if x > high else high
                gaps[i] += x - x  # NaN from the first missing value on


@threads.task
def indicators(worker: int, job: Any) -> None:
    """table (rows, columns) -> inputs (rows, inputs), as `Indicators` describes."""
    table, piece_rows, pieces, inputs, offset, _, columns, levels, off, on, missing, unseen = job
    (n_rows, n_columns), n_inputs = table.shape, inputs.shape[1]
    while True:
        start = increment(pieces, 0) * piece_rows
        if start >= n_rows:
            break
        for row in range(start, min(start + piece_rows, n_rows)):
            cells, results = at(table, row * n_columns), at(inputs, row * n_inputs + offset)
            for i in range(len(columns)):
                cell, low, high, if_missing, if_unseen = (
                    cells[columns[i]],
                    off[i],
                    on[i],
                    missing[i],
                    unseen[i],
                )
                value = high if cell == levels[i] else low
                value = if_unseen if cell < 0 else value
                results[i] = if_missing if cell != cell else value


@kernel
def _place_knots(sample: Array, counts: Array, knots: Array, heights: Array, curve: Array) -> None:
    """sample (columns, rows), each sorted -> knots, heights (knots, columns)."""
    for column in range(len(sample)):
        values, n = sample[column], counts[column]
        low, high = values[n // 100], values[n - 1 - n // 100]  # outliers set no scale
        if low == high:
            low, high = values[0], values[n - 1]
        scale = 1 / (high - low) if high - low > 1e-300 else 0.0
        mean = square = 0.0
        for i in range(n):
            share = (min(max(values[i], low), high) - low) * scale
            mean, square = mean + share / n, square + share * share / n
        spread = math.sqrt(max(square - mean * mean, 1e-12))
        centre = square = 0.0
        start = 0
        for end in range(1, n + 1):
            if end == n or values[end] != values[start]:
                z = min(max(((values[start] - low) * scale - mean) / spread, -1e9), 1e9)
                rank = ((start + end) / (2 * n) - 0.5) * math.sqrt(12)
                height = (rank + z / math.sqrt(1 + (z / _SOFT_LIMIT) ** 2)) / 2
                for i in range(start, end):
                    curve[i] = height
                    centre, square = centre + height / n, square + height * height / n
                start = end
        spread = math.sqrt(max(square - centre * centre, _LEAST_SPREAD**2))
        i = 0
        for k in range(len(knots)):
            level = curve[0] + (curve[n - 1] - curve[0]) * k / (len(knots) - 1)
            while i < n - 1 and curve[i + 1] - level <= level - curve[i]:
                i += 1
            knots[k, column], heights[k, column] = values[i], (curve[i] - centre) / spread


def place_knots(sample: Array, counts: Array, n_knots: int) -> tuple[Array, Array]:
    """Points, evenly spaced in height, on the mean of a column's rank and its soft z-score."""
    knots, heights = np.empty((2, n_knots, len(sample)))
    _place_knots(sample, counts, knots, heights, np.empty(sample.shape[1]))
    return knots, heights


def _job(table: Array) -> tuple[Array, int, Array]:
    piece_rows = LANES * max(4, _PIECE_CELLS // (LANES * table.shape[1]))
    return read_only(table), piece_rows, np.zeros(2, np.int64)


def scan(blocks: Iterable[Array], n_columns: int, n_jobs: int | None) -> tuple[Array, Array, Array]:
    """Each column's lowest and highest number, and whether it has a NaN, over C-ordered blocks."""
    width = n_columns * max(1, _SCAN_WIDTH // n_columns)
    summaries = np.zeros((threads.count_workers(n_jobs, 1e12), 4, width + 16))  # cache-spaced
    summaries[:, 0], summaries[:, 1] = np.inf, -np.inf
    for block in blocks:
        n_workers = threads.count_workers(n_jobs, block.size * _CELL_WORK)
        threads.run(_scan, n_workers, (*_job(block), summaries, width))
    lowest, highest, gaps = (summaries[:, n, :width].reshape(-1, n_columns) for n in range(3))
    return lowest.min(0), highest.max(0), np.isnan(gaps.sum(0))


def encode(
    task: Any,
    table: Array,
    inputs: Array,
    first: int,
    arrays: tuple[Array, ...],
    n_jobs: int | None,
    scratch_size: int = 0,
) -> bool:
    """Run an encoding's kernel on a C-ordered table. False if it met an infinity.

    It fills the columns of `inputs` from `first` on, one for each of `arrays[0]`.
    """
    n_workers = threads.count_workers(n_jobs, len(table) * len(arrays[0]) * _INPUT_WORK)
    scratch = np.empty((n_workers, scratch_size + LANES))  # apart by a cache line
    job = _job(table)
    threads.run(task, n_workers, (*job, inputs, first, scratch, *arrays))
    return not job[2][1]
