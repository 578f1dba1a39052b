"""Rows with the library's answers, to check a header by."""

from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.export.blueprint import Blueprint
from numba_dnm.export.encodings import SOME_TIMES
from numba_dnm.export.neuron import ExportedNeuron
from numba_dnm.export.precision import FLOAT_SMALLEST, FLOAT_STEP
from numba_dnm.export.rule_list import ABOVE
from numba_dnm.export.whole_form import WholeForm, results
from numba_dnm.inputs.levels import UNSEEN
from numba_dnm.inputs.tables import Table
from numba_dnm.models.predictor import Predictor

CLOSE_ENOUGH = 0.01  # of the target's scale, for a regression in whole numbers to agree
_N_ODD_ROWS = 3  # one of missing values, one of low values and one of high values


class KnownRows(NamedTuple):
    values: Array  # as the header takes them
    outputs: Array  # the library's; in whole numbers, the membranes
    results: Array | None = None  # in whole numbers, what `NAME_predict` returns


def known_rows(
    predictor: Predictor, blueprint: Blueprint, form: WholeForm | None, values: Array
) -> KnownRows:
    """`values` are from `Features.read` or `made_up_rows`."""
    if not len(values):
        raise ValueError("the self-test needs at least one row")
    values = np.where([column.used for column in blueprint.columns], values, 0).astype(float)
    if form:
        x = form.columns.encode(values := form.columns.rounded(values))
        if form.neuron:
            membranes = form.neuron.membranes(x)
        else:
            totals = predictor.membranes(Table(values), "cpu", 1)
            membranes = np.rint(totals / form.unit).astype(np.int64)
        return KnownRows(x, membranes, results(form, blueprint, membranes))
    with np.errstate(over="ignore"):  # the library then refuses the infinity
        values = values.astype(blueprint.precision.dtype).astype(float)
    meant = values.copy()
    for each in [] if isinstance(blueprint.body, ExportedNeuron) else blueprint.body.comparisons:
        if each.kind == ABOVE and each.column < values.shape[1]:  # its nearest float is on it
            meant[values[:, each.column] == blueprint.precision.reals(each.value), each.column] = (
                each.value
            )
    outputs = predictor.target.outputs(predictor.membranes(Table(meant), "cpu", 1))
    for index, column in enumerate(blueprint.columns):
        if column.used:
            values[:, index] = column.codes(values[:, index])
    return KnownRows(values, outputs)


def agreement(predictor: Predictor, blueprint: Blueprint, form: WholeForm, values: Array) -> float:
    """The share of the rows on which whole numbers give the library's answer for the raw values."""
    target, found = predictor.target, known_rows(predictor, blueprint, form, values).results
    assert found is not None
    expected = target.decide(target.outputs(predictor.membranes(Table(values), "cpu", 1)))
    if blueprint.labels:
        return float(np.mean(found == expected))
    errors = np.abs(form.offset + found * 10.0**form.power - expected)
    scale = np.maximum(target.scale, expected if blueprint.link == "exp" else 0)
    return float(np.mean(errors <= (CLOSE_ENOUGH * scale if form.neuron else form.unit / 2)))


def _landmarks(blueprint: Blueprint) -> dict[int, list[float]]:
    """For columns of numbers, values around which the prediction changes."""
    body = blueprint.body
    if isinstance(body, ExportedNeuron):
        found = (each.landmarks().items() for each in reversed(body.inputs))
        return {column: list(marks) for items in found for column, marks in items}
    thresholds: dict[int, list[float]] = {}
    for each in body.comparisons:
        if each.column >= body.n_columns:
            thresholds.setdefault(each.column % body.n_columns, []).extend(SOME_TIMES)
        elif each.kind == ABOVE:
            step = max(2 * FLOAT_STEP * abs(each.value), FLOAT_SMALLEST)
            if whole := blueprint.whole_columns:
                step = 10.0 ** -whole.slots[each.column].power
            thresholds.setdefault(each.column, []).extend([each.value, each.value + step])
    return thresholds


def made_up_rows(blueprint: Blueprint, n_rows: int) -> Array:
    """Rows as `Features.read` gives them, with missing, unseen and out-of-range values."""
    rng, landmarks = np.random.default_rng(0), _landmarks(blueprint)
    values = np.full((n_rows, len(blueprint.columns)), np.nan)
    for index, column in enumerate(blueprint.columns):
        if not column.used:
            continue
        if column.matcher is None:
            choices = landmarks.get(index, [0.0])
            margin = np.ptp(choices) + 1
            values[1:_N_ODD_ROWS, index] = min(choices) - margin, max(choices) + margin
        else:
            choices = list(range(len(column.levels))) or [UNSEEN]
            values[1:_N_ODD_ROWS, index] = UNSEEN
        values[_N_ODD_ROWS:, index] = rng.choice(choices, n_rows - _N_ODD_ROWS)
    return values
