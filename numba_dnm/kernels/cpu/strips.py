"""Forward and backward passes over strips: 32 rows side by side, one to a lane.

Buffers hold one vector for each input, synapse, dendrite or output, strip after strip.
"""

from typing import Any

from numba_dnm._util.types import Array
from numba_dnm.kernels import equations as eq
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
from numba_dnm.kernels.cpu.machine import at
from numba_dnm.kernels.equations import ONE, Real

type Pointer = Any


@helper
def gather(x: Pointer, table: Pointer, row_starts: Pointer, n_inputs: int) -> None:
    """table (rows, inputs) -> x (inputs, lanes)."""
    if n_inputs >= BLOCK:
        for block in range(0, n_inputs, BLOCK):
            first = min(block, n_inputs - BLOCK)  # the last block overlaps the one before
            gather_block(at(x, first * LANES), at(table, first), row_starts)
    else:
        for i in range(n_inputs):
            for lane in range(LANES):
                x[i * LANES + lane] = table[row_starts[lane] + i]


@inlined
def gather_from(x: Pointer, row_starts: Pointer, inputs: Array, first: int) -> None:
    """The same for the rows from `first` on. Lanes past the table's end repeat its last row."""
    n_rows, n_inputs = inputs.shape
    for lane in range(LANES):
        row_starts[lane] = min(first + lane, n_rows - 1) * n_inputs
    gather(x, at(inputs, 0), row_starts, n_inputs)


@helper
def synapses_forward(
    d: Pointer, closures: Pointer, x: Pointer, slopes: Pointer, offsets: Pointer, fit: Any
) -> None:
    """Eqs. 1-2 for a strip: x (inputs) -> d (dendrites), closures (dendrites, inputs)."""
    n_inputs = fit.n_inputs
    for j in range(fit.n_dendrites):
        resistance = broadcast(type(x[0])(1))
        for i in range(n_inputs):
            synapse = j * n_inputs + i
            odds = eq.synapse_odds(load(x, i * LANES), slopes[synapse], offsets[synapse])
            resistance = eq.join_synapse(resistance, odds)
            store(closures, synapse * LANES, eq.synapse_closure(odds))
        store(d, j * LANES, eq.dendrite(resistance))


@helper
def synapses_backward(
    gradient: Pointer, shared: Pointer, closures: Pointer, x: Pointer, n_strips: int, fit: Any
) -> None:
    """Eq. 17 summed over some strips: shared (strips, dendrites) -> adds to dw and dθ."""
    n_inputs, n_dendrites, theta_start = fit.n_inputs, fit.n_dendrites, fit.theta_start
    zero = broadcast(type(x[0])(0))
    for j in range(n_dendrites):
        # Two inputs at a time. With an odd count, the last one's partner adds nothing.
        for i in range(0, n_inputs, 2):
            synapse = j * n_inputs + i
            dw_a = dw_b = dtheta_a = dtheta_b = zero
            for strip in range(n_strips):
                signal = load(shared, (strip * n_dendrites + j) * LANES)
                inputs = at(x, (strip * n_inputs + i) * LANES)
                closure = at(closures, (strip * n_dendrites * n_inputs + synapse) * LANES)
                dw_a, dtheta_a = eq.synapse_backward(
                    dw_a, dtheta_a, load(inputs, 0), signal, load(closure, 0)
                )
                dw_b, dtheta_b = eq.synapse_backward(
                    dw_b, dtheta_b, load(inputs, LANES), signal, load(closure, LANES)
                )
            if i + 1 == n_inputs:
                gradient[synapse] += total(dw_a)
                gradient[theta_start + synapse] += total(dtheta_a)
            else:
                add_totals(gradient, synapse, (dw_a, dw_b))
                add_totals(gradient, theta_start + synapse, (dtheta_a, dtheta_b))


@helper
def membranes_forward(
    membranes: Pointer,
    d: Pointer,
    weights: Pointer,
    bias: Pointer,
    n_outputs: int,
    n_dendrites: int,
) -> None:
    """Eq. 3 for a strip: d (dendrites) -> membranes (outputs)."""
    for c in range(n_outputs):
        membrane = broadcast(bias[c])
        for j in range(n_dendrites):
            membrane = eq.join_dendrite(membrane, load(d, j * LANES), weights[c * n_dendrites + j])
        store(membranes, c * LANES, membrane)


