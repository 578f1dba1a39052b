"""The public `Forecaster` and `fit_forecaster`."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self, Unpack

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array, JsonDict, PathLike
from numba_dnm.forecasting import bands, choosing, learning
from numba_dnm.forecasting.autoregression import Autoregression
from numba_dnm.forecasting.frames import read_history
from numba_dnm.forecasting.history import PANDAS, POLARS, Columns, History, SeriesLike
from numba_dnm.forecasting.learning import Learned
from numba_dnm.forecasting.panel import Panel
from numba_dnm.forecasting.results import as_given
from numba_dnm.forecasting.saving import describe_history, restore_history
from numba_dnm.forecasting.windows import Windows
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.targets import Target
from numba_dnm.models import model_file
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.options import Options, resolve
from numba_dnm.options.keywords import CommonOptions
from numba_dnm.training.loop import Callback

FOR_TABLES = (
    "task",
    "positive",
    "threshold",
    "class_weight",
    "categorical",
    "quantile",
    "monotone",
)
_NOTHING = 1e-280  # less than this comes only from the floor under the noise of a series of zeros
_LONGEST = 100_000  # horizon or season


@dataclass(frozen=True, eq=False, repr=False)
class Forecaster:
    """A neuron that forecasts series, with the history that it learned from.

    `numba_dnm.fit_forecaster` and `numba_dnm.load` make one.

    Attributes
    ----------
    horizon, season : int
    trust : float
        The share of the neuron's correction that is used, which a backtest decides. At 0 the
        forecast is only the series' own level, trend and season.
    model : FittedNeuron
        The neuron, whose columns describe a window and a step ahead.
    """

    kind: ClassVar[str] = "Forecaster"

    history: History
    learned: Learned
    season: int

    @property
    def horizon(self) -> int:
        return len(self.learned.widths)

    @property
    def trust(self) -> float:
        return self.learned.trust

    @property
    def model(self) -> FittedNeuron:
        return self.learned.model

    def __repr__(self) -> str:
        n_series = len(self.history.panel.ends)
        return f"<Forecaster: {n_series} series, horizon {self.horizon}, season {self.season}>"

    def forecast(self, history: SeriesLike | None = None) -> SeriesLike:
        """The next `horizon` values of each series.

        Parameters
        ----------
        history : array, list of arrays, Series or long frame, optional
            Series to go on from, with no new training; by default those of training.

        Returns
        -------
        ndarray, Series or frame
            Of shape (horizon,) for an array and (n_series, horizon) for a list. A Series or a frame
            has the future times, and a frame has the values in its column `forecast`.
        """
        read = self._read(history)
        return as_given(read, self.predict(read.panel))

    def forecast_interval(
        self, history: SeriesLike | None = None, *, coverage: float = 0.9
    ) -> SeriesLike:
        """A band that each future value should lie in with this probability.

        Parameters
        ----------
        history : array, list of arrays, Series or long frame, optional
        coverage : float

        Returns
        -------
        ndarray or frame
            Of shape (horizon, 2) for an array and (n_series, horizon, 2) for a list. A Series or a
            frame gives a frame with the columns `forecast`, `lower` and `upper`.
        """
        read = self._read(history)
        return as_given(read, self.predict(read.panel, coverage))

    def _read(self, history: SeriesLike | None) -> History:
        own = self.history
        if history is None:
            return own
        columns = own.columns if own.form in (PANDAS, POLARS) else Columns()
        return read_history(history, self.horizon, columns, own.spacing)

    def predict(self, panel: Panel, coverage: float | None = None) -> dict[str, Array]:
        """The forecast, and with a coverage its band, each of shape (n_series, horizon)."""
        points, scales = self.learned.predict(panel)
        results = {"forecast": points}
        if coverage is not None:
            reach = scales * bands.width_at(self.learned.widths, coverage)
            results |= {"lower": points - reach, "upper": points + reach}
        return {
            name: np.maximum(np.where(abs(each) < _NOTHING, 0, each), panel.floors[:, None])
            for name, each in results.items()
        }

    def save(self, path: PathLike) -> None:
        """Write a file that `numba_dnm.load` opens. It holds the history too.

        Parameters
        ----------
        path : str or path
            It is written whole or not at all.
        """
        framing, _, trust, widths = self.learned
        own = {
            "season": self.season,
            "framing": framing._asdict(),
            "trust": trust,
            "band_widths": widths,
            "history": describe_history(self.history),
        }
        contents = {"kind": self.kind, **self.model.contents(), "forecasting": own}
        model_file.write(path, self.model.features, self.model.target, contents)

    @classmethod
    def from_contents(cls, features: Features, target: Target, saved: JsonDict) -> Self:
        own = saved["forecasting"]
        model, framing = FittedNeuron.from_contents(features, target, saved), own["framing"]
        if "season" in framing:
            framing = Windows(check_count("season", framing["season"]), bool(framing["curves"]))
        else:
            framing = Autoregression(**framing)
        learned = Learned(framing, model, own["trust"], own["band_widths"])
        return cls(restore_history(own["history"], len(learned.widths)), learned, own["season"])


def check_count(name: str, value: object) -> int:
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not is_whole or not 1 <= value <= _LONGEST:  # type: ignore[operator]
        raise InputError(
            Option(name), f" must be a whole number from 1 to {_LONGEST}, not {value!r}"
        )
    return int(value)  # type: ignore[call-overload]


def resolve_options(given: Mapping[str, object]) -> Options:
    if idle := [name for name in FOR_TABLES if given.get(name) is not None]:
        raise InputError(Option(idle[0]), " has no meaning for a forecast: leave it out")
    if (loss := given.get("loss")) in ("quantile", "poisson"):
        problem = " does not suit what the neuron learns, which is the miss of a base forecast"
        raise InputError(Option("loss", loss), problem, ". The forecast's band gives quantiles")
    return resolve(given)


def fit_history(
    history: History,
    horizon: int,
    season: int | None,
    options: Options,
    callback: Callback | None = None,
) -> Forecaster:
    """`fit_forecaster`, once the series are read and the options are resolved."""
    panel = history.panel
    if (n_values := panel.counts.max()) < learning.FEWEST_VALUES:
        which = "the series" if len(panel.ends) == 1 else "even the longest series"
        raise ValueError(
            f"{which} is too short: it has {n_values} values, and a forecast needs "
            f"{learning.FEWEST_VALUES} or more"
        )
    if season is not None and panel.lengths.max() < season:
        raise InputError(
            *(f"{panel.lengths.max()} steps are too short for ", Option("season", season)),
            *(": give a whole season of history, or ", Option("season", 1)),
        )
    implied = (season,) if season else history.spacing.seasons if history.spacing else ()
    seasons = implied or choosing.USUAL_SEASONS
    chosen = choosing.choose_windows(panel, seasons, horizon, options.n_jobs)
    learned = learning.learn(panel, chosen, horizon, options, callback)
    return Forecaster(history, learned, implied[0] if implied else chosen.season)


def fit_forecaster(
    data: SeriesLike,
    horizon: int,
    season: int | None = None,
    *,
    target: str | None = None,
    time: str | None = None,
    series: str | None = None,
    known: Sequence[str] | str = (),
    callback: Callback | None = None,
    **options: Unpack[CommonOptions],
) -> Forecaster:
    """Train one neuron to forecast one series or many.

    Parameters
    ----------
    data : array, list of arrays, Series or long frame
        Series may differ in length and have missing values. Times may skip, and come in any order.
    horizon : int
        How many steps to forecast.
    season : int, optional
        Steps in a season, or 1 for none. By default the dates give it, or else the values do.
    target, time, series : str, optional
        A frame's columns of values, times and series' names; by default `y`, `ds` and `unique_id`.
    known : list of str
        A frame's columns that are known in advance. Each series then needs `horizon` rows after its
        last value, with the target missing.
    callback : callable, optional
        As in `fit`.
    **options
        Those of `fit`, for the neuron.

    Returns
    -------
    Forecaster

    Examples
    --------
    >>> sales = 100 + np.arange(60) + np.tile([0, 5, 20, -10], 15)
    >>> numba_dnm.fit_forecaster(sales, horizon=4, season=4).forecast().round()
    array([160., 166., 182., 153.])
    """
    horizon, resolved = check_count("horizon", horizon), resolve_options(options)
    season = None if season is None else check_count("season", season)
    columns = Columns(target, time, series, [known] if isinstance(known, str) else list(known))
    return fit_history(read_history(data, horizon, columns), horizon, season, resolved, callback)
