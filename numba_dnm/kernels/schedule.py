"""Which rows, noise and learning rate a step gets: functions of the seed and the step alone.

No generator state is kept, so any thread on any device can take up a fit at any step.
"""

import functools
import math
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from numba_dnm.kernels.equations import HALF, ONE, Real, adam_corrections

NOISE_DRAWS = 1 << 13
NOISE_RUN = 32  # neighbouring rows of a batch read neighbouring draws, in runs of this length
_LOW_31 = (1 << 31) - 1


@register_jitable
def random_bits(key: int, counter: int) -> int:
    """31 random bits from a 31-bit key and a counter. No product overflows 64 bits."""
    bits = (key + (counter & _LOW_31) * 0x4F1BBCDD) & _LOW_31
    bits = ((bits ^ (bits >> 16)) * 0x2C1B3C6D) & _LOW_31
    bits = ((bits ^ (bits >> 13)) * 0x297A2D39) & _LOW_31
    return bits ^ (bits >> 16)


@register_jitable
def epoch_order(seed: int, epoch: int, n_rows: int) -> tuple[int, int]:
    """A start and a stride: position p of the epoch takes entry (start + p·stride) % n_rows.

    The stride shares no factor with `n_rows`, so each row comes once. The caller has shuffled the
    row list, so evenly spaced entries are a random sample.
    """
    bits = random_bits(seed, epoch)
    stride = random_bits(bits, 1) % n_rows
    divisor = 0
    while divisor != 1:
        stride += 1
        divisor, rest = stride, n_rows
        while rest:
            divisor, rest = rest, divisor % rest
    return bits % n_rows, stride % n_rows


@register_jitable
def noise_key(seed: int, step: int, position: int) -> int:
    """The key for the run of rows that holds `position`, counted from the start of the batch."""
    return random_bits(random_bits(seed ^ _LOW_31, step), position // NOISE_RUN)


@register_jitable
def noise_start(key: int, column: int) -> int:
    """Where a run of rows starts in `noise_table` for one input, or past those a dendrite."""
    return random_bits(key, column) & (NOISE_DRAWS - 1)


@functools.cache
def noise_table(dtype: np.dtype[Any]) -> NDArray[Any]:
    """Standard normal draws. Reading them at random offsets is far cheaper than drawing anew."""
    draws = np.random.default_rng(0).standard_normal(NOISE_DRAWS + NOISE_RUN)
    return np.asarray((draws - draws.mean()) / draws.std(), dtype)


@register_jitable
def cosine_rate(learning_rate: Real, step: int, n_steps: int) -> Real:
    """Half a cosine, from the full rate at step 0 towards zero at `n_steps`."""
    real = type(learning_rate)
    cosine = real(math.cos(real(math.pi) * real(step) / real(n_steps)))
    return learning_rate * HALF * (ONE + cosine)


@register_jitable
def step_sizes(fit: Any, step: int, like: Real) -> tuple[Real, tuple[Real, Real, Real]]:
    """A step's learning rate, and Adam's corrections and ε, from a device's record of the fit."""
    real = type(like)
    learning_rate, of_mean, of_square = real(fit.learning_rate), like, like
    if fit.cosine:
        learning_rate = cosine_rate(learning_rate, step, fit.last_step)
    if step < fit.warmup:
        learning_rate *= real(step + 1) / real(fit.warmup)
    if fit.adam:
        of_mean, of_square = adam_corrections(step + 1 - fit.adam_start, real(fit.beta_2))
    return learning_rate, (of_mean, of_square, real(fit.epsilon))
