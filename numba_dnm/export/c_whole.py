"""The parts of a header that work in whole numbers."""

import math

import numpy as np

from numba_dnm.export import c_text, whole_neuron
from numba_dnm.export.blueprint import Blueprint
from numba_dnm.export.c_source import CSource
from numba_dnm.export.rule_list import RuleList
from numba_dnm.export.whole_form import LARGEST_POWER, WholeForm, whole_cutoff
from numba_dnm.export.whole_neuron import WholeNeuron


def add_maths(source: CSource) -> None:
    """Classes need it for their probabilities, and a neuron for its dendrites."""
    arrays = {"softplus_table": whole_neuron.SOFTPLUS, "halvings": whole_neuron.HALVINGS}
    before = source.table_bytes
    source.add("whole_maths", tables=source.tables(**arrays))
    source.table_bytes = before  # `c_size` has them in the neuron's code, as rules can do without


def add_neuron(source: CSource, whole: WholeNeuron) -> None:
    neuron, bias = whole.neuron, whole.bias.astype(np.int32)
    if not len(neuron.lengths):
        source.add(
            "constant", tables=source.tables(bias=bias), n_outputs=len(bias), membrane="int32_t"
        )
        return
    calls, first = [], 0
    for number, each in enumerate(neuron.inputs):
        own, size = f"{source.name}_{each.encoding.kind}s{number}", len(each.encoding)
        tables = source.tables(own, **each.whole_tables(whole.columns, whole.input_scale))
        shift = f" >> {source.words['AT']}({own}_shifts[k])" if source.precision.n_bytes > 2 else ""
        source.add(each.whole_template, own=own, tables=tables, n_inputs=size, shift=shift)
        calls.append(f"    {own}(x, inputs + {first});")
        first += size
    sources = c_text.smallest(whole.sources)
    words = {key: getattr(whole, key).astype(np.int16) for key in ("slopes", "offsets", "weights")}
    source.add(
        "whole_neuron",
        tables=source.tables(
            lengths=c_text.smallest(neuron.lengths), sources=sources, **words, bias=bias
        ),
        calls="\n".join(calls),
        source_type=c_text.type_of(sources),
        shut=whole_neuron.SHUT,
        n_inputs=neuron.n_inputs,
        n_dendrites=len(neuron.lengths),
        n_outputs=len(bias),
    )


def add_predictions(source: CSource, blueprint: Blueprint, form: WholeForm) -> None:
    target, name = blueprint.target, source.name
    if blueprint.labels or blueprint.link == "sigmoid":
        # A membrane becomes an exponent with 8 bits after the point, by (m >> shift)·gain >> 8.
        shift = max(form.shift, 0)
        gain = round(form.unit * 2**shift / math.log(2) * 65_536)
        source.add("whole_exponent", shift=shift, gain=gain, limit=(4095 << 8) // gain)
    if len(blueprint.labels) > 2:
        source.add("many_classes", membrane="int32_t", proba=source.fill("whole_many_proba"))
    elif blueprint.labels:
        sides = {"positive": target.positive, "negative": 1 - target.positive}
        proba, cutoff = source.fill("whole_two_proba", **sides), whole_cutoff(form, blueprint)
        body, total = blueprint.body, "membranes"
        if isinstance(body, RuleList) and body.rules:  # the side is clear without rounding
            lead = cutoff - int(body.bias[0])
            total, cutoff = "hundredths", 100 * lead + 99 * (lead >= 0)
        source.add(
            "two_classes", sum=total, membrane="int32_t", **sides, cutoff=cutoff, proba=proba
        )
    elif blueprint.link == "exp":
        source.add("whole_exp_regression", value=f"membrane >> {form.shift}", largest=LARGEST_POWER)
    else:
        value = f"membrane >> {form.shift}"
        if blueprint.link == "sigmoid":
            share = f"{name}_halved({name}_softplus((int16_t)-{name}_odds(membrane)))"
            value = f"(int32_t){share} * {form.span} >> 15"
        result = "value" if form.floor is None else "value < 0 ? 0 : value"
        source.add("whole_regression", value=f"({value}) + {form.start}", result=result)
