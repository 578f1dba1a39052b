"""The random draws, which the reference shares with the kernels and so cannot check."""

import numpy as np
import pytest

from numba_dnm.kernels import schedule


@pytest.mark.parametrize("n_rows", [1, 2, 30, 64, 145, 2310])
def test_each_epoch_takes_each_row_once(n_rows):
    for epoch in range(20):
        start, stride = schedule.epoch_order(7, epoch, n_rows)
        assert sorted((start + np.arange(n_rows) * stride) % n_rows) == list(range(n_rows))


def test_order_changes_with_the_seed_and_the_epoch():
    orders = {schedule.epoch_order(seed, epoch, 1000) for seed in range(10) for epoch in range(10)}
    assert len(orders) > 95


def test_noise_is_standard_and_uncorrelated_across_inputs_and_steps():
    table = schedule.noise_table(np.dtype(np.float64))
    keys = [schedule.noise_key(3, step, 0) for step in range(4001)]
    draws = table[[[schedule.noise_start(key, column) for column in range(4)] for key in keys]]
    assert np.abs(draws.mean(axis=0)).max() < 0.07
    assert np.abs(np.cov(np.hstack([draws[1:], draws[:-1]]).T) - np.eye(8)).max() < 0.1
