"""Whether to merge duplicate rows, decided by validation.

Row-wise folds reward a model for memorising duplicates. That helps on new rows that equal a
training row, and may harm on the others. Merged rows give the reverse. Fast fits measure both
effects, and the rows are merged only if the harm is significant and outweighs the help.

A target that can be predicted only for rows seen before is evidence that rows will recur.
"""

import numpy as np
from numpy.random import Generator

from numba_dnm._util.types import Array
from numba_dnm.inputs import copies, splits
from numba_dnm.inputs.problem import Data, Problem, build_problem, merge_duplicates
from numba_dnm.losses import loss_for
from numba_dnm.options import Options, resolve
from numba_dnm.training.defaults import can_validate
from numba_dnm.training.loop import Steps
from numba_dnm.training.probes import MAX_PROBE_ROWS, fit_probe

FOLD_COUNT = 4
MAX_DISTINCT_ROWS = 1500  # few enough that a fast fit can memorise, as a full one does on more
ROW_HOLDOUT_FRACTION = 0.15  # of each fold's training rows, to be scored as repeats
MIN_STANDARD_ERRORS = 1.0  # by which merging must win
NO_SKILL_ODDS_RATIO = 100.0  # multiplies the odds of repeats if unseen rows are unpredictable
_PROBE_OPTIONS = ("loss", "quantile", "class_weight", "dtype", "device", "n_jobs", "random_state")


def resolve_duplicates(problem: Problem, options: Options, rng: Generator) -> Steps[Problem]:
    """Return `problem`, or its form with duplicates merged if that validates better."""
    if (candidate := problem.merge_candidate) is None:
        return problem
    inherited = {name: getattr(options, name) for name in _PROBE_OPTIONS}
    probe_options = resolve(inherited | {"effort": "fast"})
    codes, losses, is_repeat, weights = yield from _cross_validate(problem, probe_options, rng)
    unmerged_losses, merged_losses, prior_losses = losses.T

    def compute_lower_bound(differences: Array) -> float:
        mean, standard_error = _average_by_code(
            differences[~is_repeat], weights[~is_repeat], codes[~is_repeat]
        )
        return mean - MIN_STANDARD_ERRORS * standard_error

    gains = merged_losses - unmerged_losses
    benefit, _ = _average_by_code(gains[is_repeat], weights[is_repeat], codes[is_repeat])
    has_skill = compute_lower_bound(prior_losses - merged_losses) > 0
    odds_ratio = NO_SKILL_ODDS_RATIO if candidate.may_be_entities and not has_skill else 1
    probability = candidate.repeat_probability
    if (1 - probability) * compute_lower_bound(-gains) > odds_ratio * probability * benefit:
        return candidate.build()
    return problem


def _average_by_code(values: Array, weights: Array, codes: Array) -> tuple[float, float]:
    """Return the weighted mean, and its standard error with equal `codes` as one cluster."""
    if not len(values):
        return 0.0, 0.0
    fractions = weights / weights.sum()
    mean = float(np.sum(fractions * values))
    return mean, float(np.linalg.norm(np.bincount(codes, fractions * (values - mean))))


def _cross_validate(
    problem: Problem, options: Options, rng: Generator
) -> Steps[tuple[Array, Array, Array, Array]]:
    """Score fits on unmerged and merged rows, on the same validation rows.

    Returns, for each validation row: its distinct row's code; its losses under the unmerged fit,
    the merged fit and the prior; whether an equal row was trained on; and its weight.
    """
    assert problem.data is not None
    codes = np.unique(copies.hash_rows(problem.data.table), return_inverse=True)[1]
    sampled_codes = splits.sample(np.arange(codes.max() + 1), MAX_DISTINCT_ROWS)
    rows = splits.sample(np.flatnonzero(np.isin(codes, sampled_codes)), MAX_PROBE_ROWS)
    data, codes = problem.data.take(rows), codes[rows]
    code_folds = rng.permutation(codes.max() + 1) % FOLD_COUNT
    results = []
    for fold in range(FOLD_COUNT):
        is_held_out = (code_folds[codes] == fold) | (rng.random(len(rows)) < ROW_HOLDOUT_FRACTION)
        training, held_out = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        unmerged = data.take(training)
        losses = np.empty((len(held_out), 3))
        for index, training_data in enumerate((unmerged, merge_duplicates(unmerged), None)):
            losses[:, index] = yield from _compute_losses(
                problem, training_data, rows[held_out], options, rng
            )
        is_repeat = np.isin(codes[held_out], codes[training])
        results.append((codes[held_out], losses, is_repeat, problem.rows.weight[rows[held_out]]))
    codes, losses, is_repeat, weights = map(np.concatenate, zip(*results, strict=True))
    return codes, losses, is_repeat, weights


def _compute_losses(
    problem: Problem, training_data: Data | None, rows: Array, options: Options, rng: Generator
) -> Steps[Array]:
    """Return the loss on each of `rows`, of a fast fit to `training_data`, or else of the prior."""
    assert problem.data is not None
    outputs = problem.loss.link(np.tile(problem.prior, (len(rows), 1)))
    try:
        probe_problem = None if training_data is None else build_problem(training_data, options)
    except ValueError:  # a Poisson target of zeros, or no usable column, in this sample
        probe_problem = None
    if probe_problem is not None and can_validate(probe_problem):
        model = yield from fit_probe(probe_problem, options, rng)
        table = model.features.read(problem.data.table.take(rows))
        membranes = model.membranes(table, "cpu", options.n_jobs)
        if problem.target.classes is None:  # each fit standardises the target differently
            outputs = problem.target.for_kernels(model.target.outputs(membranes))
        else:
            outputs = problem.loss.link(membranes)
    # The Brier score is bounded, so that a few confident errors do not decide.
    loss = (
        loss_for(problem.target.n_classes, "squared") if problem.target.n_classes else problem.loss
    )
    return loss.value(outputs.reshape(len(rows), -1), problem.rows.target[rows])
