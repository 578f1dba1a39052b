"""What each of the user's columns adds to a neuron's sum, and the importances that follow.

The reference is the training rows with their columns drawn independently of each other. A dendrite
is a product over the columns, so each factor's mean over those rows is all that must be kept.
"""

from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs import splits
from numba_dnm.inputs.tables import Table
from numba_dnm.kernels.cpu.shapley import Factors, factor_means, shapley_values
from numba_dnm.kernels.neurons import Neurons
from numba_dnm.kernels.state import Rows
from numba_dnm.models.neuron import FittedNeuron

_BLOCK_CELLS = 1 << 22
# What a fit spends on its reference and its importances: synapse steps, and bounds on the rows.
_REFERENCE_WORK, _IMPORTANCE_WORK = 10_000_000, 4_000_000
_FEWEST_FAST_ROWS, _FEWEST_ROWS, _MOST_ROWS = 1024, 4096, 16_384
_PAPER_ROWS = 512, 128  # at most, for the reference and for the importances
_IMPORTANCE_NODES, _IMPORTANCE_OUTPUTS = 4, 16


class _Explainer(NamedTuple):
    factors: Factors  # their columns are indices in `used`
    used: Array  # the columns that some synapse reads
    weights: Array  # (n_dendrites, n_outputs), with the constant synapses folded in

    @classmethod
    def of(cls, neuron: Neurons, input_columns: Array) -> "_Explainer":
        factors = Factors.of(neuron, input_columns)
        is_used = np.bincount(factors.columns) > 0
        factors = factors._replace(columns=(is_used.cumsum() - 1)[factors.columns])
        weights = (neuron.soma_weights / neuron.resistance.astype(float)).T
        return cls(factors, np.flatnonzero(is_used), weights)

    def mean_sums(self, means: Array) -> Array:
        """The soma's weighted sums at the reference, without the bias."""
        firsts, outputs = self.factors.firsts, np.ones(len(self.weights))
        np.multiply.at(outputs, np.arange(len(outputs)).repeat(np.diff(firsts)), means)
        return np.asarray((outputs[:, None] * self.weights).sum(axis=0))


def summarise(model: FittedNeuron, rows: Rows) -> tuple[Array, Array]:
    """A new model's reference and its columns' importances, from its training rows.

    An importance is a column's share of the mean absolute contributions, on a sample of the rows.
    """
    explainer = _Explainer.of(model.neuron, model.features.input_columns)
    factors, used, weights = explainer

    fewest = _FEWEST_FAST_ROWS if model.options.effort == "fast" else _FEWEST_ROWS

    def sample(work: int, most: int) -> tuple[Array, Array]:
        size = min(max(work // (len(factors.inputs) + 1), fewest), most)
        index = splits.sample(rows.index, size)
        return rows.inputs.take(index, axis=0), rows.weight[index]

    most = min(_MOST_ROWS, _BLOCK_CELLS // rows.inputs.shape[1] + 32)
    is_paper = model.options.preset == "paper"  # whose whole fit may take a millisecond
    most = min(most, _PAPER_ROWS[0]) if is_paper else most
    means = factor_means(factors, *sample(_REFERENCE_WORK, most))
    if model.target.n_classes > 2:  # what moves all classes alike moves no probability
        weights = weights - weights.mean(axis=1, keepdims=True)
        weights = weights[:, splits.sample(np.arange(weights.shape[1]), _IMPORTANCE_OUTPUTS)]
    most = min(most, _PAPER_ROWS[1]) if is_paper else most
    inputs, row_weights = sample(_IMPORTANCE_WORK, max(32, most // weights.shape[1]))
    n_jobs = model.options.n_jobs
    values = shapley_values(factors, means, weights, inputs, len(used), n_jobs, _IMPORTANCE_NODES)
    sizes = np.zeros(len(model.features.names))
    sizes[used] = np.einsum("r,rco->c", row_weights, np.abs(values))
    return means, sizes / (sizes.sum() or 1.0)


def contributions(
    model: FittedNeuron, table: Table, reference: Table | None, n_jobs: int | None
) -> tuple[Array, Array]:
    """The values, (n_rows, n_columns, n_outputs), and their base, in `decision_units`."""
    (features, neuron), dtype = model.narrowed, model.neuron.slopes.dtype
    explainer = _Explainer.of(neuron, features.input_columns)
    factors, used, weights = explainer
    if reference is not None:
        if not len(reference):
            raise ValueError("the reference has no rows")
        inputs = features.transform(reference, dtype, n_jobs)
        means = factor_means(factors, inputs, np.ones(len(inputs)))
    elif model.reference is not None and len(model.reference) == len(factors.columns):
        means = model.reference
    else:
        raise ValueError(
            "this model keeps no reference, as it is from an earlier release or its parameters "
            "were replaced: fit it again, or pass its training rows to contributions as reference"
        )
    offset, unit = model.target.decision_units
    n_outputs, unit = weights.shape[1], unit * neuron.k_s
    values = np.zeros((len(table), len(features.names), n_outputs))
    step = max(1, _BLOCK_CELLS // (256 * len(used) + 1))  # outputs at a time, in bounded memory
    width = max(features.n_inputs, len(used) * min(step, n_outputs))
    for rows, block in table.blocks(width, features.needed):
        inputs = np.empty((len(block), features.n_inputs), dtype)
        features.encode_block(block, inputs, n_jobs)
        for some in (slice(first, first + step) for first in range(0, n_outputs, step)):
            own = shapley_values(factors, means, weights[:, some], inputs, len(used), n_jobs)
            values[rows, used, some] = own
    values *= unit
    return values, offset + unit * (explainer.mean_sums(means) + neuron.soma_bias)
