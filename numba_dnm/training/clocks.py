"""Time proxies: inputs that only rise or fall with the time, and whether later rows gain from them.

A date fits whatever changed while the training rows were collected. If that was a trend or a level
shift, the latest level is a good forecast. If it was the season, every later row looks like the
last ones.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from numba_dnm._util.types import Array
from numba_dnm.inputs import splits
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels.state import Rows
from numba_dnm.options import Options
from numba_dnm.training.defaults import is_ensemble
from numba_dnm.training.level_shifts import count_shifted_rows, find_time_proxies
from numba_dnm.training.loop import Steps, run_membranes
from numba_dnm.training.probes import MAX_PROBE_ROWS, fit_probe

HOLDOUT_FRACTIONS = (0.5, 0.3, 0.15)
MAX_LOSS_RATIO = 0.95  # with the proxies over without; fast fits differ this much by chance
_REASON = "it only tells the time, and later rows gained nothing from it"


def _select_inputs(problem: Problem, kept: Array) -> Problem:
    def narrow(rows: Rows) -> Rows:
        return rows._replace(inputs=np.ascontiguousarray(rows.inputs[:, kept]))

    eval_rows = problem.eval_rows and narrow(problem.eval_rows)
    features = problem.features.take(kept)
    unused = sorted({*problem.features.needed} - {*features.needed})
    reasons = {features.names[column]: _REASON for column in unused}
    features = replace(features, left_out=features.left_out | reasons)
    return replace(problem, features=features, rows=narrow(problem.rows), eval_rows=eval_rows)


def _predict_from_earlier_rows(
    problem: Problem, earlier: Array, options: Options, seed: int
) -> Steps[Array]:
    """Return the outputs for all rows of a fast fit on the rows `earlier`."""
    assert problem.times is not None
    rng = np.random.default_rng(seed)
    inputs, target, weight, _ = problem.rows_for(earlier, rng)
    earlier = splits.sample(earlier, MAX_PROBE_ROWS)
    rows = Rows.whole(inputs[earlier], target[earlier], weight[earlier] / weight[earlier].mean())
    part = Problem(problem.features, problem.target, rows, times=problem.times[earlier])
    if not is_ensemble(part, options):
        return problem.loss.link(np.tile(part.prior, (len(inputs), 1)))
    model = yield from fit_probe(part, options, rng)
    clipped = inputs.clip(rows.inputs.min(axis=0), rows.inputs.max(axis=0))  # as in prediction
    return problem.loss.link(run_membranes(options, model.synapses, clipped))


def drop_time_proxy_features(problem: Problem, options: Options, rng: Generator) -> Steps[Problem]:
    """Return `problem` without its time proxies, if fast fits show that nothing is lost.

    That takes two results: later rows gain nothing from the proxies, and without them the latest
    rows, which no validation fit can train on, show no level shift.
    """
    if problem.times is None or options.preset != "tabular" or callable(options.init):
        return problem
    is_proxy = find_time_proxies(problem, problem.times)
    if is_proxy.all() or not is_proxy.any():
        return problem
    reduced = _select_inputs(problem, ~is_proxy)
    probe_options = options.replace(effort="fast", max_synapses=None)
    _, target, weight, _ = problem.rows
    log_ratio = 0.0
    for fraction in HOLDOUT_FRACTIONS:
        earlier, later = splits.holdout(problem.n_rows, fraction, rng, None, times=problem.times)
        seed = int(rng.integers(1 << 31))
        for sign, candidate in ((1, problem), (-1, reduced)):
            outputs = yield from _predict_from_earlier_rows(candidate, earlier, probe_options, seed)
            losses = problem.loss.value(outputs[later], target[later])
            log_ratio += sign * np.log(max(np.average(losses, weights=weight[later]), 1e-12))
    is_useful = np.exp(log_ratio / len(HOLDOUT_FRACTIONS)) < MAX_LOSS_RATIO
    # The last `outputs` are those of `reduced`, trained on the most rows.
    return problem if is_useful or count_shifted_rows(problem, outputs) else reduced
