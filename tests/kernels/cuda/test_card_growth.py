"""Growing on the card, against plain NumPy and against the CPU."""

from unittest.mock import Mock

import numpy as np
import pytest

import numba_dnm
from numba_dnm.kernels import cpu, devices
from numba_dnm.kernels.growth import N_BINS, Request, Sample
from tests.kernels.cases import sized

pytestmark = pytest.mark.parametrize("kernels", ["cuda"], indirect=True)


def make_sample(n_members, n_rows, n_inputs, n_outputs):
    """The last member's last rows have no weight, as when its fold is the shorter."""
    rng = np.random.default_rng(n_rows)
    bins = rng.integers(N_BINS, size=(n_members, n_rows, n_inputs), dtype=np.uint8)
    signal = np.sin(bins[:, None, :, 0] / 15) * bins[:, None, :, -1] / 50
    gradient = (signal + rng.normal(size=(n_members, n_outputs, n_rows))).astype("f4")
    curvature = rng.uniform(0.1, 1, gradient.shape).astype("f4")
    gradient[-1, :, -3:] = curvature[-1, :, -3:] = 0
    return Sample(bins, gradient, curvature, np.full((n_members, n_inputs), 0.8, "f4"))


def test_histograms_are_the_sums_in_row_order_and_rows_keep_their_order(kernels):
    sample = make_sample(2, sized(1111, 23), 3, 1)
    grower = kernels.growth.Grower(sample, Request(4, 4, 0.0, np.array([1, 3])))  # deep trees

    def histogram(member, rows, input):
        sums = np.zeros((N_BINS, 2), np.float32)
        derivatives = np.column_stack([sample.gradient[member, 0], sample.curvature[member, 0]])
        np.add.at(sums, sample.bins[member, rows, input], derivatives[rows])
        return sums.ravel()

    grower.run(2)
    _, sums, _, candidates, rows, _ = (part.copy_to_host() for part in grower.work)
    nodes = grower.nodes.copy_to_host()
    for member, tree in enumerate(grower.trees.copy_to_host()):
        root, low, high = nodes[member, :3]
        is_high = sample.bins[member, :, low["input"]] > root["cut"]
        np.testing.assert_array_equal(rows[member], np.argsort(is_high, kind="stable"))
        assert high["gradient"] == pytest.approx(sample.gradient[member, 0, is_high].sum(), 1e-5)
        assert tree["n_waiting"] == 2 and tree["n_candidates"]
        is_small = is_high if tree["small"] == 2 else ~is_high
        assert is_small.mean() <= 0.5
        for c, input in enumerate(candidates[member, : tree["n_candidates"]]):
            small, whole = (histogram(member, own, input) for own in (is_small, slice(None)))
            np.testing.assert_array_equal(sums[member, :2, c], [whole - small, small])


@pytest.mark.parametrize(
    ("shape", "n_dendrites", "tree_size"),
    sized(
        [((3, 700, 5, 2), 60, 16), ((1, 41, 340, 1), 3, 2), ((2, 5, 1, 1), 6, 6)],
        [((2, 21, 2, 2), 7, 4), ((1, 5, 1, 1), 2, 2)],
    ),
    ids=str,
)
def test_the_card_grows_the_cpus_dendrites(kernels, shape, n_dendrites, tree_size):
    sample, request = make_sample(*shape), Request(n_dendrites, tree_size, 0.5, np.arange(shape[0]))
    on_card = kernels.grow_dendrites(sample, request, None)
    np.testing.assert_array_equal(sample.gradient, make_sample(*shape).gradient)
    assert on_card.lengths.all()
    for part, expected in zip(on_card, cpu.grow_dendrites(sample, request, None), strict=True):
        np.testing.assert_allclose(part, expected, 1e-4, 1e-6)


def test_short_launches_and_a_card_without_a_grid_barrier_change_no_bit(kernels, monkeypatch):
    sample, request = make_sample(2, sized(300, 9), 2, 1), Request(3, 2, 0.5, np.arange(2))
    whole = kernels.grow_dendrites(sample, request, None)
    monkeypatch.setattr(kernels.growth, "_MOST_TURNS", 1)
    monkeypatch.setattr(kernels.phases, "has_grid_barrier", lambda: False)
    for part, expected in zip(kernels.grow_dendrites(sample, request, None), whole, strict=True):
        np.testing.assert_array_equal(part, expected)


def test_a_default_fit_on_the_card_grows_there(kernels, monkeypatch):
    class Reached(Exception):
        pass

    def compare(sample, request, n_jobs):
        on_card, on_cpu = grow(sample, request, n_jobs), cpu.grow_dendrites(sample, request, 1)
        np.testing.assert_allclose(on_card.soma_weights, on_cpu.soma_weights, 1e-4, 1e-6)
        raise Reached

    grow, X = kernels.grow_dendrites, np.random.default_rng(0).normal(size=(sized(400, 12), 2))
    monkeypatch.setattr(kernels, "grow_dendrites", compare)
    monkeypatch.setattr(kernels, "make_batch", Mock(side_effect=AssertionError))
    monkeypatch.setattr(devices, "_GPU_SAMPLE_CELLS", 1)
    with pytest.raises(Reached):
        numba_dnm.fit(X, X[:, 0] * X[:, 1], device="cuda", effort="fast", random_state=0)
