"""A study's cells as the rows of its DataFrames."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from numba_dnm._util.types import Array, JsonDict
from numba_dnm.evaluation import metrics, ranks, significance
from numba_dnm.evaluation.runs import Outcome
from numba_dnm.kernels.equations import EPSILON
from numba_dnm.options import SPECS
from numba_dnm.study import printed
from numba_dnm.study.experiment import Cell
from numba_dnm.study.plan import StudySet

Row = JsonDict
_FOR_GRADIENTS = (
    *("epochs", "batch_size", "shuffle", "learning_rate", "schedule"),
    *("weight_decay", "l1", "noise", "effort"),
)
SIDES = ("train", "test")


def headline(study_set: StudySet) -> str:
    """The metric by which methods are compared."""
    return "accuracy" if study_set.data.target.n_classes else "r2"


def _key(cell: Cell) -> Row:
    return {
        "dataset": cell.study_set.name,
        "condition": cell.condition,
        "method": cell.method.label,
    }


def _scores(cell: Cell) -> list[dict[str, float]]:
    """Each run's, with NaN for a run that diverged."""
    names = (
        metrics.CLASS_METRICS
        if cell.study_set.data.target.n_classes
        else metrics.REGRESSION_METRICS
    )
    return [
        {
            f"{side}_{name}": math.nan if isinstance(run, Exception) else getattr(run, side)[name]
            for side in SIDES
            for name in names
        }
        for run in cell.outcomes
    ]


def dataset_rows(cells: Sequence[Cell]) -> Iterator[Row]:
    """Table 2."""
    for cell in {cell.study_set.name: cell for cell in cells}.values():
        study_set, task = cell.study_set, cell.tasks[0]
        target = study_set.data.target
        labels = [] if target.classes is None else target.classes.tolist()
        yield {
            "dataset": study_set.name,
            "rows": len(study_set.data),
            "paper_rows": printed.ROWS[study_set.name] if study_set.from_paper else None,
            "features": study_set.data.table.values.shape[1],
            "task": target.task,
            "classes": len(labels) or None,
            "positive": str(labels[target.positive]) if len(labels) == 2 else None,
            "split": None if study_set.data.times is None else "time",
            "train_rows": len(task.train),
            "test_rows": len(task.test),
        }


def _used(cell: Cell) -> list[Row]:
    """Each run's options as training settled them, without those that played no part."""
    if cell.method.estimator is not None:
        return [{} for _ in cell.tasks]
    used = []
    for task, outcome in zip(cell.tasks, cell.outcomes, strict=True):
        ran = outcome.model.options if isinstance(outcome, Outcome) else task.options
        options = {"epsilon": EPSILON} | ran.described() | {"revive": task.options.revive}
        idle = {
            ("b",): ran.init != "nonneg",
            ("beta_2", "epsilon"): ran.optimizer != "adam",
            ("patience", "validation_fraction"): not ran.early_stopping,
            _FOR_GRADIENTS: callable(task.options.optimizer),
        }
        dropped = {name for names, is_idle in idle.items() if is_idle for name in names}
        used.append({name: options[name] for name in SPECS if name in options.keys() - dropped})
    return used


def _span(values: Sequence[object]) -> object:
    """One value, or in words the range of several."""
    if all(value == values[0] for value in values):
        return values[0]
    numbers = [value for value in values if isinstance(value, int | float)]
    if len(numbers) == len(values):
        return f"{min(numbers):.4g} to {max(numbers):.4g}"
    return " or ".join(sorted(set(map(str, values))))


def option_rows(cells: Sequence[Cell]) -> Iterator[Row]:
    """Table 3: what each cell was trained with. Each run's seed follows from `random_state`."""
    for cell in cells:
        used = _used(cell)
        names = [name for name in SPECS if any(name in run for run in used)]
        spans = {name: _span([run[name] for run in used if name in run]) for name in names}
        if cell.method.estimator is not None:
            spans["estimator"] = " ".join(repr(cell.method.estimator).split())
        seed = cell.method.options(cell.study_set).random_state
        yield _key(cell) | spans | {"random_state": seed}


