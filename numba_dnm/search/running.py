"""The loop of a search: propose a batch, evaluate it, keep it, until the budget is spent."""

import math
import numbers
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from numba_dnm.evaluation.runs import Evaluator
from numba_dnm.search.plan import Plan, Trial, check_count
from numba_dnm.search.proposing import propose
from numba_dnm.training.loop import Callback, Progress

N_TRIALS = 100


@dataclass(frozen=True)
class Budget:
    """`n_trials` counts stored trials too; `timeout` is in seconds, for this run alone."""

    n_trials: int | None = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        if self.n_trials is not None:
            check_count("the number of trials", self.n_trials)
        seconds = 1 if self.timeout is None else self.timeout
        if not isinstance(seconds, numbers.Real) or not 0 < float(seconds) < math.inf:
            raise ValueError(f"the timeout must be a number of seconds above 0, not {seconds!r}")

    @property
    def most_trials(self) -> float:
        return self.n_trials or (math.inf if self.timeout else N_TRIALS)


class _TimeIsUpError(Exception):
    """Leaves the engine in the middle of a batch."""


class _Search:
    def __init__(
        self, plan: Plan, budget: Budget, stored: Sequence[Trial], callback: Callback | None
    ) -> None:
        self.plan, self.budget, self.callback = plan, budget, callback
        self.trials = list(stored)
        self.n_stored = len(stored)
        self.start = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.start

    def portions(self) -> Iterator[dict[int, dict[str, float]]]:
        """The trials for each call of the engine, by number."""
        while (n_done := len(self.trials)) < self.budget.most_trials:
            first = n_done - n_done % self.plan.batch
            end = int(min(first + self.plan.batch, self.budget.most_trials))
            batch = propose(self.plan, self.trials[:first], end - first)
            while (n_done := len(self.trials)) < end:
                last = min(end, n_done + self._affordable())
                yield {number: batch[number - first] for number in range(n_done, last)}

    def _affordable(self) -> int:
        """A call that the timeout cuts short is lost, so calls grow slowly and leave time over."""
        if self.budget.timeout is None:
            return self.plan.batch
        n_new, elapsed = len(self.trials) - self.n_stored, self.elapsed
        return max(1, int(n_new * min(1, (self.budget.timeout - elapsed) / (2 * elapsed + 1e-9))))

    def watch(self, n_running: int) -> Callback:
        def report(progress: Progress) -> None:
            time_used = self.elapsed / (self.budget.timeout or math.inf)
            if time_used >= 1 and self.trials and progress.fraction < 1:
                raise _TimeIsUpError
            if self.callback is not None:
                n_new = len(self.trials) - self.n_stored + n_running * progress.fraction
                trials_used = n_new / (self.budget.most_trials - self.n_stored)
                self.callback(progress._replace(fraction=min(1, max(time_used, trials_used))))

        return report


def run_trials(
    plan: Plan,
    evaluator: Evaluator,
    budget: Budget,
    stored: Sequence[Trial] = (),
    keep: Callable[[Sequence[Trial]], object] | None = None,
    callback: Callback | None = None,
) -> list[Trial]:
    """The `stored` trials and the new ones. The defaults' trial is finished whatever the time."""
    search = _Search(plan, budget, stored, callback)
    spent = stored[-1].seconds if stored else 0.0
    for proposals in search.portions():
        try:
            evaluated = plan.evaluate(evaluator, proposals, search.watch(len(proposals)))
        except _TimeIsUpError:
            break
        evaluated = [
            replace(trial, seconds=round(spent + search.elapsed, 3)) for trial in evaluated
        ]
        if keep is not None:
            keep(evaluated)
        search.trials += evaluated
        if search.elapsed >= (budget.timeout or math.inf):
            break
    return search.trials
