"""Rules drawn as a neuron: a dendrite for each rule and a synapse for each condition.

Lengths are in inches from the soma's centre, so the figure grows and the text keeps its size.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from numba_dnm._util.extras import require
from numba_dnm._util.types import Array, PathLike
from numba_dnm.models import conditions, listing
from numba_dnm.models.rule_set import RuleSet
from numba_dnm.plots import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CONDITIONS = 600
_INK, _FAINT = "#1F2933", "#66717D"
_ROW, _TWIG_ROW = 0.72, 0.4  # between dendrites, and between the twigs of one
_TWIG_LENGTH = 5.0
_SOMA_RADIUS, _MARGIN = 0.58, 0.3
_LABEL_SIZE, _SMALL_SIZE = 10.5, 8.0
_INVERSE_TESTS = conditions.NEGATED


class _Synapse(NamedTuple):
    label: str
    room: float
    is_inverse: bool


class _Dendrite(NamedTuple):
    twigs: list[list[_Synapse]]  # a long dendrite forks, to stay on the page
    weight: str
    caption: str
    colour: str
    girth: float

    @property
    def height(self) -> float:
        return _ROW + _TWIG_ROW * (len(self.twigs) - 1)


def _width(text: str, size: float) -> float:
    font = require("matplotlib.font_manager", "plot").FontProperties(size=size)
    measure = require("matplotlib.textpath", "plot").text_to_path.get_text_width_height_descent
    return float(measure(text, font, False)[0]) / 72


def _dendrite(rules: RuleSet, index: int) -> _Dendrite:
    twigs: list[list[_Synapse]] = [[]]
    for condition in rules.conditions[index]:
        text = condition.text(rules.features).removesuffix("*")
        label = style.plain(text.replace(" <= ", " ≤ ").replace(" != ", " ≠ "), 52)
        room = _width(label, _LABEL_SIZE) + 0.26
        if twigs[-1] and room + sum(synapse.room for synapse in twigs[-1]) > _TWIG_LENGTH:
            twigs.append([])
        twigs[-1].append(_Synapse(label, room, condition.test in _INVERSE_TESTS))
    vote, points = rules.votes(index)[0]
    caption = f"rule {index + 1}"
    if rules.coverage is not None and rules.precision is not None:
        caption += f" · {listing.share_text(rules.coverage[index])} of rows"
        if rules.classes is not None and rules.coverage[index]:
            caption += f" · {listing.share_text(rules.precision[index])} right"
    if rules.target.n_classes > 2:
        caption = style.plain(listing.effect_text(rules, index), 64) + " · " + caption
    shade = vote if rules.target.n_classes > 2 else int(rules.points[0, index] > 0)
    girth = 0.045 + 0.1 * abs(points) / (np.abs(rules.points).max() or 1)
    weight = "AND" if rules.is_circuit else listing.amount_text(rules, points)
    return _Dendrite(twigs, weight, caption, style.PALETTE[shade % len(style.PALETTE)], girth)


def _sides(rules: RuleSet) -> list[list[int]]:
    """The rules to the left and to the right: by their sign, unless that leaves one side bare."""
    indices = list(range(len(rules)))
    if len(rules.points) == 1:
        sides = [[p for p in indices if (rules.points[0, p] > 0) == side] for side in (False, True)]
        if min(map(len, sides)) >= len(indices) / 5:
            return sides
    return [indices[: (len(indices) + 1) // 2], indices[(len(indices) + 1) // 2 :]]


def _bezier(*corners: tuple[float, float]) -> Array:
    t = np.linspace(0, 1, 40)[:, None]
    return np.hstack([(1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t**2, t**3]) @ corners


class _Canvas:
    """Draws, and keeps track of the room that it has used."""

    def __init__(self) -> None:
        self.figure = style.new_figure(1, 1, layout=None)
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()
        self.left = self.right = self.bottom = self.top = 0.0

    def cover(self, left: float, right: float, y: float) -> None:
        self.left, self.right = min(self.left, left), max(self.right, right)
        self.bottom, self.top = min(self.bottom, y), max(self.top, y)

    def text(
        self, x: float, y: float, text: str, size: float, lean: int = 0, **more: object
    ) -> None:
        """`lean` is -1 for text that ends at x, 0 for centred text and 1 for text that starts."""
        half = _width(text, size) / 2 * (1.15 if "weight" in more else 1)
        self.cover(x + (lean - 1) * half, x + (lean + 1) * half, y)
        align = ("right", "center", "left")[lean + 1]
        label = self.axes.text(x, y, text, size=size, ha=align, va="center", color=_INK)
        label.set(**more)

    def limb(self, path: Array, girths: Array, colour: str) -> None:
        """A band along a path, with a width at each point."""
        along = np.gradient(path, axis=0)
        across = along[:, ::-1] * (1, -1) * (girths / 2 / np.hypot(*along.T))[:, None]
        outline = np.vstack([path + across, (path - across)[::-1]])
        self.axes.fill(*outline.T, color=colour, linewidth=0, zorder=1)
        self.cover(path[:, 0].min(), path[:, 0].max(), path[-1, 1])

    def dot(self, x: float, y: float, radius: float, face: str, edge: str) -> None:
        circle = require("matplotlib.patches", "plot").Circle
        self.axes.add_artist(circle((x, y), radius, fc=face, ec=edge, linewidth=1.8, zorder=2))

    def synapse(self, x: float, y: float, colour: str, is_inverse: bool) -> None:
        self.dot(x, y, 0.098, "white", "none")
        self.dot(x, y, 0.066, "white" if is_inverse else colour, colour)

    def fit(self) -> None:
        left, right = self.left - _MARGIN, self.right + _MARGIN
        bottom, top = self.bottom - _MARGIN, self.top + _MARGIN
        self.axes.set(xlim=(left, right), ylim=(bottom, top))
        self.figure.set_size_inches(right - left, top - bottom)


def _draw_dendrite(canvas: _Canvas, dendrite: _Dendrite, side: int, y: float, reach: float) -> None:
    """`y` is that of the lowest twig; `reach` is half the height of the whole tree."""
    colour, girth = dendrite.colour, dendrite.girth
    angle = 1.15 * y / max(reach, 1.2)
    knee = 1.05 + 0.2 * reach + 0.5 * np.cos(angle)
    heading = np.array([np.cos(angle), np.sin(angle)])
    root, bend = 0.8 * _SOMA_RADIUS * heading, (_SOMA_RADIUS + 0.25 + 0.3 * abs(y)) * heading
    trunk = _bezier(tuple(root), tuple(bend), (0.3 * bend[0] + 0.45 * knee, y), (knee, y))
    flare = 0.16 * np.exp(-np.hypot(*(trunk - root).T) / 0.22)
    canvas.limb(trunk * (side, 1), girth + flare, colour)
    pill = {"boxstyle": "round,pad=0.32,rounding_size=0.8", "fc": colour, "ec": "white", "lw": 1.5}
    canvas.text(side * knee, y, dendrite.weight, 9.5, color="white", weight="bold", bbox=pill)
    start = knee + _width(dendrite.weight, 9.5) / 2 + 0.14 + 0.25 * (len(dendrite.twigs) > 1)
    canvas.text(side * (start + 0.1), y - 0.19, dendrite.caption, _SMALL_SIZE, side, color=_FAINT)
    for number, twig in enumerate(reversed(dendrite.twigs)):
        level = y + _TWIG_ROW * number
        rooms = np.array([synapse.room for synapse in twig])
        tip = start + rooms.sum() - 0.1
        fork = _bezier((knee, y), (knee + 0.3, y), (start - 0.35, level), (start, level))
        path = np.vstack([fork, np.linspace((start, level), (tip, level), 40)[1:]])
        taper = np.interp(path[:, 0], (knee, tip), (girth / len(dendrite.twigs) ** 0.5, 0.012))
        canvas.limb(path * (side, 1), taper, colour)
        for synapse, end in zip(twig[::side], rooms[::side].cumsum(), strict=True):
            x = side * (start + end - synapse.room / 2)
            canvas.synapse(x, level, colour, synapse.is_inverse)
            canvas.text(x, level + 0.195, synapse.label, _LABEL_SIZE)


def _draw_soma(canvas: _Canvas, rules: RuleSet) -> None:
    end = min(canvas.bottom, -_SOMA_RADIUS - 0.3) - 0.25
    axon = np.linspace((0, -0.8 * _SOMA_RADIUS), (0, end + 0.15), 60)
    canvas.limb(axon, 0.06 + 0.3 * np.exp((axon[:, 1] - axon[0, 1]) / 0.22), _INK)
    canvas.axes.fill((-0.1, 0.1, 0), (end + 0.18, end + 0.18, end), color=_INK, linewidth=0)
    canvas.dot(0, 0, _SOMA_RADIUS, _INK, "white")
    canvas.cover(0, 0, _SOMA_RADIUS)
    sign = "OR" if rules.is_circuit else "Σ"
    canvas.text(0, 0.08, sign, 24, color="white")
    canvas.text(0, -0.26, "soma", 9, color="#C9D1D9")
    verdict = listing.verdict_text(rules)
    canvas.text(0, end - 0.22, style.plain(verdict, 110), 11.5, weight="bold")
    if not rules.is_circuit or not len(rules):
        start = f"Start with {listing.effect_text(rules, None)}."
        line = f"{style.plain(start, 100)} A dendrite adds its weight where all its synapses hold."
        canvas.text(0, end - 0.48, line, 9.5, color=_FAINT)


def _draw_key(canvas: _Canvas, rules: RuleSet) -> None:
    """The title and scores above, and what the colours and dots mean below."""
    lines = listing.score_lines(rules)
    y = canvas.top + 0.42
    for line in reversed(lines):
        canvas.text(0, y, line, 9.5, color=_FAINT)
        y += 0.22
    canvas.text(0, y + 0.08, listing.size_text(rules), 14, weight="bold")
    names = {0: "lowers", 1: "raises"}
    if rules.target.n_classes == 2:
        labels = (1 - rules.target.positive, rules.target.positive)
        names = {shade: f"for {listing.label_text(rules, c)}" for shade, c in enumerate(labels)}
    if rules.target.n_classes > 2 or rules.is_circuit:
        names = {}
    entries = [(style.plain(name), style.PALETTE[shade], None) for shade, name in names.items()]
    dots = [("direct synapse", _FAINT, False), ("inverse synapse", _FAINT, True)]
    rooms = [_width(entry[0], 9.5) + 0.65 for entry in (*entries, *dots)]
    x, y = -sum(rooms) / 2 + 0.25, canvas.bottom - 0.36
    for (name, colour, is_inverse), room in zip((*entries, *dots), rooms, strict=True):
        if is_inverse is None:
            canvas.limb(np.array([(x - 0.14, y), (x + 0.1, y)]), np.full(2, 0.09), colour)
        else:
            canvas.synapse(x, y, colour, is_inverse)
        canvas.text(x + 0.17, y, name, 9.5, 1)
        x += room


def draw(rules: RuleSet, path: PathLike | None) -> "Figure":
    """The figure, which is also saved if there is a path."""
    if rules.n_conditions > MOST_CONDITIONS:
        raise ValueError(
            f"a picture holds up to {MOST_CONDITIONS} conditions, and these rules have "
            f"{rules.n_conditions}: make rules with fewer"
        )
    canvas = _Canvas()
    sides = [[_dendrite(rules, index) for index in indices] for indices in _sides(rules)]
    tallest = max(sum(dendrite.height for dendrite in side) for side in sides)
    for sign, dendrites in zip((-1, 1), sides, strict=True):
        height = sum(dendrite.height for dendrite in dendrites)
        slack = min((tallest - height) / max(len(dendrites), 1), _ROW / 2)
        y = (height + slack * len(dendrites) + _ROW + slack) / 2
        for dendrite in dendrites:
            y -= dendrite.height + slack
            _draw_dendrite(canvas, dendrite, sign, y, tallest / 2)
    _draw_soma(canvas, rules)
    _draw_key(canvas, rules)
    canvas.fit()
    if path is not None:
        style.save(canvas.figure, path)
    return canvas.figure
