"""A flag for each training option."""

import argparse
import pkgutil
from collections.abc import Collection
from typing import Any

from numba_dnm._util.errors import InputError, Option, flag_name
from numba_dnm.options import SPECS, check

_TRUTH = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


def add_option_flags(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    group = parser.add_argument_group("training options", "docs/options.md has their defaults")
    for name, spec in SPECS.items():
        if name in without:
            continue
        more: dict[str, Any] = {"metavar": {int: "N", float: "X"}.get(spec.kind or str, "NAME")}
        if spec.kind is bool:
            more = {"action": argparse.BooleanOptionalAction}
        elif name == "categorical":
            more = {"metavar": "COLUMN", "nargs": "+", "action": "extend"}
        elif name == "monotone":
            more = {"metavar": "COLUMN=±1", "nargs": "+", "action": "extend"}
        choices = ", ".join([*spec.choices, *["MODULE:FUNCTION"] * spec.function])
        text = "the seed; by default 0" if name == "random_state" else spec.help
        group.add_argument(
            *dict.fromkeys([flag_name(name), "--" + name.replace("_", "-")]),
            dest=name,
            help=text + f": {choices}" * bool(choices),
            **more,
        )


def parse_option(name: str, text: object) -> Any:
    """An option's value from its text on a command line, checked."""
    spec = SPECS.get(name)
    if spec is None or not isinstance(text, str):
        return check(name, text)
    if spec.function and ":" in text:
        try:
            return check(name, pkgutil.resolve_name(text))
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(Option(name, text), f" cannot be loaded: {error}") from None
    try:
        value = spec.kind(text) if spec.kind in (int, float) else text
    except ValueError:
        value = text
    return check(name, _TRUTH.get(text.lower(), text) if spec.kind is bool else value)


def given_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options that were typed."""
    typed = {name: getattr(args, name, None) for name in SPECS}
    return {name: parse_option(name, text) for name, text in typed.items() if text is not None}
