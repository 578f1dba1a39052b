"""Test accuracy of rules against their size, beside a decision tree and FIGS of the same size.

Size is the number of conditions, which for a tree is the number of splits.
"""

from typing import Any

import numpy as np
from imodels import FIGSClassifier
from sklearn.tree import DecisionTreeClassifier

import numba_dnm
from bench import public_sets
from bench.timing import timed
from numba_dnm.cli.output import format_table
from numba_dnm.plots import style

METHODS = ("rules", "decision tree", "FIGS")
MAIN_SIZE = 32


def measure(split: list[Any], sizes: list[int]) -> dict[Any, float]:
    """One split's test accuracies by method and size, with the model's and the two times."""
    X, X_test, y, y_test = split
    seconds, model = timed(lambda: numba_dnm.fit(X, y, random_state=0))
    result: dict[Any, float] = {"fit": seconds, "model": np.mean(model.predict(X_test) == y_test)}
    plain, plain_test = public_sets.for_peers(X, X_test)
    for size in sizes:
        seconds, rules = timed(lambda size=size: model.to_rules(X, y, size))  # type: ignore[misc]
        result["seconds", size] = seconds
        tree = DecisionTreeClassifier(max_leaf_nodes=size + 1, random_state=0).fit(plain, y)
        np.random.seed(0)  # FIGS breaks its ties with the global generator
        figs = FIGSClassifier(max_rules=size, random_state=0).fit(plain, y)
        predictions = rules.predict(X_test), tree.predict(plain_test), figs.predict(plain_test)
        for method, predicted in zip(METHODS, predictions, strict=True):
            result[method, size] = np.mean(predicted == y_test)
    return result


def mean_of(results: list[dict[Any, float]]) -> dict[Any, float]:
    return {key: float(np.mean([result[key] for result in results])) for key in results[0]}


def cells(name: str, result: dict[Any, float]) -> list[str]:
    accuracies = (result["model"], *(result[method, MAIN_SIZE] for method in METHODS))
    fit, rules = result["fit"], result["seconds", MAIN_SIZE]
    times = f"{1000 * fit:.0f}", f"{1000 * rules:.0f}", f"{rules / fit:.2f}"
    return [name, *(f"{accuracy:.3f}" for accuracy in accuracies), *times]


def plot(mean: dict[Any, float], sizes: list[int], n_sets: int, path: str) -> None:
    figure = style.new_figure(6, 3.8)
    axes = figure.subplots()
    axes.axhline(mean["model"], color=style.GREY, linestyle="--", label="full model")
    for method, colour in zip(METHODS, style.PALETTE, strict=False):
        axes.plot(sizes, [mean[method, s] for s in sizes], "o-", color=colour, label=method)
    axes.set_xscale("log", base=2)
    axes.set_xticks(sizes, map(str, sizes))
    axes.set(xlabel="conditions, at most", ylabel=f"mean test accuracy on {n_sets} sets")
    axes.legend(frameon=False, loc="lower right")
    style.tidy(axes)
    style.save(figure, path)


def main() -> None:
    parser = public_sets.make_parser(__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[4, 8, 16, 64], help="besides 32")
    parser.add_argument("--plot", metavar="FILE", help="draw accuracy against size there")
    args = parser.parse_args()
    sizes, sets = sorted({*args.sizes, MAIN_SIZE}), public_sets.classification_sets(args.folder)
    measure(next(public_sets.splits(*sets["vertebral"])), [4])  # loads the kernels
    results = {
        name: mean_of([measure(s, sizes) for s in public_sets.splits(X, y, args.first_seed)])
        for name, (X, y) in sets.items()
    }
    mean = mean_of(list(results.values()))
    header = [f"{MAIN_SIZE} conditions", "model", *METHODS, "fit, ms", "rules, ms", "rules / fit"]
    print(format_table([header, *(cells(*item) for item in (results | {"mean": mean}).items())]))
    by_size = [[size, *(f"{mean[method, size]:.3f}" for method in METHODS)] for size in sizes]
    print("\n" + format_table([["conditions", *METHODS], *by_size]))
    if args.plot:
        plot(mean, sizes, len(sets), args.plot)


if __name__ == "__main__":
    main()
