"""Fast fits that compare two forms of the training data on validation rows."""

from numpy.random import Generator

from numba_dnm.inputs.problem import Problem
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.options import Options
from numba_dnm.training.ensemble import fit_ensemble
from numba_dnm.training.loop import Steps, trained

MAX_PROBE_ROWS = 6000


def fit_probe(problem: Problem, options: Options, rng: Generator) -> Steps[FittedNeuron]:
    """Run `fit_ensemble` without advancing the progress bar."""
    steps = fit_ensemble(problem, options, rng)
    try:
        while True:
            yield from trained(next(steps), (0, 0))
    except StopIteration as end:
        model: FittedNeuron = end.value
    return model
