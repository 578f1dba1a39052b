"""Pictures of a search, which need the `plot` extra."""

from typing import TYPE_CHECKING, Any

import numpy as np

from numba_dnm.evaluation.metrics import TITLES
from numba_dnm.plots import style
from numba_dnm.search.result import SearchResult
from numba_dnm.search.space import Range

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LABELS = {"b": "initializer range b", "learning_rate": "learning rate η"}
_MARKERS = {False: ("o", "trial"), True: ("^", "trial in which reviving acted")}
_PANELS_A_ROW = 3


def draw_scores(result: SearchResult, title: str) -> "Figure":
    """The score over both options where there are two, and else over each one."""
    space = result.plan.space
    if len(space) == 2:
        figure = style.new_figure(7, 4.8, layout=None)
        _draw_plane(figure, result)
    else:
        n_rows, n_columns = -(-len(space) // _PANELS_A_ROW), min(len(space), _PANELS_A_ROW)
        figure = style.new_figure(max(7, 3.6 * n_columns), 1.2 + 2.8 * n_rows)
        for index, name in enumerate(space):
            _draw_slice(figure.add_subplot(n_rows, n_columns, index + 1), result, name)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(style.plain(title))
    return figure


def draw_progress(result: SearchResult, title: str) -> "Figure":
    """The best score so far, over the time spent searching."""
    plan = result.plan
    seconds, scores = np.array([(t.seconds, t.score) for t in result.trials if not t.failure]).T
    figure = style.new_figure(7, 4.2, layout=None)
    axes = figure.add_axes((0.12, 0.2, 0.85, 0.7))
    axes.plot(seconds, scores, ".", color=style.SKY, label="trial")
    best = plan.sign * np.maximum.accumulate(plan.sign * scores)
    axes.step(seconds, best, where="post", color=style.BLUE, label="best so far")
    _draw_defaults_level(axes, result)
    axes.set(xlabel="seconds of searching", ylabel=_score_label(result), xlim=(0, None))
    style.tidy(axes)
    figure.legend(loc="lower center", ncols=3, frameon=False)
    figure.suptitle(style.plain(title))
    return figure


def _draw_plane(figure: "Figure", result: SearchResult) -> None:
    (x, x_range), (y, y_range) = result.plan.space.items()
    axes = figure.add_axes((0.11, 0.19, 0.72, 0.72))
    ranked = result.plan.ranked(result.trials)
    # A few hopeless trials must not take the colours that tell the good ones apart.
    low, high = sorted((ranked[0].score, ranked[len(ranked) * 9 // 10].score))
    colours: dict[str, Any] = {
        "cmap": "viridis" if result.plan.sign > 0 else "viridis_r",
        "vmin": low,
        "vmax": high,
    }
    scored = [trial for trial in reversed(ranked) if len(trial.params) == 2]
    dots = []
    for revived, (marker, label) in _MARKERS.items():
        if points := [
            (trial.params[x], trial.params[y], trial.score)
            for trial in scored
            if bool(trial.revived_folds) == revived
        ]:
            xs, ys, scores = zip(*points, strict=True)
            dots.append(axes.scatter(xs, ys, 40, scores, marker=marker, label=label, **colours))
    for trial, marker, colour, label in (
        (result.trials[0], "s", style.BLACK, "defaults"),
        (result.best, "o", style.VERMILION, "best"),
    ):
        if len(trial.params) == 2:
            ring: dict[str, Any] = {
                "ms": 14,
                "mfc": "none",
                "mew": 1.5,
                "color": colour,
                "label": label,
            }
            axes.plot(trial.params[x], trial.params[y], marker, **ring)
    _label_axis(axes, "x", x, x_range)
    _label_axis(axes, "y", y, y_range)
    style.tidy(axes)
    if dots:
        bar = figure.add_axes((0.85, 0.19, 0.025, 0.72))
        worse = "min" if result.plan.sign > 0 else "max"
        figure.colorbar(dots[0], bar, label=_score_label(result), extend=worse)


def _draw_slice(axes: "Axes", result: SearchResult, name: str) -> None:
    scored = [trial for trial in result.trials if name in trial.params and not trial.failure]
    for revived, (marker, label) in _MARKERS.items():
        if points := [
            (t.params[name], t.score) for t in scored if bool(t.revived_folds) == revived
        ]:
            axes.plot(*zip(*points, strict=True), marker, ms=4, color=style.BLUE, label=label)
    if name in (best := result.best).params:
        ring: dict[str, Any] = {
            "ms": 11,
            "mfc": "none",
            "mew": 1.5,
            "color": style.VERMILION,
            "label": "best",
        }
        axes.plot(best.params[name], best.score, "o", **ring)
    _draw_defaults_level(axes, result)
    _label_axis(axes, "x", name, result.plan.space[name])
    axes.set_ylabel(_score_label(result))
    style.tidy(axes)


def _draw_defaults_level(axes: "Axes", result: SearchResult) -> None:
    if not (defaults := result.trials[0]).failure:
        axes.axhline(defaults.score, color=style.GREY, linestyle="--", label="defaults")


def _label_axis(axes: "Axes", side: str, name: str, ends: Range) -> None:
    axes.set(**{f"{side}label": _LABELS.get(name, name)})
    if ends.log:
        axes.set(**{f"{side}scale": "log"})
        axis = getattr(axes, f"{side}axis")
        axis.set_ticks([], minor=True)
        inner = [float(f"{tick:.1g}") for tick in np.geomspace(ends.low, ends.high, 4)[1:-1]]
        ticks = sorted({*ends, *filter(ends.holds, inner)})
        axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])


def _score_label(result: SearchResult) -> str:
    return f"cross-validated {TITLES[result.metric]}"
