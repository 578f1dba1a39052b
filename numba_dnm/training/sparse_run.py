"""A sparse neuron in training: a number of Adam steps on its thresholds, steepnesses and soma."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from numba_dnm.kernels import state
from numba_dnm.kernels.equations import EPSILON
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import FitState, Rows, Settings
from numba_dnm.losses import Loss
from numba_dnm.options import Options
from numba_dnm.training.loop import BaseRun


class Schedule(NamedTuple):
    """How a `SparseRun` trains. The rates fall along a cosine; `Settings` explains the rest."""

    n_steps: int
    batch_size: int
    steepness_rate: float  # of ln |w|; without `by_threshold`, of w
    threshold_rate: float  # of θ/w; without `by_threshold`, of θ
    soma_rate: float
    by_threshold: bool = True
    warmup: int = 0
    noise: float = 0.0
    dendrite_noise: float = 0.0
    l2: float = 0.0
    steepness_decay: float = 0.0  # per unit of step size, like the next
    soma_decay: float = 0.0


class SparseRun(BaseRun):
    """`train` takes it like any run, and then `parameters` holds the result.

    `rows.index` must be in random order. Of the `options`, only k, beta_2, device, dtype and
    n_jobs count. Every batch is whole, so each epoch leaves out a few rows, and others next time.
    """

    def __init__(
        self,
        start: SparseParameters,
        rows: Rows,
        loss: Loss,
        schedule: Schedule,
        options: Options,
        rng: Generator,
    ) -> None:
        n_outputs, n_dendrites = start.soma_weights.shape
        settings = Settings(
            n_dendrites=n_dendrites,
            n_outputs=n_outputs,
            batch_size=min(schedule.batch_size, len(rows.index)),
            epochs=0,
            n_steps=schedule.n_steps,
            loss=loss.code,
            cutoff=loss.kernel_cutoff(0.5),
            cosine=True,
            shuffle=True,
            drop_last=True,
            seed=int(rng.integers(1 << 31)),
            k=options.k,
            learning_rate=1.0,
            beta_2=options.beta_2,
            epsilon=options.epsilon or EPSILON,
            by_threshold=schedule.by_threshold,
            warmup=schedule.warmup,
            noise=schedule.noise,
            dendrite_noise=schedule.dendrite_noise,
            l2=schedule.l2,
        )
        super().__init__(FitState(rows, settings, wiring=start.wiring), options)
        values, soma_rate = self.state.view(state.VALUE), schedule.soma_rate
        values.assign((start.w, start.theta, start.soma_weights, start.soma_bias))
        self.parameters = SparseParameters(*start.wiring, *values)  # live: the kernels write here
        rates = (
            schedule.steepness_rate,
            schedule.threshold_rate,
            soma_rate,
            soma_rate,
        )
        self.state.view(state.RATE).assign(rates)
        self.state.view(state.DECAY).assign((schedule.steepness_decay, 0, schedule.soma_decay, 0))

    def review(self) -> None:
        self.diverged = not np.isfinite(self.state.planes[state.VALUE]).all()
