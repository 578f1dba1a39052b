import pytest

from numba_dnm.options import resolve
from numba_dnm.search.space import space_for


@pytest.mark.parametrize(
    ("given", "ranges", "names"),
    [
        ({}, {}, "dendrite_noise l1"),
        ({"effort": "fast"}, {}, "dendrite_noise"),
        ({"n_dendrites": 8}, {}, "l1 noise"),
        ({}, {"n_dendrites": (8, 16)}, "l1 noise n_dendrites"),
        ({"init": "he"}, {}, "l1 noise n_dendrites"),
        ({"soma": "threshold"}, {}, "l1 noise n_dendrites"),
    ],
)
def test_only_options_that_act_are_searched(given, ranges, names):
    space = space_for(resolve(given), given, ranges)
    assert set(space) == {"learning_rate", "weight_decay", *names.split()}
