"""One pass of a fit over some rows, in chunks that threads can share.

An epoch is a pass for each batch, then one over the evaluation rows if there are any. Each chunk
sums into its own buffers, and the chunks are added in order, so the thread count changes no bit.
`work` is a worker's workspace, laid out by `layout.py`, and `fit` is a record of `train.py`.
"""

from typing import Any

from numba_dnm.kernels import equations as eq
from numba_dnm.kernels import schedule
from numba_dnm.kernels.cpu import few_rows, sparse_tiles, strips
from numba_dnm.kernels.cpu.compiling import helper, inlined
from numba_dnm.kernels.cpu.lanes import LANES, broadcast, load, store, total
from numba_dnm.kernels.cpu.layout import HIT_SUM, LOSS_SUM, N_TALLIES, WEIGHT_SUM
from numba_dnm.kernels.cpu.machine import at, pointer
from numba_dnm.kernels.cpu.strips import Pointer


@inlined
def _add_noise(x: Pointer, noise: Pointer, key: int, n_few_rows: int, fit: Any) -> None:
    """Add input noise to a strip, or to `n_few_rows` rows in the layout of `few_rows`."""
    for slot in range(fit.n_slots):
        i = pointer(fit.slot_inputs, 0)[slot] if fit.is_sparse else slot
        draws = at(noise, schedule.noise_start(key, i))
        if n_few_rows:
            for row in range(n_few_rows):
                x[row * few_rows.width(fit.n_inputs) + i] += draws[row] * type(x[0])(fit.noise)
        else:
            store(x, slot * LANES, load(x, slot * LANES) + load(draws, 0) * fit.noise)


@inlined
def _gather(x: Pointer, table: Pointer, row_starts: Pointer, n_few_rows: int, fit: Any) -> None:
    if fit.is_sparse:
        sparse_tiles.gather(x, table, row_starts, fit)
    elif n_few_rows:
        few_rows.gather(x, table, row_starts, n_few_rows, fit.n_inputs)
    else:
        strips.gather(x, table, row_starts, fit.n_inputs)


@inlined
def _load_lines(work: Pointer, fit: Any) -> None:
    """Each synapse's w and θ -> its slope and offset."""
    values, k = pointer(fit.planes, work[0]), type(work[0])(fit.k)
    for p in range(0, fit.theta_start, LANES):
        slope, offset = eq.synapse_line(load(values, p), load(values, fit.theta_start + p), k)
        store(work, p, slope)
        store(work, fit.offsets_at + p, offset)


@inlined
def _pick_rows(
    work: Pointer, row_starts: Pointer, strip: int, walk: tuple[int, int, int], count: int, fit: Any
) -> int:
    """Fetch the targets and weights of a strip's `count` rows, and return the next entry.

    `walk` is the set of rows, an entry of its index and the stride. The other lanes repeat the
    last row, with no weight.
    """
    source, entry, stride = walk
    like, n_rows, n_targets = work[0], fit.n_rows[source], fit.n_targets
    all_targets, all_weights = pointer(fit.target[source], like), pointer(fit.weight[source], like)
    index, n_inputs = pointer(fit.index[source], entry), fit.n_inputs
    targets = at(work, fit.targets_at + strip * n_targets * LANES)
    weights = at(work, fit.weights_at + strip * LANES)
    store(weights, 0, broadcast(type(like)(0)))
    for c in range(n_targets):
        store(targets, c * LANES, broadcast(type(like)(0)))
    for lane in range(count):
        row = index[entry]
        row_starts[lane], weights[lane] = row * n_inputs, all_weights[row]
        targets[lane] = all_targets[row * n_targets]
        for c in range(1, n_targets):
            targets[c * LANES + lane] = all_targets[row * n_targets + c]
        entry += stride - n_rows if entry + stride >= n_rows else stride
    for lane in range(count, LANES):
        row_starts[lane] = row_starts[count - 1]
    return entry


@inlined
def _forward(work: Pointer, strip: int, n_few_rows: int, fit: Any) -> None:
    """Eqs. 1-3 for one strip of a dense fit's tile: x -> d and closures -> membranes."""
    n_inputs, n_dendrites, n_outputs = fit.n_inputs, fit.n_dendrites, fit.n_outputs
    x = at(work, fit.x_at + strip * n_inputs * LANES)
    d = at(work, fit.d_at + strip * n_dendrites * LANES)
    closures = at(work, fit.closures_at + strip * n_dendrites * n_inputs * LANES)
    membranes = at(work, fit.membranes_at + strip * n_outputs * LANES)
    slopes, offsets = work, at(work, fit.offsets_at)
    if n_few_rows:
        few_rows.synapses_forward(d, closures, x, slopes, offsets, n_few_rows, fit)
    else:
        strips.synapses_forward(d, closures, x, slopes, offsets, fit)
    soma_weights = at(pointer(fit.planes, work[0]), 2 * fit.theta_start)
    soma_bias = at(soma_weights, n_outputs * n_dendrites)
    strips.membranes_forward(membranes, d, soma_weights, soma_bias, n_outputs, n_dendrites)
    weight, activity = load(work, fit.weights_at + strip * LANES), at(work, fit.activity_at)
    for j in range(0, n_dendrites * LANES, LANES):
        store(activity, j, load(activity, j) + weight * load(d, j))


