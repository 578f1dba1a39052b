"""History, forecast and band. This module needs the `plot` extra."""

import math
from collections.abc import Mapping

import numpy as np

from numba_dnm._util.types import Array, PathLike
from numba_dnm.forecasting.history import History
from numba_dnm.forecasting.results import times_at
from numba_dnm.plots import style

_MOST_SERIES = 9


def plot_forecast(
    path: PathLike, history: History, results: Mapping[str, Array], coverage: float, season: int
) -> None:
    """A panel for each of the first series, with as much of its history as leaves room to see."""
    from matplotlib import dates

    panel, (n_series, horizon) = history.panel, results["forecast"].shape
    n_shown, n_past = min(n_series, _MOST_SERIES), max(6 * horizon, 4 * season, 40)
    n_columns = math.ceil(n_shown / 3)
    n_rows = math.ceil(n_shown / n_columns)
    figure = style.new_figure(5 + 3.5 * n_columns, 1.8 + 2.2 * n_rows)
    n_past = min(n_past, panel.lengths[:n_shown].max())
    times = times_at(history, np.arange(1 - n_past, horizon + 1), slice(n_shown))
    for series, own_times in enumerate(times):
        axes = figure.add_subplot(n_rows, n_columns, series + 1)
        values = panel.values[panel.starts[series] : panel.ends[series]][-n_past:]
        past, future = own_times[n_past - len(values) : n_past], own_times[n_past:]
        axes.plot(past, values, ".-", color=style.BLACK, lw=1.1, ms=2.5, label="history")
        axes.plot(
            future, results["forecast"][series], ".-", color=style.BLUE, ms=4, label="forecast"
        )
        band = future, results["lower"][series], results["upper"][series]
        draw, width = (axes.fill_between, 0) if horizon > 1 else (axes.vlines, 7)
        draw(*band, color=style.BLUE, alpha=0.2, lw=width, label=f"{100 * coverage:g}% band")
        if times.dtype.kind == "M":
            locator = dates.AutoDateLocator(minticks=3, maxticks=8)
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        if history.ids is not None:
            axes.set_title(style.plain(history.ids[series]), fontsize=10, loc="left")
        style.tidy(axes)
    first = f", the first {n_shown} of {n_series} series" * (n_shown < n_series)
    figure.suptitle(f"Forecast of {style.plain(history.columns.target)}{first}")
    handles = figure.axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=3, frameon=False)
    style.save(figure, path)
