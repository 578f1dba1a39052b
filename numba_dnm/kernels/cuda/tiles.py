"""The phases of a tile of rows, forward and backward, each shared out over a block's threads.

`work` is the block's workspace, laid out by `layout.py`, and `fit` is a record of `train.py`. No
phase holds a barrier, here or in `synapses.py`: `steps.py` puts one between each and the next.
"""

from typing import Any

from numba import cuda

from numba_dnm.kernels import equations as eq
from numba_dnm.kernels import schedule
from numba_dnm.kernels.cuda.compiling import helper
from numba_dnm.kernels.cuda.indexing import Pointer, at, count, split
from numba_dnm.kernels.cuda.layout import N_EXTRAS, QUAD, UNIT
from numba_dnm.kernels.equations import Real


@helper
def n_quads(n_rows: int) -> int:
    """A tile's last quad is filled with other rows, whose results are never read."""
    return (n_rows + QUAD - 1) // QUAD


@helper
def x_strides(fit: Any, on_chip: bool) -> tuple[int, int]:
    """From one input to the next, and one row to the next.

    Main memory is fast only where a warp reads neighbours, so there x and the lines are transposed.
    `on_chip` is a constant in each kernel, and the compiler folds the unit stride in.
    """
    return (fit.row_pitch, 1) if on_chip else (1, fit.n_slots)


@helper
def x_at(work: Pointer, i: int, row: int, fit: Any, on_chip: bool) -> Pointer:
    by_input, by_row = x_strides(fit, on_chip)
    return at(work, fit.x_at + i * by_input + row * by_row)


@helper
def load_soma(work: Pointer, values: Pointer, fit: Any) -> None:
    for p in count(cuda.threadIdx.x, fit.n_outputs * (fit.n_dendrites + 1), cuda.blockDim.x):
        work[fit.soma_at + p] = values[2 * fit.theta_start + p]


@helper
def gather(
    work: Pointer,
    table: Pointer,
    wiring: Pointer,
    rows: Pointer,
    n_rows: int,
    fit: Any,
    on_chip: bool,
    sparse: bool,
) -> None:
    """table (rows, inputs) -> x (slots, rows). A thread waits for four reads at once."""
    n_inputs, by_row = fit.n_inputs, x_strides(fit, on_chip)[1]
    for item in count(cuda.threadIdx.x, n_quads(n_rows) * fit.n_slots, cuda.blockDim.x):
        quad, slot = split(item, fit.n_slots)
        column, row = at(table, wiring[slot] if sparse else slot), at(rows, quad * QUAD)
        x = x_at(work, slot, quad * QUAD, fit, on_chip)
        x[0], x[by_row], x[2 * by_row], x[3 * by_row] = (
            column[row[0] * n_inputs],
            column[row[1] * n_inputs],
            column[row[2] * n_inputs],
            column[row[3] * n_inputs],
        )


@helper
def _draw(memory: Pointer, step: int, position: int, column: int, fit: Any) -> Real:
    start = schedule.noise_start(schedule.noise_key(fit.seed, step, position), column)
    return memory[fit.draws + start + position % schedule.NOISE_RUN]


@helper
def add_noise(
    work: Pointer,
    memory: Pointer,
    wiring: Pointer,
    step: int,
    position: int,
    n_rows: int,
    fit: Any,
    on_chip: bool,
    sparse: bool,
) -> None:
    """Add input noise to x, whose first row has `position` in its batch."""
    for item in count(cuda.threadIdx.x, fit.n_slots * n_rows, cuda.blockDim.x):
        slot, row = split(item, n_rows)
        draw = _draw(memory, step, position + row, wiring[slot] if sparse else slot, fit)
        x_at(work, slot, row, fit, on_chip)[0] += draw * fit.noise


@helper
def add_dendrite_noise(
    work: Pointer, memory: Pointer, step: int, position: int, n_rows: int, fit: Any
) -> None:
    """The same for d."""
    for item in count(cuda.threadIdx.x, fit.n_dendrites * n_rows, cuda.blockDim.x):
        j, row = split(item, n_rows)
        d = at(work, fit.d_at + j * fit.row_pitch + row)
        draw = _draw(memory, step, position + row, fit.n_inputs + j, fit)
        d[0] = eq.jitter(d[0], draw, fit.dendrite_noise)


