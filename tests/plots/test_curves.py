import dataclasses

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy import stats
from sklearn import metrics as sk

from numba_dnm import train
from numba_dnm.cli.sources import dataset_source
from numba_dnm.evaluation.runs import Evaluator, draw_splits, tasks_for
from numba_dnm.plots import curves, panels, ranks, runs, series, style


@pytest.fixture(scope="module")
def trained():
    source = dataset_source("vertebral", {"epochs": 100, "n_jobs": 1})
    splits = draw_splits(source.data, 3, 0)
    tasks = tasks_for(source.options, splits, curves=True)
    return runs.series_of("nonneg", source.data, tasks, Evaluator(source.data).run(tasks))


@pytest.mark.parametrize("n_runs", [2, 3, 10, 500])
def test_bands_are_students_intervals(n_runs):
    values = np.random.default_rng(0).random((n_runs, 4))
    expected = stats.t.ppf(0.975, n_runs - 1) * stats.sem(values)
    np.testing.assert_allclose(series.half_interval(values), expected, rtol=1e-3)


def test_the_drawn_test_curve_ends_at_the_test_score(trained):
    figure = curves.score_figure("v", {"": [trained]}, "accuracy", panels.looks_of(["nonneg"]))
    epochs, accuracy = figure.axes[1].lines[0].get_data()
    scores = [outcome.test["accuracy"] for outcome in trained.outcomes]
    assert (epochs[-1], accuracy[-1]) == pytest.approx((100, np.mean(scores)))


def test_mean_curves_and_confusion_agree_with_scikit_learn(trained):
    positive = trained.target.positive
    pairs = [(t, o.test_outputs) for t, o in zip(trained.truths, trained.outcomes, strict=True)]
    areas = [
        np.mean([area(truth == positive, outputs[:, positive]) for truth, outputs in pairs])
        for area in (sk.roc_auc_score, sk.average_precision_score)
    ]
    drawn = np.trapezoid(trained.mean_curves(), series.RATES)
    np.testing.assert_allclose(drawn, areas, atol=0.003)
    counts = sum(sk.confusion_matrix(truth, outputs.argmax(axis=1)) for truth, outputs in pairs)
    np.testing.assert_array_equal(trained.confusion(), counts)


def test_an_initializer_keeps_its_look_and_no_two_methods_share_one():
    looks = panels.looks_of(["mine", "xavier", *map(str, range(10)), "nonneg"])
    other = panels.looks_of(["nonneg", "he", "xavier"])["xavier"]
    assert all(looks["xavier"][part] == other[part] for part in ("color", "linestyle", "marker"))
    assert len({(look["color"], look["linestyle"]) for look in looks.values()}) == len(looks)


@pytest.mark.parametrize(
    ("labels", "flags", "names"),
    [
        ([f"$\\{n % 30}_$" for n in range(150)], [], "accuracy confusion loss pr roc"),
        (np.linspace(0, 1, 150), ["--early-stopping"], "loss predictions r2"),
    ],
)
def test_train_draws_many_classes_and_regression(run, tmp_path, labels, flags, names):
    path = tmp_path / "$^$.csv"
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 2)), columns=["p", "q"])
    frame.assign(y=labels).to_csv(path, index=False)
    quick = ("--runs", 2, "--epochs", 5, "--n-jobs", 1, *flags)
    assert run(train, "--data", path, "--target", "y", "--plot", tmp_path / "p", *quick).status == 0
    expected = {f"{name}.{kind}" for name in names.split() for kind in ("png", "pdf")}
    assert {file.name for file in (tmp_path / "p").iterdir()} == expected


def test_a_label_is_drawn_as_typed(tmp_path):
    figure = style.new_figure(4, 3)
    axes = figure.subplots()
    axes.plot([0, 1], label=style.plain(r"_$\x$"))
    axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        assert r"_$\x$</text>" in style.save(figure, tmp_path / "a.svg").decode()
    with pytest.raises(ValueError, match="must end in"):
        style.save(figure, tmp_path / "a.doc")


def test_saved_figures_suit_a_publisher(tmp_path):
    figure, before = style.new_figure(2, 1), matplotlib.rcParams["pdf.fonttype"]
    figure.subplots().set_title("R² ± η")
    pdf = style.save(figure, tmp_path / "a.pdf")
    assert b"/Type3" not in pdf and b"/FontFile2" in pdf
    style.save(figure, tmp_path / "a.png")
    assert matplotlib.image.imread(tmp_path / "a.png").shape[:2] == (300, 600)
    assert matplotlib.rcParams["pdf.fonttype"] == before


def test_the_roc_legend_gives_the_area(trained):
    roc, _ = curves.ranking_figures({"v": {"": [trained]}}, panels.looks_of(["nonneg"]))
    pairs = zip(trained.truths, trained.outcomes, strict=True)
    area = np.mean([sk.roc_auc_score(truth, run.test_outputs[:, 1]) for truth, run in pairs])
    assert [text.get_text() for text in roc.axes[0].get_legend().texts] == [f"nonneg {area:.3f}"]


def test_lines_that_coincide_all_show(trained):
    twins = [dataclasses.replace(trained, label=str(n)) for n in range(6)]
    looks = panels.looks_of(twin.label for twin in twins)
    canvas = FigureCanvasAgg(curves.loss_figure({"v": {"": twins}}, looks))
    canvas.figure.legends.clear()
    canvas.draw()
    drawn = np.asarray(canvas.buffer_rgba())[..., :3] / 255
    for look in looks.values():
        distance = np.abs(drawn - matplotlib.colors.to_rgb(look["color"])).max(axis=2)
        assert (distance < 0.1).sum() > 10


def test_the_diagram_joins_the_longest_stretches_within_the_critical_difference():
    assert ranks.cliques([1, 1.5, 2.2, 2.4, 4], 1) == [(0, 1), (1, 3)]
