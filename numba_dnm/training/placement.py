"""Which device trains a model: decided once, from that fit's own size.

What trains beside it plays no part, so a seed gives the same model alone, in a batch or on Dask.
"""

from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels import devices
from numba_dnm.options import Options
from numba_dnm.training.defaults import is_ensemble, plan_ensemble, settle

_SPARSE_WORK = 4  # synapse steps for a sparse dendrite, its soma weight included


def _dense_work(problem: Problem, options: Options) -> tuple[float, float]:
    row_work = options.n_dendrites * problem.n_inputs
    batch_size = min(options.batch_size or problem.n_rows, problem.n_rows)
    return row_work * problem.n_rows * options.epochs, row_work * batch_size


def estimate_work(problem: Problem, options: Options) -> tuple[float, float]:
    """Roughly the synapse steps of a whole fit, and those of its largest step."""
    if not is_ensemble(problem, options):
        return _dense_work(
            problem, options if options.preset == "paper" else settle(problem, options)
        )
    plan, work, step_work = plan_ensemble(problem, options), 0.0, 0.0
    if plan.dense:
        work, step_work = _dense_work(problem, plan.dense.options)
        work *= len(plan.dense.strengths) + 1
    if sparse := plan.sparse:
        per_dendrite = _SPARSE_WORK * sparse.n_members
        in_rounds = sum(sparse.sizes) * sparse.round_steps * sparse.batch_size
        at_last = sparse.sizes[-1] * sparse.last_epochs[0] * problem.n_rows
        work += per_dendrite * (in_rounds + at_last)
        step_work += per_dendrite * sparse.sizes[-1] * sparse.batch_size
    return work, step_work


def placed(problem: Problem, options: Options) -> Options:
    """The options with a device that holds for every run of the fit."""
    if options.device != "auto" or callable(options.optimizer):
        return options
    return options.replace(device=devices.choose_device("auto", *estimate_work(problem, options)))
