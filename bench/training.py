"""The paper's neuron through `fit`, against PyTorch and JAX doing the same work."""

import argparse
import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

import numba_dnm
from bench import peers
from bench.timing import best_times, timed
from numba_dnm import datasets
from numba_dnm.cli.output import format_table
from numba_dnm.evaluation.runs import Evaluator, draw_splits, tasks_for
from numba_dnm.options import resolve

# rows, inputs, dendrites, epochs
SHAPES = [(145, 60, 8, 600), (216, 6, 8, 600), (3200, 57, 8, 50), (20_000, 100, 16, 4)]
LEARNING_RATE = 0.01
_SAME_LOSS = 0.02  # relative; 600 float32 Adam steps drift apart a little


def make_job(n_rows: int, n_inputs: int, n_dendrites: int) -> tuple[Any, Any, Any, Any]:
    """X, y, w and theta, with a start at which the dendrites are not silent."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_inputs), np.float32)
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)  # so that fit's scaling changes nothing
    y = np.float32(X[:, 0] + X[:, 1] + rng.normal(0, 0.4, n_rows) > 1)
    w = np.float32(rng.uniform(0, 0.2, (n_dendrites, n_inputs)))
    return X, y, w, np.full_like(w, -0.8)


def ours(X: Any, y: Any, w: Any, theta: Any, epochs: int, n_jobs: int | None = None) -> Any:
    options: dict[str, Any] = {"preset": "paper", "revive": False, "learning_rate": LEARNING_RATE}
    model = numba_dnm.fit(X, y, init=(w, theta), epochs=epochs, n_jobs=n_jobs, **options)
    return model.w, model.theta


def against_peers() -> None:
    rows: list[list[str]] = []
    for *shape, epochs in SHAPES:
        X, y, w, theta = job = make_job(*shape)
        work = (*job, epochs, LEARNING_RATE)
        jobs: dict[str, Callable[[], Any]] = {
            "numba_dnm": functools.partial(ours, *job, epochs),
            "PyTorch": functools.partial(peers.torch_fit, *work),
            "torch.compile": functools.partial(peers.torch_fit, *work, compiled=True),
            "JAX": functools.partial(peers.jax_fit, *work, own_gradient=False),
            "JAX, own gradient": functools.partial(peers.jax_fit, *work),
        }
        start = numba_dnm.gradients(X, y, w, theta)[0]
        losses = {name: numba_dnm.gradients(X, y, *run())[0] for name, run in jobs.items()}
        if not np.ptp(list(losses.values())) < _SAME_LOSS * (start - losses["numba_dnm"]):
            raise RuntimeError(f"the results differ: from {start} to {losses}")
        own, *others = times = list(best_times(jobs).values())
        name = "{} × {}, {}, ".format(*shape) + str(epochs)
        ratios = (f"{others[0] / own:.0f}×", f"{min(others) / own:.1f}×")
        rows.append([name, *(f"{1000 * seconds:.1f}" for seconds in times), *ratios])
    print(format_table([["ms", *jobs, "over PyTorch", "over fastest"], *rows]))


def threads() -> None:
    *shape, epochs = SHAPES[-1]
    job, options = make_job(*shape), resolve({"preset": "paper", "random_state": 0})
    sonar = datasets.as_data("sonar", options)

    def ten_runs(n_jobs: int) -> None:
        splits = draw_splits(sonar, 10, 0)
        Evaluator(sonar).run(tasks_for(options.replace(n_jobs=n_jobs), splits))

    def largest(n_jobs: int) -> None:
        ours(*job, epochs, n_jobs)

    for name, run in {"the largest shape": largest, "10 runs of Sonar": ten_runs}.items():
        one, two = best_times({n: functools.partial(run, n) for n in (1, 2)}, rounds=5).values()
        print(
            f"{name}: {1000 * one:.1f} ms on one thread, {1000 * two:.1f} on two, {one / two:.2f}×"
        )


def alone() -> None:
    """Our rate with no peers, and the width of the arithmetic. NUMBA_CPU_NAME picks the target."""
    from numba_dnm.kernels.cpu import train

    for *shape, epochs in SHAPES:
        run = functools.partial(ours, *make_job(*shape), epochs, 1)
        first, _ = timed(run)
        rate = 1e9 * best_times({"": run})[""] / (np.prod(shape) * epochs)
        print(f"{shape}: {rate:.2f} ns a synapse step on one thread; first call {first:.1f} s")
    for code in [] if train._work.stats.cache_hits else train._work.inspect_asm().values():
        counts = {r: len(re.findall(rf"vfn?madd\w+ps.*%{r}", code)) for r in ("ymm", "zmm")}
        print(f"vector multiply-adds by register: {counts}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alone", action="store_true", help=alone.__doc__)
    if parser.parse_args().alone:
        alone()
    else:
        threads()
        against_peers()
