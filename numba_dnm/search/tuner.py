"""A whole search: hold out test rows, run or resume the trials, then choose and test a winner."""

import numbers
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Unpack

import numpy as np

from numba_dnm._util.types import Array, ColumnLike, TableLike
from numba_dnm.evaluation import cluster
from numba_dnm.evaluation.runs import TEST_SIZE, Evaluator, draw_splits
from numba_dnm.inputs.problem import Data
from numba_dnm.inputs.splits import Split
from numba_dnm.options import Options, resolve
from numba_dnm.options.keywords import FitOptions
from numba_dnm.search import comparison, storage
from numba_dnm.search.choosing import choose
from numba_dnm.search.plan import BATCH, N_FOLDS, check_count, make_plan
from numba_dnm.search.result import SearchResult
from numba_dnm.search.running import N_TRIALS, Budget, run_trials
from numba_dnm.search.space import MACHINE_OPTIONS, Ranges, space_for
from numba_dnm.search.storage import Storage
from numba_dnm.training.loop import Callback, part

if TYPE_CHECKING:
    from distributed import Client

_REMATCH_COST, _TEST_COST = 6, 4  # in trials, roughly: for the progress bar


@dataclass(frozen=True)
class Tuner:
    """How to search, whatever the data. `tune` says what the fields mean."""

    budget: Budget = field(default_factory=Budget)
    metric: str | None = None
    ranges: Ranges | None = None
    n_folds: int = N_FOLDS
    batch: int = BATCH
    test_size: float = TEST_SIZE
    n_runs: int = comparison.N_RUNS
    storage: "Storage | None" = field(default=None, repr=False)  # a URL may hold a password
    scheduler: "str | Client | None" = None

    def __post_init__(self) -> None:
        check_count("the number of runs", self.n_runs)
        if not isinstance(self.test_size, numbers.Real) or not 0 <= self.test_size < 1:
            raise ValueError(f"the test size must be a share in [0, 1), not {self.test_size!r}")

    def search(
        self,
        data: Data,
        options: Options,
        given: Mapping[str, object],
        *,
        split: Split | None = None,
        label: str = "dnm",
        callback: Callback | None = None,
    ) -> SearchResult:
        """`given` has the options that the user chose, which stay fixed; `options` has all."""
        chosen = [name for name, value in given.items() if value is not None]
        space = space_for(options, chosen, self.ranges)
        if not space:
            raise ValueError(
                "there is nothing to search, as every option that a search would vary is fixed "
                "or has no effect here: leave one free, or give a range for another"
            )
        split = split or self._split(data, options)
        plan = make_plan(data, split[0], options, space, self.metric, self.n_folds, self.batch)
        with cluster.evaluator(data, self.scheduler) as evaluator:
            description = storage.describe(plan, evaluator)
            name, stored, keep = storage.study_name(label, description), [], None
            if self.storage is not None:
                store = storage.Store(self.storage, name, plan, description)
                stored, keep = store.load(), store.keep
            searching, choosing, testing = _stages(callback, self.budget, bool(len(split[1])))
            trials = run_trials(plan, evaluator, self.budget, stored, keep, searching)
            best, rematch = choose(plan, evaluator, trials, choosing)
            test = None
            if len(split[1]):
                test = comparison.compare(plan, evaluator, best, split, self.n_runs, testing)
        fixed = {n: getattr(options, n) for n in ("preset", *chosen) if n not in MACHINE_OPTIONS}
        return SearchResult(name, plan, split, fixed, trials, len(stored), best, rematch, test)

    def _split(self, data: Data, options: Options) -> Split:
        if not self.test_size:
            return np.arange(len(data)), np.arange(0)
        return draw_splits(data, 1, options.random_state, self.test_size)[0]


def _stages(callback: Callback | None, budget: Budget, tests: bool) -> list[Callback | None]:
    """Callbacks for the trials, the rematch and the test, which report on the whole job."""
    work = [budget.n_trials or N_TRIALS, _REMATCH_COST, _TEST_COST * tests]
    return [part(callback, sum(work[:n]), sum(work), size) for n, size in enumerate(work)]


def best_options(
    data: Data,
    evaluator: Evaluator,
    rows: Array,
    options: Options,
    n_trials: int,
    *,
    fixed: Collection[str] = (),
    metric: str | None = None,
    n_folds: int = N_FOLDS,
    callback: Callback | None = None,
) -> Options:
    """`options` with the values that win a search on `rows`, touching no other row or file.

    The options named in `fixed` keep their values. The seed is that of `options`.
    """
    plan = make_plan(data, rows, options, space_for(options, fixed), metric, n_folds)
    if not plan.space:
        return options
    budget = Budget(n_trials)
    searching, choosing, _ = _stages(callback, budget, tests=False)
    trials = run_trials(plan, evaluator, budget, callback=searching)
    return options.replace(**choose(plan, evaluator, trials, choosing)[0].params)


def tune(
    X: TableLike,
    y: ColumnLike,
    *,
    n_trials: int | None = None,
    timeout: float | None = None,
    metric: str | None = None,
    ranges: Ranges | None = None,
    n_folds: int = N_FOLDS,
    batch: int = BATCH,
    test_size: float = TEST_SIZE,
    n_runs: int = comparison.N_RUNS,
    storage: "Storage | None" = None,
    scheduler: "str | Client | None" = None,
    groups: ColumnLike | None = None,
    sample_weight: ColumnLike | None = None,
    time: str | int | ColumnLike | None = None,
    callback: Callback | None = None,
    **options: Unpack[FitOptions],
) -> SearchResult:
    """Search for the options of `fit` by cross-validation, with Optuna.

    Parameters
    ----------
    X : array or frame of shape (n_rows, n_columns)
    y : array-like of shape (n_rows,)
    n_trials : int, optional
        Stored trials count too. 100, unless there is a `timeout`.
    timeout : float, optional
        Seconds for this call's trials.
    metric : str, optional
        A trial's score is its mean over the folds. By default accuracy or R².
    ranges : dict of str to (low, high), optional
        Replaces an option's usual range, or adds an option to the search.
    n_folds : int
    batch : int
        Trials that are proposed and fitted together.
    test_size : float
        The share of the rows that is kept from the search, to test the winner. 0 keeps none.
    n_runs : int
        Seeds with which the winner and the defaults are tested.
    storage : path, URL or Optuna storage, optional
        Keeps the trials, so that the same call resumes.
    scheduler : str or distributed.Client, optional
        A Dask cluster for the fits.
    groups, sample_weight : array-like of shape (n_rows,), optional
    time : str, int or array-like of shape (n_rows,), optional
        As in `fit`. The test rows and every fold's are then later than the training rows.
    callback : callable, optional
        As in `fit`.
    **options
        Options of `fit` that stay fixed. The seed is 0 by default.

    Returns
    -------
    SearchResult
        `fit(X, y, **result.best_options)` gives the tuned model.
    """
    budget = Budget(n_trials, timeout)
    tuner = Tuner(budget, metric, ranges, n_folds, batch, test_size, n_runs, storage, scheduler)
    resolved = resolve({**options, "random_state": options.get("random_state") or 0})
    data = Data.read(X, y, resolved, groups=groups, sample_weight=sample_weight, time=time)
    return tuner.search(data, resolved, options, callback=callback)
