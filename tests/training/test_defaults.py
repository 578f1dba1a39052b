import numpy as np
import pytest

from numba_dnm.training.defaults import is_ensemble, plan_ensemble, settle


@pytest.fixture
def plan(pose, rng):
    def plan_for(n_rows, n_classes=2, **given):
        X, y = rng.normal(size=(n_rows, 5)), np.arange(n_rows) % n_classes
        return plan_ensemble(*pose(X, y, task="classification", **given))

    return plan_for


def sparse_work(plan):
    sparse = plan.sparse
    return sparse.n_members * sum(sparse.sizes) * sparse.round_steps * sparse.batch_size


def test_more_effort_is_more_work(plan):
    fast, normal, best = (sparse_work(plan(5000, effort=e)) for e in ("fast", "normal", "best"))
    assert 5 * fast < normal < best / 2


def test_work_grows_no_faster_than_the_rows(plan):
    assert sparse_work(plan(20_000)) < sparse_work(plan(200_000)) < 10 * sparse_work(plan(20_000))


def test_fewer_rows_get_more_regularisation(plan):
    small, large = plan(200), plan(20_000)
    assert small.sparse.dendrite_noise > 2 * large.sparse.dendrite_noise
    assert small.dense.options.noise > 2 * large.dense.options.noise
    assert small.n_folds < large.n_folds


def test_many_classes_get_no_more_dendrites_than_a_few(plan):
    assert plan(5000, 1000).sparse.sizes[-1] < plan(5000, 10).sparse.sizes[-1]


@pytest.mark.parametrize("given", [{"n_dendrites": 12}, {"init": "he"}, {"optimizer": "sgd"}])
def test_options_of_a_dense_neuron_ask_for_one(plan, given):
    chosen = plan(300, **given)
    assert chosen.sparse is None and chosen.dense is not None and not chosen.distils


def test_given_options_hold(plan):
    chosen = plan(640, epochs=3, batch_size=32, n_members=5)
    assert (chosen.sparse.round_steps, chosen.sparse.last_epochs) == (60, (3, 3))
    assert chosen.sparse.n_members == chosen.dense.options.n_members == 5


def test_too_few_rows_get_one_run(pose, rng):
    problem, options = pose(rng.normal(size=(7, 2)), np.arange(7) % 2)
    assert not is_ensemble(problem, options) and settle(problem, options).n_members == 1
