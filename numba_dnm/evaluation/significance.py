"""Student's t-tests between the runs of two methods. t is positive where the first scores more."""

import functools
import math

import numpy as np

from numba_dnm._util.types import Array

LEVEL = 0.05  # the paper's
_ROUNDING = 1e-12  # relative to the scores; a difference or a spread below it is none


def p_value(t: float, freedom: int) -> float:
    """The two-sided tail of Student's t, by quadrature over the angle atan(√freedom / t)."""
    nodes, weights = _quadrature()
    end = math.atan2(math.sqrt(freedom), abs(t))
    area = weights @ np.sin(end * (nodes + 1) / 2) ** (freedom - 1) * end
    ratio = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2))
    return min(1.0, float(area * ratio / math.sqrt(math.pi)))


@functools.cache
def _quadrature() -> tuple[Array, Array]:
    return np.polynomial.legendre.leggauss(96)


@functools.cache
def critical_t(freedom: int, level: float = LEVEL) -> float:
    """The t whose two-sided `p_value` is `level`: an interval's half-width in standard errors."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if p_value(math.tan(middle), freedom) > level else (low, middle)
    return math.tan(high)


def _t_and_p(difference: float, error: float, freedom: int, size: float) -> tuple[float, float]:
    """With no variance, equal scores give (0, 1) and unequal ones (±inf, 0)."""
    if abs(difference) <= _ROUNDING * size:
        return 0.0, 1.0
    t = difference / error if error > _ROUNDING * size else math.copysign(math.inf, difference)
    return t, p_value(t, freedom)


def two_sample(first: Array, second: Array) -> tuple[float, float]:
    """t and the two-sided p with pooled variance, as in Table 4. NaN marks a run with no score."""
    first, second = first[~np.isnan(first)], second[~np.isnan(second)]
    if min(len(first), len(second)) < 2:
        return math.nan, math.nan
    freedom = len(first) + len(second) - 2
    pooled = (len(first) * first.var() + len(second) * second.var()) / freedom
    error = math.sqrt(pooled * (1 / len(first) + 1 / len(second)))
    return _t_and_p(float(first.mean() - second.mean()), error, freedom, np.abs(first).max())


def paired(first: Array, second: Array) -> tuple[float, float]:
    """The same on the differences run by run, which is Eq. 34."""
    differences = (first - second)[~np.isnan(first - second)]
    if (n_runs := len(differences)) < 2:
        return math.nan, math.nan
    error = float(differences.std(ddof=1)) / math.sqrt(n_runs)
    return _t_and_p(float(differences.mean()), error, n_runs - 1, np.nanmax(np.abs(first)))
