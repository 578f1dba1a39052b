"""Where w and θ start: the paper's five initializers (§3.2, §3.4), `open`, and the user's own."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array

type Shape = tuple[int, int]  # dendrites, inputs
type Synapses = tuple[Array, Array]  # w, θ

OPEN_OUTPUT = 0.1  # what an `open` dendrite gives at any width
OPEN_SPREAD = 0.5  # the standard deviation of its k·w


def _gaussian(sd: float, shape: Shape, rng: Generator) -> Synapses:
    return rng.normal(0, sd, shape), rng.normal(0, sd, shape)


def _random(shape: Shape, b: float, k: float, rng: Generator) -> Synapses:
    return rng.uniform(-1, 1, shape), rng.uniform(-1, 1, shape)


def _normal(shape: Shape, b: float, k: float, rng: Generator) -> Synapses:
    return _gaussian(1, shape, rng)  # the paper gives no σ


def _he(shape: Shape, b: float, k: float, rng: Generator) -> Synapses:
    return _gaussian(math.sqrt(2 / shape[1]), shape, rng)


def _xavier(shape: Shape, b: float, k: float, rng: Generator) -> Synapses:
    return _gaussian(math.sqrt(1 / shape[1]), shape, rng)


def _nonneg(shape: Shape, b: float, k: float, rng: Generator) -> Synapses:
    return rng.uniform(0, b, shape), np.full(shape, b / 4)


def _open(shape: Shape, b: float, k: float, rng: Generator) -> Synapses:
    """Each synapse starts near the N-th root of OPEN_OUTPUT, so the product does not vanish."""
    odds = math.expm1(-math.log(OPEN_OUTPUT) / shape[1])
    return rng.normal(0, OPEN_SPREAD / k, shape), np.full(shape, math.log(odds) / k)


INITIALIZERS: dict[str, Callable[[Shape, float, float, Generator], Synapses]] = {
    "random": _random,
    "normal": _normal,
    "he": _he,
    "xavier": _xavier,
    "nonneg": _nonneg,
    "open": _open,
}


def checked_synapses(pair: Iterable[ArrayLike], shape: Shape, source: str) -> Synapses:
    """A user's `(w, theta)` as float64 arrays, or an error that names the option `source`."""
    try:
        w, theta = (np.asarray(part, float) for part in pair)
    except (TypeError, ValueError):
        raise InputError(Option(source), " must give a pair of number arrays, (w, theta)") from None
    if w.shape != shape or theta.shape != shape:
        raise InputError(
            Option(source),
            f" gave w of shape {w.shape} and theta of shape {theta.shape}, but both must "
            f"be (n_dendrites, n_inputs) = {shape}",
        )
    if not (np.isfinite(w).all() and np.isfinite(theta).all()):
        raise InputError(Option(source), " gave w or theta with NaN or infinite values")
    return w, theta
