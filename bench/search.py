"""The search against the same search over PyTorch fits, and what tuning gains on unseen rows."""

import argparse
import contextlib
import json
import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from bench import peers, timing
from numba_dnm import datasets
from numba_dnm.cli.output import format_table
from numba_dnm.cli.sources import dataset_source
from numba_dnm.evaluation.runs import Evaluator, Outcome, Task, draw_splits, succeeded, tasks_for
from numba_dnm.inputs.problem import Data, prepare
from numba_dnm.search import best_options, choosing, comparison, plan, running, space
from numba_dnm.training.assemble import model_of_run
from numba_dnm.training.defaults import settle
from numba_dnm.training.dense_run import Run
from numba_dnm.training.loop import Callback, DivergenceError

N_SPLITS = 10


def _set_up_torch(n_threads: int | None) -> None:
    import torch

    torch.set_flush_denormal(True)  # products of sigmoids would otherwise slow it down
    if n_threads:
        torch.set_num_threads(n_threads)


class TorchEvaluator(Evaluator):
    """The same scaling, revived start and scoring, with the training done by PyTorch."""

    def __init__(self, data: Data, map_fits: Callable[..., Iterator[Any]] = map) -> None:
        super().__init__(data)
        self.map_fits = map_fits

    def run(
        self, tasks: Sequence[Task], callback: Callback | None = None
    ) -> list[Outcome | DivergenceError]:
        problems = [prepare(self.data.take(task.train), task.options) for task in tasks]
        runs, jobs = [], []
        for problem, task in zip(problems, tasks, strict=True):
            options = settle(problem, task.options)
            run = Run(problem, options, np.random.default_rng(options.random_state))
            run.review()
            arrays = problem.rows.inputs, problem.rows.target, *run.parameters[:2]
            inputs = [np.array(array, np.float32, order="C") for array in arrays]
            jobs.append((*inputs, options.epochs, options.learning_rate))
            runs.append(run)
        outcomes: list[Outcome | DivergenceError] = []
        trained = self.map_fits(peers.torch_fit, *zip(*jobs, strict=True))
        for problem, task, run, synapses in zip(problems, tasks, runs, trained, strict=True):
            run.parameters.assign((*synapses, *run.parameters[2:]))
            model = model_of_run(problem, run.options, run)
            outcomes.append(self._score(model, task))
        return outcomes


def torch_search(n_trials: int, n_processes: int) -> dict[str, float]:
    """What `tuning.search --dataset sonar` does, less the journal, the files and the pictures."""
    source = dataset_source("sonar", {})
    data, options = source.data, source.options
    (split,) = draw_splits(data, 1, options.random_state)
    asked = plan.make_plan(data, split[0], options, space.space_for(options, ()))
    with contextlib.ExitStack() as stack:
        evaluator = TorchEvaluator(data)
        if n_processes == 1:
            _set_up_torch(None)
        else:
            spawn = multiprocessing.get_context("spawn")
            pool = ProcessPoolExecutor(n_processes, spawn, _set_up_torch, (1,))
            evaluator.map_fits = stack.enter_context(pool).map
        trials = running.run_trials(asked, evaluator, running.Budget(n_trials))
        best, _ = choosing.choose(asked, evaluator, trials)
        test = comparison.compare(asked, evaluator, best, split, comparison.N_RUNS)
    return {"cv": best.score, "test": test.tuned.scores["accuracy"]["mean"]}


def our_search(n_trials: int, *flags: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        words = "--dataset", "sonar", "--trials", n_trials, "--out", folder, "--json", *flags
        study = json.loads(timing.python("-m", "tuning.search", *words))["studies"]["sonar"]
    return {
        "cv": study["best"]["score"],
        "test": study["test"]["tuned"]["scores"]["accuracy"]["mean"],
    }


def speed(n_trials: int, peer_processes: Sequence[int]) -> None:
    our_search(2)  # fills the kernels' cache, as any earlier run has
    times = {}
    for name, flags in {"numba_dnm": (), "numba_dnm --no-plots": ("--no-plots",)}.items():
        rounds = [timing.timed(partial(our_search, n_trials, *flags)) for _ in range(3)]
        times[name] = sorted(rounds, key=lambda timed: timed[0])[1]
    for count in peer_processes:
        words = "-m", "bench.search", "peer", "--trials", n_trials, "--processes", count
        name = "PyTorch, one process" if count == 1 else f"PyTorch, {count} processes of 1 thread"
        seconds, printed = timing.timed(partial(timing.python, *words))
        times[name] = seconds, json.loads(printed)
    ours = times["numba_dnm"][0]
    rows = [["", "seconds", "× numba_dnm", "winner's CV accuracy", "its test accuracy"]]
    for name, (seconds, found) in times.items():
        scores = f"{found['cv']:.3f}", f"{found['test']:.3f}"
        rows.append([name, f"{seconds:.2f}", f"{seconds / ours:.1f}", *scores])
    print(
        f"Sonar, {n_trials} trials of 5 folds, rematch and test, whole process (ours: median of 3)"
    )
    print(format_table(rows))


def gains(n_trials: int, seed: int, preset: str) -> None:
    """Each outer split has its own search, and its test rows judge only the two final choices."""
    rows = [["", "defaults", "tuned", "gain", "standard error"]]
    for name in datasets.NAMES:
        try:
            source = dataset_source(name, {"random_state": seed, "preset": preset})
        except datasets.UnavailableError as error:
            print(f"skipped {name}: {error}")
            continue
        data, evaluator, scores = source.data, Evaluator(source.data), []
        outer = draw_splits(data, N_SPLITS, seed)
        for options, train, test, _ in tasks_for(source.options, outer):
            for side in (options, best_options(data, evaluator, train, options, n_trials)):
                tasks = tasks_for(side, [(train, test)] * comparison.N_RUNS)
                fits = succeeded(evaluator.run(tasks))
                scores.append(np.mean([fit.test["accuracy"] for fit in fits]))
        defaults, tuned = np.reshape(scores, (-1, 2)).T
        gain, spread = np.mean(tuned - defaults), np.std(tuned - defaults, ddof=1) / N_SPLITS**0.5
        rows.append(
            [name, f"{defaults.mean():.4f}", f"{tuned.mean():.4f}", f"{gain:+.4f}", f"{spread:.4f}"]
        )
    print(f"Test accuracy over {N_SPLITS} outer splits, {n_trials} trials in each, {preset} preset")
    print(format_table(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("part", nargs="?", choices=("speed", "gains", "peer"), help="default: speed, then gains")
    add("--trials", type=int, default=running.N_TRIALS)
    add("--processes", type=int, nargs="+", default=[1, os.cpu_count()], help="for PyTorch")
    add("--seed", type=int, default=0, help="of the outer splits")
    add("--preset", default="paper", help="for the gains")
    args = parser.parse_args()
    if args.part == "peer":
        print(json.dumps(torch_search(args.trials, args.processes[0])))
    if args.part in (None, "speed"):
        speed(args.trials, args.processes)
    if args.part in (None, "gains"):
        gains(args.trials, args.seed, args.preset)


if __name__ == "__main__":
    main()
