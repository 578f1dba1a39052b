"""Training by the user's own optimizer, such as a metaheuristic that needs no gradient."""

import warnings

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from numba_dnm import initializers
from numba_dnm._util.errors import InputWarning, Option
from numba_dnm._util.types import Array
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels.state import Parameters, Rows
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.options import Options
from numba_dnm.training import bare
from numba_dnm.training.assemble import model_of_run
from numba_dnm.training.dense_run import Run
from numba_dnm.training.revive import revive_if_silent

_BLOCK_CELLS = 1 << 22  # dendrite outputs held at once
_SAME_COST = 1e-7  # relative; float32 resolves no less


def _warn_if_flat(n_candidates: int, lowest: float, highest: float) -> None:
    if highest - lowest <= _SAME_COST * highest:
        warnings.warn(
            InputWarning(
                f"all {n_candidates} candidates cost the same, so the optimizer has nothing to "
                "go by. A product of many synapses is silent for most weights: draw the population "
                "near the w and theta that your optimizer was given, with ",
                Option("revive", True),
                " or ",
                Option("init", "open"),
            ),
            stacklevel=3,
        )


class Objective:
    """`objective(w, theta)`: the training loss of one neuron, or of each in a population.

    `w` and `theta` have the shape (n_dendrites, n_inputs), which gives a float, or (n_neurons,
    n_dendrites, n_inputs), which gives an array of shape (n_neurons,). Under the weighted soma both
    have n_outputs more columns, so that one optimizer serves any neuron: those of `w` are the
    soma's weights, and the means of those of `theta` its biases.

    Attributes
    ----------
    n_evaluations : int
        The candidates scored so far, so that an optimizer can keep a budget.
    """

    def __init__(self, problem: Problem, options: Options) -> None:
        self.n_evaluations = 0
        self._problem, self._options = problem, options
        self._highest, self._saw_population = 0.0, False
        self.counts: list[int] = []  # `n_evaluations` after each call
        # For the best candidate so far, after each call: its loss and score on each set of rows.
        self.records: list[list[Array]] = []

    def __call__(self, w: ArrayLike, theta: ArrayLike) -> Array | float:
        losses, scores = self._evaluate(self._problem.rows, w, theta)
        self.n_evaluations += losses.size
        self.counts.append(self.n_evaluations)
        self._highest = max(self._highest, losses.max())
        if losses.size > 1 and not self._saw_population:  # later ones agree as they converge
            self._saw_population = True
            _warn_if_flat(losses.size, losses.min(), losses.max())
        best = np.unravel_index(losses.argmin(), losses.shape)
        if self.records and not losses[best] < self.records[-1][0]:
            self.records.append(self.records[-1])
        else:
            self.records.append([losses[best], scores[best]])
            if (eval_rows := self._problem.eval_rows) is not None:
                self.records[-1] += self._evaluate(
                    eval_rows, *(np.asarray(a)[best] for a in (w, theta))
                )
        return losses if losses.ndim else float(losses)

    def review(self) -> None:
        """At the end, for an optimizer that scored its candidates one at a time."""
        if self.n_evaluations > 1 and not self._saw_population:
            _warn_if_flat(self.n_evaluations, float(self.records[-1][0]), self._highest)

    def _evaluate(self, rows: Rows, w: ArrayLike, theta: ArrayLike) -> tuple[Array, Array]:
        if self._options.soma == "weighted":
            outputs = self._weighted_outputs(rows.inputs, np.asarray(w), np.asarray(theta))
        else:
            names = ("k", "k_s", "theta_s", "dtype", "device", "n_jobs")
            keywords = {name: getattr(self._options, name) for name in names}
            outputs = bare.forward(rows.inputs, w, theta, **keywords).astype(float)[..., None]
        cutoff = self._problem.target.threshold
        return self._problem.loss.evaluate(outputs, rows.target, rows.weight, cutoff)

    def _weighted_outputs(self, inputs: Array, w: Array, theta: Array) -> Array:
        n_inputs = inputs.shape[1]
        shape = self._options.n_dendrites, n_inputs + self._problem.target.n_outputs
        if w.shape != theta.shape or w.shape[-2:] != shape or not np.isfinite([w, theta]).all():
            raise ValueError(
                f"w and theta must be finite and have the shape {shape} that they were given in, "
                f"or a leading axis for a population, but they have {w.shape} and {theta.shape}"
            )
        step = max(1, _BLOCK_CELLS // (len(inputs) * shape[0]))
        if w.ndim == 3 and len(w) > step:
            blocks = (slice(start, start + step) for start in range(0, len(w), step))
            return np.concatenate([self._weighted_outputs(inputs, w[b], theta[b]) for b in blocks])
        w, theta, weights, bias = _split_soma(w, theta, n_inputs)
        outputs = bare.dendrites(inputs, w, theta, self._options)
        return self._problem.loss.link(outputs @ weights.mT + bias[..., None, :])


def _join_soma(neuron: Parameters) -> tuple[Array, Array]:
    """`w` and `theta` with a weighted soma in further columns, as `Objective` describes."""
    biases = np.tile(neuron.soma_bias, (len(neuron.w), 1))
    return np.hstack([neuron.w, neuron.soma_weights.T]), np.hstack([neuron.theta, biases])


def _split_soma(w: Array, theta: Array, n_inputs: int) -> Parameters:
    """The reverse of `_join_soma`, also for a population."""
    weights, biases = w[..., n_inputs:].astype(float), theta[..., n_inputs:]
    return Parameters(w[..., :n_inputs], theta[..., :n_inputs], weights.mT, biases.mean(axis=-2))


def optimize(problem: Problem, options: Options, rng: Generator) -> FittedNeuron:
    """Call `options.optimizer(objective, w, theta, rng)`, from a revived start if need be."""
    run = Run(problem, options.replace(epochs=0), rng)
    if options.revive and revive_if_silent(run.state):
        run.revived_at.append(0)
    objective = Objective(problem, options)
    is_weighted = options.soma == "weighted"
    w, theta = _join_soma(run.parameters) if is_weighted else run.parameters[:2]
    found = options.optimizer(objective, w.astype(float), theta.astype(float), rng)
    objective.review()
    pair = initializers.checked_synapses(found, w.shape, "optimizer")
    run.parameters.assign(
        _split_soma(*pair, problem.n_inputs) if is_weighted else (*pair, *run.parameters[2:])
    )
    model = model_of_run(problem, options, run)
    names = ("loss", "score", "eval_loss", "eval_score")
    model.history |= dict(zip(names, np.array(objective.records, float).T, strict=False))
    model.history["evaluations"] = np.array(objective.counts, float)
    model.n_evaluations = objective.n_evaluations
    return model
