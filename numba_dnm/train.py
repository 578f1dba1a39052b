"""Train a dendritic neuron on repeated 70/30 splits, and report how well it does."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from numba_dnm._util.errors import as_flags
from numba_dnm._util.types import JsonDict
from numba_dnm.cli import command, flags, output, params, reading_flags, sources, train_report
from numba_dnm.cli.source import Source
from numba_dnm.evaluation import cluster, metrics
from numba_dnm.evaluation.runs import (
    TEST_SIZE,
    Evaluator,
    Outcome,
    Task,
    draw_splits,
    reviving_helped,
    score_baseline,
    score_rows,
    succeeded,
    tasks_for,
)
from numba_dnm.inputs.times import ordered_dates, read_times
from numba_dnm.model import Model
from numba_dnm.options import SPECS
from numba_dnm.training.fit import fit_data

_RUNS, _LATEST_RUNS = 10, 3
_CELLS_FOR_ALL_RUNS = 2_000_000  # larger tables get fewer runs; their scores vary less


def make_parser() -> command.Parser:
    parser = command.Parser("numba_dnm.train", __doc__)
    sources.add_source_flags(parser)
    add = parser.add_argument_group("evaluation and output").add_argument
    add("--runs", type=command.positive_int, metavar="N", help="default: 10, fewer for large files")
    add("--test-size", type=command.share, default=TEST_SIZE, metavar="X",
        help="share of the rows held out in each run (default: %(default)s)")  # fmt: skip
    add("--test", metavar="FILE", help="score on this file instead of on held-out rows")
    add("--params", metavar="FILE", help="options from a search; flags overrule them")
    add("--rules", type=command.positive_int, metavar="N", help="also score rules of N conditions")
    add("--scheduler", metavar="ADDRESS", help="send the runs to this Dask scheduler")
    add("--plot", metavar="DIR", help="draw the learning curves, ROC curve and so on there")
    add("--out", metavar="FILE", help="save a model fitted on all the rows but those of --test")
    add("--verbose", action="store_true", help="show every setting, not only those that you gave")
    add("--json", action="store_true", help="print one JSON object instead of the table")
    flags.add_option_flags(parser)
    return parser


def _plan(source: Source, args: argparse.Namespace) -> list[Task]:
    data, options = source.data, source.options
    size = data.table.values.size + 10 * len(data)
    n_runs = args.runs or max(1, min(_RUNS, _RUNS * _CELLS_FOR_ALL_RUNS // (2 * size)))
    if source.split is not None:
        row_splits = [source.split] * n_runs
    else:
        row_splits = draw_splits(data, n_runs, options.random_state, args.test_size)
    return tasks_for(options, row_splits, curves=args.plot is not None)


def _settings(source: Source, outcomes: Sequence[Outcome]) -> JsonDict:
    """The options that all runs share, and each run's value for those that it chose itself."""
    seed = {"random_state": source.options.random_state}
    used = [outcome.model.options.described() | seed for outcome in outcomes]
    names = [name for name in SPECS if any(name in options for options in used)]
    values = {name: [options[name] for options in used if name in options] for name in names}
    chosen = {name: each for name, each in values.items() if each.count(each[0]) < len(each)}
    shared = {name: each[0] for name, each in values.items() if name not in chosen}
    return {"options": shared, "chosen": chosen}


def _summarise(outcomes: Sequence[Outcome]) -> JsonDict:
    return {
        "train": metrics.summarise([outcome.train for outcome in outcomes]),
        "test": metrics.summarise([outcome.test for outcome in outcomes]),
    }


def _without_reviving(
    evaluator: Evaluator, tasks: list[Task], outcomes: list[Outcome]
) -> JsonDict | None:
    """The same runs unrevived, so that nobody credits the initializer with reviving's work."""
    acted = [run for run, outcome in enumerate(outcomes) if outcome.model.revived]
    if not acted:
        return None
    again = [
        tasks[run]._replace(options=tasks[run].options.replace(revive=False), curves=False)
        for run in acted
    ]
    with output.progress_bar("without reviving") as bar:
        repeated = dict(zip(acted, evaluator.run(again, bar), strict=True))
    unrevived = [repeated.get(run, outcome) for run, outcome in enumerate(outcomes)]
    finished = [result for result in unrevived if isinstance(result, Outcome)]
    helped = reviving_helped(outcomes, unrevived)
    return _summarise(finished) | {"reviving_helped": bool(helped)} if finished else None


