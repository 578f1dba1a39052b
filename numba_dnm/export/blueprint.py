"""A predictor in the one neutral form that every format is rendered from."""

import math
from dataclasses import dataclass
from typing import get_args

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.version import VERSION
from numba_dnm.export.columns import ExportedColumn
from numba_dnm.export.neuron import ExportedNeuron, describe_neuron
from numba_dnm.export.precision import (
    DOUBLE,
    FLOAT,
    FLOAT_BLUR,
    FLOAT_LARGEST,
    FLOAT_SMALLEST,
    FLOAT_STEP,
    FLOAT_WHOLE,
    Precision,
)
from numba_dnm.export.rule_list import RuleList, cutoff_points, describe_rules
from numba_dnm.export.whole_columns import WholeColumns, whole_columns
from numba_dnm.export.whole_windows import add_input_windows
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.targets import Target
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.models.predictor import PrecisionName, Predictor
from numba_dnm.models.rule_set import RuleSet

PRECISIONS = get_args(PrecisionName.__value__)
_LINKS: dict[str | None, str] = {"poisson": "exp", "bounded": "sigmoid"}
type Label = bool | int | float | str


@dataclass(frozen=True)
class Blueprint:
    """`body` turns the columns into membranes, and `target` those into predictions."""

    columns: list[ExportedColumn]
    body: ExportedNeuron | RuleList
    target: Target
    labels: list[Label]  # plain Python values; none for regression
    exponent: int  # the body's membranes are in units of 10^exponent
    cutoff: float  # of two classes, the positive one is predicted above this membrane
    precision: Precision  # of the columns, and of a regression's result
    features: Features
    whole_columns: WholeColumns | None = None  # for a precision in whole numbers

    @property
    def link(self) -> str:
        """Between a regression's membrane and its amount: "exp", "sigmoid" or none."""
        return _LINKS.get(self.target.loss_name, "")

    def takes_code(self, column: ExportedColumn) -> bool:
        """Whether C takes the index of a category's level, and not its own number."""
        return column.is_text or (self.precision.is_whole and column.matcher is not None)

    @property
    def title(self) -> str:
        task = f"{len(self.labels)} classes" if self.labels else "regression"
        n_used = sum(column.used for column in self.columns)
        return f"{self.body.size}, on {n_used} of {len(self.columns)} columns; {task}"

    @property
    def credit(self) -> str:
        return f"Exported by numba_dnm {VERSION}"


def describe(predictor: Predictor, precision: str = "auto") -> Blueprint:
    if precision not in PRECISIONS:
        raise InputError(
            Option("precision"), f" must be one of {', '.join(PRECISIONS)}, not {precision!r}"
        )
    body: ExportedNeuron | RuleList
    if isinstance(predictor, FittedNeuron):
        target = predictor.target
        if target.columns is not None:
            raise ValueError("an export predicts one column: fit a model for each of the target's")
        body, columns = describe_neuron(predictor)
        exponent, cutoff = 0, math.log(target.threshold / (1 - target.threshold))
    elif isinstance(predictor, RuleSet):
        body, columns = describe_rules(predictor)
        target, exponent = predictor.target, body.exponent
        cutoff = cutoff_points(predictor, body.largest_total) if target.n_classes == 2 else 0
    else:
        raise TypeError(
            f"export takes a Model or Rules, not a {type(predictor).__name__}; "
            "a fitted estimator has its Model in model_"
        )
    labels = [] if target.classes is None else list(map(_plain, target.classes))
    features, whole, chosen = predictor.features, None, FLOAT
    if precision == "int":
        whole = whole_columns(features, columns, body.readings)
        chosen = whole.precision
        if isinstance(body, ExportedNeuron):
            body = add_input_windows(body, whole)
    elif precision == "double":
        chosen = DOUBLE.because("that was asked for")
    elif precision == "auto" and (reason := _why_double(body, columns, target)):
        chosen = DOUBLE.because(reason)
    return Blueprint(columns, body, target, labels, exponent, cutoff, chosen, features, whole)


def _plain(label: object) -> Label:
    """A label that has a literal in every format; any other becomes its text."""
    value = label.item() if isinstance(label, np.number | np.bool_) else label
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _why_double(
    body: ExportedNeuron | RuleList, columns: list[ExportedColumn], target: Target
) -> str | None:
    too_fine = [column for column in columns if column.used and not column.codes_fit_float]
    if (index := body.too_fine_for_float()) is not None:
        too_fine.append(columns[index])
    if too_fine:
        return f"a float is too coarse for the column {too_fine[0].name!r}"
    unit = target.scale
    if isinstance(body, RuleList):
        if body.largest_total >= FLOAT_WHOLE:
            return "a float is too coarse for the sum of the weights"
        unit *= 10.0**body.exponent
    is_blurred = abs(target.centre) * FLOAT_STEP > unit * (
        0.1 if isinstance(body, RuleList) else FLOAT_BLUR
    )
    if target.classes is None and (is_blurred or not FLOAT_SMALLEST < unit < FLOAT_LARGEST):
        return "a float is too coarse for the target"
    return None
