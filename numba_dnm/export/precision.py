"""The type of number in which an export takes the columns."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array

FLOAT_WHOLE = 2.0**24  # a float holds every whole number up to here
FLOAT_STEP = float(np.finfo(np.float32).eps)  # between neighbours, as a share of their size
FLOAT_SMALLEST, FLOAT_LARGEST = 1e-30, 1e30  # with room for sums and products
FLOAT_BLUR = 1e-3  # a float will do while its step is below this share of a column's spread


@dataclass(frozen=True)
class Precision:
    c_type: str
    dtype: type[np.number]
    reason: str | None = None  # why the smaller type of its kind will not do

    @property
    def is_whole(self) -> bool:
        return issubclass(self.dtype, np.integer)

    @property
    def is_double(self) -> bool:
        return self.dtype is np.float64

    @property
    def n_bytes(self) -> int:
        return np.dtype(self.dtype).itemsize

    def because(self, reason: str) -> "Precision":
        return replace(self, reason=reason)

    def reals(self, values: ArrayLike) -> Array:
        """`values` in this type."""
        with np.errstate(over="ignore"):
            rounded = np.asarray(values, self.dtype)
        if np.isinf(rounded).any():
            raise InputError(
                "this model has numbers too large for a float: use ", Option("precision", "double")
            )
        return rounded


FLOAT, DOUBLE = Precision("float", np.float32), Precision("double", np.float64)
INT16, INT32 = Precision("int16_t", np.int16), Precision("int32_t", np.int32)
INT64 = Precision("int64_t", np.int64)


def fits_float(number: float) -> bool:
    """Whether a float tells this number from its neighbours of as many digits."""
    return abs(number) < FLOAT_WHOLE and float(str(np.float32(number))) == number
