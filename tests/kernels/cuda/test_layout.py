"""The cuts at real sizes, which are too large to simulate."""

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies

from numba_dnm.kernels.equations import SOFTMAX_LOG
from numba_dnm.kernels.state import FitState, Rows, Settings
from tests.kernels import cases

if not cases.HAS_NUMBA_CUDA:
    pytest.skip("numba-cuda is not installed", allow_module_level=True)

from numba_dnm.kernels.cuda import layout


def plan(n_rows, n_inputs, n_dendrites, n_outputs=1, dtype=np.float32, batch_size=None):
    column = np.broadcast_to(dtype(0), n_rows)
    rows = Rows(np.broadcast_to(dtype(0), (n_rows, n_inputs)), column, column, column)
    settings = Settings(n_dendrites, n_outputs, batch_size or n_rows, 1, SOFTMAX_LOG)
    return layout.plan(FitState(rows, settings))


def test_sonar_fit_is_one_tile_on_the_chip():
    sonar = plan(146, 60, 8)
    assert (sonar.n_chunks, sonar.on_chip) == (1, True)
    assert sonar.tile_rows >= 146


def test_large_fit_fills_the_grid_and_gives_each_thread_a_dendrite():
    large = plan(1_000_000, 100, 32)
    assert (large.n_chunks, large.on_chip) == (1024, True)
    assert large.tile_rows // layout.QUAD * 32 == layout.THREADS


def test_four_narrow_members_on_many_rows_fill_a_card_but_small_fits_and_batches_stay_whole():
    assert 4 * plan(187_500, 50, 1, batch_size=256).n_chunks >= 100
    assert plan(2000, 50, 1, batch_size=256).n_chunks == 1
    assert plan(187_500, 50, 1, batch_size=16).n_chunks == 1


def test_a_sparse_fit_is_split_and_its_workspace_ignores_unused_inputs():
    fit = cases.make_sparse_fit(256, 10_000, 3, np.float32)
    assert layout.plan(fit).on_chip and layout.plan(fit).n_slots <= fit.n_synapses
    large = layout.plan(cases.make_sparse_fit(256, 50, 3000, np.float32))
    assert large.n_chunks >= 16 and large.n_parts * large.tile_rows >= layout.THREADS / 2


def test_very_wide_fit_works_off_the_chip_in_bounded_memory():
    wide = plan(100_000, 10_000, 32)
    assert not wide.on_chip
    assert 4 * wide.n_chunks * (wide.n_sums + wide.workspace_size) < 1e9


@hypothesis.settings(cases.seeded_examples, max_examples=200)
@hypothesis.given(
    n_rows=strategies.integers(1, 10**7),
    n_inputs=strategies.integers(1, 700),
    n_dendrites=strategies.integers(1, 300),
    n_outputs=strategies.integers(1, 50),
    dtype=strategies.sampled_from(cases.DTYPES),
)
def test_any_tile_is_whole_quads_within_the_cards_limits(
    n_rows, n_inputs, n_dendrites, n_outputs, dtype
):
    cut = plan(n_rows, n_inputs, n_dendrites, n_outputs, dtype)
    assert cut.tile_rows in range(layout.QUAD, layout.MOST_TILE_ROWS + 1, layout.QUAD)
    assert not cut.on_chip or cut.workspace_size * dtype().itemsize <= layout.CHIP_BYTES
