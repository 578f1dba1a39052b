"""What every picture shares. Nothing here uses pyplot, or leaves Matplotlib's settings changed."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING

from numba_dnm._util.extras import require
from numba_dnm._util.types import JsonDict, PathLike
from numba_dnm._util.writing import atomic_open, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_matplotlib = require("matplotlib", "plot")
_Figure = require("matplotlib.figure", "plot").Figure

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#777777"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, BLACK, SKY, GREY)

FORMATS = ("png", "pdf", "svg")
_DPI, _PRINT_DPI = 130, 300
_MOST_PIXELS = 16_000  # along a side
_SAVING: dict[str, JsonDict] = {
    "png": {"pil_kwargs": {"compress_level": 2}},  # the usual 6 takes far longer for little
    "pdf": {"metadata": {"CreationDate": None}},  # same figure, same bytes
    "svg": {"metadata": {"Date": None}},
}


def new_figure(width: float, height: float, layout: str | None = "constrained") -> Figure:
    """An empty figure, in inches. With no `layout` the caller places the axes, which is quicker."""
    return _Figure((width, height), dpi=_DPI, facecolor="white", layout=layout or "none")


def plain(text: object, longest: int = 40) -> str:
    """Users' text as a label on one line, which Matplotlib neither reads as a formula nor hides."""
    line = printable(text)
    if len(line) > longest:
        line = f"{line[: longest // 2]}…{line[1 + longest // 2 - longest :]}"
    # A legend drops the labels that start with an underscore.
    return "\N{ZERO WIDTH SPACE}" * line.startswith("_") + line.replace("$", r"\$")


def tidy(axes: Axes) -> None:
    """Two spines and a faint grid."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    axes.grid(color="#E6E6E6", linewidth=0.6)


def format_of(path: PathLike) -> str:
    """The picture format that a file's name asks for. Call it early to refuse before any work."""
    kind = Path(path).suffix[1:].lower()
    if kind not in FORMATS:
        raise ValueError(f"cannot draw {path}: a picture's name must end in .png, .pdf or .svg")
    return kind


def save(figure: Figure, path: PathLike) -> bytes:
    """Write the figure whole or not at all, and give the file's content."""
    kind, buffer = format_of(path), io.BytesIO()
    dpi = min(_PRINT_DPI, _MOST_PIXELS / max(figure.get_size_inches()))
    with _matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
        figure.savefig(buffer, format=kind, dpi=dpi, **_SAVING[kind])
    with atomic_open(path) as file:
        file.write(buffer.getvalue())
    return buffer.getvalue()
