"""Rules as four kinds of comparison and whole points."""

import bisect
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.export.columns import ExportedColumn, describe_columns, reading_index
from numba_dnm.export.precision import FLOAT_BLUR, FLOAT_LARGEST, FLOAT_SMALLEST, FLOAT_STEP
from numba_dnm.inputs.features import Features
from numba_dnm.models import conditions
from numba_dnm.models.conditions import Condition
from numba_dnm.models.rule_set import RuleSet

ABOVE, EQUALS, IN, NEVER = "ABOVE", "EQUALS", "IN", "NEVER"
_KINDS = {
    conditions.ABOVE: ABOVE,
    conditions.EQUALS: EQUALS,
    conditions.IN: IN,
    conditions.MISSING: NEVER,
}


class Comparison(NamedTuple):
    """Its kind's result, reversed if `negated`; the `if_` fields are degrees in percent.

    `column` is a `reading_index`. EQUALS and IN go by the indices of levels, and IN has a mask of
    them in `members`. In double, ABOVE is `x > value and x != alias`; in float, `x > value`.
    """

    column: int
    kind: str
    negated: bool
    if_missing: int
    if_unseen: int
    value: float
    alias: float
    n_levels: int  # of a category or of the weekdays; otherwise 0
    members: Array
    text: str


@dataclass(frozen=True)
class RuleList:
    """membranes = bias + the weights of the rules that fire, in points of 10^`exponent`."""

    rules: list[list[Comparison]]
    weights: Array  # int64 (n_rules, n_outputs)
    bias: Array
    exponent: int
    spans: dict[int, float]  # each number's range in training
    n_columns: int

    @property
    def comparisons(self) -> list[Comparison]:
        return [comparison for rule in self.rules for comparison in rule]

    @property
    def readings(self) -> set[int]:
        return {each.column for each in self.comparisons}

    @property
    def size(self) -> str:
        return f"{len(self.rules)} rules with {len(self.comparisons)} conditions"

    @property
    def largest_total(self) -> int:
        return int((np.abs(self.bias) + np.abs(self.weights).sum(axis=0)).max())

    @property
    def all_members(self) -> tuple[Array, Array]:
        """The masks of all the comparisons end to end, and where each starts."""
        masks = [each.members for each in self.comparisons]
        return np.concatenate(masks), np.cumsum([0, *map(len, masks[:-1])])

    def too_fine_for_float(self) -> int | None:
        """A column with a threshold that a float cannot place."""
        for each in self.comparisons:
            if each.column >= self.n_columns:  # a float may move a time across midnight
                return each.column % self.n_columns
            is_sharp = abs(each.value) * FLOAT_STEP <= FLOAT_BLUR * self.spans.get(
                each.column, np.inf
            )
            is_in_range = not each.value or FLOAT_SMALLEST < abs(each.value) < FLOAT_LARGEST
            if each.kind == ABOVE and not (is_sharp and is_in_range):
                return each.column
        return None


def _compare(condition: Condition, features: Features) -> Comparison:
    negated = condition.test not in _KINDS
    kind = _KINDS[conditions.OPPOSITE[condition.test] if negated else condition.test]
    n_levels = len(condition.level_names(features)) if kind in (EQUALS, IN) else 0
    values = condition.number, condition.alias
    unknowns, text = condition.degrees_if_unknown(features), condition.text(features)
    members = np.zeros(n_levels * (kind == IN), bool)
    members[list(condition.members) if kind == IN else []] = True
    column = reading_index(int(condition.column), condition.part, len(features.names))
    return Comparison(column, kind, negated, *unknowns, *values, n_levels, members, text)


def describe_rules(rules: RuleSet) -> tuple[RuleList, list[ExportedColumn]]:
    features = rules.features
    listed = [[_compare(c, features) for c in rule] for rule in rules.conditions]
    columns = describe_columns(features, {each.column for rule in listed for each in rule})
    widths = np.diff(features.ranges, axis=0)[0].tolist()
    spans = {column: width for column, width in enumerate(widths) if width == width}
    return RuleList(
        listed, rules.points.T, rules.bias_points, rules.exponent, spans, len(columns)
    ), columns


def cutoff_points(rules: RuleSet, largest_total: int) -> int:
    """Of two classes, the highest total for which the library predicts the negative one."""
    target = rules.target

    def is_positive(total: int) -> bool:
        decided = target.decide(target.outputs(rules.worth(np.array([[total]]))))
        return bool(decided[0] == target.positive)

    totals = range(-largest_total, largest_total + 1)
    return totals.start + bisect.bisect_left(totals, True, key=is_positive) - 1
