"""From finished runs to one `Model`."""

import functools
from collections.abc import Sequence

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs import splits
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels import state
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Rows
from numba_dnm.models.contributions import summarise
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.options import Options
from numba_dnm.training import monotone
from numba_dnm.training.dense_run import Run
from numba_dnm.training.intercepts import fit_intercepts
from numba_dnm.training.loop import BaseRun, run_dendrites, run_membranes
from numba_dnm.training.revive import mean_outputs

_ACTIVITY_CELLS = 1 << 17
# Importances are a large part of a small fit's time, and most runs, folds and trials never read
# them. A model of up to this many input cells keeps its rows, and computes them on demand.
_MAX_RETAINED_CELLS = 1 << 14


def build_model(
    problem: Problem,
    options: Options,
    runs: Sequence[BaseRun],
    neuron: SparseParameters,
    eval_scores: Sequence[tuple[Array, Array]] = (),
) -> FittedNeuron:
    """A model of a `neuron` that was made of several `runs`, whose history it takes.

    `eval_scores` are from `evaluate_neuron`, for each epoch. The last becomes the neuron's own.
    """
    if not neuron.soma_weights.size:  # Eq. 3 needs a term
        neuron = neuron._replace(
            starts=np.zeros(2, np.int64), soma_weights=np.zeros((len(neuron.soma_bias), 1))
        )
    neuron = SparseParameters(*neuron.wiring, *(part.astype(options.dtype) for part in neuron[2:]))
    neuron = neuron._replace(soma_bias=fit_intercepts(problem, options, neuron))
    width = neuron.soma_weights.shape[1] + problem.n_inputs
    rows = splits.sample(problem.rows.index, _ACTIVITY_CELLS // width + 64)
    outputs = run_dendrites(options, neuron, problem.rows.inputs[rows])
    model = _model(problem, options, runs, neuron, outputs.mean(axis=0, dtype=float))
    if eval_scores:
        columns = np.transpose([*eval_scores[:-1], evaluate_neuron(problem, options, neuron)])
        model.history |= dict(zip(("eval_loss", "eval_score"), columns, strict=True))
    return model


def model_of_run(problem: Problem, options: Options, run: Run) -> FittedNeuron:
    """The kernels' tally is of the last epoch trained, which may not be the one that was kept."""
    is_current = run.state.step and not run.options.early_stopping
    activity = run.state.activity if is_current else mean_outputs(run.state)
    neuron = SparseParameters.from_dense(run.parameters.copy())
    return _model(problem, options, [run], neuron, activity)


def _model(
    problem: Problem,
    options: Options,
    runs: Sequence[BaseRun],
    neuron: SparseParameters,
    activity: Array,
) -> FittedNeuron:
    used = options.replace(
        n_dendrites=len(activity),
        device=runs[0].device,
        monotone=monotone.by_name(problem.features, options),
    )
    model = FittedNeuron(
        problem.features,
        problem.target,
        neuron,
        Options(**used.described()),
        _history(problem, runs),
        sorted({epoch for run in runs for epoch in run.revived_at}),
        activity,
        np.zeros(len(problem.features.names)),
    )
    if problem.rows.inputs.size <= _MAX_RETAINED_CELLS:
        model.defer_summary(functools.partial(summarise, rows=problem.rows))
    else:
        model.reference, model.feature_importances_ = summarise(model, problem.rows)
    return model


def _history(problem: Problem, runs: Sequence[BaseRun]) -> dict[str, Array]:
    """The mean over the members. A regression's score is R², and its loss that of a unit target."""
    table = np.sum([run.history for run in runs], axis=0) / len(runs)

    def columns(prefix: str, rows: Rows, loss: int, hits: int) -> dict[str, Array]:
        target, weight = rows.target[rows.index], rows.weight[rows.index]
        scores = problem.loss.score(table[:, loss], table[:, hits], target, weight)
        return {f"{prefix}loss": table[:, loss].copy(), f"{prefix}score": scores.copy()}

    history = columns("", problem.rows, state.LOSS, state.SCORE)
    if (eval_rows := runs[0].state.eval_rows) is not None:
        history |= columns("eval_", eval_rows, state.EVAL_LOSS, state.EVAL_SCORE)
    return history


def evaluate_neuron(
    problem: Problem, options: Options, neuron: SparseParameters
) -> tuple[Array, Array]:
    """A merged neuron's loss and score on the evaluation rows."""
    assert problem.eval_rows is not None
    inputs, target, weight, _ = problem.eval_rows
    membranes = run_membranes(options, neuron, inputs)
    outputs = problem.loss.link(membranes)
    if problem.target.classes is None:  # as predicted, which may be never below zero
        outputs = problem.target.for_kernels(problem.target.outputs(membranes)).reshape(
            outputs.shape
        )
    return problem.loss.evaluate(outputs, target, weight, problem.target.threshold)
