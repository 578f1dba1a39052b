"""What follows a pass: the optimizer's step and the tallies, with a thread to each sum."""

from typing import Any

from numba import cuda

from numba_dnm.kernels import equations as eq
from numba_dnm.kernels import schedule, state
from numba_dnm.kernels.cuda.compiling import exact_quotient, helper
from numba_dnm.kernels.cuda.indexing import Pointer, at, count
from numba_dnm.kernels.cuda.layout import LOSS, N_MEANS, UNIT
from numba_dnm.kernels.equations import ZERO, Real


@helper
def _total(fit: Any, item: int, memory: Pointer) -> Real:
    """One sum over the chunks, in their order."""
    sums, n_sums, total = at(memory, fit.sums + item), fit.n_sums, type(fit.k)(0)
    for chunk in count(0, fit.n_chunks, 1):
        total += sums[chunk * n_sums]
    return total


@helper
def _direction(fit: Any, entry: Pointer, gradient: Real, corrections: Any) -> Real:
    """The gradient itself, or Adam's direction, which moves its moments on."""
    size, direction = fit.n_parameters, gradient
    if fit.adam:
        direction, entry[state.MEAN * size], entry[state.SQUARE * size] = eq.adam(
            gradient, entry[state.MEAN * size], entry[state.SQUARE * size], fit.beta_2, corrections
        )
    return direction


@helper
def _update(fit: Any, entry: Pointer, gradient: Real, step_sizes: Any) -> None:
    """One optimizer step for the parameter whose value `entry` points to."""
    size, (learning_rate, corrections) = fit.n_parameters, step_sizes
    value, rate = entry[0], learning_rate * entry[state.RATE * size]
    l1, decay = entry[state.L1 * size], entry[state.DECAY * size]
    direction = _direction(fit, entry, gradient, corrections)
    entry[state.GRADIENT * size] = gradient
    entry[0] = eq.shrink(eq.descend(value, direction, rate), l1, decay, rate)


@helper
def _update_by_threshold(fit: Any, w: Pointer, dw: Real, dtheta: Real, step_sizes: Any) -> None:
    """The same for both parameters of a synapse."""
    size, theta, (learning_rate, corrections) = fit.n_parameters, at(w, fit.theta_start), step_sizes
    w[state.GRADIENT * size], theta[state.GRADIENT * size] = dw, dtheta
    by_log, by_threshold = eq.threshold_gradients(w[0], theta[0], dw, dtheta)
    log_step = _direction(fit, w, by_log, corrections) + w[state.DECAY * size]
    log_step *= learning_rate * w[state.RATE * size]
    shift = _direction(fit, theta, by_threshold, corrections)
    shift *= learning_rate * theta[state.RATE * size]
    w[0], theta[0] = eq.move_threshold(w[0], theta[0], log_step, shift, fit.k)


@helper
def _tally(fit: Any, tally: int, is_last: bool, memory: Pointer) -> Real:
    """Add a pass to one of the running tallies, and clear that after the last pass over its rows.

    Kahan's summation, since an epoch may have millions of batches.
    """
    running = at(memory, fit.running + 2 * tally)
    amount = _total(fit, fit.n_parameters + tally, memory) - running[1]
    total = running[0] + amount
    running[0], running[1] = (ZERO, ZERO) if is_last else (total, (total - running[0]) - amount)
    return total


@helper
def _record(fit: Any, epoch: int, batch: int, tally: int, memory: Pointer) -> None:
    """Tally a pass, and write the activity and the history where a set of rows ends."""
    is_last, source = batch >= fit.n_batches - 1, 0 if batch < fit.n_batches else 1
    total = _tally(fit, tally, is_last, memory)
    if is_last and source == 0:
        memory[fit.activity + tally] = total
    if tally == fit.n_dendrites + UNIT:  # its thread takes the tallies that it divides
        row = (fit.n_passes - fit.n_batches + 1) * epoch + source
        for column in range(N_MEANS):
            mean = exact_quotient(_tally(fit, tally + LOSS + column, is_last, memory), total)
            if is_last:
                memory[fit.history + row * N_MEANS + column] = mean


@helper
def finish_pass(fit: Any, turn: int, first: int, end: int, sparse: bool, memory: Pointer) -> None:
    """Add up the chunks' sums from `first` to `end`, into an update or a tally each."""
    epoch, batch = divmod(turn, fit.n_passes)
    step_sizes = schedule.step_sizes(fit, epoch * fit.n_batches + batch, fit.k)
    soma_start = 2 * fit.theta_start
    for item in count(first + cuda.threadIdx.x, end, cuda.blockDim.x):
        if item >= fit.n_parameters:
            if item <= fit.n_parameters + fit.n_dendrites + UNIT:
                _record(fit, epoch, batch, item - fit.n_parameters, memory)
            continue
        if batch >= fit.n_batches:
            continue
        entry, total = at(memory, fit.planes + item), _total(fit, item, memory)
        if item >= soma_start or not (sparse and fit.by_threshold):
            if sparse and soma_start <= item < soma_start + fit.n_outputs * fit.n_dendrites:
                total += fit.l2 * entry[0]
            _update(fit, entry, total, step_sizes)
        elif item < fit.theta_start:  # w's thread takes θ too
            dtheta = _total(fit, fit.theta_start + item, memory)
            _update_by_threshold(fit, entry, total, dtheta, step_sizes)
