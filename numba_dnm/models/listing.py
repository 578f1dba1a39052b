"""Rules as text and as records. The text holds all that a prediction depends on."""

import math
from collections.abc import Iterable
from decimal import Decimal

from numba_dnm._util.types import JsonDict
from numba_dnm._util.writing import counted
from numba_dnm.inputs.column_types import FREE_TEXT
from numba_dnm.inputs.levels import number_text
from numba_dnm.models.conditions import DIFFERS, EQUALS, MOST_LISTED, quoted
from numba_dnm.models.rule_set import RuleSet


def label_text(rules: RuleSet, index: int) -> str:
    assert rules.classes is not None
    return quoted(str(rules.classes[index]), always=True)


def amount_text(rules: RuleSet, points: int) -> str:
    """Such as +1.8."""
    text = number_text(float(Decimal(points).scaleb(rules.exponent)))
    return "+" * (points >= 0) + text


def effect_text(rules: RuleSet, index: int | None) -> str:
    """What a rule adds; with None, what every row starts with."""
    if rules.classes is not None:
        return ", ".join(
            f"{amount_text(rules, points)} for {label_text(rules, label)}"
            for label, points in rules.votes(index)
        )
    if index is None and rules.target.centre:
        return number_text(rules.bias[0])
    return amount_text(rules, rules.votes(index)[0][1]).removeprefix("+" * (index is None))


def _premise(rules: RuleSet, index: int, most_listed: int | None = MOST_LISTED) -> str:
    return " AND ".join(c.text(rules.features, most_listed) for c in rules.conditions[index])


def rule_text(rules: RuleSet, index: int) -> str:
    return f"IF {_premise(rules, index)} THEN {effect_text(rules, index)}"


def _hit_name(rules: RuleSet) -> str:
    return "mean" if rules.classes is None else "precision"


def fields(rules: RuleSet) -> list[str]:
    """The keys of `as_records`."""
    label = [] if rules.classes is None else ["class"]
    return ["rule", "if", "then", *label, "weight", "conditions", "coverage", _hit_name(rules)]


def as_records(rules: RuleSet) -> list[JsonDict]:
    """`class` and `weight` are those of the rule's largest weight."""
    records = []
    for index, rule in enumerate(rules.conditions):
        label, points = rules.votes(index)[0]
        values = (
            index + 1,
            _premise(rules, index, None),
            effect_text(rules, index),
            *([] if rules.classes is None else [rules.classes.tolist()[label]]),
            float(amount_text(rules, points)),
            len(rule),
            *(
                math.nan if a is None else float(a[index])
                for a in (rules.coverage, rules.precision)
            ),
        )
        records.append(dict(zip(fields(rules), values, strict=True)))
    return records


def verdict_text(rules: RuleSet) -> str:
    """How the totals become a prediction."""
    target = rules.target
    if rules.classes is None:
        floor = ", or 0 if it is below that" * target.never_negative
        return f"The total is the predicted {quoted(target.name or 'value')}{floor}."
    if target.n_classes > 2:
        return "The class with the most wins; in a tie, the first in sorted order."
    positive, other = (label_text(rules, p) for p in (target.positive, 1 - target.positive))
    if rules.is_circuit and len(rules):
        return f"Any one rule is enough for {positive}; with none, predict {other}."
    if target.threshold == 0.5:
        return f"Predict {positive} if its total is above that of {other}."
    lead = math.floor(math.log(target.threshold / (1 - target.threshold)) / 10.0**rules.exponent)
    bar = amount_text(rules, lead)
    return f"Predict {positive} if its total minus that of {other} is above {bar}."


def share_text(value: float) -> str:
    if math.isnan(value):
        return "-"
    return "<1%" if 0 < value < 0.005 else ">99%" if 0.995 <= value < 1 else f"{value:.0%}"


