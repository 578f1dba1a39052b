"""Rows for one long series that follows a law of its own last values, as a chaotic system does.

Here the base forecast is a straight line through those values, and the neuron sees them unscaled.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from numba_dnm._util.types import Array
from numba_dnm.forecasting.effects import known_effects, with_known
from numba_dnm.forecasting.panel import Panel, Rows
from numba_dnm.inputs.tables import Table

_N_LAGS, _FEWEST_ROWS, _MOST_ROWS = 12, 60, 50_000
_FASTEST_GROWTH = 1.01  # per step, beyond which a forecast would explode


class Autoregression(NamedTuple):
    centre: float
    weights: Array  # a constant, then one for each lag, the latest first
    noise: float

    @classmethod
    def fit(cls, panel: Panel) -> "Autoregression | None":
        """With as many lags as BIC allows. None if there are too few complete windows."""
        values = (panel.values - known_effects(panel, 1))[: panel.ends[0]][-_MOST_ROWS:]
        if len(values) < _FEWEST_ROWS + _N_LAGS or np.isnan(values).all():
            return None
        centre, spread = float(np.nanmean(values)), float(np.nanmax(values) - np.nanmin(values))
        windows = sliding_window_view((values - centre) / (spread or 1), _N_LAGS + 1)[:, ::-1]
        windows = windows[~np.isnan(windows).any(axis=1)]
        if (n := len(windows)) < _FEWEST_ROWS or not spread:
            return None
        x, y, fits = np.column_stack([np.ones(n), windows[:, 1:]]), windows[:, 0], []
        for width in range(2, _N_LAGS + 2):
            weights = np.linalg.lstsq(x[:, :width], y, rcond=1e-9)[0]
            noise = max(float(np.std(y - x[:, :width] @ weights)), 1e-9)
            if abs(np.roots([1, *-weights[1:]])).max() <= _FASTEST_GROWTH:
                weights = np.pad([spread * weights[0], *weights[1:]], (0, _N_LAGS + 1 - width))
                fits.append((2 * n * np.log(noise) + width * np.log(n), weights, spread * noise))
        return cls(centre, *min(fits, key=lambda fit: fit[0])[1:]) if fits else None

    def describe(
        self, panel: Panel, origins: Array, targets: Array, n_jobs: int | None = None
    ) -> Rows:
        effects = known_effects(panel, 1)
        lasts, starts = panel.latest[origins], panel.starts[panel.series_of(origins)]
        times = np.maximum(lasts[:, None] - np.arange(_N_LAGS), starts[:, None])
        before, after = panel.latest[times], panel.earliest[times]  # the same, but in a gap
        values, share = panel.values - effects, (times - before) / np.maximum(after - before, 1)
        lags = values[before] + share * (values[after] - values[before]) - self.centre

        # Each step's value as weights of the constant and the lags at the origin.
        steps = targets - lasts
        ahead = list(np.eye(_N_LAGS + 1)[:0:-1])
        for _ in range(steps.max()):
            ahead.append(self.weights[1:] @ ahead[: -_N_LAGS - 1 : -1])
            ahead[-1][0] += self.weights[0]
        by_step = np.array(ahead[_N_LAGS - 1 :])
        base = by_step[steps, 0] + (by_step[steps, 1:] * lags).sum(axis=1)
        scale = self.noise * np.sqrt(np.square(by_step[:, 1]).cumsum())[steps - 1]
        names = ["step", *(f"lag {lag}" for lag in range(_N_LAGS))]
        rows = Rows(Table(np.column_stack([np.log(steps), lags]), names), self.centre + base, scale)
        return with_known(rows, panel, effects, targets)
