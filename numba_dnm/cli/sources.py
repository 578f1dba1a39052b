"""Where a command's rows come from: one of the paper's data sets, or the user's file."""

import argparse
from collections.abc import Mapping

from numba_dnm import datasets
from numba_dnm.cli import file_source, reading_flags
from numba_dnm.cli.source import Source
from numba_dnm.options import resolve


def add_source_flags(parser: argparse.ArgumentParser, *, dataset: bool = True) -> None:
    """`--dataset`, unless the command has its own, and `--data` with the flags that go with it."""
    group = parser.add_argument_group("data")
    if dataset:
        group.add_argument("--dataset", choices=datasets.NAMES, help="one of the paper's data sets")
    file_source.add_file_flags(group)
    reading_flags.add_reading_flags(parser)


def dataset_source(name: str, given: Mapping[str, object]) -> Source:
    """One of the paper's data sets. `given` has the options that the user chose."""
    options = resolve({"preset": "paper", "random_state": 0, **given})
    data = datasets.as_data(name, options)
    return Source(name, data, options)


def load_source(args: argparse.Namespace, given: Mapping[str, object]) -> Source:
    """The rows that `--dataset` or `--data` names."""
    if bool(args.dataset) == bool(args.data):
        raise ValueError(
            f"give either --dataset NAME ({', '.join(datasets.NAMES)}) "
            "or --data FILE --target COLUMN"
        )
    if args.dataset:
        file_source.refuse_file_flags(args)
        return dataset_source(args.dataset, given)
    return file_source.load(args, {"random_state": 0, **given})
