"""The ONNX graph. Between its inputs and the soma, values lie with one row of the data a column."""

import json
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from numba_dnm._util.types import Array
from numba_dnm.export.blueprint import Blueprint, Label
from numba_dnm.export.columns import calendar_readings
from numba_dnm.export.neuron import ExportedNeuron
from numba_dnm.export.onnx_builder import AXIS_0, AXIS_1, Graph
from numba_dnm.export.onnx_levels import calendar_part, index_of_number, index_of_text, strings
from numba_dnm.export.rule_list import ABOVE, EQUALS, IN, RuleList
from numba_dnm.inputs.levels import UNSEEN
from numba_dnm.models.conditions import FULLY


def render(blueprint: Blueprint) -> bytes:
    graph, body, columns = Graph(), blueprint.body, blueprint.columns
    numbers = [index for index, column in enumerate(columns) if not column.is_text]
    texts = [index for index, column in enumerate(columns) if column.is_text and column.is_needed]
    cells, indices = _cells(graph, blueprint, numbers, texts)
    dtype = np.float32 if isinstance(body, ExportedNeuron) else blueprint.precision.dtype
    if not len(body.weights):
        rows = graph("Transpose", graph("IsNaN", graph.take(cells, [0])))
        terms = graph("Mul", graph.cast(rows, dtype), np.zeros((), dtype))
    elif isinstance(body, ExportedNeuron):
        terms = _dendrites(graph, blueprint, body, _inputs(graph, blueprint, body, cells, indices))
    else:
        terms = _rules(graph, blueprint, body, cells, indices)
    _predictions(graph, blueprint, graph("Add", terms, body.bias.astype(dtype)), dtype)

    metadata = {
        "x": [columns[index].name for index in numbers],
        "text": [columns[index].name for index in texts],
        "used": [column.name for column in columns if column.used],
        "categories": {c.name: c.levels for c in columns if c.used and c.matcher},
        "labels": blueprint.labels,
    }
    description = f"{blueprint.title}. {blueprint.credit}."
    if blueprint.precision.reason:
        description += f" It takes double, because {blueprint.precision.reason}."
    return graph.serialise(description, {key: json.dumps(v) for key, v in metadata.items()})


def _cells(
    graph: Graph, blueprint: Blueprint, numbers: list[int], texts: list[int]
) -> tuple[str, Array]:
    """All readings, with categories as the indices of their levels; and where each lies."""
    precision, columns, parts = blueprint.precision, blueprint.columns, []
    numbered = [index for index in numbers if columns[index].numbers and columns[index].used]
    if numbers:
        parts.append(x := graph("Transpose", graph.input("x", precision.dtype, len(numbers))))
        for index in numbered:
            cell = graph.take(x, [numbers.index(index)])
            parts.append(index_of_number(graph, precision, columns[index], cell))
    if texts:
        text = graph.input("text", object, len(texts))
        for number, index in enumerate(texts):
            cell = graph.take(text, number, axis=1)  # onnxruntime gathers strings only singly
            found = index_of_text(graph, precision, columns[index], cell)
            parts.append(graph("Unsqueeze", found, AXIS_0))
    dated = calendar_readings(columns)
    for _, index, part in dated:
        time, offset_table = graph.take(x, [numbers.index(index)]), columns[index].type.offset_table
        parts.append(calendar_part(graph, precision, time, part, offset_table))
    readings = numbers + numbered + texts + [reading[0] for reading in dated]
    indices = np.zeros(max(readings) + 1, np.int64)
    for position, index in enumerate(readings):
        indices[index] = position
    return graph("Concat", *parts, axis=0), indices


def _inputs(
    graph: Graph, blueprint: Blueprint, neuron: ExportedNeuron, cells: str, indices: Array
) -> str:
    precision, parts = blueprint.precision, []
    for each in neuron.inputs:
        x = graph.take(cells, indices[each.readings])
        if_missing = precision.reals(each.encoding.if_missing[:, None])
        parts.append(graph("Where", graph("IsNaN", x), if_missing, each.onnx(graph, precision, x)))
    return graph("Concat", *parts, axis=0)


def _weighted_sum(
    graph: Graph, lengths: Array, weights: Array, products: Callable[[Array], str]
) -> str:
    """(rows, n_outputs). Products of one length go together, so that none needs padding.

    `products` gets the numbers of such a group's factors, as (n_products, length).
    """
    order, starts = np.argsort(lengths, kind="stable"), lengths.cumsum() - lengths
    groups = np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1)
    results = [products(starts[group, None] + np.arange(lengths[group[0]])) for group in groups]
    return graph("Transpose", graph("MatMul", weights[order].T, graph("Concat", *results, axis=0)))


