"""Methods across the data sets: mean ranks, wins, ties and losses, and their tests."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from numba_dnm.evaluation import ranks
from numba_dnm.evaluation.significance import LEVEL
from numba_dnm.study.frames import Row

LEAST_PAIRS = 6  # with fewer, Wilcoxon's two-sided test cannot reach the 5% level
COLUMNS = (
    *("condition", "method", "datasets", "mean_rank", "wins", "ties", "losses"),
    *("wilcoxon_w", "wilcoxon_p", "z", "holm_p", "friedman_chi2", "friedman_p"),
    "critical_difference",
)


def rank_rows(summary: Sequence[Row]) -> Iterator[Row]:
    """For each condition and each method that ran on every data set; the baseline first."""
    for condition in dict.fromkeys(row["condition"] for row in summary):
        by_method: dict[str, list[Row]] = {}
        for row in (row for row in summary if row["condition"] == condition):
            by_method.setdefault(row["method"], []).append(row)
        n_sets = len(next(iter(by_method.values())))
        methods = {name: rows for name, rows in by_method.items() if len(rows) == n_sets}
        if len(methods) < 2:
            continue
        scores = np.array([list(map(_headline, rows)) for rows in methods.values()]).T
        test = ranks.friedman(scores)
        for index, (name, rows) in enumerate(methods.items()):
            against = [math.nan] * 7
            if index:
                results = Counter(row["baseline_result"] for row in rows)
                pairwise = ranks.wilcoxon(scores[:, 0], scores[:, index])[:2]
                post_hoc = test.z[index - 1], test.holm_p[index - 1]
                against = [results["win"], results["tie"], results["loss"], *pairwise, *post_hoc]
            overall = test.statistic, test.p, test.critical_difference
            values = condition, name, n_sets, test.mean_ranks[index], *against, *overall
            yield dict(zip(COLUMNS, values, strict=True))


def _headline(row: Row) -> float:
    return float(row["test_accuracy"] if "test_accuracy" in row else row["test_r2"])


def rank_findings(rows: Sequence[Row]) -> Iterator[str]:
    """A paragraph for each condition in which Friedman's test applies."""
    for condition in dict.fromkeys(r["condition"] for r in rows if not math.isnan(r["friedman_p"])):
        table = [row for row in rows if row["condition"] == condition]
        baseline, best = table[0], min(row["mean_rank"] for row in table)
        leaders = " and ".join(row["method"] for row in table if row["mean_rank"] == best)
        heading = ", ".join(filter(None, [f"Across {baseline['datasets']} data sets", condition]))
        text = f"{heading}: the best mean rank is {best:.2f}, for {leaders}. "
        p = f"(p = {baseline['friedman_p']:.2g})"
        if not baseline["friedman_p"] < LEVEL:
            yield f"{text}Friedman's test finds no difference among the methods {p}."
            continue
        verdicts = [
            f"{'above' if row['z'] > 0 else 'below'} {row['method']}"
            for row in table[1:]
            if row["holm_p"] < LEVEL
        ]
        ranking = f"ranks {', '.join(verdicts)}" if verdicts else "differs from none"
        yield (
            f"{text}Friedman's test finds that the methods differ {p}. With Holm's correction, "
            f"{baseline['method']} {ranking}."
        )
