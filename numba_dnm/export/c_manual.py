"""The comment at the top of a header, which is its manual."""

from numba_dnm.export.blueprint import Blueprint
from numba_dnm.export.c_size import Footprint, size_lines
from numba_dnm.export.columns import ExportedColumn
from numba_dnm.export.whole_columns import Slot
from numba_dnm.export.whole_form import WholeForm
from numba_dnm.inputs.calendar import DAY_OF_YEAR, HOUR, WEEKDAY
from numba_dnm.inputs.column_types import BOOLEAN, DATE, DURATION
from numba_dnm.inputs.levels import number_text
from numba_dnm.models.conditions import quoted

_MOST_LISTED = 200  # levels
_NOTES = {BOOLEAN: "1 for true, 0 for false", DATE: "seconds from 1970", DURATION: "seconds"}
_PARTS = {
    WEEKDAY: "0 for Monday to 6 for Sunday",
    DAY_OF_YEAR: "0 for January 1, 60 for March 1 in every year, 365 for December 31",
    HOUR: "0 to 23",
}


def manual(
    blueprint: Blueprint,
    form: WholeForm | None,
    name: str,
    has_self_test: bool,
    footprints: dict[str, Footprint],
) -> list[str]:
    precision, target, labels = blueprint.precision, blueprint.target, blueprint.labels
    lines = [
        f"{name}: {blueprint.title}.",
        f"{blueprint.credit}. C99 or C++, with no allocation, no state and no library to link.",
        "",
        *("  " + call for call in _calls(blueprint, form, name, has_self_test)),
        "",
        *size_lines(footprints),
        "On AVR, the names and labels that it returns lie in flash, as for strcpy_P.",
        "",
    ]
    if precision.reason:
        lines += [f"x is {precision.c_type}, because {precision.reason}.", ""]
    if target.name:
        lines.append(f"It predicts {quoted(target.name, always=True)}.")
    lines += [f"Class {n} is {quoted(str(label), always=True)}." for n, label in enumerate(labels)]
    if len(labels) == 2:
        rule = f"is predicted where its probability is above {target.threshold}"
        lines.append(f"Class {target.positive} {rule}.")
    slots = [Slot(each.name, index, used=each.used) for index, each in enumerate(blueprint.columns)]
    if form:
        slots, limit = form.columns.slots, ~form.columns.missing
        lines += [
            "",
            f"x has {len(slots)} integers, rounded, within ±{limit}. A gap is {name}_gap().",
        ]
    else:
        lines += ["", f"x has the {len(slots)} raw values of a row. A gap is NaN."]
    for index, slot in enumerate(slots):
        column = blueprint.columns[slot.column]
        first, *rest = _meaning(slot, column, blueprint.takes_code(column))
        lines += [
            f"  x[{index}]  {quoted(slot.name, always=True)}" + f": {first}" * bool(first),
            *rest,
        ]
    return lines


def _calls(
    blueprint: Blueprint, form: WholeForm | None, name: str, has_self_test: bool
) -> list[str]:
    real = blueprint.precision.c_type
    if blueprint.labels:
        proba, unit = ("uint16_t", ", in parts of 32768") if form else ("float", "")
        calls = [
            f"int {name}_predict(const {real} *x);  the class's number",
            f"void {name}_predict_proba(const {real} *x, {proba} *proba);  by class{unit}",
            f"const char *{name}_label(int number);",
        ]
    elif form:
        less = f", less {number_text(form.offset)}," * bool(form.offset)
        calls = [
            f"int32_t {name}_predict(const {real} *x);  the prediction{less} {_times(-form.power)}"
        ]
    else:
        calls = [f"{real} {name}_predict(const {real} *x);"]
    calls.append(f"const char *{name}_column(int32_t place);  the name of x[place]")
    if any(map(blueprint.takes_code, blueprint.columns)):
        calls.append(f"{real} {name}_code(int32_t place, const char *text);  a category's code")
    if has_self_test:
        calls.append(f"int {name}_self_test(void);  0 if all known rows come out right")
    return calls


def _times(power: int) -> str:
    return f"times {number_text(float(f'1e{power}'))}"


def _meaning(slot: Slot, column: ExportedColumn, takes_code: bool) -> list[str]:
    """What to put in a slot, and any further lines."""
    if not slot.used:
        return ["not used"]
    if slot.part is not None:
        zone = f", in the time zone {quoted(column.type.describe_zone(), always=True)}"
        return [_PARTS[slot.part] + zone * bool(column.type.has_zone)]
    if column.matcher is None:
        note = _NOTES.get(column.type.kind, "a fraction, 0.45 for 45%" * (column.type.unit == "%"))
        return [f"{note or 'its value'} {_times(slot.power)}" if slot.power else note]
    if not column.levels:
        return ["only its gaps count; give any number where it is filled"]
    if len(column.levels) > _MOST_LISTED:
        way = "the code for its text" if takes_code else "its own number"
        return [f"a category of {len(column.levels)} levels, by {way}"]
    if not takes_code:
        numbers = ", ".join(map(number_text, sorted(column.numbers)))
        return [f"a category, by its own number: {numbers} or any other"]
    codes = [f"{n:>10}  {quoted(level, always=True)}" for n, level in enumerate(column.levels)]
    return ["a category, by its code", *codes, f"{-1:>10}  any other"]
