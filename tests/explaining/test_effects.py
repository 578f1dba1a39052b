"""The effects, their picture, the page of `explain` and the reasons of `predict --why`."""

import io
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from numba_dnm import explain, fit, predict
from numba_dnm.explaining import effects

RNG = np.random.default_rng(0)
HOSTILE = "=<script>$x$, &"
FRAME = pd.DataFrame(
    {
        "age": RNG.uniform(20, 80, 2500).round(1),
        "dose": np.where(RNG.random(2500) < 0.1, np.nan, RNG.uniform(-1, 1, 2500).round(2)),
        "smoker": RNG.random(2500) < 0.5,
        HOSTILE: RNG.choice(["<b>north</b>", "south", "$east$"], 2500),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 900, 2500), "D"),
    }
)
COST = (
    0.5 * FRAME.age
    + 12 * FRAME.dose.fillna(0) * (2 * FRAME.smoker - 1)
    + 9 * (FRAME[HOSTILE] == "south")
    + 6 * (FRAME.day > "2021-03-01")
).rename("cost")


@pytest.fixture(scope="module")
def model():
    return fit(FRAME, COST, random_state=0)


@pytest.fixture
def files(model, tmp_path):
    model.save(tmp_path / "m.dnm")
    FRAME.assign(cost=COST).to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "m.dnm", tmp_path / "rows.csv"


def test_the_effects_find_the_slope_and_the_one_true_pair(model):
    shown, values = effects.column_effects(model, model.features.read(FRAME), 9)
    assert shown[0].column == 0
    assert np.polyfit(*effects.typical_line(model.features, shown[0]), 1)[0] == pytest.approx(
        0.5, 0.05
    )
    (pair,) = effects.strongest_pairs(model.features, shown, values)
    assert {pair.first.column, pair.second.column} == {1, 2}
    assert np.abs(pair.means).max() == pytest.approx(10, rel=0.15)


def test_the_picture_is_in_the_users_names_and_units(model, tmp_path):
    figure = model.plot_effects(tmp_path / "e.png", FRAME)
    charts = {axes.get_title(): axes for axes in figure.axes}
    assert (tmp_path / "e.png").read_bytes().startswith(b"\x89PNG")
    assert charts["age"].get_xlim() == pytest.approx((20, 80), abs=4)
    assert charts["age"].get_ylabel() == "effect on cost"
    assert "2021" in [label.get_text() for label in charts["day"].get_xticklabels()]
    assert charts[HOSTILE.replace("$", r"\$")].get_yticklabels()[-1].get_text() == "south"


@pytest.mark.parametrize(
    ("X", "y", "n_charts"),
    [
        (np.ones((40, 2)), np.arange(40) % 2, 0),
        (np.arange(90.0)[:, None], np.arange(90) // 30, 1),
        (FRAME[["dose"]][:300], FRAME.dose[:300].isna(), 1),
    ],
)
@pytest.mark.filterwarnings("error")
def test_odd_models_and_single_rows_are_drawn(X, y, n_charts, tmp_path):
    model = fit(X, y, effort="fast", random_state=0)
    for rows in (X, X[:1], X[-1:]):
        assert len(model.plot_effects(tmp_path / "e.svg", rows).axes) == n_charts


def test_the_page_is_self_contained_and_keeps_users_text_as_text(run, files, tmp_path):
    done = run(explain, files[0], "--data", files[1], "--html", tmp_path / "page.html")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "page.html").read_text("utf-8"))
    assert done.status == 0 and not {"script", "b", "link"} & {tag for tag, _ in tags}
    assert [own["src"][:14] for tag, own in tags if tag == "img"] == ["data:image/png"] * 2
    assert HOSTILE in texts and done.out.splitlines()[0] in "".join(texts)
    assert "ending .html" in run(explain, files[0], "--data", files[1], "--html", "x.csv").err


def test_why_gives_each_rows_largest_contributions_with_its_own_values(run, model, files):
    done = run(predict, *files, "--why")
    reasons = pd.read_csv(io.StringIO(done.out)).filter(like="reason")
    written, values = pd.read_csv(files[1], dtype=str), model.contributions(FRAME)[0]
    assert list(reasons) == ["reason_1", "reason_2", "reason_3"] and "effect on cost" in done.err
    for row in range(0, 2500, 25):
        for text, column in zip(reasons.iloc[row], np.argsort(-np.abs(values[row])), strict=False):
            name, cell = FRAME.columns[column], written.iloc[row, column]
            fact, size = re.fullmatch(r"(.*) \((\S+)\)", text).groups()
            expected = f"{name} is missing" if pd.isna(cell) else f"{name} = {cell}"
            assert fact == "'" * (name == HOSTILE) + expected
            assert float(size) == pytest.approx(values[row, column], rel=0.01)


def test_with_many_classes_the_first_reason_speaks_for_the_predicted_one(run, tmp_path):
    X = pd.DataFrame({"x": np.arange(300) % 3, "noise": RNG.normal(size=300)})
    fit(X, np.array(list("abc"))[X.x], effort="fast", random_state=0).save(tmp_path / "m.dnm")
    X.to_csv(tmp_path / "rows.csv", index=False)
    done = run(predict, tmp_path / "m.dnm", tmp_path / "rows.csv", "--why")
    assert pd.read_csv(io.StringIO(done.out)).reason_1.str.match(r"x = \d \(\+").all()
