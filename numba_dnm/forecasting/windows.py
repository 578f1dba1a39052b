"""A row for each origin and step ahead: what was known at the origin, in units of its noise."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.forecasting.effects import known_effects, with_known
from numba_dnm.forecasting.growth import compounds, from_logs, in_logs
from numba_dnm.forecasting.panel import FURTHEST, Panel, Rows
from numba_dnm.inputs.tables import Table
from numba_dnm.kernels.cpu.decomposition import DAMPING, Parts, decompose

_WINDOW_SEASONS, _LEAST_WINDOW = 12, 144
_LAG_EDGES = (0, 1, 2, 3, 4, 6, 9, 12, 18, 24, 36, 60)  # older values count only by their means
_BLOCK_CELLS = 1 << 21
_LEAST_SPREAD = 0.03  # of the variance of a step, by which even a steady level grows less sure
_YEARS = {5: 260, 6: 312, 7: 364}  # in steps, for a season that is a week of days


class Windows(NamedTuple):
    """Rows whose base is the level, drift and season of the values before their origin."""

    season: int
    curves: bool = False  # whether the trend may bend

    def describe(
        self, panel: Panel, origins: Array, targets: Array, n_jobs: int | None = None
    ) -> Rows:
        """The rows that forecast the times `targets` from the values up to sorted `origins`."""
        effects = known_effects(panel, self.season)
        plain = replace(panel, values=panel.values - effects)
        size = max(1, _BLOCK_CELLS // max(_LAG_EDGES[-1], 3 * self.season))
        cuts = np.searchsorted(origins, np.unique(origins)[size::size])
        blocks = [
            _describe_block(plain, *block, self, n_jobs)
            for block in zip(np.split(origins, cuts), np.split(targets, cuts), strict=True)
        ]
        columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        base, scale = columns.pop("base"), columns.pop("scale")
        table = Table(np.array(list(columns.values())).T, list(columns))
        return with_known(Rows(table, base, scale), panel, effects, targets)


def _describe_block(
    panel: Panel, origins: Array, targets: Array, windows: Windows, n_jobs: int | None
) -> dict[str, Array]:
    columns, is_compound = _columns(panel, origins, targets, windows, n_jobs)
    if is_compound.any():
        logs, _ = _columns(
            in_logs(panel), origins[is_compound], targets[is_compound], windows, n_jobs
        )
        for name, values in from_logs(logs).items():
            columns[name][is_compound] = values
    del columns["rise"]
    return columns


def _columns(
    panel: Panel, origins: Array, targets: Array, windows: Windows, n_jobs: int | None
) -> tuple[dict[str, Array], Array]:
    """Also gives the rows whose window compounds."""
    season, curves = windows
    lasts, w = np.unique(panel.latest[origins], return_inverse=True)  # w is each row's window
    starts = panel.starts[panel.series_of(lasts)]
    oldest = lasts + 1 - max(_WINDOW_SEASONS * season, _LEAST_WINDOW)
    firsts = panel.earliest[np.maximum(starts, oldest)]
    width = max(_LAG_EDGES[-1], 3 * season)
    parts = decompose(panel.values, firsts, lasts, season, curves, width, n_jobs)
    level, alpha, steps = parts.level, parts.alpha, targets - lasts[w]
    factor, offset = parts.factors[w, steps % season], parts.offsets[w, steps % season]
    # Two or three values say little of the noise.
    noise = np.maximum(parts.noise, abs(level) * np.where(parts.length < 4, 0.2, 1e-9) + 1e-300)
    # The season and the drift are estimates, and the poorer the shorter the window.
    length = parts.length[w]
    wandering = (steps - 1) * (alpha[w] ** 2 + _LEAST_SPREAD) * (1 + steps / (2 * length))
    bent = (1 - DAMPING**steps) / (1 - DAMPING)
    wandering += parts.turning[w] * bent**2 * (steps - 1)
    growth = np.sqrt(1 + wandering + parts.strength[w] * (season - 1) / length)
    unit = noise[w] * growth

    ages = np.minimum(np.arange(parts.adjusted.shape[1]), parts.length[:, None] - 1)
    lags = (parts.adjusted - level[:, None] + parts.drift[:, None] * ages) / noise[:, None]
    columns = {"step": np.log(steps)}
    for near, far in itertools.pairwise(_LAG_EDGES):
        name = f"lag {near}" + f"-{far - 1}" * (far - near > 1)
        columns[name] = (lags[:, near:far].mean(axis=1) / np.sqrt(1 + near * alpha**2))[w]
    columns |= {
        "drift": parts.drift[w] * steps / unit,
        "doubted drift": (parts.slope - parts.drift)[w] * steps / unit,
        "persistence": alpha[w],
        "relative noise": np.sqrt(noise / (abs(level) + noise))[w],
        "recent noise": abs(np.diff(lags[:, :7])).mean(axis=1)[w],
    }
    if curves:
        columns["bend"] = parts.bend[w] * bent / unit
    scale = unit * np.sqrt(factor)
    if season > 1:
        columns |= _seasonal_columns(parts, lags, w, steps, growth)
        columns["season"] = (offset + (factor - 1) * level[w]) / scale
    if season in _YEARS:
        columns["last year"] = _last_year(panel, lasts[w], steps, season) / unit
    columns = {name: values.clip(-FURTHEST, FURTHEST) for name, values in columns.items()}
    rise = parts.drift[w] * steps + parts.bend[w] * bent
    columns |= {"base": offset + factor * (level[w] + rise), "scale": scale, "rise": rise}
    return columns, compounds(panel, firsts, lasts, parts)[w]


def _seasonal_columns(
    parts: Parts, lags: Array, w: Array, steps: Array, growth: Array
) -> dict[str, Array]:
    """What the season's profile missed at the target's phase, in each of the last two seasons."""
    season, totals = parts.factors.shape[1], np.pad(lags, ((0, 0), (1, 0))).cumsum(axis=1)
    columns = {
        "season's strength": parts.strength[w],
        "same phase": lags[w, -steps % season] / growth,
    }
    for back in (1, 2):
        lag = -steps % season + (back - 1) * season
        near, far = np.maximum(lag - season // 2, 0), lag + season // 2 + 1
        around = (totals[w, far] - totals[w, near]) / (far - near)
        columns[f"season {back} missed"] = (lags[w, lag] - around) / growth
    return columns


def _last_year(panel: Panel, lasts: Array, steps: Array, week: int) -> Array:
    """How the weekly mean changed over the same days a year ago; 0 where that is not known."""
    origins = lasts - _YEARS[week]
    targets = np.minimum(origins + steps + week // 2, lasts)
    is_known = origins - week >= panel.starts[panel.series_of(lasts)]
    days = np.arange(week)
    weeks = [
        panel.values[panel.latest[(ends * is_known)[:, None] - days]] for ends in (origins, targets)
    ]
    return np.asarray(np.where(is_known, (weeks[1] - weeks[0]).mean(axis=1), 0))
