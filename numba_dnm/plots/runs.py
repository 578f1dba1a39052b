"""Every figure of a set of runs: for the study, and for `train --plot`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from numba_dnm._util.types import PathLike
from numba_dnm.evaluation.peers import PeerOutcome
from numba_dnm.evaluation.runs import Outcome, Task
from numba_dnm.inputs.problem import Data
from numba_dnm.plots import confusion, curves, style
from numba_dnm.plots.panels import Looks, looks_of
from numba_dnm.plots.series import Results, Series

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BANDS = "The mean over the runs, with its 95% confidence band (Student's t)."
_EVALUATIONS = " An epoch of Adam or SGD counts as one evaluation, though it also takes gradients."
_AVERAGED = (
    "on the test rows, averaged over the runs; with many classes, over each against the rest"
)


class Picture(NamedTuple):
    name: str  # of its files
    caption: str
    figure: Figure

    def save(self, folder: Path) -> bytes:
        """Write it as PNG and PDF, and give the PNG."""
        style.save(self.figure, folder / f"{self.name}.pdf")
        return style.save(self.figure, folder / f"{self.name}.png")


def series_of(
    label: str, data: Data, tasks: Sequence[Task], outcomes: Sequence[Outcome | PeerOutcome]
) -> Series:
    return Series(label, data.target, outcomes, [data.truth[task.test] for task in tasks])


def _has_classes(results: Results, name: str) -> bool:
    return any(s.target.n_classes for methods in results[name].values() for s in methods)


def pictures(results: Results, looks: Looks) -> Iterator[Picture]:
    """One at a time, in the paper's order."""
    series = [
        s for conditions in results.values() for methods in conditions.values() for s in methods
    ]
    has_neurons = any(each.neurons for each in series)
    if has_neurons:
        counted = _EVALUATIONS * any(each.by_evaluation for each in series)
        caption = f"Training loss, each method's own. {_BANDS}{counted}"
        yield Picture("loss", caption, curves.loss_figure(results, looks))
    classes = {name: results[name] for name in results if _has_classes(results, name)}
    for number, (name, conditions) in enumerate(results.items() if has_neurons else (), 1):
        score, stem = ("accuracy", "accuracy") if name in classes else ("R²", "r2")
        if len(results) > 1:  # the number keeps names apart that differ only in odd characters
            stem += f"-{number}-" + re.sub(r"[^a-z0-9]+", "-", PurePath(name).stem.lower())[:30]
        figure = curves.score_figure(name, conditions, score, looks)
        yield Picture(stem, f"Training and test {score} on {name}. {_BANDS}", figure)
    if classes:
        caption = "Confusion matrices of the test rows, summed over the runs and shaded by row."
        yield Picture("confusion", caption, confusion.confusion_figure(classes))
        roc, pr = curves.ranking_figures(classes, looks)
        yield Picture("roc", f"ROC curves {_AVERAGED}.", roc)
        yield Picture("pr", f"Precision-recall curves {_AVERAGED}.", pr)
    if numbers := {name: results[name] for name in results if name not in classes}:
        caption = "Predictions against true values, on the first run's test rows."
        yield Picture("predictions", caption, curves.prediction_figure(numbers, looks))


def plot_runs(
    folder: PathLike, name: str, data: Data, tasks: Sequence[Task], outcomes: Sequence[Outcome]
) -> None:
    """Draw the runs of one setting into `folder`, as PNG and PDF. Tasks need `curves=True`."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    results = {PurePath(name).name: {"": [series_of("", data, tasks, outcomes)]}}
    for picture in pictures(results, looks_of([""])):
        picture.save(Path(folder))
