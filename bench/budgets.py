"""Accuracy against flash on an ATmega328P: exports in whole numbers beside emlearn's models.

Every candidate is linked by avr-gcc, and the trees and ours are timed under simavr. At each budget,
each kind of model takes its best candidate on validation rows, and is scored on test rows.
"""

import argparse
import contextlib
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import numba_dnm
from bench import boards, public_sets, real_tables
from numba_dnm import datasets
from numba_dnm.cli.output import format_table, note
from numba_dnm.export import c_text, describe
from numba_dnm.export.known_rows import known_rows
from numba_dnm.export.whole_form import whole_form
from numba_dnm.plots import style

TABLES = ("ionosphere", "vertebral", "mlc_churn", "hpc_data", "email", "credit_data")
BUDGETS = (1024, 4096, 16_384)
OURS, PEERS = "numba_dnm", ("tree", "forest", "MLP")
_FORESTS = [(3, 8), (5, 8), (5, 24), (10, 16), (5, 128), (10, 64), (20, 32), (40, 16)]
_TIMED_ROWS = 16
# The same core with more memory, since emlearn's MLP keeps its weights in RAM.
_ROOMY = boards.AVR._replace(flags=["-mmcu=atmega1284p"])


class Candidate(NamedTuple):
    kind: str
    size: str
    predictions: Any  # for the validation rows, then the test rows
    header: str  # defines CALL(x)
    rows: Any  # as it takes them


def ours(
    X: pd.DataFrame, y: Any, new: pd.DataFrame, seed: int, folder: Path
) -> Iterator[Candidate]:
    model = numba_dnm.fit(X, y, random_state=seed)
    found: dict[str, Any] = {
        f"{n} conditions": model.to_rules(X, y, n) for n in (4, 8, 16, 32, 48, 96)
    }
    for n in (50, 200, 1000):
        found[f"{n} synapses"] = numba_dnm.fit(X, y, max_synapses=n, random_state=seed)
    for size, predictor in found.items():
        predictor.export(folder / "m.h", precision="int")
        blueprint, values = describe(predictor, "int"), predictor.features.read(new).values
        known = known_rows(predictor, blueprint, whole_form(blueprint), values)
        header = '#include "m.h"\n#define CALL(x) m_predict(x)\n'
        yield Candidate(OURS, size, known.results, header, blueprint.precision.reals(known.values))


def peers(
    X: pd.DataFrame, y: Any, new: pd.DataFrame, seed: int, folder: Path
) -> Iterator[Candidate]:
    """Their one-hot coding, filling and scaling cost them no flash."""
    with np.errstate():  # importing it makes NumPy raise on every underflow
        import emlearn

    for header in Path(emlearn.includedir).glob("*.h"):
        shutil.copy(header, folder)
    plain, plain_new = public_sets.for_peers(X, new)
    scaler = MinMaxScaler((0, 30_000), clip=True).fit(plain)
    whole, whole_new = (scaler.transform(part).astype(np.int16) for part in (plain, plain_new))

    def candidate(kind: str, size: object, estimator: Any, rows: Any, **options: str) -> Candidate:
        with contextlib.chdir(folder):  # emlearn builds in tmp/ under the working directory
            code = emlearn.convert(estimator, **options).save(name="peer")
        call = f"\n#define CALL(x) peer_predict(x, {rows.shape[1]})\n"
        return Candidate(kind, str(size), estimator.predict(rows), code + call, rows)

    for n in (4, 8, 16, 32, 48, 128):
        tree = DecisionTreeClassifier(max_leaf_nodes=n, random_state=seed).fit(whole, y)
        yield candidate("tree", n, tree, whole_new, method="inline", dtype="int16_t")
    for n_trees, n in _FORESTS:
        forest = RandomForestClassifier(
            n_trees, max_leaf_nodes=n, max_features=0.4, random_state=seed
        )
        found = candidate(
            "forest",
            (n_trees, n),
            forest.fit(whole, y),
            whole_new,
            method="inline",
            dtype="int16_t",
        )
        votes = np.array([tree.predict(whole_new) for tree in forest.estimators_], int).T
        # emlearn's C counts votes, where scikit-learn averages probabilities.
        yield found._replace(predictions=np.array([np.bincount(row).argmax() for row in votes]))
    standard = StandardScaler().fit(plain)
    for n in (4, 16, 48):
        mlp = MLPClassifier((n,), learning_rate_init=0.005, max_iter=100, random_state=seed)
        rows = standard.transform(plain_new).astype(np.float32)
        yield candidate("MLP", n, mlp.fit(standard.transform(plain), y), rows, method="loadable")


def cost(candidate: Candidate, folder: Path) -> tuple[float, float]:
    """Bytes of flash, and mean cycles for a row."""
    rows = candidate.rows[:_TIMED_ROWS]
    c_type, start = c_text.type_of(rows), f"#include <stdint.h>\n{candidate.header}"
    job = f"int32_t job(int row) {{ return CALL((const {c_type} *)row); }}\n"
    flash = boards.link(_ROOMY, start + job, folder).flash
    if candidate.kind == "MLP" or flash > BUDGETS[-1]:
        return flash, np.nan
    # Even calls only fetch a row, and odd ones predict it too.
    timed = f"""{start}#include <avr/pgmspace.h>\n{c_text.table("rows", rows, "PROGMEM ")}
        static {c_type} x[{rows.shape[1]}];
        int32_t job(int row) {{
            memcpy_P(x, rows[row >> 1], sizeof x);
            return row & 1 ? CALL(x) : 0;
        }}"""
    boards.link(boards.AVR, timed, folder, 2 * len(rows))
    results, cycles = boards.simulate(boards.AVR, folder)
    if candidate.kind == OURS and results[1::2] != list(candidate.predictions[: len(rows)]):
        raise RuntimeError(f"{candidate.size} predicts otherwise on the board")
    return flash, float(np.mean(np.subtract(cycles[1::2], cycles[::2])))


