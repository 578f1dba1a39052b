"""What the preprocessing guesses cost, on generated tables that are meant to mislead them.

Run `python -m bench.guesses`. It exits with status 1 if a default fit is more than `MAX_GAP` behind
the same fit with every guess turned off.

The error is the test mean squared error over the target's variance, which for two classes is the
relative Brier score: 0 is perfect, and 1 is the constant prediction.
"""

import argparse
import itertools
import sys
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

import numba_dnm
from numba_dnm._util.types import Array

MAX_GAP = 0.1
TEST_ROW_COUNT = 1000

type Columns = tuple[dict[str, Array], Array]  # the columns by name, and their effect on the target


class GeneratedTable(NamedTuple):
    X_train: pd.DataFrame
    y_train: Array
    X_test: pd.DataFrame
    y_test: Array


def _sample_levels(rng: Generator, levels: list[str], row_count: int) -> tuple[Array, Array]:
    """Return random `levels`, and a standard normal effect for each that is its own."""
    codes = rng.integers(len(levels), size=row_count)
    return np.array(levels)[codes], rng.normal(size=len(levels))[codes]


def _generate_entities(rng: Generator, row_count: int, *, is_named: bool = True) -> Columns:
    """Entities with 4 to 30 training rows each, and up to four attributes."""
    entity_count = max(10, (row_count - TEST_ROW_COUNT) // int(rng.choice([4, 8, 15, 30])))
    codes = rng.integers(entity_count, size=row_count)
    attributes = rng.uniform(1, 100, (int(rng.integers(1, 5)), entity_count)).round(2)
    columns = {"product": np.array([f"item{code}x" for code in codes]) if is_named else codes}
    columns |= {f"attribute_{index}": values[codes] for index, values in enumerate(attributes)}
    return columns, (rng.normal(size=entity_count) + attributes[0] / 60)[codes]


def _generate_numbered_entities(rng: Generator, row_count: int) -> Columns:
    return _generate_entities(rng, row_count, is_named=False)


def _generate_rare_entities(rng: Generator, row_count: int) -> Columns:
    """Customers with 1 to 3 training rows each, so that the column resembles an id."""
    customer_count = (row_count - TEST_ROW_COUNT) // int(rng.integers(1, 4))
    names = [f"C-{index}" for index in range(customer_count)]
    customers, effects = _sample_levels(rng, names, row_count)
    return {"customer_id": customers}, effects


def _generate_codes(rng: Generator, row_count: int) -> Columns:
    """Codes that are mostly digits, with a few letters or with leading zeros."""
    numbers = rng.choice(900, int(rng.integers(8, 40)), replace=False)
    if rng.random() < 0.5:
        levels = [*map(str, numbers + 100), "V45", "E880"]
    else:
        levels = [f"{number:05}" for number in numbers]
    codes, effects = _sample_levels(rng, levels, row_count)
    return {"diagnosis": codes}, effects


def _generate_counter(rng: Generator, row_count: int) -> Columns:
    """A column that numbers the rows under an id's name, and has a trend, a wave or no effect."""
    counter = rng.permutation(row_count) + 1
    position = counter / row_count
    effects = (3.5 * position, 1.4 * np.sin(9 * position), 0 * position)[rng.integers(3)]
    return {str(rng.choice(["cycle_number", "id", "sample", "row_id"])): counter}, effects


def _generate_distinct_spellings(rng: Generator, row_count: int) -> Columns:
    """Levels that differ only in case, and each have their own effect."""
    levels = [a + b for a in ("aa", "Aa", "AA") for b in ("bb", "Bb", "BB")]
    genotypes, effects = _sample_levels(rng, levels[: rng.integers(2, 10)], row_count)
    return {"genotype": genotypes}, effects


def _generate_aliases(rng: Generator, row_count: int) -> Columns:
    """Levels of which some rows have another case or a trailing space, with the same effect."""
    answers, effects = _sample_levels(rng, ["Yes", "No", "Maybe", "Later"], row_count)
    spellings = [answers, np.char.lower(answers), np.char.upper(answers), np.char.add(answers, " ")]
    choices = rng.choice(4, row_count, p=[0.85, 0.05, 0.05, 0.05])
    return {"answer": np.choose(choices, spellings)}, effects


FAMILIES: dict[str, Callable[[Generator, int], Columns]] = {
    "named entities": _generate_entities,
    "numbered entities": _generate_numbered_entities,
    "rare entities": _generate_rare_entities,
    "codes": _generate_codes,
    "counter": _generate_counter,
    "distinct spellings": _generate_distinct_spellings,
    "aliases": _generate_aliases,
}
_DUPLICATED_FAMILIES = (_generate_entities, _generate_numbered_entities)


def generate_table(family: str, row_count: int, seed: int) -> GeneratedTable:
    """Generate `row_count` training rows of a family. Odd seeds give two classes."""
    rng = np.random.default_rng([seed, row_count, list(FAMILIES).index(family)])
    total_count = row_count + TEST_ROW_COUNT
    columns, y = FAMILIES[family](rng, total_count)
    if FAMILIES[family] in _DUPLICATED_FAMILIES:  # equal rows, mostly with equal targets
        y = y + rng.choice([0, 0, 0.3]) * rng.normal(size=total_count)
    else:
        columns["x"] = rng.normal(size=total_count)
        y = y + 0.5 * columns["x"] + 0.3 * rng.normal(size=total_count)
    X, y = pd.DataFrame(columns), y > np.median(y) if seed % 2 else y
    return GeneratedTable(X[:row_count], y[:row_count], X[row_count:], y[row_count:])


def declare_types(table: GeneratedTable) -> GeneratedTable:
    """Return `table` with text columns as declared categories, and names that suggest nothing."""
    X = pd.concat([table.X_train, table.X_test])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X = X.set_axis([f"feature_{index}" for index in range(X.shape[1])], axis=1)
    return table._replace(X_train=X[: len(table.y_train)], X_test=X[len(table.y_train) :])


def _compute_error(table: GeneratedTable, outputs: Array) -> float:
    predictions = outputs[:, 1] if outputs.ndim == 2 else outputs
    return float(np.mean((predictions - table.y_test) ** 2) / table.y_test.var())


def compute_default_error(table: GeneratedTable, seed: int, groups: Array | None = None) -> float:
    """Return the test error of `fit` with default options."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        model = numba_dnm.fit(
            table.X_train, table.y_train, groups=groups, random_state=seed, n_jobs=1
        )
        return _compute_error(table, model.outputs(table.X_test, n_jobs=1))


def compute_declared_error(table: GeneratedTable, seed: int) -> float:
    """Return the test error with every guess off. Duplicates get a group each, so none merge."""
    groups = np.arange(len(table.y_train)) if table.X_train.duplicated().any() else None
    return compute_default_error(declare_types(table), seed, groups)


def compute_lightgbm_error(table: GeneratedTable, seed: int) -> float:
    """Return the test error of LightGBM at its defaults, with the declared types."""
    import lightgbm

    X_train, y_train, X_test, _ = declare_types(table)
    objective = "binary" if y_train.dtype == bool else "regression"
    parameters = {"objective": objective, "seed": seed, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(parameters, lightgbm.Dataset(X_train, y_train))
    return _compute_error(table, np.asarray(booster.predict(X_test)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 1000, 3000])
    parser.add_argument("--seeds", type=int, default=8, help="how many (default: %(default)s)")
    parser.add_argument("--first-seed", type=int, default=100)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    cases, worst_gap = list(itertools.product(args.rows, seeds)), -np.inf
    computers = compute_default_error, compute_declared_error, compute_lightgbm_error
    print("family: mean error by default, declared, LightGBM; worst gap to declared, to LightGBM")
    for family in FAMILIES:
        tables = [(generate_table(family, row_count, seed), seed) for row_count, seed in cases]
        errors = np.array([[compute(*pair) for compute in computers] for pair in tables])
        gaps = errors[:, :1] - errors[:, 1:]
        row_count, seed = cases[gaps[:, 0].argmax()]
        values = "".join(f"{value:8.3f}" for value in (*errors.mean(axis=0), *gaps.max(axis=0)))
        print(f"{family:<20}{values}  (worst at {row_count} rows, seed {seed})", flush=True)
        worst_gap = max(worst_gap, gaps[:, 0].max())
    sys.exit(int(worst_gap > MAX_GAP))


if __name__ == "__main__":
    main()