def _table(rules: RuleSet) -> list[str]:
    name = _hit_name(rules)
    digits = 4 if not rules.target.centre else 12  # a large centre would hide the differences
    cells = [["rule", "coverage", name], ["", "", ""]]
    for record in as_records(rules):
        hit = share_text(record[name]) if name == "precision" else f"{record[name]:.{digits}g}"
        cells.append([str(record["rule"]), share_text(record["coverage"]), hit.replace("nan", "-")])
    if any(c.share is not None for rule in rules.conditions for c in rule):
        shares = [
            " ".join("-" if c.share is None else f"{c.share}%" for c in r) for r in rules.conditions
        ]
        cells = [[*row, more] for row, more in zip(cells, ["if unknown", "", *shares], strict=True)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    texts = [
        "",
        f"START WITH {effect_text(rules, None)}",
        *(rule_text(rules, r) for r in range(len(rules))),
    ]
    return [
        "  ".join([*map(str.rjust, row, widths), text]).rstrip()
        for row, text in zip(cells, texts, strict=True)
    ]


def _notes(rules: RuleSet) -> list[str]:
    conditions = [condition for rule in rules.conditions for condition in rule]
    texts = [condition.text(rules.features) for condition in conditions]
    marks = [
        mark
        for mark, end in (('"or missing"', ")"), ("*", "*"))
        if any(t.endswith(end) for t in texts)
    ]
    notes, features = [], rules.features
    unless = f", unless it is marked {' or '.join(marks)}" * bool(marks)

    def named(columns: Iterable[int]) -> str:
        return ", ".join(quoted(features.names[column]) for column in sorted(columns))

    if any(condition.share is not None for condition in conditions):
        if with_missing := features.had_missing.intersection(rules.used_columns):
            notes.append(f"A missing value of {named(with_missing)} fails a comparison{unless}.")
        if free := {c.column for c in conditions if features.type_of(c.column).kind == FREE_TEXT}:
            notes.append(f"Any other text in {named(free)} fails = and passes !=.")
        notes += [
            f"{'Any other' if with_missing else 'A'} missing value or new category is unknown.",
            "A rule that meets one, and fails no condition, adds only the share of its weight that",
            '"if unknown" lists for that condition; of several shares, the least.',
        ]
    elif conditions:
        notes.append(f"A missing value fails a comparison{unless}.")
        if any(condition.test in (EQUALS, DIFFERS) for condition in conditions):
            notes.append("A category that training never saw fails = and passes !=.")
    if any(len(condition.members) > MOST_LISTED for condition in conditions):
        notes.append("Long sets are cut short here; to_frame() and --json list them in full.")
    for column in {c.column for c in conditions if c.part is not None}:
        if features.type_of(column).has_zone:
            zone = features.type_of(column).describe_zone()
            notes.append(f"The days and hours of {named([column])} are those of {zone}.")
    if conditions and rules.coverage is not None:
        notes.append(f"Coverage and {_hit_name(rules)} are measured on the training rows.")
    return notes


def score_lines(rules: RuleSet, subject: str = "") -> list[str]:
    metric = "R²" if rules.classes is None else "accuracy"
    return [
        f"On {scores['rows']} {name} rows: {subject}{metric} {scores['rules']:.3f} (full model "
        f"{scores['model']:.3f}), agreement with the model {scores['agreement']:.3f}"
        for name, scores in rules.scores.items()
    ]


def size_text(rules: RuleSet) -> str:
    return (
        f"{counted(len(rules), 'rule')} with {counted(rules.n_conditions, 'condition')} on "
        f"{len(rules.used_columns)} of {counted(len(rules.feature_names), 'column')}"
    )


def as_text(rules: RuleSet) -> str:
    head = [size_text(rules), f"Add up every rule that holds. {verdict_text(rules)}"]
    parts = head, _table(rules), _notes(rules), score_lines(rules)
    return "\n\n".join("\n".join(lines) for lines in parts if lines)
