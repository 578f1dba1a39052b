"""The paper's neuron as the literature reads it: synapse states, pruning and a logic circuit."""

from dataclasses import replace

import numpy as np

from numba_dnm._util.types import Array, ColumnLike, TableLike
from numba_dnm.inputs.tables import Table
from numba_dnm.models import conditions
from numba_dnm.models.conditions import Condition
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.models.rule_set import Rule, narrowed
from numba_dnm.rules import cuts, evidence
from numba_dnm.rules.result import Rules
from numba_dnm.rules.wording import in_order

DIRECT, INVERSE, CONSTANT_1, CONSTANT_0 = STATES = ("direct", "inverse", "constant 1", "constant 0")


def synapse_states(model: FittedNeuron, X: TableLike) -> Array:
    """Where each synapse is above ½ as its input runs over its range in `X`.

    On the paper's [0, 1], direct is 0 < θ < w and inverse w < θ < 0.

    Parameters
    ----------
    model : Model
    X : table of shape (n_rows, n_columns)

    Returns
    -------
    str ndarray of shape (n_dendrites, n_inputs)
        "direct" for at the top, "inverse" for at the bottom, "constant 1" or "constant 0".
    """
    inputs = model.transform(X)
    low, high = (
        model.w * end.astype(float) > model.theta for end in (inputs.min(0), inputs.max(0))
    )
    return np.array([[CONSTANT_0, DIRECT], [INVERSE, CONSTANT_1]])[low * 1, high * 1]


def to_circuit(
    model: FittedNeuron,
    X: TableLike,
    y: ColumnLike,
    *,
    eval_set: tuple[TableLike, ColumnLike] | None = None,
) -> Rules:
    """Comparators at θ/w, an AND along each dendrite and an OR across them, with no retraining.

    Constant-1 synapses are pruned, and so are dendrites with a constant-0 synapse. This ignores how
    soft the synapses are, so look at the agreement in `scores`; `to_rules` retrains.

    Parameters
    ----------
    model : Model
        With the threshold soma.
    X : table of shape (n_rows, n_columns)
    y : array of shape (n_rows,)
    eval_set : (X, y), optional
        Rows that are only scored.

    Returns
    -------
    Rules
    """
    if model.classes is None:
        raise ValueError("a circuit says yes or no, but this is a regression: make rules instead")
    if model.options.soma != "threshold":
        raise ValueError(
            "only the paper's threshold soma reads as an OR of its dendrites, and this model has "
            "a weighted soma: make rules from it instead"
        )
    data, held_out = evidence.read_rows(model, X, y, eval_set)
    states, inputs = synapse_states(model, data.table), model.transform(data.table)
    gates: dict[Rule, None] = {}
    for j in np.flatnonzero((states != CONSTANT_0).all(axis=1)).tolist():
        varying = np.flatnonzero(states[j] != CONSTANT_1).tolist()
        gate = {_comparator(model, data.table, inputs[:, i], j, i) for i in varying}
        gates[in_order(gate)] = None
    always = () in gates
    rules = [] if always else list(gates)
    circuit = Rules(
        narrowed(model.features, rules),
        replace(model.target, threshold=0.5),
        rules,
        np.full((1, len(rules)), 2),
        np.array([1 if always else -1]),
        exponent=0,
        is_circuit=True,
    )
    return evidence.measured(circuit, model, data, held_out)


def _comparator(
    model: FittedNeuron, table: Table, inputs: Array, dendrite: int, input: int
) -> Condition:
    """θ/w in the column's own units, as the shortest decimal that parts the rows the same way."""
    w, theta = float(model.w[dendrite, input]), float(model.theta[dendrite, input])
    (encoding, index), threshold = model.features.locate(input), 0.0
    missing_above = bool((w * encoding.if_missing[index] > theta) == (w > 0))
    if (readings := encoding.readings(index, table.values)) is None:
        threshold = theta / w
    else:
        values = readings.astype(float)
        is_above = (w * inputs.astype(float) > theta) == (w > 0)
        # Where only missing values lie on one side, the comparator just tells them from values.
        low, high = (values[side & ~np.isnan(values)] for side in (~is_above, is_above))
        if not len(low) or not len(high):
            missing = Condition(int(encoding.columns[index]), conditions.MISSING, if_missing=True)
            return missing if missing_above == (w > 0) else missing.opposite()
        digits, power = cuts.shortest_decimals(low.max(keepdims=True), high.min(keepdims=True))
        threshold = cuts.decimal(digits[0], power[0])
    return cuts.condition_on(model.features, table, input, w > 0, threshold, missing_above)
