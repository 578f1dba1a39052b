"""Numbers through their ramps.

A vector holds up to 32 neighbouring ramps of one row; where there are few, those of several rows.
Both the table and the inputs are then read and written in their own order.
"""

from typing import Any

import numpy as np

from numba_dnm.kernels.cpu import threads
from numba_dnm.kernels.cpu.compiling import inlined
from numba_dnm.kernels.cpu.lanes import (
    LANES,
    broadcast,
    converted,
    load,
    load_from,
    store,
    store_to,
    total,
)
from numba_dnm.kernels.cpu.machine import at, increment, line_start, pointer
from numba_dnm.kernels.cpu.strips import Pointer
from numba_dnm.kernels.equations import Real

_HUGE = float(np.finfo(float).max)
# The vectors of the scratch: where each lane is read and written, and then its ramp.
_SOURCES, _TARGETS, _BASE, _FILL, _KNOTS = range(0, 5 * LANES, LANES)


def scratch_size(n_knots: int) -> int:
    return _KNOTS + (2 * n_knots + 1) * LANES


@inlined
def _ramp(x: Real, own: Pointer, n_knots: int) -> Real:
    ramp = load(own, _BASE) if n_knots else max(broadcast(-_HUGE), x)
    high = load(own, _KNOTS)
    for k in range(1, n_knots):
        knot = at(own, _KNOTS + 2 * k * LANES)
        low, high = high, load(knot, 0)
        ramp = ramp + load(knot, -LANES) * (min(high, max(low, x)) - low)
    filled = x == x
    return filled * ramp + (1.0 - filled) * load(own, _FILL)


@threads.task
def ramps(worker: int, job: Any) -> None:
    """table (rows, columns) -> inputs (rows, inputs), as `Ramps` describes.

    `pieces[1]` counts infinities.
    """
    table, piece_rows, pieces, inputs, offset, scratch, columns, base, fill, knots, slopes = job
    (n_rows, n_columns), n_inputs, n_ramps = table.shape, inputs.shape[1], len(columns)
    address, largest = line_start(at(scratch[worker], 0)), broadcast(0.0)
    own, sources = pointer(address, 0.0), pointer(address, n_rows)
    targets, n_knots = at(sources, _TARGETS), len(knots)
    while True:
        start = increment(pieces, 0) * piece_rows
        if start >= n_rows:
            break
        end, block, width = min(start + piece_rows, n_rows), 0, LANES
        while block < n_ramps:
            while width > n_ramps - block:  # a power of two leaves no lane idle
                width = width // 2 if end - start >= LANES else n_ramps - block
            step = min(LANES // width, end - start)  # rows in a vector
            reads_run = writes_run = True
            row = place = 0
            for lane in range(LANES):  # spare lanes repeat the first ones
                i = block + place
                sources[lane], targets[lane] = row * n_columns + columns[i], row * n_inputs + i
                reads_run &= sources[lane] == sources[0] + lane
                writes_run &= targets[lane] == targets[0] + lane
                own[_BASE + lane], own[_FILL + lane] = base[i], fill[i]
                for k in range(n_knots):
                    own[_KNOTS + 2 * k * LANES + lane] = knots[k, i]
                for k in range(n_knots - 1):
                    own[_KNOTS + (2 * k + 1) * LANES + lane] = slopes[k, i]
                row, place = (row, place + 1) if place + 1 < width else ((row + 1) % step, 0)
            for row in range(start, end, step):
                first = min(row, end - step)  # the last rows overlap those before
                cells, results = at(table, first * n_columns), at(inputs, first * n_inputs + offset)
                x = load(cells, sources[0]) if reads_run else load_from(cells, sources)
                x = converted(x, 0.0)
                largest = max(largest, abs(x))
                ramp = converted(_ramp(x, own, n_knots), results[0])
                if writes_run:
                    store(results, targets[0], ramp)
                else:
                    store_to(results, targets, ramp)
            block += width
    if total(largest == np.inf):
        increment(pieces, 1)
