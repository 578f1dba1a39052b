"""Every feature through every way in, on small and large inputs, each beside a floor or a peer.

The ratio is our time over the yardstick's.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

from bench import interface_cases as cases
from bench.interface_cases import Job
from bench.timing import best_times, timed

_PARTS = ("equations", "model", "containers", "options", "series", "commands")


def _seconds(job: Job, yardstick: Job | float) -> tuple[float, float]:
    """The best of a few turns each, after a first call that may compile."""
    first = timed(job)[0]
    jobs = {"own": job} | ({"other": yardstick} if callable(yardstick) else {})
    best = best_times(jobs, rounds=1 if first > 0.5 else 3, seconds=0.02)
    return best["own"], best["other"] if callable(yardstick) else yardstick


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=_PARTS, nargs="+", default=_PARTS)
    warnings.simplefilter("ignore")
    print(f"{'':72}{'ms':>10}{'yardstick':>16}{'ms':>10}{'ratio':>8}")
    for part in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as folder:
            for title, job, yardstick, other in getattr(cases, part)(Path(folder)):
                own, theirs = (1000 * seconds for seconds in _seconds(job, other))
                figures = f"{own:10.2f}{yardstick:>16}{theirs:10.2f}{own / theirs:8.2f}"
                print(f"{title:72}{figures}", flush=True)


if __name__ == "__main__":
    main()
