import numpy as np
import pytest

from numba_dnm.kernels import cpu, growth
from tests.kernels.cases import sized

RIDGE, SHRINKAGE = 0.7, 0.5


def grow(kernels, X, Y, n_dendrites, tree_size, price=0.0, n_members=1, n_jobs=1, chances=1.0):
    """For squared error from a prediction of 0."""
    gradient = np.tile(-np.atleast_2d(Y).astype("f4"), (n_members, 1, 1))
    sample = growth.Sample(
        np.empty((n_members, *X.shape), np.uint8),
        gradient,
        np.ones_like(gradient),
        np.full((n_members, X.shape[1]), chances, "f4"),
    )
    ranges = np.array([X.min(0), X.max(0)])
    growth.assign_bins(X, ranges, sample.bins)
    request = growth.Request(n_dendrites, tree_size, price, np.arange(n_members))
    return kernels.grow_dendrites(sample, request, n_jobs).unbinned(ranges), sample


def hard_membranes(new, X):
    """Of the first member, with every synapse taken as a step."""
    passes = new.slopes[0] * (X[:, new.inputs[0]] - new.thresholds[0]) > 0
    absent = np.arange(growth.MOST_SYNAPSES) >= new.lengths[0, :, None]
    return (passes | absent).all(axis=2) @ new.soma_weights[0].T + new.soma_bias[0]


@pytest.mark.parametrize("n_inputs", sized([1, 5, 32, 33, 70], [1, 3]))
def test_one_split_is_the_best_that_a_full_search_finds(kernels, n_inputs):
    rng, n_rows = np.random.default_rng(n_inputs), sized(500, 100)
    X = rng.integers(0, 20, (n_rows, n_inputs)).astype(float)
    y = 3.0 * (X[:, -1] > 6) + rng.normal(size=n_rows) / sized(1, 3)
    new, _ = grow(kernels, X, y, 1, 1)
    assert new.lengths.tolist() == [[1]] and new.inputs[0, 0, 0] == n_inputs - 1
    assert new.thresholds[0, 0, 0] == pytest.approx(6.5, abs=0.15)
    high = X[:, -1] > 6
    leaves = [SHRINKAGE * y[side].sum() / (side.sum() + RIDGE) for side in (~high, high)]
    np.testing.assert_allclose(hard_membranes(new, X)[:, 0], np.where(high, *leaves[::-1]), 1e-4)


def test_the_dendrites_add_up_to_what_the_trees_took_from_the_gradient():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 30, (2000, 4)).astype(float)
    Y = np.array([np.sin(X[:, 0] / 3) * X[:, 1], (X[:, 2] - 12) ** 2 / 10])
    new, sample = grow(cpu, X, Y, 120, 12)
    assert new.lengths.min() >= 1 and new.lengths.max() > 2
    np.testing.assert_allclose(hard_membranes(new, X).T, sample.gradient[0] + Y, atol=1e-3)
    assert (np.square(sample.gradient[0]).mean(axis=1) < 0.3 * Y.var(axis=1)).all()


def test_a_step_gets_a_steep_synapse_and_a_line_a_soft_one(kernels):
    X = np.random.default_rng(0).uniform(-1, 1, (sized(4000, 200), 1))
    step, line = (
        abs(grow(kernels, X, y, 1, 1, sized(1.0, 0.05))[0].slopes[0, 0, 0])
        for y in (X[:, 0] > 0.2, X[:, 0])
    )
    assert step > 10 * line
    assert abs(
        grow(kernels, X, X[:, 0] > 0.2, 1, 1, price=1e6)[0].slopes[0, 0, 0]
    ) == pytest.approx(line)


def test_no_dendrite_bounds_an_input_twice_on_one_side():
    X = np.random.default_rng(0).uniform(size=(3000, 2))
    new, _ = grow(cpu, X, np.sin(9 * X[:, 0]) * np.cos(7 * X[:, 1]), 200, 32)
    for length, inputs, slopes in zip(new.lengths[0], new.inputs[0], new.slopes[0], strict=True):
        assert len(set(zip(inputs[:length], slopes[:length] > 0, strict=True))) == length
    assert new.lengths.max() == 4


def test_nothing_grows_without_a_split_or_a_chance(kernels):
    X = np.random.default_rng(0).normal(size=(sized(100, 5), 2))
    assert not grow(kernels, np.ones_like(X), X[:, 0], 2, 2)[0].lengths.any()
    assert not grow(kernels, X, X[:, 0], 2, 2, chances=0.0)[0].lengths.any()


def test_members_differ_but_threads_change_no_bit():
    X = np.random.default_rng(0).normal(size=(4000, 40))
    one, two = (grow(cpu, X, X[:, 0] * X[:, 1], 40, 8, n_members=3, n_jobs=n)[0] for n in (1, 2))
    for first, second in zip(one, two, strict=True):
        np.testing.assert_array_equal(first, second)
    assert not np.array_equal(one.inputs[0], one.inputs[1])
