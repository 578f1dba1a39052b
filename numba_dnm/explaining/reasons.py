"""The columns that count most in each row's prediction."""

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs.tables import Table
from numba_dnm.models.contributions import contributions
from numba_dnm.models.neuron import FittedNeuron

N_REASONS = 3


def main_reasons(
    model: FittedNeuron, table: Table, outputs: Array, n_jobs: int | None
) -> tuple[Array, Array]:
    """The columns with the largest contributions, largest first, and those; (n_rows, n_reasons).

    With many classes they are for the predicted class, against the mean of all classes.
    """
    values = contributions(model, table, None, n_jobs)[0]
    if model.target.n_classes > 2:
        chosen = model.target.decide(outputs)
        values = values[np.arange(len(values)), :, chosen] - values.mean(axis=2)
    else:
        values = values[:, :, 0]
    columns = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :N_REASONS]
    return columns, np.take_along_axis(values, columns, axis=1)


def unit_of(model: FittedNeuron, output: int = 0) -> str:
    """What the contributions to one output are measured in."""
    target = model.target
    if target.classes is not None:
        label = target.classes[output if target.n_classes > 2 else target.positive]
        return f"log-odds of {label}"
    name = f"target {output + 1}" if target.columns is not None else target.name or "the target"
    return f"log of {name}" if target.loss_name == "poisson" else name
