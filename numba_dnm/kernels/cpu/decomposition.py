"""The season, level and trend of a window of values, which the neuron sees taken out.

A neuron cannot leave the range of its training targets, so it learns only how the future differs
from these three, in units of the window's own noise. Nothing here looks beyond the window.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels.cpu import threads
from numba_dnm.kernels.cpu.compiling import helper
from numba_dnm.kernels.cpu.machine import increment
from numba_dnm.kernels.cpu.seasons import drop_spikes, fill_gaps, find_season, moving_average

# Each filter has an alpha, which is how much of a surprise lasts, the variance by which its slope
# turns, and its prior odds. They go from a steady level to a random walk, and on to a smooth curve.
_STRAIGHT = [*((a, 0.0, 1.0) for a in (0.02, 0.08, 0.16, 0.27, 0.4, 0.55, 0.7, 0.85)), (1, 0, 4)]
_CURVING = [(0.2, 0.001, 0.1), (0.4, 0.02, 0.1), (0.6, 0.3, 0.1), (1, 0.05, 0.1), (1, 5, 0.1)]
DAMPING = 0.96  # of a bend, from one step to the next
_DRIFT_DOUBT = 4.0  # a drift is halved where its t² is this
_DRIFT_COST = 1.5  # to the likelihood, or every random walk would pass for a line
_NOISE_DECAY = 0.97
_PIECE_WINDOWS = 32
_VALUE_WORK = 500  # a value of a window costs about this many synapse steps


class Parts(NamedTuple):
    """For each window. A value is about offset + factor × adjusted, in the phase that it has."""

    adjusted: Array  # (n_windows, width): without the season or gaps, and the latest first
    factors: Array  # (n_windows, season): 0 is the phase of the latest value
    offsets: Array
    level: Array  # (n_windows,), as are the rest
    drift: Array  # per step, shrunk by its uncertainty
    bend: Array  # by how much the next step exceeds the drift
    slope: Array  # the drift, not shrunk
    alpha: Array
    turning: Array  # the variance of the bend's changes, over that of a surprise
    noise: Array  # the mean size of a surprise, with more weight on the latest
    strength: Array  # of the season, from 0 to 1
    length: Array


@helper
def _filter(y: Array, n: int, alpha: float, turning: float, n_fitted: float, found: Array) -> float:
    """Kalman's filter for a level with a drift and a bend. It gives the log likelihood.

    The same filter runs on time itself, and the drift is the regression of one's surprises on the
    other's. `n_fitted` values went into the season, which made `y` look that much calmer. `found`
    gets the fields of `Parts` from `level` to `noise`.
    """
    level, bend, lag, time_bend = y[0], 0.0, 0.0, 0.0
    doubt, cross, bend_doubt = 1 - alpha, 0.0, turning / (1 - DAMPING**2)  # the covariances
    squares = products = lag_squares = log_variances = sizes = weights = count = 0.0
    variances = precision = 1.0
    for t in range(1, n):
        level, lag = level + bend, lag + 1 - time_bend
        bend, time_bend = DAMPING * bend, DAMPING * time_bend
        doubt += 2 * cross + bend_doubt + alpha**2
        cross, bend_doubt = DAMPING * (cross + bend_doubt), DAMPING**2 * bend_doubt + turning
        if y[t] == y[t]:
            surprise, precision = y[t] - level, 1 / (doubt + 1 - alpha)
            squares += precision * surprise**2
            products += precision * surprise * lag
            lag_squares += precision * lag**2
            sizes, weights = _NOISE_DECAY * sizes + abs(surprise), _NOISE_DECAY * weights + 1
            variances, count = variances / precision, count + 1
            if variances > 1e100:
                log_variances, variances = log_variances + math.log(variances), 1.0
            gain, bend_gain = doubt * precision, cross * precision
            level, bend = level + gain * surprise, bend + bend_gain * surprise
            lag, time_bend = lag * (1 - gain), time_bend + bend_gain * lag
            bend_doubt -= bend_gain * cross
            doubt, cross = doubt * (1 - gain), cross * (1 - gain)
    slope = share = fit = 0.0
    noise = sizes / max(weights, 1)
    if count > 1 and squares:
        slope, freedom = products / lag_squares, max(count - 1 - n_fitted, 0.5)
        explained = slope * products
        t_squared = explained * freedom / max(squares - explained, 1e-14 * squares)
        share = t_squared / (t_squared + _DRIFT_DOUBT)
        left = max(squares - share * (2 - share) * explained, 1e-14 * squares)
        fit = count * math.log(left) + log_variances + math.log(variances)
        fit += _DRIFT_COST * share * math.log1p(t_squared / alpha**2)
        noise *= math.sqrt(left / squares * count / (freedom + 1))
    drift = share * slope
    found[0], found[1], found[2] = level + drift * lag, drift, bend - drift * time_bend
    found[3], found[4], found[5], found[6] = slope, alpha, turning * precision, noise
    return -fit / 2


@helper
def _decompose(
    y: Array, n: int, w: int, filters: Array, work: Array, means: Array, parts: Parts
) -> None:
    """The n values of window w. `means` has the fields of `parts` from `level` to `noise`."""
    filled, trend, adjusted, found = work[0], work[1], work[2], work[3]
    season, factors, offsets = parts.factors.shape[1], parts.factors[w], parts.offsets[w]
    drop_spikes(y, n, season)
    has_gaps = False
    for t in range(n):
        adjusted[t] = y[t]
        has_gaps |= y[t] != y[t]
    # A straight line across a gap misses the season, so a second pass draws it without that.
    for _ in range(1 + has_gaps if 1 < season <= n else 0):
        fill_gaps(adjusted, n, filled)
        for t in range(n):
            phase = (t + 1 - n) % season
            filled[t] = offsets[phase] + factors[phase] * filled[t]
        moving_average(filled, n, season, trend)
        parts.strength[w] = find_season(y, trend, n, factors, offsets)
        for t in range(n):
            phase = (t + 1 - n) % season
            adjusted[t] = (y[t] - offsets[phase]) / factors[phase]

    best, total, n_fitted = -math.inf, 0.0, parts.strength[w] * (season - 1)
    for index in range(len(filters)):  # a running mean, weighted by likelihood
        fit = _filter(adjusted, n, filters[index, 0], filters[index, 1], n_fitted, found)
        total, best = total * math.exp(best - max(best, fit)), max(best, fit)
        weight = filters[index, 2] * math.exp(fit - best)
        total += weight
        for field in range(len(means)):
            means[field, w] += weight / total * (found[field] - means[field, w])

    fill_gaps(adjusted, n, filled)
    for lag in range(parts.adjusted.shape[1]):
        parts.adjusted[w, lag] = filled[max(n - 1 - lag, 0)]


@threads.task
def _work(worker: int, job: Any) -> None:
    values, firsts, filters, pieces, work, means = job[:6]
    parts, y = Parts(*job[6:]), work[worker, -1]
    while True:
        start = increment(pieces, 0) * _PIECE_WINDOWS
        if start >= len(firsts):
            break
        for w in range(start, min(start + _PIECE_WINDOWS, len(firsts))):
            for t in range(parts.length[w]):
                y[t] = values[firsts[w] + t]
            _decompose(y, parts.length[w], w, filters, work[worker], means, parts)


def decompose(
    values: Array,
    firsts: Array,
    lasts: Array,
    season: int,
    curves: bool,
    width: int,
    n_jobs: int | None,
) -> Parts:
    """The windows `values[first : last + 1]`, which may have gaps, but not at their ends."""
    n, lengths = len(lasts), lasts + 1 - firsts
    seasons, means = (np.ones((n, season)), np.zeros((n, season))), np.zeros((7, n))
    parts = Parts._make([np.empty((n, width)), *seasons, *means, np.zeros(n), lengths])
    n_workers = threads.count_workers(n_jobs, _VALUE_WORK * lengths.sum())
    work = np.empty((n_workers, 5, lengths.max() + len(means)))
    filters, pieces = np.array(_STRAIGHT + _CURVING * curves), np.zeros(1, np.int64)
    threads.run(_work, n_workers, (values, firsts, filters, pieces, work, means, *parts))
    return parts
