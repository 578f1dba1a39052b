"""What follows a pass: the optimizer's step, and at the end of a set of rows, the history."""

from typing import Any

from numba_dnm.kernels import equations as eq
from numba_dnm.kernels import schedule, state
from numba_dnm.kernels.cpu.compiling import helper, inlined
from numba_dnm.kernels.cpu.lanes import LANES, broadcast, lane_numbers, load, store
from numba_dnm.kernels.cpu.layout import HIT_SUM, LOSS_SUM, N_TALLIES, WEIGHT_SUM
from numba_dnm.kernels.cpu.machine import at, pointer
from numba_dnm.kernels.cpu.strips import Pointer
from numba_dnm.kernels.equations import Real


@inlined
def _take_gradient(entry: Pointer, sums: Pointer, size: int, n_chunks: int) -> Real:
    """Add up the chunks' sums for the parameters at `entry`."""
    gradient = broadcast(type(entry[0])(0))
    for chunk in range(n_chunks):
        gradient = gradient + load(sums, chunk * size)
    store(entry, state.GRADIENT * size, gradient)
    return gradient


@inlined
def _direction(entry: Pointer, gradient: Real, size: int, adam: tuple[bool, Real, Any]) -> Real:
    """The gradient itself, or Adam's direction, which moves its moments on."""
    is_adam, beta_2, corrections = adam
    if not is_adam:
        return gradient
    means, squares = at(entry, state.MEAN * size), at(entry, state.SQUARE * size)
    direction, mean, square = eq.adam(
        gradient, load(means, 0), load(squares, 0), beta_2, corrections
    )
    store(means, 0, mean)
    store(squares, 0, square)
    return direction


@helper
def _add_l2(gradient: Pointer, weights: Pointer, fit: Any) -> None:
    n_weights = fit.n_outputs * fit.n_dendrites
    for p in range(0, n_weights, LANES):
        is_weight = n_weights - p > lane_numbers(weights[0])  # the biases follow
        store(gradient, p, load(gradient, p) + is_weight * fit.l2 * load(weights, p))


@helper
def _update(fit: Any, step: int, like: Real) -> None:
    """One optimizer step."""
    real, size, n_chunks, theta_start = type(like), fit.n_parameters, fit.n_chunks, fit.theta_start
    planes, sums = pointer(fit.planes, like), pointer(fit.gradients, like)
    learning_rate, corrections = schedule.step_sizes(fit, step, like)
    adam, k = (fit.adam != 0, real(fit.beta_2), corrections), real(fit.k)
    if fit.l2:
        _add_l2(at(sums, 2 * theta_start), at(planes, 2 * theta_start), fit)
    for p in range(0, theta_start if fit.by_threshold else 0, LANES):
        ws, thetas = at(planes, p), at(planes, theta_start + p)
        w, theta = load(ws, 0), load(thetas, 0)
        dw = _take_gradient(ws, at(sums, p), size, n_chunks)
        dtheta = _take_gradient(thetas, at(sums, theta_start + p), size, n_chunks)
        by_log, by_threshold = eq.threshold_gradients(w, theta, dw, dtheta)
        log_step = _direction(ws, by_log, size, adam) + load(ws, state.DECAY * size)
        log_step = log_step * learning_rate * load(ws, state.RATE * size)
        shift = _direction(thetas, by_threshold, size, adam)
        shift = shift * learning_rate * load(thetas, state.RATE * size)
        w, theta = eq.move_threshold(w, theta, log_step, shift, k)
        store(ws, 0, w)
        store(thetas, 0, theta)
    for p in range(2 * theta_start if fit.by_threshold else 0, size, LANES):
        entry = at(planes, p)
        gradient = _take_gradient(entry, at(sums, p), size, n_chunks)
        rate = learning_rate * load(entry, state.RATE * size)
        value = eq.descend(load(entry, 0), _direction(entry, gradient, size, adam), rate)
        l1, decay = load(entry, state.L1 * size), load(entry, state.DECAY * size)
        store(entry, 0, eq.shrink(value, l1, decay, rate))


@helper
def finish_pass(fit: Any, turn: int, like: Real) -> None:
    """Update the parameters, and write the history where the pass ends a set of rows."""
    epoch, batch = turn // fit.n_passes, turn % fit.n_passes
    training = batch < fit.n_batches
    if training:
        _update(fit, epoch * fit.n_batches + batch, like)
    if batch < fit.n_batches - 1:
        return
    sums = pointer(fit.tallies, 0.0)
    for tally in range(N_TALLIES + fit.n_dendrites):
        value = 0.0
        for chunk in range(1, fit.n_chunks + 1):
            value += sums[chunk * fit.tally_size + tally]
            sums[chunk * fit.tally_size + tally] = 0
        sums[tally] = value
    history = at(pointer(fit.history, 0.0), epoch * (state.EVAL_SCORE + 1))
    history[state.LOSS if training else state.EVAL_LOSS] = sums[LOSS_SUM] / sums[WEIGHT_SUM]
    history[state.SCORE if training else state.EVAL_SCORE] = sums[HIT_SUM] / sums[WEIGHT_SUM]
    if training:
        activity = pointer(fit.activity, 0.0)
        for j in range(fit.n_dendrites):
            activity[j] = sums[N_TALLIES + j] / sums[WEIGHT_SUM]
