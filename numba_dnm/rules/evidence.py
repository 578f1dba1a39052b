"""Measuring finished rules against the labels and against the model that they stand in for."""

from dataclasses import replace

import numpy as np

from numba_dnm._util.types import Array, ColumnLike, TableLike
from numba_dnm.evaluation import metrics
from numba_dnm.inputs.problem import Data, check_lengths, one_pair
from numba_dnm.inputs.tables import Table
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.rules.result import Rules


def read_rows(
    model: FittedNeuron, X: TableLike, y: ColumnLike, eval_set: tuple[TableLike, ColumnLike] | None
) -> tuple[Data, Data | None]:
    """The training and the held-out rows, in the model's columns and classes."""

    def read(X: TableLike, y: ColumnLike, name: str) -> Data:
        table, truth = model.features.read(X), model.target.truth(y)
        check_lengths(len(table), len(truth), "y")
        if not len(truth):
            raise ValueError(f"{name} has no rows")
        return Data(table, model.target, truth)

    if eval_set is None:
        return read(X, y, "X"), None
    return read(X, y, "X"), read(*one_pair(eval_set), "eval_set")


def measured(rules: Rules, model: FittedNeuron, training: Data, held_out: Data | None) -> Rules:
    """A copy of the rules that carries their coverage, precision and scores."""
    fired = rules.fired(training.table)
    counts = fired.sum(axis=0)
    hits = []
    for index, rows in enumerate(fired.T):
        truth = training.truth[rows]
        if rules.classes is not None:
            label, points = rules.votes(index)[0]
            truth = (truth == label) == (points > 0)
        hits.append(truth.mean() if len(truth) else np.nan)
    parts = {"training": training, "held-out": held_out}
    scores = {name: _scores(rules, model, data) for name, data in parts.items() if data}
    return replace(rules, coverage=counts / len(training), precision=np.array(hits), scores=scores)


def _scores(rules: Rules, model: FittedNeuron, data: Data) -> dict[str, float]:
    """Accuracies, or for regression R². Agreement takes the model's answers as the truth."""

    def answers(predictor: Rules | FittedNeuron, table: Table) -> Array:
        return predictor.target.decide(predictor.outputs(table))

    def score(truth: Array, given: Array) -> float:
        if model.classes is None:
            return metrics.score(model.target, truth, given)["r2"]
        return float(np.mean(truth == given))

    own, models = answers(rules, data.table), answers(model, data.table)
    return {
        "rows": len(data),
        "rules": score(data.truth, own),
        "model": score(data.truth, models),
        "agreement": score(models, own),
    }
