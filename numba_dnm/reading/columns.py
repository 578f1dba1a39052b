"""A file's column as the raw column that arrays and frames give too."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from numba_dnm._util.errors import InputError, Message, Option
from numba_dnm._util.types import Array
from numba_dnm.inputs import guessing, parsing
from numba_dnm.inputs.cells import EXACT_WHOLE, RawColumn
from numba_dnm.inputs.column_types import BOOLEAN, PLAIN, ColumnType, TypedColumn
from numba_dnm.inputs.levels import SPACES
from numba_dnm.inputs.spellings import recode_levels
from numba_dnm.reading import notation
from numba_dnm.reading.sheet import Cells, Sheet, pa, pc

_MISSING = Option("missing", ...)


class FileColumn(RawColumn):
    """Its texts are gathered only if the quick way for plain numbers does not do."""

    remedies: ClassVar[Mapping[str, str]] = {
        "word": Message("correct it, or name it with ", _MISSING),
        "stray": Message(
            *("correct it, name it with ", _MISSING, ", or use "),
            *(Option("categorical", ...), " or ", Option("drop", ...)),
        ),
        "decimal": Message(
            *("say which mark starts the decimals, with ", Option("decimal", ".")),
            *(" or ", Option("decimal", ",")),
        ),
        "dates": Message(
            "give ", Option("dates", "day-first"), " or ", Option("dates", "month-first")
        ),
    }

    def __init__(self, sheet: Sheet, cells: Cells, index: int) -> None:
        name = sheet.names[index]
        super().__init__(name, np.empty(0), [], name in sheet.declared, notes=sheet.notes)
        self.time_zone, self._level_order = (
            sheet.time_zones.get(index),
            sheet.level_orders.get(index),
        )
        self.is_ordered = self._level_order is not None
        self.source, self.rows, self.arrow = sheet.name, cells.rows, cells.columns[index]
        self.is_text = self.arrow.type == pa.string()
        self.has_string_type = index in sheet.string_columns
        self.conventions = sheet.settings.conventions(sheet.decimal)
        if not self.is_text:  # the format's own numbers
            self.conventions = replace(self.conventions, decimal=".")

    @functools.cached_property
    def distinct(self) -> tuple[Array, list[str]]:
        texts = self.arrow.cast(pa.string()).fill_null("")
        unique = pc.unique(texts).sort()
        if self._level_order is not None:
            unique = pc.unique(pa.array([*self._level_order, *unique.to_pylist()], pa.string()))
        return np.asarray(pc.index_in(texts, unique)), unique.to_pylist()

    def get_texts(self, rows: Array) -> list[str] | None:
        return self.arrow.take(rows).to_pylist() if self.is_text else None

    def example(self, among: Array) -> str:
        index = int(among.argmax())
        cell = self.arrow[index].as_py()
        shown = "none" if cell is None else repr(str(cell).strip()[:60])
        return f"row {self.rows[index]} has {shown}"

    def mistake(self, holds: str, among: Array, remedy: str) -> ValueError:
        return InputError(f"{self.source}: ", super().mistake(holds, among, remedy))

    def read(self, wanted: ColumnType) -> TypedColumn:
        """The column in a type that is known, as from a model."""
        if wanted.has_levels:
            return self._strip_padding(guessing.read_declared_levels(self, self.conventions))
        return self._quickly(wanted) or parsing.read_column(self, wanted, self.conventions)

    def parse(self, wanted: ColumnType) -> tuple[Array, Array]:
        """The values, and a mask of the rows that hold neither a value nor a missing value."""
        if column := self._quickly(wanted):
            return column.values, np.zeros(len(self.rows), bool)
        column, is_word = parsing.parse_column(self, wanted, self.conventions)
        return column.values, is_word

    def _quickly(self, wanted: ColumnType) -> TypedColumn | None:
        are_fractions = wanted.unit == "%" and not self.is_text
        takes_plain = wanted.takes_any_numbers and wanted.kind != BOOLEAN
        return self._plain_numbers() if takes_plain or are_fractions else None

    def guess(self, *, strict: bool = True) -> TypedColumn:
        """As `guessing.guess_column`."""
        return self._read_with(guessing.guess_column, strict)

    def infer(self) -> TypedColumn:
        """As `guessing.infer_column`."""
        return self._read_with(guessing.infer_column, True)

    def _read_with(self, read: Callable[..., TypedColumn], strict: bool) -> TypedColumn:
        column = None if self.is_declared else self._plain_numbers()
        if column is None or self._may_be_codes(column.values):
            conventions = self.conventions
            if self.is_declared and self.has_string_type:  # as in a frame, `NA` is a level
                conventions = replace(conventions, not_missing=self.trimmed)
            column = read(self, conventions, strict=strict)
        return self._strip_padding(column) if self.is_declared else column

    @staticmethod
    def _strip_padding(column: TypedColumn) -> TypedColumn:
        """Whitespace around a field belongs to the file's layout, not to a declared level."""
        if column.levels is None:
            return column
        return recode_levels(column, [level.strip(SPACES) for level in column.levels])

    def _plain_numbers(self) -> TypedColumn | None:
        """The column, if every cell is missing, or a finite number as a program would write it."""
        conventions = self.conventions
        mark = conventions.decimal or conventions.usual_decimal
        values: Array | None
        if not self.is_text:
            values = np.asarray(self.arrow).astype(float, copy=False)
        elif (values := notation.plain_numbers(self.arrow, mark)) is None:
            texts = pc.utf8_trim_whitespace(self.arrow)
            is_missing = pc.is_in(texts, pa.array(conventions.marks(among_numbers=True)))
            values = notation.plain_numbers(pc.if_else(is_missing, None, texts), mark)
        if values is None or np.isinf(values).any():
            return None
        found = ColumnType(decimal=",") if mark == "," and (values % 1 > 0).any() else PLAIN
        return TypedColumn(conventions.without_marks(values), found)

    def _may_be_codes(self, values: Array) -> bool:
        """Leading zeros, too many digits and words such as "none" need a look at the texts."""
        if (values[:64] % 1 > 0).any() or (values % 1 > 0).any():
            return False
        if np.isnan(values).all() or (np.abs(values) >= EXACT_WHOLE).any():
            return True
        return self.is_text and bool(notation.matches(self.arrow, r"^\s*0\d").any())
