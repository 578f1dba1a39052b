"""Matching a value to a category's levels by any of their spellings."""

import functools
import itertools
import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs.cells import EXACT_WHOLE
from numba_dnm.inputs.levels import (
    MISSING,
    SPACES,
    UNSEEN,
    find_level,
    fold_case,
    number_text,
    tidy,
)
from numba_dnm.inputs.number_notation import parse_number

_WHOLE = re.compile(r"-?\d+\.0")
_FRACTION = re.compile(r"-?\d+[.,]\d+")
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)( 00:00:00)?")
_OTHER_MARK = str.maketrans(".,", ",.")
_MOST_KEYWORDS = 100  # more levels are names or ids, and would double an export's tables


class LevelMatcher:
    """Finds training's `levels` by any of their `spellings`. The `marks` mean missing."""

    def __init__(
        self,
        levels: Sequence[str],
        marks: Collection[str] = ("",),
        folds_ambiguous_case: bool = False,
    ) -> None:
        self._levels, self._marks, self._folds_ambiguous_case = levels, marks, folds_ambiguous_case
        self.exact = {level: index for index, level in enumerate(levels)}

    @functools.cached_property
    def numbers(self) -> list[float]:
        """Each level's own number; none unless all have one."""
        numbers = list(
            itertools.takewhile(lambda n: n is not None, map(_exact_number, self._levels))
        )
        return (
            [n for n in numbers if n is not None] if len(set(numbers)) == len(self._levels) else []
        )

    @functools.cached_property
    def has_only_words(self) -> bool:
        return bool(self._levels) and not any(level[-1:].isdecimal() for level in self._levels)

    @functools.cached_property
    def spellings(self) -> dict[str, int]:
        """For `find_level`."""
        levels = self._levels
        owners: dict[str, int | None] = {}
        for index, level in enumerate(levels):
            for spelling in _other_spellings(level.strip(SPACES), _exact_number(level)):
                owners[spelling] = index if owners.get(spelling, index) == index else None
        spellings = {text: index for text, index in owners.items() if index is not None}
        if len(levels) <= _MOST_KEYWORDS:
            for text, index in list(spellings.items()):
                if _is_keyword(word := text.removesuffix(".")):
                    spellings.setdefault(word if word != text else f"{word}.", index)
        wholes = ((level + ".0", index) for index, level in enumerate(levels))
        spellings |= {text: index for text, index in wholes if _WHOLE.fullmatch(text)}
        spellings |= dict.fromkeys(sorted(self._marks), MISSING)
        # Levels that differ only in case or spaces go by their exact text, and by nothing else.
        for index, level in enumerate(levels):
            if level in spellings or spellings.get(fold_case(level)) != index:
                spellings[level] = index
        return spellings

    @functools.cached_property
    def exact_only(self) -> frozenset[str]:
        """Lowercase levels that match only exactly, since another differs only in case."""
        if self._folds_ambiguous_case:
            return frozenset()
        folded = (key for level in self._levels if (key := fold_case(level)) != level)
        return frozenset(self.exact.keys() & folded)

    def find(self, texts: Sequence[str]) -> Array:
        """Each text's index among the levels, UNSEEN or MISSING."""
        found = [self.exact.get(text, UNSEEN if text else MISSING) for text in texts]
        if UNSEEN in found:
            by_value = bool(self.numbers)
            found = [find_level(text, self.spellings, by_value, self.exact_only) for text in texts]
        return np.array(found, np.int64)


def _is_code(text: str) -> bool:
    return len(text) <= 2 and text.lower() != "no"


def _is_keyword(text: str) -> bool:
    """Whether a full stop after it adds nothing."""
    return not _is_code(text) and text[-1].isalpha()


def _without_stop(level: str) -> str:
    return level[:-1] if level[-1:] == "." and _is_keyword(level[:-1]) else level


def _exact_number(level: str) -> float | None:
    number = parse_number(level) if level[-1:].isdecimal() else None
    return number if number is not None and abs(number) < EXACT_WHOLE else None


def _other_spellings(level: str, number: float | None) -> Iterator[str]:
    """What a level may turn into on its way through other programs, with the case folded."""
    yield fold_case(level)
    if not level.isascii():  # ß has no capital of its own, and an accent may stand apart
        for text in (level, level.upper(), level.lower()):
            yield from (fold_case(unicodedata.normalize(form, text)) for form in ("NFC", "NFD"))
    if midnight := _MIDNIGHT.fullmatch(level):
        yield from (midnight[1], f"{midnight[1]} 00:00:00")
    if _FRACTION.fullmatch(level):
        yield level.translate(_OTHER_MARK)
    if number is not None:
        yield number_text(number)
        if number.is_integer():
            yield from (repr(number), repr(number).replace(".", ","))
        elif math.isclose(single := float(np.float32(number)), number, rel_tol=1e-6):
            short = float(str(np.float32(number)))
            if number in (short, single):
                yield from map(number_text, (short, single))


def normalize_level(text: str) -> str:
    """Strip outer whitespace and an integer's `.0`, and compose accents."""
    text = tidy(text)
    return text[:-2] if text[-2:] == ".0" and _WHOLE.fullmatch(text) else text


def get_case_keys(levels: Sequence[str]) -> list[str]:
    """Return keys that `Yes`, `yes` and `YES.` share. Short codes such as `Aa` keep their case."""
    keys = [level if _is_code(level) else fold_case(level) for level in levels]
    return list(map(_without_stop, keys)) if len(set(keys) - {""}) <= _MOST_KEYWORDS else keys
