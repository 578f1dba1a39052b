"""Learning curves (the paper's Figures 2-6), ROC and PR curves (Figure 8), and regression fits."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from numba_dnm._util.types import JsonDict
from numba_dnm.plots import style
from numba_dnm.plots.panels import FONT, Looks, Panels, say_empty
from numba_dnm.plots.series import RATES, Results, Series

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DOTS = 1000
_LOWER_LEFT, _LOWER_RIGHT = 3, 4  # Matplotlib's codes for a legend's place
_UNIT = (-0.03, 1.03)


def _n_conditions(results: Results) -> int:
    return max(map(len, results.values()))


def _as_dots(look: JsonDict) -> JsonDict:
    return {**look, "linestyle": "", "marker": look["marker"] or "o", "markevery": None}


def _of_neurons(looks: Looks, tables: Iterable[Sequence[Series]]) -> Looks:
    """An estimator has no learning curve, so it stays out of the legend."""
    return {s.label: looks[s.label] for methods in tables for s in methods if s.neurons}


def _learning_panel(
    panels: Panels,
    index: tuple[int, int],
    title: Sequence[str],
    y_label: str,
    methods: Sequence[Series],
    name: str,
) -> Axes:
    by_evaluation = any(series.by_evaluation for series in methods)
    x_label = "evaluations of the training loss" if by_evaluation else "epoch"
    axes = panels.add(*index, title, x_label, y_label)
    for series in methods:
        if (history := series.history(name)) is not None:
            (x, mean, half), look = history, panels.looks[series.label]
            if half.any():
                axes.fill_between(x, mean - half, mean + half, fc=look["color"], alpha=0.14, lw=0)
            axes.plot(x, mean, **(_as_dots(look) if len(x) == 1 else look))
    if by_evaluation and axes.lines:  # budgets differ by orders of magnitude
        axes.set_xscale("log")
        axes.minorticks_off()
    if not axes.lines:
        say_empty(axes, "not recorded with these options")
    axes.margins(x=0)
    return axes


def _share_heights(charts: Sequence[Axes], lowest: float, highest: float) -> None:
    """One scale for charts that get compared. A band may pass the values that are possible."""
    limits = [axes.get_ylim() for axes in charts if axes.lines]
    if limits:
        low, high = max(np.min(limits), lowest), min(np.max(limits), highest)
        for axes in charts if low < high else ():
            axes.set_ylim(low, high)


def loss_figure(results: Results, looks: Looks) -> Figure:
    """A column for each data set and a row for each condition."""
    tables = (methods for conditions in results.values() for methods in conditions.values())
    panels = Panels(_n_conditions(results), len(results), _of_neurons(looks, tables))
    for column, (name, conditions) in enumerate(results.items()):
        charts = [
            _learning_panel(panels, (row, column), (name, when), "training loss", methods, "loss")
            for row, (when, methods) in enumerate(conditions.items())
        ]
        _share_heights(charts, 0, np.inf)
    return panels.figure


def score_figure(
    name: str, conditions: Mapping[str, Sequence[Series]], score: str, looks: Looks
) -> Figure:
    """Training rows to the left and test rows to the right, with a row for each condition."""
    panels = Panels(len(conditions), 2, _of_neurons(looks, conditions.values()))
    charts = [
        _learning_panel(panels, (row, column), (name, when), f"{side} {score}", methods, key)
        for row, (when, methods) in enumerate(conditions.items())
        for column, (side, key) in enumerate([("training", "score"), ("test", "eval_score")])
    ]
    _share_heights(charts, 0 if score == "accuracy" else -1, 1.01)
    return panels.figure


def ranking_figures(results: Results, looks: Looks) -> tuple[Figure, Figure]:
    """The ROC curves and the PR curves, laid out as the loss is."""
    roc, pr = (Panels(_n_conditions(results), len(results), {}) for _ in range(2))
    for column, (name, conditions) in enumerate(results.items()):
        for row, (when, methods) in enumerate(conditions.items()):
            left = roc.add(row, column, (name, when), "false positive rate", "true positive rate")
            right = pr.add(row, column, (name, when), "recall", "precision")
            for series in methods:
                if (curves := series.mean_curves()) is not None:
                    look, label = looks[series.label], style.plain(series.label, 18)
                    areas = (f"{label} {series.mean_score(m):.3f}" for m in ("roc_auc", "pr_auc"))
                    rates = np.append(0, RATES), np.append(0, curves[0])
                    left.plot(*rates, label=next(areas).strip(), **look)
                    right.plot(RATES, curves[1], label=next(areas).strip(), **look)
            for axes, corner in ((left, _LOWER_RIGHT), (right, _LOWER_LEFT)):
                axes.set(xlim=_UNIT, ylim=_UNIT, xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
                if not axes.lines:
                    say_empty(axes, "not defined")
                    continue
                axes.legend(
                    title="AUC", loc=corner, fontsize=FONT - 2.5, title_fontsize=FONT - 2.5,
                    labelspacing=0.15, borderpad=0.3, borderaxespad=0.2, frameon=False,
                    markerscale=0.8, ncols=1 + len(axes.lines) // 10,
                )  # fmt: skip
    return roc.figure, pr.figure


def prediction_figure(results: Results, looks: Looks) -> Figure:
    """A regression's predictions against the truth, on the first run's test rows."""
    panels = Panels(_n_conditions(results), len(results), looks)
    for column, (name, conditions) in enumerate(results.items()):
        for row, (when, methods) in enumerate(conditions.items()):
            axes = panels.add(row, column, (name, when), "true value", "predicted value")
            for series in methods:
                truth, predicted = series.truths[0], series.outcomes[0].test_outputs
                shown = slice(None, None, -(-len(truth) // _MOST_DOTS))
                hollow: JsonDict = {
                    "markersize": 3,
                    "markerfacecolor": "none",
                    "markeredgewidth": 0.5,
                }
                axes.plot(truth[shown], predicted[shown], **_as_dots(looks[series.label]) | hollow)
                ends = [truth.min(), truth.max()]
                axes.plot(ends, ends, color=style.GREY, linewidth=0.8, zorder=1)
    return panels.figure
