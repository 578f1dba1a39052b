"""Lossy preprocessing decisions, each made only if the target shows no loss of information.

Names and value counts only nominate candidates. A column of a declared type is never changed.
"""

import functools
from dataclasses import replace

import numpy as np

from numba_dnm._util.errors import Message, Option
from numba_dnm._util.types import Array
from numba_dnm.inputs import ids
from numba_dnm.inputs.association import AssociationTest, compute_scores
from numba_dnm.inputs.column_types import CATEGORY, FREE_TEXT, ColumnType, Conventions, TypedColumn
from numba_dnm.inputs.spellings import are_number_spellings_distinct, merge_spellings
from numba_dnm.inputs.tables import Table, default_names


def screen_columns(table: Table, y_true: Array, class_count: int, weights: Array | None) -> Table:
    """Merge spellings, and mark id and free-text columns, where the target supports it.

    The result's `notes` report the merged spellings and the id-like columns that were kept.
    """
    text_columns = [column for column in table.levels if column not in table.declared]
    if not (text_columns or table.ids or table.number_spellings):
        return table
    names = table.names or default_names(table.values.shape[1])
    frequencies = _get_frequencies(weights, len(table))

    @functools.cache
    def get_test() -> AssociationTest:
        targets = y_true.reshape(len(y_true), -1).T
        scores = [s for y in targets for s in compute_scores(y, is_categorical=class_count > 0)]
        continuous_target = None if class_count else targets[0]
        return AssociationTest(scores, frequencies, table.values, table.levels, continuous_target)

    def find_distinct_groups(column: int, codes: Array, level_groups: Array) -> Array:
        return get_test().find_distinct_groups(codes, level_groups, column)

    values, levels, types = table.values, dict(table.levels), dict(table.types)
    notes = list(table.notes)
    for column, spellings in table.number_spellings.items():
        test = functools.partial(find_distinct_groups, column)
        if are_number_spellings_distinct(table.values[:, column], spellings, test):
            values = values.copy(order="K") if values is table.values else values
            values[:, column], types[column] = spellings.values, spellings.type
            levels[column] = spellings.levels or []
            notes.append(
                f"{names[column]!r} is read as a category, because the target distinguishes "
                "spellings of the same value in it"
            )
    conventions = Conventions(table.origin.missing, table.origin.not_missing)
    for column in text_columns:
        original = TypedColumn(table.values[:, column], ColumnType(CATEGORY), list(levels[column]))
        test = functools.partial(find_distinct_groups, column)
        result = merge_spellings(original, conventions.marks(among_numbers=False), test)
        codes, levels[column] = result.column.values, result.column.levels or []
        if result.column is not original:
            values = values.copy(order="K") if values is table.values else values
            values[:, column] = codes
        reason = ": the target does not distinguish them. To keep every spelling, use "
        notes += [
            Message(note, reason, Option("categorical", ...))
            for note in result.describe(names[column])
        ]
        codes = np.nan_to_num(codes, nan=-1).astype(np.int64)
        counts = np.bincount(codes + 1, frequencies, len(levels[column]) + 1)[1:]
        if ids.is_mostly_unique(counts):
            rare_codes = _encode_rare_levels(codes, counts, int(frequencies.sum()))
            level_count = rare_codes.max() + 1
            if level_count < 2 or not test(rare_codes, np.zeros(level_count, np.int64))[0]:
                types[column] = ColumnType(FREE_TEXT)
                if ids.select_frequent_levels(counts, len(table)).any():
                    notes.append(
                        f"the rare values of {names[column]!r} are merged into one level: they are "
                        "mostly unique, and the target does not distinguish them"
                    )

    id_columns = dict(table.ids)
    for column, reason in table.ids.items():
        unweighted_test = replace(get_test(), frequencies=np.minimum(frequencies, 1))
        if unweighted_test.is_numeric_column_associated(table.values[:, column], column):
            del id_columns[column]
            notes.append(
                f"{names[column]!r} looks like {reason}, but is kept because it predicts the "
                "target. If it only reflects how the rows were sorted, drop it"
            )
    table = replace(table, values=values, levels=levels, types=types, number_spellings={})
    return replace(table, ids=id_columns, notes=notes)


def _get_frequencies(weights: Array | None, row_count: int) -> Array:
    """Integer weights act like repeated rows. Any other positive weight is one observation."""
    if weights is None:
        return np.ones(row_count)
    return 1.0 * (weights > 0) if (weights % 1).any() else np.minimum(weights, 1e9)


def _encode_rare_levels(codes: Array, counts: Array, row_count: int) -> Array:
    """Number the levels that free text would lose, with code 0 for all single ones; else -1."""
    is_rare = (counts > 1) & ~ids.select_frequent_levels(counts, row_count)
    level_codes = np.where(is_rare, is_rare.cumsum(), np.where(counts == 1, 0, -1))
    return np.asarray(np.append(level_codes, -1)[codes])
