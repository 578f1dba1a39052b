"""`run_study`, and the same once the data is read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from numba_dnm._util.extras import require
from numba_dnm._util.types import ColumnLike, JsonDict, PathLike, TableLike
from numba_dnm.datasets import NAMES
from numba_dnm.evaluation.peers import Estimator
from numba_dnm.evaluation.runs import TEST_SIZE
from numba_dnm.inputs.problem import Data
from numba_dnm.options import check, resolve
from numba_dnm.options.keywords import FitOptions
from numba_dnm.study.experiment import Stage, run_plan
from numba_dnm.study.folder import make_folder
from numba_dnm.study.plan import RUNS, Plan, StudySet, own_study_set, paper_study_sets
from numba_dnm.study.results import Study
from numba_dnm.training.loop import Callback

if TYPE_CHECKING:
    from distributed import Client

TRIALS = 20


def run_study(
    datasets: str | Iterable[str] | None = None,
    *,
    data: Mapping[str, tuple[TableLike, ...]] | None = None,
    methods: Mapping[str, FitOptions | Estimator] | None = None,
    compare: Mapping[str, Iterable[object]] | None = None,
    time: ColumnLike | Mapping[str, ColumnLike] | None = None,
    runs: int = RUNS,
    test_size: float = TEST_SIZE,
    fixed_split: bool = False,
    tune: int = 0,
    out: PathLike | None = None,
    scheduler: str | Client | None = None,
    callback: Callback | None = None,
    **options: Unpack[FitOptions],
) -> Study:
    """The paper's experiment, or a comparison of your own, as DataFrames.

    Parameters
    ----------
    datasets : str or iterable of str, optional
        Some of the paper's four; by default all, unless there is `data`.
    data : mapping, optional
        Names for your own `(X, y)` or `(X, y, groups)`, where X has the shape (n_rows, n_columns)
        and the others (n_rows,).
    methods : mapping, optional
        Whole methods by name, the baseline first. Each is a dict of options, a scikit-learn
        estimator, or a classifier and a regressor, as in `{"ours": {"k": 10}, "svm": SVC()}`.
    compare : mapping, optional
        In place of `methods`, one option and its values, the baseline first, as in
        `{"init": ["nonneg", my_init]}`. By default the initializers.
    time : column name or array-like of shape (n_rows,), or a mapping of those, optional
        As in `fit`, for all of `data`, or by name for some. Runs then test on the latest rows.
    runs : int
        For each method, on the same splits and seeds.
    test_size : float
        The share of the rows that each run holds out.
    fixed_split : bool
        One split for all runs, rather than a new one for each.
    tune : int
        Trials of a search inside each run's training rows.
    out : path, optional
        A folder for the report, the figures and the tables.
    scheduler : str or distributed.Client, optional
        A Dask cluster to train on.
    callback : callable, optional
        As in `fit`.
    **options
        Those of `fit`, for every method that does not set them itself.

    Returns
    -------
    Study
    """
    checked = {name: check(name, value) for name, value in options.items()}
    given = {name: value for name, value in checked.items() if value is not None}
    trials = TRIALS if tune is True else tune or 0
    plan = Plan(given, _comparison(compare), runs, test_size, fixed_split, trials, methods)
    if datasets is None:
        datasets = () if data else NAMES
    study_sets, skipped = paper_study_sets(
        [datasets] if isinstance(datasets, str) else datasets, given
    )
    if data is not None:
        study_sets += _own_study_sets(data, time, given)
    elif time is not None:
        raise ValueError("time goes with data: the paper's data sets have no order in time")
    return conduct(study_sets, skipped, plan, out, scheduler, callback)


def _comparison(compare: object) -> tuple[str, list[object]] | None:
    if compare is None:
        return None
    if isinstance(compare, Mapping) and len(compare) == 1:
        ((name, values),) = compare.items()
        if isinstance(values, Iterable) and not isinstance(values, str):
            return name, list(values)
    raise ValueError("compare must map one option to a list, as in {'init': ['nonneg', 'he']}")


def _own_study_sets(data: object, time: object, given: JsonDict) -> list[StudySet]:
    if not isinstance(data, Mapping) or not all(
        isinstance(parts, tuple | list) and len(parts) in (2, 3) for parts in data.values()
    ):
        raise ValueError("data must map each name to (X, y) or (X, y, groups)")
    times = time if isinstance(time, Mapping) else dict.fromkeys(data, time)
    if unknown := times.keys() - data.keys():
        raise ValueError(f"time names {unknown.pop()!r}, which is not a name in data")
    study_sets = []
    for name, (X, y, *rest) in data.items():
        groups = rest[0] if rest else None
        rows = Data.read(X, y, resolve(given), groups=groups, time=times.get(name))
        study_sets.append(own_study_set(str(name), rows))
    return study_sets


def conduct(
    study_sets: Sequence[StudySet],
    skipped: Mapping[str, str],
    plan: Plan,
    out: PathLike | None,
    scheduler: str | Client | None,
    callback: Callback | None,
) -> Study:
    """Train, summarise and, with `out`, write the report."""
    if not study_sets:
        raise ValueError("; ".join(["there is no data set to study", *skipped.values()]))
    if len({study_set.name for study_set in study_sets}) < len(study_sets):
        raise ValueError("your data has the name of one of the paper's data sets: rename it")
    # Whatever can be refused is refused before any fit.
    stages = [Stage.of(study_set, plan) for study_set in study_sets]
    require("pandas", "study")
    require("scipy", "study")
    if out is not None:
        require("matplotlib", "study")
        from numba_dnm.study import report

        make_folder(Path(out))
    cells = run_plan(stages, scheduler, callback)
    study = Study.of(cells, plan, skipped)
    if out is not None:
        report.write(Path(out), study, cells)
    return study
