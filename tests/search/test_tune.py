import dataclasses
import math
import types

import numpy as np
import optuna
import pytest
from sklearn import metrics as reference

import numba_dnm
from numba_dnm.evaluation.runs import Evaluator, tasks_for
from numba_dnm.inputs.problem import Data
from numba_dnm.options import resolve
from numba_dnm.search import best_options, choosing, running
from numba_dnm.search.tuner import Tuner

PAPER = {"preset": "paper", "epochs": 40, "n_jobs": 1}


def refit(table, params, row_splits):
    """The truth and `fit`'s probabilities on each split, with the seeds that tasks get."""
    X, y = table
    for task in tasks_for(resolve({"random_state": 0}), row_splits):
        seed = task.options.random_state
        model = numba_dnm.fit(X[task.train], y[task.train], **PAPER, **params, random_state=seed)
        yield y[task.test], model.predict_proba(X[task.test])[:, 1]


@pytest.mark.parametrize(
    ("metric", "score", "choose"),
    [("roc_auc", reference.roc_auc_score, max), ("log_loss", reference.log_loss, min)],
)
def test_scores_are_those_of_plain_fits_on_the_folds(table, quick, metric, score, choose):
    result = quick(metric=metric)
    scores = [
        np.mean([score(*fold) for fold in refit(table, trial.params, result.plan.folds)])
        for trial in result.trials
    ]
    assert [trial.score for trial in result.trials] == pytest.approx(scores)
    assert result.rematch.trial == scores.index(choose(scores)) > 0
    defaults, tuned = (
        np.mean([score(*run) for run in refit(table, params, [result.split] * 2)])
        for params in ({}, result.best.params)
    )
    assert result.test.defaults.scores[metric]["mean"] == pytest.approx(defaults)
    assert result.test.tuned.scores[metric]["mean"] == pytest.approx(tuned)
    assert result.test.gain == pytest.approx(
        tuned - defaults if choose is max else defaults - tuned
    )


def test_the_test_rows_move_no_trial(table, quick, timeless):
    X, y = table
    result = quick()
    spoilt = X.copy()
    spoilt[result.split[1]] *= -1000
    again = numba_dnm.tune(spoilt, y, **quick.keywords)
    assert timeless(again) == timeless(result)
    assert again.test.tuned != result.test.tuned


def test_folds_divide_the_training_rows_and_keep_groups_whole(quick):
    groups = np.arange(120) // 4
    result = quick(groups=groups, n_trials=1)
    held = np.concatenate([held for _, held in result.plan.folds])
    assert sorted(held) == sorted(result.split[0])
    for one, other in [result.split, *result.plan.folds]:
        assert not set(groups[one]) & set(groups[other])


def test_the_defaults_come_first_and_the_rest_fill_the_papers_ranges(quick):
    first, *rest = quick(n_trials=40, batch=40, epochs=1).trials
    assert first.params == {"b": 0.25, "learning_rate": 0.03}
    b, rate = np.array([[trial.params["b"], trial.params["learning_rate"]] for trial in rest]).T
    assert set(np.floor(np.log10(b))) == {-2, -1, 0}
    assert 0.01 <= rate.min() < 0.015 and 0.07 < rate.max() <= 0.1


def test_later_trials_gather_where_the_scores_are_good(quick):
    ranges = {"learning_rate": (1e-7, 0.1)}
    trials = quick(n_trials=32, batch=8, b=0.25, ranges=ranges, metric="log_loss").trials
    assert np.median([trial.params["learning_rate"] for trial in trials[16:]]) > 0.005


