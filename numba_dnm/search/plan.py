"""What a search asks, and how it evaluates one trial: cross-validation inside the training rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from numba_dnm._util.errors import Message
from numba_dnm._util.types import Array
from numba_dnm.evaluation import metrics
from numba_dnm.evaluation.runs import Evaluator, Outcome, succeeded, tasks_for
from numba_dnm.inputs import splits
from numba_dnm.inputs.problem import Data
from numba_dnm.inputs.splits import Split
from numba_dnm.options import Options
from numba_dnm.search.space import Space
from numba_dnm.training.loop import Callback, DivergenceError

N_FOLDS = 5
BATCH = 16  # trials proposed together; never tied to the cores, so that a search repeats anywhere


@dataclass(frozen=True)
class Trial:
    """A finished trial. Number 0 is the defaults; its `params` lack what follows from the data."""

    number: int
    params: dict[str, float]
    score: float  # the mean over the folds; NaN if the trial failed
    sd: float  # over the folds
    revived_folds: int
    failure: str | None
    seconds: float = 0.0  # of searching, in this run and earlier ones, until the trial was done


@dataclass(frozen=True)
class Plan:
    """Everything that decides a search's trials. How many of them get run is no part of it."""

    options: Options
    space: Space
    metric: str
    folds: list[Split]
    batch: int = BATCH

    @property
    def sign(self) -> int:
        """Times a score, this makes higher better."""
        return -1 if self.metric in metrics.LOWER_IS_BETTER else 1

    @property
    def default_params(self) -> dict[str, float]:
        values = {name: getattr(self.options, name) for name in self.space}
        return {name: value for name, value in values.items() if value is not None}

    def evaluate(
        self,
        evaluator: Evaluator,
        proposals: Mapping[int, dict[str, float]],
        callback: Callback | None = None,
    ) -> list[Trial]:
        """Fit every fold of these trials in one batch. All trials share folds and seeds."""
        tasks = [
            task
            for params in proposals.values()
            for task in tasks_for(self.options.replace(**params), self.folds)
        ]
        outcomes, n_folds = evaluator.run(tasks, callback), len(self.folds)
        return [
            self._trial(number, params, outcomes[index * n_folds : (index + 1) * n_folds])
            for index, (number, params) in enumerate(proposals.items())
        ]

    def _trial(
        self, number: int, params: dict[str, float], outcomes: Sequence[Outcome | DivergenceError]
    ) -> Trial:
        try:
            fits = succeeded(outcomes)
        except DivergenceError as error:
            return Trial(number, params, math.nan, math.nan, 0, Message(error))
        scores = [{self.metric: fit.test[self.metric]} for fit in fits]
        summary = metrics.summarise(scores)[self.metric]
        if math.isnan(summary["mean"]):
            raise ValueError(
                f"{self.metric} is not defined on any fold, as each holds only one value of the "
                "target: use fewer folds or another metric"
            )
        n_revived = sum(fit.model.revived for fit in fits)
        return Trial(number, params, summary["mean"], summary["sd"], n_revived, None)

    def ranked(self, trials: Sequence[Trial]) -> list[Trial]:
        """The trials that did not fail, best first. Of equals the earlier wins, as the defaults."""
        scored = [trial for trial in trials if not trial.failure]
        if not scored:
            raise DivergenceError(Message("every trial failed; in the first, ", trials[0].failure))
        return sorted(scored, key=lambda t: (-self.sign * float(f"{t.score:.12g}"), t.number))


def make_plan(
    data: Data,
    rows: Array,
    options: Options,
    space: Space,
    metric: str | None = None,
    n_folds: int = N_FOLDS,
    batch: int = BATCH,
) -> Plan:
    """A plan that sees only `rows` of the data."""
    known = metrics.CLASS_METRICS if data.target.n_classes else metrics.REGRESSION_METRICS
    if metric is not None and metric not in known:
        raise ValueError(
            f"the metric for {data.target.task} is one of {', '.join(known)}, not {metric!r}"
        )
    check_count("the number of folds", n_folds, least=2)
    check_count("the number of trials in a batch", batch)
    folds = draw_folds(data, rows, n_folds, np.random.default_rng([options.random_state, 1]))
    return Plan(options, space, metric or known[0], folds, int(batch))


def draw_folds(data: Data, rows: Array, n_folds: int, rng: np.random.Generator) -> list[Split]:
    """Folds of some rows of the data."""
    by_row = data.strata, data.split_groups, data.times
    strata, groups, times = (each if each is None else each[rows] for each in by_row)
    inner = splits.folds(len(rows), n_folds, rng, strata, groups, times=times)
    return [(rows[train], rows[held]) for train, held in inner]


def check_count(what: str, count: object, least: int = 1) -> None:
    if not isinstance(count, int | np.integer) or isinstance(count, bool) or count < least:
        raise ValueError(f"{what} must be a whole number, {least} or more, not {count!r}")