def measure(name: str, seed: int, folder: Path) -> Iterator[dict[str, Any]]:
    if name in datasets.NAMES:
        X, y = pd.DataFrame(datasets.read(name).X).add_prefix("x"), datasets.read(name).labels
    else:
        X, y, _ = real_tables.load(name)
        X = X.select_dtypes(exclude="datetime")
    y = np.unique(y, return_inverse=True)[1]
    X, new, y, truth = train_test_split(X, y, test_size=0.5, stratify=y, random_state=seed)
    n_valid = 2 * len(truth) // 5
    for candidates in (peers, ours):
        for candidate in candidates(X, y, new, seed, folder):
            hits = candidate.predictions == truth
            flash, cycles = cost(candidate, folder)
            scores = {"valid": hits[:n_valid].mean(), "test": hits[n_valid:].mean()}
            about = {"table": name, "seed": seed, "kind": candidate.kind, "size": candidate.size}
            yield about | scores | {"flash": flash, "cycles": cycles}


def chosen(records: pd.DataFrame, budget: float) -> pd.DataFrame:
    """For each table, seed and kind, the candidate that fits and is best on the validation rows."""
    fitting = records[records.flash <= budget].sort_values(
        ["valid", "flash"], ascending=[False, True]
    )
    return fitting.drop_duplicates(["table", "seed", "kind"])


def accuracies(records: pd.DataFrame, budget: float) -> pd.DataFrame:
    table = (
        chosen(records, budget).pivot_table("test", "table", "kind").reindex(columns=[OURS, *PEERS])
    )
    return table.assign(**{"best peer": table[list(PEERS)].max(axis=1)})


def beside_forests(records: pd.DataFrame) -> str:
    """For each table, the smallest of ours whose mean test accuracy reaches the best forest's."""
    means = records.groupby(["table", "kind", "size"])[["valid", "test", "flash", "cycles"]].mean()
    rows = [["", "forest: accuracy", "flash", "cycles", "ours", "accuracy", "flash", "cycles"]]
    for name in records.table.unique():
        forests = means.loc[name, "forest"].dropna()
        forest, own = (
            forests.iloc[forests.valid.argmax()],
            means.loc[name, OURS].sort_values("flash"),
        )
        size = (
            (own.test >= forest.test).idxmax()
            if own.test.max() >= forest.test
            else own.test.idxmax()
        )
        cells = [
            [f"{e.test:.3f}", f"{e.flash:,.0f}", f"{e.cycles:,.0f}"]
            for e in (forest, own.loc[size])
        ]
        rows.append([name, *cells[0], size, *cells[1]])
    return format_table(rows)


def plot(records: pd.DataFrame, path: str) -> None:
    budgets, figure = 2.0 ** np.arange(9, 14.1, 0.5), style.new_figure(6, 3.8)
    axes, tables = figure.subplots(), [accuracies(records, budget) for budget in budgets]
    for kind, colour in zip((OURS, *PEERS), style.PALETTE, strict=False):
        means = [table[kind].reindex(records.table.unique()).mean(skipna=False) for table in tables]
        axes.plot(
            budgets, means, "o-", color=colour, label=kind if kind == OURS else f"emlearn {kind}"
        )
    axes.set_xscale("log", base=2)
    axes.set_xticks(budgets[::2], [f"{budget / 1024:g}" for budget in budgets[::2]])
    axes.set(xlabel="flash on AVR, KB", ylabel=f"mean test accuracy on {len(tables[-1])} tables")
    axes.legend(frameon=False, loc="upper left")
    style.tidy(axes)
    style.save(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--plot", metavar="FILE", help="draw accuracy against flash there")
    parser.add_argument("--results", type=Path, help="a CSV file to write, or to read if it exists")
    args, found = parser.parse_args(), []
    warnings.simplefilter("ignore")
    if args.results and args.results.exists():
        records = pd.read_csv(args.results)
    else:
        with tempfile.TemporaryDirectory() as folder:
            for name, seed in ((name, seed) for name in args.tables for seed in args.seeds):
                note(f"{name}, seed {seed}")
                found += list(measure(name, seed, Path(folder)))
        records = pd.DataFrame(found)
        if args.results:
            records.to_csv(args.results, index=False)
    for budget in BUDGETS:
        table = accuracies(records, budget)
        table.loc["mean"] = table.mean(skipna=False)
        shown = table.map("{:.3f}".format).replace("nan", "-")
        print(format_table([[f"{budget >> 10} KB", *shown], *shown.itertuples()]), end="\n\n")
    print(beside_forests(records))
    if args.plot:
        plot(records, args.plot)


if __name__ == "__main__":
    main()
