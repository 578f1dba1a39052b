"""Forecasts beside statsforecast, LightGBM, SVR and an MLP.

    python -m bench.forecasting [competitions] [single] [chaos] [hotel]
    python -m bench.forecasting times --statsforecast PYTHON

statsforecast's figures come from `bench.forecast_peers`. `times` runs AutoETS again on a tenth of
the series, with a Python that has it, so that both wall times come from one sitting.
"""

import argparse
import json
import subprocess
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import numba_dnm
from bench import forecast_peers
from bench.chaotic_series import lorenz, mackey_glass
from bench.forecast_peers import Group
from numba_dnm._util.types import Array
from numba_dnm.forecasting import learning
from numba_dnm.forecasting.backtest import last_season
from numba_dnm.forecasting.history import read_arrays

_WINDOW, _RECENT, _MOST_WINDOWS = 36, 12, 60_000
_EVERY = 10


def _timed(run: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    cpu, wall = time.process_time(), time.perf_counter()
    return run(), {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall}


def _show(title: str, figures: dict[str, float]) -> None:
    print(
        f"  {title:36}", *(f"{name} {value:<8.4g}" for name, value in figures.items()), flush=True
    )


def _ours(group: Group, seed: int = 0) -> tuple[Array, Array]:
    """The forecast, and its 90% band as (2, n_series, horizon)."""
    fitted = numba_dnm.fit_forecaster(
        group.histories, group.horizon, group.season, random_state=seed, n_jobs=1
    )
    return fitted.forecast(), np.moveaxis(fitted.forecast_interval(), -1, 0)


def _seasonal(group: Group) -> Array:
    return last_season(
        read_arrays(group.histories, group.horizon).panel, group.season, group.horizon
    )


def _booster() -> Any:
    import lightgbm

    return lightgbm.LGBMRegressor(verbose=-1, n_jobs=1)


def _lightgbm_on_lags(group: Group) -> Array:
    """A model for each step, on windows less their recent mean and over their deviation."""
    horizon = group.horizon
    padded = [
        np.pad(y, (_WINDOW - min(_WINDOW, len(y) // 2), horizon), constant_values=np.nan)
        for y in group.histories
    ]
    by_series = [sliding_window_view(y, _WINDOW + horizon) for y in padded]
    windows, lasts = np.vstack(by_series), np.cumsum(list(map(len, by_series))) - 1
    centre = np.nanmean(windows[:, _WINDOW - _RECENT : _WINDOW], axis=1, keepdims=True)
    scale = np.nanstd(windows[:, :_WINDOW], axis=1, keepdims=True) + 1e-9
    scaled, steps = ((windows - centre) / scale).clip(-6, 6), []
    for target in scaled[:, _WINDOW:].T:
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(target)))[
            :_MOST_WINDOWS
        ]
        model = _booster().fit(scaled[rows, :_WINDOW], target[rows])
        steps.append(model.predict(scaled[lasts, :_WINDOW]))
    return np.asarray(centre[lasts] + scale[lasts] * np.transpose(steps))


def _lightgbm_for_the_neuron(group: Group) -> tuple[Array, Array]:
    """Our own rows, base and backtest, with nothing changed but the learner."""

    def fit(data: Any, options: Any, **_: object) -> Any:
        model = _booster().fit(data.table.values, data.truth)
        return mock.Mock(predict=lambda table, n_jobs: model.predict(table.values), options=options)

    with mock.patch.object(learning, "fit_data", fit):
        return _ours(group)


def _base(group: Group) -> Array:
    panel = read_arrays(group.histories, group.horizon).panel
    rows = learning.Windows(group.season).describe(panel, *panel.ahead(group.horizon), 1)
    return rows.base.reshape(group.future.shape)


def competitions(args: argparse.Namespace) -> None:
    stored = forecast_peers.stored()
    for name in args.groups:
        group, peers = Group.load(name), stored.setdefault(name, {})
        print(name)
        if "LightGBM on lags" not in peers:
            points, times = _timed(partial(_lightgbm_on_lags, group))
            peers["LightGBM on lags"] = group.score(points) | {"cpu": round(times["cpu"], 2)}
            forecast_peers.store(stored)
        _show("last season", group.score(_seasonal(group)))
        for peer, figures in peers.items():
            _show(f"{peer} (stored)", figures)
        _show("our base, with no neuron", group.score(_base(group)))
        found, times = _timed(partial(_lightgbm_for_the_neuron, group))
        _show("LightGBM in the neuron's place", group.score(*found) | times)
        _ours(Group.load(name, 50))  # compiles
        for seed in range(args.seeds):
            found, times = _timed(partial(_ours, group, seed))
            _show(f"fit_forecaster, seed {seed}", group.score(*found) | times)


def times(args: argparse.Namespace) -> None:
    for name in args.groups:
        print(name)
        code = (
            "import json; from bench.forecast_peers import *; "
            f"print(json.dumps(run_statsforecast('AutoETS', Group.load({name!r}, {_EVERY}))))"
        )
        found = json.loads(subprocess.check_output([args.statsforecast, "-c", code]))
        _show(
            f"AutoETS, {_EVERY} × a tenth of the series",
            {c: _EVERY * found[c] for c in ("cpu", "wall")},
        )
        _ours(Group.load(name, 50))
        _show("fit_forecaster, all series", _timed(partial(_ours, Group.load(name)))[1])


def _one_by_one(group: Group) -> dict[str, float]:
    """Each series with a forecaster of its own, beside its last season."""
    found = [_ours(Group([y], group.future[:1], group.season)) for y in group.histories]
    points, band = (np.concatenate(parts, axis=-2) for parts in zip(*found, strict=True))
    errors = [np.abs(each - group.future).mean(axis=1) for each in (points, _seasonal(group))]
    units = [np.abs(np.diff(y)).mean() for y in group.histories]
    ours, baseline = np.mean(np.divide(errors, units), axis=1)
    covered = np.mean((band[0] <= group.future) & (group.future <= band[1]))
    return {"error ÷ baseline's": ours / baseline, "coverage": float(covered)}


def single(args: argparse.Namespace) -> None:
    for name in args.groups:
        group = Group.load(name)
        every = len(group.histories) // 80
        print(f"{name}, one series at a time")
        for length in (24, 48):
            short = [y[-length:] for y in group.histories[::every]]
            _show(
                f"the last {length} values",
                _one_by_one(Group(short, group.future[::every], group.season)),
            )
    print("random walks, one at a time, 12 steps ahead")
    for length, count in ((30, 600), (100, 150), (500, 40)):
        walks = np.random.default_rng(length).normal(size=(count, length + 12)).cumsum(axis=1)
        _show(f"{length} values", _one_by_one(Group(list(walks[:, :-12]), walks[:, -12:], 1)))


def chaos(_: argparse.Namespace) -> None:
    """RMSE one step ahead on 500 values, after 1,000. Peers get their better of 4 and 12 lags."""
    from sklearn.neural_network import MLPRegressor
    from sklearn.svm import SVR

    peers = {
        "SVR": SVR(),
        "SVR, C=10, ε=0.01": SVR(C=10, epsilon=0.01),
        "SVR, C=100, ε=0.001": SVR(C=100, epsilon=0.001),
        "MLP": MLPRegressor(max_iter=500, random_state=0),
        "MLP, tanh, L-BFGS": MLPRegressor(
            hidden_layer_sizes=32, activation="tanh", solver="lbfgs", max_iter=500, random_state=0
        ),
    }
    for make, every in ((mackey_glass, 1), (mackey_glass, 6), (lorenz, 1), (lorenz, 5)):
        y = make(1500, every)
        print(f"{make.__name__}, every {every}")
        scaled = (y - y[:1000].mean()) / y[:1000].std()
        for name, peer in peers.items():
            errors = []
            for n_lags in (4, 12):
                past, later = np.split(sliding_window_view(scaled, n_lags + 1), [1000 - n_lags])
                found = peer.fit(past[:, :-1], past[:, -1]).predict(later[:, :-1])
                errors.append(np.sqrt(np.mean((found - later[:, -1]) ** 2)) * y[:1000].std())
            _show(name, {"rmse": min(errors)})
        histories = [y[:end] for end in range(1000, 1500)]
        fitted = numba_dnm.fit_forecaster(y[:1000], 1, random_state=0)
        lower, upper = fitted.forecast_interval(histories)[:, 0].T
        error = np.sqrt(np.mean((fitted.forecast(histories)[:, 0] - y[1000:]) ** 2))
        _show(
            "fit_forecaster",
            {"rmse": error, "coverage": np.mean((lower <= y[1000:]) & (y[1000:] <= upper))},
        )


def hotel(args: argparse.Namespace) -> None:
    from sklearn.metrics import r2_score

    from bench import real_models, real_tables

    X, y, _ = real_tables.load("hotel_rates")
    for share in (0.3, 0.2):
        print(f"hotel_rates, R² on the latest {share:.0%}")
        past = (X["arrival_date"] < X["arrival_date"].quantile(1 - share)).to_numpy()
        for_trees = real_models.CONTENDERS["lightgbm"].prepare(X)
        found = _booster().fit(for_trees[past], y[past]).predict(for_trees[~past])
        _show("LightGBM", {"r2": r2_score(y[~past], found)})
        for column in (None, "arrival_date"):
            models = (
                numba_dnm.fit(X[past], y[past], time=column, random_state=s)
                for s in range(args.seeds)
            )
            scores = [r2_score(y[~past], model.predict(X[~past])) for model in models]
            _show(f"fit, time={column!r}", {f"seed {s}": r2 for s, r2 in enumerate(scores)})


def main() -> None:
    parts = {part.__name__: part for part in (competitions, single, chaos, hotel, times)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts)[:-1], metavar="|".join(parts))
    parser.add_argument("--groups", nargs="+", default=forecast_peers.GROUPS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--statsforecast", default="python", metavar="PYTHON")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
