"""Training a forecaster: backtest a first neuron, then fit one on everything."""

import math
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.forecasting.autoregression import Autoregression
from numba_dnm.forecasting.bands import band_widths
from numba_dnm.forecasting.panel import Panel
from numba_dnm.forecasting.windows import Windows
from numba_dnm.inputs.problem import Data
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.options import Options
from numba_dnm.training.fit import fit_data
from numba_dnm.training.loop import Callback, part

FEWEST_VALUES = 6
_MOST_ROWS = {"fast": 20_000, "normal": 60_000, "best": 200_000}
_BACKTEST_ROWS = 20_000
_BACKTEST_SHARE, _BACKTEST_HORIZONS = 0.3, 200  # of each series at most, and in all
_N_PERIODS = 12  # of the history; a fit holds out whole ones, since series share their shocks
_FEWEST_STRETCHES, _DOUBT = 4, 4.0
_USUAL_TRUST, _MOST_PULL, _HALF_PULL_SERIES = 0.9, 0.8, 40
_REACH = 1.5  # a wilder miss counts as this, so that the neuron learns nearly a median
_NOISE = 0.25  # on the inputs, for what windows teach is smooth and faint
_SOME_GAIN, _CLEAR_GAIN, _LAWFUL = 0.97, 0.85, 0.4  # ratios of two errors
_REFIT_GAIN = 0.96  # the last neuron has more rows than the one whose errors set the bands
_PRECISE_STEPS, _BATCH = 30_000, 64


class Learned(NamedTuple):
    framing: Windows | Autoregression
    model: FittedNeuron
    trust: float  # the share of the neuron's correction that is used
    widths: Array  # (horizon, n_coverages), in units of a row's scale

    def predict(self, panel: Panel) -> tuple[Array, Array]:
        """The forecasts after each series' end, and their scales: both (n_series, horizon)."""
        horizon, n_jobs = len(self.widths), self.model.options.n_jobs
        table, base, scale = self.framing.describe(panel, *panel.ahead(horizon), n_jobs)
        points = base + scale * self.trust * self.model.predict(table, n_jobs=n_jobs)
        return points.reshape(-1, horizon), scale.reshape(-1, horizon)


class Method(NamedTuple):
    framing: Windows | Autoregression
    options: Options
    reach: float = 10 * _REACH
    n_steps: int | None = None  # of training, where the options give no epochs


class _Trial(NamedTuple):
    method: Method
    learned: Learned
    error: float  # in the backtest; each series counts by its own noise
    base_error: float  # with no neuron


def is_tabular(options: Options) -> bool:
    return options.effort is not None and not callable(options.optimizer)


def training_rows(panel: Panel, method: Method, horizon: int, most: int) -> Data:
    """Rows from all over the series, with what the base missed in units of their scale."""
    framing, options, reach, _ = method
    rng = np.random.default_rng(options.random_state)
    wanted = max(2 * framing.season, 12) if isinstance(framing, Windows) else 12
    firsts = panel.starts + np.minimum(wanted, panel.lengths // 2)
    origins, targets = panel.pairs(firsts, horizon, most, rng)
    if not len(origins):  # the gaps are longer than the horizon
        targets = np.setdiff1d(np.flatnonzero(~np.isnan(panel.values)), panel.starts)
        targets = targets[targets < panel.ends[panel.series_of(targets)]][:most]
        origins = targets - 1
    table, base, scale = framing.describe(panel, origins, targets, options.n_jobs)
    misses = (panel.values[targets] - base) / scale
    periods = (panel.ends[panel.series_of(origins)] - targets) // math.ceil(
        np.median(panel.lengths) / _N_PERIODS
    )
    return Data.read(table, misses.clip(-reach, reach), options, groups=periods)


def _trust(predictions: Array, misses: Array, stretches: Array) -> float:
    """The share of the corrections that the backtest bears out beyond doubt."""
    reach = max(2 * _REACH, abs(predictions).max())
    misses, size = misses.clip(-reach, reach), predictions @ predictions
    if (n := stretches.max() + 1) < _FEWEST_STRETCHES or predictions @ misses <= 0:
        return 0.0
    gain = predictions @ misses / size
    by_stretch = np.bincount(stretches, predictions * (misses - gain * predictions))
    variance = by_stretch @ by_stretch / size**2 * n / (n - 2)
    return float((min(gain, 1) + 1) / 2 * max(0, 1 - _DOUBT * variance / gain**2))


