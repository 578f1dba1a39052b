"""The C header: its public functions, and the parts in order."""

import hashlib
import math
import re

import numpy as np

from numba_dnm.export import (
    c_levels,
    c_neuron,
    c_rules,
    c_self_test,
    c_size,
    c_text,
    c_whole,
    c_whole_rules,
)
from numba_dnm.export.blueprint import Blueprint
from numba_dnm.export.c_manual import manual
from numba_dnm.export.c_source import CSource
from numba_dnm.export.known_rows import KnownRows
from numba_dnm.export.neuron import ExportedNeuron
from numba_dnm.export.rule_list import RuleList
from numba_dnm.export.whole_form import WholeForm


def prefix(name: str | None, stem: str) -> str:
    """What the header's names start with: `name`, or else the file's stem made fit for C."""
    if name is None:
        words = "_".join(re.findall("[A-Za-z0-9]+", stem))
        return words if words[:1].isalpha() else f"model_{words}".rstrip("_")
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(
            f"{name!r} is no name for C: start with a letter, then use letters, digits and _"
        )
    return name


def render(
    blueprint: Blueprint, form: WholeForm | None, name: str, known: KnownRows | None
) -> tuple[str, dict[str, c_size.Footprint]]:
    """The header, and by board what `NAME_predict` takes. `form` is for one in whole numbers."""
    source = predicting_code(blueprint, form, name)
    footprints = c_size.footprints(source, blueprint)
    names = [each.name for each in (form.columns.slots if form else blueprint.columns)]
    source.add("columns", names=source.texts(name.replace("\0", "") for name in names))
    if blueprint.labels:
        source.add(
            "labels", labels=source.texts(str(v).replace("\0", "") for v in blueprint.labels)
        )
    if any(map(blueprint.takes_code, blueprint.columns)):
        c_levels.add_codes(source, blueprint)
    if known:
        c_self_test.add_self_test(source, blueprint, known)
    code = "\n".join(source.parts)
    if source.has_long_text:
        code = source.fill("long_strings", code=code)
    n_classes, lines = len(blueprint.labels), manual(blueprint, form, name, bool(known), footprints)
    header = source.fill(
        "header",
        manual="\n".join(f" * {c_text.comment(line)}".rstrip() for line in lines),
        # Two different models of one name must clash, and not hide each other.
        digest=hashlib.sha256(code.encode()).hexdigest()[:8].upper(),
        n_columns=len(names),
        classes=f"#define {name.upper()}_N_CLASSES {n_classes}\n" if n_classes else "",
        code=code,
    )
    return header, footprints


def predicting_code(blueprint: Blueprint, form: WholeForm | None, name: str) -> CSource:
    source, body = CSource(name, blueprint.precision), blueprint.body
    needs_maths = isinstance(body, ExportedNeuron) or bool(blueprint.labels)
    if form:
        if blueprint.precision.n_bytes == 8:
            source.add("whole_wide_reads")
        source.add("whole_gaps", gap=f"({form.columns.missing + 1} - 1)")
        if needs_maths:
            c_whole.add_maths(source)
    else:
        if blueprint.precision.is_double:
            source.add(
                "needs_double",
                reason=c_text.string(f"It takes double because {blueprint.precision.reason}."),
            )
        source.add("gaps", **_nan_bits(blueprint))
        if needs_maths:
            source.add("exp2")
    if not (form and isinstance(body, RuleList)):
        c_levels.add_readings(source, blueprint)
    if isinstance(body, RuleList) and form:
        c_whole_rules.add_rules(source, blueprint, body, form.columns)
    elif isinstance(body, RuleList):
        c_rules.add_rules(source, body)
    elif form and form.neuron:
        c_whole.add_neuron(source, form.neuron)
    else:
        c_neuron.add_neuron(source, body)
    if form:
        c_whole.add_predictions(source, blueprint, form)
    else:
        _add_predictions(source, blueprint)
    return source


def _nan_bits(blueprint: Blueprint) -> dict[str, object]:
    real = np.dtype(blueprint.precision.dtype)
    bits = np.dtype(f"u{real.itemsize}")
    infinity, nan = np.array([np.inf, np.nan], real).view(bits).tolist()
    masks = {"magnitude": np.iinfo(bits).max >> 1, "infinity": infinity, "nan": nan}
    width = 8 * real.itemsize
    return {"bits": f"{bits}_t"} | {key: f"UINT{width}_C({m:#x})" for key, m in masks.items()}


def _add_predictions(source: CSource, blueprint: Blueprint) -> None:
    target, exponent, name = blueprint.target, blueprint.exponent, source.name
    is_float = isinstance(blueprint.body, ExportedNeuron)
    membrane = "float" if is_float else "int32_t"
    with np.errstate(over="ignore"):  # the rules for a vast target have no use for it
        gain = c_text.literal(np.float32(10.0**exponent / math.log(2)))

    def real(number: float) -> str:
        return c_text.literal(blueprint.precision.reals(number))

    if not blueprint.labels:
        odds = f"{name}_exp2({name}_limit({gain} * membrane))"
        linked = {"exp": odds, "sigmoid": f"(1.0f - 1.0f / (1.0f + {odds}))"}.get(
            blueprint.link, "membrane"
        )
        value = f"({blueprint.precision.c_type}){linked}"
        if exponent:
            value += f" {'/' if exponent < 0 else '*'} {real(10.0 ** abs(exponent))}"
        if (target.centre, target.scale) != (0, 1):
            value = f"{real(target.centre)} + {real(target.scale)} * ({value})"
        result = "value < 0 ? 0 : value" if target.never_negative else "value"
        source.add("regression", membrane=membrane, value=value, result=result)
        source.pieces += ["division"] * (exponent < 0)
    elif len(blueprint.labels) > 2:
        source.add(
            "many_classes",
            membrane=membrane,
            proba=source.fill("many_proba", membrane=membrane, gain=gain),
        )
    else:
        cutoff = c_text.literal(np.float32(blueprint.cutoff)) if is_float else blueprint.cutoff
        sides = {"positive": target.positive, "negative": 1 - target.positive, "membrane": membrane}
        source.add(
            "two_classes",
            sum="membranes",
            **sides,
            cutoff=cutoff,
            proba=source.fill("two_proba", **sides, gain=gain),
        )
