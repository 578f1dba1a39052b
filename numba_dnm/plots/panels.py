"""A grid of charts under one legend. It is laid out by hand: a layout engine draws twice."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from numba_dnm._util.types import JsonDict
from numba_dnm.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type Looks = Mapping[str, JsonDict]  # a method's label -> keywords for its lines

_DASHES = ("-", (0, (5, 2)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 1.5)), (0, (9, 2)))
_MARKERS, _SPACING = "os^DvP<X>", 0.35  # along a line, as a share of the panel's diagonal
_INITIALIZERS = ("nonneg", "random", "normal", "he", "xavier", "open")  # in the palette's order
_SIZE, _WIDE = (2.9, 2.35), (4.6, 2.7)  # of a panel with its labels, in inches
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.72, 0.16, 0.46, 0.48
_LEGEND_LINE, _LEGEND_LETTER = 0.24, 0.085
FONT = 9


def looks_of(labels: Iterable[str]) -> Looks:
    """A colour, dash and marker for each method. A built-in initializer always has the same."""
    labels = list(dict.fromkeys(labels))
    own = {name: index for index, name in enumerate(_INITIALIZERS) if name in labels}
    free = (index for index in itertools.count() if index not in own.values())
    indices = {label: own[label] if label in own else next(free) for label in labels}
    return {
        label: {
            "color": style.PALETTE[index % len(style.PALETTE)],
            "linestyle": _DASHES[index % len(_DASHES)],
            "linewidth": 1.2,
            # Each method has its markers in places of its own, so lines that coincide all show.
            "marker": _MARKERS[index % len(_MARKERS)] if len(labels) > 1 else "",
            "markevery": (_SPACING * (order + 0.5) / len(labels), _SPACING),
            "markersize": 4.5,
            "markerfacecolor": "white",
        }
        for order, (label, index) in enumerate(indices.items())
    }


class Panels:
    def __init__(self, n_rows: int, n_columns: int, looks: Looks) -> None:
        self.looks = looks
        self._size = _WIDE if n_columns < 4 else _SIZE
        self._width = n_columns * self._size[0]
        labels = [style.plain(label) for label in looks]
        entry = 0.7 + _LEGEND_LETTER * max(map(len, labels), default=0)
        per_line = max(1, int(self._width / entry))
        n_lines = -(-len(labels) // per_line) if len(labels) > 1 else 0
        self._n_rows = n_rows
        self._height = n_rows * self._size[1] + n_lines * _LEGEND_LINE + 0.1
        self.figure = style.new_figure(self._width, self._height, layout=None)
        if n_lines:
            from matplotlib.lines import Line2D

            lines = [Line2D([], [], **look) for look in looks.values()]
            self.figure.legend(
                lines, labels, loc="upper center", ncols=per_line, frameon=False,
                fontsize=FONT + 1, handlelength=3, columnspacing=1.2, borderaxespad=0.1,
            )  # fmt: skip

    def add(self, row: int, column: int, title: Sequence[str], x_label: str, y_label: str) -> Axes:
        """The axes of one chart. `title` has a line or two of users' text."""
        width, height = self._size
        left, bottom = column * width + _LEFT, (self._n_rows - 1 - row) * height + _BOTTOM
        inner = (width - _LEFT - _RIGHT) / self._width, (height - _TOP - _BOTTOM) / self._height
        axes = self.figure.add_axes((left / self._width, bottom / self._height, *inner))
        lines = [style.plain(line, int(10 * width)) for line in title if line]
        # Given positions spare Matplotlib from measuring every tick label to find them.
        axes.set_title("\n".join(lines), fontsize=FONT + 1, y=1, pad=4)
        axes.set_xlabel(x_label, fontsize=FONT)
        axes.set_ylabel(y_label, fontsize=FONT)
        axes.xaxis.set_label_coords(0.5, -0.24 / (height - _TOP - _BOTTOM))
        axes.yaxis.set_label_coords(-0.52 / (width - _LEFT - _RIGHT), 0.5)
        axes.tick_params(labelsize=FONT - 1, length=0)
        axes.locator_params(nbins=4)
        style.tidy(axes)
        return axes


def say_empty(axes: Axes, reason: str) -> None:
    axes.text(0.5, 0.5, reason, ha="center", va="center", transform=axes.transAxes, fontsize=FONT)
    axes.set(xticks=[], yticks=[])
