"""The 20 classification sets and the regression sets, with the splits that benchmarks use."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import OneHotEncoder

from numba_dnm import datasets

Sets = dict[str, tuple[pd.DataFrame, Any]]


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="has classification/ and regression/, as CSV")
    parser.add_argument("--first-seed", type=int, default=0, help="of the splits")
    return parser


def _read(folder: Path, target: str) -> Sets:
    frames = {path.stem: pd.read_csv(path, na_values="?") for path in sorted(folder.glob("*.csv"))}
    return {name: (f.drop(columns=target), f[target].to_numpy()) for name, f in frames.items()}


def classification_sets(folder: Path) -> Sets:
    """The paper's four, then those in the folder, with the classes numbered from 0."""
    paper = {name: datasets.read(name) for name in datasets.NAMES}
    sets = {
        name: (pd.DataFrame(d.X, columns=d.feature_names), d.labels) for name, d in paper.items()
    }
    sets |= _read(folder / "classification", "class")
    return {name: (X, np.unique(y, return_inverse=True)[1]) for name, (X, y) in sets.items()}


def regression_sets(folder: Path) -> Sets:
    return {
        name: (X, y.astype(float))
        for name, (X, y) in _read(folder / "regression", "target").items()
    }


def splits(X: pd.DataFrame, y: Any, first_seed: int = 0) -> Iterator[list[Any]]:
    """X_train, X_test, y_train, y_test at 70/30; smaller sets get more splits."""
    n_rows, n_columns = X.shape
    count = 6 if n_rows < 700 and n_columns < 1000 else 3 if n_rows < 1500 else 1
    strata = y if y.dtype.kind == "i" else None
    for seed in range(first_seed, first_seed + count):
        yield train_test_split(X, y, test_size=0.3, stratify=strata, random_state=seed)


def for_peers(train: pd.DataFrame, test: pd.DataFrame) -> tuple[Any, Any]:
    """One-hot and median-filled arrays, fitted on the training rows."""
    numbers = list(train.select_dtypes("number"))
    text = [name for name in train if name not in set(numbers)]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    step = ColumnTransformer(
        [("n", SimpleImputer(strategy="median"), numbers), ("t", one_hot, text)]
    )
    return step.fit_transform(train), step.transform(test)
