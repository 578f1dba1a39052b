"""How wide a band must be, from the errors of a backtest by step ahead."""

import itertools

import numpy as np

from numba_dnm._util.types import Array

# Widths are kept for these coverages, and others lie between them.
COVERAGES = np.array([0.01, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99, 0.999])
_USUAL = 1.18 * (-np.log1p(-COVERAGES)) ** 0.8  # in units of the noise, with fat tails
_USUAL_WEIGHT = 4.0  # as of so many independent errors
_N_STEP_RANGES = 12


def band_widths(errors: Array, steps: Array, origins: Array, horizon: int) -> Array:
    """(horizon, n_coverages), in the unit of `errors`. Few errors leave them as usual."""
    edges = np.unique(np.geomspace(1, horizon + 1, _N_STEP_RANGES + 1).round().astype(np.int64))
    middles, widths = [], []
    for near, far in itertools.pairwise(edges):
        own = (steps >= near) & (steps < far)
        if not own.any():
            continue
        # Forecasts from origins that lie close together share most of their error.
        n = len(np.unique(origins[own] // max(near // 2, 1)))
        levels = np.minimum(COVERAGES * (1 + 0.5 / n), 1)
        found = np.maximum(np.quantile(abs(errors[own]), levels), 1e-3 * _USUAL)
        reached = n / (n + 1) >= COVERAGES  # the tail beyond has the usual shape
        found = np.where(reached, found, _USUAL * (found / _USUAL)[max(reached.sum() - 1, 0)])
        trust = n / (n + _USUAL_WEIGHT)
        middles.append((near + far - 1) / 2)
        widths.append(found**trust * _USUAL ** (1 - trust))
    if not widths:
        return np.tile(_USUAL, (horizon, 1))
    every_step = np.arange(1, horizon + 1)
    return np.array([np.interp(every_step, middles, each) for each in np.transpose(widths)]).T


def check_coverage(coverage: object) -> None:
    if not (isinstance(coverage, float | np.floating) and 0 < coverage <= COVERAGES[-1]):
        raise ValueError(f"coverage must be above 0 and at most 0.999, not {coverage!r}")


def width_at(widths: Array, coverage: float) -> Array:
    """(horizon,)"""
    check_coverage(coverage)
    known, wanted = -np.log1p(-COVERAGES), -np.log1p(-coverage)
    return np.array([np.interp(wanted, known, each) for each in widths])
