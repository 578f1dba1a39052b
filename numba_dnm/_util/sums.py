"""Sums over rows that wake none of BLAS's threads, which would spin on the kernels' cores."""

import numpy as np

from numba_dnm._util.types import Array


def dot(weight: Array, values: Array) -> float:
    """Of two vectors."""
    return float(np.einsum("r,r", weight, values))


def cross(left: Array, right: Array) -> Array:
    """`left.T @ right`, for two tables of the same rows."""
    return np.asarray(np.einsum("ri,rj->ij", left, right))