def _dendrites(graph: Graph, blueprint: Blueprint, neuron: ExportedNeuron, inputs: str) -> str:
    slopes, offsets = (
        blueprint.precision.reals(neuron.slopes),
        blueprint.precision.reals(neuron.offsets),
    )

    def dendrites(synapses: Array) -> str:
        lines = graph("Mul", graph.take(inputs, neuron.sources[synapses]), slopes[synapses, None])
        exponents = graph("Add", lines, offsets[synapses, None])
        if blueprint.precision.is_double:
            exponents = graph.cast(exponents, np.float32)
        # Runtimes approximate Sigmoid, and the errors of a long product add up.
        factors = graph("Add", graph("Exp", exponents), np.float32(1))
        return graph("Reciprocal", graph("ReduceProd", factors, AXIS_1, keepdims=0))

    return _weighted_sum(graph, neuron.lengths, neuron.weights.astype(np.float32), dendrites)


def _rules(graph: Graph, blueprint: Blueprint, body: RuleList, cells: str, indices: Array) -> str:
    def field(name: str) -> Array:
        return np.array([getattr(each, name) for each in body.comparisons])[:, None]

    reals, x = blueprint.precision.reals, graph.take(cells, indices[field("column")[:, 0]])
    values = reals(field("value"))
    above = graph("And", graph("Greater", x, values), field("kind") == ABOVE)
    if blueprint.precision.is_double:
        above = graph("And", above, graph("Not", graph("Equal", x, field("alias"))))
    equal = graph("And", graph("Equal", x, values), field("kind") == EQUALS)
    members, starts = body.all_members
    if len(members):
        is_level = graph("And", graph("GreaterOrEqual", x, reals(0)), field("kind") == IN)
        levels = graph.cast(graph("Where", is_level, x, reals(0)), np.int64)
        is_member = graph(
            "Gather", np.append(members, False), graph("Add", levels, starts[:, None])
        )
        equal = graph("Or", equal, graph("And", is_level, is_member))
    met = graph.cast(graph("Xor", graph("Or", above, equal), field("negated")), np.int64)
    is_unseen = graph("And", graph("Equal", x, reals(UNSEEN)), np.isin(field("kind"), (EQUALS, IN)))
    degrees = graph("Where", is_unseen, field("if_unseen"), graph("Mul", met, np.int64(FULLY)))
    degrees = graph("Where", graph("IsNaN", x), field("if_missing"), degrees)

    def least(comparisons: Array) -> str:
        return graph("ReduceMin", graph.take(degrees, comparisons), AXIS_1, keepdims=0)

    lengths = np.array([len(rule) for rule in body.rules])
    sums = _weighted_sum(graph, lengths, body.weights.astype(np.int64), least)
    return graph.cast(graph("Div", sums, np.int64(FULLY)), values.dtype)


def _label_table(labels: list[Label]) -> Array:
    table = np.array(labels)
    return table if table.dtype.kind in "bif" else strings(labels)


def _predictions(graph: Graph, blueprint: Blueprint, membranes: str, dtype: DTypeLike) -> None:
    target, reals, exponent = blueprint.target, blueprint.precision.reals, blueprint.exponent
    if not blueprint.labels:
        value = graph.cast(graph.take(membranes, 0, axis=1), reals(0).dtype)
        if blueprint.link == "exp":
            value = graph("Exp", graph("Min", value, reals(80)))
        elif blueprint.link == "sigmoid":
            value = graph("Reciprocal", graph("Add", graph("Exp", graph("Neg", value)), reals(1)))
        if exponent:
            value = graph("Div" if exponent < 0 else "Mul", value, reals(10.0 ** abs(exponent)))
        value = graph("Add", graph("Mul", value, reals(target.scale)), reals(target.centre))
        value = graph("Max", value, reals(0)) if target.never_negative else value
        graph.output("prediction", value, reals(0).dtype)
        return
    labels = _label_table(blueprint.labels)
    gains = np.full(len(labels), 10.0**exponent, np.float32)
    if len(labels) == 2:
        above = graph(
            "Greater", graph.take(membranes, 0, axis=1), np.array(blueprint.cutoff, dtype)
        )
        sides = np.int64(target.positive), np.int64(1 - target.positive)
        chosen = graph("Where", above, *sides)
        gains[1 - target.positive] = 0  # a softmax of 0 and m is the sigmoid
    else:
        chosen = graph("ArgMax", membranes, axis=1, keepdims=0)
    graph.output("label", graph("Gather", labels, chosen), labels.dtype)
    shares = graph("Softmax", graph("Mul", graph.cast(membranes, np.float32), gains), axis=1)
    graph.output("probabilities", shares, np.float32, len(labels))