def _stretches(panel: Panel, origins: Array, length: int) -> Array:
    """A code for each stretch of a series. Forecasts within one overlap, so they count as one."""
    series = panel.series_of(origins)
    stretch = (panel.ends[series] - 2 - origins) // length
    return np.unique(series * (stretch.max() + 1) + stretch, return_inverse=True)[1]


class _Trainer:
    def __init__(self, panel: Panel, horizon: int, options: Options) -> None:
        self.panel, self.horizon = panel, horizon
        self.most = _MOST_ROWS[options.effort or "fast"]
        wanted = max(horizon, _BACKTEST_HORIZONS * max(horizon, 4) // len(panel.ends))
        held = np.minimum(wanted, (_BACKTEST_SHARE * panel.lengths).astype(np.int64))
        self.past, rng = panel.without_last(held), np.random.default_rng(options.random_state)
        self.origins, self.targets = panel.pairs(self.past.ends - 1, horizon, _BACKTEST_ROWS, rng)

    def fit(self, method: Method, panel: Panel, callback: Callback | None) -> FittedNeuron:
        most = self.most if panel is self.panel else self.most // 3
        data = training_rows(panel, method, self.horizon, most)
        options = method.options
        if method.n_steps:
            options = options.fill(epochs=math.ceil(method.n_steps * _BATCH / max(len(data), 1000)))
        return fit_data(data, options, callback=callback)

    def backtest(self, method: Method, callback: Callback | None) -> _Trial:
        """Score a neuron on the latest values, which it has not seen."""
        model, origins, targets = self.fit(method, self.past, callback), self.origins, self.targets
        n_jobs = method.options.n_jobs
        table, base, scale = method.framing.describe(self.past, origins, targets, n_jobs)
        misses = (self.panel.values[targets] - base) / scale
        predictions = model.predict(table, n_jobs=n_jobs)
        stretches = _stretches(self.panel, origins, max(self.horizon, 4))
        trust = _trust(predictions, misses, stretches)
        # Many series share one spell of luck in a backtest, and are enough for the fit's own folds.
        if is_tabular(method.options) and method.reach == _REACH:
            n_others = len(self.panel.ends) - 1
            trust += _MOST_PULL * n_others / (n_others + _HALF_PULL_SERIES) * (_USUAL_TRUST - trust)
        errors = misses - trust * predictions
        widths = band_widths(errors, targets - origins, origins, self.horizon)
        units = scale if len(self.panel.ends) == 1 else 1
        limit = np.inf if len(self.panel.ends) == 1 else 10 * _REACH
        error, base_error = (np.mean(np.minimum(abs(e), limit) * units) for e in (errors, misses))
        return _Trial(method, Learned(method.framing, model, trust, widths), error, base_error)


def _precise(options: Options) -> Options:
    """For a series with next to no noise, where nothing calls for restraint."""
    free = options.fill(n_dendrites=32, n_members=1, noise=0.0, l1=0.0, batch_size=_BATCH)
    return free.replace(weight_decay=0.0, learning_rate=0.3 * options.learning_rate)


def learn(
    panel: Panel, windows: Windows, horizon: int, options: Options, callback: Callback | None = None
) -> Learned:
    """Most series are mostly noise, so a bolder method must do clearly better in the backtest."""
    options = options.replace(task="regression")
    trainer = _Trainer(panel, horizon, options)
    method = Method(windows, options.fill(noise=_NOISE) if is_tabular(options) else options, _REACH)
    if not len(trainer.origins) or trainer.past.counts.max() < 2:
        none = np.empty(0)
        widths = band_widths(none, none, none, horizon)
        return Learned(windows, trainer.fit(method, panel, callback), 0.0, widths)

    best = first = trainer.backtest(method, part(callback, 0, 3, 1))

    def better(rival: Method, gain: float) -> _Trial:
        trial = trainer.backtest(rival, None)
        return trial if trial.error < gain * best.error else best

    if first.error < _CLEAR_GAIN * first.base_error:
        best = better(Method(windows, options), _SOME_GAIN)
    if len(panel.ends) == 1 and (law := Autoregression.fit(trainer.past)):
        best = better(Method(law, options), _CLEAR_GAIN)
        if is_tabular(options) and best.error < _LAWFUL * first.base_error:
            best = better(Method(law, _precise(options), n_steps=_PRECISE_STEPS), _SOME_GAIN)
    if not best.learned.trust:  # a better neuron would go unheard
        return best.learned
    model = trainer.fit(best.method, panel, part(callback, 1, 3, 2))
    return best.learned._replace(model=model, widths=_REFIT_GAIN * best.learned.widths)
