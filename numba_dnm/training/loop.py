"""The loop round the kernels: runs train together, and are reviewed between stretches of steps."""

import math
from collections.abc import Callable, Sequence
from collections.abc import Generator as Coroutine
from typing import NamedTuple

import numpy as np

from numba_dnm._util.errors import Message, Option
from numba_dnm._util.types import Array
from numba_dnm.kernels import cpu, devices, state
from numba_dnm.kernels.neurons import Neurons
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import FitState, Parameters
from numba_dnm.options import Options


class DivergenceError(ValueError):
    """Training left the range of useful numbers."""


class Progress(NamedTuple):
    """What a callback is told. Where several fits train together, the last two are the first's.

    Attributes
    ----------
    fraction : float
        Of the whole job, from 0 to 1.
    epoch : int
        How many are finished.
    loss : float
        In the last finished epoch; NaN before it.
    """

    fraction: float
    epoch: int
    loss: float


Callback = Callable[[Progress], object]


def part(
    callback: Callback | None, number: float, count: float, size: float = 1
) -> Callback | None:
    """A callback for `size` of a job's `count` equal pieces, after the first `number`."""
    if callback is None:
        return None
    return lambda progress: callback(
        progress._replace(fraction=(number + size * progress.fraction) / count)
    )


class BaseRun:
    """What `train` needs of a fit."""

    def __init__(self, fit: FitState, options: Options) -> None:
        self.state, self.options = fit, options
        self.device = "cpu"
        self.span = (0.0, 1.0)  # the part of the whole job that this run's training stands for
        self.pause_step = math.inf  # `train` returns there, and can take the run up again
        self.diverged = False
        self.revived_at: list[int] = []

    @property
    def history(self) -> Array:
        return self.state.history

    @property
    def is_waiting(self) -> bool:
        return self.finished or self.state.step >= self.pause_step

    @property
    def last_step(self) -> int:
        return self.state.last_step

    @property
    def finished(self) -> bool:
        return self.state.step >= self.last_step

    def next_stop(self) -> int:
        """The step at which Python next has something to do."""
        return self.last_step

    def review(self) -> None:
        """Do what is due before the first step or after a stretch."""

    def check(self) -> None:
        """Raise if the run diverged."""
        if self.diverged:
            epoch = -(-self.last_step // self.state.n_batches)
            raise DivergenceError(
                Message(
                    f"training diverged by epoch {epoch} with ",
                    Option("learning_rate", self.options.learning_rate),
                    ": lower the learning rate, or scale the inputs",
                )
            )


def run_membranes(
    options: Options, parameters: Parameters | SparseParameters, inputs: Array
) -> Array:
    """A weighted soma's membranes, float64 (rows, outputs)."""
    if isinstance(parameters, SparseParameters):
        neuron = parameters.pack(options.k, 1, inputs.dtype)
    else:
        neuron = Neurons.pack(parameters, options.k, 1, inputs.dtype, sparse=True)
    work = len(inputs) * len(neuron.columns)
    device = devices.choose_device(devices.for_scoring(options.device), work)
    membranes = devices.backend(device).run_neurons(neuron, inputs, state.IDENTITY, options.n_jobs)
    return np.array(membranes[0], float)


def run_dendrites(options: Options, neuron: SparseParameters, inputs: Array) -> Array:
    """Eq. 2, (rows, dendrites), for a few rows."""
    packed = neuron.pack(options.k, 1, inputs.dtype)
    return np.asarray(cpu.run_neurons(packed, inputs, state.DENDRITES, options.n_jobs)[0])


type Steps[Result] = Coroutine[Sequence[BaseRun], None, Result]  # see `recipes.py`


def trained(runs: Sequence[BaseRun], span: tuple[float, float]) -> Steps[None]:
    """In a recipe, have the runs trained. `span` is their part of the whole job."""
    for run in runs:
        run.span = span
    yield runs
    for run in runs:
        run.check()


def train(runs: Sequence[BaseRun], callback: Callback | None = None) -> None:
    """Train runs together to their end. They share the first one's dtype, device and n_jobs."""
    runs = [run for run in runs if not run.is_waiting]
    if not runs:
        return
    work = [run.state.step_work * run.last_step for run in runs]
    step_work = sum(run.state.step_work for run in runs)
    device = devices.choose_device(runs[0].options.device, sum(work), step_work)
    for run in runs:
        run.review()

    def tick() -> None:
        if callback is not None:
            fraction = float(np.average([_fraction(run) for run in runs], weights=work))
            first = runs[0].state
            loss = first.history[first.epoch - 1, state.LOSS] if first.epoch else math.nan
            callback(Progress(fraction, first.epoch, float(loss)))

    batch: state.Batch = devices.backend(device).make_batch(
        [run.state for run in runs], runs[0].options.n_jobs
    )
    # Unless a run stops short of its end, only reviving looks at the parameters on the way.
    lazy = not any(run.options.early_stopping or run.pause_step < run.last_step for run in runs)
    while going := [run for run in runs if not run.is_waiting]:
        batch.advance([int(min(run.next_stop(), run.pause_step)) for run in runs], tick, lazy)
        for run in going:
            run.device = batch.device
            run.review()
    if any(run.options.early_stopping for run in runs):
        tick()


def _fraction(run: BaseRun) -> float:
    done = 1 if run.finished else run.state.step / run.last_step
    return run.span[0] * (1 - done) + run.span[1] * done
