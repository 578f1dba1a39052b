"""Tune a dendritic neuron with Optuna: on each of the paper's data sets, on one, or on a table."""

import argparse
import importlib.util
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from numba_dnm import datasets
from numba_dnm._util.errors import flag_name
from numba_dnm._util.extras import require
from numba_dnm._util.types import JsonDict
from numba_dnm._util.writing import printable
from numba_dnm.cli import command, flags, output, params, sources
from numba_dnm.cli.source import Source
from numba_dnm.evaluation import metrics
from numba_dnm.evaluation.runs import TEST_SIZE
from numba_dnm.search import comparison, plan, redacting, running, storage
from numba_dnm.search.result import SearchResult
from numba_dnm.search.tuner import Tuner
from tuning import report

_JOURNAL = "journal.log"


def make_parser() -> command.Parser:
    parser, count = command.Parser("tuning.search", __doc__), command.positive_int
    sources.add_source_flags(parser)
    add = parser.add_argument_group("search").add_argument
    add("--trials", type=count, metavar="N",
        help=f"stored ones count too (default: {running.N_TRIALS}, without --timeout)")  # fmt: skip
    add("--timeout", type=float, metavar="SECONDS", help="stop each search after this long")
    add("--metric", choices=[*metrics.CLASS_METRICS, *metrics.REGRESSION_METRICS], metavar="NAME",
        help="the objective (default: accuracy or r2): %(choices)s")  # fmt: skip
    add("--range", nargs=3, action="append", default=[], metavar=("OPTION", "LOW", "HIGH"),
        help="search an option between these ends, as in --range b 0.1 2; repeatable")  # fmt: skip
    add("--folds", type=count, default=plan.N_FOLDS, metavar="N",
        help="of the cross-validation (default: %(default)s)")  # fmt: skip
    add("--batch", type=count, default=plan.BATCH, metavar="N",
        help="trials fitted together; a cluster takes more (default: %(default)s)")  # fmt: skip
    add("--scheduler", metavar="ADDRESS", help="send the batches to this Dask scheduler")
    add = parser.add_argument_group("test and output").add_argument
    add("--test-size", type=command.share, default=TEST_SIZE, metavar="X",
        help="share of the rows kept from the search (default: %(default)s)")  # fmt: skip
    add("--test", metavar="FILE", help="test on this file instead of on held-out rows")
    add("--runs", type=count, default=comparison.N_RUNS, metavar="N",
        help="seeds for testing the winner and the defaults (default: %(default)s)")  # fmt: skip
    add("--out", type=Path, default=Path("search_results"), metavar="DIR",
        help="each study gets a folder in it (default: %(default)s)")  # fmt: skip
    add("--storage", metavar="URL",
        help=f"an Optuna storage, or a journal file (default: {_JOURNAL} in --out)")  # fmt: skip
    add("--plots", action=argparse.BooleanOptionalAction,
        help="draw pictures (default: where Matplotlib is installed)")  # fmt: skip
    add("--verbose", action="store_true", help="also show the data, the trials and every metric")
    add("--json", action="store_true", help="print one JSON object instead of the tables")
    flags.add_option_flags(parser)
    return parser


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    try:
        return make_parser().parse_args(argv)
    except ValueError as error:  # it may quote a URL that followed a mistyped flag
        message = str(error)
        for word in argv:
            if redacting.is_url(value := re.sub(r"^-[\w-]+=", "", word)):
                message = redacting.redact(message, value)
        raise ValueError(message) from None


def _tuner(args: argparse.Namespace) -> Tuner:
    ranges = {}
    for typed, *ends in args.range:
        name = typed.replace("-", "_")
        try:
            ranges[name] = [flags.parse_option(name, end) for end in ends]
        except TypeError as error:
            raise ValueError(f"--range: {error}") from None
    return Tuner(
        running.Budget(args.trials, args.timeout),
        metric=args.metric,
        ranges=ranges,
        n_folds=args.folds,
        batch=args.batch,
        test_size=args.test_size,
        n_runs=args.runs,
        storage=args.storage or args.out / _JOURNAL,
        scheduler=args.scheduler,
    )


def _sources(
    args: argparse.Namespace, given: Mapping[str, object], skipped: dict[str, str]
) -> Iterator[tuple[Source, argparse.Namespace]]:
    """Each source, with the arguments that name it alone."""
    if _source_words(args):
        yield sources.load_source(args, given), args
        return
    for name in datasets.NAMES:
        try:
            source = sources.dataset_source(name, given)
        except datasets.UnavailableError as error:
            skipped[name] = str(error)
            output.note(f"skipped {name}: {error}")
        else:
            yield source, argparse.Namespace(**vars(args) | {"dataset": name})


