"""What values an option takes."""

import dataclasses
import numbers
from typing import Any, NamedTuple

import numpy as np


class Spec(NamedTuple):
    """What an option takes. `kind` is None where other code checks the value."""

    help: str
    kind: type | None
    choices: tuple[str, ...] = ()
    interval: str = ""  # such as "(0, 1]"
    function: bool = False  # a function will do too

    @property
    def values(self) -> str:
        """The allowed values in words."""
        if self.choices:
            return f"one of {', '.join(self.choices)}" + (", or a function" * self.function)
        if self.kind in (int, float):
            noun = "a whole number" if self.kind is int else "a finite number"
            return f"{noun} in {self.interval}" if self.interval else noun
        return "True or False" if self.kind is bool else ""

    def allows(self, value: object) -> bool:
        if self.kind is None or (self.function and callable(value)):
            return True
        if self.kind is str:
            return isinstance(value, str) and value in self.choices
        if self.kind is bool or isinstance(value, bool | np.bool_):
            return self.kind is bool and isinstance(value, bool | np.bool_)
        if not isinstance(value, numbers.Integral if self.kind is int else numbers.Real):
            return False
        interval, number = self.interval or "(-inf, inf)", float(value)
        low, high = map(float, interval[1:-1].split(","))
        at_end = (number == low and interval[0] == "[") or (number == high and interval[-1] == "]")
        return at_end or low < number < high


def option(
    help: str,
    kind: type | tuple[str, ...] | None,
    interval: str = "",
    default: Any = None,
    **more: Any,
) -> Any:
    """A field of `Options`. `kind` is a type or a tuple of names."""
    choices = kind if isinstance(kind, tuple) else ()
    spec = Spec(help, str if isinstance(kind, tuple) else kind, choices, interval, **more)
    return dataclasses.field(default=default, metadata={"spec": spec})
