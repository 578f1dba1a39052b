"""A rule's conditions in the form that reads best, with what unknown values count as."""

import itertools
from collections.abc import Iterable

import numpy as np

from numba_dnm.inputs.calendar import WEEKDAY
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.tables import Table
from numba_dnm.models.conditions import (
    DIFFERS,
    EQUALS,
    FULLY,
    IN,
    MISSING,
    NOT_IN,
    PRESENT,
    Condition,
)
from numba_dnm.models.rule_set import Rule


def in_order(rule: Iterable[Condition]) -> Rule:
    return tuple(sorted(rule, key=lambda c: (*_subject(c), c.test, c.value, c.if_missing)))


def finished(rule: Iterable[Condition], features: Features, table: Table) -> Rule:
    """`table` has the training rows."""
    conditions: list[Condition] = []
    for _, same in itertools.groupby(in_order(rule), _subject):
        conditions += _as_one_set(list(same), features)
    return _with_shares(conditions, features, table)


def _subject(condition: Condition) -> tuple[int, int]:
    return condition.column, -1 if condition.part is None else condition.part


def _as_one_set(same: list[Condition], features: Features) -> list[Condition]:
    """Tests on one category or weekday as one, which names the fewer of its two sides."""
    if same[0].part != WEEKDAY and not any(each.test in (IN, NOT_IN) for each in same):
        return same
    cells = np.append(np.arange(len(same[0].level_names(features))), np.nan)
    *passes, if_missing = np.all([each.holds(cells) for each in same], axis=0).tolist()
    inside, outside = (tuple(np.flatnonzero(np.equal(passes, s)).tolist()) for s in (True, False))
    if if_missing != bool(inside) and not (inside and outside):
        return [Condition(same[0].column, MISSING if if_missing else PRESENT, 0.0, if_missing)]
    members, tests = (
        (inside, (EQUALS, IN)) if len(inside) <= len(outside) else (outside, (DIFFERS, NOT_IN))
    )
    value = float(members[0]) if len(members) == 1 else members
    return [same[0]._replace(test=tests[len(members) != 1], value=value, if_missing=if_missing)]


def _with_shares(rule: list[Condition], features: Features, table: Table) -> Rule:
    """Each condition with the share of these rows that meet all the rule's tests on its column."""
    shared = []
    for each in rule:
        values = np.asarray(table.values[:, each.column], float)
        values, had_missing = values[values == values], each.column in features.had_missing
        if each.test not in (MISSING, PRESENT) and (
            not had_missing or each.column in features.levels
        ):
            same = (c for c in rule if c.column == each.column)
            met = np.all([c.holds(c.readings(values, features)) for c in same], axis=0)
            share = int(np.clip(round(FULLY * met.sum() / max(len(met), 1)), 0, FULLY - 1))
            each = each._replace(if_missing=each.if_missing and had_missing, share=share)
        shared.append(each)
    return tuple(shared)