@inlined
def _backward(gradient: Pointer, work: Pointer, n_strips: int, n_few_rows: int, fit: Any) -> None:
    """Eqs. 13-17 for a dense fit's tile, whose membranes hold ∂E/∂m: adds to the gradient."""
    x, d, shared = at(work, fit.x_at), at(work, fit.d_at), at(work, fit.shared_at)
    dm, closures = at(work, fit.membranes_at), at(work, fit.closures_at)
    soma_weights = at(pointer(fit.planes, work[0]), 2 * fit.theta_start)
    soma_gradient = at(gradient, 2 * fit.theta_start)
    strips.membranes_backward(soma_gradient, shared, dm, d, soma_weights, n_strips, fit)
    if n_few_rows:
        few_rows.synapses_backward(gradient, shared, closures, x, n_few_rows, fit)
    else:
        strips.synapses_backward(gradient, shared, closures, x, n_strips, fit)


@inlined
def _evaluate(tallies: Pointer, work: Pointer, n_strips: int, n_pass_rows: int, fit: Any) -> None:
    """Tally a tile's loss. Its membranes become each row's share of the pass's mean ∂E/∂m."""
    losses = hits = weights = broadcast(type(work[0])(0))
    for strip in range(n_strips):
        membranes = at(work, fit.membranes_at + strip * fit.n_outputs * LANES)
        targets = at(work, fit.targets_at + strip * fit.n_targets * LANES)
        weight = load(work, fit.weights_at + strip * LANES)
        loss, hit = strips.evaluate_loss(membranes, targets, weight * (1 / n_pass_rows), fit)
        losses, hits, weights = losses + weight * loss, hits + weight * hit, weights + weight
    tallies[LOSS_SUM] += total(losses)
    tallies[HIT_SUM] += total(hits)
    tallies[WEIGHT_SUM] += total(weights)


@helper
def run_chunk(
    fit: Any,
    turn: int,
    chunk: int,
    work: Pointer,
    row_starts: Pointer,
    noise: Pointer,
    is_again: bool,
) -> None:
    """Sum the loss over one chunk of pass number `turn`, and in training its gradient too.

    `is_again` says that the same chunk of this fit was the last to use the workspace.
    """
    like, zero = work[0], broadcast(type(work[0])(0))
    epoch, batch = turn // fit.n_passes, turn % fit.n_passes
    training = batch < fit.n_batches
    source, first, count = 1, 0, fit.n_rows[1]  # the evaluation rows
    if training:
        source, first = 0, batch * fit.batch_size
        count = min(fit.batch_size, fit.n_rows[0] - first)
    n_few_rows = count if training and fit.by_row else 0

    # The chunk is the pass's rows from `position` up to `end`, and `entry` walks the row index.
    pass_strips = (count + LANES - 1) // LANES
    position = pass_strips * chunk // fit.n_chunks * LANES
    end = min(count, pass_strips * (chunk + 1) // fit.n_chunks * LANES)
    entry, stride = 0, 1
    if training and fit.shuffle:
        entry, stride = schedule.epoch_order(fit.seed, epoch, fit.n_rows[0])
    entry = (entry + (first + position) * stride) % fit.n_rows[source]

    table = pointer(fit.inputs[source], like)
    gradient = at(pointer(fit.gradients, like), chunk * fit.n_parameters)
    tallies = at(pointer(fit.tallies, 0.0), (chunk + 1) * fit.tally_size)
    activity, keys = at(work, fit.activity_at), at(row_starts, LANES)
    noisy = training and fit.dendrite_noise > 0
    has_rows = is_again and fit.keeps_rows and not (fit.shuffle or fit.noise > 0 or noisy)
    _load_lines(work, fit)
    for p in range(0, fit.x_at - fit.activity_at, LANES):
        store(activity, p, zero)
    # Here rather than after the update, so that the buffer stays in this core's cache.
    for p in range(0, fit.n_parameters if training else 0, LANES):
        store(gradient, p, zero)
    while position < end:
        n_strips = min(fit.n_strips, (end - position + LANES - 1) // LANES)
        for strip in range(n_strips):
            n_rows, x = min(LANES, end - position), at(work, fit.x_at + strip * fit.x_pitch)
            if not has_rows:
                entry = _pick_rows(work, row_starts, strip, (source, entry, stride), n_rows, fit)
                _gather(x, table, row_starts, n_few_rows, fit)
            if noisy or fit.noise > 0:
                keys[strip] = schedule.noise_key(fit.seed, epoch * fit.n_batches + batch, position)
            if training and fit.noise > 0:
                _add_noise(x, noise, keys[strip], n_few_rows, fit)
            if not fit.is_sparse:
                _forward(work, strip, n_few_rows, fit)
            position += LANES
        if fit.is_sparse:
            sparse_tiles.forward(work, n_strips, noise, keys, noisy, fit)
        _evaluate(tallies, work, n_strips, count, fit)
        if training and fit.is_sparse:
            sparse_tiles.backward(gradient, work, n_strips, fit)
        elif training:
            _backward(gradient, work, n_strips, n_few_rows, fit)
    for j in range(fit.n_dendrites):
        tallies[N_TALLIES + j] += activity[j] if fit.is_sparse else total(load(activity, j * LANES))
