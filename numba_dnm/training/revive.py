"""Reviving: reopening a neuron whose dendrites are all too faint to pass a gradient."""

import math

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs import splits
from numba_dnm.kernels import devices, state
from numba_dnm.kernels.neurons import Neurons
from numba_dnm.kernels.state import FitState
from numba_dnm.models.neuron import SILENCE

PERIOD = 50  # epochs between checks
_REVIVED_OUTPUT = 0.01
_LARGEST_RMS = 0.25
_SAMPLE_ROWS = 4096
_SAMPLE_STEPS = 50_000_000


def mean_outputs(fit: FitState) -> Array:
    """Each dendrite's mean output over the training rows, or over a sample if they are many."""
    fit.fetch_planes()
    neuron = Neurons.pack(fit.view(state.VALUE), fit.settings.k, 1, fit.planes.dtype, sparse=False)
    outputs = devices.backend("cpu").run_neurons(neuron, _sample(fit), state.DENDRITES, 1)
    return np.asarray(outputs[0].mean(axis=0, dtype=float))


def _sample(fit: FitState) -> Array:
    affordable = _SAMPLE_STEPS // (fit.settings.n_dendrites * fit.n_inputs)
    rows = splits.sample(fit.rows.index, min(_SAMPLE_ROWS, max(128, affordable)))
    return np.asarray(fit.rows.inputs[rows])


def revive_if_silent(fit: FitState) -> bool:
    """If every dendrite is silent, lift each one's mean output to 0.01 or more, and say so."""
    # The kernels' own tally is free, but it lags the weights, so it only rules silence out.
    if (fit.step and fit.activity.max() > 10 * SILENCE) or not mean_outputs(fit).max() < SILENCE:
        return False
    k, inputs = fit.settings.k, _sample(fit).astype(float)
    exponents = np.empty_like(inputs)
    all_w, all_theta = fit.view(state.VALUE)[:2]
    for j, (w, theta) in enumerate(zip(all_w.astype(float), all_theta.astype(float), strict=True)):
        shrink = _LARGEST_RMS / max(_LARGEST_RMS, math.sqrt(w @ w / len(w)))
        np.multiply(inputs, -k * shrink * w, out=exponents)
        exponents += k * shrink * theta
        exponents -= (largest := exponents.max())
        # -ln d is at most the sum of the synapses' odds, and θ scales that sum.
        log_odds = largest + math.log(np.exp(exponents, out=exponents).sum() / len(inputs))
        all_w[j] = shrink * w
        all_theta[j] = shrink * theta - (log_odds - math.log(-math.log(_REVIVED_OUTPUT))) / k
    fit.planes[state.MEAN : state.SQUARE + 1] = 0
    fit.settings = fit.settings._replace(adam_start=fit.step)
    return True
