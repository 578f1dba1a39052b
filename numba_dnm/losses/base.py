"""What every loss provides."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from numba_dnm._util.types import Array

GAIN_PRIOR_ROWS = 4.0  # a gain is pulled towards 1 as by so many rows, lest a few set an extreme


class Calibration(NamedTuple):
    """Membranes become prior + gain·(membranes - prior), so a gain of 0 leaves the prior."""

    gain: float
    loss: float  # with that gain, as a share of the prior's loss


class Loss(ABC):
    """A loss with its link, in NumPy. The kernels know it by its `code`.

    The methods share these arguments, and keep their dtype:

    membranes : ndarray of shape (n_rows, n_outputs)
        The soma's sums, times k_s.
    outputs : ndarray of shape (n_rows, n_outputs)
        `link(membranes)`. `value` and `hits` also take a leading axis for a population.
    target : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        As the kernels take it: class codes, or standardised amounts. `value`, `gradient`,
        `curvature` and `hits` also take each output's probability.
    weight : ndarray of shape (n_rows,)
    """

    name: ClassVar[str]  # as the `loss` option gives it
    code: ClassVar[int]  # in `kernels/equations.py`
    predicts_mean: ClassVar[bool] = True  # then predicted totals should match the target's

    @abstractmethod
    def link(self, membranes: Array) -> Array:
        """The outputs, (n_rows, n_outputs)."""

    def predict(self, membranes: Array) -> Array:
        """The outputs, with a column for every class: the positive one of two comes second."""
        return self.link(membranes)

    def wanted(self, target: Array, outputs: Array) -> Array:
        """The outputs that would be exactly right, (n_rows, n_outputs)."""
        return target.reshape(len(target), -1)

    def standardise(self, amounts: Array, weight: Array | None) -> tuple[float, float]:
        """The centre and scale for one column of amounts, which is centre + scale·output."""
        return 0.0, 1.0

    def membrane_units(self, centre: Array, scale: Array) -> tuple[Array, Array]:
        """An offset and a factor that take membranes to the user's amounts, before the link."""
        return centre, scale

    def kernel_cutoff(self, threshold: float) -> float:
        """The kernels' `cutoff`, given that of two classes."""
        return threshold

    @abstractmethod
    def prior(self, target: Array, weight: Array, n_outputs: int) -> Array:
        """The membranes of the best constant answer, (n_outputs,)."""

    @abstractmethod
    def value(self, outputs: Array, target: Array) -> Array:
        """Each row's loss, (n_rows,)."""

    @abstractmethod
    def gradient(self, outputs: Array, target: Array) -> Array:
        """The derivative of each row's loss by its membranes, (n_rows, n_outputs)."""

    @abstractmethod
    def curvature(self, outputs: Array, target: Array) -> Array:
        """The second derivative by each membrane, (n_rows, n_outputs), as Gauss and Newton take it.

        That is never negative, and it is exact wherever the loss is smooth and convex.
        """

    def hits(self, outputs: Array, target: Array, cutoff: float) -> Array:
        """Whether each row's class is right, (n_rows,). Two classes part at `cutoff`."""
        return np.zeros(outputs.shape[:-1], bool)

    @abstractmethod
    def score(self, mean_loss: Array, accuracy: Array, target: Array, weight: Array) -> Array:
        """The validation score, where 1 is perfect, from weighted means of `value` and `hits`."""

    def evaluate(
        self, outputs: Array, target: Array, weight: Array, cutoff: float
    ) -> tuple[Array, Array]:
        """The mean loss and the `score`, as the kernels would tally them. `weight` has mean 1."""
        mean_loss = (self.value(outputs, target) * weight).mean(axis=-1)
        accuracy = (self.hits(outputs, target, cutoff) * weight).mean(axis=-1, dtype=float)
        return mean_loss, self.score(mean_loss, accuracy, target, weight)

    @abstractmethod
    def calibrate(
        self, membranes: Array, target: Array, weight: Array, prior: Array
    ) -> Calibration:
        """The gain that suits rows which training did not see, and their loss under it."""
