"""The split that a histogram favours, and the soft synapse that stands in for it, on any device.

An input's histogram has the sums of the loss's gradient and of its curvature in each bin.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from numba_dnm.kernels.equations import ONE, Real
from numba_dnm.kernels.growth import N_BINS
from numba_dnm.kernels.schedule import random_bits

type Totals = tuple[Real, Real, Real, Real]

_RIDGE = np.float32(0.7)  # in units of curvature
_EMPTY = np.float32(1e-4)  # less curvature than this is only rounding error
_LUCK = 1.5  # each input's gain grows by a random share up to this, so that members differ
_SOFTEST, _STEEPER, _N_SLOPES = 8 / N_BINS, 3.0, 5  # per bin
_SLOPE_SPREAD = 1.0  # the width of the range of the slopes' logarithm


@register_jitable
def uniform(key: int, counter: int) -> float:
    return random_bits(key, counter) / (1 << 31)


@register_jitable
def newton_step(node: Any) -> float:
    return -node.gradient / (node.curvature + _RIDGE)


@register_jitable
def totals_of(node: Any) -> Totals:
    """A node's gradient and curvature, the least curvature of a side, and the gain of no split."""
    gradient, curvature = np.float32(node.gradient), np.float32(node.curvature)
    least = _EMPTY * (ONE + np.float32(0.1) * curvature)
    return gradient, curvature, least, gradient * gradient / (curvature + _RIDGE)


@register_jitable
def try_cut(
    best: Real, best_cut: Real, cut: int, gradient: Real, curvature: Real, totals: Totals
) -> tuple[Real, Real]:
    """The best gain and cut so far, given the sums up to bin `cut`. The CPU passes vectors."""
    high_gradient, high_curvature = totals[0] - gradient, totals[1] - curvature
    gain = gradient * gradient / (curvature + _RIDGE)
    gain = gain + high_gradient * high_gradient / (high_curvature + _RIDGE)
    gain = gain * (min(curvature, high_curvature) > totals[2])
    return max(best, gain), max(best_cut, (gain > best) * cut)


@register_jitable
def offer(node: Any, candidate: int, gain: Real, cut: Real, totals: Totals) -> None:
    """Make a candidate input's best cut the node's split, if with its luck it gains more."""
    lucky_gain = (gain - totals[3]) * (1 + _LUCK * uniform(node.key, candidate))
    if lucky_gain > node.gain:
        node.gain, node.candidate, node.cut = lucky_gain, candidate, cut


@register_jitable
def soften(node: Any, sums: Any, pitch: int, slope_price: float, key: int) -> tuple[float, float]:
    """The threshold and slope, in bins, of the synapse for a node's split.

    `sums` has each bin's gradient and then its curvature, all `pitch` apart. A steeper slope must
    gain `slope_price` for each step, because noise always looks sharp.
    """
    low, high = node.cut, node.cut + 1
    while low > 0 and sums[(2 * low + 1) * pitch] < _EMPTY:
        low -= 1
    while high < N_BINS - 1 and sums[(2 * high + 1) * pitch] < _EMPTY:
        high += 1
    threshold = (low + high + 1) / 2
    slope = _SOFTEST * math.exp(_SLOPE_SPREAD * (uniform(key, 0) - 0.5))
    best_gain, best_slope = -math.inf, slope
    for step in range(_N_SLOPES):
        pull = mass = square = 0.0
        odds, factor = math.exp(min(slope * (threshold - 0.5), 700.0)), math.exp(-slope)
        first = max(0, int(threshold - 0.5 - 700 / slope))
        for index in range(first, N_BINS):
            output, curvature = 1 / (1 + odds), sums[(2 * index + 1) * pitch]
            pull += output * sums[2 * index * pitch]
            mass += output * curvature
            square += output * output * curvature
            odds *= factor
        mean = mass / node.curvature
        gain = (pull - mean * node.gradient) ** 2 / (max(square - mean * mass, 0.0) + _RIDGE)
        if gain - slope_price * step > best_gain:
            best_gain, best_slope = gain - slope_price * step, slope
        slope *= _STEEPER
    return threshold, best_slope
