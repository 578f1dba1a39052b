"""Losses for amounts. Each output has a target column of its own."""

from dataclasses import dataclass

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.sums import dot
from numba_dnm._util.types import Array
from numba_dnm.kernels import equations
from numba_dnm.losses.base import GAIN_PRIOR_ROWS, Calibration, Loss

_BISECTIONS = 8
_NEAR_SHARE = 0.3  # of the rows: those nearest to their target tell the errors' density
_LEAST_WIDTH, _TINY = 0.01, 1e-30
_USUAL_SHARE, _FAR = 0.9, 10.0
_LARGEST_LOG_MEAN = 80.0  # keeps exp within float32


class Squared(Loss):
    """Eq. 5 on the membranes themselves, summed over the outputs. Its score is R²."""

    name, code = "squared", equations.SQUARED

    def link(self, membranes: Array) -> Array:
        return membranes

    def standardise(self, amounts: Array, weight: Array | None) -> tuple[float, float]:
        centre = float(np.average(amounts, weights=weight))
        reach = float(np.abs(amounts - centre).max()) or 1.0  # keeps the squares in range
        spread = float(np.sqrt(np.average(((amounts - centre) / reach) ** 2, weights=weight)))
        return centre, reach * spread

    def prior(self, target: Array, weight: Array, n_outputs: int) -> Array:
        return np.asarray(np.average(target.reshape(-1, n_outputs).astype(float), 0, weight))

    def value(self, outputs: Array, target: Array) -> Array:
        return np.asarray(np.square(self.gradient(outputs, target)).sum(axis=-1) / 2)

    def gradient(self, outputs: Array, target: Array) -> Array:
        return np.asarray(outputs - self.wanted(target, outputs))

    def curvature(self, outputs: Array, target: Array) -> Array:
        return np.ones_like(outputs)

    def score(self, mean_loss: Array, accuracy: Array, target: Array, weight: Array) -> Array:
        shares = weight.astype(float)
        variance = np.sum(np.average(np.square(target - np.average(target, 0, shares)), 0, shares))
        return np.asarray(1 - 2 * mean_loss / (variance if np.ptp(target) else 1.0))

    def calibrate(
        self, membranes: Array, target: Array, weight: Array, prior: Array
    ) -> Calibration:
        lift = (membranes - prior).ravel()
        target = target.ravel() - np.tile(prior, len(target))
        weight = weight.astype(float).repeat(len(prior))
        pulled = weight * lift
        gain = (dot(pulled, target) + GAIN_PRIOR_ROWS) / (dot(pulled, lift) + GAIN_PRIOR_ROWS)
        gain = min(max(gain, 0), 1)  # stretching would overshoot once the fit has seen all rows
        loss, prior_loss = (dot(weight, (each * lift - target) ** 2) for each in (gain, 0))
        return Calibration(gain, loss / (prior_loss or 1.0))


class _SearchedLoss(Loss):
    """A convex loss with no closed forms. Its score is the share of the prior's loss it saves."""

    def _prior_loss(self, prior: Array, target: Array, weight: Array) -> float:
        outputs = np.broadcast_to(self.link(prior), (len(target), len(prior)))
        return float(np.average(self.value(outputs, target), weights=weight)) or 1.0

    def score(self, mean_loss: Array, accuracy: Array, target: Array, weight: Array) -> Array:
        prior = self.prior(target, weight, target.size // len(target))
        return np.asarray(1 - mean_loss / self._prior_loss(prior, target, weight))

    def calibrate(
        self, membranes: Array, target: Array, weight: Array, prior: Array
    ) -> Calibration:
        """Bisection on the loss's slope. As for squared error, the gain is at most 1."""
        lift, prior_loss = membranes - prior, self._prior_loss(prior, target, weight)
        pulled = lift * weight[:, None]

        def is_too_large(gain: float) -> bool:
            slope = np.sum(pulled * self.gradient(self.link(prior + gain * lift), target))
            return bool(slope > GAIN_PRIOR_ROWS * prior_loss * (1 - gain))

        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS if is_too_large(1) else 0):
            middle = (low + high) / 2
            low, high = (low, middle) if is_too_large(middle) else (middle, high)
        losses = self.value(self.link(prior + high * lift), target)
        return Calibration(high, float(np.average(losses, weights=weight)) / prior_loss)


