"""Demšar's critical-difference diagram."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from numba_dnm.plots import style
from numba_dnm.plots.panels import FONT
from numba_dnm.plots.runs import Picture

if TYPE_CHECKING:
    from pandas import DataFrame

_SCALE, _LINE, _BAR, _LETTER = 3.6, 0.22, 0.09, 0.078  # inches
_CAPTION = (
    "Mean ranks over the data sets{}; 1 is the best. A bar joins methods that lie closer than the "
    "critical difference (CD) of Nemenyi's test at the 5% level."
)


def cliques(ranks: Sequence[float], critical: float) -> list[tuple[int, int]]:
    """The first and last index of each longest stretch of sorted ranks within `critical`."""
    found: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = sum(other - rank < critical for other in ranks) - 1
        if last > first and (not found or last > found[-1][1]):
            found.append((first, last))
    return found


def critical_difference_picture(frame: DataFrame, condition: str) -> Picture:
    """`frame` has one condition's rows of the study's `ranks`."""
    frame = frame.sort_values("mean_rank", kind="stable")
    ranks, critical = frame["mean_rank"].tolist(), frame["critical_difference"].iloc[0]
    labels = [
        f"{style.plain(m, 30)} ({r:.2f})" for m, r in zip(frame["method"], ranks, strict=True)
    ]
    bars, n_left = cliques(ranks, critical), (len(ranks) + 1) // 2
    unit = _SCALE / max(len(ranks) - 1, critical)  # inches to a rank
    margin, top = 0.3 + _LETTER * max(map(len, labels)), -0.25 - _BAR * len(bars)
    figure = style.new_figure(_SCALE + 2 * margin, 0.75 - top + _LINE * n_left, layout=None)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-margin, _SCALE + margin))
    axes.set_ylim(top - _LINE * n_left, 0.75)
    axes.set_axis_off()
    right = unit * (len(ranks) - 1)
    axes.plot([0, right], [0, 0], color=style.BLACK, lw=1)
    for rank in range(0, len(ranks), 1 + len(ranks) // 16):
        axes.plot([unit * rank] * 2, [0, 0.06], color=style.BLACK, lw=1)
        axes.text(unit * rank, 0.09, str(rank + 1), ha="center", va="bottom", fontsize=FONT)
    axes.plot([0, unit * critical], [0.42] * 2, "|-", color=style.VERMILION, lw=1.4)
    axes.text(unit * critical / 2, 0.48, f"CD = {critical:.2f}", ha="center", fontsize=FONT)
    for index, (rank, label) in enumerate(zip(ranks, labels, strict=True)):
        is_left, x = index < n_left, unit * (rank - 1)
        y = top - _LINE * (index if is_left else len(ranks) - 1 - index)
        end, side, shift = (-0.1, "right", -0.05) if is_left else (right + 0.1, "left", 0.05)
        axes.plot([x, x, end], [0, y, y], color=style.GREY, lw=0.9)
        axes.text(end + shift, y, label, ha=side, va="center", fontsize=FONT)
    for number, pair in enumerate(bars):
        ends = unit * (ranks[pair[0]] - 1) - 0.04, unit * (ranks[pair[1]] - 1) + 0.04
        axes.plot(ends, [-0.12 - _BAR * number] * 2, color=style.BLUE, lw=3, solid_capstyle="butt")
    name = "-".join(["ranks", *condition.split()])
    return Picture(name, _CAPTION.format(f", {condition}" * bool(condition)), figure)
