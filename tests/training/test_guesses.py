"""A default fit is never far behind the same fit with every preprocessing guess turned off."""

import pytest

from bench import guesses


@pytest.mark.parametrize(("row_count", "seed"), [(400, 0), (400, 1), (1200, 2), (1200, 3)])
@pytest.mark.parametrize("family", guesses.FAMILIES)
def test_guesses_lose_little_against_declared_types(family, row_count, seed):
    table = guesses.generate_table(family, row_count, seed)
    declared_error = guesses.compute_declared_error(table, seed)
    assert guesses.compute_default_error(table, seed) < declared_error + guesses.MAX_GAP
