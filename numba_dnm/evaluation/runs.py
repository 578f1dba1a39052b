"""Fitting on some rows and scoring on others: what runs, folds and trials have in common."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from numba_dnm._util.errors import Message, Option
from numba_dnm._util.types import Array
from numba_dnm.evaluation import metrics, significance
from numba_dnm.evaluation.metrics import Scores
from numba_dnm.inputs import splits
from numba_dnm.inputs.problem import SHAPING_OPTIONS, Data, Problem, prepare
from numba_dnm.inputs.splits import Split
from numba_dnm.kernels import devices
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.models.predictor import Predictor
from numba_dnm.options import Options
from numba_dnm.training.fit import fit_many, why_silent
from numba_dnm.training.loop import Callback, DivergenceError, part

TEST_SIZE = 0.3
_BATCH_CELLS = 100_000_000  # of inputs and parameters that are held at once


class Task(NamedTuple):
    """One model to fit and score. Its seed is in its options."""

    options: Options
    train: Array
    test: Array
    curves: bool = False  # score the test rows after each epoch too, into the model's history


@dataclass(frozen=True)
class Outcome:
    model: FittedNeuron
    train: Scores
    test: Scores
    test_outputs: Array  # see `Predictor.outputs`
    failure: str | None  # why the model gives every training row one answer, if it does

    @property
    def test_predictions(self) -> Array:
        return self.model.target.decide(self.test_outputs)


def draw_splits(data: Data, n_runs: int, seed: int, test_size: float = TEST_SIZE) -> list[Split]:
    """A stratified split for each run. They depend on the seed and the data, not on any option.

    With times, every run tests on the latest rows.
    """
    generators = (np.random.default_rng([seed, 0, run]) for run in range(n_runs))
    strata, groups = data.strata, data.split_groups
    return [
        splits.holdout(len(data), test_size, rng, strata, groups, data.times) for rng in generators
    ]


def tasks_for(options: Options, row_splits: Sequence[Split], curves: bool = False) -> list[Task]:
    """A task for each split, each with its own seed, which follows from the options' seed."""
    seeds = np.random.SeedSequence(options.random_state).generate_state(len(row_splits)).tolist()
    return [
        Task(options.replace(random_state=seed), *split, curves)
        for seed, split in zip(seeds, row_splits, strict=True)
    ]


def weights_of(data: Data, rows: Array) -> Array | None:
    return None if data.sample_weight is None else data.sample_weight[rows]


def score_sets(
    predictor: Predictor, data: Data, row_sets: Sequence[Array], options: Options
) -> list[tuple[Scores, Array]]:
    """The scores and outputs of a model or rules on each set of rows, from one prediction."""
    table, device = data.table.take(np.concatenate(row_sets)), devices.for_scoring(options.device)
    rest, results = predictor.outputs(table, device=device, n_jobs=options.n_jobs), []
    for rows in row_sets:
        outputs, rest, weight = rest[: len(rows)].copy(), rest[len(rows) :], weights_of(data, rows)
        scores = metrics.score(predictor.target, data.truth[rows], outputs, weight=weight)
        results.append((scores, outputs))
    return results


def score_rows(
    predictor: Predictor, data: Data, rows: Array, options: Options
) -> tuple[Scores, Array]:
    """The same for one set."""
    return score_sets(predictor, data, [rows], options)[0]


def score_baseline(data: Data, train: Array, test: Array) -> Scores:
    """What the training rows' class shares, or their mean, score on the test rows."""
    truth, weight = data.truth[train], weights_of(data, train)
    if data.target.classes is None:
        outputs = np.full(data.truth[test].shape, np.average(truth, 0, weight))
    else:
        totals = np.bincount(truth, weight, data.target.n_classes)
        outputs = np.tile(totals / totals.sum(), (len(test), 1))
    target = replace(data.target, threshold=0.5)
    return metrics.score(target, data.truth[test], outputs, weight=weights_of(data, test))


