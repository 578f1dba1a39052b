"""The paper's Section 3 (Eqs. 18-33): what each initializer does to a dendrite of N inputs.

Inputs are uniform on [0, 1], as there. Products are kept as logarithms, so nothing underflows.
"""

import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from numba_dnm._util.types import Array, JsonDict
from numba_dnm.initializers import INITIALIZERS, OPEN_SPREAD
from numba_dnm.options import TABLE_3, Options
from numba_dnm.training import bare

WIDTHS = (2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000)
LN_10 = math.log(10)
_SAMPLE_SYNAPSES = 20_000  # drawn for each measurement
_N_GRADIENTS = 32  # at most


class Law(NamedTuple):
    """A distribution as a quadrature rule."""

    nodes: Array
    weights: Array


class Synapse(NamedTuple):
    """Expectations over x, w and θ of s, Eq. 18."""

    mean: float  # Eqs. 19-22; Eqs. 27 and 31 take the sigmoid of the mean instead
    variance: float
    mean_log: float  # of ln s
    slope: float  # of ∂s/∂w, Eq. 16
    mean_log_slope: float


@functools.cache
def _uniform(low: float, high: float) -> Law:
    nodes, weights = np.polynomial.legendre.leggauss(24)
    return Law(low + (high - low) * (nodes + 1) / 2, weights / 2)


def _normal(sd: float) -> Law:
    """Evenly spaced nodes: on a steep sigmoid they converge far sooner than Gauss-Hermite's."""
    nodes = np.linspace(-6, 6, 49)
    weights = np.exp(-(nodes**2) / 2)
    return Law(sd * nodes, weights / weights.sum())


def _laws(init: str, n_inputs: int, b: float, k: float) -> tuple[Law, Law]:
    """Those of w and θ."""
    if init == "random":
        return _uniform(-1, 1), _uniform(-1, 1)
    variances = {"normal": 1, "he": 2 / n_inputs, "xavier": 1 / n_inputs}
    if init in variances:
        law = _normal(math.sqrt(variances[init]))
        return law, law
    theta = INITIALIZERS[init]((1, n_inputs), b, k, np.random.default_rng(0))[1][0, :1]  # fixed
    return {"nonneg": _uniform(0, b), "open": _normal(OPEN_SPREAD / k)}[init], Law(
        theta, np.ones(1)
    )


def synapse_moments(init: str, n_inputs: int, b: float, k: float) -> Synapse:
    """The triple integrals of §3.2 and §3.5.1."""
    x, (w, theta) = _uniform(0, 1), _laws(init, n_inputs, b, k)
    inputs = x.nodes[:, None, None]
    z = k * (inputs * w.nodes[:, None] - theta.nodes)
    log_s = np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z)))
    s = np.exp(log_s)

    def expect(values: Array) -> float:
        return float(values @ theta.weights @ w.weights @ x.weights)

    mean, slope = expect(s), k * expect(inputs * np.exp(2 * log_s - z))  # 1 - s = s·exp(-z)
    mean_log_slope = math.log(k) - 1 + expect(2 * log_s - z)  # E[ln x] is -1
    return Synapse(mean, expect((s - mean) ** 2), expect(log_s), slope, mean_log_slope)


def _soma(options: Options) -> dict[str, float]:
    """Section 3 is about the threshold soma, whichever the study trains."""
    own = {name: getattr(options, name) for name in ("k", "k_s", "theta_s")}
    return {name: TABLE_3[name] if value is None else value for name, value in own.items()}


def predict(init: str, n_inputs: int, options: Options) -> dict[str, float]:
    """By quadrature, for one dendrite. `typical` is the geometric mean."""
    k, k_s, theta_s = _soma(options).values()
    s = synapse_moments(init, n_inputs, options.b, k)
    log_mean = math.log(s.mean)

    def log_soma_slope(log_d: float) -> float:  # Eq. 14, taken at the mean d: it hardly varies
        z = k_s * (math.exp(log_d) - theta_s)
        return float(math.log(k_s) - np.logaddexp(0, z) - np.logaddexp(0, -z))

    mean, typical = n_inputs * log_mean, n_inputs * s.mean_log  # Eq. 32
    # Eq. 33: the soma's slope, the other synapses (Eqs. 23-26) and this one's slope.
    mean_gradient = log_soma_slope(mean) + (mean - log_mean) + math.log(s.slope)
    typical_gradient = log_soma_slope(mean) + (typical - s.mean_log) + s.mean_log_slope
    return {
        "synapse_mean": s.mean,
        "synapse_variance": s.variance,
        "log10_mean_dendrite": mean / LN_10,
        "log10_typical_dendrite": typical / LN_10,
        "log10_mean_gradient": mean_gradient / LN_10,
        "log10_typical_gradient": typical_gradient / LN_10,
    }


def measure(init: str, n_inputs: int, options: Options, rng: Generator) -> dict[str, float]:
    """The same from the kernels in float64, on weights that the initializer itself draws."""
    soma = _soma(options)
    n_dendrites = max(_SAMPLE_SYNAPSES // n_inputs, 4)
    w, theta = INITIALIZERS[init]((n_dendrites, n_inputs), options.b, soma["k"], rng)
    keywords: JsonDict = {**soma, "device": "cpu", "n_jobs": 1}
    # Each synapse gets an input of its own as a factor of its w, so that all share a row of ones.
    x, ones = rng.random(w.shape), np.ones((1, n_inputs))
    log_d = bare.log_dendrites(ones, w * x, theta, **keywords)
    lone = (part.reshape(-1, 1)[:_SAMPLE_SYNAPSES] for part in (w * x, theta))
    s = np.exp(bare.log_dendrites(ones[:, :1], *lone, **keywords))
    x, w, theta = (part[:_N_GRADIENTS, None] for part in (x, w, theta))  # neurons of one dendrite
    loss, dw, _ = bare.gradients(ones, [0], w * x, theta, **keywords)
    slopes = np.abs(dw) * x / np.sqrt(2 * loss)[:, None, None]  # aiming for 0, ∂E/∂w is o·∂o/∂w
    gradient = float(np.log10(slopes).mean()) if slopes.all() else math.nan  # or it underflowed
    return {
        "measured_synapse_mean": float(s.mean()),
        "measured_synapse_variance": float(s.var()),
        "measured_log10_typical_dendrite": float(log_d.mean()) / LN_10,
        "measured_log10_typical_gradient": gradient,
    }


def sweep(inits: Iterable[str], options: Options) -> list[JsonDict]:
    """A row for each initializer and width."""
    rng = np.random.default_rng(options.random_state)
    return [
        {"init": init, "n_inputs": n, **predict(init, n, options), **measure(init, n, options, rng)}
        for init in inits
        for n in WIDTHS
    ]
