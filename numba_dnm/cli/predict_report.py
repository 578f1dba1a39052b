"""What `predict` has to say besides its predictions: scores, and rows that deserve a look."""

from collections import Counter

import numpy as np

from numba_dnm._util.types import Array, JsonDict
from numba_dnm._util.writing import counted, printable
from numba_dnm.cli.output import figure, format_table
from numba_dnm.evaluation import metrics
from numba_dnm.evaluation.runs import score_baseline
from numba_dnm.inputs.problem import Data
from numba_dnm.inputs.tables import Table
from numba_dnm.inputs.unknowns import find_unknowns
from numba_dnm.models.predictor import Predictor

MOST_SCORED = 3_000_000  # truths and outputs held at once; beyond that a random share is scored


class Tally:
    """Takes in chunks of rows, in memory that does not grow past a bound."""

    def __init__(self, model: Predictor) -> None:
        self.model, self.n_rows = model, 0
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        self.scored: list[Array] = []  # rows of a truth and its outputs
        self.share, self.n_labelled = 1.0, 0
        self.rng = np.random.default_rng(0)

    def _count(self, what: str, rows: Array, shown: str = "") -> None:
        if len(rows):
            self.counts[what] += len(rows)
            self.examples.setdefault(what, f"row {rows[0]}{shown}")

    def add(self, table: Table, rows: Array, outputs: Array, truth: Array | None) -> None:
        self.n_rows += len(rows)
        features = self.model.features_in_use
        self._count(
            "predicted with no value that the model uses", rows[np.isnan(table.values).all(axis=1)]
        )
        for unknown in find_unknowns(features, table):
            self._count(unknown.what, rows[unknown.rows], f": {unknown.example}")
        if truth is not None:
            what = "no number" if self.model.classes is None else "no class of the model"
            self._count(f"not scored, as the target is {what}", rows[np.isinf(truth)])
            self._hold(np.column_stack([truth, outputs])[np.isfinite(truth)])

    def _hold(self, scored: Array) -> None:
        self.n_labelled += len(scored)
        self.scored.append(scored[self.rng.random(len(scored)) < self.share])
        if sum(part.size for part in self.scored) > MOST_SCORED:
            self.share /= 2
            self.scored = [part[self.rng.random(len(part)) < 0.5] for part in self.scored]

    def result(self) -> JsonDict:
        """As JSON values."""
        notes = [
            f"{counted(count, 'row')} {what} ({'first, ' * (count > 1)}{self.examples[what]})"
            for what, count in self.counts.items()
        ]
        result = {"rows": self.n_rows, "labelled_rows": self.n_labelled, "notes": notes}
        if not self.n_labelled:
            return result | {"scored_rows": 0, "scores": None, "baseline": None}
        target, scored = self.model.target, np.concatenate(self.scored)
        truth, outputs = scored[:, 0], scored[:, 1]
        if target.classes is not None:
            truth, outputs = truth.astype(np.int64), scored[:, 1:]
        everyone = np.arange(len(truth))
        data = Data(Table(scored[:, :0]), target, truth)
        return result | {
            "scored_rows": len(truth),
            "scores": metrics.score(target, truth, outputs),
            "baseline": score_baseline(data, everyone, everyone),
        }


def render(result: JsonDict) -> str:
    lines = list(map(printable, result["notes"]))
    if scores := result["scores"]:
        n_scored, n_labelled = result["scored_rows"], result["labelled_rows"]
        which = f"a random {n_scored} of the" if n_scored < n_labelled else "the"
        lines.append(f"scores on {which} {counted(n_labelled, 'row')} with a target")
        rows = [
            [metrics.TITLES[name], figure(value), figure(result["baseline"][name])]
            for name, value in scores.items()
        ]
        baseline = "mean" if "r2" in scores else "majority class"
        lines.append(format_table([["", "model", baseline], *rows]))
    if result["out"]:
        lines.append(printable(f"Wrote {counted(result['rows'], 'row')} to {result['out']}."))
    return "\n".join(lines)
