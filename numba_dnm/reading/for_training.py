"""A file as rows to learn from, with an account of what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from numba_dnm._util.errors import InputError, Message, Option
from numba_dnm._util.types import Array, ColumnLike, PathLike
from numba_dnm._util.writing import counted
from numba_dnm.inputs import ids
from numba_dnm.inputs.column_types import (
    CATEGORY,
    DATE,
    DURATION,
    FREE_TEXT,
    NUMBER,
    PLAIN,
    ColumnType,
    TypedColumn,
)
from numba_dnm.inputs.guessing import read_number_spellings
from numba_dnm.inputs.number_notation import is_number
from numba_dnm.inputs.problem import Data
from numba_dnm.inputs.scaling import fit_features
from numba_dnm.inputs.screening import screen_columns
from numba_dnm.inputs.tables import Origin, Table
from numba_dnm.inputs.targets import fit_target
from numba_dnm.inputs.task import FEW_VALUES, guess_task
from numba_dnm.inputs.times import checked_times, note_day_numbers
from numba_dnm.options import Options
from numba_dnm.reading import frames, review
from numba_dnm.reading.columns import FileColumn
from numba_dnm.reading.layout import Expected
from numba_dnm.reading.opening import open_sheet
from numba_dnm.reading.settings import Settings
from numba_dnm.reading.sheet import Cells, Sheet, listed
from numba_dnm.reading.weights import WEIGHTS, read_weights

_DROP, _WEIGHT = Option("drop", ...), Option("weight", ...)


class Roles(NamedTuple):
    """The columns that the user named."""

    target: str | None = None
    group: str | None = None
    drop: Sequence[str] = ()
    numeric: Sequence[str] = ()
    time: str | None = None
    weight: str | None = None


@dataclass
class Account:
    name: str
    left_out: dict[str, str] = field(default_factory=dict)  # what, and why
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_training_file(
    path: PathLike, settings: Settings, roles: Roles, options: Options
) -> tuple[Data, Account]:
    with open_sheet(path, settings, Expected([roles.target] if roles.target else [])) as sheet:
        if roles.target is None and sheet.has_header:
            ask = f"say which column of {sheet.name} to predict, with "
            raise InputError(ask, Option("target", ...), ". ", sheet.list_columns())
        named = (
            None if roles.target is None else sheet.index_of(roles.target, Option("target", ...))
        )
        group = None if roles.group is None else sheet.index_of(roles.group, Option("group", ...))
        time = None if roles.time is None else sheet.index_of(roles.time, Option("time", ...))
        aside = dict.fromkeys(frames.indices_of(sheet, roles.drop, "drop"), "dropped")
        weight = None if roles.weight is None else sheet.index_of(roles.weight, _WEIGHT)
        chosen = frames.chosen_types(sheet, options.categorical or (), roles.numeric)
        cells = sheet.whole()
    indices = frames.real_columns(sheet, cells)
    target = indices[-1] if named is None else named
    if weight is not None:
        aside[weight] = WEIGHTS
    if target == group or target in aside:
        name = sheet.names[target]
        raise ValueError(f"{name!r} is the target: it cannot be dropped, a group or a weight")
    if group is not None:
        aside[group] = "the groups"
    account = Account(sheet.name, notes=sheet.notes)
    if not sheet.has_header and not settings.names:
        rest = "; the cells after that are empty" * (len(indices) < len(sheet.names))
        sheet.notes.append(f"no header found, so the columns are x1 to x{len(indices)}{rest}")

    target_column = FileColumn(sheet, cells, target)
    labels, has_label, target_type = _labels(target_column, chosen.get(target), options)
    cells = cells.where(has_label)
    if n_bare := int((~has_label).sum()):
        what = counted(n_bare, "row")
        first = target_column.rows[has_label.argmin()]
        account.left_out[what] = f"no target; {'first, ' * (n_bare > 1)}row {first}"
    fitted, truth = fit_target(labels, options)

    columns, declared_names, id_reasons, spellings = {}, set(), {}, {}
    for index in indices:
        name = sheet.names[index]
        if index in aside:
            account.left_out[name] = aside[index]
        elif index != target:
            raw, wanted = FileColumn(sheet, cells, index), chosen.get(index)
            column = raw.read(wanted) if wanted else _read_feature(raw, account)
            if name not in account.left_out:
                columns[name] = column
            if wanted or raw.is_declared:
                declared_names.add(name)
            elif reason := _find_id_reason(sheet, name, column, account):
                id_reasons[name] = reason
            elif levels := read_number_spellings(raw, column, raw.conventions):
                spellings[name] = levels
    if not columns:
        raise _nothing_left(sheet, account)
    marks = (settings.decimal or sheet.decimal, *(c.type.decimal for c in columns.values()))
    origin = Origin(
        [sheet.names[index] for index in indices],
        *(sheet.has_header, list(settings.missing), list(settings.not_missing)),
        *("," in marks, target_type),
    )
    chosen_names = {sheet.names[index] for index in chosen}
    table = replace(
        Table.of(list(columns.values()), list(columns)),
        forced=[index for index, name in enumerate(columns) if name in chosen_names],
        declared=[index for index, name in enumerate(columns) if name in declared_names],
        ids={index: id_reasons[name] for index, name in enumerate(columns) if name in id_reasons},
        number_spellings={
            n: spellings[name] for n, name in enumerate(columns) if name in spellings
        },
        origin=origin,
    )
    data = Data(
        table, replace(fitted, name=target_column.name), truth, _groups(sheet, cells, group)
    )
    if time is not None:
        data = replace(data, times=_times(FileColumn(sheet, cells, time), is_target=time == target))
    if weight is not None:
        data = replace(data, sample_weight=read_weights(FileColumn(sheet, cells, weight)))
    table = screen_columns(table, truth, fitted.n_classes, data.sample_weight)
    account.notes += table.notes
    data = replace(data, table=_drop_id_columns(table, account))
    if not data.table.names:
        raise _nothing_left(sheet, account)
    _review(data, account)
    return data, account


def _labels(
    raw: FileColumn, wanted: ColumnType | None, options: Options
) -> tuple[ColumnLike, Array, ColumnType]:
    """The labels that are there, and which rows have one."""
    column = raw.read(wanted) if wanted else raw.guess(strict=options.task != "classification")
    if options.task == "regression" and column.levels is not None and not wanted:
        column = raw.read(PLAIN)
    is_slot = column.type.kind == DURATION and len(raw.counts) <= FEW_VALUES
    if is_slot and options.task != "regression":  # a few times of day are labels
        column = raw.read(ColumnType(CATEGORY))
    has_label = ~np.isnan(column.values)
    is_numeric_text = raw.has_string_type and column.type == PLAIN and not wanted
    if is_numeric_text and options.task != "regression" and has_label.any():
        texts = np.array(raw.trimmed, object)[raw.distinct[0][has_label]]
        if guess_task(texts).task == "classification":  # as for the same strings in a frame
            column = raw.read(ColumnType(CATEGORY))
            column.values[~has_label] = np.nan
    if not has_label.any():
        raise ValueError(f"the target, {raw.name!r}, is empty in {raw.source}")
    _note_numeric_codes(raw, column)
    _note_merged_labels(raw, column)
    column = column._replace(values=column.values[has_label])
    is_time = column.type.kind in (DATE, DURATION)
    return column.values if is_time else frames.as_series(column), has_label, column.type


def _note_merged_labels(raw: FileColumn, column: TypedColumn) -> None:
    """Report labels such as `3.1` and `3.10`, which are read as one number."""
    spellings = read_number_spellings(raw, column, raw.conventions)
    if spellings and len(levels := spellings.levels or []) <= FEW_VALUES:
        labels: dict[float, str] = {}
        for code, level in enumerate(levels):
            for number in column.values[spellings.values == code][:1].tolist():
                if (first := labels.setdefault(number, level)) != level:
                    note = f"{level!r} counts as {first!r} in column {raw.name!r}; "
                    option = Option("categorical", ...)
                    raw.notes.append(Message(note, option, " would keep them apart"))
                    return


def _read_feature(raw: FileColumn, account: Account) -> TypedColumn:
    column = raw.infer()
    _note_numeric_codes(raw, column)
    note_day_numbers(raw, column)
    if np.isnan(column.values).all():
        account.left_out[raw.name] = "empty"
    return column


def _find_id_reason(sheet: Sheet, name: str, column: TypedColumn, account: Account) -> str | None:
    """Return what a candidate id column looks like. A less certain candidate only gets a note."""
    if column.type.kind != NUMBER:
        return None
    is_named = sheet.has_header or bool(sheet.settings.names)
    verdict = ids.id_verdict(
        name, column.values, is_first=name == sheet.names[0], is_named=is_named
    )
    if verdict and not verdict.sure:
        note = f"{name!r} is kept, but may be {verdict.reason}: if so, leave it out with "
        account.notes.append(Message(note, _DROP))
    return verdict.reason if verdict and verdict.sure else None


def _drop_id_columns(table: Table, account: Account) -> Table:
    """Remove the screened columns that feed no input, so that the model does not list them."""
    names, reasons = list(table.names or ()), dict(table.ids)
    for column, column_type in table.types.items():
        codes = table.values[:, column]
        if column_type.kind == FREE_TEXT and not np.isnan(codes).any():
            counts = np.bincount(codes.astype(np.int64))
            if not ids.select_frequent_levels(counts, len(codes)).any():
                reasons[column] = ids.FREE_TEXT_REASON
    account.left_out |= {names[column]: reasons[column] for column in sorted(reasons)}
    return table.drop_columns(reasons) if reasons else table


def _note_numeric_codes(raw: FileColumn, column: TypedColumn) -> None:
    """Report a column of numbers that is read as a category."""
    na_tokens = raw.conventions.marks(among_numbers=False)
    levels = [text for level in column.levels or () if (text := level.strip()) not in na_tokens]
    if levels and not raw.is_declared and all(map(is_number, levels)):
        note = f"{raw.name!r} is read as codes, such as {levels[0]!r}; "
        raw.notes.append(Message(note, Option("numeric", ...), " would read them as amounts"))


def _times(raw: FileColumn, *, is_target: bool) -> Array:
    if is_target:
        raise ValueError(f"{raw.name!r} is the target: it cannot be the time too")
    raw.notes.append(f"every split tests on later rows than it trains on, by {raw.name!r}")
    return checked_times(raw, raw.guess()).values


def _groups(sheet: Sheet, cells: Cells, index: int | None) -> Array | None:
    if index is None:
        return None
    column = FileColumn(sheet, cells, index)
    values = column.read(ColumnType(CATEGORY))
    codes = np.nan_to_num(values.values, nan=-1).astype(np.int64)
    if (codes < 0).any():
        raise column.mistake("the groups", codes < 0, "every row needs its group")
    n_groups = len(values.levels or ())
    sheet.notes.append(
        f"{column.name!r} makes {n_groups} groups, and each stays on one side of every split"
        if n_groups < len(codes)
        else Message(
            f"every row has its own {column.name!r}, so ",
            Option("group", ...),
            " keeps no rows together",
        )
    )
    return codes


def _nothing_left(sheet: Sheet, account: Account) -> ValueError:
    reasons = ", ".join(f"{name} ({why})" for name, why in account.left_out.items())
    if len(sheet.names) == 1:
        return InputError(
            f"{sheet.name} has only one column: if it has more, give ", Option("separator", ...)
        )
    return ValueError(f"no column is left to learn from in {sheet.name}; left out: {reasons}")


def _review(data: Data, account: Account) -> None:
    names, values = list(data.table.names or ()), data.table.values
    account.left_out |= fit_features(data.table, "none", 1).left_out
    is_constant = (values == values[0]).all(axis=0)
    if constant := [names[index] for index in np.flatnonzero(is_constant)]:
        account.notes.append(f"the same in every row, so of no use: {listed(constant)}")
    if telling := [names[index] for index in review.giveaways(data)]:
        account.warnings.append(
            f"the target can be read off {listed(telling)}. If that is not known when a prediction "
            "is needed, the scores are too good: " + Message("leave it out with ", _DROP)
        )
