"""What a user can say about a file, and the limits on its size."""

from collections.abc import Sequence
from dataclasses import dataclass

from numba_dnm._util.errors import InputError, Option
from numba_dnm.inputs.column_types import Conventions

MOST_COLUMNS = 100_000
MOST_CELLS = 500_000_000  # of a table that is held whole; prediction streams any number
MOST_BYTES = 8 << 30  # likewise
MOST_WORKBOOK_BYTES = 1 << 30  # unpacked
LONGEST_LINE = 1 << 24  # characters

_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Settings:
    """None leaves a matter to the file. docs/files.md describes each."""

    names: Sequence[str] | None = None
    header: bool | None = None
    skip_rows: int | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        is_character = len(mark := self.delimiter or "") == 1 and mark not in '"\r\n'
        for name, is_allowed, allowed in (
            ("separator", is_character, "one character, tab or space"),
            ("decimal", self.decimal in (".", ","), "'.' or ','"),
            ("dates", self.dates in ("day-first", "month-first"), "day-first or month-first"),
            ("skip_rows", (self.skip_rows or 0) >= 0, "0 or more"),
        ):
            if not is_allowed and (value := getattr(self, name)) is not None:
                raise InputError(Option(name), f" must be {allowed}, not {value!r}")
        for name in ("names", "missing", "not_missing"):
            if isinstance(getattr(self, name), str):
                raise TypeError(f"{name} must be a list, not one string")

    @property
    def delimiter(self) -> str | None:
        return self.separator and _SEPARATORS.get(self.separator, self.separator)

    def conventions(self, usual_decimal: str | None = ".") -> Conventions:
        return Conventions(self.missing, self.not_missing, self.decimal, usual_decimal, self.dates)


def too_large(what: str) -> ValueError:
    return ValueError(f"it has more than {what}, which is the limit")