def _source_words(args: argparse.Namespace) -> list[str]:
    """The flags that were given about the data, which `train` takes too."""
    parser = argparse.ArgumentParser()
    sources.add_source_flags(parser)
    words = []
    for name, default in (vars(parser.parse_args([])) | {"test": None}).items():
        if (value := getattr(args, name)) != default:
            words += _flag_words(name, value)
    return words


def _flag_words(name: str, value: object) -> list[str]:
    if isinstance(value, bool):
        return [flag_name(name if value else f"no_{name}")]
    flag, texts = flag_name(name), map(str, value if isinstance(value, list) else [value])
    return [w for text in texts for w in ([f"{flag}={text}"] if text[:1] == "-" else [flag, text])]


def _save(result: SearchResult, source: Source, args: argparse.Namespace) -> JsonDict:
    """Write a study's files, and say where they are and how to use the best options."""
    folder = args.out / result.study_name
    folder.mkdir(exist_ok=True)
    names = ["best.json", "trials.csv", *["scores.png", "progress.png"] * args.plots]
    files = {name.partition(".")[0]: str(folder / name) for name in names}
    for path in files.values():
        command.check_output(path, source.files)
    # `train` loads a function only from a flag, so the file has its name and the command its flag.
    functions = {n: getattr(args, n) for n, value in result.best_options.items() if callable(value)}
    best = result.best_options | functions
    params.write_params(files["best"], best, source.training_data.fingerprint())
    result.save_trials(files["trials"])
    if args.plots:
        from numba_dnm.plots import style
        from numba_dnm.search import pictures

        title = Path(source.name).name
        style.save(pictures.draw_scores(result, title), files["scores"])
        style.save(pictures.draw_progress(result, title), files["progress"])
    words = ["python", "-m", "numba_dnm.train", *_source_words(args)]
    for name, value in (functions | {"params": files["best"]}).items():
        words += _flag_words(name, value)
    return {"best_options": best, "files": files, "command": shlex.join(words)}


def _search(tuner: Tuner, source: Source, given: Mapping[str, object]) -> SearchResult:
    label = re.sub(r"\W+", "_", Path(source.name).stem)[:40].strip("_") or "table"
    try:
        with output.progress_bar(f"tuning {label}") as bar:
            return tuner.search(
                source.data, source.options, given, split=source.split, label=label, callback=bar
            )
    except KeyboardInterrupt:
        where = printable(storage.shown(tuner.storage))
        output.note(f"The finished trials are in {where}, and the same command resumes.")
        raise


def main(argv: Sequence[str] | None = None) -> None:
    args = _parse(sys.argv[1:] if argv is None else argv)
    given, tuner = flags.given_options(args), _tuner(args)
    require("optuna", "tune")
    if args.plots:
        require("matplotlib", "plot")  # now, so that a missing one costs no wait
    elif args.plots is None:
        args.plots = importlib.util.find_spec("matplotlib") is not None
    results: dict[str, SearchResult] = {}
    studies: dict[str, dict[str, Any]] = {}
    skipped: dict[str, str] = {}
    blocks, details = [], []
    for source, own_args in _sources(args, given, skipped):
        args.out.mkdir(parents=True, exist_ok=True)
        result = results[source.name] = _search(tuner, source, given)
        blocks.append(report.summary(source.name, result))
        if args.verbose:
            details += [source.describe(), report.detail(result)]
        elif source.left_out or source.notes:
            details.append(source.describe())
        saved = _save(result, source, own_args)
        studies[source.name] = {"data": source.summary(), **result.summary(), **saved}
    if args.json:
        where = storage.shown(tuner.storage)
        output.print_json({"studies": studies, "skipped": skipped, "storage": where})
        return
    overview = [report.overview(results)] if len(results) > 1 else []
    print("\n\n".join([*overview, *blocks, *details]))
    what = "trials and pictures" if args.plots else "trials"
    folder = printable(args.out if len(results) > 1 else args.out / result.study_name)
    print(f"\nThe {what} are in {folder}. To train with the best options:")
    for study in studies.values():
        print(printable(study["command"]))


if __name__ == "__main__":
    command.run(main)
