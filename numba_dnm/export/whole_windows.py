"""Extra fixed-point resolution for the steep synapses of skewed columns.

Many rows of a skewed column have nearly the same input, and the model separates them with
synapses that are too steep for a 16-bit input. Each of those gets a window as its input: the same
ramp, clipped to a narrow interval around the threshold, and magnified.
"""

from dataclasses import replace

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.export.neuron import ExportedNeuron
from numba_dnm.export.whole_columns import SKEW_MAGNIFICATION, WholeColumns
from numba_dnm.inputs.encodings import Ramps

# Of an exponent, over the largest input. A steeper synapse saturates within 1/55 of that input, so
# it fits a window whose centre is within 1/32 and whose half-width is 1/16.
_MAX_EXPONENT_CHANGE = 600


def add_input_windows(neuron: ExportedNeuron, columns: WholeColumns) -> ExportedNeuron:
    """Return an equivalent neuron whose steep synapses on skewed columns read windows."""
    if not neuron.inputs or neuron.is_unscaled:
        return neuron
    exporter, bound = neuron.inputs[0], float(np.abs(neuron.bounds).max())
    if type(ramps := exporter.encoding) is not Ramps:
        return neuron
    skewed_inputs = np.flatnonzero([columns.slots[column].is_skewed for column in ramps.columns])
    is_steep = np.abs(neuron.slopes) * bound > _MAX_EXPONENT_CHANGE
    moved = np.flatnonzero(is_steep & np.isin(neuron.sources, skewed_inputs))
    if not len(moved):
        return neuron
    half_width = bound / SKEW_MAGNIFICATION
    centres = half_width * np.rint(-neuron.offsets[moved] / neuron.slopes[moved] / half_width)
    keys, window_indices = np.unique(
        np.column_stack([neuron.sources[moved], centres]), axis=0, return_inverse=True
    )
    windows = _build_windows(ramps, keys[:, 0].astype(np.int64), keys[:, 1], bound, columns)
    sources, slopes, offsets = neuron.sources.copy(), neuron.slopes.copy(), neuron.offsets.copy()
    sources[moved] = neuron.n_inputs + window_indices
    offsets[moved] += slopes[moved] * centres
    slopes[moved] /= SKEW_MAGNIFICATION
    return replace(
        neuron,
        inputs=[*neuron.inputs, type(exporter)(windows, exporter.n_columns)],
        bounds=np.hstack([neuron.bounds, windows.bounds().clip(-bound, bound)]),
        sources=sources,
        slopes=slopes,
        offsets=offsets,
    )


def _build_windows(
    ramps: Ramps, inputs: Array, centres: Array, bound: float, columns: WholeColumns
) -> Ramps:
    """Return the ramps `clip(SKEW_MAGNIFICATION * (input - centre), -bound, bound)`."""
    all_knots, all_heights = [], []
    for index, centre in zip(inputs, centres, strict=True):
        knots = ramps.knots[:, index]
        heights = SKEW_MAGNIFICATION * (ramps.heights[:, index] - centre)
        step = 10.0 ** -columns.slots[ramps.columns[index]].power
        # The integers on both sides of each corner make the ramp exact at every integer.
        corners = np.append(
            knots[np.abs(heights) < bound], np.interp([-bound, bound], heights, knots)
        )
        window_knots = step * np.unique([np.floor(corners / step), np.ceil(corners / step)])
        all_knots.append(window_knots)
        all_heights.append(np.interp(window_knots, knots, heights).clip(-bound, bound))
    knots, heights = _stack_padded(all_knots), _stack_padded(all_heights)
    widths = np.diff(knots, axis=0)
    slopes = np.diff(heights, axis=0) / np.where(widths > 0, widths, np.inf)
    if_missing = (SKEW_MAGNIFICATION * (ramps.if_missing[inputs] - centres)).clip(-bound, bound)
    return Ramps(ramps.columns[inputs], if_missing, heights[0], knots, slopes)


def _stack_padded(arrays: list[Array]) -> Array:
    length = max(map(len, arrays))
    return np.column_stack([np.pad(array, (0, length - len(array)), "edge") for array in arrays])
