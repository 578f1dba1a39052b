"""The report's tables of scores and of tests, from a study's DataFrames."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from numba_dnm.evaluation import metrics
from numba_dnm.evaluation.significance import LEVEL
from numba_dnm.study.frames import Row
from numba_dnm.study.ranking import LEAST_PAIRS
from numba_dnm.study.results import Study
from numba_dnm.study.sheet import PAPER_ROW, Best, Sheet, number_text, spread_text, unrepeated

if TYPE_CHECKING:
    from pandas import DataFrame

_TESTS = {"t": "t", "p": "p", "paired_p": "paired p", "wilcoxon_p": "Wilcoxon p"}
_COUNTS = ("revived", "failed", "diverged", "evaluations")


def _p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else number_text(p)


def _score_cells(rows: Sequence[Row], column: str) -> list[str]:
    """One data set's cells. Those that show the best mean are bold."""
    texts = [spread_text(row, column) for row in rows]
    sign = -1 if column.partition("_")[2] in metrics.LOWER_IS_BETTER else 1
    means = [row[column] for row in rows if not math.isnan(row.get(column, math.nan))]
    if len(means) < 2:
        return texts
    best = number_text(max(means, key=lambda mean: sign * mean))
    return [Best(text) if text.partition("±")[0] == best else text for text in texts]


def _cells(rows: Sequence[Row], column: str) -> list[str]:
    values = [row.get(column, math.nan) for row in rows]
    if column in _COUNTS:
        return [f"{value:,.0f}" for value in values]
    if column in _TESTS:
        return [number_text(value, 2) if column == "t" else _p_text(value) for value in values]
    return _score_cells(rows, column)


def _table_4_rows(rows: Sequence[Row], columns: Sequence[str]) -> Iterator[list[str]]:
    """Those of one data set."""
    for row, *cells in zip(rows, *(_cells(rows, column) for column in columns), strict=True):
        yield [row["dataset"], row["method"], *cells]
        if not math.isnan(row.get("paper_test_accuracy", math.nan)):
            yield [row["dataset"], PAPER_ROW, *(spread_text(row, f"paper_{c}", 2) for c in columns)]


def _table_4_note(frame: DataFrame) -> str:
    baseline, metric = frame["method"].iloc[0], "R²" if "test_r2" in frame else "accuracy"
    note = (
        "Mean ± sample sd, with each data set's best mean in bold. t and p are Student's "
        f"two-sample, two-sided test of test {metric} against {baseline}, as in the paper; t is "
        f"positive where {baseline} is better, and 0 or ∞ where the scores have no variance. The "
        "paired t-test and Wilcoxon's signed-rank test take the differences run by run. Runs share "
        "rows, so all three find differences too readily, and none is corrected for the number of "
        "comparisons."
    )
    if "paper_test_accuracy" in frame:
        note += f" A row named “{PAPER_ROW}” has the paper's printed figures for the row above."
    return note


def _named(stem: str, title: str, parts: Sequence[str]) -> tuple[str, str]:
    parts = list(filter(None, parts))
    return "-".join([stem, *parts]).replace(" ", "-"), ", ".join([title, *parts])


def tables_4(study: Study) -> Iterator[Sheet]:
    """One for each condition, and for each task if the data sets differ in that."""
    tasks = study.summary["dataset"].map(study.datasets.set_index("dataset")["task"])
    for (condition, task), group in study.summary.groupby(["condition", tasks], sort=False):
        frame, classes = group.dropna(axis="columns", how="all"), task == "classification"
        names = metrics.PAPER_METRICS if classes else metrics.REGRESSION_METRICS
        test, train, areas = (
            {f"{side}_{name}": f"{side} {metrics.TITLES[name]}" for name in chosen}
            for side, chosen in (
                ("test", names),
                ("train", names),
                ("test", ("roc_auc", "pr_auc") * classes),
            )
        )
        counts = {name: name for name in _COUNTS if frame[name].any()}
        blocks = [test, _TESTS | counts, areas, train]
        columns = {name: title for block in blocks for name, title in block.items()}
        rows = [
            line
            for _, own in frame.groupby("dataset", sort=False)
            for line in _table_4_rows(own.to_dict("records"), list(columns))
        ]
        yield Sheet(
            *_named("table4", "Table 4. Scores", [condition, task * (tasks.nunique() > 1)]),
            _table_4_note(frame),
            ["data set", "method", *columns.values()],
            unrepeated(rows),
            frame,
            breaks=list(itertools.accumulate(map(len, blocks[:-1]), initial=2)),
        )


def _ranks_note(first: Row, n_runs: int) -> str:
    note = (
        f"Wins, ties and losses are those of {first['method']} against each method: the data sets "
        f"on which Wilcoxon's test of the runs has p < {LEVEL} in its favour, no such p, or one "
        "against it."
    )
    if n_runs < LEAST_PAIRS:
        note += f" That takes at least {LEAST_PAIRS} runs, so all are ties here."
    if first["datasets"] > 1:
        note += (
            " Ranks are by mean test accuracy or R², and 1 is the best. Wilcoxon's p is here that "
            f"of the data sets' means, and needs {LEAST_PAIRS} of them to fall below {LEVEL}. z "
            "compares mean ranks, and its p has Holm's correction."
        )
    if not math.isnan(first["friedman_p"]):
        statistic, p = first["friedman_chi2"], first["friedman_p"]
        note += f" Friedman's test gives χ² = {statistic:.2f} and p = {p:.2g}."
    return note


def rank_tables(study: Study) -> Iterator[Sheet]:
    """One for each condition."""
    for condition, frame in study.ranks.groupby("condition", sort=False):
        records, best = frame.to_dict("records"), frame["mean_rank"].min()
        header = ["method", "win / tie / loss", "mean rank", "Wilcoxon p", "z", "Holm's p"]
        rows = [
            [
                row["method"],
                "{wins} / {ties} / {losses}".format(**row) if number else "",
                (Best if row["mean_rank"] == best else str)(number_text(row["mean_rank"], 2)),
                *(_p_text(row["wilcoxon_p"]), number_text(row["z"], 2), _p_text(row["holm_p"])),
            ]
            for number, row in enumerate(records)
        ]
        width = len(header) if records[0]["datasets"] > 1 else 3
        note, shown = _ranks_note(records[0], study.plan.runs), [row[:width] for row in rows]
        yield Sheet(*_named("ranks", "Ranks", [condition]), note, header[:width], shown, frame, 1)
