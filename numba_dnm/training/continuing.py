"""Going on from a model with new rows: `fit(X, y, init=model)`.

The model's own dendrites stay as they are, and new ones learn what it gets wrong. Held-out rows say
how much of that to add, which may be nothing.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import Generator

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array
from numba_dnm.inputs import splits
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Rows
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.options import Options, resolve
from numba_dnm.training import monotone, rewiring
from numba_dnm.training.assemble import build_model, model_of_run
from numba_dnm.training.defaults import (
    EFFORTS,
    N_FOLDS,
    can_validate,
    count_folds,
    plan_sparse,
    settle,
)
from numba_dnm.training.dense_run import Run
from numba_dnm.training.distilling import Distiller
from numba_dnm.training.ensemble import grow, train_last
from numba_dnm.training.loop import BaseRun, Steps, run_membranes, trained
from numba_dnm.training.members import Folds
from numba_dnm.training.sparse_members import SparseMembers
from numba_dnm.training.spreads import fit_spread

# These say what the model is, so they come from it and cannot change.
_STRUCTURE = (
    "preset",
    "task",
    "soma",
    "loss",
    "quantile",
    "scaling",
    "k",
    "k_s",
    "theta_s",
    "dtype",
)
_REFUSED = ("n_dendrites", "categorical", "positive", "threshold", "early_stopping")
_FIRST_SIZES = (3, 9)
_SHARES = (0.25, 0.5, 0.75, 1.0)
_SURE = 1.0  # standard errors by which the held-out loss must fall


def options_after(model: FittedNeuron, given: Mapping[str, object]) -> Options:
    """The user's options, over those that make the model what it is."""
    chosen = {name: value for name, value in given.items() if value is not None and name != "init"}
    own = {name: getattr(model.options, name) for name in (*_STRUCTURE, "monotone")}
    own["loss"] = (
        None if model.options.soma == "threshold" and model.classes is None else own["loss"]
    )
    for name, value in chosen.items():
        if name == "monotone":
            value = monotone.by_name(model.features, resolve({name: value}))
        if (name in _REFUSED and value) or callable(value) or own.get(name, value) != value:
            raise InputError(
                Option(name), " comes from the model that is given as ", Option("init")
            )
    return resolve({"class_weight": model.options.class_weight} | own | chosen)


class Additions(SparseMembers):
    """Sparse members that each start as the `base` neuron, and leave its dendrites alone."""

    tolerance = 1.0

    def __init__(
        self, folds: Folds, options: Options, base: SparseParameters, rng: Generator
    ) -> None:
        plan = plan_sparse(folds.problem, options, EFFORTS[options.effort or "normal"])
        # A change is often simple. Noise on the base's dendrites would only hide it.
        plan = plan._replace(
            sizes=(*_FIRST_SIZES, *(size for size in plan.sizes if size > 2 * _FIRST_SIZES[-1])),
            dendrite_noise=0.0,
        )
        super().__init__(folds, options, plan, rng, base)
        self.base = base
        self.base_membranes = self.membranes = folds.held_out_membranes(self._kept, options)
        self.measure_error()

    def start_last_runs(self) -> Sequence[BaseRun]:
        n_batches = self.problem.n_rows // self.plan.batch_size
        return self._start(self._kept[: self.plan.n_members], self.plan.last_epochs[0] * n_batches)

    def merged(self, share: float) -> SparseParameters:
        """The base, and a share of the mean of what the members have added to it."""
        parts = [self.base]
        for neuron in self.neurons() if share else ():
            is_new = np.arange(len(neuron.starts) - 1) >= self.n_fixed
            new = rewiring.with_dendrites(neuron, is_new)
            parts.append(new._replace(soma_bias=new.soma_bias - self.base.soma_bias))
        return rewiring.added(parts, [1, *[share / self.plan.n_members] * (len(parts) - 1)])


def _sure_gain(problem: Problem, rows: Rows, before: Array, after: Array) -> float:
    """By how much the loss on held-out `rows` surely falls, from some membranes to others."""
    loss, weight = problem.loss, rows.weight / rows.weight.sum()
    falls = loss.value(loss.link(before), rows.target) - loss.value(loss.link(after), rows.target)
    mean = float(weight @ falls)
    return mean - _SURE * math.sqrt(np.square(weight) @ np.square(falls - mean))


def _add_dendrites(
    problem: Problem, model: FittedNeuron, options: Options, rng: Generator
) -> Steps[FittedNeuron]:
    n_folds = min(N_FOLDS, count_folds(problem))
    folds = Folds(problem, n_folds, n_folds, rng)
    members = Additions(folds, options, rewiring.without_constants(model.synapses, model.k), rng)
    yield from grow([members])
    before, lift = members.base_membranes, members.membranes - members.base_membranes
    gains = {s: _sure_gain(problem, folds.held_out, before, before + s * lift) for s in _SHARES}
    share = max(gains, key=gains.__getitem__) * (max(gains.values()) > 0)
    folds.release()
    runs = members.start_last_runs()
    scores = yield from train_last(problem, runs, options, lambda: members.merged(share))
    neuron = members.merged(share)
    if options.max_synapses and len(neuron.w) > options.max_synapses:
        neuron = yield from Distiller(problem, neuron, options, rng).smallest(tolerance=0)
    options = settle(problem, options.fill(**members.chosen_options))
    result = build_model(problem, options, runs, neuron, scores)
    if problem.target.classes is None:
        result.spread = yield from fit_spread(
            problem, result, folds.held_out, before + share * lift, rng
        )
    return result


def _train_on(
    problem: Problem, model: FittedNeuron, options: Options, rng: Generator
) -> Steps[FittedNeuron]:
    """The threshold soma has no weights for new dendrites, so its synapses train on."""
    options = settle(problem, options.replace(early_stopping=True, revive=False))
    share = 1 / N_FOLDS
    kept, held = splits.holdout(
        problem.n_rows, share, rng, problem.strata, problem.groups, problem.times
    )
    rows, start = problem.rows, model.synapses.dense(problem.n_inputs, model.k)
    training, validating = rows._replace(index=kept), rows._replace(index=held)
    run = Run(problem, options, rng, start=start, rows=training, eval_rows=validating)
    yield from trained([run], (0, 1))
    held_out = Rows.whole(rows.inputs[held], rows.target[held], rows.weight[held])
    before, after = (
        model.k_s * run_membranes(options, neuron, held_out.inputs)
        for neuron in (start, run.parameters)
    )
    if _sure_gain(problem, held_out, before, after) <= 0:
        run.parameters.assign(start)
    return model_of_run(problem, options, run)


def go_on(
    problem: Problem, model: FittedNeuron, options: Options, rng: Generator
) -> Steps[FittedNeuron]:
    """A recipe, for a problem that has the model's features and target."""
    if not can_validate(problem):
        raise InputError(
            Option("init"),
            " with a model needs at least 8 new rows, of more than one group or time",
        )
    if options.epochs == 0:
        raise InputError(Option("init"), " with a model needs ", Option("epochs"), " above 0")
    step = _train_on if options.soma == "threshold" else _add_dendrites
    return (yield from step(problem, model, options, rng))
