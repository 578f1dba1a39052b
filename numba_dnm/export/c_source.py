"""A header in the making, which keeps count of what it will cost."""

from collections.abc import Iterable

from numba_dnm._util.types import Array
from numba_dnm.export import c_text
from numba_dnm.export.precision import Precision
from numba_dnm.export.source_text import fill, wrapped


class CSource:
    """Every template knows `name`, `NAME`, `real` for a cell's type, `input`, `FLASH` and `AT`."""

    def __init__(self, name: str, precision: Precision) -> None:
        self.name, self.precision = name, precision
        self.words = {
            "name": name,
            "NAME": name.upper(),
            "real": precision.c_type,
            "input": "int16_t" if precision.is_whole else precision.c_type,
            "FLASH": f"{name.upper()}_FLASH",
            "AT": f"{name.upper()}_AT",
        }
        self.parts: list[str] = []
        self.pieces: list[str] = []  # of code, by the names that `c_size` knows
        self.table_bytes = self.padding_bytes = 0  # AVR does not pad
        self.has_long_text = False

    def fill(self, template: str, **values: object) -> str:
        self.pieces.append(template)
        return fill(f"{template}.h", **self.words | values)

    def add(self, template: str, **values: object) -> None:
        self.parts.append(self.fill(template, **values))

    def tables(self, prefix: str = "", /, **arrays: Array) -> str:
        """Constant arrays, which stay in flash."""
        self.table_bytes += sum(array.nbytes for array in arrays.values())
        return "\n".join(
            c_text.table(f"{prefix or self.name}_{key}", array, self.words["FLASH"] + " ")
            for key, array in arrays.items()
        )

    def texts(self, texts: Iterable[str]) -> str:
        """One string, in which each text ends in a zero. So does the list."""
        ended = [text + "\0" for text in texts]
        self.has_long_text |= len(c_text.encoded("".join(ended))) >= c_text.LONGEST_STRING
        return wrapped(map(c_text.string, ended or [""]), " " * 8, comma="")
