"""How the default model's time, memory and score grow with the table, and how fast it predicts."""

import functools
import tracemalloc
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier

from bench.timing import best_times, timed
from numba_dnm import DNMClassifier
from numba_dnm.cli.output import format_table

SHAPES = [(10_000, 50), (100_000, 50), (1_000_000, 50), (1000, 1000), (1000, 10_000)]
_TEST_ROWS = 5000


def make_table(n_rows: int, n_columns: int, seed: int) -> tuple[Any, Any]:
    """Noisy labels from curves, products and steps in the first ten columns."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    a = X[:, :10].T
    signal = np.sin(2 * a[0]) + a[1] * a[2] + (a[3] > 0.5) * a[4] + np.abs(a[5]) - 0.8 + a[6]
    return X, signal + 0.5 * a[7] * a[8] * a[9] + rng.normal(0, 0.3, n_rows) > 0


def growth() -> None:
    rows = [["rows × columns", "seconds", "HGB's", "memory / X", "accuracy", "HGB's"]]
    DNMClassifier().fit(*make_table(5000, 50, 0))  # compiles
    for shape in SHAPES:
        table, test = make_table(*shape, 0), make_table(_TEST_ROWS, shape[1], 1)
        models = DNMClassifier(random_state=0), HistGradientBoostingClassifier(random_state=0)
        times = [f"{timed(functools.partial(model.fit, *table))[0]:.2f}" for model in models]
        tracemalloc.start()
        models[0].fit(*table)
        memory = f"{tracemalloc.get_traced_memory()[1] / table[0].nbytes:.2f}"
        tracemalloc.stop()
        scores = [f"{model.score(*test):.3f}" for model in models]
        rows.append(["{:,} × {:,}".format(*shape), *times, memory, *scores])
    print(format_table(rows))


def prediction() -> None:
    rows = [["training rows × columns", "rows", "µs a row", "LightGBM's", "ratio"]]
    for shape in [(500, 10), (20_000, 50), (2000, 500)]:
        table = make_table(*shape, 0)
        models: list[Any] = [DNMClassifier(random_state=0), LGBMClassifier(verbose=-1)]
        for model in models:
            model.fit(*table)
        for n_rows in (1, 100_000):
            X = make_table(n_rows, shape[1], 1)[0].astype(float)
            jobs = {n: functools.partial(model.predict_proba, X) for n, model in enumerate(models)}
            own, peer = (1e6 * seconds / n_rows for seconds in best_times(jobs).values())
            figures = f"{own:.2f}", f"{peer:.2f}", f"{peer / own:.1f}×"
            rows.append(["{:,} × {:,}".format(*shape), f"{n_rows:,}", *figures])
    print(format_table(rows))


if __name__ == "__main__":
    prediction()
    growth()
