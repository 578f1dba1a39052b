"""On a GPU: run the kernel tests, then time numba_dnm against PyTorch, JAX and XGBoost.

    python -m bench.gpu

Each measurement has a process of its own. All of them import and compile in parallel with the
tests, and are then timed one at a time. A failure or a timeout costs only its own row.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench import gpu_jobs, timing
from bench.gpu_jobs import JOBS, OURS, TINY_JOBS
from numba_dnm.kernels import devices

ROOT = Path(__file__).parent.parent
SETUP_TIMEOUT, MEASUREMENT_TIMEOUT = 240, 60  # seconds
LOSS_TOLERANCE = 0.05  # float32 runs drift apart, so equal work gives only a similar loss
_RESULT_PREFIX = "result: "


class Worker:
    """A child process that prepares one measurement, and runs it on request."""

    def __init__(self, job_name: str, contender: str, is_tiny: bool) -> None:
        self.job_name, self.contender, self.error = job_name, contender, ""
        self._stderr = tempfile.TemporaryFile("w+")  # noqa: SIM115
        arguments = ["--worker", job_name, contender, *["--tiny"] * is_tiny]
        self._process = subprocess.Popen(
            [sys.executable, "-m", "bench.gpu", *arguments],
            cwd=ROOT,
            env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ},  # workers share the GPU
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            text=True,
        )

    def read_result(self, timeout: float) -> dict[str, float]:
        """Return the next result. After a failure, return an empty one and set `error`."""
        results = (line for line in self._process.stdout or () if line.startswith(_RESULT_PREFIX))
        with ThreadPoolExecutor(1) as executor:
            try:
                line = executor.submit(next, results, "").result(timeout)
            except TimeoutError:
                self._process.kill()
                self.error = "timed out"
                return {}
        if line:
            return dict(json.loads(line.removeprefix(_RESULT_PREFIX)))
        status = self._process.wait()
        self._stderr.seek(0)
        print(log := self._stderr.read(), file=sys.stderr)
        causes = [line for line in log.splitlines() if "Error" in line]
        self.error = causes[-1][:70] if causes else f"exit status {status}"
        return {}

    def measure(self) -> dict[str, float]:
        """Run the measurement, and wait until the process has released the GPU."""
        if self.error:
            return {}
        assert self._process.stdin
        self._process.stdin.close()
        result = self.read_result(MEASUREMENT_TIMEOUT)
        self._process.wait()
        return result


def run_worker(job: gpu_jobs.Job, contender: str, is_tiny: bool) -> None:
    """Prepare a measurement, wait for the end of standard input, and print the result."""
    train, score = job.prepare(contender, not is_tiny)
    print(_RESULT_PREFIX + "{}", flush=True)
    sys.stdin.read()
    loss = score(train())
    seconds = timing.best_times({contender: train}, rounds=1, seconds=0 if is_tiny else 1)
    print(_RESULT_PREFIX + json.dumps({"seconds": seconds[contender], "loss": loss}), flush=True)


def run_tests(path: str) -> bool:
    """Run the CUDA tests under `path`, print the outcome, and return whether they passed."""
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", path, "-k", "[cuda or cuda]"]
    if importlib.util.find_spec("xdist"):
        command += ["-n", "auto", "--maxprocesses", "8"]
    try:
        status = subprocess.run(command, cwd=ROOT, stdout=sys.stderr, timeout=SETUP_TIMEOUT)
        outcome = "FAILED" if status.returncode else "passed"
    except subprocess.TimeoutExpired:
        outcome = "TIMED OUT"
    print(f"The CUDA tests in {path} {outcome}.", flush=True)
    return outcome == "passed"


def describe_device() -> str:
    from numba import cuda

    from numba_dnm.kernels.cuda.phases import has_grid_barrier

    name = "simulator" if cuda.config.ENABLE_CUDASIM else cuda.get_current_device().name
    return f"Device: {name!s}. Cooperative launches: {has_grid_barrier()}."


def report_job(job: gpu_jobs.Job, workers: list[Worker]) -> bool:
    """Print a row as each worker finishes, and return whether numba_dnm was measured."""
    print(f"\n| {job} | best, s | × {OURS} | loss | |\n|" + " --- |" * 5, flush=True)
    results: dict[str, Any] = {}
    for worker in workers:
        if not (result := worker.measure()):
            print(f"| {worker.contender} | | | | {worker.error} |", flush=True)
            continue
        results[worker.contender] = result
        ours = results.get(OURS, dict.fromkeys(result, float("nan")))
        is_different = (
            job.has_equal_work and abs(result["loss"] / ours["loss"] - 1) > LOSS_TOLERANCE
        )
        cells = f"{result['seconds']:.4f} | {result['seconds'] / ours['seconds']:.2f}"
        note = "DIFFERENT RESULT" * is_different
        print(f"| {worker.contender} | {cells} | {result['loss']:.5f} | {note} |", flush=True)
    return OURS in results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--contenders", nargs="+", default=[""], help="prefixes of their names")
    parser.add_argument("--no-tests", action="store_true", help="skip the kernel tests")
    parser.add_argument(
        "--tiny",
        action="store_true",
        help="check this script with no GPU: few tests, tiny jobs, the peers on the CPU "
        "(set NUMBA_ENABLE_CUDASIM=1)",
    )
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    jobs = TINY_JOBS if arguments.tiny else JOBS
    if arguments.worker:
        run_worker(jobs[arguments.worker[0]], arguments.worker[1], arguments.tiny)
        return 0

    try:
        devices.choose_device("cuda", 0)
    except ValueError as error:
        parser.error(str(error))
    if os.environ.get("NUMBA_ENABLE_CUDASIM") == "1" and not arguments.tiny:
        parser.error("the simulator can run only --tiny")
    deadline = time.monotonic() + SETUP_TIMEOUT
    workers = [
        Worker(name, contender, arguments.tiny)
        for name in arguments.jobs
        for contender in jobs[name].contenders
        if contender.startswith(tuple(arguments.contenders))
    ]
    print(describe_device(), flush=True)
    test_path = "tests/kernels/test_growth.py" if arguments.tiny else "tests/kernels"
    successes = [arguments.no_tests or run_tests(test_path)]
    for worker in workers:
        worker.read_result(max(1, deadline - time.monotonic()))
    for name in arguments.jobs:
        successes.append(report_job(jobs[name], [w for w in workers if w.job_name == name]))
    return int(not all(successes))


if __name__ == "__main__":
    sys.exit(main())
