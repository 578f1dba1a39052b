"""The options file that a search writes and `train --params` reads."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numba_dnm._util.errors import flag_name
from numba_dnm._util.types import PathLike
from numba_dnm._util.writing import write_text
from numba_dnm.options import SPECS, check

_TUNED_ON = "tuned_on"


def write_params(path: PathLike, options: Mapping[str, object], fingerprint: str) -> None:
    """`options` are JSON values; `fingerprint` is that of the data that chose them."""
    write_text(path, json.dumps({**options, _TUNED_ON: fingerprint}, indent=2) + "\n")


def read_params(
    path: PathLike, overruled: Mapping[str, object]
) -> tuple[dict[str, Any], str | None]:
    """The options, with `overruled` laid over them, and the fingerprint if there is one.

    A file never makes the command import code: a function has to be named by its flag.
    """
    try:
        saved = json.loads(Path(path).read_bytes())
        if not isinstance(saved, dict):
            raise ValueError("it must hold one JSON object")
        fingerprint = saved.pop(_TUNED_ON, None)
        kept = {name: _check(name, value) for name, value in saved.items() if name not in overruled}
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"cannot use the options in {path}: {error}") from None
    return kept | dict(overruled), fingerprint


def _check(name: str, value: object) -> object:
    if name in SPECS and SPECS[name].function and isinstance(value, str) and ":" in value:
        raise ValueError(
            f"a file cannot load a function. If you trust it, add {flag_name(name)} {value}"
        )
    return check(name, value)
