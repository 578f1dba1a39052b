"""`to_rules`: prune the neuron, harden its synapses, refine the rules and round their weights."""

import math
from dataclasses import replace

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array, ColumnLike, TableLike
from numba_dnm.inputs.targets import Target
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.models.rule_set import Rule, narrowed
from numba_dnm.options import Spec, check
from numba_dnm.rules import evidence
from numba_dnm.rules.cuts import Cuts, Test
from numba_dnm.rules.distillation import distillation_set
from numba_dnm.rules.draft import RIDGE, Draft
from numba_dnm.rules.pruning import prune
from numba_dnm.rules.result import Rules
from numba_dnm.rules.search import Search
from numba_dnm.rules.wording import finished

DEFAULT_BUDGET = 32
BUDGET = Spec("conditions in all the rules together", int, interval="[1, 256]")
_LEAST_INPUTS = 64
_PRUNED_SHARE = 0.6  # of the budget; the search on hard rules spends the rest
_WEIGHT_PRICE = 0.3  # the loss that a weight must save, where a rule has one for each class
_MOST_POINTS = 1 << 15


@np.errstate(under="ignore")  # whatever the caller has set: faint synapses are normal
def to_rules(
    model: FittedNeuron,
    X: TableLike,
    y: ColumnLike,
    max_conditions: int = DEFAULT_BUDGET,
    *,
    eval_set: tuple[TableLike, ColumnLike] | None = None,
    sample_weight: ColumnLike = None,
    random_state: int | np.random.Generator = 0,
) -> Rules:
    """`Model.to_rules`, which describes the arguments."""
    if not BUDGET.allows(max_conditions):
        raise InputError(
            Option("max_conditions"), f" must be {BUDGET.values}, not {max_conditions!r}"
        )
    if model.target.columns is not None:
        raise ValueError("rules predict one column: fit a model for each of the target's")
    rng = np.random.default_rng(check("random_state", random_state))
    data, held_out = evidence.read_rows(model, X, y, eval_set)
    weights = model.target.row_weights(data.truth, sample_weight, model.options.class_weight)
    n_inputs = max(_LEAST_INPUTS, max_conditions)
    examples = distillation_set(model, replace(data, sample_weight=weights), n_inputs, rng)
    if not len(examples.chosen):
        raise ValueError("all the rows are alike, so no rule can tell them apart")
    n_real = len(examples.table)
    cuts = Cuts(model.features, examples.table, examples.inputs[:n_real], examples.chosen)
    bins = cuts.bins(examples.inputs[n_real:])
    dendrites = prune(model, examples, math.ceil(_PRUNED_SHARE * max_conditions), rng)
    hardened = [
        tuple(
            Test(i, cuts.nearest(i, edge), above)
            for i, edge, above in synapses
            if np.isfinite(cuts.lengths[i]).any()
        )
        for synapses in dendrites
    ]
    draft = Draft(
        examples.objective, bins, [rule for rule in hardened if rule], examples.directions
    )
    search = Search(draft, bins, cuts.lengths)
    search.run(max_conditions)
    draft = search.plain_truth(search.simplest(n_real), n_real)
    _settle_weights(draft)
    conditions = [
        finished(map(cuts.condition, rule), model.features, data.table) for rule in draft.rules[1:]
    ]
    return evidence.measured(
        _rounded(model, examples.target, draft, conditions), model, data, held_out
    )


def _settle_weights(draft: Draft) -> None:
    """Fit to the end. With many classes, leave each rule only the weights that matter."""
    draft.merge_twins()
    draft.refit()
    if len(draft.weights) == 1:
        draft.keep_monotone()
        return
    for _ in range(8):  # a ridge that grows as a weight shrinks acts as a price on having it
        draft.weights -= np.sort(draft.weights, axis=0)[len(draft.weights) // 2]
        draft.refit(RIDGE / 2 + 2 * _WEIGHT_PRICE / (draft.weights**2 + 1e-3))
    is_small = np.abs(draft.weights) < np.minimum(0.2, np.abs(draft.weights).max(axis=0))
    for _ in range(3):
        draft.refit(np.where(is_small, 1e6, RIDGE))


def _rounded(model: FittedNeuron, target: Target, draft: Draft, conditions: list[Rule]) -> Rules:
    """The weights to a tenth of log-odds, or to three digits for amounts; strongest rule first."""
    weight = draft.objective.weight
    all_weights = draft.weights.astype(float) * target.scale
    weights, bias = all_weights[:, 1:], all_weights[:, 0] + target.centre
    largest = np.abs(weights).max(initial=0) or target.scale or 1.0
    exponent = math.floor(math.log10(largest)) - 2
    step = 1
    if target.n_classes:
        exponent, step = -2, 10
    points = step * np.rint(weights / (step * 10.0**exponent)).astype(np.int64)
    coverage = draft.fires[1:] @ weight / weight.sum()
    bias = bias / 10.0**exponent + (weights / 10.0**exponent - points) @ coverage
    strength = np.abs(points).sum(axis=0) * np.sqrt(np.abs(coverage * (1 - coverage)))
    order = [p for p in np.argsort(-strength, kind="stable").tolist() if points[:, p].any()]
    kept = [conditions[index] for index in order]
    target, bias_points = _rounded_bias(target, bias, exponent)
    features = narrowed(model.features, kept)
    return Rules(features, target, kept, points[:, order], bias_points, exponent)


def _rounded_bias(target: Target, bias: Array, exponent: int) -> tuple[Target, Array]:
    """`bias` is in points. One too large for them stays in the target, as its centre."""
    target = replace(target, centre=0.0, scale=1.0)
    if target.n_classes == 2:  # half way between the weights' steps, so that no row is a tie
        bias = np.floor(bias / 10) * 10 + 5
    elif target.n_classes:
        bias = bias - bias.min()
    elif abs(bias[0]) >= _MOST_POINTS:
        target, bias = replace(target, centre=float(f"{round(bias[0])}e{exponent}")), 0 * bias
    return target, np.rint(bias).astype(np.int64)
