"""The user's file as a `Source`."""

import argparse
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from numba_dnm._util.errors import InputWarning, as_flags, flag_name
from numba_dnm.cli import reading_flags
from numba_dnm.cli.reading_flags import READING_FLAGS, SEVERAL
from numba_dnm.cli.source import Source
from numba_dnm.options import resolve

_COLUMN_FLAGS: dict[str, dict[str, Any]] = {
    "target": {"help": "the column to predict; without a header, by default the last"},
    "drop": {**SEVERAL, "help": "columns to leave out"},
    "numeric": {**SEVERAL, "help": "columns to use as numbers, though they look like ids or codes"},
    "group": {"help": "keep the rows that share this column's value on one side of every split"},
    "weight": {"help": "how much each row counts, in training and in the scores"},
    "time": {"help": "always test on rows that are later by this column than the training rows"},
}


def add_file_flags(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--data",
        metavar="FILE",
        help="a table of your own: CSV or other text, ARFF, Excel or Parquet; - is standard input",
    )
    for name, more in _COLUMN_FLAGS.items():
        group.add_argument(flag_name(name), metavar="COLUMN", **more)


def refuse_file_flags(args: argparse.Namespace) -> None:
    for name in (*_COLUMN_FLAGS, *READING_FLAGS, "test"):
        if getattr(args, name, None) is not None:
            raise ValueError(f"{flag_name(name)} goes with --data, not with --dataset")


def load(args: argparse.Namespace, given: Mapping[str, object]) -> Source:
    from numba_dnm.reading.for_testing import with_test_rows
    from numba_dnm.reading.for_training import Roles, read_training_file

    test = getattr(args, "test", None)
    files = reading_flags.input_paths(args.data, test)
    if args.data == test == "-":
        raise ValueError("--data and --test cannot both be standard input")
    options, settings = resolve(given), reading_flags.settings_of(args)
    roles = Roles(
        args.target, args.group, args.drop or (), args.numeric or (), args.time, args.weight
    )
    data, account = read_training_file(args.data, settings, roles, options)
    n_training, split = len(data), None
    if test:
        data = with_test_rows(data, test, settings, account)
        split = np.arange(n_training), np.arange(n_training, len(data))
    for warning in account.warnings:
        warnings.warn(InputWarning(warning), stacklevel=2)
    notes = list(map(as_flags, account.notes))
    return Source(account.name, data, options, split, account.left_out, notes, files)
