"""What a study found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from numba_dnm._util.extras import require
from numba_dnm._util.types import JsonDict
from numba_dnm.initializers import INITIALIZERS
from numba_dnm.study import frames, ranking, theory
from numba_dnm.study.experiment import Cell
from numba_dnm.study.findings import findings
from numba_dnm.study.plan import Plan

if TYPE_CHECKING:
    from pandas import DataFrame

_RESULTS = ("wins", "ties", "losses")


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `run_study` returns. docs/paper.md lists the columns of its pandas DataFrames.

    Attributes
    ----------
    datasets, options : DataFrame
        The paper's Tables 2 and 3.
    summary : DataFrame
        Table 4: a row for each data set, condition and method.
    runs : DataFrame
        A row for each run.
    ranks : DataFrame
        Across the data sets: a row for each condition and method.
    theory : DataFrame
        Section 3: a row for each built-in initializer and number of inputs.
    skipped : mapping of str to str
        The data sets that could not be had, and why.
    findings : list of str
        The summary in words.
    """

    datasets: DataFrame
    options: DataFrame
    summary: DataFrame
    runs: DataFrame
    ranks: DataFrame
    theory: DataFrame
    skipped: Mapping[str, str]
    findings: list[str]
    plan: Plan

    @classmethod
    def of(cls, cells: Sequence[Cell], plan: Plan, skipped: Mapping[str, str]) -> Study:
        frame = require("pandas", "study").DataFrame
        summary = list(frames.summary_rows(cells))
        ranks = list(ranking.rank_rows(summary))
        counts = {"paper_rows": "Int64", "classes": "Int64"}
        return cls(
            frame(frames.dataset_rows(cells)).astype(counts),
            frame(frames.option_rows(cells), dtype=object),
            frame(summary),
            frame(frames.run_rows(cells)),
            frame(ranks, columns=ranking.COLUMNS).astype(dict.fromkeys(_RESULTS, "Int64")),
            frame(_theory_rows(cells, plan)),
            skipped,
            [*findings(summary, cells), *ranking.rank_findings(ranks), *_caveats(cells, plan)],
            plan,
        )

    def __repr__(self) -> str:
        names = ", ".join(self.datasets["dataset"])
        return f"<Study of {self.plan.varied} on {names}: see .summary, .runs and .findings>"


def _caveats(cells: Sequence[Cell], plan: Plan) -> list[str]:
    compared = (cell.tasks[0].options for cell in cells if cell.method.drawn)
    if plan.varied == "init" and any(o.preset == "tabular" and not o.n_dendrites for o in compared):
        return [
            "The tabular preset adds dendrites of its own as it trains, which hides much of what "
            "an initializer does. To see that, fix the number of dendrites or use the paper preset."
        ]
    return []


def _theory_rows(cells: Sequence[Cell], plan: Plan) -> list[JsonDict]:
    """Only a comparison of initializers has any. The user's own have no known distribution."""
    labels = dict.fromkeys(cell.method.label for cell in cells if plan.varied == "init")
    inits = [label for label in labels if label in INITIALIZERS]
    return theory.sweep(inits, cells[0].method.options(cells[0].study_set))
