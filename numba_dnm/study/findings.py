"""A study's results in words. Every sentence follows from the runs' figures."""

import itertools
import math
from collections.abc import Iterator, Sequence

from numba_dnm.evaluation.metrics import TITLES
from numba_dnm.evaluation.runs import reviving_helped
from numba_dnm.evaluation.significance import LEVEL
from numba_dnm.study.experiment import Cell
from numba_dnm.study.frames import Row
from numba_dnm.study.plan import CONDITIONS


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _names(rows: Sequence[Row]) -> str:
    return _listed([row["method"] for row in rows])


def _counted(rows: Sequence[Row], column: str) -> str:
    """Such as `he (4 of 10) and xavier (3 of 10)`."""
    if all(row[column] == row["runs"] for row in rows):
        return f"every run of {_names(rows)}"
    return "runs of " + _listed([f"{r['method']} ({r[column]} of {r['runs']})" for r in rows])


def _sentences(rows: Sequence[Row]) -> Iterator[str]:
    baseline, *others = rows
    name, metric = baseline["method"], "accuracy" if "test_accuracy" in baseline else "r2"
    if not math.isnan(score := baseline[f"test_{metric}"]):
        paper = baseline.get("paper_test_accuracy")
        beside = f", where the paper has {paper:.2f}" if paper else ""
        yield f"{name} has a test {TITLES[metric]} of {score:.3f}{beside}."
    tested = [row for row in others if not math.isnan(row["p"])]
    differing = [row for row in tested if row["p"] < LEVEL]
    if worse := [row for row in differing if row["t"] > 0]:
        yield f"It beats {_names(worse)} (p < {LEVEL})."
    if better := [row for row in differing if row["t"] < 0]:
        yield f"It loses to {_names(better)} (p < {LEVEL})."
    if tested and not differing:
        yield "No method differs significantly from it."
    if failed := [row for row in rows if row["failed"]]:
        yield f"Training failed to learn in {_counted(failed, 'failed')}."
    if diverged := [row for row in rows if row["diverged"]]:
        yield f"Training diverged in {_counted(diverged, 'diverged')}, which the means leave out."
    if revived := [row for row in rows if row["revived"]]:
        yield f"Reviving acted in {_counted(revived, 'revived')}."


def findings(summary: Sequence[Row], cells: Sequence[Cell]) -> list[str]:
    """A paragraph for each data set and condition."""
    paragraphs = []
    for key, group in itertools.groupby(summary, lambda row: (row["dataset"], row["condition"])):
        paragraphs.append(f"{', '.join(filter(None, key))}: {' '.join(_sentences(list(group)))}")
    return paragraphs + _reviving_findings(cells)


def _reviving_findings(cells: Sequence[Cell]) -> list[str]:
    """Reviving is credited only where the same runs score significantly less without it."""
    acted = [cell for cell in cells if any(model.revived for model in cell.neurons)]
    plain = {
        (c.study_set.name, c.method.label): c for c in cells if c.condition == CONDITIONS[False]
    }
    if not acted:
        is_compared = len({cell.condition for cell in cells}) > 1
        return ["Reviving never acted, so allowing it changed nothing."] if is_compared else []
    methods: dict[str, list[str]] = {}
    for cell in acted if plain else ():
        name, label = cell.study_set.name, cell.method.label
        if reviving_helped(cell.outcomes, plain[name, label].outcomes):
            methods.setdefault(name, []).append(label)
    helped = [f"{name} ({', '.join(labels)})" for name, labels in methods.items()]
    if not plain:
        verdict = "This study has no table without it, so it does not show what that changed."
    elif helped:
        verdict = (
            f"It raised the test score on {_listed(helped)} (p < {LEVEL}): that gain is owed to "
            "reviving, not to the initializer."
        )
    else:
        verdict = "It raised no test score significantly."
    return [
        "Reviving is not in the paper. Where it acted it rescaled the weights and reopened the "
        f"dendrites. {verdict}"
    ]
