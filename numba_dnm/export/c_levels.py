"""Categories and dates in C: from text to a code, and from a cell to what the predictor reads."""

import numpy as np

from numba_dnm.export import c_text
from numba_dnm.export.blueprint import Blueprint
from numba_dnm.export.c_source import CSource
from numba_dnm.export.columns import calendar_readings
from numba_dnm.export.letters import other_forms
from numba_dnm.inputs.calendar import WEEKDAY
from numba_dnm.inputs.column_types import ColumnType
from numba_dnm.inputs.levels import SPACES


def add_readings(source: CSource, blueprint: Blueprint) -> None:
    """The functions that the neuron and the rules call."""
    name, cases, parts, is_whole = source.name, [], [], source.precision.is_whole
    numbers: list[float] = []
    order: list[int] = []
    for index, column in enumerate(blueprint.columns):
        if column.used and column.levels:
            call = f"by_code(cell, {len(column.levels)})"
            if column.numbers and not is_whole:
                call = f"by_number(cell, {len(numbers)}, {len(column.levels)})"
                numbers += sorted(column.numbers)
                order += np.argsort(column.numbers).tolist()
            cases.append(f"    case {index}: return {name}_{call};\n")
    if numbers:
        arrays = {"numbers": source.precision.reals(numbers), "order": c_text.smallest(order)}
        source.add("numbered_levels", tables=source.tables(**arrays))
    readings = [] if is_whole else calendar_readings(blueprint.columns)
    dates = sorted({date for _, date, _ in readings})
    offsets = {date: _add_time_zone(source, date, blueprint.columns[date].type) for date in dates}
    for index, date, part in readings:
        offset = offsets[date]
        parts.append(f"    case {index}: return {name}_calendar(x[{date}], {part}, {offset});\n")
        cases += [f"    case {index}: return (int32_t)cell;\n"] * (part == WEEKDAY)
    if parts:
        source.add("calendar")
    source.add("levels", cases="".join(cases), parts="".join(parts))
    source.pieces += ["level_case"] * len(cases)


def _add_time_zone(source: CSource, column: int, column_type: ColumnType) -> str:
    """Add the offset table of a date column, if it needs one. Return its UTC offset in C."""
    starts, offsets = column_type.offset_table
    if len(offsets) == 1:
        return str(offsets[0])
    arrays = {"starts": source.precision.reals(starts), "offsets": c_text.smallest(offsets)}
    tables = source.tables(f"{source.name}_zone{column}", **arrays)
    source.add("time_zone", tables=tables, column=column, count=len(offsets))
    return f"{source.name}_utc_offset{column}(x[{column}])"


def add_codes(source: CSource, blueprint: Blueprint) -> None:
    """`NAME_code`, which follows `find_level`. It costs no flash unless it is called."""
    known = sorted(
        (-2 - index if text in column.matcher.exact_only else index, c_text.encoded(text), code)
        for index, column in enumerate(blueprint.columns)
        if column.matcher and column.used and blueprint.takes_code(column)
        for text, code in column.matcher.spellings.items()
        if "\0" not in text
    ) or [(-1, b"", -1)]
    columns, texts, codes = zip(*known, strict=True)
    letters = sorted(set(b"".join(texts).decode()))
    folds = [(form, to) for to in letters for form in other_forms().get(to, "") if form > "\x7f"]
    starts = np.cumsum([0, *(len(text) + 1 for text in texts[:-1])])
    arrays = {"spelling_columns": columns, "spelling_codes": codes, "spelling_starts": starts}
    source.add(
        "codes",
        tables=source.tables(**{key: c_text.smallest(list(each)) for key, each in arrays.items()}),
        spellings=source.texts(text.decode() for text in texts),
        n_entries=len(known),
        folds=source.texts(text for pair in folds for text in pair),
        spaces=source.texts(SPACES.replace("\0", "")),
        longest=max(map(len, texts)) + 1,
    )
