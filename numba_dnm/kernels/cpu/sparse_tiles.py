"""Forward and backward passes of sparse dendrites over a tile of strips.

Dendrites are short and of uneven length, so the strips are the innermost loop: its length is
steady, and a synapse's gradient is summed across the lanes once a tile. `x` is (strips, pitch) and
the membranes are (strips, outputs), as in `strips.py`, but `d` is (dendrites, strips). The soma
takes four dendrites at a time; `d` is padded to that with zeros.
"""

from typing import Any

from numba_dnm.kernels import equations as eq
from numba_dnm.kernels import schedule
from numba_dnm.kernels.cpu import strips
from numba_dnm.kernels.cpu.compiling import helper, inlined
from numba_dnm.kernels.cpu.lanes import (
    BLOCK,
    LANES,
    add_totals,
    broadcast,
    gather_block,
    load,
    store,
    total,
)
from numba_dnm.kernels.cpu.machine import at, pointer
from numba_dnm.kernels.cpu.strips import Pointer
from numba_dnm.kernels.equations import Real

QUAD = 4


@helper
def gather(x: Pointer, table: Pointer, row_starts: Pointer, fit: Any) -> None:
    """table (rows, inputs) -> one strip of x, for the blocks of inputs that are in use."""
    if fit.n_inputs < BLOCK:
        strips.gather(x, table, row_starts, fit.n_inputs)
        return
    inputs = pointer(fit.slot_inputs, 0)
    for slot in range(0, fit.n_slots, BLOCK):
        gather_block(at(x, slot * LANES), at(table, inputs[slot]), row_starts)


@inlined
def dendrite_forward(
    d: Pointer,
    x: Pointer,
    pitch: int,
    synapses: tuple[Pointer, Pointer, Pointer],
    bounds: Pointer,
    resistance: Real,
    n_strips: int,
) -> None:
    """Eqs. 1-2 for the synapses from bounds[0] up to bounds[1]: x -> d (strips)."""
    slots, slopes, offsets = synapses
    for strip in range(n_strips):
        store(d, strip * LANES, broadcast(resistance))
    for s in range(bounds[0], bounds[1]):
        inputs, slope, offset = at(x, slots[s] * LANES), slopes[s], offsets[s]
        for strip in range(n_strips):
            odds = eq.synapse_odds(load(inputs, strip * pitch), slope, offset)
            store(d, strip * LANES, eq.join_synapse(load(d, strip * LANES), odds))
    for strip in range(n_strips):
        store(d, strip * LANES, eq.dendrite(load(d, strip * LANES)))


@inlined
def _load_quad(d: Pointer, strip: int, n_strips: int) -> tuple[Real, Real, Real, Real]:
    first, step = strip * LANES, n_strips * LANES
    return (
        load(d, first),
        load(d, first + step),
        load(d, first + 2 * step),
        load(d, first + 3 * step),
    )


@helper
def start_membranes(membranes: Pointer, bias: Pointer, n_outputs: int, n_strips: int) -> None:
    for strip in range(n_strips):
        for c in range(n_outputs):
            store(membranes, (strip * n_outputs + c) * LANES, broadcast(bias[c]))


@inlined
def join_quad(
    membranes: Pointer, d: Pointer, weights: Pointer, row_size: int, n_outputs: int, n_strips: int
) -> None:
    """Eq. 3 for four dendrites, whose weights for output c start at `weights[c·row_size]`."""
    for strip in range(n_strips):
        d0, d1, d2, d3 = _load_quad(d, strip, n_strips)
        for c in range(n_outputs):
            own, w = at(membranes, (strip * n_outputs + c) * LANES), at(weights, c * row_size)
            membrane = eq.join_dendrite(eq.join_dendrite(load(own, 0), d0, w[0]), d1, w[1])
            store(own, 0, eq.join_dendrite(eq.join_dendrite(membrane, d2, w[2]), d3, w[3]))


@inlined
def _add_products(sums: Pointer, factors: Pointer, pitch: int, d: Pointer, n_strips: int) -> None:
    """For four dendrites: sums += the total over the rows of factor times d."""
    sum0 = sum1 = sum2 = sum3 = broadcast(type(d[0])(0))
    for strip in range(n_strips):
        factor, (d0, d1, d2, d3) = load(factors, strip * pitch), _load_quad(d, strip, n_strips)
        sum0, sum1 = sum0 + factor * d0, sum1 + factor * d1
        sum2, sum3 = sum2 + factor * d2, sum3 + factor * d3
    add_totals(sums, 0, (sum0, sum1, sum2, sum3))


