import pickle

import pytest

from numba_dnm._util.errors import InputError, InputWarning, Message, Option, as_flags


@pytest.mark.parametrize(
    ("option", "in_python", "in_a_command"),
    [
        (Option("n_jobs"), "n_jobs", "--n-jobs"),
        (Option("dates", ...), "dates=", "--dates"),
        (Option("dates", "day-first"), "dates='day-first'", "--dates day-first"),
        (Option("revive", True), "revive=True", "--revive"),
        (Option("header", False), "header=False", "--no-header"),
        (Option("random_state", 0), "random_state=0", "--seed 0"),
        (Option("drop", ["a", "b"]), "drop=['a', 'b']", "--drop a b"),
    ],
)
@pytest.mark.parametrize("kind", [InputError, InputWarning, Message])
def test_each_side_spells_an_option_its_own_way(kind, option, in_python, in_a_command):
    said = pickle.loads(pickle.dumps(kind("give ", option)))
    assert (str(said), as_flags(said)) == (f"give {in_python}", f"give {in_a_command}")


def test_an_error_keeps_its_options_inside_another():
    outer = InputError("cannot read it: ", InputError("give ", Option("sheet", ...)))
    assert str(outer) == "cannot read it: give sheet="
    assert as_flags(outer) == "cannot read it: give --sheet"


def test_users_text_is_never_rewritten():
    text = "row 3 has 'use epochs=5 {k}'"
    assert as_flags(InputError(text)) == as_flags(ValueError(text)) == text


def test_adding_text_keeps_the_options():
    assert as_flags("so " + Message("give ", Option("k")) + ".") == "so give --k."
