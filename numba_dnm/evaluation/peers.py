"""Runs of a scikit-learn estimator, on the splits and by the metrics of the neuron's runs."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from numba_dnm._util.extras import require
from numba_dnm._util.types import Array, TableLike
from numba_dnm.evaluation import metrics
from numba_dnm.evaluation.metrics import Scores
from numba_dnm.evaluation.runs import Task
from numba_dnm.inputs.problem import Data, prepare
from numba_dnm.inputs.tables import Table, default_names
from numba_dnm.inputs.targets import Target

type Estimator = Any  # whatever follows scikit-learn's interface


@dataclass(frozen=True)
class PeerOutcome:
    train: Scores
    test: Scores
    test_outputs: Array  # as in `Outcome`; without probabilities, only their order means anything
    test_predictions: Array  # as truths
    failure: str | None


def suits(estimator: Estimator, target: Target) -> bool:
    base = require("sklearn.base", "sklearn")
    return bool(base.is_classifier(estimator) if target.n_classes else base.is_regressor(estimator))


def run_peer(estimator: Estimator, data: Data, task: Task) -> PeerOutcome:
    """Fit a clone, whose open `random_state`s get the task's seed.

    A `Pipeline` prepares its own inputs, so it gets the table's columns. Any other estimator gets
    the inputs that the neuron of `task.options` would, and a regression's target standardised.
    """
    fitted = require("sklearn.base", "sklearn").clone(estimator)
    settings = fitted.get_params().items()
    seeds = [name for name, value in settings if name.endswith("random_state") and value is None]
    fitted.set_params(**dict.fromkeys(seeds, task.options.random_state % (1 << 31)))
    seen, unseen = data.take(task.train), data.take(task.test)
    is_pipeline = isinstance(fitted, require("sklearn.pipeline", "sklearn").Pipeline)
    weights = {}
    if seen.sample_weight is not None:
        step, last = fitted.steps[-1] if is_pipeline else ("", fitted)
        if not require("sklearn.utils.validation", "sklearn").has_fit_parameter(
            last, "sample_weight"
        ):
            raise ValueError("the rows have weights, but this estimator takes none")
        weights[f"{step}__" * is_pipeline + "sample_weight"] = seen.sample_weight
    if is_pipeline:
        tables = [_as_given(side.table) for side in (seen, unseen)]
    else:
        features = prepare(seen, task.options).features
        tables = [features.transform(side.table, "float64", 1) for side in (seen, unseen)]
        if data.target.classes is None and not _needs_positive_targets(fitted):
            scaler = require("sklearn.preprocessing", "sklearn").StandardScaler()
            wrap = require("sklearn.compose", "sklearn").TransformedTargetRegressor
            fitted = wrap(fitted, transformer=scaler)
    fitted.fit(tables[0], seen.truth, **weights)
    train, _, answers = _score(fitted, tables[0], seen)
    test, outputs, predictions = _score(fitted, tables[1], unseen)
    failure = None if np.ptp(answers) else "it gives every training row the same answer"
    return PeerOutcome(train, test, outputs, predictions, failure)


def _needs_positive_targets(estimator: Estimator) -> bool:
    return bool(require("sklearn.utils", "sklearn").get_tags(estimator).target_tags.positive_only)


def _as_given(table: Table) -> TableLike:
    """An array for an array of numbers; otherwise a frame, in which dates are seconds."""
    if table.names is None and not table.levels:
        return table.values
    pd = require("pandas", "files")
    names = list(table.names or default_names(table.values.shape[1]))
    frame = pd.DataFrame(table.values, columns=names)
    for column, levels in table.levels.items():
        codes = np.nan_to_num(table.values[:, column], nan=-1).astype(int)
        frame[names[column]] = pd.Categorical.from_codes(codes, levels)
    return frame


def _score(fitted: Estimator, X: TableLike, data: Data) -> tuple[Scores, Array, Array]:
    target, predictions = data.target, np.asarray(fitted.predict(X)).reshape(data.truth.shape)
    score = functools.partial(metrics.score, target, data.truth, weight=data.sample_weight)
    if target.classes is None:
        return score(predictions), predictions, predictions
    outputs = np.zeros((len(data), target.n_classes))
    if hasattr(fitted, "predict_proba"):
        outputs[:, fitted.classes_] = fitted.predict_proba(X)
        predictions = predictions if target.threshold == 0.5 else target.decide(outputs)
        return score(outputs, predictions), outputs, predictions
    if hasattr(fitted, "decision_function"):
        margins = fitted.decision_function(X)
        outputs.fill(-np.abs(margins).max() - 1)  # for a class that training lacks
        outputs[:, fitted.classes_] = np.c_[-margins, margins] if margins.ndim == 1 else margins
    else:
        outputs[np.arange(len(data)), predictions] = 1
    scores = score(outputs, predictions) | {"log_loss": math.nan}
    return scores, outputs, predictions
