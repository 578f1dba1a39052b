"""The feature step's passes over categories and dates."""

import math
from typing import Any

from numba_dnm._util.types import Array
from numba_dnm.kernels.cpu import threads
from numba_dnm.kernels.cpu.compiling import helper, kernel
from numba_dnm.kernels.cpu.machine import at, increment

WEEKDAY, DAY_OF_YEAR, HOUR = range(3)
_LEAST_SMOOTHING, _MOST_SMOOTHING = 0.5, 200.0


@threads.task
def lookups(worker: int, job: Any) -> None:
    """table (rows, columns) -> inputs (rows, inputs), as `Lookups` describes."""
    table, piece_rows, pieces, inputs, offset, _, columns, starts, values, missing, unseen = job
    (n_rows, n_columns), n_inputs = table.shape, inputs.shape[1]
    while True:
        start = increment(pieces, 0) * piece_rows
        if start >= n_rows:
            break
        for row in range(start, min(start + piece_rows, n_rows)):
            cells, results = at(table, row * n_columns), at(inputs, row * n_inputs + offset)
            for i in range(len(columns)):
                cell = cells[columns[i]]
                if 0 <= cell < starts[i + 1] - starts[i]:
                    results[i] = values[starts[i] + int(cell)]
                else:
                    results[i] = unseen[i] if cell == cell else missing[i]


@kernel
def calendar_part(seconds: Array, part: int, results: Array) -> None:
    """Local seconds from 1970 (rows,) -> results (rows,), from 0; NaN stays NaN.

    The week starts on Monday. Every year has room for February 29, so that a date keeps its number.
    """
    for row in range(len(seconds)):
        if not abs(seconds[row]) < 1e17:
            results[row] = math.nan
            continue
        hours = math.floor(seconds[row] / 3600)
        if part == HOUR:
            results[row] = hours % 24
        elif part == WEEKDAY:
            results[row] = (hours // 24 + 3) % 7
        else:
            day = (hours // 24 + 671) % 1461  # of four years that end on February 29
            results[row] = (day - 365 * min(day // 365, 3) + 60) % 366


@helper
def _smoothing(sums: Array, n_levels: int, means: Array, squares: float) -> float:
    """The variance within levels over that between them, by the method of moments."""
    whole, weight = sums.shape[1] - 1, sums.shape[2] - 1
    between = total = total_square = n_seen = 0.0
    for level in range(n_levels):
        n = sums[level, whole, weight]
        if n > 0:
            total, total_square, n_seen = total + n, total_square + n * n, n_seen + 1
            for j in range(weight):
                between += (sums[level, whole, j] - n * means[whole, j]) ** 2 / n
    within = (squares - between) / max(total - n_seen, 1.0)
    among = (between - (n_seen - 1) * within) / max(total - total_square / total, 1.0)
    return min(max(within / max(among, 1e-12), _LEAST_SMOOTHING), _MOST_SMOOTHING)


@kernel
def level_means(
    codes: Array,
    n_levels: int,
    folds: Array,
    weighted: Array,
    means: Array,
    squares: float,
    sums: Array,
    results: Array,
    first: int,
) -> None:
    """Each row's shrunk mean of the targets at its level, from the other folds.

    codes, folds (rows,), where a row of the last fold adds to no mean and sees all the others;
    weighted (rows, targets + 1): the targets times the weight, then the weight;
    means (folds, targets): of all the rows that a fold sees; squares: about the last of those;
    sums (levels, folds, targets + 1), which ends up with the means -> results[:, first:].
    """
    whole, n_targets = means.shape[0] - 1, means.shape[1]
    for level in range(n_levels):
        for fold in range(whole + 1):
            for j in range(n_targets + 1):
                sums[level, fold, j] = 0.0
    for row in range(len(codes)):
        if folds[row] < whole:
            for j in range(n_targets + 1):
                sums[codes[row], folds[row], j] += weighted[row, j]
    for level in range(n_levels):
        for fold in range(whole):
            for j in range(n_targets + 1):
                sums[level, whole, j] += sums[level, fold, j]
    smoothing = _smoothing(sums, n_levels, means, squares)
    for level in range(n_levels):
        for fold in range(whole + 1):
            own = 1.0 if fold < whole else 0.0
            n = sums[level, whole, n_targets] - own * sums[level, fold, n_targets]
            for j in range(n_targets):
                seen = sums[level, whole, j] - own * sums[level, fold, j]
                sums[level, fold, j] = (seen - n * means[fold, j]) / (n + smoothing)
    for row in range(len(codes)):
        for j in range(n_targets):
            results[row, first + j] = sums[codes[row], folds[row], j]
