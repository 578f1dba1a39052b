"""The user's file as a long frame of series."""

import argparse

import numpy as np

from numba_dnm._util.errors import InputError, Message, Option
from numba_dnm._util.types import TableLike
from numba_dnm.cli import reading_flags
from numba_dnm.forecasting.frames import choose_time
from numba_dnm.forecasting.history import Columns
from numba_dnm.inputs.column_types import CATEGORY, PLAIN, ColumnType
from numba_dnm.inputs.times import checked_times, note_day_numbers
from numba_dnm.reading import frames
from numba_dnm.reading.columns import FileColumn
from numba_dnm.reading.layout import Expected
from numba_dnm.reading.notation import pd
from numba_dnm.reading.opening import open_sheet
from numba_dnm.reading.sheet import listed, match


def read_series_file(args: argparse.Namespace) -> tuple[TableLike, Columns, list[str]]:
    """The columns that have a role, their names, and what the user should be told."""
    expected = Expected([args.target] if args.target else [])
    with open_sheet(args.data, reading_flags.settings_of(args), expected) as sheet:
        cells = sheet.whole()

    def find(role: str, usual: str) -> int | None:
        if (name := getattr(args, role)) is not None:
            return sheet.index_of(name, Option(role, ...))
        return match(sheet.names, [usual])[0]

    target, time, series = find("target", "y"), find("time", "ds"), find("series", "unique_id")
    known = frames.indices_of(sheet, args.known or (), "known")
    raws = {index: FileColumn(sheet, cells, index) for index in frames.real_columns(sheet, cells)}
    if target is None and sheet.has_header and len(raws) > 1:
        ask = f"say which column of {sheet.name} to forecast, with "
        raise InputError(ask, Option("target", ...), ". ", sheet.list_columns())
    target = max(raws) if target is None else target
    raws |= {
        i: FileColumn(sheet, cells, i) for i in (target, time, series, *known) if i is not None
    }
    others = {i: raw for i, raw in raws.items() if i not in (target, time, series, *known)}
    if time is None:
        n_series = 1 if series is None else len(raws[series].distinct[1])
        name = choose_time({raw.name: raw.guess(strict=False) for raw in others.values()}, n_series)
        time = None if name is None else sheet.names.index(name)

    columns = {target: raws[target].read(PLAIN)} | {i: raws[i].guess() for i in known}
    if time is not None:
        columns[time] = checked_times(raws[time], raws[time].guess())
        note_day_numbers(raws[time], columns[time])
    if series is not None:
        columns[series] = raws[series].guess(strict=False)
        if columns[series].levels is None:
            columns[series] = raws[series].read(ColumnType(CATEGORY))
        if (is_blank := np.isnan(columns[series].values)).any():
            raise raws[series].mistake("the series' names", is_blank, "every row needs its series")
    frame = pd.DataFrame({sheet.names[i]: frames.as_series(each) for i, each in columns.items()})

    if time is None:
        order = "there is no column of times, so the rows count as even steps, oldest first: see "
        sheet.notes.append(Message(order, Option("time", ...)))
    if unused := [raw.name for index, raw in others.items() if index != time]:
        sheet.notes.append(Message(f"not used: {listed(unused)}; see ", Option("known", ...)))
    names = [index if index is None else sheet.names[index] for index in (target, time, series)]
    return (
        frame,
        Columns(names[0], names[1], names[2], [sheet.names[i] for i in known]),
        sheet.notes,
    )
