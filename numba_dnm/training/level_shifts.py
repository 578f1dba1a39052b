"""A shift of the target's level in the latest rows, which validation by time cannot see.

No fold trains on the latest rows and is then scored on later ones, so the shift is detected in the
residuals instead, and learned by one more dendrite.
"""

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs import splits
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.options import Options
from numba_dnm.training import monotone, rewiring
from numba_dnm.training.growing import derivatives
from numba_dnm.training.loop import run_membranes

CORRELATION_ROWS = 2000
MIN_RANK_CORRELATION = 0.97  # with the time
MIN_BLOCK_COUNT = 4  # so the longest shift covers a quarter of the rows
MIN_BLOCK_ROWS = 4
BLOCK_GROWTH = 1.5
MIN_SHIFT_Z_SCORE = 4.0
MAX_RESIDUAL_Z_SCORE = 2.5  # residuals are clipped to this, so that one outlier is not a shift
STEP_LOGIT = 4.0  # of the new synapse, at the median of the shifted rows
NEWTON_STEPS = 40
RIDGE = 0.1  # keeps the shift finite where the latest rows are all of one class


def _compute_ranks(values: Array) -> Array:
    ordered = np.sort(values)
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")
    return np.asarray((ranks - ranks.mean()) / (ranks.std() or 1))


def find_time_proxies(problem: Problem, times: Array) -> Array:
    """A mask of the inputs that rise or fall with the time, as a date or a serial number does."""
    rows = splits.sample(problem.rows.index, CORRELATION_ROWS)
    order = _compute_ranks(times[rows])
    agreement = [np.mean(_compute_ranks(values) * order) for values in problem.rows.inputs[rows].T]
    is_proxy = np.abs(agreement) > MIN_RANK_CORRELATION
    if problem.statistics is not None and problem.statistics.scale is not None:
        is_proxy[-len(problem.statistics.scale) :] = False  # the levels' means stay together
    return is_proxy


def count_shifted_rows(problem: Problem, outputs: Array) -> int:
    """Return how many of the latest rows have residuals at a new level, or 0.

    The latest block's mean residual is compared with those of earlier blocks of its length, so
    autocorrelation and seasons that the model misses do not count.
    """
    assert problem.times is not None
    _, target, weight, _ = problem.rows
    order = np.argsort(-problem.times, kind="stable")
    residuals = (problem.loss.gradient(outputs, target) * weight[:, None])[order]
    bound = MAX_RESIDUAL_Z_SCORE * residuals.std(axis=0)
    residuals = residuals.clip(-bound, bound)
    block_length, max_shifted_count = MIN_BLOCK_ROWS, 0
    while (block_count := len(residuals) // block_length) >= MIN_BLOCK_COUNT:
        blocks = residuals[: block_count * block_length].reshape(block_count, block_length, -1)
        means = blocks.mean(axis=1)
        standard_error = residuals[block_length:].std(axis=0) / np.sqrt(block_length)
        # Few blocks give a noisy deviation: widen it by the first-order ratio of Student's t to z.
        t_ratio = 1 + (MIN_SHIFT_Z_SCORE**2 + 1) / (4 * (block_count - 2))
        scale = np.maximum(t_ratio * means[1:].std(axis=0, ddof=1), standard_error)
        is_shifted = np.abs(means[0] - means[1:].mean(axis=0)) > MIN_SHIFT_Z_SCORE * scale
        block_length = round(BLOCK_GROWTH * block_length)
        max_shifted_count = block_length if is_shifted.any() else max_shifted_count
    if not max_shifted_count:
        return 0
    sums = (residuals - residuals.mean(axis=0))[:max_shifted_count].cumsum(axis=0)
    gains = np.square(sums).sum(axis=1) / np.arange(1, len(sums) + 1)
    return MIN_BLOCK_ROWS + int(gains[MIN_BLOCK_ROWS - 1 :].argmax())


def _find_usable_proxies(problem: Problem, options: Options) -> Array:
    """Return a mask of the time proxies on which a step of either sign is allowed."""
    if problem.times is None or options.preset != "tabular":
        return np.zeros(problem.n_inputs, bool)
    is_proxy = find_time_proxies(problem, problem.times)
    directions = monotone.input_directions(problem, options)
    return is_proxy if directions is None else np.asarray(is_proxy & (directions == 0))


def misses_level_shift(problem: Problem, neuron: SparseParameters, options: Options) -> bool:
    """Return whether the residuals of `neuron` end in a shift that a time proxy could learn."""
    if not _find_usable_proxies(problem, options).any():
        return False
    outputs = problem.loss.link(run_membranes(options, neuron, problem.rows.inputs))
    return count_shifted_rows(problem, outputs) > 0


def add_level_shift(
    problem: Problem, neuron: SparseParameters, options: Options
) -> SparseParameters:
    """Return `neuron` with a step on a time proxy, if its latest residuals show a level shift."""
    if not (is_proxy := _find_usable_proxies(problem, options)).any():
        return neuron
    assert problem.times is not None
    inputs, target, weight, _ = problem.rows
    raw_predictions = run_membranes(options, neuron, inputs)
    shifted_count = count_shifted_rows(problem, problem.loss.link(raw_predictions))
    if not shifted_count:
        return neuron
    is_shifted = problem.times >= np.sort(problem.times)[-shifted_count]
    if is_shifted.all():
        return neuron
    # Use the proxy that best separates the shifted rows, with a sign that makes it rise.
    proxies = inputs[:, is_proxy].astype(float)
    proxies *= (signs := np.sign(proxies[is_shifted].mean(axis=0) - proxies.mean(axis=0)))
    thresholds = (proxies[~is_shifted].max(axis=0) + proxies[is_shifted].min(axis=0)) / 2
    margins = np.median(proxies[is_shifted], axis=0) - thresholds
    best = int(margins.argmax())
    if margins[best] <= 0:
        return neuron
    w = np.array([STEP_LOGIT / margins[best] / options.k])
    step = SparseParameters(
        np.array([0, 1]),
        np.flatnonzero(is_proxy)[[best]],
        w * signs[best],
        w * thresholds[best],
        np.ones((1, 1)),
        np.zeros(1),
    )
    activations, shifts = run_membranes(options, step, inputs), np.zeros(len(neuron.soma_bias))
    rows = np.flatnonzero(activations[:, 0] > 1e-3)
    activations, arguments = activations[rows], (target[rows], weight[rows])
    for _ in range(NEWTON_STEPS):
        shifted = raw_predictions[rows] + activations * shifts
        gradient, hessian = derivatives(problem.loss, shifted, *arguments)
        slope = (activations * gradient).sum(axis=0) + RIDGE * shifts
        curvature = (np.square(activations) * hessian).sum(axis=0) + RIDGE
        shifts -= np.clip(slope / (2 * curvature), -1, 1)  # half steps suit coupled outputs
    step = step._replace(soma_weights=shifts[:, None], soma_bias=np.zeros(len(shifts)))
    return rewiring.added([neuron, step], (1, 1))