class Evaluator:
    """Runs tasks on one data set, here. `cluster.evaluator` gives one that runs them elsewhere."""

    def __init__(self, data: Data) -> None:
        self.data = data
        self._problems: dict[Hashable, Problem] = {}  # of the last batch; trials share their folds
        self._on_device: dict[str, Any] = {}  # their tables, which a GPU keeps for the next batch

    def run(
        self, tasks: Sequence[Task], callback: Callback | None = None
    ) -> list[Outcome | DivergenceError]:
        """An outcome for each task, which depends on nothing but that task and the data."""
        outcomes: list[Outcome | DivergenceError] = []
        for batch in self._batches(tasks):
            keys = [self._key(task) for task in batch]
            self._problems = {key: self._problems[key] for key in keys if key in self._problems}
            for key, task in zip(keys, batch, strict=True):
                if key not in self._problems:
                    self._problems[key] = self._prepare(task)
            jobs = [(self._problems[key], t.options) for key, t in zip(keys, batch, strict=True)]
            with devices.one_job(self._on_device):
                models = fit_many(jobs, part(callback, len(outcomes), len(tasks), len(batch)))
            outcomes += [
                self._score(model, task) if isinstance(model, FittedNeuron) else model
                for model, task in zip(models, batch, strict=True)
            ]
        return outcomes

    def _batches(self, tasks: Sequence[Task]) -> Iterator[list[Task]]:
        batch: list[Task] = []
        n_cells, n_columns = 0, self.data.table.values.shape[1] + 16 * len(self.data.table.levels)
        for task in tasks:
            size = (len(self.data) + 16 * (task.options.n_dendrites or 256)) * (n_columns + 8)
            if batch and n_cells + size > _BATCH_CELLS:
                yield batch
                batch, n_cells = [], 0
            batch.append(task)
            n_cells += size
        if batch:
            yield batch

    @staticmethod
    def _key(task: Task) -> Hashable:
        # A regression's target is scaled into the range of a threshold soma.
        soma = ("k_s", "theta_s", "n_dendrites") if task.options.soma == "threshold" else ()
        shaping = repr([getattr(task.options, name) for name in (*SHAPING_OPTIONS, *soma)])
        return shaping, task.train.tobytes(), _has_curves(task) and task.test.tobytes()

    def _prepare(self, task: Task) -> Problem:
        data, held_out = self.data, None
        if _has_curves(task):
            held_out = data.table.take(task.test), data.truth[task.test]
        return prepare(data.take(task.train), task.options, held_out)

    def _score(self, model: FittedNeuron, task: Task) -> Outcome:
        results = score_sets(model, self.data, (task.train, task.test), task.options)
        (train, train_outputs), (test, test_outputs) = results
        return Outcome(model, train, test, test_outputs, _failure(model, train, train_outputs))


def _has_curves(task: Task) -> bool:
    """Early stopping would choose its epoch by the test rows, so it never sees them."""
    return task.curves and not task.options.early_stopping


def _failure(model: FittedNeuron, scores: Scores, outputs: Array) -> str | None:
    is_regression = model.target.classes is None
    if not scores["r2"] < 0.001 if is_regression else np.ptp(model.target.decide(outputs)):
        return None
    if model.silent and model.options.soma == "threshold":
        return why_silent(model)
    if not model.options.epochs:
        return "it was trained for no epochs"
    if not is_regression and scores["roc_auc"] > 0.6:
        advice = Message(Option("class_weight", "balanced"))
        if model.options.soma == "threshold":
            advice = Message("a lower ", Option("k_s"), ", since the soma may be saturated")
        return Message(
            "it gives every training row the same class, though its scores rank the rows better "
            "than chance. Try ",
            advice,
        )
    return (
        "it gives every training row the same answer. The columns may say nothing about the "
        "target; if they do, try more epochs or another learning rate"
    )


def reviving_helped(revived: Sequence[object], unrevived: Sequence[object]) -> bool:
    """Whether the runs in which reviving acted beat the same runs without it, by more than noise.

    The two lists hold the same tasks in the same order. Their test accuracy or R² is compared.
    """
    pairs = [
        [run.test["r2" if run.model.target.classes is None else "accuracy"] for run in (one, other)]
        for one, other in zip(revived, unrevived, strict=True)
        if isinstance(one, Outcome) and isinstance(other, Outcome) and one.model.revived
    ]
    t, p = significance.paired(*np.reshape(pairs, (-1, 2)).T)
    return t > 0 and p < significance.LEVEL


def succeeded(outcomes: Sequence[Outcome | DivergenceError]) -> list[Outcome]:
    """The outcomes, or the first divergence raised."""
    for outcome in outcomes:
        if isinstance(outcome, DivergenceError):
            raise outcome
    return [outcome for outcome in outcomes if isinstance(outcome, Outcome)]
