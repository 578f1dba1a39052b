import numpy as np
import pytest
from scipy import stats

from numba_dnm.evaluation import ranks


@pytest.mark.parametrize("seed", range(4))
def test_the_statistics_are_scipys(seed):
    scores = np.random.default_rng(seed).integers(0, 9, (12, 5)) / 8 + np.arange(5) / 8
    result = ranks.friedman(scores)
    assert result[:2] == pytest.approx(stats.friedmanchisquare(*scores.T))
    assert result.mean_ranks == pytest.approx(stats.rankdata(-scores, axis=1).mean(axis=0))
    pair = scores[:, 0], scores[:, 4]
    assert ranks.wilcoxon(*pair) == pytest.approx((*stats.wilcoxon(*pair), -1))


def test_the_critical_difference_is_demsars():
    """His example of 4 methods on 14 data sets has a CD of 1.25 and a standard error of 0.488."""
    result = ranks.friedman(np.tile([4.0, 3, 2, 1], (14, 1)))
    assert result.critical_difference == pytest.approx(1.25, abs=0.005)
    assert result.z == pytest.approx(np.array([1, 2, 3]) / 0.488, rel=1e-3)


def test_holms_correction():
    assert ranks.holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.filterwarnings("error")
def test_equal_and_missing_scores():
    assert ranks.wilcoxon(np.ones(8), np.ones(8)) == (0, 1, 0)
    assert np.isnan(ranks.wilcoxon(np.ones(3), np.full(3, np.nan)).p)
    assert ranks.friedman(np.ones((4, 3)))[:2] == (0, 1)
    assert ranks.friedman(np.array([[np.nan, -5, 1]] * 2)).mean_ranks.tolist() == [3, 2, 1]


@pytest.mark.parametrize("n_runs", [3, 6, 9, 14, 60])
@pytest.mark.parametrize("n_values", [4, 10**6])
def test_wilcoxon_is_scipys_with_and_without_ties(n_runs, n_values):
    for seed in range(3):
        pair = np.random.default_rng(seed).integers(n_values, size=(2, n_runs)) / 62
        assert ranks.wilcoxon(*pair)[:2] == pytest.approx(stats.wilcoxon(*pair))
