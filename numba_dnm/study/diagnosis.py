"""Section 3 on the user's own rows and initializer: will the gradient vanish?"""

import math
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from numba_dnm._util.types import Array, ColumnLike, TableLike
from numba_dnm.inputs import splits
from numba_dnm.inputs.problem import Data, prepare
from numba_dnm.kernels.equations import EPSILON
from numba_dnm.models.neuron import SILENCE, FittedNeuron
from numba_dnm.options import Options, resolve
from numba_dnm.options.keywords import FitOptions
from numba_dnm.study.theory import LN_10
from numba_dnm.training import bare
from numba_dnm.training.defaults import settle
from numba_dnm.training.fit import fit_data

_MOST_CELLS, _FEWEST_ROWS = 500_000, 256  # a larger table is diagnosed on a sample of its rows
_MOST_DENDRITES = 16  # the liveliest decide


@dataclass(frozen=True)
class Diagnosis:
    """A neuron as its initializer leaves it, before any reviving. `print` explains it.

    Attributes
    ----------
    n_inputs : int
    synapse_mean, synapse_variance : float
        Of a synapse's output, over the rows and synapses.
    log10_dendrite : float
        Of the liveliest dendrite's mean output.
    log10_gradient : float
        Of the largest derivative of the loss by any w or θ.
    silent : bool
        No dendrite's output matters yet, so reviving would act.
    vanishes : bool
        It is silent, and the optimizer's steps are too small to change that.
    """

    n_inputs: int
    synapse_mean: float
    synapse_variance: float
    log10_dendrite: float
    log10_gradient: float
    silent: bool
    vanishes: bool

    @property
    def verdict(self) -> str:
        return "vanishes" if self.vanishes else "faint" if self.silent else "healthy"

    def __str__(self) -> str:
        advice = {
            "healthy": "The gradient does not vanish.",
            "faint": "The gradient is faint: every dendrite is silent, but the optimizer should "
            "reopen one, even with no reviving.",
            "vanishes": "The gradient vanishes: these dendrites will not learn unless they are "
            "revived. Keep revive=True, or use init='open'.",
        }
        return (
            f"A synapse gives {self.synapse_mean:.3f} on average, with a variance of "
            f"{self.synapse_variance:.2g}. Of the products of {self.n_inputs}, the liveliest is "
            f"about 1e{self.log10_dendrite:.0f}, and the largest gradient about "
            f"1e{self.log10_gradient:.0f}.\n{advice[self.verdict]}"
        )


def diagnose(X: TableLike, y: ColumnLike, **options: Unpack[FitOptions]) -> Diagnosis:
    """Whether the gradient will vanish in `fit(X, y, **options)`, without training.

    It looks at one draw of the initializer: with `preset="paper"` and a `random_state`, the very
    one that `fit` starts from. An optimizer function is treated as Adam.

    Parameters
    ----------
    X : array or frame of shape (n_rows, n_columns)
    y : array-like of shape (n_rows,)
    **options
        Those of `fit`.

    Returns
    -------
    Diagnosis
    """
    resolved = resolve(options)
    return diagnose_data(Data.read(X, y, resolved), resolved)


def diagnose_data(data: Data, options: Options) -> Diagnosis:
    """`diagnose`, once the data is read and the options are resolved."""
    if callable(options.optimizer):
        options = options.replace(optimizer="adam")
    model = fit_data(data, options.replace(epochs=0, revive=False, early_stopping=False))
    n_inputs = model.w.shape[1]
    size = max(_FEWEST_ROWS, _MOST_CELLS // n_inputs)
    sample = data.take(splits.sample(np.arange(len(data)), size))
    inputs = model.transform(sample.table).astype(float)
    log_d = bare.log_dendrites(inputs, model.w, model.theta, k=model.k, device="cpu", n_jobs=1)
    peaks = log_d.max(axis=0)
    shares = np.exp(log_d - peaks)  # each dendrite in units of its own largest output
    log_means = peaks + np.log(shares.mean(axis=0))
    pulls = _pulls(model, sample)

    moments, log_gradients, rises = [], [], []
    for j in np.argsort(-log_means)[:_MOST_DENDRITES]:
        s = 0.5 + np.tanh(model.k * (inputs * model.w[j] - model.theta[j]) / 2) / 2
        moments.append([s.mean(), np.square(s).mean()])
        slopes = model.k * (1 - s)
        slopes = np.hstack([slopes * inputs, -slopes])  # of ln d by w and θ, Eqs. 15-16
        gradient = (pulls[:, j] * shares[:, j]) @ slopes / len(inputs)
        with np.errstate(divide="ignore"):
            log_gradients.append(peaks[j] + np.log(np.abs(gradient).max()))
        gradient *= math.exp(peaks[j])
        spread = np.abs(gradient) + (options.epsilon or EPSILON)
        step = gradient / spread if options.optimizer == "adam" else gradient
        rises.append(-(shares[:, j] @ slopes / shares[:, j].sum()) @ step)
    mean, square = np.mean(moments, axis=0).tolist()
    silent = bool(log_means.max() < math.log(SILENCE))
    # A dendrite's gradient grows with its output. So if the first step, kept up for the whole of
    # training, would raise ln d by 1, the growth runs away in time; otherwise it never starts.
    vanishes = silent and max(rises) * _total_step_size(data, options, model.options) <= 1
    sizes = float(log_means.max() / LN_10), float(max(log_gradients) / LN_10)
    variance = max(square - mean**2, 0)
    return Diagnosis(n_inputs, mean, variance, *sizes, silent, bool(vanishes))


def _total_step_size(data: Data, options: Options, used: Options) -> float:
    """The learning rate, summed over the steps of the training that `options` ask for."""
    if options.epochs is None:
        options = settle(prepare(data, options), options)
    n_steps = options.epochs * math.ceil(len(data) / used.batch_size)
    return used.learning_rate * n_steps / (2 if used.schedule == "cosine" else 1)


def _pulls(model: FittedNeuron, data: Data) -> Array:
    """The derivative of each row's loss by each dendrite's output."""
    target, membranes = model.target, model.membranes(model.features.read(data.table), "cpu", 1)
    errors = target.loss.gradient(target.loss.link(membranes), target.for_kernels(data.truth))
    weights = target.row_weights(data.truth, data.sample_weight, model.options.class_weight)
    if weights is not None:
        errors *= (weights / weights.mean())[:, None]
    return np.asarray(model.k_s * errors @ model.soma_weights)
