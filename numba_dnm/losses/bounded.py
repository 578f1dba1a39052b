"""The paper's neuron as a regression: Eq. 5 on Eq. 4, with the target scaled into its range."""

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.losses.base import Calibration
from numba_dnm.losses.classes import SigmoidSquared
from numba_dnm.losses.regression import Squared

_MARGIN = 0.1  # of the range at each end, as a sigmoid reaches its ends only in the limit


class Bounded(Squared):
    """Its score is R². No prediction lies far outside the training targets."""

    name, code = "bounded", SigmoidSquared.code
    predicts_mean = False  # its range may exclude the mean of new rows
    _sigmoid = SigmoidSquared()

    def link(self, membranes: Array) -> Array:
        return self._sigmoid.link(membranes)

    def standardise(self, amounts: Array, weight: Array | None) -> tuple[float, float]:
        return self.scale_into(amounts, np.array([-np.inf, np.inf]))

    def scale_into(self, amounts: Array, membranes: Array) -> tuple[float, float]:
        """`standardise` for a soma whose membrane keeps between two ends."""
        low, high = self.link(membranes).tolist()
        scale = float(np.ptp(amounts)) / ((1 - 2 * _MARGIN) * (high - low) or 1.0)
        return float(amounts.min()) - scale * (low + _MARGIN * (high - low)), scale

    def membrane_units(self, centre: Array, scale: Array) -> tuple[Array, Array]:
        return np.zeros_like(centre), np.ones_like(scale)

    def prior(self, target: Array, weight: Array, n_outputs: int) -> Array:
        mean = np.clip(np.average(target, 0, weight), _MARGIN, 1 - _MARGIN)
        return np.atleast_1d(np.log(mean / (1 - mean)))

    def value(self, outputs: Array, target: Array) -> Array:
        return np.asarray(np.square(outputs - self.wanted(target, outputs)).sum(axis=-1) / 2)

    def gradient(self, outputs: Array, target: Array) -> Array:
        return self._sigmoid.gradient(outputs, target)

    def curvature(self, outputs: Array, target: Array) -> Array:
        return self._sigmoid.curvature(outputs, target)

    def calibrate(
        self, membranes: Array, target: Array, weight: Array, prior: Array
    ) -> Calibration:
        gains = np.linspace(0, 1, 21)
        outputs = (self.link(prior + gain * (membranes - prior)) for gain in gains)
        losses = np.array([weight @ self.value(each, target) for each in outputs])
        return Calibration(float(gains[losses.argmin()]), losses.min() / (losses[0] or 1.0))
