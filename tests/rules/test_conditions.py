import numpy as np
import pytest

from numba_dnm.rules import Condition, cuts


def test_a_float32_that_spells_the_threshold_is_on_it():
    values = np.array([np.float32(0.1), 0.1, 0.1 + 1e-12, np.nan])
    assert Condition(0, ">", 0.1).holds(values).tolist() == [False, False, True, False]
    assert Condition(0, ">", 0.1).opposite().holds(values).tolist() == [True, True, False, True]


@pytest.mark.parametrize(
    ("low", "high", "shortest"),
    [
        (61, 62, 61),
        (1.1, 1.11, 1.1),
        (0.437, 0.512, 0.5),
        (0.41, 0.5, 0.45),
        (-0.2, 3, 0),
        (-7.31, -7.18, -7.2),
        (1.2312e-6, 1.2467e-6, 1.24e-6),
        (1.23e-40, 1.31e-40, 1.3e-40),
        (1700000003, 1700000021, 1700000010),
        (np.float32(0.1), np.float32(0.2), 0.15),
    ],
)
def test_shortest_decimals(low, high, shortest):
    digits, powers = cuts.shortest_decimals(np.array([low], float), np.array([high], float))
    assert cuts.decimal(digits[0], powers[0]) == shortest
