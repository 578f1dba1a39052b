"""The flags that say how a file is written. pandas is imported only once a file is read."""

import argparse
from typing import TYPE_CHECKING, Any

from numba_dnm._util.errors import as_flags, flag_name
from numba_dnm._util.types import Array
from numba_dnm._util.writing import printable
from numba_dnm.cli.output import note
from numba_dnm.inputs.tables import Table
from numba_dnm.models.predictor import Predictor

if TYPE_CHECKING:
    from numba_dnm.reading.settings import Settings

SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}
READING_FLAGS: dict[str, dict[str, Any]] = {
    "names": {"metavar": "NAME", **SEVERAL, "help": "a name for each column"},
    "header": {"action": argparse.BooleanOptionalAction, "help": "whether the first row has names"},
    "skip_rows": {"metavar": "N", "type": int, "help": "how many rows stand above the table"},
    "separator": {"metavar": "CHARACTER", "help": "what separates the cells; also tab or space"},
    "decimal": {"metavar": "MARK", "help": "the decimal mark: . or ,"},
    "dates": {"choices": ["day-first", "month-first"], "help": "how to read 01/02/2024"},
    "missing": {
        "metavar": "TEXT",
        **SEVERAL,
        "help": "more marks of a missing value, such as -999",
    },
    "not_missing": {
        "metavar": "TEXT",
        **SEVERAL,
        "help": "usual marks that are values, such as NA",
    },
    "sheet": {"metavar": "NAME", "help": "which sheet of a workbook"},
    "encoding": {"metavar": "NAME", "help": "of a text file (default: UTF-8)"},
}


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading a file", "needed only where it leaves a doubt")
    for name, more in READING_FLAGS.items():
        group.add_argument(flag_name(name), **more)


def settings_of(args: argparse.Namespace) -> "Settings":
    from numba_dnm.reading.settings import Settings

    given = {name: value for name in READING_FLAGS if (value := getattr(args, name)) is not None}
    if len(given.get("names", ())) == 1:
        given["names"] = given["names"][0].split(",")
    return Settings(**given)


def input_paths(*paths: str | None) -> list[str]:
    """For `check_output`, which must also protect a file that is redirected to standard input."""
    return ["/dev/stdin" if path == "-" else path for path in paths if path]


def read_for_model(
    model: Predictor, path: str, args: argparse.Namespace
) -> tuple[Table, Array | None]:
    """A whole file's X and y for a saved model; y is None if the file has no target."""
    from numba_dnm.reading.for_model import open_for_model

    named = getattr(args, "target", None)
    with open_for_model(path, settings_of(args), model.features, model.target) as reader:
        if named:
            reader.choose_target(named)
        table, truth = reader.labelled_rows()
    for text in reader.sheet.notes:
        note(printable(as_flags(text)))
    return table, truth if truth is None or model.classes is None else model.classes[truth]
