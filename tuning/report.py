"""A search's result as text."""

import math

from numba_dnm._util.errors import as_flags
from numba_dnm._util.writing import counted
from numba_dnm.cli.output import figure, format_table, mean_and_sd, wrap
from numba_dnm.evaluation.metrics import TITLES
from numba_dnm.search.comparison import Comparison, TestScores
from numba_dnm.search.plan import Trial
from numba_dnm.search.result import SearchResult

_TRIALS_SHOWN = 5
_VERDICTS = {
    "within noise": "That is within noise",
    "better": "That is more than noise",
    "worse": "The tuned options are worse by more than noise, so keep the defaults",
}


def summary(name: str, result: SearchResult) -> str:
    """The answer: which options to use, and what they gain."""
    best, test, metric = result.best, result.test, result.metric
    trials = counted(len(result.trials), "trial") + f" ({result.n_resumed} resumed)" * bool(
        result.n_resumed
    )
    options = " ".join(f"{option}={value:g}" for option, value in best.params.items())
    verdict = f"the best options are {options}" if best.number else "the defaults stay"
    lines = [wrap(f"{name}: after {trials}, {verdict}.")]
    if test:
        scores = f"{_cell(test.defaults, metric)} with the defaults"
        scores = f"{_cell(test.tuned, metric)} tuned, {scores}" if best.number else scores
        lines.append(f"{TITLES[metric]} on {len(result.split[1])} test rows: {scores}")
    return "\n".join([*lines, *map(wrap, _remarks(result))])


def detail(result: SearchResult) -> str:
    plan, (train, test) = result.plan, result.split
    ranges = ", ".join(f"{name} {low:g} to {high:g}" for name, (low, high) in plan.space.items())
    parts = [
        wrap(f"searched: {ranges}"),
        f"\n{counted(len(result.trials), 'trial')}, each the mean ± sd of "
        f"{len(plan.folds)} folds inside the {len(train)} training rows",
        _trials_table(result),
        f"\n{wrap(_winner(result))}",
    ]
    if result.test:
        parts += [
            f"\n{len(test)} test rows, which the search never saw; "
            f"mean ± sd of {counted(result.test.runs, 'seed')}",
            _test_table(result, result.test),
        ]
    return "\n".join(parts)


def overview(results: dict[str, SearchResult]) -> str:
    """A line for each data set. All were searched alike."""
    first = next(iter(results.values()))
    rows = [["", *first.plan.space, "defaults", "tuned", "gain", ""]]
    for name, result in results.items():
        if test := result.test:
            scores = [_cell(side, result.metric) for side in (test.defaults, test.tuned)]
            gain = (_gain(test), test.verdict) if result.best.number else ("0", "defaults stay")
            rows.append([name, *_params(result, result.best), *scores, *gain])
    return f"test {TITLES[first.metric]}\n{format_table(rows)}"


def _params(result: SearchResult, trial: Trial) -> list[str]:
    return [f"{trial.params[n]:g}" if n in trial.params else "auto" for n in result.plan.space]


def _cell(side: TestScores, metric: str) -> str:
    return mean_and_sd(side.scores[metric]) if side.scores else "-"


def _gain(test: Comparison) -> str:
    return "+" * (test.gain > 0) + f"{figure(test.gain)} ± {figure(test.margin)}"


def _trials_table(result: SearchResult) -> str:
    shown = result.plan.ranked(result.trials)[:_TRIALS_SHOWN]
    shown += [result.trials[0]] * all(trial.number for trial in shown)
    revived = any(trial.revived_folds for trial in result.trials)
    rows = [["trial", *result.plan.space, TITLES[result.metric], *["revived folds"] * revived]]
    for trial in shown:
        name = f"{trial.number}" + " (defaults)" * (not trial.number)
        score = "failed" if trial.failure else mean_and_sd({"mean": trial.score, "sd": trial.sd})
        rows.append([name, *_params(result, trial), score, *[str(trial.revived_folds)] * revived])
    return format_table(rows)


def _winner(result: SearchResult) -> str:
    number, rematch = result.best.number, result.rematch
    if rematch is None:
        return f"Trial {number} wins." if number else "No trial beat the defaults, so they stay."
    verdict = "so it wins" if number else "so its lead may be luck and the defaults stay"
    return (
        f"On {rematch.folds} fresh folds, trial {rematch.trial} scored {figure(rematch.leader)} "
        f"and the defaults {figure(rematch.defaults)}, {verdict}."
    )


def _test_table(result: SearchResult, test: Comparison) -> str:
    sides = [test.defaults, *[test.tuned] * bool(result.best.number)]
    rows = [
        [TITLES[metric], *(_cell(side, metric) for side in sides)]
        for metric in test.defaults.scores or test.tuned.scores
    ]
    if any(side.revived_runs for side in sides):
        rows.append(["revived runs", *(str(side.revived_runs) for side in sides)])
    return format_table([["", *["defaults", "tuned"][: len(sides)]], *rows])


def _remarks(result: SearchResult) -> list[str]:
    trials, test, remarks = result.trials, result.test, []
    if result.best.number and test and not math.isnan(test.gain):
        remarks.append(_gain_remark(test, TITLES[result.metric]))
    if revived := [trial for trial in trials if trial.revived_folds]:
        remarks.append(_reviving_remark(result, revived))
    if failed := [trial for trial in trials if trial.failure]:
        remarks.append(
            f"{len(failed)} of {len(trials)} trials failed; in trial {failed[0].number}, "
            f"{as_flags(failed[0].failure)}."
        )
    sides = {"default": test.defaults, "tuned": test.tuned} if test else {}
    remarks += [
        f"With the {name} options, {counted(side.failed_runs, 'run')} failed: "
        f"{as_flags(side.failure)}."
        for name, side in sides.items()
        if side.failure and (name == "default" or result.best.number)
    ]
    return remarks


def _gain_remark(test: Comparison, title: str) -> str:
    if math.isnan(test.margin):
        return (
            f"The gain in test {title} is {figure(test.gain)}, but there are too few test rows, "
            "or groups of them, to tell that from noise."
        )
    return (
        f"The gain in test {title} is {_gain(test)} (a 95% interval over seeds and test rows). "
        f"{_VERDICTS[test.verdict]}."
    )


def _reviving_remark(result: SearchResult, revived: list[Trial]) -> str:
    remark = f"Reviving acted in {len(revived)} of {len(result.trials)} trials"
    if "b" not in result.plan.space:
        return f"{remark}: every dendrite was silent, so their synapses were reopened."
    values = [trial.params["b"] for trial in revived]
    return (
        f"{remark}, at b from {min(values):g} to {max(values):g}. It shrinks large weights and "
        "resets θ, which hides a large b, so those scores say little about b: --no-revive shows "
        "what b does alone."
    )
