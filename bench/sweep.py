"""Easy problems with known answers, judged by the worst default fit over several seeds.

Run `python -m bench.sweep`. It exits with status 1 if any fit misses its bar.

A fit's error is measured on fresh rows against the noise-free answer. For amounts it is the mean
squared error as a share of the target's variance; for classes, the share of rows put in the wrong
class, with both classes counting alike; for noise, how far the probabilities stray from a half.
"""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

import numba_dnm
from numba_dnm._util.types import Array

SIZES = (30, 100, 300, 1000, 10_000, 100_000)
_N_COLUMNS, _N_FRESH = 4, 5000


class Case(NamedTuple):
    answer: Callable[[Array], Array]
    bars: tuple[float, ...]  # the largest error allowed at each of SIZES


def _rare_cause(X: Array) -> Array:
    return np.asarray(X[:, -1] > 0)


CASES = {
    "line": Case(lambda X: 2 * X[:, 0], (0.2, 0.05, 0.02, 0.01, 0.003, 0.002)),
    "plane": Case(lambda X: X[:, :3] @ [1, -2, 0.5], (0.25, 0.06, 0.02, 0.01, 0.003, 0.002)),
    "step": Case(lambda X: X[:, 0] > 0.3, (0.2, 0.08, 0.04, 0.02, 0.01, 0.005)),
    "xor": Case(lambda X: X[:, 0] * X[:, 1] > 0, (0.55, 0.2, 0.08, 0.04, 0.02, 0.01)),
    "rare cause": Case(_rare_cause, (0.02,) * len(SIZES)),
    "noise": Case(lambda X: np.full(len(X), 0.5), (0.3, 0.2, 0.1, 0.05, 0.02, 0.01)),
}


def _rows(n_rows: int, n_rare: int, rng: np.random.Generator) -> Array:
    """Uniform columns, and a last one that is 1 in `n_rare` rows and 0 in the others."""
    return np.c_[rng.uniform(-1, 1, (n_rows, _N_COLUMNS)), rng.permutation(n_rows) < n_rare]


def error(name: str, n_rows: int, seed: int) -> float:
    """The error of one default fit."""
    rng = np.random.default_rng([seed, n_rows])
    X = _rows(n_rows, max(6, n_rows // 2000), rng)
    fresh = _rows(_N_FRESH, _N_FRESH // 50, rng)
    y, answer = CASES[name].answer(X), CASES[name].answer(fresh)
    if name == "noise":
        model = numba_dnm.fit(X, rng.random(n_rows) < y, random_state=seed)
        return float(np.abs(model.predict_proba(fresh)[:, 1] - answer).mean())
    if y.dtype == bool:
        wrong = numba_dnm.fit(X, y, random_state=seed).predict(fresh) != answer
        return float(wrong[answer].mean() + wrong[~answer].mean()) / 2
    model = numba_dnm.fit(X, y + 0.1 * rng.normal(size=n_rows), random_state=seed)
    return float(np.mean((model.predict(fresh) - answer) ** 2) / answer.var())


def sweep(sizes: Iterable[int], seeds: range) -> Iterator[tuple[str, int, float, float]]:
    """Each case's name, number of rows, worst error and bar."""
    for n_rows in sizes:
        for name, case in CASES.items():
            worst = float(np.max([error(name, n_rows, seed) for seed in seeds]))
            yield name, n_rows, worst, case.bars[SIZES.index(n_rows)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--seeds", type=int, default=5, help="how many (default: %(default)s)")
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    seeds, n_failed = range(args.first_seed, args.first_seed + args.seeds), 0
    print(f"{'case':<12}{'rows':>8}{'worst':>9}{'bar':>8}")
    for name, n_rows, worst, bar in sweep(args.rows, seeds):
        n_failed += not worst <= bar
        verdict = "" if worst <= bar else "  FAILS"
        print(f"{name:<12}{n_rows:>8}{worst:>9.4f}{bar:>8}{verdict}", flush=True)
    sys.exit(n_failed > 0)


if __name__ == "__main__":
    main()
