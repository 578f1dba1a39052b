"""The paper's Section 3: how a dendrite's output and gradient fall as its inputs grow."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from numba_dnm._util.types import Array
from numba_dnm.plots import style
from numba_dnm.plots.panels import FONT, Looks, Panels
from numba_dnm.plots.runs import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_POWERS = (0, -3, -10, -30, -100, -300, -1000, -3000, -10000)
_CHARTS = {
    "synapse_mean": ("Synapse, Eqs. 19–22 and 27", "mean output"),
    "synapse_variance": ("Synapse", "variance of the output"),
    "log10_mean_dendrite": ("Dendrite, Eqs. 23–26 and 32", "expected output"),
    "log10_typical_dendrite": ("Dendrite", "typical output"),
    "log10_mean_gradient": ("Gradient, Eq. 33", "expected |∂o/∂w|"),
    "log10_typical_gradient": ("Gradient", "typical |∂o/∂w|"),
}
_CAPTION = (
    "Section 3, for inputs that are uniform on [0, 1]. Lines come from quadrature and dots from "
    "the kernels. “Typical” is the geometric mean: the expected value rests on draws too rare for "
    "any sample to hold. The gradient's dots end where float64 does. The lower four scales are "
    "logarithmic in the exponent, and some lines lie on one another."
)


def _height(powers: ArrayLike) -> Array:
    """Powers of ten from 0 to -10,000 on one readable scale."""
    return np.asarray(np.arcsinh(np.asarray(powers, float) / 2))


def _mark_powers(axes: Axes) -> None:
    labels = ["10" + str(power).translate(_RAISED) if power else "1" for power in _POWERS]
    low = axes.get_ylim()[0]
    axes.set_yticks(_height(_POWERS), labels)
    axes.set_ylim(min(low, float(_height(-400))), None)
    for kind in (np.float32, np.float64):
        floor = float(_height(np.log10(np.finfo(kind).tiny)))
        axes.axhline(floor, color=style.GREY, linewidth=0.8)
        text = f"{kind.__name__} ends"
        axes.text(0.3, floor, text, fontsize=FONT - 1, va="bottom", color="#555555")


def vanishing_picture(theory: DataFrame, looks: Looks) -> Picture:
    """`theory` is the study's frame of that name."""
    looks = {init: {**look, "markevery": []} for init, look in looks.items()}  # dots are measured
    panels = Panels(3, 2, looks)
    for index, (name, (title, y_label)) in enumerate(_CHARTS.items()):
        axes = panels.add(*divmod(index, 2), [title], "inputs", y_label)
        scale = _height if name.startswith("log10") else np.asarray
        for init, rows in theory.groupby("init", sort=False):
            x, look = np.log10(rows["n_inputs"].to_numpy()), looks[init]
            axes.plot(x, scale(rows[name]), **look)
            if (measured := rows.get(f"measured_{name}")) is not None:
                axes.plot(
                    x, scale(measured), look["marker"] or "o", c=look["color"], ms=5, mfc="none"
                )
        axes.set_xticks(np.log10([2, 10, 100, 1000, 10000]), ["2", "10", "100", "1,000", "10,000"])
        if scale is _height:
            _mark_powers(axes)
    return Picture("vanishing", _CAPTION, panels.figure)
