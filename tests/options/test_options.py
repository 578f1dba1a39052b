import pytest

from numba_dnm._util.errors import as_flags
from numba_dnm.options import resolve


@pytest.mark.parametrize("home", [{"preset": "paper"}, {"soma": "threshold"}])
@pytest.mark.parametrize("given", [{"effort": "best"}, {"max_synapses": 9}, {"dendrite_noise": 0}])
def test_the_tabular_recipes_options_are_refused_elsewhere(home, given):
    assert resolve(home).effort is None and vars(resolve(given)).items() >= given.items()
    with pytest.raises(ValueError, match=f"^{next(iter(given))} belongs to preset='tabular'"):
        resolve(home | given)


def test_resolved_options_resolve_to_themselves():
    for given in ({}, {"preset": "paper"}, {"soma": "threshold"}):
        options = resolve(given)
        assert resolve(vars(options)) == options


def test_a_bad_value_is_named_as_a_keyword_or_as_a_flag():
    with pytest.raises(ValueError, match=r"^max_synapses must be a whole number") as caught:
        resolve({"max_synapses": 0})
    assert as_flags(caught.value).startswith("--max-synapses must be a whole number")


def test_a_tiny_epsilon_takes_double_precision():
    assert resolve({"epsilon": 1e-30}).dtype == "float64"
    assert resolve({"epsilon": 1e-12}).dtype == "float32"
    with pytest.raises(ValueError, match="needs dtype='float64'"):
        resolve({"epsilon": 1e-30, "dtype": "float32"})
