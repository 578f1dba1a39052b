"""Which runs make a model.

A recipe is a generator. It yields runs, gets control back when they are trained, and returns the
model, so that the runs of many models can go to the kernels together.
"""

from collections.abc import Callable

import numpy as np

from numba_dnm.inputs import splits
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Rows
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.options import Options
from numba_dnm.training import custom_optimizers
from numba_dnm.training.assemble import build_model, model_of_run
from numba_dnm.training.clocks import drop_time_proxy_features
from numba_dnm.training.continuing import go_on
from numba_dnm.training.defaults import is_ensemble, settle
from numba_dnm.training.dense_run import Run
from numba_dnm.training.distilling import Distiller
from numba_dnm.training.duplicates import resolve_duplicates
from numba_dnm.training.ensemble import fit_ensemble
from numba_dnm.training.intercepts import fit_intercepts
from numba_dnm.training.loop import Steps, run_membranes, trained
from numba_dnm.training.rewiring import without_constants
from numba_dnm.training.spreads import fit_spread


def recipe(
    problem: Problem,
    options: Options,
    base: FittedNeuron | None = None,
    report: Callable[[str], object] | None = None,
) -> Steps[FittedNeuron]:
    """`base` is a model to continue from. `report` gets each change to the rows and weights."""
    rng = np.random.default_rng(options.random_state)
    problem = yield from resolve_duplicates(problem, options, rng.spawn(1)[0])
    if report is not None and problem.data is not None:
        for note in problem.data.notes:
            report(note)
    if base is not None:
        return (yield from go_on(problem, base, options, rng))
    if is_ensemble(problem, options):
        problem = yield from drop_time_proxy_features(problem, options, rng)
        return (yield from fit_ensemble(problem, options, rng))
    options = settle(problem, options)
    if callable(options.optimizer):
        return custom_optimizers.optimize(problem, options, rng)
    rows, eval_rows = problem.rows, problem.eval_rows
    if options.early_stopping and eval_rows is None:
        n_rows, share = problem.n_rows, options.validation_fraction
        kept, held = splits.holdout(
            n_rows, share, rng, problem.strata, problem.groups, problem.times
        )
        rows = problem.rows_for(kept, rng)
        eval_rows = rows._replace(index=held)
    run = Run(problem, options, rng, rows=rows, eval_rows=eval_rows)
    yield from trained([run], (0, 1))
    if options.monotone or np.count_nonzero(run.parameters.w) > (options.max_synapses or np.inf):
        teacher = without_constants(SparseParameters.from_dense(run.parameters), options.k)
        student = yield from Distiller(problem, teacher, options, rng).smallest(0, must=True)
        model = build_model(problem, options, [run], student)
    else:
        run.parameters.soma_bias[:] = fit_intercepts(problem, options, run.parameters)
        model = model_of_run(problem, options, run)
    if options.early_stopping and problem.target.classes is None and eval_rows is not None:
        held_out = Rows.whole(*(part[eval_rows.index] for part in eval_rows[:3]))
        membranes = model.k_s * run_membranes(options, model.synapses, held_out.inputs)
        model.spread = yield from fit_spread(problem, model, held_out, membranes, rng)
    return model
