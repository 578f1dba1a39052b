import numpy as np
import pytest

from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Rows
from numba_dnm.losses import loss_for
from numba_dnm.options import resolve
from numba_dnm.training.loop import DivergenceError, run_membranes, train
from numba_dnm.training.sparse_run import Schedule, SparseRun

OPTIONS = resolve({})
X = np.random.default_rng(0).uniform(-1, 1, (50_000, 12)).astype(np.float32)
CORNER = (X[:, 3] > 0.4) & (X[:, 11] < -0.2)
START = SparseParameters(*map(np.array, ([0, 2], [3, 11], [6.0, -6], [0.0, 0], [[1.0]], [0.0])))


def trained(schedule):
    rows, rng = Rows.whole(X, CORNER), np.random.default_rng(0)
    run = SparseRun(START, rows, loss_for(2), schedule, OPTIONS, rng)
    train([run])
    return run


def test_part_of_an_epoch_finds_a_corner_and_sharpens_it():
    run = trained(Schedule(500, 64, 0.03, 0.1, 0.1, warmup=10))
    w, theta = run.parameters.w, run.parameters.theta
    assert (run.state.step, run.state.epoch, run.diverged) == (500, 0, False)
    assert theta / w == pytest.approx([0.4, -0.2], abs=0.02) and (np.abs(w) > 30).all()
    assert np.mean((run_membranes(OPTIONS, run.parameters, X)[:, 0] > 0) == CORNER) > 0.99


def test_divergence_is_noticed():
    with pytest.raises(DivergenceError):
        trained(Schedule(9, 64, 1, 1, 1e30, soma_decay=1e30)).check()
