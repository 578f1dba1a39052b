"""Repeat the paper's experiment, or run a comparison of your own in the same form."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

from numba_dnm import datasets
from numba_dnm._util.errors import flag_name
from numba_dnm._util.types import JsonDict
from numba_dnm._util.writing import printable
from numba_dnm.cli import command, file_source, flags, methods, output, sources
from numba_dnm.evaluation.metrics import TITLES
from numba_dnm.evaluation.runs import TEST_SIZE
from numba_dnm.options import SPECS
from numba_dnm.study import folder, score_sheets, sheets
from numba_dnm.study.frames import Row
from numba_dnm.study.plan import RUNS, Plan, StudySet, own_study_set, paper_study_sets
from numba_dnm.study.results import Study
from numba_dnm.study.running import TRIALS, conduct


def make_parser() -> command.Parser:
    parser = command.Parser("numba_dnm.study", __doc__)
    add = parser.add_argument_group("the study").add_argument
    add("--out", metavar="DIR", help="write the report, figures and tables there")
    add("--datasets", "--dataset", nargs="+", choices=datasets.NAMES, metavar="NAME",
        help=f"some of {', '.join(datasets.NAMES)}; default: all, or none with --data")  # fmt: skip
    add("--compare", nargs="+", action="append", metavar=("OPTION", "VALUE"),
        help="an option and its values, the baseline first; default: the initializers")  # fmt: skip
    add("--method", nargs="+", action="append", metavar=("NAME", "SETTING"),
        help="a whole method, the baseline first; repeatable. Its settings are OPTION=VALUE, or "
        "MODULE:ESTIMATOR and its PARAMETER=VALUE")  # fmt: skip
    add("--runs", type=command.positive_int, default=RUNS, metavar="N", help=f"default: {RUNS}")
    add("--test-size", type=command.share, default=TEST_SIZE, metavar="X",
        help="share of the rows held out in each run (default: %(default)s)")  # fmt: skip
    add("--fixed-split", action="store_true", help="one split for all runs, not a new one for each")
    add("--tune", type=command.positive_int, nargs="?", const=TRIALS, default=0, metavar="N",
        help=f"search inside each run's training rows, with N trials or {TRIALS}")  # fmt: skip
    add("--scheduler", metavar="ADDRESS", help="send the runs to this Dask scheduler")
    add("--json", action="store_true", help="print one JSON object instead of the table")
    sources.add_source_flags(parser, dataset=False)
    flags.add_option_flags(parser)
    return parser


def _comparison(typed: list[list[str]] | None) -> tuple[str, list[object]] | None:
    if typed is None:
        return None
    if len(typed) > 1:
        raise ValueError("--compare varies one option: run a study for each")
    (word, *texts), names = typed[0], {flag_name(name)[2:]: name for name in SPECS}
    if (name := word if word in SPECS else names.get(word)) is None:
        raise ValueError(
            f"--compare takes an option and then its values, as in --compare init nonneg he, but "
            f"{word!r} is no option (see --help)"
        )
    return name, [flags.parse_option(name, text) for text in texts]


def _study_sets(args: argparse.Namespace, plan: Plan) -> tuple[list[StudySet], dict[str, str]]:
    if not args.data:
        file_source.refuse_file_flags(args)
    names = args.datasets or (() if args.data else datasets.NAMES)
    study_sets, skipped = paper_study_sets(names, plan.given)
    if args.data:
        if args.out:
            folder.refuse_input(Path(args.out), args.data)
        source = file_source.load(args, plan.given)
        if not args.json:
            print(source.describe() + "\n", flush=True)
        study_sets.append(own_study_set(Path(source.name).name, source.data))
    return study_sets, skipped


def _score(row: Row, side: str) -> str:
    name = f"{side}_{'accuracy' if row['classes'] else 'r2'}"
    if math.isnan(row[f"{name}_sd"]):
        return output.figure(row[name])
    return output.mean_and_sd({"mean": row[name], "sd": row[f"{name}_sd"]})


def _table(name: str, rows: Sequence[Row]) -> str:
    metric = TITLES["accuracy" if rows[0]["classes"] else "r2"]
    columns = {
        name: [row["method"] for row in rows],
        f"train {metric}": [_score(row, "train") for row in rows],
        f"test {metric}": [_score(row, "test") for row in rows],
        "p": [output.figure(row["p"]) for row in rows],
    }
    paper = [row.get("paper_test_accuracy", math.nan) for row in rows]
    if not all(map(math.isnan, paper)):
        columns["the paper's"] = [f"{value:.2f}".replace("nan", "-") for value in paper]
    return output.format_table([list(columns), *zip(*columns.values(), strict=True)])


def _render(study: Study, out: str | None) -> str:
    has_classes = study.datasets.set_index("dataset")["task"] == "classification"
    summary = study.summary.assign(classes=study.summary["dataset"].map(has_classes))
    test = f"p is Student's two-sample test against {summary['method'].iloc[0]}."
    blocks = [output.wrap(f"{sheets.protocol(study)} {test}")]
    for key, rows in summary.groupby(["dataset", "condition"], sort=False):
        blocks.append(_table(", ".join(filter(None, key)), rows.to_dict("records")))
    for sheet in score_sheets.rank_tables(study) if len(study.datasets) > 1 else ():
        record = f"{sheet.rows[0][0]}'s {sheet.header[1]}"
        blocks.append(output.format_table([[sheet.title, record, *sheet.header[2:]], *sheet.rows]))
    blocks += map(output.wrap, study.findings)
    closing = f"Wrote {Path(out) / folder.PAGE}." if out else "--out DIR writes the full report."
    return "\n\n".join([*blocks, printable(closing)])


def _as_json(study: Study, out: str | None) -> JsonDict:
    names = ("datasets", "options", "summary", "runs", "ranks", "theory")
    tables = {name: getattr(study, name).to_dict("records") for name in names}
    return tables | {"skipped": study.skipped, "findings": study.findings, "out": out}


def main(argv: Sequence[str] | None = None) -> None:
    args = make_parser().parse_args(argv)
    given, comparison = flags.given_options(args), _comparison(args.compare)
    named = args.method and methods.parse(args.method)
    plan = Plan(given, comparison, args.runs, args.test_size, args.fixed_split, args.tune, named)
    study_sets, skipped = _study_sets(args, plan)
    for name, reason in skipped.items() if study_sets else ():
        output.note(printable(f"skipped {name}: {reason}"))
    with output.progress_bar("training") as bar:
        study = conduct(study_sets, skipped, plan, args.out, args.scheduler, bar)
    if args.json:
        output.print_json(_as_json(study, args.out))
    else:
        print(_render(study, args.out))


if __name__ == "__main__":
    command.run(main)
