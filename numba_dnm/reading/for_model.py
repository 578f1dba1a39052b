"""New rows, read as a model's training rows were."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array, PathLike
from numba_dnm.inputs import tables
from numba_dnm.inputs.categories import LevelMatcher
from numba_dnm.inputs.column_types import BOOLEAN, ColumnType, Conventions, TypedColumn
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.levels import MISSING, UNSEEN
from numba_dnm.inputs.tables import Table
from numba_dnm.inputs.targets import Target
from numba_dnm.reading.columns import FileColumn
from numba_dnm.reading.layout import SAMPLE_ROWS, Expected
from numba_dnm.reading.notation import voted_mark
from numba_dnm.reading.opening import open_sheet
from numba_dnm.reading.settings import Settings
from numba_dnm.reading.sheet import Cells, Sheet, is_filled, listed, match, pa, pc

UNKNOWN = np.inf  # the truth of a row whose target is no class of the model, or no number


class ModelReader:
    """An open file whose columns are matched with a model's."""

    def __init__(self, sheet: Sheet, features: Features, target: Target) -> None:
        self.sheet, self.features, self.target = sheet, features, target
        self.origin = features.origin
        first = next(sheet.chunks)
        sheet.chunks = itertools.chain([first], sheet.chunks)
        if self.origin.decimal_commas and sheet.decimal == "." and not _shows_its_mark(first):
            sheet.decimal = None  # 1.234 was over a thousand in training, so it is in doubt here
        needed = [features.names[index] for index in features.needed]
        names = sheet.names
        if not sheet.settings.names and not (sheet.has_header and self._has_names(needed)):
            names = self._by_position(first)
        self.indices = dict(zip(needed, match(names, needed), strict=True))
        if missing := [name for name, index in self.indices.items() if index is None]:
            problem = f"{sheet.name} lacks columns that the model needs: {listed(missing, 20)}. "
            raise InputError(problem, sheet.list_columns())
        (index,) = match(names, [target.name]) if target.name else [None]
        self.target_index = None if index in self.indices.values() else index
        self._conventions: dict[int, Conventions] = {}  # what one chunk shows holds for the rest

    def choose_target(self, name: str) -> None:
        self.target_index = self.sheet.index_of(name, Option("target", ...))

    def _has_names(self, needed: Sequence[str]) -> bool:
        """Whether to go by the file's header: x1, x2 and so on say nothing about it."""
        known = self.origin.columns or self.features.names
        if _was_named(self.features) or list(known) != tables.default_names(len(known)):
            return True
        return None not in match(self.sheet.names, needed)

    def _by_position(self, first: Cells) -> list[str]:
        """Training's names for the columns of a file that has none to go by."""
        sheet, inputs, target = self.sheet, self.features.names, self.target.name or ""
        if _was_named(self.features) and sheet.settings.header is None:
            raise InputError(
                f"{sheet.name} has no header, but the model knows its columns by name. Add one, ",
                *("give ", Option("names", ...), ", or give ", Option("header", False)),
                " if they are in the order of the training file",
            )
        everything = list(self.origin.columns or [*inputs, target])
        orders = (everything, [name for name in everything if name != target], inputs)
        widths = [len(sheet.names)]
        if not is_filled(first.columns[-1]).any():  # a trailing separator
            widths.append(widths[0] - 1)
        for width, order in itertools.product(widths, orders):
            if len(order) == width:
                if sheet.has_header:
                    sheet.notes.append("the model has no column names, so they go by position")
                return order
        raise ValueError(
            f"{sheet.name} has {widths[0]} columns, but the model takes {len(orders[1])}, or "
            f"{len(everything)} with the target"
        )

    def table(self, cells: Cells) -> Table:
        """The model's columns, with the file's own levels. Those it does not use are NaN."""
        features = self.features
        columns = [TypedColumn(np.full(len(cells), np.nan))] * len(features.names)
        for index, source in zip(features.needed, self.indices.values(), strict=True):
            assert source is not None
            raw = FileColumn(self.sheet, cells, source)
            raw.conventions = known = self._conventions.get(index, raw.conventions)
            if index in features.levels:
                codes, texts = raw.distinct
                marks = self.sheet.settings.missing  # the model knows the usual ones
                levels = ["" if text.strip() in marks else text for text in texts]
                columns[index] = TypedColumn(codes, features.types[index], levels)
                continue
            values, shown, _ = columns[index] = raw.read(features.type_of(index))
            decimal, order = known.decimal or shown.decimal, known.date_order or shown.date_order
            self._conventions[index] = replace(known, decimal=decimal, date_order=order)
            if not raw.is_text:
                features.check_fractions(index, raw, values)
        return Table.of(columns, features.names)

    def truth(self, cells: Cells) -> Array:
        """As in `Target`, but floats: NaN for a missing value, and UNKNOWN."""
        assert self.target_index is not None
        column, classes = FileColumn(self.sheet, cells, self.target_index), self.target.classes
        if classes is not None and isinstance(classes[0], str):
            marks = column.conventions.marks(among_numbers=False)
            codes, texts = column.distinct
            found = LevelMatcher(list(map(str, classes)), marks).find(texts)
            return np.select([found == MISSING, found == UNSEEN], [np.nan, UNKNOWN], found)[codes]
        is_boolean = classes is not None and isinstance(classes[0], bool | np.bool_)
        wanted = ColumnType(BOOLEAN) if is_boolean else self.origin.target_type
        values, is_word = column.parse(wanted)
        if classes is not None:
            filled = values == values
            values = values.copy()
            values[filled] = self.target.truth(values[filled], strict=False)
            is_word |= values < 0
        return np.where(is_word, UNKNOWN, values)

    def labelled_rows(self) -> tuple[Table, Array | None]:
        """All the rows that have a target, with their truths; all the rows if none has."""
        cells = self.sheet.whole()
        if self.target_index is None or np.isnan(truth := self.truth(cells)).all():
            return self.table(cells), None
        if (truth == UNKNOWN).any():
            column = FileColumn(self.sheet, cells, self.target_index)
            holds = "numbers" if self.target.classes is None else "the classes seen in training"
            raise column.mistake(holds, truth == UNKNOWN, "word")
        if n_bare := int(np.isnan(truth).sum()):
            self.sheet.notes.append(f"rows left out for having no target: {n_bare}")
        table, truth = self.table(cells.where(truth == truth)), truth[truth == truth]
        return table, truth if self.target.classes is None else truth.astype(np.int64)


def _shows_its_mark(cells: Cells) -> bool:
    texts = (column[:SAMPLE_ROWS] for column in cells.columns if column.type == pa.string())
    return any(voted_mark(pc.utf8_trim_whitespace(column)) for column in texts)


def _was_named(features: Features) -> bool:
    return features.named and features.origin.header


@contextlib.contextmanager
def open_for_model(
    path: PathLike, settings: Settings, features: Features, target: Target
) -> Iterator[ModelReader]:
    origin = features.origin
    missing = [*origin.missing, *settings.missing]
    not_missing = [*origin.not_missing, *settings.not_missing]
    settings = replace(settings, missing=missing, not_missing=not_missing)
    expected = Expected([*features.names, target.name or ""], _was_named(features))
    with open_sheet(path, settings, expected) as sheet:
        yield ModelReader(sheet, features, target)
