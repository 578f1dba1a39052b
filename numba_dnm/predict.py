"""Predict each row of a file with a saved model or rules, and write the result as CSV."""

import argparse
import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from numba_dnm._util.errors import as_flags
from numba_dnm._util.types import JsonDict
from numba_dnm._util.writing import atomic_open
from numba_dnm.cli import command, flags, output, predict_report, reading_flags
from numba_dnm.model import Model, load_predictor

OUTPUT_CELLS = 1 << 19  # predicted and written at a time, however many classes there are
_MACHINE_FLAGS = {"device", "n_jobs"}
_OTHER_FORMATS = (".xlsx", ".xls", ".parquet", ".tsv", ".json", ".arff", ".gz", ".dnm")


def make_parser() -> command.Parser:
    parser = command.Parser("numba_dnm.predict", __doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file that train --out or explain --out saved")
    add("file", metavar="FILE", help="the rows to predict; - is standard input")
    add("--out", metavar="FILE", help="write the CSV there instead of to standard output")
    add("--keep", metavar="COLUMN", **reading_flags.SEVERAL, help="columns to copy, such as an id")
    add("--target", metavar="COLUMN", help="score on this column (default: the one of training)")
    add("--why", action="store_true", help="give each row's main reasons, or the rules that fired")
    add("--threshold", type=command.share, metavar="X", help="another cut-off, for two classes")
    add("--interval", type=command.share, metavar="X",
        help="for a regression, add a range that covers this share of the targets")  # fmt: skip
    add("--json", action="store_true", help="with --out, print the scores as one JSON object")
    flags.add_option_flags(parser, without=set(flags.SPECS) - _MACHINE_FLAGS)
    reading_flags.add_reading_flags(parser)
    return parser


def _check_files(args: argparse.Namespace) -> None:
    inputs = reading_flags.input_paths(args.model, args.file)
    command.check_output(args.out, inputs)
    if args.out and Path(args.out).suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"predictions are written as CSV: give {args.out} the ending .csv")
    if not args.out and args.json:
        raise ValueError("--json needs --out, since the predictions go to standard output")
    if not args.out and Path("/dev/stdout").is_file():  # as after >> FILE
        command.check_output("/dev/stdout", inputs)


def _predict(model: Any, args: argparse.Namespace) -> JsonDict:
    # These need the `files` extra, and --help must not.
    from numba_dnm.cli.predict_output import PredictionWriter
    from numba_dnm.cli.predict_why import Why
    from numba_dnm.reading.for_model import open_for_model
    from numba_dnm.reading.frames import indices_of

    settings, given = reading_flags.settings_of(args), flags.given_options(args)
    running = {name: given[name] for name in _MACHINE_FLAGS if name in given}
    tally = predict_report.Tally(model)
    with (
        open_for_model(args.file, settings, model.features_in_use, model.target) as reader,
        atomic_open(args.out) if args.out else contextlib.nullcontext(sys.stdout.buffer) as file,
    ):
        sheet = reader.sheet
        if args.target:
            reader.choose_target(args.target)
        kept = indices_of(sheet, args.keep or (), "keep")
        why = Why(model, reader.indices, running.get("n_jobs")) if args.why else None
        names = [sheet.names[index] for index in kept]
        writer = PredictionWriter(model, names, bool(args.interval), why.names if why else ())
        header = writer.header()
        n_outputs = model.target.n_outputs * (3 if args.interval else 1) + (
            why.row_size if why else 0
        )
        step = max(1, OUTPUT_CELLS // (n_outputs + 2))
        for cells in filter(None, sheet.chunks):
            table = model.features_in_use.read(reader.table(cells))
            truth = None if reader.target_index is None else reader.truth(cells)
            for start in range(0, len(cells), step):
                rows = np.arange(start, min(start + step, len(cells)))
                piece = table.take(rows)
                outputs = model.outputs(piece, **running)
                tally.add(piece, cells.rows[rows], outputs, None if truth is None else truth[rows])
                copied = [cells.columns[index][start : start + step] for index in kept]
                reasons = why.columns(piece, outputs, cells, rows) if why else []
                if args.interval:
                    ends = model.predict_interval(
                        piece, args.interval, n_jobs=running.get("n_jobs")
                    )
                    outputs = np.c_[outputs, ends.reshape(len(rows), -1)]
                file.write(header)  # late, so that a file that is refused at once prints nothing
                file.write(writer.rows(copied, outputs, reasons))
                header = b""
        file.write(header)
        file.flush()
    if sheet.n_empty_at_end:
        sheet.notes.append(f"empty rows skipped at the end: {sheet.n_empty_at_end}")
    result = tally.result()
    return result | {
        "notes": [*map(as_flags, sheet.notes), *result["notes"], *(why.notes if why else [])],
        "out": args.out,
    }


def main(argv: Sequence[str] | None = None) -> None:
    args = make_parser().parse_args(argv)
    _check_files(args)
    model = load_predictor(args.model)
    if args.threshold:
        model = model.with_threshold(args.threshold)
    if args.interval and not isinstance(model, Model):
        raise ValueError(f"--interval needs a model, but {args.model} holds rules")
    if args.why and isinstance(model, Model):
        if model.target.columns is not None:
            raise ValueError("--why needs a model with one target: use contributions in Python")
        if model.reference is None:
            raise ValueError(
                f"{args.model} is from an earlier release, and lacks what --why needs: train it "
                f"again, or make rules with python -m numba_dnm.explain {args.model}"
            )
    result = _predict(model, args)
    if args.json:
        output.print_json(result)
    elif report := predict_report.render(result):
        output.note(report)


if __name__ == "__main__":
    command.run(main)
