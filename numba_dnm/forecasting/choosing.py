"""Choosing the season, and whether the trend curves, by how well the base then forecasts."""

from collections.abc import Sequence

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.forecasting.panel import Panel
from numba_dnm.forecasting.windows import Windows

USUAL_SEASONS = (1, 4, 7, 12, 24, 52)  # tried where neither the user nor the dates give one
_N_ROWS = 1000
_CLEAR_GAIN = 0.92  # a longer season or a curve must cut the error to this


def _errors(panel: Panel, tried: Sequence[Windows], horizon: int, n_jobs: int | None) -> Array:
    """Of the base forecast over the later half, for each of these. Each series counts alike."""
    firsts = panel.starts + panel.lengths // 2
    origins, targets = panel.pairs(firsts, horizon, _N_ROWS, np.random.default_rng(0))
    if not len(origins):
        return np.ones(len(tried))
    series = np.unique(panel.series_of(origins), return_inverse=True)[1]
    bases = [windows.describe(panel, origins, targets, n_jobs).base for windows in tried]
    errors = np.array([np.bincount(series, abs(panel.values[targets] - base)) for base in bases])
    return np.asarray((errors / (errors.mean(axis=0) + 1e-300)).mean(axis=1))


def _best(panel: Panel, tried: Sequence[Windows], horizon: int, n_jobs: int | None) -> Windows:
    """The first of these, unless another makes the base forecast clearly better.

    Luck can do that over a long horizon, so it must be no worse one step ahead.
    """
    if len(tried) == 1:
        return tried[0]
    near, far = (_errors(panel, tried, steps, n_jobs) for steps in (1, horizon))
    best = 0
    for index in range(1, len(tried)):
        if far[index] < _CLEAR_GAIN * far[best] and near[index] <= near[best]:
            best = index
    return tried[best]


def choose_windows(
    panel: Panel, seasons: Sequence[int], horizon: int, n_jobs: int | None
) -> Windows:
    longer = [season for season in seasons[1:] if 2 * season <= np.median(panel.lengths)]
    straight = _best(panel, [Windows(season) for season in (seasons[0], *longer)], horizon, n_jobs)
    return _best(panel, [straight, straight._replace(curves=True)], horizon, n_jobs)