@helper
def forward(
    work: Pointer, n_strips: int, noise: Pointer, keys: Pointer, noisy: bool, fit: Any
) -> None:
    """Eqs. 1-3 for a tile: x -> d -> membranes. Adds to each dendrite's activity."""
    real, n_dendrites, n_outputs = type(work[0]), fit.n_dendrites, fit.n_outputs
    x, membranes, starts = at(work, fit.x_at), at(work, fit.membranes_at), pointer(fit.starts, 0)
    synapses = pointer(fit.slots, 0), work, at(work, fit.offsets_at)
    weights, pitch = at(pointer(fit.planes, work[0]), 2 * fit.theta_start), fit.x_pitch
    row_weights, activity = at(work, fit.weights_at), at(work, fit.activity_at)
    all_d, n_inputs, spread = at(work, fit.d_at), fit.n_inputs, real(fit.dendrite_noise)
    start_membranes(membranes, at(weights, n_outputs * n_dendrites), n_outputs, n_strips)
    for first in range(0, n_dendrites, QUAD):
        for j in range(first, first + QUAD):
            d = at(all_d, j * n_strips * LANES)
            if j >= n_dendrites:
                for strip in range(n_strips):
                    store(d, strip * LANES, broadcast(real(0)))
                continue
            dendrite_forward(d, x, pitch, synapses, at(starts, j), real(1), n_strips)
            for strip in range(n_strips if noisy else 0):
                draws = load(noise, schedule.noise_start(keys[strip], n_inputs + j))
                store(d, strip * LANES, eq.jitter(load(d, strip * LANES), draws, spread))
        quad = at(all_d, first * n_strips * LANES)
        join_quad(membranes, quad, at(weights, first), n_dendrites, n_outputs, n_strips)
        _add_products(at(activity, first), row_weights, LANES, quad, n_strips)


@inlined
def _quad_backward(d: Pointer, dm: Pointer, weights: Pointer, n_strips: int, fit: Any) -> None:
    """dm (strips, outputs) -> what the synapses of four dendrites share, which replaces d."""
    n_outputs, n_dendrites, k, step = (
        fit.n_outputs,
        fit.n_dendrites,
        type(d[0])(fit.k),
        n_strips * LANES,
    )
    for strip in range(n_strips):
        dd0 = dd1 = dd2 = dd3 = broadcast(type(k)(0))
        for c in range(n_outputs):
            error, w = load(dm, (strip * n_outputs + c) * LANES), at(weights, c * n_dendrites)
            dd0, dd1 = dd0 + w[0] * error, dd1 + w[1] * error
            dd2, dd3 = dd2 + w[2] * error, dd3 + w[3] * error
        (d0, d1, d2, d3), shared = _load_quad(d, strip, n_strips), at(d, strip * LANES)
        store(shared, 0, eq.dendrite_backward(dd0, d0, k))
        store(shared, step, eq.dendrite_backward(dd1, d1, k))
        store(shared, 2 * step, eq.dendrite_backward(dd2, d2, k))
        store(shared, 3 * step, eq.dendrite_backward(dd3, d3, k))


@helper
def backward(gradient: Pointer, work: Pointer, n_strips: int, fit: Any) -> None:
    """Eqs. 13-17 for a tile whose membranes hold ∂E/∂m: adds to the chunk's gradient.

    The odds are computed again, because a tile's worth of them would not stay in the cache.
    """
    n_dendrites, n_outputs, pitch = fit.n_dendrites, fit.n_outputs, fit.x_pitch
    x, dm, all_d = at(work, fit.x_at), at(work, fit.membranes_at), at(work, fit.d_at)
    starts, slots = pointer(fit.starts, 0), pointer(fit.slots, 0)
    slopes, offsets, zero = work, at(work, fit.offsets_at), broadcast(type(work[0])(0))
    weights = at(pointer(fit.planes, work[0]), 2 * fit.theta_start)
    dthetas, dweights = at(gradient, fit.theta_start), at(gradient, 2 * fit.theta_start)
    for c in range(n_outputs):
        dbias = zero
        for strip in range(n_strips):
            dbias = dbias + load(dm, (strip * n_outputs + c) * LANES)
        dweights[n_outputs * n_dendrites + c] += total(dbias)
    for first in range(0, n_dendrites, QUAD):
        quad = at(all_d, first * n_strips * LANES)
        for c in range(n_outputs):
            sums = at(dweights, c * n_dendrites + first)
            _add_products(sums, at(dm, c * LANES), n_outputs * LANES, quad, n_strips)
        _quad_backward(quad, dm, at(weights, first), n_strips, fit)
        for j in range(first, min(first + QUAD, n_dendrites)):
            shared = at(all_d, j * n_strips * LANES)
            for s in range(starts[j], starts[j + 1]):
                inputs, slope, offset = at(x, slots[s] * LANES), slopes[s], offsets[s]
                dw = dtheta = zero
                for strip in range(n_strips):
                    value = load(inputs, strip * pitch)
                    closure = eq.synapse_closure(eq.synapse_odds(value, slope, offset))
                    dw, dtheta = eq.synapse_backward(
                        dw, dtheta, value, load(shared, strip * LANES), closure
                    )
                gradient[s] += total(dw)
                dthetas[s] += total(dtheta)
