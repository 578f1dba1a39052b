"""Models and rules as a C header, a Python file or an ONNX graph."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import PathLike, TableLike
from numba_dnm._util.writing import atomic_open
from numba_dnm.export import c_header, onnx_graph, python_file
from numba_dnm.export.blueprint import describe
from numba_dnm.export.known_rows import agreement, known_rows, made_up_rows
from numba_dnm.export.report import ExportReport
from numba_dnm.export.whole_form import whole_form
from numba_dnm.models.predictor import Predictor

__all__ = ["ExportReport", "export"]

_N_TEST_ROWS, _N_CHECKED_ROWS = 12, 1000  # made up, for a self-test and for the agreement


@np.errstate(under="ignore")  # whatever the caller has set: faint synapses are normal
def export(
    predictor: Predictor,
    path: PathLike,
    *,
    name: str | None = None,
    precision: str = "auto",
    self_test: bool | TableLike = False,
) -> ExportReport:
    """Write a C header (.h), a Python file (.py) or an ONNX graph (.onnx), and say what it holds.

    `Model.export` describes the arguments.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".h", ".py", ".onnx"):
        raise ValueError(f"cannot tell the format of {path}: end its name in .h, .py or .onnx")
    has_self_test = self_test is not False and self_test is not None
    if suffix != ".h" and (name is not None or has_self_test):
        raise ValueError("only a C header (.h) takes a name or a self-test")
    if suffix == ".py" and precision == "float":
        raise ValueError("a Python file always computes in double: leave the precision out")
    if suffix != ".h" and precision == "int":
        raise InputError("only a C header (.h) takes ", Option("precision", "int"))
    blueprint = describe(
        predictor, "double" if suffix == ".py" and precision == "auto" else precision
    )
    report = ExportReport(str(path), blueprint.title, blueprint.precision)
    if suffix == ".h":
        form = whole_form(blueprint) if blueprint.whole_columns else None
        given = (
            predictor.features.read(self_test).values
            if has_self_test and self_test is not True
            else None
        )
        rows = made_up_rows(blueprint, _N_TEST_ROWS) if given is None else given
        known = known_rows(predictor, blueprint, form, rows) if has_self_test else None
        header, footprints = c_header.render(
            blueprint, form, c_header.prefix(name, path.stem), known
        )
        content, report = header.encode(), replace(report, footprints=footprints)
        if form and (form.neuron or given is not None):
            rows = made_up_rows(blueprint, _N_CHECKED_ROWS) if given is None else given
            report = replace(
                report,
                agreement=agreement(predictor, blueprint, form, rows),
                row_count=len(rows),
                is_synthetic=given is None,
                has_tolerance=form.neuron is not None and not blueprint.labels,
            )
    elif suffix == ".py":
        content = python_file.render(blueprint).encode()
    else:
        content = onnx_graph.render(blueprint)
    with atomic_open(path) as file:
        file.write(content)
    return report
