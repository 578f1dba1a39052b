"""Categories of many levels, and that no statistic sees a target that it should not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from numba_dnm import fit, load
from numba_dnm.inputs.level_statistics import LevelStatistics
from numba_dnm.inputs.problem import Data, prepare
from numba_dnm.inputs.tables import as_table
from numba_dnm.options import resolve

RNG = np.random.default_rng(0)


def shops(n_rows, n_levels):
    codes = RNG.integers(n_levels, size=n_rows)
    return pd.DataFrame({"shop": [f"s{code}" for code in codes], "x": RNG.random(n_rows)}), codes


def problem_of(X, y, groups=None, **given):
    options = resolve(given)
    return prepare(Data.read(X, y, options, groups=groups), options)


@pytest.mark.parametrize(
    ("n_levels", "n_classes", "n_indicators", "others"),
    [
        (4, 2, 4, []),
        (5, 2, 5, ["shop mean target"]),
        (40, 2, 8, ["shop count", "shop mean target"]),
        (12, 3, 12, [f"shop mean target {n}" for n in (1, 2, 3)]),
        (12, 30, 12, [f"shop mean target {n}" for n in range(1, 9)]),
    ],
)
def test_which_inputs_a_category_gets(n_levels, n_classes, n_indicators, others):
    X, y = shops(900, n_levels)[0], np.arange(900) % n_classes
    names = problem_of(X, y, task="classification").features.input_names
    assert sum("=" in name for name in names) == n_indicators
    assert names[1 + n_indicators :] == others


def test_means_are_shrunk_by_the_ratio_of_the_variances():
    X, codes = shops(40_000, 2000)
    y = RNG.normal(size=2000)[codes] + 3 * RNG.normal(size=len(codes))
    table, tables = as_table(X), []
    LevelStatistics.of(table, [0], y[:, None], None, None).means(np.arange(len(y)), RNG, tables)
    by_level = pd.Series(y - y.mean()).groupby(table.values[:, 0]).agg(["sum", "count"])
    smoothing = by_level["sum"] / tables[0][:-1] - by_level["count"]
    np.testing.assert_allclose(smoothing, smoothing.median(), rtol=1e-6)
    assert smoothing.median() == pytest.approx(9, rel=0.15)


def test_noise_does_not_leak_into_the_inputs():
    X, y = shops(20_000, 5000)[0], RNG.normal(size=20_000)
    problem = problem_of(X, y)
    assert np.corrcoef(problem.features.transform(X, "f4")[:, -1], y)[0, 1] > 0.3  # as it would
    for rows in (problem.rows, problem.rows_for(np.arange(15_000), RNG)):
        for part in (slice(15_000), slice(15_000, None)):
            assert abs(np.corrcoef(rows.inputs[part, -1], y[part])[0, 1]) < 0.05


def test_no_row_sees_its_own_target_or_a_held_out_one():
    X, codes = shops(2000, 50)
    y = 100 * RNG.normal(size=50)[codes] + RNG.normal(size=2000)  # the least smoothing, either way
    problem, training = problem_of(X, y), np.arange(1500)

    def inputs(changed):
        weighted = problem.statistics.weighted.copy()
        weighted[changed, 0] += 0.5
        statistics = replace(problem.statistics, weighted=weighted)
        return (
            replace(problem, statistics=statistics)
            .rows_for(training, np.random.default_rng(1))
            .inputs
        )

    before = inputs([])
    np.testing.assert_array_equal(inputs(np.arange(1500, 2000)), before)
    np.testing.assert_allclose(inputs([7])[7], before[7], atol=1e-6)
    assert np.abs(inputs([7]) - before).max() > 1e-3


def test_a_level_learns_nothing_from_its_own_group():
    X, codes = shops(2000, 50)
    assert np.ptp(problem_of(X, RNG.normal(size=50)[codes], groups=codes).rows.inputs[:, -1]) == 0


def test_a_table_without_means_is_shared():
    problem = problem_of(shops(100, 3)[0], RNG.normal(size=100))
    assert problem.rows_for(np.arange(50), RNG).inputs is problem.rows.inputs


@pytest.mark.parametrize("layout", ["s{}", "{:05}"])
def test_every_one_of_many_levels_counts(layout, tmp_path):
    codes, effects = RNG.integers(300, size=4000), RNG.normal(size=300)
    X = pd.DataFrame({"shop": [layout.format(code) for code in codes]})
    fit(X, effects[codes] + 0.1 * RNG.normal(size=4000), random_state=0, n_jobs=1).save(
        tmp_path / "m"
    )
    model = load(tmp_path / "m")
    assert np.std(model.predict(X) - effects[codes]) < 0.15
    assert (
        np.abs(model.predict(pd.DataFrame({"shop": ["99999", None]})) - effects[codes].mean()).max()
        < 0.3
    )


def test_a_code_with_many_single_levels_is_no_id():
    X = shops(3000, 3000)[0]
    assert "shop mean target" in problem_of(X, RNG.normal(size=3000)).features.input_names
