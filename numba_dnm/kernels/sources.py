"""What the compilers of both devices need to know of the kernels' source."""

import functools
import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any


@functools.cache
def checksum() -> int:
    """Of all kernel files. Numba's own cache misses edits to helpers in other files."""
    paths = sorted(Path(__file__).parent.rglob("*.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


def functions_of(module: ModuleType) -> list[Callable[..., Any]]:
    """Those that it defines, and not those that it imports."""
    functions = filter(inspect.isfunction, vars(module).values())
    return [function for function in functions if function.__module__ == module.__name__]
