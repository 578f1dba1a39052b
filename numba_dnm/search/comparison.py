"""The one use of the test rows: the winner beside the defaults, and whether the gain is noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from numba_dnm._util.errors import Message
from numba_dnm._util.types import Array
from numba_dnm.evaluation import metrics
from numba_dnm.evaluation.runs import Evaluator, Outcome, tasks_for, weights_of
from numba_dnm.evaluation.significance import critical_t
from numba_dnm.inputs.problem import Data
from numba_dnm.inputs.splits import Split
from numba_dnm.inputs.times import stretches
from numba_dnm.search.plan import Plan, Trial, draw_folds
from numba_dnm.training.loop import Callback

N_RUNS = 10
_JACKKNIFE_PARTS = 10


@dataclass(frozen=True)
class TestScores:
    """One set of options on the test rows, fitted to all training rows with several seeds."""

    scores: dict[str, dict[str, float]]  # each metric's mean and sd; empty if every run diverged
    revived_runs: int
    failed_runs: int  # that diverged, or gave every row one answer
    failure: str | None


@dataclass(frozen=True)
class Comparison:
    runs: int
    defaults: TestScores
    tuned: TestScores
    gain: float  # in the search's metric; above 0 where the tuned options are better
    margin: float  # of a 95% interval round the gain, from the seeds and the choice of test rows

    @property
    def verdict(self) -> str:
        if math.isnan(self.gain + self.margin):
            return "unknown"
        if abs(self.gain) <= self.margin:
            return "within noise"
        return "better" if self.gain > 0 else "worse"


def compare(
    plan: Plan,
    evaluator: Evaluator,
    best: Trial,
    split: Split,
    n_runs: int,
    callback: Callback | None = None,
) -> Comparison:
    """Both sides get the same seeds. The test rows of `split` are in ascending order."""
    sides = [plan.options, *[plan.options.replace(**best.params)] * (best.number > 0)]
    tasks = [task for side in sides for task in tasks_for(side, [split] * n_runs)]
    outcomes = evaluator.run(tasks, callback)
    defaults, tuned = outcomes[:n_runs], outcomes[-n_runs:]
    pairs = [
        (before, after)
        for before, after in zip(defaults, tuned, strict=True)
        if isinstance(before, Outcome) and isinstance(after, Outcome)
    ]
    gain, margin = _gain(plan, evaluator.data, split[1], pairs) if pairs else (math.nan, math.nan)
    return Comparison(n_runs, _summarise(defaults), _summarise(tuned), gain, margin)


def _summarise(outcomes: Sequence[Outcome | Exception]) -> TestScores:
    fits = [fit for fit in outcomes if isinstance(fit, Outcome)]
    reasons = [fit.failure if isinstance(fit, Outcome) else Message(fit) for fit in outcomes]
    failures = [reason for reason in reasons if reason]
    return TestScores(
        metrics.summarise([fit.test for fit in fits]) if fits else {},
        sum(fit.model.revived for fit in fits),
        len(failures),
        failures[0] if failures else None,
    )


def _gain(
    plan: Plan, data: Data, test: Array, pairs: Sequence[tuple[Outcome, Outcome]]
) -> tuple[float, float]:
    """Seeds alone would understate the noise: they all share one small sample of test rows.

    So a jackknife, which leaves out a tenth of those rows at a time, adds that sample's part.
    """

    def gains(rows: Array) -> Array:
        truth, indices = data.truth[rows], np.searchsorted(test, rows)
        weight = weights_of(data, rows)
        scores = [
            [
                metrics.score(data.target, truth, fit.test_outputs[indices], weight=weight)
                for fit in pair
            ]
            for pair in pairs
        ]
        return plan.sign * np.array([b[plan.metric] - a[plan.metric] for a, b in scores])

    by_seed = gains(test)
    if data.times is not None:  # the parts are stretches of time, and all the rest is kept
        data = replace(data, times=None, groups=stretches(data.times, _JACKKNIFE_PARTS, test))
    groups = data.split_groups
    if len(np.unique(test if groups is None else groups[test])) < _JACKKNIFE_PARTS:
        return float(by_seed.mean()), math.nan
    rng = np.random.default_rng([plan.options.random_state, 3])
    parts = draw_folds(data, test, _JACKKNIFE_PARTS, rng)
    from_rows = (_JACKKNIFE_PARTS - 1) * np.var([gains(kept).mean() for kept, _ in parts])
    from_seeds = by_seed.var() / max(len(by_seed) - 1, 1)
    margin = critical_t(_JACKKNIFE_PARTS - 1) * math.sqrt(from_rows + from_seeds)
    return float(by_seed.mean()), margin
