"""Rules of 32 conditions on the 22 real tables, beside other small models of that size.

The error is the RMSE, or the share of wrong classes: the peers' probabilities are not calibrated.
RuleFit takes two classes only, so with more it fits each on a share of the budget.
"""

import argparse
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imodels import FIGSClassifier, FIGSRegressor, RuleFitRegressor
from sklearn.tree import DecisionTreeRegressor

import numba_dnm
from bench import real_tables
from numba_dnm.cli.output import format_table, note

SIZE = 32
_MOST_LEVELS = 32  # one-hot columns for each category


def numbers(X: pd.DataFrame, train: Any) -> Any:
    """For the peers: one-hot categories, medians for gaps, and dates with their calendar parts."""
    columns = []
    for _, cells in X.items():
        if cells.dtype.kind == "M":
            columns += [
                (cells - cells.min()).dt.days,
                cells.dt.day_of_week,
                cells.dt.day_of_year,
                cells.dt.hour,
            ]
        elif cells.dtype.kind in "bif":
            columns.append(cells.astype(float))
        else:
            columns += [
                cells == level for level in cells.iloc[train].value_counts().index[:_MOST_LEVELS]
            ]
    table = pd.concat(columns, axis=1, ignore_index=True).astype(float)
    return table.fillna(table.iloc[train].median()).fillna(0).to_numpy()


def rule_fit(X: Any, wanted: Any, new: Any, seed: int) -> Any:
    """Its rules have two conditions on average, and it is given no linear terms."""
    n_rules, outputs = max(SIZE // 2 // wanted.shape[1], 1), []
    for column in wanted.T:
        scale = column.std()
        peer = RuleFitRegressor(
            max_rules=n_rules, include_linear=False, cv=False, random_state=seed
        )
        outputs.append(scale * peer.fit(X, column / scale).predict(new))
    return np.column_stack(outputs)


def measure(name: str, seed: int, methods: list[str]) -> dict[str, float]:
    table = real_tables.load(name)
    train, test = table.split(seed)
    y = np.unique(table.y, return_inverse=True)[1] if table.has_classes else table.y
    X, new, plain = table.X.iloc[train], table.X.iloc[test], numbers(table.X, train)
    model = numba_dnm.fit(
        X, y[train], task="classification" if table.has_classes else "regression", random_state=seed
    )
    n_classes = model.target.n_classes
    wanted = np.eye(n_classes)[y[train]][:, int(n_classes == 2) :] if n_classes else y[train, None]

    def decided(outputs: Any) -> Any:
        if not n_classes:
            return outputs.ravel()
        return outputs.argmax(axis=1) if outputs.shape[1] > 1 else outputs[:, 0] > 0.5

    tree = DecisionTreeRegressor(max_leaf_nodes=SIZE + 1, random_state=seed)
    figs = (FIGSClassifier if n_classes else FIGSRegressor)(max_rules=SIZE, random_state=seed)
    predictions: dict[str, Callable[[], Any]] = {
        "model": lambda: model.predict(new),
        "rules": lambda: model.to_rules(X, y[train], SIZE).predict(new),
        "distilled tree": lambda: decided(
            tree.fit(plain[train], model.outputs(X)).predict(plain[test])
        ),
        "FIGS": lambda: figs.fit(plain[train], y[train]).predict(plain[test]).ravel(),
        "RuleFit": lambda: decided(rule_fit(plain[train], wanted, plain[test], seed)),
    }
    errors = {method: predictions[method]() - y[test] for method in methods}
    return {
        m: float(np.mean(e != 0) if n_classes else np.sqrt(np.mean(e**2)))
        for m, e in errors.items()
    }


def main() -> None:
    methods = ["model", "rules", "distilled tree", "FIGS", "RuleFit"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the split")
    parser.add_argument("--tables", nargs="+", default=list(real_tables.SOURCES))
    parser.add_argument("--methods", nargs="+", default=methods, choices=methods)
    parser.add_argument("--results", type=Path, help="JSON that keeps the other methods' errors")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    kept = json.loads(args.results.read_text()) if args.results and args.results.exists() else {}
    for name in args.tables:
        kept[name] = kept.get(name, {}) | measure(name, args.seed, args.methods)
        note(f"{name}: {kept[name]}")
        if args.results:
            args.results.write_text(json.dumps(kept))
    errors = pd.DataFrame(kept).T
    print(format_table([["error", *errors], *errors.map("{:.4g}".format).itertuples()]), end="\n\n")
    rows = [["rules' error over", "geo. mean", "median", "worst", "wins"]]
    for method in errors.drop(columns="rules"):
        ratios = (errors.rules / errors[method]).dropna()
        figures = (
            f"{r:.3f}" for r in (np.exp(np.log(ratios).mean()), ratios.median(), ratios.max())
        )
        rows.append([method, *figures, f"{(ratios < 1).sum()} of {len(ratios)}"])
    print(format_table(rows))


if __name__ == "__main__":
    main()
