"""Confusion matrices (the paper's Figure 7). All share one axes, which is quick to draw."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.plots import style
from numba_dnm.plots.panels import FONT
from numba_dnm.plots.series import Results, Series

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_COUNTED, _MOST_NAMED = 12, 40  # classes; more would not be legible
_LETTER = 0.07  # inches, like every length here
_GAP, _TITLE, _HEADING = 0.3, 0.24, 0.3


def _cell_size(n_classes: int, alone: bool) -> float:
    return min(max(0.42, (2.4 if alone else 1.0) / n_classes), 6 / n_classes)


def _draw_matrix(axes: Axes, counts: Array, left: float, top: float, cell: float) -> None:
    """Shaded by the share of each true class."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = cell * len(counts)
    extent = (left, left + side, top + side, top)
    # The scale starts below 0, so that an empty cell still stands out from the page.
    axes.imshow(shares, "Blues", vmin=-0.05, vmax=1, extent=extent, interpolation="none")
    if len(counts) <= _MOST_COUNTED:
        for (row, column), count in np.ndenumerate(counts):
            axes.text(
                left + (column + 0.5) * cell, top + (row + 0.5) * cell, count, fontsize=FONT - 1,
                color="white" if shares[row, column] > 0.55 else "black", ha="center", va="center",
            )  # fmt: skip


def confusion_figure(results: Results) -> Figure:
    """A row of matrices for each data set and condition, with a matrix for each method."""
    figure = style.new_figure(1, 1, layout=None)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.set_autoscale_on(False)
    width, top = 5.5, 0.1
    for name, conditions in results.items():
        for when, methods in conditions.items():
            if methods:
                heading = ", ".join(filter(None, [style.plain(name), when]))
                axes.text(0.15, top + 0.2, heading, fontsize=FONT + 1, fontweight="bold")
                right, top = _draw_row(axes, methods, top + _HEADING + _TITLE)
                width = max(width, right)
    axes.text(0.15, top + 0.15, "Rows: true class. Columns: predicted class.", fontsize=FONT)
    axes.set(xlim=(0, width), ylim=(top + 0.3, 0), aspect="auto")
    figure.set_size_inches(width, top + 0.3)
    return figure


def _draw_row(axes: Axes, methods: Sequence[Series], top: float) -> tuple[float, float]:
    """Gives the right and bottom edges of what it drew."""
    classes = np.asarray(methods[0].target.classes).tolist()
    cell = _cell_size(len(classes), alone=len(methods) == 1)
    side, step = cell * len(classes), -(-len(classes) // _MOST_NAMED)
    names = {index: style.plain(classes[index], 16) for index in range(0, len(classes), step)}
    reach = _LETTER * 1.3 * max(map(len, names.values()))
    upright = reach < cell
    margin, below = max(0.6, reach + 0.2), 0.3 if upright else reach + 0.15
    per_line = max(1, int(12.5 / (side + _GAP)))
    for number, series in enumerate(methods):
        line, column = divmod(number, per_line)
        left, upper = margin + column * (side + _GAP), top + line * (side + below + _TITLE)
        _draw_matrix(axes, series.confusion(), left, upper, cell)
        label = style.plain(series.label, int((side + _GAP) / _LETTER) - 2)
        axes.text(left + side / 2, upper - 0.07, label, ha="center", fontsize=FONT)
        for index, text in names.items():
            middle = (index + 0.5) * cell
            axes.text(
                left + middle, upper + side + 0.05, text, ha="center", va="top",
                rotation=0 if upright else 90, fontsize=FONT - 1,
            )  # fmt: skip
            if not column:
                axes.text(
                    left - 0.06, upper + middle, text, ha="right", va="center", fontsize=FONT - 1
                )
    return margin + min(len(methods), per_line) * (side + _GAP), upper + side + below
