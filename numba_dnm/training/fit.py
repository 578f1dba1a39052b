"""Fitting one model, or many at once."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np

from numba_dnm._util.errors import InputWarning, Message, Option
from numba_dnm._util.types import Array, TableLike
from numba_dnm.inputs.problem import Data, Problem, prepare
from numba_dnm.kernels import devices
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.options import Options
from numba_dnm.training import loop
from numba_dnm.training.loop import BaseRun, Callback, DivergenceError, Progress
from numba_dnm.training.placement import placed
from numba_dnm.training.recipes import recipe


def fit_data(
    data: Data,
    options: Options,
    held_out: tuple[TableLike, Array] | None = None,
    callback: Callback | None = None,
    base: FittedNeuron | None = None,
) -> FittedNeuron:
    """`fit`, once the data is read and the options are resolved. `base` is as for `recipe`."""
    problem = prepare(data, options, held_out, base.features if base else None)
    notes: list[str] = []
    (model,) = fit_many([(problem, options)], callback, base, notes.append)
    for note in notes:
        warnings.warn(InputWarning(note), stacklevel=3)
    if isinstance(model, DivergenceError):
        raise model
    if model.silent and model.options.epochs and model.options.soma == "threshold":
        warnings.warn(InputWarning("the neuron learned nothing: ", why_silent(model)), stacklevel=3)
    return model


def why_silent(model: FittedNeuron) -> Message:
    """The cause of a silent neuron, and what may help."""
    advice = Message(Option("revive", True))
    if model.options.revive:
        advice = Message(Option("optimizer", "adam"), ", a lower learning rate")
    return Message(
        f"every dendrite is silent. A product of {model.w.shape[1]} synapses gives at most "
        f"{model.activity.max():.0e} on average, so the gradient vanishes. Try ",
        advice,
        " or ",
        Option("init", "open"),
    )


@devices.one_job()
@np.errstate(under="ignore")  # whatever the caller has set: faint dendrites are normal
def fit_many(
    jobs: Sequence[tuple[Problem, Options]],
    callback: Callback | None = None,
    base: FittedNeuron | None = None,
    report_note: Callable[[str], object] | None = None,
) -> list[FittedNeuron | DivergenceError]:
    """A model for each job, the same as `fit` would give, with all cores or the GPU kept full.

    The recipes go through their stages together. One that diverges does not stop the others.
    """
    recipes = [
        recipe(problem, placed(problem, options), base, report_note) for problem, options in jobs
    ]
    results: dict[int, FittedNeuron | DivergenceError] = {}
    reached = 0.0

    def report(progress: Progress) -> None:
        nonlocal reached
        reached = max(reached, progress.fraction)
        if callback is not None:
            callback(progress._replace(fraction=reached))

    while len(results) < len(recipes):
        batches: dict[tuple[str, str], list[BaseRun]] = {}
        for number, steps in enumerate(recipes):
            try:
                for run in [] if number in results else next(steps):
                    batches.setdefault((run.options.dtype, run.options.device), []).append(run)
            except StopIteration as end:
                results[number] = end.value
            except DivergenceError as error:
                results[number] = error
        for runs in batches.values():
            loop.train(runs, callback and report)
    return [results[number] for number in range(len(recipes))]
