"""The Python file, which needs only the standard library."""

import inspect
import json
import re
from collections.abc import Iterable

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm._util.writing import printable
from numba_dnm.export.blueprint import Blueprint
from numba_dnm.export.columns import calendar_readings
from numba_dnm.export.neuron import ExportedNeuron
from numba_dnm.export.rule_list import IN, RuleList
from numba_dnm.export.source_text import fill, wrapped
from numba_dnm.inputs import date_notation, levels, number_notation
from numba_dnm.inputs.column_types import DATE, NUMBER_OR_TIME, PLAIN, ColumnType
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.parsing import unit_of

_DECIMALS = 9  # for numbers of about unit size
_IMPORT = re.compile(r"^import \w+$", re.MULTILINE)
_PREAMBLE = re.compile(r".*^(import|from) [^\n]*\n+", re.MULTILINE | re.DOTALL)


def render(blueprint: Blueprint) -> str:
    body, features = blueprint.body, blueprint.features
    used = {index: column for index, column in enumerate(blueprint.columns) if column.used}
    has_dates = any(column.type.kind in (DATE, NUMBER_OR_TIME) for column in used.values())
    sources = [
        inspect.getsource(m) for m in (number_notation, levels, *[date_notation] * has_dates)
    ]
    imports = {"import bisect", "import json", *_IMPORT.findall("".join(sources))}
    types = {i: _reading(features, i) for i, column in used.items() if not column.matcher}
    plain = _fields(PLAIN, "", 0.0)
    return fill(
        "module.py",
        title=blueprint.title,
        credit=blueprint.credit,
        imports="\n".join(sorted(imports)),
        columns=wrapped(repr(str(column.name)) for column in blueprint.columns),
        used=wrapped(map(str, used)),
        predictions=_predictions(blueprint),
        notation="\n\n".join(_PREAMBLE.sub("", source, 1) for source in sources),
        gaps=wrapped(map(repr, sorted(features.conventions.marks(among_numbers=True)))),
        missing_numbers=[n for n in features.conventions.missing_numbers if np.isfinite(n)],
        calendar=calendar_readings(blueprint.columns),
        offset_tables="\n".join(
            f"    {index}: {column.type.offset_table.tolist()},"
            for index, column in used.items()
            if column.parts
        ),
        plain=plain,
        types="\n".join(
            f"    {index}: {each!r}," for index, each in types.items() if each != plain
        ),
        categories="\n".join(
            f"    {index}: ({column.matcher.spellings!r}, {bool(column.numbers)}, "
            f"{sorted(column.matcher.exact_only)!r}),"
            for index, column in used.items()
            if column.matcher
        ),
        body=_neuron(body) if isinstance(body, ExportedNeuron) else _rules(body),
    )


def _reading(features: Features, column: int) -> tuple[object, ...]:
    wanted = features.type_of(column)
    largest = features.largest_fraction(column) if wanted.unit == "%" else 0.0
    return _fields(wanted, unit_of(features.names[column], wanted), largest)


def _fields(wanted: ColumnType, unit: str, largest: float) -> tuple[object, ...]:
    dates = wanted.date_order, wanted.first_year or date_notation.USUAL_FIRST_YEAR, wanted.has_zone
    return wanted.kind, unit, wanted.decimal or ".", largest, *dates


def _predictions(blueprint: Blueprint) -> str:
    target, exponent = blueprint.target, blueprint.exponent
    unit = f" {'/' if exponent < 0 else '*'} {10.0 ** abs(exponent)!r}" if exponent else ""
    if not blueprint.labels:
        value = f"_membranes(_read(row))[0]{unit}"
        links = {"exp": "math.exp(min({}, 80))", "sigmoid": "(1 + math.tanh(({}) / 2)) / 2"}
        value = links.get(blueprint.link, "({})").format(value)
        value = f"{target.centre!r} + {target.scale!r} * {value}"
        return fill("regression.py", value=f"max({value}, 0.0)" if target.never_negative else value)
    labels = wrapped(map(repr, blueprint.labels))
    if len(blueprint.labels) > 2:
        return fill("many_classes.py", labels=labels, unit=unit)
    sides = {"positive": target.positive, "negative": 1 - target.positive}
    cutoffs = {"threshold": target.threshold, "cutoff": blueprint.cutoff}
    return fill("two_classes.py", **sides, **cutoffs, labels=labels, unit=unit)


def _json_lines(rows: Iterable[object]) -> str:
    """A line for each row. Large tables load far faster as JSON than as literals."""
    return ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)


def _neuron(neuron: ExportedNeuron) -> str:
    def short(values: Array) -> list[float]:
        return list((values if neuron.is_unscaled else values.round(_DECIMALS)).tolist())

    lines = short(neuron.slopes), short(neuron.offsets)
    synapses = list(zip(neuron.sources.tolist(), *lines, strict=True))
    ends, lengths = neuron.lengths.cumsum().tolist(), neuron.lengths.tolist()
    dendrites = [synapses[end - length : end] for end, length in zip(ends, lengths, strict=True)]
    tables = [(each.template, _json_lines(each.rows())) for each in neuron.inputs]
    return fill(
        "neuron.py",
        functions="\n\n".join(fill(f"{name}.py") for name in dict(tables)),
        inputs="\n".join(f'(_{name}, json.loads("""[\n{table}\n]""")),' for name, table in tables),
        dendrites=_json_lines(zip(neuron.weights.tolist(), dendrites, strict=True)),
        bias=neuron.bias.tolist(),
    )


def _rules(body: RuleList) -> str:
    lines = []
    for number, (rule, points) in enumerate(zip(body.rules, body.weights, strict=True), 1):
        lines.append(f"    ({points.tolist()}, [  # Rule {number}")
        for each in rule:
            value = set(np.flatnonzero(each.members).tolist()) if each.kind == IN else each.value
            unknowns = each.if_missing, each.if_unseen
            fields = (each.column, each.kind, value, each.alias, each.negated, *unknowns)
            lines.append(f"        {fields!r},  # {printable(each.text)}")
        lines.append("    ]),")
    point = f"{10.0**body.exponent:g}"
    return fill("rules.py", rules="\n".join(lines), bias=body.bias.tolist(), point=point)
