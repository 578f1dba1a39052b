"""A command's frame: its parser, and one line with exit status 2 for a user's mistake."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

from numba_dnm._util.errors import as_flags
from numba_dnm._util.types import PathLike
from numba_dnm._util.writing import printable
from numba_dnm.cli.output import note


class Parser(argparse.ArgumentParser):
    def __init__(self, module: str, description: str | None) -> None:
        super().__init__(f"python -m {module}", description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see --help)")


def positive_int(text: str) -> int:
    """An argument type."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, not {text!r}")
    return int(text)


def share(text: str) -> float:
    """An argument type."""
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"must be between 0 and 1, not {text}")
    return float(text)


def check_output(path: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    """Refuse, before any work is done, an output file that is an input or cannot be made."""
    if path is None:
        return
    path = Path(path)
    if path.is_dir():
        raise ValueError(f"{path} is a folder: name a file to write")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    for source in inputs:
        if source and path.exists() and Path(source).exists() and path.samefile(source):
            raise ValueError(f"{path} is an input of this command: choose another output file")


def check_model_output(path: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    """`check_output` for a model file, which should not be named like a table or an export."""
    check_output(path, inputs)
    if path and Path(path).suffix.lower() in (".h", ".py", ".onnx", ".csv", ".txt"):
        raise ValueError(
            "--out saves a model file, so give it a name that ends in .dnm; "
            "python -m numba_dnm.export turns that into C, Python or ONNX"
        )


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    note(f"warning: {printable(as_flags(message))}")


def status_of(main: Callable[[], object]) -> int:
    """Run a command's body and give its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            main()
        sys.stdout.flush()
    except KeyboardInterrupt:
        note("interrupted")
        return 130
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ImportError, MemoryError) as error:
        message = as_flags(error) or "out of memory"
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        note("error: " + printable(" ".join(message.split("\n"))))
        return 2
    return 0


def run(main: Callable[[], object]) -> NoReturn:
    """Run a command's body as the whole process."""
    gc.freeze()  # the collector would walk Numba's many objects again and again, and at exit
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = status_of(main)
    gc.freeze()
    sys.exit(status)
