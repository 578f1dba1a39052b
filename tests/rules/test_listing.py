"""The printed text, read back by a parser that knows nothing of the library."""

import json
import re
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import numba_dnm
from numba_dnm.rules import to_circuit

WORD = r'"(?:[^"\\]|\\.)*"|[^\s()*"]+'
CONDITION = re.compile(rf"\(?({WORD}) (is|[<>!=]+) ({WORD})(\*| or missing\))?( AND | THEN )")


def word(text):
    return json.loads(text) if text.startswith('"') else text


def parse_points(text):
    votes = re.findall(rf"([-+]?[\d.e+-]+)(?: for ({WORD}))?", text)
    return {word(label): Decimal(points) for points, label in votes}


def parse(text):
    rules = [([], parse_points(re.search("START WITH (.*)", text)[1]))]
    for line in re.findall(r"^ *\d+ .*?  IF (.*)", text, re.MULTILINE):
        conditions, place, joint = [], 0, " AND "
        while joint == " AND ":
            match = CONDITION.match(line, place)
            name, test, value, mark, joint = match.groups()
            conditions.append((word(name), test, word(value), bool(mark)))
            place = match.end()
        rules.append((conditions, parse_points(line[place:])))
    return rules


def holds(row, name, test, value, passes_gaps):
    cell = row[name]
    if test == "is" and value in ("missing", "present"):
        return pd.isna(cell) == (value == "missing")
    if pd.isna(cell):
        return passes_gaps
    if test == "is":
        return bool(cell) == (value == "true")
    if test in ("=", "!="):
        return (cell == value) == (test == "=")
    return (cell > float(value)) == (test == ">")


def degree(text, row, condition, share):
    """How far a condition holds, from 0 to 1."""
    name, cell = condition[0], row[condition[0]]
    with_gaps = re.search("A missing value of (.*) fails", text)
    had_gaps = with_gaps and name in map(word, re.findall(WORD, with_gaps[1].replace(", ", " ")))
    is_unknown = not had_gaps if pd.isna(cell) else cell in ("new", "former")
    return Decimal(share[:-1]) / 100 if is_unknown and share != "-" else holds(row, *condition)


def predict(text, row, point):
    (_, start), *rules = parse(text)
    totals = Counter()
    for (conditions, points), cells in zip(
        rules, re.findall(r"^ *\d+ (.*?)  IF", text, re.M), strict=True
    ):
        shares = cells.split()[2:] or "-" * len(conditions)
        least = min(degree(text, row, *pair) for pair in zip(conditions, shares, strict=True))
        totals.update({label: least * weight for label, weight in points.items()})
    if len(totals.keys() | start.keys()) == 2:  # only the lead is rounded
        totals = Counter({"ill": totals["ill"] - totals["well"], "well": 0})
    totals = Counter({label: int(total / point) * point for label, total in totals.items()})
    totals.update(start)
    if "The total is the predicted" in text:
        return float(totals[""])
    if lead := re.search(r'Predict "(\w+)" if its total minus .* "(\w+)" is above (\S+)\.', text):
        return lead[1] if totals[lead[1]] - totals[lead[2]] > Decimal(lead[3]) else lead[2]
    return max(sorted(totals), key=totals.get)


def awkward_rows(X, rules):
    """Gaps everywhere, unseen categories, and values on and next to each printed threshold."""
    rng = np.random.default_rng(1)
    rows = X.head(250).astype(object)
    for conditions, _ in parse(str(rules)):
        for name, test, value, _ in conditions:
            if test in (">", "<="):
                near = [float(value), *np.nextafter(float(value), [-np.inf, np.inf]), 1e9, -1e9]
                rows.loc[rng.choice(250, 15), name] = near * 3
    rows.loc[::9, "ward"], rows.loc[::11, "smoker"] = "new", "former"
    rows = rows.mask(rng.random(rows.shape) < 0.1)
    return rows.astype(dict.fromkeys(["age", "dose (g)", "weight", "insured"], float))


TASKS = {
    "two classes": (lambda risk: np.where(risk > 1, "ill", "well"), {}),
    "cut-off": (
        lambda risk: np.where(risk > 1, "ill", "well"),
        {"positive": "ill", "threshold": 0.1},
    ),
    "circuit": (lambda risk: np.where(risk > 1, "ill", "well"), {"preset": "paper"}),
    "four classes": (lambda risk: np.array([*"dcba"])[np.digitize(risk, [0, 1, 2])], {}),
    "regression": (lambda risk: 1e-5 * risk, {}),
    "large mean": (lambda risk: 2e9 + risk, {}),
}


@pytest.mark.parametrize("task", TASKS)
def test_the_printed_text_predicts_as_the_rules_do(patients, task, tmp_path):
    (X, risk), (labels, options) = patients, TASKS[task]
    y = labels(risk)
    model = numba_dnm.fit(X, y, random_state=0, n_jobs=1, **options)
    rules = to_circuit(model, X, y) if task == "circuit" else model.to_rules(X, y, 24)
    assert rules.scores["training"]["rules"] > 0.75
    rows = awkward_rows(X, rules)
    text = str(rules)
    expected = [
        predict(text, row, Decimal(10) ** rules.exponent) for row in rows.to_dict("records")
    ]
    if rules.classes is None:
        np.testing.assert_allclose(rules.predict(rows), expected, rtol=1e-15)
    else:
        assert rules.predict(rows).tolist() == expected
    rules.save(tmp_path / "rules.dnm")
    loaded = numba_dnm.load(tmp_path / "rules.dnm")
    assert str(loaded) == text
    np.testing.assert_array_equal(loaded.outputs(rows), rules.outputs(rows))


def test_the_frame_has_each_rules_coverage_and_precision(patients):
    X, y = patients[0], np.where(patients[1] > 1, "ill", "well")
    rules = numba_dnm.fit(X, y, random_state=0, n_jobs=1).to_rules(X, y, 12)
    frame, records = rules.to_frame(), X.to_dict("records")
    assert frame.index.tolist() == list(range(1, len(rules) + 1))
    for number, (conditions, points) in enumerate(parse(str(rules))[1:], 1):
        fired = np.array([all(holds(row, *c) for c in conditions) for row in records])
        ((label, weight),) = points.items()
        np.testing.assert_array_equal(rules.fired(X)[:, number - 1], fired)
        assert frame.loc[number, ["class", "weight"]].tolist() == [label, float(weight)]
        assert frame.coverage[number] == pytest.approx(fired.mean())
        assert frame.precision[number] == pytest.approx(np.mean(y[fired] == label))


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_threshold_on_a_date_reads_as_a_date(zone):
    X = pd.DataFrame({"day": pd.date_range("1965-01-01", periods=400, tz=zone)})
    y = np.arange(400) > 250
    rules = numba_dnm.fit(X, y, random_state=0).to_rules(X, y, 1)
    test, moment = re.search(r'IF day (>|<=) "(.*?)"', str(rules)).groups()
    is_later = pd.Timestamp(moment) < X.day
    assert np.mean(is_later == y) > 0.98  # the search tries 128 cuts
    np.testing.assert_array_equal(rules.fired(X)[:, 0], is_later == (test == ">"))
