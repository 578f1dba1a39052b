import numpy as np
import pytest

from numba_dnm.inputs.problem import Data, prepare
from numba_dnm.options import resolve
from numba_dnm.training import loop


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def pose():
    """`pose(X, y, **options)` gives the problem and the options that `fit` would start from."""

    def pose_problem(X, y, **given):
        options = resolve({"random_state": 0, **given})
        return prepare(Data.read(X, y, options), options), options

    return pose_problem


@pytest.fixture
def finish():
    """Runs a recipe, or a part of one, to its result."""

    def run_steps(steps):
        while True:
            try:
                loop.train(next(steps))
            except StopIteration as end:
                return end.value

    return run_steps
