"""From a path to a `Sheet`, whatever the format."""

import bz2
import contextlib
import csv
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import PathLike
from numba_dnm.inputs.levels import tidy
from numba_dnm.inputs.tables import default_names
from numba_dnm.reading import arff, settings, text_files, typed_files
from numba_dnm.reading.footer import strip_footer
from numba_dnm.reading.layout import Expected
from numba_dnm.reading.settings import Settings
from numba_dnm.reading.sheet import UNNAMED, Cells, Sheet, distinct_names, listed, pa

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DAMAGE = (EOFError, csv.Error, lzma.LZMAError, zlib.error, pa.ArrowException)


@contextlib.contextmanager
def open_sheet(path: PathLike, given: Settings, expected: Expected) -> Iterator[Sheet]:
    """`-` is standard input."""
    name = "standard input" if path == "-" else os.fspath(path)
    with contextlib.ExitStack() as stack:
        with _naming(name, given):
            sheet = _open(name, _open_bytes(path, stack), given, expected, stack)
            _settle_names(sheet)
        sheet.chunks = _read_data_chunks(sheet, sheet.chunks)
        yield sheet


def _open_bytes(path: PathLike, stack: contextlib.ExitStack) -> Any:
    if path == "-":
        if sys.stdin.isatty():
            raise ValueError("nothing is piped into it")
        return sys.stdin.buffer
    if re.match(r"(https?|ftp|s3)://", os.fspath(path)):
        raise ValueError("download it first, and name the file")
    return stack.enter_context(_UNPACKERS.get(Path(path).suffix.lower(), open)(path, "rb"))


def _open(
    name: str, file: Any, given: Settings, expected: Expected, stack: contextlib.ExitStack
) -> Sheet:
    start = file.peek(4)[:4]
    if start == b"PAR1" or start in _WORKBOOKS:
        if not file.seekable():
            raise ValueError("a workbook or a Parquet file cannot be piped: name the file")
        if start == b"PAR1":
            return typed_files.open_parquet(name, file, given)
        return typed_files.open_workbook(name, file, given, expected)
    try:
        stream = io.TextIOWrapper(file, given.encoding or "utf-8-sig")
    except LookupError:
        raise InputError(Option("encoding", given.encoding), " is no encoding") from None
    stack.callback(stream.detach)  # or it would close standard input
    lines = text_files.Lines(stream)
    lines.skip(given.skip_rows or 0)
    head = "".join(lines.peek())
    if 5 * head.count("\0") > len(head):
        raise UnicodeError  # UTF-16 with no byte-order mark is valid UTF-8
    if re.match(r"(\s|%.*)*+@relation", head, re.I) or name.lower().endswith(".arff"):
        return arff.open_arff(name, lines, given)
    if re.match(r'\s*(\[ *[\[{\n]|\{\s*"|<[?!]|<html)', head):
        raise ValueError("it is JSON, XML or a web page, not a table: save it as CSV")
    return text_files.open_text(name, lines, given, expected)


@contextlib.contextmanager
def _naming(name: str, given: Settings) -> Iterator[None]:
    """Put the file's name into whatever goes wrong with it."""
    try:
        yield
    except UnicodeError:
        problem = f"{name} is not {given.encoding or 'UTF-8'} text: save it as UTF-8, or name its "
        examples = Option("encoding", "cp1252"), " or ", Option("encoding", "utf-16")
        raise InputError(problem, "encoding, such as ", *examples) from None
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "filename", None):
            raise
        raise ValueError(f"{name} is cut short or damaged: {error}") from None
    except ValueError as error:
        raise InputError(f"cannot read {name}: ", error) from None


def _settle_names(sheet: Sheet) -> None:
    width, given = len(sheet.names), sheet.settings.names
    if width > settings.MOST_COLUMNS:
        raise settings.too_large(f"{settings.MOST_COLUMNS:,} columns")
    if given is not None and len(given) != width:
        raise InputError(Option("names"), f" has {len(given)}, but the file has {width} columns")
    written = given or (sheet.names if sheet.has_header else default_names(width))
    names = [tidy(name) or f"{UNNAMED}{index}" for index, name in enumerate(written)]
    names, plain = distinct_names(names), names
    if renamed := [name for name, old in zip(names, plain, strict=True) if name != old]:
        sheet.notes.append(f"some columns share a name, so the later ones are {listed(renamed)}")
    pairs = zip(names, sheet.names, strict=True)
    sheet.names, sheet.declared = names, {name for name, old in pairs if old in sheet.declared}


def _read_data_chunks(sheet: Sheet, chunks: Iterator[Cells]) -> Iterator[Cells]:
    """A format that records its row count has no footer."""
    with _naming(sheet.name, sheet.settings):
        yield from strip_footer(sheet, chunks) if sheet.n_rows is None else chunks
