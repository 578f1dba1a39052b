"""The season of a window of n values, once its gaps and spikes are out of the way."""

import math

from numba_dnm._util.types import Array
from numba_dnm.kernels.cpu.compiling import helper

_SPIKE = 12.0  # times the usual change
_DECAYS = (1.0, 0.85, 0.65, 0.4)  # of a past season's weight, from one to the next
_USUAL_DECAY, _LEANING = 0.85, 0.1  # close calls go to this decay, and to a season that multiplies
_LEAST_FACTOR = 0.05
_SEASON_DOUBT = 1.2  # a season vanishes where its variance is only this many times its noise's


@helper
def fill_gaps(y: Array, n: int, filled: Array) -> None:
    """By straight lines. Both ends have a value."""
    known = 0
    for t in range(n):
        if y[t] == y[t]:
            for gap in range(known + 1, t):
                filled[gap] = y[known] + (y[t] - y[known]) * (gap - known) / (t - known)
            filled[t], known = y[t], t


@helper
def moving_average(y: Array, n: int, season: int, trend: Array) -> None:
    """Over one season and centred; straight lines carry it on to both ends."""
    half, total = season // 2, 0.0
    if n == season:
        for t in range(n):
            total += y[t] / n
        for t in range(n):
            trend[t] = total
        return
    for t in range(2 * half):
        total += y[t]
    first, last = half, n - 1 - half
    for t in range(first, last + 1):
        total += y[t + half]
        trend[t] = (total - (1 - season % 2) * (y[t - half] + y[t + half]) / 2) / season
        total -= y[t - half]
    span = min(last - first, 2 * season)
    for t in range(1, half + 1):
        trend[first - t] = trend[first] - t * (trend[first + span] - trend[first]) / max(span, 1)
        trend[last + t] = trend[last] + t * (trend[last] - trend[last - span]) / max(span, 1)


@helper
def _mean_by_phase(
    y: Array, trend: Array, n: int, is_relative: bool, decay: float, profile: Array
) -> tuple[float, float, float]:
    """Fill `profile`. Give its mean error on each next season, and its variance with its noise."""
    season = len(profile)
    error = squares = n_errors = noise = 0.0
    for phase in range(season):
        mean = total = total_squared = 0.0
        for t in range((n - 1 + phase) % season, n, season):
            if y[t] == y[t]:
                unit = trend[t] if is_relative else 1.0
                surprise = (y[t] - trend[t]) / unit - mean
                if total:
                    error += abs(surprise) * unit
                    squares += surprise**2 / (1 + total_squared / total**2)
                    n_errors += 1
                total, total_squared = decay * total + 1, decay**2 * total_squared + 1
                mean += surprise / total
        profile[phase] = mean
        noise += total_squared / total**2 / season if total else 0.0
    centre = variance = 0.0
    for phase in range(season):
        centre += profile[phase] / season
    for phase in range(season):
        profile[phase] -= centre
        variance += profile[phase] ** 2 / (season - 1)
    if n_errors < 2:
        return 0.0, 1.0, 0.1  # one season cannot show how much of it is noise
    return error / n_errors, variance, noise * squares / (n_errors - 1)


@helper
def find_season(y: Array, trend: Array, n: int, factors: Array, offsets: Array) -> float:
    """Fill in the kind of season that predicts the window best, and give its strength."""
    is_positive = True
    for t in range(n):
        is_positive &= trend[t] > 0 and not y[t] <= 0
    least, is_relative, decay = math.inf, False, 1.0
    for kind in range(1 + is_positive):
        for each in _DECAYS:
            error = _mean_by_phase(y, trend, n, kind == 1, each, offsets)[0]
            error *= (1 - _LEANING * kind) * (1 + _LEANING * abs(each - _USUAL_DECAY))
            if error < least:
                least, is_relative, decay = error, kind == 1, each
    _, variance, noise = _mean_by_phase(y, trend, n, is_relative, decay, offsets)
    strength = max(0.0, 1 - _SEASON_DOUBT * noise / variance) if variance else 0.0
    for phase in range(len(offsets)):
        effect = strength * offsets[phase]
        factors[phase] = max(1 + effect, _LEAST_FACTOR) if is_relative else 1.0
        offsets[phase] = 0.0 if is_relative else effect
    return strength


@helper
def drop_spikes(y: Array, n: int, season: int) -> None:
    """Make a lone wild value missing, unless the window has many. The last may be a new level."""
    usual = math.inf
    for _ in range(3):  # the mean change, with wild ones cut down
        total = count = 0.0
        for t in range(1, n):
            if abs(y[t] - y[t - 1]) >= 0:
                total, count = total + min(abs(y[t] - y[t - 1]), 4 * usual), count + 1
        usual = total / max(count, 1)
    n_spikes, spike = 0, 0
    for t in range(1, n - 1):
        above = below = math.inf
        for other in (t - 1, t + 1, t - season, t + season):
            if 0 <= other < n and y[other] == y[other]:
                above, below = min(above, y[t] - y[other]), min(below, y[other] - y[t])
        if _SPIKE * usual < max(above, below) < math.inf and y[t] == y[t]:
            n_spikes, spike = n_spikes + 1, t
    if n_spikes == 1 and n > 2 * season:
        y[spike] = math.nan
