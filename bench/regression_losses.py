"""The absolute, quantile and Poisson losses beside LightGBM's, on the real regression tables.

Run `python -m bench.regression_losses`. Each model is scored on the test rows by the loss that it
was trained with, so a ratio below 1 is better than LightGBM.
"""

import argparse
import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from sklearn import metrics

import numba_dnm
from bench import real_tables
from bench.real_models import CONTENDERS, N_THREADS


class Objective(NamedTuple):
    ours: dict[str, Any]
    theirs: dict[str, Any]
    measure: Callable[[Any, Any], float]


def _quantile(share: float) -> Objective:
    pinball = functools.partial(metrics.mean_pinball_loss, alpha=share)
    ours = {"loss": "quantile", "quantile": share}
    return Objective(ours, {"objective": "quantile", "alpha": share}, pinball)


OBJECTIVES = {
    "absolute": Objective({"loss": "absolute"}, {"objective": "l1"}, metrics.mean_absolute_error),
    "quantile 0.1": _quantile(0.1),
    "quantile 0.9": _quantile(0.9),
    "poisson": Objective(
        {"loss": "poisson"}, {"objective": "poisson"}, metrics.mean_poisson_deviance
    ),
}


def compare(table: real_tables.RealTable, objective: Objective, seed: int) -> tuple[float, float]:
    """Our loss over LightGBM's, and the share of test rows that are at most our prediction."""
    (train, test), X, y = table.split(seed), table.X, table.y
    ours = numba_dnm.fit(X.iloc[train], y[train], random_state=seed, **objective.ours)
    for_trees = CONTENDERS["lightgbm"].prepare(X)
    theirs = lightgbm.LGBMRegressor(random_state=seed, n_jobs=N_THREADS, verbose=-1)
    theirs.set_params(**objective.theirs).fit(for_trees.iloc[train], y[train])
    predicted = ours.predict(X.iloc[test])
    their_loss = objective.measure(y[test], theirs.predict(for_trees.iloc[test]))
    return objective.measure(y[test], predicted) / their_loss, float(np.mean(y[test] <= predicted))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=real_tables.REGRESSIONS)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "X has")  # test rows bring new levels
    ratios: dict[str, list[float]] = {name: [] for name in OBJECTIVES}
    print("| table |", " | ".join(OBJECTIVES), "|\n|" + " --- |" * (1 + len(OBJECTIVES)))
    for table_name in args.tables or real_tables.REGRESSIONS:
        table, cells = real_tables.load(table_name), []
        for name, objective in OBJECTIVES.items():
            if name == "poisson" and table.y.min() < 0:
                cells.append("")
                continue
            ratio, below = compare(table, objective, args.seed)
            ratios[name].append(ratio)
            cells.append(f"{ratio:.3f}" + f" ({below:.0%} below)" * ("quantile" in name))
        print(f"| {table_name} |", " | ".join(cells), "|", flush=True)
    medians = (f"{np.median(each):.3f}" if each else "" for each in ratios.values())
    print("| median |", " | ".join(medians), "|")


if __name__ == "__main__":
    main()
