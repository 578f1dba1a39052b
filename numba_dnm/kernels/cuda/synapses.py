"""The phases of a tile that run through the synapses, in dense and in sparse fits.

A dense fit keeps each synapse's line in the workspace. A sparse one computes it where it is needed,
which leaves the workspace to the rows; its `wiring` holds the arrays of `layout.Slots` end to end.
"""

from typing import Any

from numba import cuda

from numba_dnm.kernels import equations as eq
from numba_dnm.kernels.cuda.compiling import helper
from numba_dnm.kernels.cuda.indexing import Pointer, at, count, split
from numba_dnm.kernels.cuda.layout import QUAD
from numba_dnm.kernels.cuda.tiles import n_quads, x_at, x_strides
from numba_dnm.kernels.equations import Real


@helper
def _line_at(work: Pointer, j: int, i: int, fit: Any, on_chip: bool) -> Pointer:
    """A dense synapse's slope; its offset lies `fit.offsets_at` further on."""
    by_dendrite, by_input = (fit.input_pitch, 1) if on_chip else (1, fit.n_dendrites)
    return at(work, j * by_dendrite + i * by_input)


@helper
def load_lines(work: Pointer, values: Pointer, fit: Any, on_chip: bool) -> None:
    """values (parameters) -> each dense synapse's line."""
    n_inputs = fit.n_inputs
    for synapse in count(cuda.threadIdx.x, fit.n_synapses, cuda.blockDim.x):
        j, i = split(synapse, n_inputs)
        line = _line_at(work, j, i, fit, on_chip)
        line[0], line[fit.offsets_at] = eq.synapse_line(
            values[synapse], values[fit.theta_start + synapse], fit.k
        )


@helper
def _synapse(
    work: Pointer, neuron: Any, j: int, s: int, fit: Any, on_chip: bool, sparse: bool
) -> tuple[int, Real, Real]:
    """The slot, slope and offset of synapse s: counted over all if sparse, else in dendrite j."""
    if sparse:
        values, wiring = neuron
        slope, offset = eq.synapse_line(values[s], values[fit.theta_start + s], fit.k)
        return wiring[fit.n_slots + fit.n_dendrites + 1 + s], slope, offset
    line = _line_at(work, j, s, fit, on_chip)
    return s, line[0], line[fit.offsets_at]


@helper
def forward(work: Pointer, neuron: Any, n_rows: int, fit: Any, on_chip: bool, sparse: bool) -> None:
    """Eqs. 1-2, with a thread to a dendrite and a quad: x (slots, rows) -> d (dendrites, rows).

    `neuron` is the values and the wiring.
    """
    n_dendrites, by_row = fit.n_dendrites, x_strides(fit, on_chip)[1]
    starts = at(neuron[1], fit.n_slots)
    for item in count(cuda.threadIdx.x, n_quads(n_rows) * n_dendrites, cuda.blockDim.x):
        quad, j = split(item, n_dendrites)
        first = second = third = fourth = type(fit.k)(1)
        for s in count(starts[j] if sparse else 0, starts[j + 1] if sparse else fit.n_inputs, 1):
            slot, slope, offset = _synapse(work, neuron, j, s, fit, on_chip, sparse)
            x = x_at(work, slot, quad * QUAD, fit, on_chip)
            first = eq.join_synapse(first, eq.synapse_odds(x[0], slope, offset))
            second = eq.join_synapse(second, eq.synapse_odds(x[by_row], slope, offset))
            third = eq.join_synapse(third, eq.synapse_odds(x[2 * by_row], slope, offset))
            fourth = eq.join_synapse(fourth, eq.synapse_odds(x[3 * by_row], slope, offset))
        d = at(work, fit.d_at + j * fit.row_pitch + quad * QUAD)
        d[0], d[1] = eq.dendrite(first), eq.dendrite(second)
        d[2], d[3] = eq.dendrite(third), eq.dendrite(fourth)


@helper
def backward(
    sums: Pointer, work: Pointer, neuron: Any, n_rows: int, fit: Any, on_chip: bool, sparse: bool
) -> None:
    """Eq. 17, with a thread to a synapse: shared (dendrites, rows) -> adds to dw and dθ.

    The odds are computed again, because a tile's worth of them would not fit on the chip.
    """
    n_inputs, dendrites_at = fit.n_inputs, fit.n_slots + fit.n_dendrites + 1 + fit.n_synapses
    for synapse in count(cuda.threadIdx.x, fit.n_synapses, cuda.blockDim.x):
        dw_before, dtheta_before = sums[synapse], sums[fit.theta_start + synapse]
        j, s = (neuron[1][dendrites_at + synapse], synapse) if sparse else split(synapse, n_inputs)
        slot, slope, offset = _synapse(work, neuron, j, s, fit, on_chip, sparse)
        shared = at(work, fit.d_at + j * fit.row_pitch)
        dw = dtheta = type(slope)(0)
        for row in count(0, n_rows, 1):
            x = x_at(work, slot, row, fit, on_chip)[0]
            closure = eq.synapse_closure(eq.synapse_odds(x, slope, offset))
            dw, dtheta = eq.synapse_backward(dw, dtheta, x, shared[row], closure)
        sums[synapse], sums[fit.theta_start + synapse] = dw_before + dw, dtheta_before + dtheta
