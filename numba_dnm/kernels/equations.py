"""The paper's Eqs. 1-17, and the losses and optimizer steps beside them.

These lines are what runs. A GPU thread calls them on one number, and the CPU on a vector of rows
(see `cpu/lanes.py`), so none branches on a value. Constants are float32, which widens to float64
where needed; a Python float would widen float32 instead.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

type Real = Any  # float32, float64, or a vector of either

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
LOG2_E = math.log2(math.e)
BETA_1 = 0.9
_LOG_BETA_1 = math.log(BETA_1)
EPSILON = 1e-8
LEAST_STEEPNESS, MOST_STEEPNESS = np.float32(0.05), np.float32(2000)  # |k·w| under `move_threshold`

# The losses, each with its link. `losses.py` has a class for each, with the same maths in NumPy.
SQUARED, ABSOLUTE, QUANTILE, POISSON, SIGMOID_SQUARED, SIGMOID_LOG = range(6)
SOFTMAX_SQUARED, SOFTMAX_LOG = range(100, 102)
_LARGEST_LOG_MEAN, _TINY = np.float32(20), np.float32(1e-30)


def exp2(t: Real) -> Real:
    """2^t, which overflows to infinity. Each device compiles its own fastest form."""
    return np.exp2(t)


@register_jitable
def synapse_line(w: Real, theta: Real, k: Real) -> tuple[Real, Real]:
    """Eq. 1's exponent, -k(wx - θ), in base 2 and as a line in x: its slope and offset."""
    gain = k * type(k)(LOG2_E)
    return -gain * w, gain * theta


@register_jitable
def synapse_odds(x: Real, slope: Real, offset: Real) -> Real:
    """Eqs. 1 and 10: the synapse gives s = 1 / (1 + odds)."""
    return exp2(slope * x + offset)


@register_jitable
def join_synapse(resistance: Real, odds: Real) -> Real:
    """Eqs. 2 and 11, one factor at a time. The running product is 1 / d, which saves dividing."""
    return resistance * (ONE + odds)


@register_jitable
def dendrite(resistance: Real) -> Real:
    """Eqs. 2 and 11, once every synapse has joined."""
    return ONE / resistance


@register_jitable
def join_dendrite(membrane: Real, d: Real, soma_weight: Real) -> Real:
    """Eq. 3, one term at a time, starting from -θs. The paper's soma weights are all 1."""
    return membrane + soma_weight * d


@register_jitable
def soma(membrane: Real, k_s: Real) -> Real:
    """Eqs. 4 and 12, where `membrane` is m - θs."""
    return ONE / (ONE + exp2(-k_s * type(k_s)(LOG2_E) * membrane))


@register_jitable
def squared_loss(o: Real, target: Real) -> Real:
    """Eq. 5. Its derivative by o is o - target."""
    return HALF * (target - o) * (target - o)


@register_jitable
def descend(value: Real, direction: Real, learning_rate: Real) -> Real:
    """Eqs. 6-9, where `direction` is the gradient."""
    return value - learning_rate * direction


@register_jitable
def soma_backward(do: Real, o: Real, k_s: Real) -> Real:
    """Eq. 14: from ∂E/∂o to ∂E/∂m."""
    return do * k_s * o * (ONE - o)


@register_jitable
def dendrite_backward(dd: Real, d: Real, k: Real) -> Real:
    """Eqs. 15-16, the part that a dendrite's synapses share: k·d·∂E/∂d.

    The product over the other synapses is d / s, and ∂s/∂w is k·x·s·(1 - s), so s cancels.
    """
    return dd * d * k


@register_jitable
def synapse_closure(odds: Real) -> Real:
    """Eqs. 15-16, each synapse's own part: 1 - s. Infinite odds give 1."""
    return min(ONE, odds / (ONE + odds))


@register_jitable
def synapse_backward(dw: Real, dtheta: Real, x: Real, shared: Real, closure: Real) -> Real:
    """Eqs. 13 and 17: add one row's ∂E/∂w and ∂E/∂θ to their sums."""
    return dw + shared * closure * x, dtheta - shared * closure


# What follows goes beyond the paper.


@register_jitable
def softplus2(t: Real, like: Real) -> Real:
    """ln(1 + 2^t) without overflow; for a synapse's exponent t it is -ln s."""
    return max(t, ZERO) * type(like)(1 / LOG2_E) + math.log1p(exp2(-abs(t)))


@register_jitable
def jitter(d: Real, draw: Real, spread: Real) -> Real:
    """A dendrite's output with noise. `dendrite_backward` of that is still the exact derivative."""
    return d * (ONE + spread * draw)


@register_jitable
def binary_log_loss(membrane: Real, target: Real, k_s: Real) -> Real:
    """The cross-entropy of the soma's output. Its derivative by m is k_s·(o - target)."""
    t = membrane * (k_s * type(k_s)(LOG2_E))
    return (max(t, ZERO) - target * t) * type(k_s)(1 / LOG2_E) + math.log1p(exp2(-abs(t)))


