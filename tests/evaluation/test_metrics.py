import math

import numpy as np
import pytest
from sklearn import metrics as sk

from numba_dnm.evaluation import metrics
from numba_dnm.inputs.targets import Target


def two_classes(seed, decimals):
    """Few decimals give many ties."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(80) < 0.35).astype(np.int64)
    return truth, np.round(np.clip(rng.normal(0.4 + 0.2 * truth, 0.2), 0.1, 0.9), decimals)


@pytest.mark.parametrize("decimals", [1, 8])
@pytest.mark.parametrize(("positive", "threshold"), [(1, 0.5), (0, 0.5), (1, 0.3)])
def test_two_classes(positive, threshold, decimals):
    truth, p = two_classes(0, decimals)
    outputs = np.column_stack([1 - p, p])
    ranking = truth == positive, outputs[:, positive]
    pair = ranking[0], ranking[1] > threshold
    expected = {
        "accuracy": sk.accuracy_score(*pair),
        "precision": sk.precision_score(*pair),
        "recall": sk.recall_score(*pair),
        "f1": sk.f1_score(*pair),
        "balanced_accuracy": sk.balanced_accuracy_score(*pair),
        "roc_auc": sk.roc_auc_score(*ranking),
        "pr_auc": sk.average_precision_score(*ranking),
        "log_loss": sk.log_loss(truth, outputs),
    }
    target = Target(np.array(["a", "b"]), positive, threshold)
    assert metrics.score(target, truth, outputs) == pytest.approx(expected)


def test_many_classes_of_which_one_is_never_predicted():
    rng = np.random.default_rng(1)
    truth = rng.integers(4, size=150)
    outputs = (rng.random((150, 4)) + 0.4 * np.eye(4)[truth]) * [1, 1, 1, 0.01]
    outputs /= outputs.sum(axis=1, keepdims=True)
    pair = truth, outputs.argmax(axis=1)
    macro = sk.precision_recall_fscore_support(*pair, average="macro", zero_division=0)
    expected = {
        "accuracy": sk.accuracy_score(*pair),
        **dict(zip(["precision", "recall", "f1"], macro, strict=False)),
        "balanced_accuracy": sk.balanced_accuracy_score(*pair),
        "roc_auc": sk.roc_auc_score(truth, outputs, multi_class="ovr"),
        "pr_auc": sk.average_precision_score(np.eye(4)[truth], outputs),
        "log_loss": sk.log_loss(truth, outputs),
    }
    assert metrics.score(Target(np.arange(4)), truth, outputs) == pytest.approx(expected)
    np.testing.assert_array_equal(metrics.confusion(*pair, 4), sk.confusion_matrix(*pair))


def test_regression():
    rng = np.random.default_rng(2)
    truth = rng.normal(10, 3, 50)
    outputs = truth + rng.normal(0.5, 1, 50)
    expected = {
        "r2": sk.r2_score(truth, outputs),
        "rmse": sk.root_mean_squared_error(truth, outputs),
        "mae": sk.mean_absolute_error(truth, outputs),
    }
    assert metrics.score(Target(None), truth, outputs) == pytest.approx(expected)


@pytest.mark.parametrize("decimals", [0, 1, 8])
def test_curves(decimals):
    truth, p = two_classes(3, decimals)
    roc = sk.roc_curve(truth, p, drop_intermediate=False)[:2]
    np.testing.assert_allclose(metrics.roc_curve(truth == 1, p), roc)
    precision, recall, _ = sk.precision_recall_curve(truth, p)
    np.testing.assert_allclose(metrics.pr_curve(truth == 1, p), (recall[::-1], precision[::-1]))


def test_a_silent_neuron_scores_as_in_the_paper():
    truth = np.array([0, 1, 1, 1])
    scores = metrics.score(Target(np.arange(2)), truth, np.tile([0.646, 0.354], (4, 1)))
    assert [scores[name] for name in metrics.PAPER_METRICS] == [0.25, 0, 0, 0]
    assert (scores["roc_auc"], scores["pr_auc"]) == (0.5, 0.75)


def test_areas_of_one_class_are_undefined():
    assert all(map(math.isnan, metrics.areas(np.ones(3, bool), np.arange(3.0))))


def test_summary_is_over_the_runs_where_a_metric_is_defined():
    values = [0.2, 0.5, 0.9]
    summary = metrics.summarise([{"a": value, "b": math.nan} for value in [*values, math.nan]])
    assert summary["a"] == pytest.approx({"mean": np.mean(values), "sd": np.std(values, ddof=1)})
    assert math.isnan(summary["b"]["mean"])
