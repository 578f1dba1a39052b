"""Which windows grow or decay by a share of their size, and so are forecast in logarithms."""

from dataclasses import replace

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.forecasting.panel import Panel
from numba_dnm.kernels.cpu.decomposition import Parts

_FEWEST_VALUES = 10
_LEAST_FACTOR = 1.3  # from a window's one end to its other
_CLEAR_GAIN = 0.5  # an exponential must cut the squared errors of a line to this
_SHIFT = 1000.0  # keeps all logarithms below 0, so that their season adds whatever the unit
_LONGEST_RISE = np.log(2)  # no growth compounds for ever: once it has doubled, it goes on straight
_SLOWING = 0.9  # growth is slowing if its later half has under this share of its rate


def compounds(panel: Panel, firsts: Array, lasts: Array, parts: Parts) -> Array:
    """For each window, whether an exponential fits its latest values far better than a line."""
    n_bad = np.append(0, (panel.values <= 0).cumsum())
    latest, oldest = parts.adjusted[:, 0], parts.adjusted[:, -1]
    found = (n_bad[lasts + 1] == n_bad[firsts]) & (parts.length >= _FEWEST_VALUES)
    found &= np.maximum(latest, oldest) / _LEAST_FACTOR > np.minimum(latest, oldest)
    found[found] = parts.adjusted[found].min(axis=1) > 0
    logs = np.log(parts.adjusted[found]) - np.log(latest[found, None])
    is_real = np.arange(logs.shape[1]) < parts.length[found, None]
    values = np.exp(logs.clip(-100, 100))
    _, by_line = _fit_lines(values, is_real / values**2)  # as shares, like errors of logarithms
    rate, by_exponential = _fit_lines(logs, is_real)
    lately, _ = _fit_lines(logs, is_real.cumsum(axis=1) <= is_real.sum(axis=1, keepdims=True) / 2)
    found[found] = (by_exponential < _CLEAR_GAIN * by_line) & (lately * rate > _SLOWING * rate**2)
    return np.asarray(found)


def _fit_lines(values: Array, weights: Array) -> tuple[Array, Array]:
    """The slope and the squared errors of each row's straight line, by weighted least squares."""

    def centred(rows: Array) -> Array:
        return np.asarray(rows - np.average(rows, 1, weights, keepdims=True))

    times, values = centred(np.indices(values.shape)[1]), centred(values)
    slopes = (weights * times * values).sum(axis=1) / (weights * times**2).sum(axis=1)
    return slopes, (weights * (values - slopes[:, None] * times) ** 2).sum(axis=1)


def in_logs(panel: Panel) -> Panel:
    return replace(panel, values=np.log(np.maximum(panel.values, 1e-300)) - _SHIFT)


def from_logs(columns: dict[str, Array]) -> dict[str, Array]:
    """Rows that describe `in_logs`, in the series' own units."""
    beyond = np.maximum(columns["rise"] - _LONGEST_RISE, 0)
    base = np.exp(columns["base"] + _SHIFT - beyond) * (1 + beyond)
    noise = columns["relative noise"] * np.sqrt(abs(columns["base"]))
    return columns | {"base": base, "scale": base * columns["scale"], "relative noise": noise}