@dataclass(frozen=True)
class Quantile(_SearchedLoss):
    """The pinball loss, which is least where that share of the targets lies below the output."""

    name, code = "quantile", equations.QUANTILE
    predicts_mean = False

    quantile: float = 0.5

    def link(self, membranes: Array) -> Array:
        return membranes

    def kernel_cutoff(self, threshold: float) -> float:
        return self.quantile

    def _best_constant(self, amounts: Array, weight: Array | None) -> Array:
        return np.asarray(
            np.quantile(amounts, self.quantile, 0, method="inverted_cdf", weights=weight)
        )

    def standardise(self, amounts: Array, weight: Array | None) -> tuple[float, float]:
        """The scale is a mean distance, in which outliers count as the farthest usual values."""
        centre = float(self._best_constant(amounts, weight))
        distances = np.abs(amounts - centre)
        if distances.any():
            usual = np.quantile(distances[distances > 0], _USUAL_SHARE, method="lower")
            distances = np.minimum(distances, _FAR * usual)
        return centre, float(np.average(distances, weights=weight))

    def calibrate(
        self, membranes: Array, target: Array, weight: Array, prior: Array
    ) -> Calibration:
        """How far off an outlier lies changes no gain, but would drown the other rows' loss."""
        near = self.wanted(target, membranes).clip(membranes - _FAR, membranes + _FAR)
        return super().calibrate(membranes, near, weight, prior)

    def prior(self, target: Array, weight: Array, n_outputs: int) -> Array:
        return self._best_constant(target.reshape(-1, n_outputs), weight.astype(float)).astype(
            float
        )

    def value(self, outputs: Array, target: Array) -> Array:
        errors = outputs - self.wanted(target, outputs)
        return np.asarray((errors * self._slopes(errors)).sum(axis=-1))

    def _slopes(self, errors: Array) -> Array:
        return np.asarray(np.sign(errors) / 2 + (0.5 - self.quantile))

    def gradient(self, outputs: Array, target: Array) -> Array:
        return self._slopes(outputs - self.wanted(target, outputs))

    def curvature(self, outputs: Array, target: Array) -> Array:
        """A row's own is 0 or infinite, so each gets the mean: the density of errors near 0."""
        share = min(_NEAR_SHARE, self.quantile, 1 - self.quantile)
        widths = np.quantile(np.abs(outputs - self.wanted(target, outputs)), share, axis=0)
        jump = self._slopes(np.ones(1)) - self._slopes(-np.ones(1))
        densities = jump * share / (2 * np.maximum(widths, _LEAST_WIDTH))
        return np.asarray(np.ones_like(outputs) * densities, outputs.dtype)


class Absolute(Quantile):
    """The size of the error, which is least at the median."""

    name, code = "absolute", equations.ABSOLUTE

    def _slopes(self, errors: Array) -> Array:
        return np.asarray(np.sign(errors))


class Poisson(_SearchedLoss):
    """Half the Poisson deviance, for counts and rates. The membrane is the mean's logarithm."""

    name, code = "poisson", equations.POISSON

    def link(self, membranes: Array) -> Array:
        return np.asarray(np.exp(np.minimum(membranes, _LARGEST_LOG_MEAN)))

    def standardise(self, amounts: Array, weight: Array | None) -> tuple[float, float]:
        if amounts.min() < 0 or not amounts.any():
            problem = f"has {amounts.min():g}" if amounts.any() else "is 0 in every row"
            raise InputError(
                Option("loss", self.name), f" needs amounts from 0 up, but the target {problem}"
            )
        return 0.0, float(np.average(amounts, weights=weight))

    def membrane_units(self, centre: Array, scale: Array) -> tuple[Array, Array]:
        return np.log(scale), np.ones_like(scale)

    def prior(self, target: Array, weight: Array, n_outputs: int) -> Array:
        means = np.average(target.reshape(-1, n_outputs).astype(float), 0, weight)
        return np.asarray(np.log(means + _TINY))

    def value(self, outputs: Array, target: Array) -> Array:
        wanted = self.wanted(target, outputs)
        log_ratios = np.log(wanted + _TINY) - np.log(outputs + _TINY)
        return np.asarray((outputs - wanted + wanted * log_ratios).sum(axis=-1))

    def gradient(self, outputs: Array, target: Array) -> Array:
        return np.asarray(outputs - self.wanted(target, outputs))

    def curvature(self, outputs: Array, target: Array) -> Array:
        return outputs