def _on_latest_rows(
    source: Source, evaluator: Evaluator, n_runs: int, test_size: float
) -> JsonDict | None:
    """The same fit, tested on the latest rows, where the rows turn out to be in date order."""
    data = source.data
    if source.split or data.times is not None or (index := ordered_dates(data.table)) is None:
        return None
    dated = replace(data, groups=None, times=read_times(data.table, index))
    row_splits = draw_splits(dated, min(n_runs, _LATEST_RUNS), 0, test_size)
    with output.progress_bar("testing on the latest rows") as bar:
        outcomes = succeeded(evaluator.run(tasks_for(source.options, row_splits), bar))
    column = list(data.table.names or ())[index]
    return {"column": column, "rows": len(row_splits[0][1]), **_summarise(outcomes)}


def _save_model(source: Source, path: str) -> JsonDict:
    """The saved model is none of the runs' models, so it gets scores of its own."""
    with output.progress_bar("fitting the model to save") as bar:
        model = fit_data(source.training_data, source.options, callback=bar)
    model.save(path)
    sides = source.split or [np.arange(len(source.data))]
    scores = [score_rows(model, source.data, rows, source.options)[0] for rows in sides]
    return {"rows": len(sides[0]), "train": scores[0], "test": scores[1] if source.split else None}


def _score_rules(
    source: Source, tasks: list[Task], outcomes: list[Outcome], max_conditions: int
) -> JsonDict:
    scores: dict[str, list[metrics.Scores]] = {"train": [], "test": []}
    for task, outcome in zip(tasks, outcomes, strict=True):
        seen = source.data.take(task.train)
        model, weights = Model.of(outcome.model), seen.sample_weight
        rules = model.to_rules(seen.table, seen.labels, max_conditions, sample_weight=weights)
        for side, rows in (("train", task.train), ("test", task.test)):
            scores[side].append(score_rows(rules, source.data, rows, task.options)[0])
    summaries = {side: metrics.summarise(runs) for side, runs in scores.items()}
    return {"max_conditions": max_conditions, **summaries}


def main(argv: Sequence[str] | None = None) -> None:
    args = make_parser().parse_args(argv)
    given, tuned_on = flags.given_options(args), None
    if args.params:
        given, tuned_on = params.read_params(args.params, given)
    command.check_model_output(
        args.out, reading_flags.input_paths(args.data, args.test, args.params)
    )
    if args.plot:
        from numba_dnm import plots  # now, so that a missing Matplotlib costs no wait
    source = sources.load_source(args, given)
    data, tasks = source.data, _plan(source, args)
    if not args.json:
        print(source.describe(), flush=True)
    with cluster.evaluator(data, args.scheduler) as evaluator:
        with output.progress_bar("training") as bar:
            outcomes = succeeded(evaluator.run(tasks, bar))
        unrevived = _without_reviving(evaluator, tasks, outcomes)
        latest = _on_latest_rows(source, evaluator, len(tasks), args.test_size)
    baselines = [score_baseline(data, task.train, task.test) for task in tasks]
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    has_copies = not args.test and data.groups is None and data.split_groups is not None
    result = {
        "data": source.summary(),
        **_settings(source, outcomes),
        "given": list(given),
        "runs": len(tasks),
        "rows": {"train": len(tasks[0].train), "test": len(tasks[0].test)},
        "test_file": args.test,
        "time": args.time,
        "latest": latest,
        **_summarise(outcomes),
        "baseline": metrics.summarise(baselines),
        "revived_runs": sum(outcome.model.revived for outcome in outcomes),
        "unrevived": unrevived,
        "failed_runs": len(failures),
        "failure": as_flags(failures[0]) if failures else None,
        "optimistic": bool(tuned_on and not args.test and tuned_on == data.fingerprint()),
        "rules": _score_rules(source, tasks, outcomes, args.rules) if args.rules else None,
        "copies_kept_together": has_copies,
        "out": args.out,
    }
    if args.plot:
        plots.plot_runs(args.plot, source.name, data, tasks, outcomes)
    result["saved"] = _save_model(source, args.out) if args.out else None
    if args.json:
        output.print_json(result)
    else:
        print(train_report.render(result, args.verbose))


if __name__ == "__main__":
    command.run(main)
