"""A dense neuron in training: its start, reviving and early stopping."""

import math

import numpy as np
from numpy.random import Generator

from numba_dnm import initializers
from numba_dnm._util.types import Array
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels import state
from numba_dnm.kernels.equations import EPSILON
from numba_dnm.kernels.state import FitState, Parameters, Rows, Settings
from numba_dnm.options import Options
from numba_dnm.training.loop import BaseRun
from numba_dnm.training.revive import PERIOD, revive_if_silent

_SOMA_RATE = 0.15  # of the synapses' learning rate
_SOMA_SPREAD = 0.1
_DIVERGED_LOSS, _DIVERGED_RATIO = 100, 14  # guessing among 1,000 classes has a loss of 7


def threshold_soma(n_dendrites: int, theta_s: float) -> tuple[Array, Array]:
    """Eq. 3 as soma weights and a bias."""
    return np.ones((1, n_dendrites)), np.array([-theta_s])


def initial_parameters(problem: Problem, options: Options, rng: Generator) -> Parameters:
    """The synapses of `options.init`; a weighted soma starts near the classes' shares."""
    rows, shape = problem.rows, (options.n_dendrites, problem.n_inputs)
    if isinstance(options.init, str):
        synapses = initializers.INITIALIZERS[options.init](shape, options.b, options.k, rng)
    else:
        pair = options.init
        if callable(pair):
            pair = pair(rows.inputs.copy(), rows.target.copy(), options.n_dendrites, rng)
        synapses = initializers.checked_synapses(pair, shape, "init")
    if options.soma == "threshold":
        return Parameters(*synapses, *threshold_soma(options.n_dendrites, options.theta_s))
    n_outputs = problem.target.n_outputs
    if isinstance(options.init, tuple) and not options.epochs:
        # Eq. 3's plain sum; with many classes, the dendrites are dealt out to them in turn.
        weights = np.eye(n_outputs)[:, np.arange(options.n_dendrites) % n_outputs]
    else:
        weights = rng.normal(0, _SOMA_SPREAD, (n_outputs, options.n_dendrites))
    return Parameters(*synapses, weights, problem.prior)


class Run(BaseRun):
    """A dense neuron in training, with options in which nothing is left to follow from the data.

    `start` is a warm start, soma included. `frozen` marks the synapses that keep their w and θ, and
    `constant` those that keep only their w. `l1_by_input` refines `options.l1`. `rows` stand
    in for the problem's, and `is_shuffled` says that their order is random already. `eval_rows` are
    scored after each epoch.
    """

    def __init__(
        self,
        problem: Problem,
        options: Options,
        rng: Generator,
        *,
        start: Parameters | None = None,
        frozen: Array | None = None,
        constant: Array | None = None,
        l1_by_input: Array | None = None,
        rows: Rows | None = None,
        is_shuffled: bool = False,
        eval_rows: Rows | None = None,
    ) -> None:
        self._problem, self._is_warm = problem, start is not None
        self.n_epochs = options.epochs  # fewer once it has stopped early
        self._best: tuple[int, Parameters] | None = None
        start = initial_parameters(problem, options, rng) if start is None else start
        rows = rows or problem.rows
        index = rows.index
        batch_size = min(options.batch_size, len(index))
        shuffle = options.shuffle and batch_size < len(index)
        settings = Settings(
            n_dendrites=len(start.w),
            n_outputs=len(start.soma_bias),
            batch_size=batch_size,
            epochs=options.epochs,
            loss=problem.loss.code,
            adam=options.optimizer == "adam",
            cosine=options.schedule == "cosine",
            shuffle=shuffle,
            seed=int(rng.integers(1 << 31)),
            k=options.k,
            k_s=options.k_s or 1.0,
            learning_rate=options.learning_rate,
            beta_2=options.beta_2,
            epsilon=options.epsilon or EPSILON,
            noise=options.noise,
            cutoff=problem.loss.kernel_cutoff(problem.target.threshold),
        )
        index = rng.permutation(index) if shuffle and not is_shuffled else index
        fit = FitState(rows._replace(index=index), settings, eval_rows)
        super().__init__(fit, options)
        self.parameters = fit.view(state.VALUE)  # live: the kernels write here
        self.parameters.assign(start)
        free = 1.0 if frozen is None else ~frozen
        soma_rate = _SOMA_RATE * (options.soma == "weighted")
        fit.view(state.RATE).assign((free, free, soma_rate, soma_rate))
        if constant is not None:
            fit.view(state.RATE).w[constant] = 0
        if options.l1:
            fit.view(state.L1).w[...] = options.l1 if l1_by_input is None else l1_by_input
        if options.weight_decay:
            fit.view(state.DECAY).assign((options.weight_decay, 0, options.weight_decay, 0))

    @property
    def history(self) -> Array:
        return self.state.history[: self.n_epochs]

    @property
    def last_step(self) -> int:
        return self.n_epochs * self.state.n_batches

    def next_stop(self) -> int:
        epoch, stretch = self.state.epoch, self.n_epochs
        if self.options.early_stopping:
            stretch = 1
        elif self.options.revive:
            stretch = PERIOD - epoch % PERIOD
        return max(self.state.step, min(epoch + stretch, self.n_epochs) * self.state.n_batches)

    def review(self) -> None:
        fit, options = self.state, self.options
        if epoch := fit.epoch:
            loss = fit.history[epoch - 1, state.LOSS]
            if not math.isfinite(loss) or (self.finished and self._ended_badly(loss)):
                self.diverged, self.n_epochs = True, epoch
                return
            if options.early_stopping:
                self._keep_best(epoch)
        is_due = options.revive and not self.finished and epoch % PERIOD == 0
        if is_due and (epoch or not self._is_warm) and revive_if_silent(fit):
            self.revived_at.append(epoch)

    def _ended_badly(self, loss: float) -> bool:
        fit = self.state
        if not np.isfinite(fit.planes[state.VALUE]).all():
            return True
        if loss <= _DIVERGED_LOSS:
            return False
        # Uneven weights shrink the target's scale, which makes the light rows' targets large.
        own, target = self._problem.loss, fit.rows.target
        guesses = own.link(
            np.broadcast_to(self._problem.prior, (len(target), fit.settings.n_outputs))
        )
        return bool(loss > _DIVERGED_RATIO * own.value(guesses, target).mean())

    def _keep_best(self, epoch: int) -> None:
        losses = self.state.history[:, state.EVAL_LOSS]
        if self._best is None or losses[epoch - 1] < losses[self._best[0] - 1]:
            self._best = epoch, self.parameters.copy()
        best_epoch, best = self._best
        if self.finished or epoch - best_epoch >= self.options.patience:
            self.n_epochs = best_epoch
            self.parameters.assign(best)
