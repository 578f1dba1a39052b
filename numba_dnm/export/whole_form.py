"""A predictor in whole numbers: what its membranes and its result stand for."""

import math
from dataclasses import dataclass, replace

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.export import whole_neuron
from numba_dnm.export.blueprint import Blueprint
from numba_dnm.export.neuron import ExportedNeuron
from numba_dnm.export.whole_columns import WholeColumns
from numba_dnm.export.whole_neuron import WholeNeuron

_LN_2 = math.log(2)
_RESULT_STEPS = 1000  # at least, in the target's scale
_LARGEST_START = 2**30
LARGEST_POWER = 30 << 11  # of two, for a result behind the exp link


@dataclass(frozen=True)
class WholeForm:
    """A regression predicts `offset` + result·10^`power`.

    That result is (membrane >> `shift`) + `start`, and at least `floor`. The sigmoid link has
    `span`·sigmoid for its first term, and the exp link gives 2 to its power, in 11-bit fractions.
    """

    columns: WholeColumns
    neuron: WholeNeuron | None  # None for rules, whose points are whole already
    unit: float  # what a membrane's step stands for
    shift: int = 0
    start: int = 0
    power: int = 0
    offset: float = 0.0
    floor: int | None = None
    span: int = 0


def whole_form(blueprint: Blueprint) -> WholeForm:
    body, target, columns = blueprint.body, blueprint.target, blueprint.whole_columns
    assert columns is not None
    if not isinstance(body, ExportedNeuron):
        return _with_start(
            WholeForm(columns, None, 10.0**body.exponent, power=body.exponent), blueprint
        )
    power = math.floor(math.log10((target.scale or abs(target.centre) or 1) / _RESULT_STEPS))
    bias, step = body.bias, 10.0**power / (target.scale or 1)
    if blueprint.labels or blueprint.link == "sigmoid":
        step = _LN_2 / 256
    elif blueprint.link == "exp":
        bias, step = bias - math.log(step), _LN_2 / 2048
    shift = math.floor(math.log2(step / whole_neuron.finest_unit(body, bias)))
    if shift < 0 and not blueprint.labels:
        raise ValueError("this model's weights are too large for whole numbers: export it in float")
    neuron = whole_neuron.quantise(body, columns, step / 2**shift, bias)
    form = WholeForm(columns, neuron, step / 2**shift, shift, power=power)
    return form if blueprint.labels else _with_start(form, blueprint)


def _with_start(form: WholeForm, blueprint: Blueprint) -> WholeForm:
    """The target's centre goes into the result, unless it is too large for it."""
    target, unit = blueprint.target, 10.0**form.power
    is_far = abs(target.centre) / unit >= _LARGEST_START
    start, offset = (0, target.centre) if is_far else (round(target.centre / unit), 0.0)
    floor = 0 if target.never_negative and not is_far and blueprint.link != "exp" else None
    return replace(form, start=start, offset=offset, floor=floor, span=round(target.scale / unit))


def whole_cutoff(form: WholeForm, blueprint: Blueprint) -> int:
    """Of two classes, the positive one is predicted above this membrane."""
    return (
        int(blueprint.cutoff) if form.neuron is None else math.floor(blueprint.cutoff / form.unit)
    )


def results(form: WholeForm, blueprint: Blueprint, membranes: Array) -> Array:
    """What `NAME_predict` returns for whole `membranes`, (n_rows, n_outputs)."""
    target = blueprint.target
    if len(blueprint.labels) > 2:
        return np.asarray(membranes.argmax(axis=1))
    if blueprint.labels:
        is_positive = membranes[:, 0] > whole_cutoff(form, blueprint)
        return np.where(is_positive, target.positive, 1 - target.positive)
    values = membranes[:, 0] >> form.shift
    if blueprint.link == "sigmoid":
        values = form.span * whole_neuron.halved(whole_neuron.softplus(-values)) >> 15
    elif blueprint.link == "exp":
        halvings = LARGEST_POWER - values.clip(0, LARGEST_POWER)
        return np.asarray(whole_neuron.halved(halvings & 2047) << 15 >> (halvings >> 11))
    return np.asarray(
        values + form.start if form.floor is None else (values + form.start).clip(form.floor)
    )
