"""Scores and curves in plain NumPy, defined as scikit-learn defines them."""

import math
from collections.abc import Mapping

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs.targets import Target

PAPER_METRICS = ("accuracy", "precision", "recall", "f1")
CLASS_METRICS = (*PAPER_METRICS, "balanced_accuracy", "roc_auc", "pr_auc", "log_loss")
REGRESSION_METRICS = ("r2", "rmse", "mae")
LOWER_IS_BETTER = ("log_loss", "rmse", "mae")
TITLES = {
    **{name: name for name in PAPER_METRICS},
    "f1": "F1",
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC area",
    "pr_auc": "PR area",
    "log_loss": "log loss",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
}

_LEAST_PROBABILITY = np.finfo(float).eps

Scores = dict[str, float]


def confusion(truth: Array, predicted: Array, n_classes: int, weight: Array | None = None) -> Array:
    """Counts, with a row for each true class and a column for each predicted one."""
    return np.bincount(truth * n_classes + predicted, weight, n_classes**2).reshape(n_classes, -1)


def _counts_by_cutoff(
    is_positive: Array, scores: Array, weight: Array | None = None
) -> tuple[Array, Array]:
    """True and false positives as the cut-off falls past each distinct score."""
    order = scores.argsort()[::-1]
    ranked, is_end = scores[order], np.empty(len(scores), bool)
    is_end[:-1], is_end[-1] = ranked[1:] != ranked[:-1], True
    (ends,) = is_end.nonzero()
    if weight is not None:
        hits, misses = ((side * weight)[order].cumsum() for side in (is_positive, ~is_positive))
        return hits[ends], misses[ends]
    hits = is_positive[order].cumsum()[ends]
    return hits, ends + 1 - hits


def roc_curve(is_positive: Array, scores: Array) -> tuple[Array, Array]:
    """False and true positive rates, from (0, 0) to (1, 1)."""
    hits, misses = _counts_by_cutoff(is_positive, scores)
    return np.append(0, misses / max(misses[-1], 1)), np.append(0, hits / max(hits[-1], 1))


def pr_curve(is_positive: Array, scores: Array) -> tuple[Array, Array]:
    """Recall and precision, from (0, 1) on."""
    hits, misses = _counts_by_cutoff(is_positive, scores)
    return np.append(0, hits / max(hits[-1], 1)), np.append(1, hits / (hits + misses))


def areas(is_positive: Array, scores: Array, weight: Array | None = None) -> tuple[float, float]:
    """The ROC area and the average precision; NaN where one side has no rows."""
    hits, misses = _counts_by_cutoff(is_positive, scores, weight)
    if not hits[-1] or not misses[-1]:
        return math.nan, math.nan
    new_hits, twice_mid_misses = hits.copy(), misses.copy()
    new_hits[1:] -= hits[:-1]
    twice_mid_misses[1:] += misses[:-1]
    gains, mid_misses = new_hits / hits[-1], twice_mid_misses / (2 * misses[-1])
    return float(gains @ (1 - mid_misses)), float(gains @ (hits / (hits + misses)))


def _mean(values: Array | list[float]) -> float:
    """`np.mean` without its overhead, which many small runs would notice."""
    return float(values[0] if len(values) == 1 else np.add.reduce(values) / len(values))


def log_loss(truth: Array, probabilities: Array, weight: Array | None = None) -> float:
    logs = np.log(np.maximum(probabilities[np.arange(len(truth)), truth], _LEAST_PROBABILITY))
    return abs(_mean(logs) if weight is None else float(np.average(logs, 0, weight)))


def _amount_scores(truth: Array, outputs: Array, weight: Array | None) -> Scores:
    def mean(values: Array) -> float:
        return float(np.mean(np.average(values, 0, weight)))

    errors, variance = outputs - truth, mean((truth - np.average(truth, 0, weight)) ** 2)
    squared = mean(errors**2)
    r2 = 1 - squared / variance if variance else math.nan
    return {"r2": r2, "rmse": math.sqrt(squared), "mae": mean(np.abs(errors))}


def score(
    target: Target,
    truth: Array,
    outputs: Array,
    predicted: Array | None = None,
    weight: Array | None = None,
) -> Scores:
    """Every metric of the task. With more than two classes, the mean over the classes present.

    The `predicted` classes are by default those that follow from the outputs.
    """
    predicted = target.decide(outputs) if predicted is None else predicted
    if weight is not None:
        if not (kept := weight > 0).any():
            return dict.fromkeys(
                CLASS_METRICS if target.n_classes else REGRESSION_METRICS, math.nan
            )
        truth, outputs, predicted, weight = (a[kept] for a in (truth, outputs, predicted, weight))
    if target.classes is None:
        return _amount_scores(truth, outputs, weight)
    counts = confusion(truth, predicted, target.n_classes, weight)
    hits, actual, claimed = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    by_class = list(zip(hits.tolist(), actual.tolist(), claimed.tolist(), strict=True))
    averaged = [(hit, own, said) for hit, own, said in by_class if own + said]
    ranked = [c for c, (_, own, _) in enumerate(by_class) if own]
    if target.n_classes == 2:
        averaged, ranked = [by_class[target.positive]], [target.positive]
    by_rank = [areas(truth == c, outputs[:, c], weight) for c in ranked]
    values = (
        hits.sum() / actual.sum(),
        _mean([hit / (said or 1) for hit, _, said in averaged]),
        _mean([hit / (own or 1) for hit, own, _ in averaged]),
        2 * _mean([hit / (own + said or 1) for hit, own, said in averaged]),
        _mean([hit / own for hit, own, _ in by_class if own]),
        *(by_rank[0] if len(ranked) == 1 else np.mean(by_rank, axis=0)),
        log_loss(truth, outputs, weight),
    )
    return dict(zip(CLASS_METRICS, map(float, values), strict=True))


def summarise(runs: list[Scores]) -> dict[str, dict[str, float]]:
    """Each metric's mean and sample standard deviation, over the runs where it is defined."""
    summary = {}
    for name in runs[0]:
        values = [run[name] for run in runs if not math.isnan(run[name])]
        mean = math.fsum(values) / len(values) if values else math.nan
        sd = math.hypot(*(value - mean for value in values)) / math.sqrt(max(len(values) - 1, 1))
        summary[name] = {"mean": mean, "sd": sd}
    return summary


def evaluations(history: Mapping[str, Array]) -> Array:
    """How often the training loss had been computed by each entry. An epoch computes it once."""
    return history.get("evaluations", np.arange(1.0, len(history["loss"]) + 1))
