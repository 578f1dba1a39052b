"""Messages that name options as data, so that Python prints `dates=` and a command `--dates`.

raise InputError(f"{cell!r} reads in two ways: give ", Option("dates", "day-first"))
"""

from typing import NamedTuple, Self


def flag_name(option: str) -> str:
    return "--seed" if option == "random_state" else "--" + option.replace("_", "-")


class Option(NamedTuple):
    """An option in a message: its name alone, with a value, or with `...` for any value."""

    name: str
    value: object = None

    def __str__(self) -> str:
        if self.value is None:
            return self.name
        return f"{self.name}=" + ("" if self.value is ... else repr(self.value))

    def as_flag(self) -> str:
        if self.value is None or self.value is ... or self.value is True:
            return flag_name(self.name)
        if self.value is False:
            return flag_name(f"no_{self.name}")
        values = self.value if isinstance(self.value, list) else [self.value]
        return " ".join([flag_name(self.name), *map(str, values)])


class Message(str):
    """Text as Python shows it, which keeps its parts: text, options, messages and errors.

    An f-string gives plain text, so pass a message or an error as a part of its own.
    """

    parts: tuple[object, ...]

    def __new__(cls, *parts: object) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(map(_message_of, parts))
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)


def _message_of(part: object) -> object:
    if not isinstance(part, BaseException):
        return part
    return part.args[0] if part.args and isinstance(part.args[0], Message) else str(part)


def as_flags(message: object) -> str:
    """A message, an error or a warning as a command shows it."""
    message = _message_of(message)
    if isinstance(message, Message):
        return "".join(map(as_flags, message.parts))
    return message.as_flag() if isinstance(message, Option) else str(message)


class InputError(ValueError):
    """A mistake in the data or the options. Its arguments are the parts of a `Message`."""

    def __init__(self, *parts: object) -> None:
        super().__init__(Message(*parts))


class InputWarning(UserWarning):
    """A doubt about the data or the options. Its arguments are the parts of a `Message`."""

    def __init__(self, *parts: object) -> None:
        super().__init__(Message(*parts))
