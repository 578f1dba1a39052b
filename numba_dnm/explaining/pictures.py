"""The effects as a figure: a chart for each important column, then the strongest pairs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.explaining import effects
from numba_dnm.explaining.effects import Bins, Effect, Pair
from numba_dnm.explaining.reasons import unit_of
from numba_dnm.inputs.column_types import DATE, DURATION
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.tables import Table
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ACROSS, _WIDTH, _HEIGHT = 3, 4.0, 3.0  # charts in a row, and each one's inches
_DAY = 86_400
_DOTS = {"s": 5, "alpha": 0.25, "color": style.SKY, "linewidths": 0, "rasterized": True}


def _in_own_units(features: Features, column: int, cells: Array) -> tuple[Array, str]:
    """A number's values as the user would write them, and their unit."""
    kind = features.type_of(column)
    if kind.kind == DATE:
        return (cells + kind.get_utc_offsets(cells)).round().astype("datetime64[s]"), ""
    if kind.kind == DURATION:
        return (cells / _DAY, "days") if cells.max(initial=0) > 2 * _DAY else (cells, "seconds")
    return cells * (100 if kind.unit == "%" else 1), kind.unit


def _draw_number(axes: Axes, features: Features, effect: Effect) -> None:
    is_known = ~np.isnan(effect.cells)
    middles, means = effects.typical_line(features, effect)
    shown, unit = _in_own_units(features, effect.column, np.append(effect.cells[is_known], middles))
    n_known = int(is_known.sum())
    axes.scatter(shown[:n_known], effect.values[is_known], **_DOTS)  # type: ignore[arg-type]
    axes.plot(shown[n_known:], means, color=style.BLUE, marker="o" if len(means) < 8 else "")
    axes.axhline(0, color=style.GREY, linewidth=0.8)
    if not is_known.all():
        level = effect.values[~is_known].mean()
        axes.axhline(level, color=style.VERMILION, linestyle="--", linewidth=1.2, label="missing")
        axes.legend(fontsize=8, frameon=False)
    if shown.dtype.kind == "M":
        from matplotlib import dates

        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    else:
        axes.locator_params(axis="x", nbins=6)
    axes.set_xlabel(style.plain(unit))


def _draw_levels(axes: Axes, bins: Bins, effect: Effect) -> None:
    means = bins.means(effect.values)[:-1]
    order, labels, is_shown = means.argsort(), bins.labels or [], bins.codes >= 0
    heights = order.argsort()[bins.codes[is_shown]]
    spread = np.random.default_rng(0).uniform(-0.25, 0.25, len(heights))
    axes.scatter(effect.values[is_shown], heights + spread, **_DOTS)  # type: ignore[arg-type]
    axes.plot(means[order], range(bins.n_bins), "o", color=style.BLUE)
    axes.axvline(0, color=style.GREY, linewidth=0.8)
    axes.set_yticks(range(bins.n_bins), [style.plain(labels[n], 18) for n in order])
    axes.set_ylim(-0.7, bins.n_bins - 0.3)
    axes.locator_params(axis="x", nbins=5)
    if not is_shown.all():
        axes.set_ylabel(f"the {bins.n_bins} commonest levels")


def _bin_labels(features: Features, effect: Effect, bins: Bins) -> list[str]:
    """The levels, or each bin's highest number."""
    if bins.labels is not None:
        return [style.plain(label, 14) for label in bins.labels]
    members = [effect.cells[bins.codes == code] for code in range(bins.n_bins)]
    highest = _in_own_units(features, effect.column, np.array([own.max() for own in members]))[0]
    if highest.dtype.kind == "M":
        texts = [str(day) for day in highest.astype("datetime64[D]")]
    else:
        texts = [
            f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.3g}" for value in highest
        ]
    return [("≤ " if np.ptp(own) else "") + text for own, text in zip(members, texts, strict=True)]


def _draw_pair(axes: Axes, model: FittedNeuron, pair: Pair) -> None:
    features, reach = model.features, float(np.nanmax(np.abs(pair.means)))
    mesh = axes.pcolormesh(pair.means.T, cmap="RdBu_r", vmin=-reach, vmax=reach)
    bar = axes.figure.colorbar(mesh, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
    bar.set_label(style.plain(unit_of(model, pair.first.output), 30), fontsize=8)
    bar.ax.tick_params(labelsize=8)
    axes.set_facecolor("#DDDDDD")
    sides = zip((axes.xaxis, axes.yaxis), pair[:2], pair.bins, strict=True)
    for axis, effect, bins in sides:
        axis.set_ticks(np.arange(bins.n_bins) + 0.5, _bin_labels(features, effect, bins))
        axis.set_label_text(style.plain(features.names[effect.column], 30))
    axes.tick_params(axis="x", labelrotation=35)
    for label in axes.get_xticklabels():
        label.set(horizontalalignment="right", rotation_mode="anchor")
    axes.set_title("together, beyond each alone", fontsize=10)


def effects_figure(model: FittedNeuron, table: Table, n_columns: int) -> Figure:
    """Dots are rows, and the line or the large dots their mean."""
    features = model.features
    shown, values = effects.column_effects(model, table, n_columns)
    pairs = effects.strongest_pairs(features, shown, values)[:_ACROSS]
    n_across = max(1, min(_ACROSS, len(shown)))
    n_down = max(1, -(-len(shown) // n_across))
    figure = style.new_figure(_WIDTH * n_across, _HEIGHT * (n_down + 1.1 * bool(pairs)))
    grid = figure.add_gridspec(1 + bool(pairs), height_ratios=[n_down, 1.1][: 1 + bool(pairs)])
    figure.set_layout_engine("constrained", h_pad=0.1, w_pad=0.1)
    top = figure.add_subfigure(grid[0])
    if not shown:
        figure.text(0.5, 0.5, "No column changes this model's answer.", ha="center")
    for number, effect in enumerate(shown, 1):
        axes = top.add_subplot(n_down, n_across, number)
        unit = "effect on " + style.plain(unit_of(model, effect.output), 28)
        bins = effects.bin_column(features, effect.column, effect.cells, effects.MOST_LEVELS)
        if bins.labels is None:
            _draw_number(axes, features, effect)
            axes.set_ylabel(unit)
        else:
            _draw_levels(axes, bins, effect)
            axes.set_xlabel(unit)
        axes.set_title(style.plain(features.names[effect.column]), fontsize=11, weight="bold")
        style.tidy(axes)
    if pairs:
        bottom = figure.add_subfigure(grid[1])
        for number, pair in enumerate(pairs, 1):
            _draw_pair(bottom.add_subplot(1, n_across, number), model, pair)
    for axes in figure.axes:
        axes.tick_params(labelsize=8)
        axes.xaxis.label.set_fontsize(9)
        axes.yaxis.label.set_fontsize(9)
    return figure
