"""What the C and Python formats share: templates and wrapped lists."""

from collections.abc import Iterable
from importlib import resources
from string import Template

_WIDTH = 96


def fill(template: str, **values: object) -> str:
    """One of the files in templates/. The values are not searched for placeholders in turn."""
    file = resources.files("numba_dnm.export") / "templates" / f"{template}.in"
    return Template(file.read_text(encoding="utf-8")).substitute(values)


def wrapped(items: Iterable[str], indent: str = "    ", comma: str = ",") -> str:
    """Items between commas, on lines that break only between items."""
    lines: list[list[str]] = []
    room = 0
    for item in items:
        if len(item) + 1 > room:
            lines.append([])
            room = _WIDTH
        lines[-1].append(item)
        room -= len(item) + 2
    return f"{comma}\n".join(indent + f"{comma} ".join(line) for line in lines)
