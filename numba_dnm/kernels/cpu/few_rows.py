"""The synapse passes for batches too small to fill a strip: a vector holds 32 inputs of one row.

`x` is (rows, width) and `closures` is (rows, dendrites, width), where width is the input count in
whole vectors. `d` and `shared` keep the strips' layout, so the soma's passes serve both.
"""

from typing import Any

from numba_dnm.kernels import equations as eq
from numba_dnm.kernels.cpu.compiling import helper
from numba_dnm.kernels.cpu.lanes import LANES, broadcast, lane_numbers, load, product, store
from numba_dnm.kernels.cpu.machine import at
from numba_dnm.kernels.cpu.strips import Pointer

OPEN = -1e30  # an exponent at which a synapse gives exactly 1, and takes no gradient


def is_faster(n_rows: int, n_inputs: int) -> bool:
    """Whether these passes beat a strip's on a batch of this shape."""
    return n_rows < LANES and n_rows * (n_inputs // LANES + 3) <= n_inputs


@helper
def width(n_inputs: int) -> int:
    return (n_inputs + LANES - 1) // LANES * LANES


@helper
def gather(x: Pointer, table: Pointer, row_starts: Pointer, n_rows: int, n_inputs: int) -> None:
    for row in range(n_rows):
        copy, source = at(x, row * width(n_inputs)), at(table, row_starts[row])
        store(copy, width(n_inputs) - LANES, broadcast(type(x[0])(0)))
        for i in range(n_inputs):
            copy[i] = source[i]


@helper
def synapses_forward(
    d: Pointer,
    closures: Pointer,
    x: Pointer,
    slopes: Pointer,
    offsets: Pointer,
    n_rows: int,
    fit: Any,
) -> None:
    n_inputs, one = fit.n_inputs, type(x[0])(1)
    for j in range(fit.n_dendrites):
        store(d, j * LANES, broadcast(one))
        for row in range(n_rows):
            resistance = broadcast(one)
            closure = at(closures, (row * fit.n_dendrites + j) * width(n_inputs))
            for i in range(0, n_inputs, LANES):
                past_end = lane_numbers(one) > n_inputs - 1 - i
                offset = load(offsets, j * n_inputs + i) + past_end * OPEN
                odds = eq.synapse_odds(
                    load(x, row * width(n_inputs) + i), load(slopes, j * n_inputs + i), offset
                )
                resistance = eq.join_synapse(resistance, odds)
                store(closure, i, eq.synapse_closure(odds))
            d[j * LANES + row] = eq.dendrite(product(resistance))


@helper
def synapses_backward(
    gradient: Pointer, shared: Pointer, closures: Pointer, x: Pointer, n_rows: int, fit: Any
) -> None:
    n_inputs = fit.n_inputs
    for i in range(0, n_inputs, LANES):
        for j in range(fit.n_dendrites):
            dws = at(gradient, j * n_inputs + i)
            dw, dtheta = load(dws, 0), load(dws, fit.theta_start)
            for row in range(n_rows):
                inputs = load(x, row * width(n_inputs) + i)
                closure = load(closures, (row * fit.n_dendrites + j) * width(n_inputs) + i)
                dw, dtheta = eq.synapse_backward(
                    dw, dtheta, inputs, shared[j * LANES + row], closure
                )
            store(dws, 0, dw)
            store(dws, fit.theta_start, dtheta)
