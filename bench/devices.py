"""Time the same jobs on the CPU and on a GPU, beside the choice of `device="auto"`.

    python -m bench.devices

Run it under `taskset` for fewer cores. The GPU's times leave out starting CUDA, which the first
line gives for a new process with a filled kernel cache.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numba_dnm
from bench import timing
from bench.gpu_jobs import make_table
from numba_dnm.kernels import devices

# Rows, columns, and the options of `fit`.
PAPER: dict[str, Any] = {"preset": "paper", "revive": False, "init": "open"}
FITS: list[tuple[int, int, dict[str, Any]]] = [
    (2_000, 60, PAPER | {"n_dendrites": 8, "epochs": 3_000}),
    (20_000, 100, PAPER | {"n_dendrites": 32, "epochs": 200}),
    (200_000, 100, PAPER | {"n_dendrites": 32, "epochs": 100}),
    (200_000, 50, PAPER | {"n_dendrites": 8, "epochs": 3, "batch_size": 64}),
    (200_000, 50, PAPER | {"n_dendrites": 32, "epochs": 10, "batch_size": 256}),
    (200_000, 50, PAPER | {"n_dendrites": 32, "epochs": 40, "batch_size": 2_048}),
    (20_000, 1_000, PAPER | {"n_dendrites": 32, "epochs": 20}),
    (2_000, 20, {}),
    (20_000, 50, {}),
    (200_000, 50, {}),
    (1_000_000, 50, {}),
]
PREDICTION_ROWS = 1_000_000

_START_SCRIPT = """
import time, numba_dnm
X, y = numba_dnm.datasets.load("sonar")
numba_dnm.fit(X, y, preset="paper", device="cpu")
start = time.perf_counter()
numba_dnm.fit(X, y, preset="paper", device="cuda")
print(time.perf_counter() - start)
"""


def iter_jobs() -> Iterator[tuple[str, Callable[..., Any]]]:
    """Yield a label and a function of `device` for each fit, and then for two predictions."""
    for row_count, column_count, options in FITS:
        X, y = make_table(row_count, column_count, 0)
        shown = {name: value for name, value in options.items() if name not in PAPER}
        label = f"fit {row_count:,} × {column_count}, {shown or 'default'}"
        yield label, functools.partial(numba_dnm.fit, X, y, random_state=0, **options)
    X, y = make_table(PREDICTION_ROWS, 50, 0)
    for options in (PAPER | {"epochs": 1}, PAPER | {"epochs": 1, "n_dendrites": 512}):
        model = numba_dnm.fit(X[:1000], y[:1000], device="cpu", **options)
        label = f"predict {len(X):,} × 50, {model.w.size:,} synapses"
        yield label, functools.partial(model.predict, X)


def record_auto_choice(job: Callable[..., Any]) -> str:
    """Return the device that `job` uses with `device="auto"`."""
    with mock.patch.object(devices, "backend", wraps=devices.backend) as backend:
        job(device="auto")
    return "cuda" if mock.call("cuda") in backend.call_args_list else "cpu"


def main() -> None:
    seconds = min(float(timing.python("-c", _START_SCRIPT)) for _ in range(2))
    print(f"Starting CUDA takes {seconds:.2f} s. CPU cores: {devices.count_cores()}.\n")
    print("| job | CPU, s | GPU, s | auto |\n" + "| --- " * 4 + "|")
    for label, job in iter_jobs():
        jobs = {device: functools.partial(job, device=device) for device in ("cpu", "cuda")}
        times = timing.best_times(jobs, rounds=2, seconds=0)
        cells = f"{times['cpu']:.3f} | {times['cuda']:.3f} | {record_auto_choice(job)}"
        print(f"| {label} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
