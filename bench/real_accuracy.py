"""Test error and time on 22 real tables, beside CatBoost and LightGBM."""

import argparse
import functools
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench import real_tables
from bench.real_models import CONTENDERS, EFFORTS, N_THREADS
from bench.timing import best_times, timed
from numba_dnm.cli.output import format_table, note

REFERENCE, FAST_PEER, WITH_CALENDAR = "catboost", "lightgbm", "catboost-calendar"
_KEY = ["table", "seed", "model"]


def measure(table: real_tables.RealTable, model: str, seed: int) -> dict[str, Any]:
    """One fit. Ours has the user's frame, so its times include the feature step."""
    contender, (train, test) = CONTENDERS[model], table.split(seed)
    X = contender.prepare(table.X)
    fit = functools.partial(contender.fit, X.iloc[train], table.y[train], table.has_classes, seed)
    seconds, fitted = timed(fit)
    rows = X.iloc[test]
    record = {"error": table.error(test, fitted.outputs(rows)), "seconds": seconds}
    if model in (*EFFORTS, FAST_PEER):
        sizes = {"batch": rows, "one_row": rows[:1]}
        jobs = {name: functools.partial(fitted.outputs, part) for name, part in sizes.items()}
        record |= best_times(jobs, rounds=2, seconds=0.02)
    return record | {"synapses": fitted.synapses, "threads": N_THREADS}


@functools.cache
def compile_kernels(model: str) -> None:
    """Untimed fits of two classes, many classes and numbers, with categories and dates."""
    for name in ("email", "hpc_data", "Computers") if model in EFFORTS else ():
        measure(real_tables.load(name), model, 0)


def run(args: argparse.Namespace) -> pd.DataFrame:
    """A row for each fit that was asked for. Those in `--results` are not repeated."""
    lines = args.results.read_text().splitlines() if args.results and args.results.exists() else []
    kept = {tuple(record[k] for k in _KEY): record for record in map(json.loads, lines)}
    records = []
    for name in args.tables:
        load = functools.cache(functools.partial(real_tables.load, name))
        for seed, model in ((seed, model) for seed in args.seeds for model in args.models):
            has_no_dates = not real_tables.SOURCES[name].dates
            fitted = REFERENCE if model == WITH_CALENDAR and has_no_dates else model
            if (key := (name, seed, fitted)) not in kept or model in args.refit:
                compile_kernels(fitted)
                kept[key] = dict(zip(_KEY, key, strict=True)) | measure(load(), fitted, seed)
                note(
                    "{table} seed {seed} {model}: {error:.4g}, {seconds:.2f} s".format(**kept[key])
                )
                if args.results:
                    with args.results.open("a") as file:
                        print(json.dumps(kept[key]), file=file)
            records.append(kept[key] | {"model": model})
    return pd.DataFrame(records)


def by_table(records: pd.DataFrame, field: str) -> pd.DataFrame:
    """Tables × models, each the mean over the seeds."""
    return records.pivot_table(field, "table", "model", sort=False)


def geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))


def summary(errors: pd.DataFrame, seconds: pd.Series, reference: str) -> str:
    """The standard error is that of the geometric mean, from the ratios of paired tables."""
    rows = [
        [f"over {reference}", "geo. mean", "± s.e.", "median", "worst", "wins", "fit s", "time"]
    ]
    for model in errors:
        ratios = errors[model] / errors[reference]
        mean = geometric_mean(ratios)
        figures = mean, mean * np.log(ratios).sem(), ratios.median(), ratios.max()
        times = f"{seconds[model]:.1f}", f"{seconds[model] / seconds[reference]:.3f}"
        wins = f"{(ratios < 1).sum()} of {len(ratios)}"
        rows.append([model, *(f"{figure:.3f}" for figure in figures), wins, *times])
    return format_table(rows)


def prediction_speed(records: pd.DataFrame, efforts: Sequence[str]) -> str:
    rows = [[f"speed over {FAST_PEER}'s, from a frame", "geo. mean", "median", "worst"]]
    for field in ("batch", "one_row"):
        seconds = by_table(records, field)
        for effort in efforts:
            gains = seconds[FAST_PEER] / seconds[effort]
            figures = geometric_mean(gains), gains.median(), gains.min()
            rows.append([f"{effort}, {field.replace('_', ' ')}", *(f"{f:.1f}×" for f in figures)])
    return format_table(rows)


def report(records: pd.DataFrame, reference: str) -> str:
    errors, seconds = by_table(records, "error"), by_table(records, "seconds")
    efforts = [model for model in errors if model in EFFORTS]
    detail = errors.div(errors[reference], axis=0).drop(columns=reference).map("{:.3f}".format)
    detail.insert(0, f"{reference}'s error", errors[reference].map("{:.4g}".format))
    for effort in efforts:
        detail[f"{effort}: synapses"] = by_table(records, "synapses")[effort].map("{:,.0f}".format)
    parts = [
        f"seeds {sorted(set(records.seed))}, threads {sorted(set(records.threads))}",
        format_table([["", *detail], *detail.itertuples()]),
        *(
            summary(errors, seconds.sum(), peer)
            for peer in dict.fromkeys([reference, WITH_CALENDAR, FAST_PEER])
            if peer in errors
        ),
    ]
    if efforts and FAST_PEER in errors:
        parts.append(prediction_speed(records, efforts))
    return "\n\n".join(parts)


def plot(records: pd.DataFrame, reference: str, path: Path) -> None:
    from numba_dnm.plots import style

    errors, seconds = by_table(records, "error"), by_table(records, "seconds").sum()
    figure = style.new_figure(6.5, 4)
    axes = figure.add_subplot(xscale="log", xlabel=f"seconds to fit all {len(errors)} tables")
    for model in errors:
        point = seconds[model], geometric_mean(errors[model] / errors[reference])
        is_ours = model in EFFORTS
        axes.plot(*point, "o" if is_ours else "s", color=style.BLUE if is_ours else style.GREY)
        label = f"numba_dnm, {model}" if is_ours else model
        rise = -14 if model == WITH_CALENDAR else 7  # it lies next to plain CatBoost
        axes.annotate(label, point, (0, rise), textcoords="offset points", ha="center", fontsize=9)
    axes.set_ylabel(f"test error over {reference}'s (geometric mean)")
    axes.margins(0.15)
    style.tidy(axes)
    style.save(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.real_accuracy", description=__doc__)
    add, models, tables = parser.add_argument, list(CONTENDERS), list(real_tables.SOURCES)
    add("--seeds", type=int, nargs="+", default=[0], help="each sets a split and the models' seeds")
    add("--models", nargs="+", choices=models, default=models)
    add("--tables", nargs="+", choices=tables, default=tables, metavar="NAME")
    add("--results", type=Path, metavar="FILE", help="keep each fit there, and reuse those it has")
    add("--refit", nargs="+", choices=models, default=[], help="fit these even if they are kept")
    add("--plot", type=Path, metavar="FILE", help="draw error against time")
    args = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):  # such as of levels that only test rows have
        records = run(args)
    reference = REFERENCE if REFERENCE in args.models else args.models[-1]
    print(report(records, reference))
    if args.plot:
        plot(records, reference, args.plot)


if __name__ == "__main__":
    main()
