"""The two chaotic series that papers on the dendritic neuron forecast most."""

import numpy as np

from numba_dnm._util.types import Array

_SETTLING = 3000  # values that are thrown away first


def mackey_glass(n: int, every: int = 1) -> Array:
    """With a delay of 17, by Euler steps of 0.1, sampled at every so many units of time."""
    x = [1.2] * 171
    for _ in range((n + _SETTLING) * every * 10):
        x.append(x[-1] + 0.1 * (0.2 * x[-171] / (1 + x[-171] ** 10) - 0.1 * x[-1]))
    return np.array(x[:: 10 * every][-n:])


def lorenz(n: int, every: int = 1) -> Array:
    """The first coordinate, by Euler steps of 0.001, sampled at every so many hundredths."""
    x, y, z, path = 1.0, 1.0, 1.0, []
    for _ in range((n + _SETTLING) * every * 10):
        x, y, z = x + 0.01 * (y - x), y + (x * (28 - z) - y) / 1000, z + (x * y - 8 / 3 * z) / 1000
        path.append(x)
    return np.array(path[:: 10 * every][-n:])