@register_jitable
def _sign(x: Real, like: Real) -> Real:
    return (x > ZERO) * type(like)(1) - (x < ZERO) * type(like)(1)


@register_jitable
def _log(x: Real) -> Real:
    """ln x, from the `log1p` of numbers that are not negative, which is all that vectors have."""
    return math.log1p(max(x - ONE, ZERO)) - math.log1p(max(ONE / x - ONE, ZERO))


@register_jitable
def is_softmax(loss: int) -> bool:
    """Such a loss takes all the outputs at once, with a class code or each one's probability."""
    return loss >= SOFTMAX_SQUARED


@register_jitable
def output_loss(
    loss: int, membrane: Real, target: Real, k_s: Real, cutoff: Real
) -> tuple[Real, Real, Real]:
    """One output's loss, whether its class is right, and ∂E/∂m, for any loss but a softmax."""
    if loss == SIGMOID_SQUARED:
        o = soma(membrane, k_s)
        value, dm = squared_loss(o, target), soma_backward(o - target, o, k_s)
    elif loss == SIGMOID_LOG:
        o = soma(membrane, k_s)
        value, dm = binary_log_loss(membrane, target, k_s), k_s * (o - target)
    elif loss == ABSOLUTE:
        o = membrane
        value, dm = abs(o - target), _sign(o - target, k_s)
    elif loss == QUANTILE:
        o = membrane
        dm = HALF * _sign(o - target, k_s) + (HALF - cutoff)
        value = dm * (o - target)
    elif loss == POISSON:
        log_mean = min(membrane, _LARGEST_LOG_MEAN)  # beyond it, Adam's squares would overflow
        o = exp2(log_mean * type(k_s)(LOG2_E))
        value, dm = o - target + target * (_log(target + _TINY) - log_mean), o - target
    else:
        o = membrane
        value, dm = squared_loss(o, target), o - target
    return value, (o > cutoff) == (target > HALF), dm


@register_jitable
def softmax_term(membrane: Real, largest: Real, like: Real) -> Real:
    """One class's share before normalising."""
    return exp2((membrane - largest) * type(like)(LOG2_E))


@register_jitable
def softmax_log_loss(true_membrane: Real, largest: Real, total: Real) -> Real:
    """-ln of the true class's share; `total` is the sum of the `softmax_term`s."""
    return math.log1p(total - ONE) + (largest - true_membrane)


@register_jitable
def softmax_backward(o: Real, wanted: Real, pull: Real, loss: int) -> Real:
    """∂E/∂m for one class. Only Eq. 5 needs `pull`, the sum over the classes of o·(o - wanted)."""
    return o - wanted if loss == SOFTMAX_LOG else o * (o - wanted - pull)


@register_jitable
def adam_corrections(n_steps: Real, beta_2: Real) -> tuple[Real, Real]:
    """What undoes the bias of the two moments after `n_steps` steps."""
    real = type(beta_2)
    return (
        real(-1) / math.expm1(real(n_steps) * real(_LOG_BETA_1)),
        real(-1) / math.expm1(real(n_steps) * math.log1p(beta_2 - ONE)),
    )


@register_jitable
def adam(
    gradient: Real, mean: Real, square: Real, beta_2: Real, corrections: tuple[Real, Real, Real]
) -> tuple[Real, Real, Real]:
    """Adam's direction for `descend`, and its two moments after this step.

    `corrections` are those of `adam_corrections`, and then ε.
    """
    real = type(beta_2)
    mean = mean + real(1 - BETA_1) * (gradient - mean)
    square = square + (ONE - beta_2) * (gradient * gradient - square)
    spread = math.sqrt(square * corrections[1]) + corrections[2]
    return mean * corrections[0] / spread, mean, square


@register_jitable
def shrink(value: Real, l1: Real, decay: Real, learning_rate: Real) -> Real:
    """Weight decay, then the proximal L1 step, which leaves small values at exactly zero."""
    value = value - learning_rate * decay * value
    reach = learning_rate * l1
    return value - max(-reach, min(reach, value))


@register_jitable
def threshold_gradients(w: Real, theta: Real, dw: Real, dtheta: Real) -> tuple[Real, Real]:
    """From ∂E/∂w and ∂E/∂θ to the derivatives by ln |w| and by the threshold θ/w."""
    return dw * w + dtheta * theta, dtheta * w


@register_jitable
def move_threshold(w: Real, theta: Real, log_step: Real, step: Real, k: Real) -> tuple[Real, Real]:
    """w and θ after ln |w| falls by `log_step`, and the threshold by `step`.

    A steep synapse's threshold moves in units of its own width. Steps on w and θ themselves would
    barely change such a synapse's steepness, and would throw its threshold about.
    """
    steepness = abs(k * w) + (w == ZERO)
    width = ONE / steepness
    factor = exp2(-log_step * type(k)(LOG2_E))
    factor = min(max(factor, LEAST_STEEPNESS * width), MOST_STEEPNESS * width)
    return factor * w, factor * (theta - w * step * min(ONE, width))
