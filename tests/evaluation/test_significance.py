import math

import numpy as np
import pytest
from scipy import stats

from numba_dnm.evaluation.significance import critical_t, p_value, paired, two_sample
from numba_dnm.study import printed


@pytest.mark.parametrize("freedom", [1, 2, 9, 18, 200, 2000])
def test_students_t_agrees_with_scipy(freedom):
    for t in (0, 0.3, -2, 12, 135):
        assert p_value(t, freedom) == pytest.approx(2 * stats.t.sf(abs(t), freedom), 1e-6, 1e-300)
    assert critical_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom))


def test_both_tests_agree_with_scipy_and_skip_missing_runs():
    first, second = np.random.default_rng(0).normal([[0.9], [0.85]], [[0.02], [0.05]], (2, 10))
    second[3] = np.nan
    assert two_sample(first, second) == pytest.approx(
        stats.ttest_ind(first, second, nan_policy="omit")[:2]
    )
    assert paired(first, second) == pytest.approx(
        stats.ttest_rel(first, second, nan_policy="omit")[:2]
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("test", [two_sample, paired])
def test_runs_with_no_variance(test):
    low, high = np.full(10, 33 / 62), np.full(10, 0.7)
    assert test(low, low) == (0, 1)
    assert test(low, high) == (-math.inf, 0)
    assert all(map(math.isnan, test(low[:1], high[:1])))


def test_the_papers_p_values_are_two_sample_with_18_degrees_of_freedom():
    for name in printed.ROWS:
        for init in ("random", "normal", "he", "xavier"):
            row = printed.table_4(name, init)
            p = 2 * stats.t.sf(abs(row["paper_t"]), 18)
            assert row["paper_p"] == pytest.approx(p, rel=0.02, abs=0.012 * (p > 1e-3))
