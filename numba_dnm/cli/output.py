"""What commands print: results on standard output, progress on a terminal's standard error."""

import contextlib
import json
import math
import sys
import textwrap
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from numba.core import event

from numba_dnm._util.writing import printable
from numba_dnm.training.loop import Callback, Progress

_BAR_DELAY = 0.5  # seconds; quicker work shows no bar


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def wrap(text: str, indent: str = "") -> str:
    """A paragraph in lines of up to 100 characters, those after the first indented."""
    return textwrap.fill(printable(text), 100, subsequent_indent=indent, break_on_hyphens=False)


def _without_nan(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(result: Mapping[str, object]) -> None:
    """One object, with null for a figure that is not defined."""
    print(json.dumps(_without_nan(result), indent=2))


def figure(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e6 else f"{value:.2e}"


def mean_and_sd(summary: Mapping[str, float]) -> str:
    """One entry of `metrics.summarise`."""
    mean = figure(summary["mean"])
    return mean if mean == "-" else f"{mean} ± {summary['sd']:{'.1e' if 'e' in mean else '.3f'}}"


def format_table(rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns: the first to the left, the rest to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    first, *rest = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ("   ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]) for row in cells)
    return "\n".join(line.rstrip() for line in lines)


class _CompileNotice(event.Listener):
    given = False

    def on_start(self, _: object) -> None:
        if not _CompileNotice.given:
            _CompileNotice.given = True
            note("Compiling the kernels for this machine; later runs reuse them.")

    def on_end(self, _: object) -> None:
        pass


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callback | None]:
    """On a terminal, a callback that draws a bar for long work, and a word if kernels compile."""
    if not sys.stderr.isatty():
        yield None
        return
    bars: list[Any] = []
    start = time.monotonic()

    def draw(progress: Progress) -> None:
        if not bars and progress.fraction < 1 and time.monotonic() - start > _BAR_DELAY:
            from tqdm import tqdm  # slow to import, so quick commands never do

            layout = "{l_bar}{bar}| {elapsed}<{remaining}"
            bars.append(tqdm(desc=label, total=1000, leave=False, bar_format=layout))
        for bar in bars:
            bar.update(int(1000 * progress.fraction) - bar.n)

    try:
        with event.install_listener("numba:compile", _CompileNotice()):
            yield draw
    finally:
        for bar in bars:
            bar.close()
