"""What every encoding tells the feature step, rules, the model file and the exports."""

import abc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from numba_dnm._util.types import Array

ABOVE, EQUALS, IN, IS_MISSING = ">", "=", "in", "is missing"


class Split(NamedTuple):
    """A test on the user's column that holds where an input is high."""

    test: str
    value: float | tuple[int, ...] = 0.0
    part: int | None = None  # of the calendar


@dataclass(frozen=True)
class Encoding(abc.ABC):
    """Every field is an array, as a rule with one entry for each input along its last axis."""

    kind: ClassVar[str]  # its name in a model file
    file_keys: ClassVar[Mapping[str, str]]  # each field's key in a model file
    is_continuous: ClassVar[bool] = True  # values near an input's mean something too

    columns: Array  # int64: the user's column that each input reads
    if_missing: Array  # the input where the cell is missing

    def __len__(self) -> int:
        return len(self.columns)

    def take(self, kept: Array) -> Self:
        """Only the inputs in a mask, or at some indices."""
        parts = {f.name: getattr(self, f.name)[..., kept] for f in fields(self)}
        return replace(self, **{name: np.ascontiguousarray(part) for name, part in parts.items()})

    def fits(self, levels: Mapping[int, Sequence[str]]) -> bool:
        """Whether the arrays suit each other and the levels. The kernels check no bounds."""
        return all(getattr(self, f.name).shape[-1:] == (len(self),) for f in fields(self))

    def readings(self, index: int, values: Array) -> Array | None:
        """For a table's rows, what `split` cuts, if that is not the input itself."""
        return None

    def preserves_order(self) -> Array:
        """A mask of the inputs that never fall as their column rises."""
        return np.zeros(len(self), bool)

    def marks_missing(self) -> Array:
        """A mask of the inputs that tell whether a value is missing."""
        return np.zeros(len(self), bool)

    @abc.abstractmethod
    def encode(self, block: Array, inputs: Array, first: int, n_jobs: int | None) -> bool:
        """Fill `inputs[:, first : first + len(self)]`. False if a number was infinite."""

    @abc.abstractmethod
    def names(self, columns: Sequence[str], levels: Mapping[int, Sequence[str]]) -> list[str]:
        """A name for each input."""

    @abc.abstractmethod
    def bounds(self) -> Array:
        """(2, n_inputs): the lowest and the highest value that each input can take."""

    @abc.abstractmethod
    def split(self, index: int, cut: float) -> Split:
        """The test that an input, or its reading, is above `cut`."""
