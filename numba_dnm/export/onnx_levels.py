"""Readings in ONNX: a level's index, as `find_level` has it, and the parts of a date."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Container, Iterable, Mapping

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.export.columns import ExportedColumn
from numba_dnm.export.letters import other_forms
from numba_dnm.export.onnx_builder import Graph
from numba_dnm.export.precision import Precision
from numba_dnm.inputs.calendar import DAY_OF_YEAR, HOUR, WEEKDAY
from numba_dnm.inputs.levels import MISSING, SPACES, UNSEEN, fold_case

_MOST_PATTERNS = 1000  # spellings; more would make the patterns slow, or too large to compile
_NOT_FOUND = 0
_FIRST = 1 - MISSING  # added to an index, so that only a text that is not found gives 0


def strings(texts: Iterable[object]) -> Array:
    return np.array([str(text).encode(errors="backslashreplace") for text in texts], object)


def _find_last_not_above(graph: Graph, thresholds: Array, value: str) -> str:
    """Bisect for the index of the last of the sorted `thresholds` that is at most `value`, or 0."""
    step_count = (len(thresholds) - 1).bit_length()
    padded = np.pad(thresholds, (0, (1 << step_count) - len(thresholds)), "edge")
    low = graph("Mul", graph.cast(graph("IsNaN", value), np.int64), np.int64(0))
    for step in reversed(range(step_count)):
        middle = graph("Add", low, np.int64(1 << step))
        low = graph("Where", graph("Less", value, graph("Gather", padded, middle)), low, middle)
    return graph("Min", low, np.int64(len(thresholds) - 1))


def calendar_part(
    graph: Graph, precision: Precision, time: str, part: int, offset_table: Array
) -> str:
    def whole(operator: str, value: str, number: int) -> str:
        return graph(operator, value, np.int64(number))

    reals, is_missing = precision.reals, graph("IsNaN", time)
    starts, offsets = map(reals, offset_table)
    offset = graph("Gather", offsets, _find_last_not_above(graph, starts, time))
    local = graph("Add", graph("Where", is_missing, reals(0), time), offset)
    steps = graph.cast(
        graph("Floor", graph("Div", local, reals(3600 if part == HOUR else 86_400))), np.int64
    )
    if part == DAY_OF_YEAR:
        day = whole("Mod", whole("Add", steps, 671), 1461)
        years = whole("Min", whole("Div", day, 365), 3)
        steps = graph("Sub", day, whole("Mul", years, 365))
    shift, period = {WEEKDAY: (3, 7), DAY_OF_YEAR: (60, 366), HOUR: (0, 24)}[part]
    number = graph.cast(whole("Mod", whole("Add", steps, shift), period), precision.dtype)
    return graph("Where", is_missing, time, number)


def index_of_number(graph: Graph, precision: Precision, column: ExportedColumn, cell: str) -> str:
    """By bisection among the levels' numbers."""
    order = np.argsort(column.numbers)
    numbers = precision.reals(column.numbers)[order]
    low = _find_last_not_above(graph, numbers, cell)
    is_known = graph("Equal", cell, graph("Gather", numbers, low))
    index = graph("Gather", precision.reals(order), low)
    return graph(
        "Where",
        graph("IsNaN", cell),
        cell,
        graph("Where", is_known, index, precision.reals(UNSEEN)),
    )


def index_of_text(graph: Graph, precision: Precision, column: ExportedColumn, cell: str) -> str:
    assert column.matcher is not None
    spellings = column.matcher.spellings if column.used else {"": MISSING}
    is_large = len(spellings) > _MOST_PATTERNS
    if is_large:
        found = _by_hashing(graph, column, cell)
    else:
        found = _by_patterns(graph, spellings, column.matcher.exact_only, cell)
    index = graph.cast(graph("Sub", found, np.int64(_FIRST)), precision.dtype)
    index = graph(
        "Where", graph("Equal", found, np.int64(_NOT_FOUND)), precision.reals(UNSEEN), index
    )
    is_missing = graph("Equal", found, np.int64(MISSING + _FIRST))
    return graph("Where", is_missing, precision.reals(np.nan), index)


