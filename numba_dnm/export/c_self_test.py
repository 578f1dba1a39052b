"""The function by which a header checks itself on the board."""

import numpy as np

from numba_dnm.export import c_text
from numba_dnm.export.blueprint import Blueprint
from numba_dnm.export.c_source import CSource
from numba_dnm.export.known_rows import KnownRows
from numba_dnm.export.neuron import TOLERANCE, ExportedNeuron


def add_self_test(source: CSource, blueprint: Blueprint, known: KnownRows) -> None:
    if known.results is None:
        check = _check_in_floats(source, blueprint, known)
    else:
        answers = {"known_membranes": known.outputs, "known_results": known.results}
        tables = source.tables(**{key: c_text.smallest(each) for key, each in answers.items()})
        check = source.fill("check_whole", tables=tables, n_outputs=known.outputs.shape[1])
    # As bits, which hold a gap too, even under -ffast-math.
    rows = source.precision.reals(known.values).view(f"u{source.precision.n_bytes}")
    tables, bits = source.tables(known_rows=rows), c_text.type_of(rows)
    source.add("self_test", tables=tables, check=check, bits=bits, n_rows=len(rows))


def _check_in_floats(source: CSource, blueprint: Blueprint, known: KnownRows) -> str:
    target, is_neuron = blueprint.target, isinstance(blueprint.body, ExportedNeuron)
    arrays = {}
    if blueprint.labels:
        tolerance = np.array(TOLERANCE, np.float32)
        if len(blueprint.labels) == 2:
            margins = np.abs(known.outputs[:, target.positive] - target.threshold)
        else:
            margins = np.diff(np.sort(known.outputs)[:, -2:])[:, 0] / 2
        is_close = is_neuron & (margins <= tolerance)
        arrays["known_classes"] = np.where(is_close, -1, target.decide(known.outputs)).astype("i2")
        arrays["known_outputs"] = known.outputs.astype(np.float32)
    else:
        allowed = TOLERANCE * target.scale if is_neuron else 10.0**blueprint.exponent / 2
        outputs = arrays["known_outputs"] = blueprint.precision.reals(known.outputs)
        largest = np.abs(outputs).max()
        allowed += 2 * np.spacing(largest) + TOLERANCE * largest * (blueprint.link == "exp")
        tolerance = blueprint.precision.reals(allowed)
    template = "check_classes" if blueprint.labels else "check_regression"
    return source.fill(
        template, tables=source.tables(**arrays), tolerance=c_text.literal(tolerance)
    )
