import numpy as np
import pytest

import numba_dnm
from numba_dnm.evaluation import metrics
from numba_dnm.inputs.targets import Target


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_weights_score_as_repeated_rows_do(n_classes):
    rng = np.random.default_rng(0)
    target, counts = Target(np.arange(n_classes) if n_classes else None), rng.integers(0, 4, 80)
    truth, outputs = rng.normal(size=(2, 80))
    if n_classes:
        truth, outputs = (
            rng.integers(n_classes, size=80),
            rng.dirichlet([1] * n_classes, 80).round(1),
        )
    repeated = metrics.score(target, truth.repeat(counts), outputs.repeat(counts, axis=0))
    assert metrics.score(target, truth, outputs, weight=counts / 1000) == pytest.approx(repeated)


def test_a_search_is_scored_on_the_rows_that_count():
    x = np.random.default_rng(0).uniform(-1, 1, (200, 1))
    is_real = np.arange(200) % 2 == 0
    y = (x[:, 0] > 0) == is_real  # the other rows say the opposite
    result = numba_dnm.tune(x, y, sample_weight=is_real * 1.0, preset="paper", n_trials=1, n_runs=2)
    assert result.best.score > 0.9 and result.test.defaults.scores["accuracy"]["mean"] > 0.9
