"""Pictures, which need the `plot` extra."""

from numba_dnm.plots import style
from numba_dnm.plots.runs import plot_runs

__all__ = ["plot_runs", "style"]
