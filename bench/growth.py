"""How the default model's time and peak memory grow with rows, columns, classes and levels.

Each fit has a process of its own. The memory is read from /proc, so this needs Linux.
"""

import argparse
import functools
import math
import multiprocessing
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import numba_dnm
from bench.scaling import make_table
from bench.timing import timed
from numba_dnm.cli.output import format_table

_TEST_ROWS = 5000


def _rows(size: int, n_extra: int) -> tuple[Any, Any]:
    return make_table(size + n_extra, 50, 0)


def _columns(size: int, n_extra: int) -> tuple[Any, Any]:
    return make_table(1000 + n_extra, size, 0)


def _classes(size: int, n_extra: int) -> tuple[Any, Any]:
    """10,000 rows of 20 columns, scattered round a centre for each class."""
    rng, y = np.random.default_rng(0), np.arange(10_000 + n_extra) % size
    return rng.normal(size=(size, 20))[y] + rng.normal(size=(len(y), 20)), y


def _text_columns(n_rows: int, n_columns: int, n_levels: int) -> tuple[Any, Any]:
    """Each level of the first five columns has an effect of its own."""
    rng, names = np.random.default_rng(0), np.array([f"level {n}" for n in range(n_levels)], object)
    codes = rng.integers(n_levels, size=(n_columns, n_rows))
    signal = sum(rng.normal(size=n_levels)[column] for column in codes[:5])
    X = pd.DataFrame({f"c{n}": names[column] for n, column in enumerate(codes)})
    return X, signal + rng.normal(0, 0.5, n_rows) > 0


def _levels(size: int, n_extra: int) -> tuple[Any, Any]:
    return _text_columns(500_000 + n_extra, 2, size)


def _text(size: int, n_extra: int) -> tuple[Any, Any]:
    return _text_columns(50_000 + n_extra, size, 100)


AXES: dict[str, tuple[Callable[[int, int], tuple[Any, Any]], list[int]]] = {
    "rows": (_rows, [100_000, 300_000, 1_000_000]),
    "columns": (_columns, [1000, 3000, 10_000]),
    "classes": (_classes, [10, 100, 1000]),
    "levels": (_levels, [100, 3000, 100_000]),
    "text": (_text, [100]),  # columns of 100 levels, on 50,000 rows
}


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(axis: str, size: int) -> tuple[float, float, float]:
    """The fit's seconds, its peak megabytes beyond the table's own, and its test accuracy."""
    warnings.simplefilter("ignore")
    X, y = AXES[axis][0](size, _TEST_ROWS)
    fit = functools.partial(numba_dnm.fit, task="classification", random_state=0)
    fit(*make_table(5000, 10, 0))  # loads the kernels
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = _megabytes("VmRSS")
    seconds, model = timed(lambda: fit(X[:-_TEST_ROWS], y[:-_TEST_ROWS]))
    peak = _megabytes("VmHWM") - before
    return seconds, peak, float(np.mean(model.predict(X[-_TEST_ROWS:]) == y[-_TEST_ROWS:]))


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.growth", description=__doc__)
    parser.add_argument("--axes", nargs="+", choices=list(AXES), default=list(AXES))
    parser.add_argument("--sizes", type=int, nargs="+", help="in place of each axis's own")
    args = parser.parse_args()
    for axis in args.axes:
        sizes = args.sizes or AXES[axis][1]
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            results = [pool.apply(measure, (axis, size)) for size in sizes]
        rows = [[axis, "seconds", "peak MB", "accuracy"]]
        for size, (seconds, peak, accuracy) in zip(sizes, results, strict=True):
            rows.append([f"{size:,}", f"{seconds:.2f}", f"{peak:.0f}", f"{accuracy:.3f}"])
        if len(sizes) > 1:
            growth = (max(results[-1][n], 1e-3) / max(results[0][n], 1e-3) for n in (0, 1))
            powers = (f"{math.log(ratio, sizes[-1] / sizes[0]):.2f}" for ratio in growth)
            rows.append(["power (1 is linear)", *powers, ""])
        print(format_table(rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
