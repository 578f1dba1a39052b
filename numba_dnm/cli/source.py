"""Rows ready for a command, with what it should tell the user about them."""

from dataclasses import dataclass, field

import numpy as np

from numba_dnm._util.types import JsonDict
from numba_dnm._util.writing import printable
from numba_dnm.inputs.column_types import DATE, PLAIN
from numba_dnm.inputs.problem import Data
from numba_dnm.inputs.splits import Split
from numba_dnm.inputs.tables import Table
from numba_dnm.options import Options

_KINDS = ("numeric", "categorical", "date")


@dataclass(frozen=True)
class Source:
    name: str
    data: Data
    options: Options  # the user's, over the preset that suits this kind of source
    split: Split | None = None  # with a test file, whose rows come last in `data`
    left_out: dict[str, str] = field(default_factory=dict)  # what, and why
    notes: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # which no output may overwrite

    @property
    def training_data(self) -> Data:
        """All the rows but those of a test file."""
        return self.data if self.split is None else self.data.take(self.split[0])

    def summary(self) -> JsonDict:
        """As JSON values."""
        data = self.training_data
        target, names = data.target, list(data.table.names or ())
        used = [(_kind(data.table, c), n) for c, n in enumerate(names) if n not in self.left_out]
        summary = {
            "name": self.name,
            "rows": len(data),
            "target": target.name,
            "task": target.task,
            **{kind: [name for own, name in used if own == kind] for kind in _KINDS},
            "left_out": self.left_out,
            "notes": self.notes,
        }
        if target.classes is not None:
            labels = [str(label) for label in target.classes.tolist()]
            counts = np.bincount(data.truth, minlength=len(labels)).tolist()
            summary["classes"] = dict(zip(labels, counts, strict=True))
            summary["positive"] = labels[target.positive] if len(labels) == 2 else None
        return summary

    def describe(self) -> str:
        """A few lines for a person."""
        summary = self.summary()
        lines = [
            f"{self.name}: {summary['rows']} rows, target {summary['target']}, {summary['task']}"
        ]
        if "classes" in summary:
            counts = _listed([f"{label} {n}" for label, n in summary["classes"].items()])
            positive = summary["positive"]
            lines.append(f"classes: {counts}" + f"; positive: {positive}" * (positive is not None))
        for kind in _KINDS:
            if summary[kind]:
                lines.append(f"{kind} columns ({len(summary[kind])}): {_listed(summary[kind])}")
        if self.left_out:
            reasons = [f"{what} ({why})" for what, why in self.left_out.items()]
            lines.append(f"left out: {_listed(reasons, 300)}")
        return "\n".join(map(printable, lines + self.notes))


def _kind(table: Table, column: int) -> str:
    if column in table.levels:
        return "categorical"
    return "date" if table.types.get(column, PLAIN).kind == DATE else "numeric"


def _listed(items: list[str], width: int = 70) -> str:
    lengths = np.cumsum([len(item) + 2 for item in items])
    n_shown = max(1, int(np.searchsorted(lengths, width)))
    return ", ".join(items[:n_shown]) + ", ..." * (n_shown < len(items))
