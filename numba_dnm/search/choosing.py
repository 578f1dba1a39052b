"""Which trial wins.

The best of many noisy scores is partly luck, and on a small table mostly. So the leading trial
displaces the defaults only if it beats them again, on fresh folds of the same training rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from numba_dnm.evaluation.runs import Evaluator
from numba_dnm.search.plan import Plan, Trial, draw_folds
from numba_dnm.training.loop import Callback

_REPEATS = 3
_ROWS_TO_REPEAT = 5000  # with more, one set of folds is steady enough


@dataclass(frozen=True)
class Rematch:
    """The mean scores on the fresh folds; NaN for a side that diverged there."""

    trial: int  # the leading one
    folds: int
    defaults: float
    leader: float


def choose(
    plan: Plan, evaluator: Evaluator, trials: Sequence[Trial], callback: Callback | None = None
) -> tuple[Trial, Rematch | None]:
    """The winner, and the rematch if there was need of one."""
    defaults, leader = trials[0], plan.ranked(trials)[0]
    if leader is defaults or defaults.failure:
        return leader, None
    rows, rng = np.union1d(*plan.folds[0]), np.random.default_rng([plan.options.random_state, 4])
    folds = [
        fold
        for _ in range(_REPEATS if len(rows) <= _ROWS_TO_REPEAT else 1)
        for fold in draw_folds(evaluator.data, rows, len(plan.folds), rng)
    ]
    options = plan.options.replace(random_state=int(rng.integers(1 << 31)))
    fresh = replace(plan, folds=folds, options=options)
    again = fresh.evaluate(evaluator, {t.number: t.params for t in (defaults, leader)}, callback)
    holds = not again[1].failure and plan.ranked(again)[0].number == leader.number
    rematch = Rematch(leader.number, len(folds), again[0].score, again[1].score)
    return leader if holds else defaults, rematch
