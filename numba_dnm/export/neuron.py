"""A model with only the parts that vary, and bounds on what rounding can do to it."""

import math
from dataclasses import dataclass

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.export.columns import ExportedColumn, describe_columns
from numba_dnm.export.encodings import Exporter, exporters
from numba_dnm.export.precision import FLOAT_BLUR, FLOAT_LARGEST, FLOAT_STEP
from numba_dnm.inputs.encoding_base import Encoding
from numba_dnm.models.neuron import FittedNeuron

TOLERANCE = 1e-4  # of a probability, or of the target's standard deviation
_NEGLIGIBLE = 1e-7  # all the dropped dendrites together add less than this to a membrane


@dataclass(frozen=True)
class ExportedNeuron:
    """membranes = bias + Σ weights[dendrite] / Π (1 + exp(slope·inputs[source] + offset))."""

    inputs: list[Exporter[Encoding]]  # only those that some synapse reads
    bounds: Array  # (2, n_inputs): the lowest and the highest value of each
    lengths: Array  # each dendrite's number of synapses, which follow in that order
    sources: Array
    slopes: Array
    offsets: Array
    weights: Array  # (n_dendrites, n_outputs)
    bias: Array
    leverage: Array  # how far an output can move for each unit of a dendrite's

    @property
    def n_inputs(self) -> int:
        return int(self.bounds.shape[1])

    @property
    def is_unscaled(self) -> bool:
        return bool(np.isinf(self.bounds).any())

    @property
    def size(self) -> str:
        return f"{len(self.lengths)} dendrites with {len(self.slopes)} synapses"

    @property
    def largest_exponent(self) -> float:
        """No synapse's exponent is further from 0, whatever the row."""
        reach = np.abs(self.bounds).max(axis=0)
        return float((np.abs(self.slopes) * reach[self.sources] + np.abs(self.offsets)).max())

    def worst_error(self, slope_errors: Array, offset_errors: Array) -> float:
        """The most that these changes to a scaled neuron's synapses can move an output.

        If no exponent moves by more than e, a dendrite d moves by e·d·Σ(1 - s) ≤ -e·d·ln d at most,
        which is never above e / 2.718.
        """
        ends = self.bounds[:, self.sources]
        errors = np.abs(slope_errors * ends + offset_errors).max(axis=0)
        starts = self.lengths.cumsum() - self.lengths
        return float(self.leverage @ np.maximum.reduceat(errors, starts)) / math.e

    @property
    def readings(self) -> set[int]:
        return {index for each in self.inputs for index in each.readings.tolist()}

    def too_fine_for_float(self) -> int | None:
        """The column that suffers most, if a float is too coarse for any."""
        if not self.inputs:
            return None
        moves = np.concatenate([each.float_errors() for each in self.inputs])
        # On an unscaled input, a synapse turns where slope·x is -offset; d·(1 - s) is at most 1/4.
        turns = np.where(np.abs(self.slopes) < FLOAT_LARGEST, np.abs(self.offsets), np.inf)
        pull = np.repeat(self.leverage, self.lengths) / 4
        errors = np.bincount(self.sources, pull * turns * FLOAT_STEP, self.n_inputs)
        excess = moves / FLOAT_BLUR + np.where(np.isinf(self.bounds[1]), errors / TOLERANCE, 0)
        columns = np.concatenate([each.encoding.columns for each in self.inputs])
        return int(columns[excess.argmax()]) if excess.max() > 1 else None


def describe_neuron(model: FittedNeuron) -> tuple[ExportedNeuron, list[ExportedColumn]]:
    """Constant synapses go into their dendrite's weight, and constant dendrites into the bias."""
    features, packed = model.features, model.neuron
    ranges = np.hstack([encoding.bounds() for encoding in features.encodings])
    sources, n_dendrites = packed.columns, len(packed.starts) - 1
    owners = np.repeat(np.arange(n_dendrites), np.diff(packed.starts))
    slopes, offsets = (part.astype(float) * math.log(2) for part in (packed.slopes, packed.offsets))

    varies = (ranges[0] < ranges[1])[sources] & (slopes != 0)
    most_open = np.where(slopes > 0, ranges[0, sources], ranges[1, sources])
    least_loss = np.logaddexp(0, offsets + slopes * np.where(slopes != 0, most_open, 0))  # -ln s
    weights = packed.k_s * packed.soma_weights.T.astype(float) / packed.resistance.T
    weights *= np.exp(-np.bincount(owners, least_loss * ~varies, n_dendrites))[:, None]
    ceilings = np.exp(-np.bincount(owners, least_loss * varies, n_dendrites))
    lengths = np.bincount(owners[varies], minlength=n_dendrites)
    bias = packed.k_s * packed.soma_bias.astype(float) + weights[lengths == 0].sum(axis=0)
    alive = (lengths > 0) & (ceilings * np.abs(weights).max(axis=1) > _NEGLIGIBLE / n_dendrites)
    kept, weights = varies & alive[owners], weights[alive]

    is_used = np.bincount(sources[kept], minlength=model.features.n_inputs) > 0
    inputs = exporters(features.take(is_used))
    columns = describe_columns(features, {i for each in inputs for i in each.readings.tolist()})
    leverage = np.ptp(weights, axis=1) if weights.shape[1] > 1 else np.abs(weights[:, 0])
    neuron = ExportedNeuron(
        inputs=inputs,
        bounds=ranges[:, is_used],
        lengths=lengths[alive],
        sources=(is_used.cumsum() - 1)[sources[kept]],
        slopes=slopes[kept],
        offsets=offsets[kept],
        weights=weights,
        bias=bias,
        leverage=leverage / 4 if model.target.n_classes else leverage,
    )
    return neuron, columns
