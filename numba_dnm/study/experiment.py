"""Training a plan's runs. Every method gets the same splits and seeds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from numba_dnm._util.errors import InputError
from numba_dnm._util.types import JsonDict
from numba_dnm.evaluation import cluster
from numba_dnm.evaluation.peers import PeerOutcome, run_peer
from numba_dnm.evaluation.runs import Evaluator, Outcome, Task, draw_splits, tasks_for
from numba_dnm.inputs.splits import Split
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.search import best_options
from numba_dnm.study.diagnosis import Diagnosis, diagnose_data
from numba_dnm.study.plan import CONDITIONS, Method, Plan, StudySet
from numba_dnm.training.loop import Callback, DivergenceError, part

if TYPE_CHECKING:
    from distributed import Client


class Cell(NamedTuple):
    """The runs of one method on one data set under one condition."""

    study_set: StudySet
    condition: str
    method: Method
    tasks: list[Task]
    outcomes: Sequence[Outcome | PeerOutcome | DivergenceError]
    diagnoses: list[Diagnosis]  # of each run's start; none for an estimator

    def finished(self) -> tuple[list[Task], list[Outcome | PeerOutcome]]:
        """The runs that did not diverge."""
        pairs = zip(self.tasks, self.outcomes, strict=True)
        kept = [(task, run) for task, run in pairs if not isinstance(run, DivergenceError)]
        return [task for task, _ in kept], [outcome for _, outcome in kept]

    @property
    def neurons(self) -> list[FittedNeuron]:
        return [outcome.model for outcome in self.outcomes if isinstance(outcome, Outcome)]


class Stage(NamedTuple):
    """The part of a plan that falls to one data set."""

    study_set: StudySet
    plan: Plan
    methods: list[Method]
    splits: list[Split]

    @classmethod
    def of(cls, study_set: StudySet, plan: Plan) -> Stage:
        seed = {**study_set.defaults, **plan.given}["random_state"]
        n_splits = 1 if plan.fixed_split else plan.runs
        splits = draw_splits(study_set.data, n_splits, seed, plan.test_size)
        return cls(study_set, plan, plan.methods(study_set), splits * (plan.runs // n_splits))


def run_plan(
    stages: Sequence[Stage], scheduler: str | Client | None, callback: Callback | None
) -> list[Cell]:
    """Cells by data set, then condition, then method."""
    cells = []
    for number, stage in enumerate(stages):
        neurons = [method for method in stage.methods if method.estimator is None]
        report, done = part(callback, number, len(stages)), {}
        # The estimators go first, so that one that refuses the data costs no wait.
        for method in stage.methods:
            if method.estimator is not None:
                done[method.label] = _run_estimator(stage, method)
        with cluster.evaluator(stage.study_set.data, scheduler) as evaluator:
            trained = _run_stage(stage._replace(methods=neurons), evaluator, report)
        if done:
            done |= {cell.method.label: cell for cell in trained}
            trained = [done[method.label] for method in stage.methods]
        cells += trained
    return cells


def _run_estimator(stage: Stage, method: Method) -> Cell:
    study_set, tasks = stage.study_set, tasks_for(method.options(stage.study_set), stage.splits)
    try:
        outcomes = [run_peer(method.estimator, study_set.data, task) for task in tasks]
    except ValueError as error:
        raise InputError(f"{method.label} on {study_set.name}: ", error) from error
    return Cell(study_set, "", method, tasks, outcomes, [])


def _run_stage(stage: Stage, evaluator: Evaluator, callback: Callback | None) -> list[Cell]:
    conditions = stage.plan.conditions()
    done: dict[str, list[Cell]] = {}
    for number, name in enumerate(reversed(conditions)):  # the revived runs first
        report = part(callback, number, len(conditions))
        tasks = _tasks(stage, conditions[name])
        if stage.plan.tune:  # the last fits are a trifle beside the searches
            tasks, report = _tuned(stage, tasks, evaluator, report), None
        twins = [] if stage.plan.tune else done.get(CONDITIONS[True], [])
        outcomes = _train(tasks, twins, evaluator, report)
        diagnoses = [diagnosis for cell in twins for diagnosis in cell.diagnoses] or [
            diagnose_data(stage.study_set.data.take(task.train), task.options) for task in tasks
        ]
        n_runs = stage.plan.runs
        parts = (slice(start, start + n_runs) for start in range(0, len(tasks), n_runs))
        done[name] = [
            Cell(stage.study_set, name, method, tasks[part], outcomes[part], diagnoses[part])
            for method, part in zip(stage.methods, parts, strict=True)
        ]
    return [cell for name in conditions for cell in done[name]]


def _tasks(stage: Stage, changes: JsonDict) -> list[Task]:
    """By method, then run."""
    return [
        task
        for method in stage.methods
        for task in tasks_for(
            method.options(stage.study_set).replace(**changes), stage.splits, curves=method.drawn
        )
    ]


def _tuned(
    stage: Stage, tasks: Sequence[Task], evaluator: Evaluator, callback: Callback | None
) -> list[Task]:
    """Each search sees only its own run's training rows."""
    tuned = []
    for index, task in enumerate(tasks):
        fixed = stage.methods[index // stage.plan.runs].given
        options = best_options(
            stage.study_set.data, evaluator, task.train, task.options, stage.plan.tune,
            fixed=fixed, callback=part(callback, index, len(tasks)),
        )  # fmt: skip
        tuned.append(task._replace(options=options))
    return tuned


def _train(
    tasks: Sequence[Task], twins: Sequence[Cell], evaluator: Evaluator, callback: Callback | None
) -> list[Outcome | DivergenceError]:
    """`twins` are the same runs with reviving. Those in which it never acted are not repeated."""
    outcomes: dict[int, Outcome | DivergenceError] = {
        index: outcome
        for index, outcome in enumerate(outcome for cell in twins for outcome in cell.outcomes)
        if isinstance(outcome, Outcome) and not outcome.model.revived
    }
    if left := [index for index in range(len(tasks)) if index not in outcomes]:
        fresh = evaluator.run([tasks[index] for index in left], callback)
        outcomes.update(zip(left, fresh, strict=True))
    return [outcomes[index] for index in range(len(tasks))]
