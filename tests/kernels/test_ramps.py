import numpy as np
import pytest

from numba_dnm.inputs.encodings import Ramps


@pytest.mark.parametrize("n_rows", [1, 5, 33, 1500])
@pytest.mark.parametrize("n_ramps", [1, 3, 16, 21, 32, 77])
@pytest.mark.parametrize("n_others", [0, 2])
def test_ramps_equal_numpys_interpolation_and_touch_nothing_else(n_rows, n_ramps, n_others):
    rng = np.random.default_rng(n_rows * n_ramps)
    table = rng.normal(size=(n_rows, n_ramps + n_others))
    table[rng.random(table.shape) < 0.1] = np.nan
    columns = np.sort(rng.choice(table.shape[1], n_ramps, replace=False))
    knots = np.sort(rng.normal(size=(5, n_ramps)), axis=0)
    fill, base, *slopes = rng.normal(size=(6, n_ramps))
    ramps = Ramps(columns, fill, base, knots, np.array(slopes))
    lines = zip(table.T[columns], knots.T, ramps.heights.T, strict=True)
    expected = np.full((n_rows + 1, n_ramps + 2 * n_others), 7.0)
    own = expected[:n_rows, n_others : n_others + n_ramps]
    inputs = expected.copy()
    own[...] = np.where(
        np.isnan(table[:, columns]), fill, np.array([np.interp(*line) for line in lines]).T
    )

    assert ramps.encode(table, inputs[:n_rows], n_others, None)
    np.testing.assert_allclose(inputs, expected, atol=1e-12)
    table[-1, columns[-1]] = -np.inf
    assert not ramps.encode(table, inputs[:n_rows], n_others, None)