def run_rows(cells: Sequence[Cell]) -> Iterator[Row]:
    for cell in cells:
        runs = zip(cell.outcomes, _scores(cell), _used(cell), strict=True)
        for number, (outcome, scores, used) in enumerate(runs):
            model = outcome.model if isinstance(outcome, Outcome) else None
            start = cell.diagnoses[number] if cell.diagnoses else None
            yield {
                **_key(cell),
                "run": number,
                "seed": cell.tasks[number].options.random_state,
                **scores,
                **{name: used.get(name) for name in ("b", "learning_rate")},
                "revived": bool(model and model.revived),
                "diverged": isinstance(outcome, Exception),
                "failure": str(outcome) if isinstance(outcome, Exception) else outcome.failure,
                "n_evaluations": model.n_evaluations if model else 0,
                "start": start and start.verdict,
                "start_log10_dendrite": start.log10_dendrite if start else math.nan,
                "start_log10_gradient": start.log10_gradient if start else math.nan,
            }


def _headline_scores(cell: Cell) -> Array:
    return np.array([run[f"test_{headline(cell.study_set)}"] for run in _scores(cell)])


def _tests(baseline: Cell, cell: Cell) -> Row:
    names = ("t", "p", "paired_t", "paired_p", "wilcoxon_w", "wilcoxon_p")
    if cell is baseline:
        return dict.fromkeys(names, math.nan) | {"baseline_result": None}
    pair = _headline_scores(baseline), _headline_scores(cell)
    w, p, lead = ranks.wilcoxon(*pair)
    results = (*significance.two_sample(*pair), *significance.paired(*pair), w, p)
    result = "tie" if not p < significance.LEVEL else "win" if lead > 0 else "loss"
    return dict(zip(names, results, strict=True)) | {"baseline_result": result}


def _mean_loss(cell: Cell, budget: float) -> float:
    """Over the evaluations, so it is low where training converges soon.

    A run that ends before the `budget` stays where it ended.
    """
    means = []
    for history in (model.history for model in cell.neurons if len(model.history["loss"])):
        spent = metrics.evaluations(history)
        lengths = np.diff(np.append(spent, max(budget, spent[-1]) + 1))
        lengths[0] += spent[0] - 1
        means.append(np.average(history["loss"], weights=lengths))
    return float(np.mean(means)) if means and cell.method.drawn else math.nan


def summary_rows(cells: Sequence[Cell]) -> Iterator[Row]:
    """Table 4. The means leave out runs that diverged, but not those that learned nothing."""
    for _, group in itertools.groupby(cells, lambda cell: (cell.study_set.name, cell.condition)):
        table = list(group)
        models = [model for cell in table if cell.method.drawn for model in cell.neurons]
        budget = max((model.n_evaluations for model in models), default=0)
        if budget:  # optimizers with unlike budgets are compared over the largest
            budget = max(budget, *(len(model.history["loss"]) for model in models))
        for cell in table:
            yield _summary_row(cell, table[0], budget)


def _summary_row(cell: Cell, baseline: Cell, budget: float) -> Row:
    outcomes, row = cell.finished()[1], _key(cell)
    spreads = len(outcomes) > 1
    for name, summary in metrics.summarise(_scores(cell)).items():
        row[name] = summary["mean"]
        row[f"{name}_sd"] = summary["sd"] if spreads and not math.isnan(row[name]) else math.nan
    row |= _tests(baseline, cell)
    return row | {
        "mean_loss": _mean_loss(cell, budget),
        "runs": len(cell.outcomes),
        "revived": sum(model.revived for model in cell.neurons),
        "failed": sum(outcome.failure is not None for outcome in outcomes),
        "diverged": len(cell.outcomes) - len(outcomes),
        "evaluations": sum(model.n_evaluations for model in cell.neurons) / max(len(outcomes), 1),
        **printed.beside(cell, baseline),
    }
