"""Losses for classes: Eq. 5 or log loss, behind a sigmoid for two classes or a softmax for more."""

import numpy as np

from numba_dnm._util.sums import dot
from numba_dnm._util.types import Array
from numba_dnm.kernels import equations
from numba_dnm.losses.base import GAIN_PRIOR_ROWS, Calibration, Loss

_TINY = 1e-12  # keeps the logarithm of a probability finite
_LARGEST_GAIN = 2.5
_NEWTON_STEPS, _CLOSE_ENOUGH = 6, 0.02


def _log_shares(target: Array, weight: Array, n_classes: int) -> Array:
    """Up to a constant. Half a row is added, so that a class with no rows stays possible."""
    return np.asarray(np.log(np.bincount(target.astype(int), weight, n_classes) + 0.5))


class _ClassLoss(Loss):
    """The score is accuracy. Probabilities are calibrated by log loss, whatever trained them."""

    def score(self, mean_loss: Array, accuracy: Array, target: Array, weight: Array) -> Array:
        return accuracy

    def calibrate(
        self, membranes: Array, target: Array, weight: Array, prior: Array
    ) -> Calibration:
        """Newton's method, kept inside a bracket. The classes lie along the first axis."""
        weight, lift = weight.astype(float), np.array((membranes - prior).T, order="C")
        prior = prior[:, None]
        if len(lift) == 1:  # the other class's membrane is 0
            lift, prior = np.vstack([0 * lift, lift]), np.vstack([0 * prior, prior])
        true = target.astype(np.int64), np.arange(len(target))
        low, gain, high = 0.0, 1.0, _LARGEST_GAIN
        for step in range(_NEWTON_STEPS + 1):
            logits = prior + gain * lift
            logits -= logits.max(axis=0)
            terms = np.exp(logits)
            totals = terms.sum(axis=0)
            mean, square = ((terms * power).sum(axis=0) / totals for power in (lift, lift * lift))
            slope = dot(weight, mean - lift[true]) + GAIN_PRIOR_ROWS * (gain - 1)
            change = slope / (dot(weight, square - mean * mean) + GAIN_PRIOR_ROWS)
            if step == _NEWTON_STEPS or abs(change) < _CLOSE_ENOUGH:
                break
            low, high = (low, gain) if slope > 0 else (gain, high)
            gain = gain - change if low < gain - change < high else (low + high) / 2
        prior_loss = dot(weight, np.logaddexp.reduce(prior[:, 0]) - prior[true[0], 0])
        return Calibration(gain, dot(weight, np.log(totals) - logits[true]) / prior_loss)


class _Sigmoid(_ClassLoss):
    """One output, Eq. 4: the probability of the positive class."""

    @staticmethod
    def _odds(membranes: Array) -> Array:
        return np.asarray(np.exp(np.minimum(membranes, 700 if membranes.itemsize == 8 else 80)))

    def link(self, membranes: Array) -> Array:
        odds = self._odds(membranes)
        return np.asarray(odds / (1 + odds))

    def predict(self, membranes: Array) -> Array:
        odds, shares = self._odds(membranes[:, 0]), np.empty((len(membranes), 2))
        shares[:, 0] = negative = 1 / (1 + odds)
        shares[:, 1] = odds * negative
        return shares

    def prior(self, target: Array, weight: Array, n_outputs: int) -> Array:
        return np.diff(_log_shares(target, weight, 2))

    def hits(self, outputs: Array, target: Array, cutoff: float) -> Array:
        return np.asarray((outputs[..., 0] > cutoff) == (target > 0.5))


class SigmoidSquared(_Sigmoid):
    """The paper's loss: Eq. 5 on Eq. 4."""

    name, code = "squared", equations.SIGMOID_SQUARED

    def value(self, outputs: Array, target: Array) -> Array:
        return np.asarray(np.square(outputs - self.wanted(target, outputs))[..., 0] / 2)

    def gradient(self, outputs: Array, target: Array) -> Array:
        return np.asarray((outputs - self.wanted(target, outputs)) * outputs * (1 - outputs))

    def curvature(self, outputs: Array, target: Array) -> Array:
        return np.square(outputs * (1 - outputs))


class SigmoidLog(_Sigmoid):
    name, code = "log", equations.SIGMOID_LOG

    def value(self, outputs: Array, target: Array) -> Array:
        o, wanted = outputs[..., 0], self.wanted(target, outputs)[:, 0]
        return np.asarray(-wanted * np.log(o + _TINY) - (1 - wanted) * np.log(1 - o + _TINY))

    def gradient(self, outputs: Array, target: Array) -> Array:
        return np.asarray(outputs - self.wanted(target, outputs))

    def curvature(self, outputs: Array, target: Array) -> Array:
        return np.asarray(outputs * (1 - outputs))


class _Softmax(_ClassLoss):
    """An output for each class."""

    def link(self, membranes: Array) -> Array:
        terms = np.exp(membranes - membranes.max(axis=-1, keepdims=True))
        terms /= terms.sum(axis=-1, keepdims=True)
        return np.asarray(terms)

    def wanted(self, target: Array, outputs: Array) -> Array:
        if target.ndim == 2:
            return target
        return np.asarray(target[:, None] == np.arange(outputs.shape[-1]), outputs.dtype)

    def prior(self, target: Array, weight: Array, n_outputs: int) -> Array:
        shares = _log_shares(target, weight, n_outputs)
        return np.asarray(shares - shares.mean())

    def hits(self, outputs: Array, target: Array, cutoff: float) -> Array:
        true_classes = target.argmax(axis=1) if target.ndim == 2 else target
        return np.asarray(outputs.argmax(axis=-1) == true_classes)


class SoftmaxSquared(_Softmax):
    name, code = "squared", equations.SOFTMAX_SQUARED

    def value(self, outputs: Array, target: Array) -> Array:
        return np.asarray(np.square(outputs - self.wanted(target, outputs)).sum(axis=-1) / 2)

    def gradient(self, outputs: Array, target: Array) -> Array:
        errors = outputs - self.wanted(target, outputs)
        return np.asarray(outputs * (errors - (errors * outputs).sum(axis=-1, keepdims=True)))

    def curvature(self, outputs: Array, target: Array) -> Array:
        squares = np.square(outputs)
        return np.asarray(squares * (1 - 2 * outputs + squares.sum(axis=-1, keepdims=True)).clip(0))


class SoftmaxLog(_Softmax):
    name, code = "log", equations.SOFTMAX_LOG

    def value(self, outputs: Array, target: Array) -> Array:
        return np.asarray(-(self.wanted(target, outputs) * np.log(outputs + _TINY)).sum(axis=-1))

    def gradient(self, outputs: Array, target: Array) -> Array:
        return np.asarray(outputs - self.wanted(target, outputs))

    def curvature(self, outputs: Array, target: Array) -> Array:
        return np.asarray(outputs * (1 - outputs))
