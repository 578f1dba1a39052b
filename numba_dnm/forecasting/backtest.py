"""Forecasts from earlier origins, scored beside two baselines."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.forecasting.forecaster import fit_history
from numba_dnm.forecasting.history import History
from numba_dnm.forecasting.learning import FEWEST_VALUES
from numba_dnm.forecasting.panel import Panel
from numba_dnm.options import Options
from numba_dnm.training.loop import Callback

_MOST_SHARE = 0.4  # of the history that may lie after the first origin


class Backtest(NamedTuple):
    steps_back: list[int]  # of each origin, from the end of each series
    n_values: int
    scores: dict[str, dict[str, float]]  # by method and metric
    coverage: float


def last_season(panel: Panel, season: int, horizon: int) -> Array:
    """(n_series, horizon): the latest value in the same phase, or else the latest of all."""
    origins, targets = panel.ahead(horizon)
    starts, values = np.repeat(panel.starts, horizon), np.full(len(targets), np.nan)
    times = targets - season * -((origins - targets) // season)
    while (is_open := np.isnan(values) & (times >= starts)).any():
        values[is_open] = panel.values[times[is_open]]
        times -= season
    latest = panel.values[panel.latest[origins]]
    return np.where(np.isnan(values), latest, values).reshape(-1, horizon)


def _naive_errors(panel: Panel, season: int) -> Array:
    """MASE's unit for each series: its mean change over a season; NaN if that is unknown or 0."""
    units = np.full(len(panel.ends), np.nan)
    for series, (start, end) in enumerate(zip(panel.starts, panel.ends, strict=True)):
        values = panel.values[start:end]
        changes = abs(values[season:] - values[:-season])
        if np.nansum(changes):
            units[series] = np.nanmean(changes)
    return units


def _scores(forecast: Array, truth: Array, units: Array) -> dict[str, float]:
    errors, sizes = abs(forecast - truth), abs(forecast) + abs(truth)
    scaled, largest = (errors / units)[~np.isnan(units)], errors.max() or 1.0
    return {
        "mae": float(errors.mean()),
        "rmse": float(largest * np.sqrt(np.mean((errors / largest) ** 2))),
        "smape": float(200 * np.mean(errors / np.where(sizes > 0, sizes, 1))),
        "mase": float(scaled.mean()) if len(scaled) else np.nan,
    }


def backtest(
    history: History,
    horizon: int,
    season: int | None,
    options: Options,
    *,
    baseline_season: int,
    n_origins: int,
    coverage: float,
    callback: Callback | None = None,
) -> Backtest | None:
    """One forecaster learns from what came before the first origin. None if that is too little."""
    panel = history.panel
    longest = panel.lengths.max()
    room = min(
        int(_MOST_SHARE * np.median(panel.lengths)), longest - max(FEWEST_VALUES, season or 1)
    )
    if room < 1 or panel.without_last(room).counts.max() < FEWEST_VALUES:
        return None
    furthest = min(room, n_origins * horizon)
    nearest = horizon if furthest >= horizon + n_origins - 1 else max(1, furthest - n_origins + 1)
    steps_back = np.unique(np.linspace(furthest, nearest, n_origins).round().astype(int))[::-1]
    earlier = replace(history, panel=panel.without_last(furthest))
    forecaster = fit_history(earlier, horizon, season, options, callback)

    parts = []
    for back in steps_back:
        past = panel.without_last(back)
        targets = past.ahead(horizon)[1].reshape(-1, horizon)
        found = forecaster.predict(past, coverage) | {
            "last value": last_season(past, 1, horizon),
            "last season": last_season(past, baseline_season, horizon),
            "truth": panel.values[targets],
            "unit": np.tile(_naive_errors(past, baseline_season)[:, None], horizon),
        }
        is_scored = ~np.isnan(found["truth"]) & (panel.lengths > furthest)[:, None]
        parts.append({name: values[is_scored] for name, values in found.items()})
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if not len(truth := found["truth"]):
        return None
    methods = ["forecast", "last value", *["last season"] * (baseline_season > 1)]
    scores = {name: _scores(found[name], truth, found["unit"]) for name in methods}
    slack = 1e-9 * abs(truth)
    covered = np.mean((found["lower"] - slack <= truth) & (truth <= found["upper"] + slack))
    return Backtest(steps_back.tolist(), len(truth), scores, float(covered))