def _by_hashing(graph: Graph, column: ExportedColumn, cell: str) -> str:
    """At a cost that does not grow with the levels, but with only what ONNX can fold.

    That is plain spaces and ASCII letters, so the usual cases of other letters are listed.
    """
    assert column.matcher is not None
    spellings = dict(column.matcher.spellings)
    for level in itertools.filterfalse(str.isascii, column.levels):
        forms = [level, level.upper(), level.lower(), level.title(), level.capitalize()]
        forms += [unicodedata.normalize("NFD", form) for form in forms]
        for form, index in zip(forms, column.matcher.find(forms).tolist(), strict=True):
            lowered = form.encode(errors="backslashreplace").lower().decode()
            spellings.setdefault(lowered, index)
    table = {text: index + _FIRST for text, index in spellings.items() if index != UNSEEN}
    # The extra cell keeps the results from being empty where all the others are blank or absent.
    cells = graph("Concat", strings(["x"]), cell, axis=0)
    words = graph("StringSplit", cells, maxsplit=0)
    trimmed = graph("Reshape", words, np.array([-1]))
    lowered = graph(
        "StringNormalizer", trimmed, case_change_action="LOWER", is_case_sensitive=1, locale="C"
    )
    found = graph(
        "ai.onnx.ml.LabelEncoder",
        graph("Concat", cells, trimmed, lowered, axis=0),
        keys_strings=list(strings(table)),
        values_int64s=list(table.values()),
        default_int64=_NOT_FOUND,
    )
    tries = graph("Reshape", found, np.array([3, -1]))
    best = graph.take(tries, 2)
    if column.matcher.exact_only:  # such a level must not be found through its lowered text
        lowered_matches = np.arange(len(column.levels) + _FIRST)
        lowered_matches[[table[text] for text in column.matcher.exact_only]] = _NOT_FOUND
        best = graph("Gather", lowered_matches, best)
    for earlier in (graph.take(tries, 1), graph.take(tries, 0)):
        best = graph("Where", graph("Greater", earlier, np.int64(_NOT_FOUND)), earlier, best)
    return graph("Slice", best, np.array([1]), np.array([np.iinfo(np.int64).max]))


def _any_of(letters: str) -> str:
    return "[" + "".join(f"\\x{{{ord(letter):x}}}" for letter in letters) + "]"


def _literal(text: str) -> str:
    return re.sub(r"[^0-9A-Za-z]", lambda match: _any_of(match[0]), text)


def _by_patterns(
    graph: Graph, spellings: Mapping[str, int], exact_only: Container[str], cell: str
) -> str:
    """The text as it is, else trimmed, else in any case. A pattern gives each bit of the index."""
    forms, spaces = other_forms(), _any_of(SPACES) + "*"
    untrimmed = {_literal(t): index for t, index in spellings.items() if t != t.strip(SPACES)}
    trimmed = {t: index for t, index in spellings.items() if t == t.strip(SPACES)}
    caseless = {text for text in trimmed if text == fold_case(text) and text not in exact_only}
    exact = {_literal(text): index for text, index in trimmed.items() if text not in caseless}
    folded = {
        "".join(_any_of(letter + forms.get(letter, "")) for letter in text): index
        for text, index in trimmed.items()
        if text in caseless
    }
    found = None
    for patterns, margin in ((folded, spaces), (exact, spaces), (untrimmed, "")):
        bits = []
        for bit in range((max(patterns.values(), default=-_FIRST) + _FIRST).bit_length()):
            if chosen := [text for text, index in patterns.items() if (index + _FIRST) >> bit & 1]:
                pattern = f"{margin}(?:{'|'.join(chosen)}){margin}"
                matches = graph.cast(graph("RegexFullMatch", cell, pattern=pattern), np.int64)
                bits.append(graph("Mul", matches, np.int64(1 << bit)))
        if bits:
            own = functools.reduce(lambda one, other: graph("Add", one, other), bits)
            is_found = graph("Greater", own, np.int64(_NOT_FOUND))
            found = own if found is None else graph("Where", is_found, own, found)
    assert found is not None  # blank text is always among the spellings
    return found
