"""The runs of one method on one data set, reduced to the numbers that get drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.evaluation import metrics
from numba_dnm.evaluation.peers import PeerOutcome
from numba_dnm.evaluation.runs import Outcome
from numba_dnm.evaluation.significance import critical_t
from numba_dnm.inputs.targets import Target
from numba_dnm.models.neuron import FittedNeuron

RATES = np.linspace(0, 1, 201)  # where ROC and PR curves are averaged
_MOST_POINTS = 300  # of a learning curve


@dataclass(frozen=True)
class Series:
    label: str
    target: Target
    outcomes: Sequence[Outcome | PeerOutcome]
    truths: Sequence[Array]  # of each run's test rows

    @property
    def neurons(self) -> list[FittedNeuron]:
        return [outcome.model for outcome in self.outcomes if isinstance(outcome, Outcome)]

    @property
    def by_evaluation(self) -> bool:
        """Whether an optimizer function trained it, which has no epochs."""
        return any("evaluations" in model.history for model in self.neurons)

    def mean_score(self, metric: str) -> float:
        return metrics.summarise([outcome.test for outcome in self.outcomes])[metric]["mean"]

    def history(self, name: str) -> tuple[Array, Array, Array] | None:
        """Epochs or evaluations, the mean over the runs at each, and half its 95% interval."""
        if name.startswith("eval_") and any(m.options.early_stopping for m in self.neurons):
            return None  # those are validation rows, not test rows
        runs = [m.history for m in self.neurons if len(m.history.get(name, ()))]
        if not runs:
            return None
        spent = list(map(metrics.evaluations, runs))
        ends = max(each[0] for each in spent), max(each[-1] for each in spent)
        spaced = np.geomspace(*ends, _MOST_POINTS // 3), np.linspace(*ends, _MOST_POINTS)
        steps = np.unique(np.concatenate(spaced).round())
        # A run that ended sooner stays where it ended.
        entries = (np.searchsorted(each, steps, "right") - 1 for each in spent)
        values = np.array([run[name][rows] for run, rows in zip(runs, entries, strict=True)])
        return steps, values.mean(axis=0), half_interval(values)

    def confusion(self) -> Array:
        """Test rows by true and predicted class, summed over the runs."""
        counts = [
            metrics.confusion(truth, outcome.test_predictions, self.target.n_classes)
            for truth, outcome in zip(self.truths, self.outcomes, strict=True)
        ]
        return np.asarray(np.sum(counts, axis=0))

    def mean_curves(self) -> tuple[Array, Array] | None:
        """True positive rate and precision at `RATES`, averaged over runs and classes."""
        target, rates, precisions = self.target, [], []
        for truth, outcome in zip(self.truths, self.outcomes, strict=True):
            present = np.unique(truth)
            if len(present) < 2:
                continue
            for label in [target.positive] if target.n_classes == 2 else present:
                ranking = truth == label, outcome.test_outputs[:, label]
                rates.append(np.interp(RATES, *metrics.roc_curve(*ranking)))
                recall, precision = metrics.pr_curve(*ranking)
                precisions.append(precision[1 + np.searchsorted(recall[1:], RATES)])
        return (np.mean(rates, axis=0), np.mean(precisions, axis=0)) if rates else None


# Data set -> the condition it was trained under ("" if there is only one) -> the methods.
type Results = Mapping[str, Mapping[str, Sequence[Series]]]


def half_interval(values: Array) -> Array:
    """Half the width of Student's 95% interval for the mean down each column; 0 for one row."""
    n_runs = len(values)
    if n_runs < 2:
        return np.zeros(values.shape[1])
    return np.asarray(critical_t(n_runs - 1) * values.std(axis=0, ddof=1) / np.sqrt(n_runs))
