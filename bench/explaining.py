"""The time of `contributions` beside LightGBM's `pred_contrib`, for 10,000 rows of each real table.

Run `python -m bench.explaining`. Both models are at their defaults and use all the cores, and both
times include reading the frame. `--cpu` gives processor seconds, for a machine that is busy.
"""

import argparse
import time
import warnings
from collections.abc import Callable

import lightgbm
import numpy as np

import numba_dnm
from bench import real_tables
from bench.real_models import CONTENDERS, N_THREADS

N_ROWS = 10_000


def _seconds(job: Callable[[], object], clock: Callable[[], float], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


def compare(table: real_tables.RealTable, seed: int, clock: Callable[[], float]) -> list[float]:
    """Our seconds and LightGBM's."""
    train, for_trees = table.split(seed)[0], CONTENDERS["lightgbm"].prepare(table.X)
    X, y = table.X.iloc[train], table.y[train]
    ours = numba_dnm.fit(
        X, y, task="classification" if table.has_classes else "regression", random_state=seed
    )
    kind = lightgbm.LGBMClassifier if table.has_classes else lightgbm.LGBMRegressor
    theirs = kind(random_state=seed, n_jobs=N_THREADS, verbose=-1).fit(for_trees.iloc[train], y)
    rows = np.random.default_rng(seed).integers(len(table.y), size=N_ROWS)
    own_rows, their_rows = table.X.iloc[rows], for_trees.iloc[rows]
    return [
        _seconds(lambda: ours.contributions(own_rows), clock, 3),
        _seconds(lambda: theirs.predict(their_rows, pred_contrib=True), clock, 2),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=real_tables.SOURCES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cpu", action="store_true")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "X has")  # test rows bring new levels
    clock, ratios = time.process_time if args.cpu else time.perf_counter, []
    print("| table | ours, ms | LightGBM, ms | times as fast |\n|" + " --- |" * 4)
    for name in args.tables or real_tables.SOURCES:
        ours, theirs = compare(real_tables.load(name), args.seed, clock)
        ratios.append(theirs / ours)
        print(f"| {name} | {ours * 1e3:.0f} | {theirs * 1e3:.0f} | {ratios[-1]:.1f} |", flush=True)
    print(f"| median, and the least | | | {np.median(ratios):.1f}, {min(ratios):.1f} |")


if __name__ == "__main__":
    main()
