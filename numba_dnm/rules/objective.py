"""What the rules are fitted to: log loss on class probabilities, or squared error."""

from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.losses import Loss

BLOCK_ROWS = 128  # the number of rows is a multiple of this
_SECANT_RANGE = (0.3, 8.0)
_LEAST_CURVATURE = 1e-5


class Evaluation(NamedTuple):
    """The rules' totals for each row, (n_outputs, n_rows), with what follows from them."""

    totals: Array
    outputs: Array
    loss: float


class Objective(NamedTuple):
    """All arrays are float32, with the rows along the last axis."""

    wanted: Array  # (n_outputs, n_rows): probabilities, or standardised numbers
    weight: Array  # (n_rows,)
    loss: Loss
    is_regression: bool
    cutoff: float  # of two classes

    def at(self, totals: Array) -> Evaluation:
        outputs = self.loss.link(totals.T)
        losses = self.loss.value(outputs, self.wanted.T)
        return Evaluation(totals, outputs.T, float(losses @ self.weight))

    def relative_error(self, point: Evaluation, n_rows: int) -> float:
        """The errors on the first rows, as a share of those of the best constant answer.

        A miss and a false alarm cost what the cut-off implies.
        """
        outputs, wanted = point.outputs[:, :n_rows], self.wanted[:, :n_rows]
        weight = self.weight[:n_rows].astype(float)
        if self.is_regression:
            errors = (outputs - wanted)[0] ** 2
            plain = (wanted[0] - np.average(wanted[0], weights=weight)) ** 2 @ weight
        else:
            truth, answers = wanted.argmax(axis=0), outputs.argmax(axis=0)
            if len(outputs) == 1:
                truth, answers = wanted[0].astype(int), outputs[0] > self.cutoff
                weight *= np.where(truth, 1 - self.cutoff, self.cutoff)
            errors, plain = truth != answers, weight.sum() - np.bincount(truth, weight).max()
        return float(errors @ weight / plain) if plain > 0 else 0.0

    def slopes(self, point: Evaluation) -> Array:
        """The loss's derivative by each total."""
        return np.asarray(self.loss.gradient(point.outputs.T, self.wanted.T).T * self.weight)

    def curvatures(self, point: Evaluation) -> Array:
        """Its second derivative by each total."""
        return np.asarray(self.loss.curvature(point.outputs.T, self.wanted.T).T * self.weight)

    def along(self, point: Evaluation, direction: Array, size: float, fires: Array) -> Array:
        """Each row's slope and curvature along a rule's weights, which are size·direction.

        The curvature is of the parabola that also passes through the row's loss with the rule
        flipped. The tangent one would call it free to flip a row that is confidently right.
        """
        expected = np.dot(direction, point.outputs)
        slope = (expected - np.dot(direction, self.wanted)) * self.weight
        if self.is_regression:
            return np.array([slope, self.weight])
        step = min(max(size, _SECANT_RANGE[0]), _SECANT_RANGE[1])
        off, on = np.dot(np.exp(np.array([-step * direction, step * direction])), point.outputs)
        ratio = on + fires * (off - on)
        if len(direction) == 1:
            ratio += 1 - point.outputs[0]
        rise = np.log(np.maximum(ratio, 1e-9)) - expected * (step - 2 * step * fires)
        return np.array([slope, np.maximum(rise * (2 / step**2), _LEAST_CURVATURE) * self.weight])


class LocalQuadratic:
    """The loss as a quadratic in one rule's weight and the bias, whichever rows the rule takes.

    `fires` is 1 on the rows where the rule now fires, with weights of size·direction.
    """

    def __init__(
        self, objective: Objective, point: Evaluation, direction: Array, size: float, fires: Array
    ) -> None:
        self.direction, self.size, self.fires = direction, size, fires
        slope, self.curvature = objective.along(point, direction, size, fires)
        residual = self.curvature * fires * size - slope
        self._all_curvature = float(self.curvature.sum())
        self._level = float(residual.sum()) / self._all_curvature
        self.residual = residual - self._level * self.curvature

    def solve(self, fires: Array, ridge: float) -> tuple[float, float, float]:
        """For a rule on these rows: the loss it saves, its best size, and the bias's shift."""
        residual, curvature = float(self.residual @ fires), float(self.curvature @ fires)
        share = min(curvature / self._all_curvature, 1.0)
        size = residual / (curvature * (1 - share) + ridge)
        return size * residual / 2, size, self._level - size * share

    def gain(self, fires: Array, ridge: float) -> float:
        return self.solve(fires, ridge)[0]