@helper
def membranes_backward(
    gradient: Pointer,
    shared: Pointer,
    dm: Pointer,
    d: Pointer,
    weights: Pointer,
    n_strips: int,
    fit: Any,
) -> None:
    """dm (strips, outputs) -> shared (strips, dendrites); adds to the soma's gradient."""
    n_outputs, n_dendrites, k = fit.n_outputs, fit.n_dendrites, type(d[0])(fit.k)
    zero = broadcast(type(k)(0))
    for strip in range(n_strips):
        for j in range(n_dendrites):
            dd, index = zero, (strip * n_dendrites + j) * LANES
            for c in range(n_outputs):
                dd = dd + weights[c * n_dendrites + j] * load(dm, (strip * n_outputs + c) * LANES)
            store(shared, index, eq.dendrite_backward(dd, load(d, index), k))
    for c in range(n_outputs):
        dbias = zero
        for strip in range(n_strips):
            dbias = dbias + load(dm, (strip * n_outputs + c) * LANES)
        gradient[n_outputs * n_dendrites + c] += total(dbias)
        for j in range(n_dendrites):
            dweight = zero
            for strip in range(n_strips):
                error = load(dm, (strip * n_outputs + c) * LANES)
                dweight = dweight + error * load(d, (strip * n_dendrites + j) * LANES)
            gradient[c * n_dendrites + j] += total(dweight)


@helper
def evaluate_loss(membranes: Pointer, targets: Pointer, weight: Real, fit: Any) -> Real:
    """Eqs. 4, 5 and 14: each row's loss and hit. The membranes (outputs) become weight·∂E/∂m."""
    if eq.is_softmax(fit.loss):
        return _evaluate_softmax(membranes, targets, weight, fit)
    real = type(membranes[0])
    losses = hits = broadcast(real(0))
    for c in range(0, fit.n_outputs * LANES, LANES):
        loss, hit, dm = eq.output_loss(
            fit.loss, load(membranes, c), load(targets, c), real(fit.k_s), real(fit.cutoff)
        )
        store(membranes, c, weight * dm)
        losses, hits = losses + loss, hits + hit
    return losses, hits * (1 / fit.n_outputs)


@inlined
def _wanted(targets: Pointer, c: int, fit: Any) -> Real:
    """Class c's right probability, whether the targets are probabilities or codes."""
    return load(targets, c * LANES) if fit.n_targets > 1 else load(targets, 0) == c


@inlined
def _argmax(values: Pointer, count: int) -> tuple[Real, Real]:
    """In each lane, the index of the largest of some vectors, and that value."""
    best, largest = broadcast(type(values[0])(0)), load(values, 0)
    for c in range(1, count):
        best = max(best, (load(values, c * LANES) > largest) * c)
        largest = max(largest, load(values, c * LANES))
    return best, largest


@helper
def _evaluate_softmax(membranes: Pointer, targets: Pointer, weight: Real, fit: Any) -> Real:
    like, n_outputs, is_log = membranes[0], fit.n_outputs, fit.loss == eq.SOFTMAX_LOG
    best, largest = _argmax(membranes, n_outputs)
    true_class = _argmax(targets, n_outputs)[0] if fit.n_targets > 1 else load(targets, 0)
    true_membrane = terms = squared = pull = broadcast(type(like)(0))
    for c in range(n_outputs):
        membrane = load(membranes, c * LANES)
        true_membrane = true_membrane + _wanted(targets, c, fit) * membrane
        term = eq.softmax_term(membrane, largest, like)
        terms = terms + term
        store(membranes, c * LANES, term)
    scale = ONE / terms
    for c in range(0 if is_log else n_outputs):
        o, wanted = load(membranes, c * LANES) * scale, _wanted(targets, c, fit)
        squared = squared + eq.squared_loss(o, wanted)
        pull = pull + o * (o - wanted)
    for c in range(n_outputs):
        o = load(membranes, c * LANES) * scale
        dm = eq.softmax_backward(o, _wanted(targets, c, fit), pull, fit.loss)
        store(membranes, c * LANES, weight * dm)
    loss = eq.softmax_log_loss(true_membrane, largest, terms) if is_log else squared
    return loss, best == true_class
