"""Writing safely: files whole or not at all, and users' text so that nothing obeys it."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from numba_dnm._util.types import PathLike

# Some spreadsheets start a new cell at a semicolon or a tab. A bare sign or number is no formula.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = re.compile(
    _CELL_START + r'(?=[ "]*([=@].|[+-](?![\d.,]*([;\t\r\n]|\Z))))|^(?=[\t\r])', re.DOTALL
)
MAYBE_FORMULA = _CELL_START + r'[ "]*[=@+-]|^[\t\r]'  # a first sieve, which Arrow can run too


@contextlib.contextmanager
def atomic_open(path: PathLike) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` only when the block ends without an error."""
    path = Path(path)
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    draft = target.with_name(f".{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_open(path) as file:
        file.write(text.encode())


def printable(text: object) -> str:
    """Users' text with no control characters, which a terminal or a compiler would obey."""
    if (text := str(text)).isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def without_formulas(text: str) -> str:
    """Users' text for a CSV cell, with an apostrophe before what a spreadsheet would run."""
    return _FORMULA.sub(r"\1'", text)


def counted(number: int, noun: str) -> str:
    """Such as "1 row" and "2 rows"."""
    return f"{number} {noun}{'s' * (number != 1)}"
