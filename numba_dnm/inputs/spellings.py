"""Merging spellings of a level, such as `Yes` and `yes `, unless they differ in effect."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs.categories import LevelMatcher, get_case_keys, normalize_level
from numba_dnm.inputs.column_types import TypedColumn, pick
from numba_dnm.inputs.levels import SPACES, fold_case

# Takes each row's spelling (or -1) and each spelling's group. Returns the groups to leave unmerged.
type GroupTest = Callable[[Array, Array], Array]


class MergeResult(NamedTuple):
    column: TypedColumn
    aliases: dict[str, str]  # each merged spelling's level; "" is the missing value
    has_unmerged_groups: bool

    def describe(self, name: str) -> list[str]:
        """Return a note on the merged spellings of column `name`, if there are any."""
        if not self.aliases:
            return []
        alias, level = min(self.aliases.items())
        other_count = len(self.aliases) - 1
        others = f" ({other_count} more merged)" * bool(other_count)
        return [
            f"{alias!r} counts as {repr(level) if level else 'missing'} in column {name!r}{others}"
        ]


def recode_levels(column: TypedColumn, new_levels: Sequence[str]) -> TypedColumn:
    """Rename each level. Equal names become one level, and "" becomes a missing value."""
    if new_levels == column.levels and all(new_levels) and len(set(new_levels)) == len(new_levels):
        return column
    indices: dict[str, int] = {}
    codes = [indices.setdefault(level, len(indices)) if level else np.nan for level in new_levels]
    return TypedColumn(pick(codes, column.values, np.nan), column.type, list(indices))


def is_case_significant(levels: Sequence[str]) -> bool:
    """Whether a mixed-case level differs from another only in case, as `AaBb` and `aabb` do."""
    spellings = set(map(normalize_level, levels))
    counts = Counter(map(fold_case, spellings))
    return any(
        counts[fold_case(text)] > 1 and not all(map(_has_uniform_case, text.split()))
        for text in spellings
    )


def _has_uniform_case(word: str) -> bool:
    return word[1:] in (word[1:].lower(), word[1:].upper()) or word.istitle()


def merge_spellings(
    column: TypedColumn,
    na_tokens: Collection[str],
    find_distinct_groups: GroupTest | None = None,
    *,
    keep_case: bool = False,
) -> MergeResult:
    """Merge NA tokens, then whitespace variants, then case variants, each into the most frequent.

    A group of spellings for which `find_distinct_groups` is true stays unmerged.
    """
    spellings = [*(column.levels or ()), ""]
    codes = np.nan_to_num(column.values, nan=len(spellings) - 1).astype(np.int64)
    counts = np.bincount(codes, minlength=len(spellings)).tolist()
    levels, has_unmerged_groups = spellings, False
    aliases: dict[str, str] = {}

    def get_na_keys(texts: Sequence[str]) -> list[str]:
        return ["" if text.strip(SPACES) in na_tokens else text for text in texts]

    def get_normalized_keys(texts: Sequence[str]) -> list[str]:
        return list(map(normalize_level, texts))

    for get_keys in (get_na_keys, get_normalized_keys, get_case_keys)[: 2 if keep_case else 3]:
        keys = get_keys(levels)
        is_renaming = get_keys is not get_case_keys  # the key is then the merged level's name
        if len(set(keys)) == len(set(levels)):
            levels = keys if is_renaming else levels
            continue
        totals: Counter[str] = Counter()
        groups: dict[str, dict[str, None]] = {}
        for level, key, count in zip(levels, keys, counts, strict=True):
            if count:
                totals[level] += count
                groups.setdefault(key, {})[level] = None
        candidates = {key: list(group) for key, group in groups.items() if len(group) > 1}
        renamed = dict(zip(levels, keys, strict=True)) if is_renaming else {}
        is_distinct = _test_groups(list(candidates.values()), levels, codes, find_distinct_groups)
        for (key, group), keep in zip(candidates.items(), is_distinct, strict=True):
            merged = key if is_renaming else min(group, key=lambda text: (-totals[text], text))
            renamed |= {level: level if keep else merged for level in group}
            aliases |= {level: merged for level in group if not keep and level != merged}
        has_unmerged_groups |= any(is_distinct)
        levels = [renamed.get(level, level) for level in levels]
    if has_unmerged_groups:
        levels = _unmerge_ambiguous_aliases(spellings, levels, na_tokens)
        aliases = {alias: aliases[alias] for alias in aliases.keys() - set(levels)}
    return MergeResult(recode_levels(column, levels[:-1]), aliases, has_unmerged_groups)


def are_number_spellings_distinct(
    numbers: Array, spellings: TypedColumn, find_distinct_groups: GroupTest
) -> bool:
    """Test whether any two `spellings` of one of the parsed `numbers` differ in effect."""
    codes = np.nan_to_num(spellings.values, nan=-1).astype(np.int64)
    level_numbers = np.full(len(spellings.levels or ()) + 1, np.nan)
    level_numbers[codes] = numbers
    groups: dict[float, list[str]] = {}
    for level, number in zip(spellings.levels or (), level_numbers.tolist(), strict=False):
        groups.setdefault(number, []).append(level)
    candidates = [group for group in groups.values() if len(group) > 1]
    levels = [*(spellings.levels or ()), ""]
    return any(_test_groups(candidates, levels, codes, find_distinct_groups))


def _test_groups(
    groups: list[list[str]], levels: list[str], codes: Array, find_distinct_groups: GroupTest | None
) -> list[bool]:
    if find_distinct_groups is None or not groups:
        return [False] * len(groups)
    members = (level for group in groups for level in group)
    indices = {level: index for index, level in enumerate(members)}
    member_codes = np.array([indices.get(level, -1) for level in levels])[codes]
    member_groups = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    return list(find_distinct_groups(member_codes, member_groups).tolist())


def _unmerge_ambiguous_aliases(
    spellings: list[str], levels: list[str], na_tokens: Collection[str]
) -> list[str]:
    """Give a spelling its own level if prediction would not match it to its merged level."""
    while True:
        distinct_levels = list(filter(None, dict.fromkeys(levels)))
        matches = LevelMatcher(distinct_levels, na_tokens).find(spellings).tolist()
        corrected = [
            level if not level or (match >= 0 and distinct_levels[match] == level) else spelling
            for spelling, level, match in zip(spellings, levels, matches, strict=True)
        ]
        if corrected == levels:
            return levels
        levels = corrected
