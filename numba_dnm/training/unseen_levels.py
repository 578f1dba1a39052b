"""Where an unseen level goes on its column's mean-target inputs.

The overall mean is the natural place, but no training row need lie near it, and a steep synapse may
count it among the high levels or the low ones. So it moves to where the neuron gives its average.
"""

from dataclasses import replace

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs import splits
from numba_dnm.inputs.encodings import Lookups
from numba_dnm.inputs.levels import UNSEEN
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.options import Options
from numba_dnm.training.loop import run_membranes

_N_ROWS, _MOST_ROWS, _N_TRIED, _N_ZOOMS = 32, 512, 7, 4
_CLOSE_ENOUGH = 0.08  # of the membranes' standard deviation


def with_average_unseen(problem: Problem, neuron: SparseParameters, options: Options) -> Problem:
    """The problem, with features under which this neuron takes an unseen level for the average."""
    features, means = problem.features, problem.features.encodings[-1]
    if problem.statistics is None or not isinstance(means, Lookups):
        return problem
    index = np.random.default_rng(0).permutation(splits.sample(problem.rows.index, _MOST_ROWS))
    inputs, first = problem.rows.inputs[index], features.n_inputs - len(means)
    enough = _CLOSE_ENOUGH * np.linalg.norm(run_membranes(options, neuron, inputs).std(axis=0))
    cells = [UNSEEN if index in features.levels else np.nan for index in range(len(features.names))]
    unknown = np.empty((1, features.n_inputs), inputs.dtype)
    features.encode_block(np.array([cells], float), unknown, 1)
    values, few = unknown[0].copy(), inputs[:_N_ROWS]

    def mean_membranes(own: Array, tried: Array) -> Array:
        """Of the few rows, for each (n_rows or 1, len(own)) set of values on a column's inputs."""
        rows = np.tile(few, (len(tried), 1, 1))
        rows[:, :, own] = tried
        membranes = run_membranes(options, neuron, rows.reshape(-1, rows.shape[2]))
        return np.asarray(membranes.reshape(len(tried), len(few), -1).mean(axis=1))

    for column in np.unique(means.columns):
        own = np.flatnonzero(features.input_columns == column)
        seen = inputs[: len(inputs) // len(few) * len(few), own].reshape(-1, len(few), len(own))
        average = mean_membranes(own, seen).mean(axis=0)
        miss = np.linalg.norm(mean_membranes(own, values[None, None, own]) - average)
        for input in own[own >= first]:
            reach = np.ptp(problem.input_spans[[0, -1], input]) / 2
            for zoom in range(_N_ZOOMS):
                if miss <= enough:
                    break
                tried = np.tile(values, (_N_TRIED, 1))
                tried[:, input] += np.linspace(-reach, reach, _N_TRIED) / (_N_TRIED // 2) ** zoom
                misses = np.linalg.norm(mean_membranes(own, tried[:, None, own]) - average, axis=1)
                values, miss = tried[misses.argmin()], misses.min()
    return _moved(problem, means, values[first:].astype(float), unknown[0, first:])


def _moved(problem: Problem, means: Lookups, new: Array, old: Array) -> Problem:
    """A missing value goes along, where training had none."""
    features, eval_rows = problem.features, problem.eval_rows
    is_learned = np.isin(means.columns, list(features.had_missing))
    means = replace(means, if_unseen=new, if_missing=np.where(is_learned, means.if_missing, new))
    if eval_rows is not None:
        inputs = eval_rows.inputs.copy()
        np.copyto(inputs[:, -len(new) :], new, "same_kind", where=inputs[:, -len(new) :] == old)
        eval_rows = eval_rows._replace(inputs=inputs)
    features = replace(features, encodings=(*features.encodings[:-1], means))
    return replace(problem, features=features, eval_rows=eval_rows)
