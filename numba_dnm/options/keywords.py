"""The options as keyword arguments, for editors and type checkers. None asks for the default.

`Options` has each one's meaning, range and default, and a test holds the two lists together.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Protocol, TypedDict

from numpy.random import Generator, RandomState
from numpy.typing import ArrayLike, DTypeLike

from numba_dnm._util.types import Array

type Weights = tuple[ArrayLike, ArrayLike]  # w and theta, each (n_dendrites, n_inputs)
type Initializer = Callable[[Array, Array, int, Generator], Weights]  # X, y, n_dendrites
type Optimizer = Callable[[Callable[..., Array], Array, Array, Generator], Weights]
type Label = Any  # a value of the user's target


class Fitted(Protocol):
    """A `Model`, which this layer cannot name."""

    @property
    def soma_weights(self) -> Array: ...


class CommonOptions(TypedDict, total=False):
    preset: Literal["paper", "tabular"] | None
    effort: Literal["fast", "normal", "best"] | None
    max_synapses: int | None
    monotone: Mapping[Any, int] | None
    soma: Literal["threshold", "weighted"] | None
    loss: str | None
    quantile: float | None
    init: str | Weights | Initializer | Fitted | None
    b: float | None
    optimizer: str | Optimizer | None
    scaling: str | None
    revive: bool | None
    n_dendrites: int | None
    k: float | None
    k_s: float | None
    theta_s: float | None
    epochs: int | None
    batch_size: int | None
    shuffle: bool | None
    learning_rate: float | None
    schedule: Literal["constant", "cosine"] | None
    beta_2: float | None
    epsilon: float | None
    l1: float | None
    noise: float | None
    dendrite_noise: float | None
    weight_decay: float | None
    n_members: int | None
    early_stopping: bool | None
    patience: int | None
    validation_fraction: float | None
    categorical: str | int | Iterable[str | int] | None
    dtype: DTypeLike | None
    device: Literal["auto", "cpu", "cuda"] | None
    n_jobs: int | None
    random_state: int | Generator | RandomState | None


class ClassifierOptions(CommonOptions, total=False):
    positive: Label | None
    threshold: float | None
    class_weight: Literal["balanced"] | Mapping[Label, float] | None


class FitOptions(ClassifierOptions, total=False):
    task: Literal["classification", "regression"] | None