@helper
def _bias(work: Pointer, c: int, fit: Any) -> Real:
    return work[fit.soma_at + fit.n_outputs * fit.n_dendrites + c]


@helper
def _join_dendrites(
    work: Pointer, membrane: Real, c: int, row: int, first: int, step: int, fit: Any
) -> Real:
    """Eq. 3 for output c of one row, over every `step`-th dendrite from the `first`."""
    n_dendrites, pitch = fit.n_dendrites, fit.row_pitch
    d, weights = at(work, fit.d_at + row), at(work, fit.soma_at + c * n_dendrites)
    for j in count(first, n_dendrites, step):
        membrane = eq.join_dendrite(membrane, d[j * pitch], weights[j])
    return membrane


@helper
def membranes_forward(work: Pointer, n_rows: int, fit: Any) -> None:
    """Eq. 3: d (dendrites, rows) -> membranes (outputs, rows)."""
    for item in count(cuda.threadIdx.x, fit.n_outputs * n_rows, cuda.blockDim.x):
        c, row = split(item, n_rows)
        membrane = _join_dendrites(work, _bias(work, c, fit), c, row, 0, 1, fit)
        work[fit.membranes_at + c * fit.row_pitch + row] = membrane


@helper
def sum_parts(work: Pointer, n_rows: int, fit: Any) -> None:
    """The same in parts: d -> partial sums (parts, outputs, rows).

    Many dendrites and few rows would otherwise leave one long sum to each of a few threads.
    """
    for item in count(cuda.threadIdx.x, fit.n_parts * fit.n_outputs * n_rows, cuda.blockDim.x):
        line, row = split(item, n_rows)
        part, c = split(line, fit.n_outputs)
        membrane = _join_dendrites(work, type(fit.k)(0), c, row, part, fit.n_parts, fit)
        work[fit.parts_at + line * fit.row_pitch + row] = membrane


@helper
def join_parts(work: Pointer, n_rows: int, fit: Any) -> None:
    """The partial sums and the bias -> membranes (outputs, rows)."""
    n_outputs, pitch = fit.n_outputs, fit.row_pitch
    for item in count(cuda.threadIdx.x, n_outputs * n_rows, cuda.blockDim.x):
        c, row = split(item, n_rows)
        membrane = _bias(work, c, fit)
        for line in count(c, fit.n_parts * n_outputs, n_outputs):
            membrane += work[fit.parts_at + line * pitch + row]
        work[fit.membranes_at + c * pitch + row] = membrane


@helper
def membranes_backward(work: Pointer, n_rows: int, fit: Any) -> None:
    """dm (outputs, rows) -> what each dendrite's synapses share, which replaces d."""
    n_dendrites, pitch = fit.n_dendrites, fit.row_pitch
    for item in count(cuda.threadIdx.x, n_dendrites * n_rows, cuda.blockDim.x):
        j, row = split(item, n_rows)
        dm, weights = at(work, fit.membranes_at + row), at(work, fit.soma_at + j)
        dd = type(fit.k)(0)
        for c in count(0, fit.n_outputs, 1):
            dd += weights[c * n_dendrites] * dm[c * pitch]
        d = at(work, fit.d_at + j * pitch + row)
        d[0] = eq.dendrite_backward(dd, d[0], fit.k)


@helper
def sum_over_rows(sums: Pointer, work: Pointer, n_rows: int, fit: Any) -> None:
    """Add to the soma's gradient and to the tallies: (dm and weight) times (d and the extras)."""
    n_dendrites, n_outputs, pitch = fit.n_dendrites, fit.n_outputs, fit.row_pitch
    n_tallies = n_dendrites + N_EXTRAS
    for item in count(cuda.threadIdx.x, (n_outputs + 1) * n_tallies, cuda.blockDim.x):
        c, j = split(item, n_tallies)
        if c == n_outputs:
            position = fit.n_parameters + j
        elif j < n_dendrites:
            position = 2 * fit.theta_start + c * n_dendrites + j
        elif j == n_dendrites + UNIT:
            position = 2 * fit.theta_start + n_outputs * n_dendrites + c
        else:
            continue
        before, total = sums[position], type(fit.k)(0)
        left, right = at(work, fit.membranes_at + c * pitch), at(work, fit.d_at + j * pitch)
        for row in count(0, n_rows, 1):
            total += left[row] * right[row]
        sums[position] = before + total
