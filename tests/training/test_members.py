import numpy as np
import pytest

from numba_dnm.kernels import devices
from numba_dnm.training import loop
from numba_dnm.training.defaults import plan_ensemble
from numba_dnm.training.dense_members import DenseMembers
from numba_dnm.training.ensemble import blend
from numba_dnm.training.members import Folds
from numba_dnm.training.sparse_members import SparseMembers


@pytest.fixture
def members_of(pose, rng):
    def make(kind, X, y, **given):
        problem, options = pose(X, y, **given)
        plan = plan_ensemble(problem, options)
        folds = Folds(problem, plan.n_folds, plan.n_used_folds, rng)
        return kind(folds, options, plan.dense if kind is DenseMembers else plan.sparse, rng)

    return make


def take_rounds(members):
    """Each round's runs and the held-out loss that stands after it."""
    rounds = []
    while members.is_growing:
        loop.train(runs := members.start_round())
        members.end_round()
        rounds.append((runs, members.loss))
    return rounds


def checkerboard(rng, n_rows=3000):
    X = rng.uniform(0, 4, (n_rows, 2))
    return X, np.floor(X).sum(axis=1) % 2 + 0.05 * rng.normal(size=n_rows)


def test_sparse_members_grow_while_that_pays(members_of, rng):
    rounds = take_rounds(members_of(SparseMembers, *checkerboard(rng)))
    sizes = [runs[0].parameters.soma_weights.shape[1] for runs, _ in rounds]
    assert len(sizes) > 2 and sizes == sorted(set(sizes))
    assert rounds[-1][1] < min(0.1, rounds[0][1] / 2)


def test_sparse_members_stop_early_on_noise(members_of, rng):
    members = members_of(SparseMembers, rng.normal(size=(3000, 3)), rng.normal(size=3000))
    assert len(take_rounds(members)) < members.n_rounds and members.loss > 0.99


def test_dense_members_gain_dendrites_and_loosen(members_of, rng):
    X = rng.normal(size=(600, 4))
    (first, before), (second, after), *_ = take_rounds(
        members_of(DenseMembers, X, X[:, 0] * X[:, 1])
    )
    assert len(second[0].parameters.w) == 2 * len(first[0].parameters.w)
    assert second[0].options.l1 < first[0].options.l1
    assert second[0].options.noise < first[0].options.noise and after < before


def test_dense_members_put_more_l1_on_idle_inputs_and_drop_them(members_of, rng):
    from numba_dnm.kernels import state

    X = rng.normal(size=(600, 30))
    members = members_of(DenseMembers, X, X[:, 0] - X[:, 1], noise=0.1)
    second = take_rounds(members)[1][0][0]
    l1 = second.state.view(state.L1).w[0]
    assert l1[2:].min() > 2 * l1[:2].max() and second.options.noise == 0.1
    members.folds.release()
    loop.train(runs := members.start_last_runs())
    assert len(runs[0].state.rows.index) == 600
    assert np.mean(runs[0].parameters.w[:, 2:] == 0) > 0.8


def test_dense_members_screen_a_very_wide_table(members_of, rng):
    X = rng.normal(size=(100, 1500))
    members = members_of(DenseMembers, X, X[:, 1234] > 0)
    (runs, _), *_ = take_rounds(members)
    assert runs[0].parameters.w.shape[1] == 400
    assert all(1234 in neuron.columns for neuron in members.neurons())


def test_no_member_trains_on_the_rows_that_judge_it(pose, rng):
    problem, _ = pose(rng.normal(size=(200, 2)), np.arange(200.0))
    folds = Folds(problem, 4, 4, rng)
    for rows, held in zip(folds.rows, np.split(folds.held_out.target, 4), strict=True):
        assert len(rows.index) == 150 and not np.isin(held, rows.target[rows.index]).any()


def test_the_blend_weighs_each_kind_by_its_precision(pose, rng):
    problem, _ = pose(rng.normal(size=(8000, 1)), rng.normal(size=8000))
    folds = Folds(problem, 4, 4, rng)
    fine, coarse, useless = (
        folds.held_out.target[:, None] + sd * rng.normal(size=(8000, 1)) for sd in (0.1, 0.2, 1.0)
    )
    assert blend(folds, fine, coarse) == pytest.approx(0.8, abs=0.03)
    assert blend(folds, coarse, fine) == pytest.approx(0.2, abs=0.03)
    assert (blend(folds, fine, useless), blend(folds, useless, fine)) == (1, 0)


def test_released_folds_rewrite_their_tables_in_place_and_no_device_keeps_the_old(pose, rng):
    codes = rng.integers(20, size=600)
    problem, _ = pose(codes.astype(str)[:, None], codes + rng.normal(size=600), categorical=[0])
    folds = Folds(problem, 4, 2, rng)
    tables = [rows.inputs for rows in folds.rows]
    before = [table.copy() for table in (*tables, problem.rows.inputs)]
    with devices.one_job():
        devices.JOB_CACHE.get()["tables"] = tables
        folds.release()
        assert not devices.JOB_CACHE.get()
    for rows, table, old in zip(folds.rows, tables, before, strict=False):
        assert rows.inputs is table and len(rows.index) == 600 and (table != old).any()
    np.testing.assert_array_equal(problem.rows.inputs, before[-1])