def test_a_seed_repeats_whatever_the_threads(quick, timeless):
    one, two = (quick(n_trials=16, epochs=200, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert timeless(one) == timeless(two)
    assert one.test == two.test
    assert one.study_name == two.study_name
    assert quick(random_state=1).trials[1].params != one.trials[1].params


def test_fixed_options_stay_and_ranges_are_obeyed(table, quick):
    result = quick(learning_rate=0.05, ranges={"b": (1, 2), "n_dendrites": (2, 5)})
    for trial in result.trials[1:]:
        assert trial.params.keys() == {"b", "n_dendrites"}
        assert 1 <= trial.params["b"] <= 2 and trial.params["n_dendrites"] in range(2, 6)
    options = numba_dnm.fit(*table, **result.best_options).options
    assert (options.preset, options.learning_rate, options.epochs) == ("paper", 0.05, 40)
    assert options.b == result.best.params["b"]


def test_a_table_gets_its_own_presets_options(table):
    X, _ = table
    result = numba_dnm.tune(X, X[:, 0] ** 2, n_trials=3, n_folds=2, test_size=0, epochs=3, n_jobs=1)
    assert (result.metric, result.test, len(result.split[0])) == ("r2", None, 120)
    assert set(result.plan.space) == {"learning_rate", "l1", "dendrite_noise", "weight_decay"}
    assert not {"l1", "dendrite_noise"} & set(result.trials[0].params)
    assert result.trials[1].params.keys() == result.plan.space.keys()


def test_equal_scores_leave_the_defaults_as_the_winner(quick):
    result = quick(epochs=0, b=0.25)
    assert len({trial.score for trial in result.trials}) == 1
    assert (result.best.number, result.test.gain, result.test.verdict) == (0, 0, "within noise")


@pytest.mark.parametrize(("rate", "wins"), [(0.1, True), (1e-6, False)])
def test_a_lucky_leader_loses_the_rematch_and_a_good_one_wins(
    table, quick, monkeypatch, rate, wins
):
    result = quick(n_trials=1, metric="log_loss")
    defaults, seen = result.trials[0], []
    leader = dataclasses.replace(defaults, number=1, params={"learning_rate": rate}, score=0.0)
    evaluator = Evaluator(Data.read(*table, result.plan.options))
    run = evaluator.run
    monkeypatch.setattr(evaluator, "run", lambda tasks, _: seen.extend(tasks) or run(tasks))
    winner, rematch = choosing.choose(result.plan, evaluator, [defaults, leader])
    assert (winner is leader) == (rematch.leader < rematch.defaults) == wins
    assert {*np.concatenate([[*task.train, *task.test] for task in seen])} == {*result.split[0]}
    assert not {t.test.tobytes() for t in seen} & {held.tobytes() for _, held in result.plan.folds}


def test_a_real_gain_is_told_from_noise():
    X = np.random.default_rng(1).normal(size=(300, 3))
    ranges = {"epochs": (100, 200)}
    options = resolve({**PAPER, "epochs": 0, "random_state": 0})
    data = Data.read(X, X[:, 0] > 0, options)
    tuner = Tuner(running.Budget(3), ranges=ranges, n_folds=2, n_runs=3)
    test = tuner.search(data, options, {}).test
    assert test.verdict == "better" and test.gain > 0.3
    # The defaults give one answer to all, so the margin is near that of the winner's accuracy.
    accuracy = test.tuned.scores["accuracy"]["mean"]
    assert test.margin < 2 * 2.26 * math.sqrt(accuracy * (1 - accuracy) / 90) + 0.02


def test_the_margin_counts_the_test_rows_and_not_only_the_seeds(quick):
    test = quick(n_runs=1, metric="log_loss").test
    assert test.margin > 0


def test_a_diverged_trial_fails_alone(table):
    X, _y = table
    settings = {"optimizer": "sgd", "epochs": 5, "n_folds": 2, "test_size": 0, "n_jobs": 1}
    settings |= {"n_dendrites": 4, "n_members": 1, "l1": 0, "noise": 0, "weight_decay": 0}
    ranges = {"learning_rate": (1e-3, 1e9)}
    result = numba_dnm.tune(X, X[:, 0], n_trials=16, batch=12, ranges=ranges, **settings)
    failed = [trial for trial in result.trials if trial.failure]
    assert 0 < len(failed) < 16 and "diverged" in failed[0].failure
    assert not result.best.failure
    with pytest.raises(numba_dnm.DivergenceError, match="every trial failed"):
        numba_dnm.tune(X, X[:, 0], n_trials=2, learning_rate=1e9, ranges={"k": (1, 2)}, **settings)


def test_a_timeout_ends_the_same_sequence_of_trials(quick, timeless, monkeypatch):
    ticks = iter(range(10**6))
    clock = types.SimpleNamespace(monotonic=lambda: next(ticks))
    monkeypatch.setattr(running, "time", clock)
    assert len(quick(n_trials=None, timeout=0.5).trials) == 1
    stopped = quick(n_trials=None, timeout=40)
    assert 4 < len(stopped.trials) < 40
    assert timeless(stopped) == timeless(quick(n_trials=len(stopped.trials)))


def test_trials_reach_the_engine_in_batches_and_progress_rises_to_one(quick, monkeypatch):
    sizes, seen, run = [], [], Evaluator.run

    def counted(self, tasks, callback=None):
        sizes.append(len(tasks))
        return run(self, tasks, callback)

    monkeypatch.setattr(Evaluator, "run", counted)
    quick(metric="log_loss", callback=lambda progress: seen.append(progress.fraction))
    assert sizes == [4 * 3, 2 * 3, 2 * 9, 2 * 2]
    assert seen == sorted(seen) and seen[-1] == pytest.approx(1)


def test_it_writes_nothing_and_leaves_optuna_as_it_was(quick, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    verbosity = optuna.logging.get_verbosity()
    quick()
    assert optuna.logging.get_verbosity() == verbosity
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")


def test_best_options_is_the_search_on_the_rows_given(table, quick):
    result = quick(batch=16, metric="log_loss", learning_rate=0.05)
    options = resolve({**PAPER, "random_state": 0, "learning_rate": 0.05})
    data = Data.read(*table, options)
    arguments = data, Evaluator(data), result.split[0], options, 6
    found = best_options(*arguments, fixed=["learning_rate"], metric="log_loss", n_folds=3)
    assert found == options.replace(b=result.best.params["b"]) != options
    assert best_options(*arguments, fixed=["b", "learning_rate"]) == options


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"metric": "rmse"}, "metric for classification"),
        ({"n_trials": 0}, "number of trials"),
        ({"timeout": float("nan")}, "timeout"),
        ({"n_folds": 1}, "number of folds"),
        ({"n_folds": 500}, "500 folds need"),
        ({"test_size": 1}, "test size"),
        ({"b": 1, "learning_rate": 0.1}, "nothing to search"),
        ({"b": 1, "ranges": {"b": (1, 2)}}, "both a fixed value and a range"),
        ({"ranges": {"b": (2, 1)}}, "low to high"),
        ({"ranges": {"b": (0, 1)}}, "b must be"),
        ({"ranges": {"b": 1}}, "a pair"),
        ({"ranges": {"scaling": (0, 1)}}, "cannot search 'scaling'"),
        ({"ranges": {"b": (1, 2)}, "init": "random"}, "belongs to init='nonneg'"),
        ({"ranges": {"n_members": (1, 4)}}, "needs soma='weighted'"),
    ],
)
def test_mistakes_are_named(quick, mistake, message):
    with pytest.raises(ValueError, match=message):
        quick(**mistake)


def test_copied_rows_stay_on_one_side_of_every_fold(table, quick):
    X, y = (np.concatenate([part] * 3) for part in table)
    result = numba_dnm.tune(X, y, **quick.keywords | {"n_trials": 1})
    for seen, held in (result.split, *result.plan.folds):
        assert len(held) and not set(seen % 120) & set(held % 120)
