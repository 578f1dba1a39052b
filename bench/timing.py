"""Timing that is fair to both sides."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def best_times[Key](
    jobs: Mapping[Key, Callable[[], Any]], rounds: int = 3, seconds: float = 0.3
) -> dict[Key, float]:
    """Each job's shortest time. Jobs take turns, so that a slow minute costs them all alike.

    In a round a job repeats for `seconds`, so that the last job's spinning threads fall asleep.
    """
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            end = time.perf_counter() + seconds
            best[name] = min(best[name], timed(job)[0])
            while time.perf_counter() < end:
                best[name] = min(best[name], timed(job)[0])
    return best


def python(*arguments: object, **options: Any) -> str:
    """Run a whole Python process, and give its standard output."""
    line = [sys.executable, *map(str, arguments)]
    return str(
        subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True, **options).stdout
    )
