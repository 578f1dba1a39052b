"""The default study as a whole process, against PyTorch doing its fits and nothing else.

PyTorch repeats one run of each data set and method, and that time is scaled by the number of runs.
It is spared all that the study does besides: importing, scaling, scoring the test rows after each
epoch, Section 3, tables and figures.
"""

import argparse
import functools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from bench import peers, timing
from numba_dnm import datasets
from numba_dnm.cli.output import format_table
from numba_dnm.initializers import INITIALIZERS
from numba_dnm.study.plan import CONDITIONS, PAPER_INITS

_THREADS = sorted({1, torch.get_num_threads()})


def torch_seconds(name: str, n_rows: int, n_dendrites: int, n_steps: int, init: str) -> float:
    """One fit of `n_steps` on `n_rows` at a time, on the number of threads that suits it best."""
    X, y = datasets.load(name)
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(X))[:n_rows]
    X = (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-12)
    start = INITIALIZERS[init]((n_dendrites, X.shape[1]), 0.25, peers.K, rng)
    X, y, w, theta = (np.asarray(part, np.float32) for part in (X[rows], y[rows], *start))
    fit = functools.partial(peers.torch_fit, X, y, w, theta, learning_rate=0.03)
    times = []
    for n_threads in _THREADS:
        torch.set_num_threads(n_threads)
        fit(10)
        times.append(timing.timed(functools.partial(fit, n_steps))[0])
    return min(times)


def _torch_rows(tables: Path) -> list[tuple[str, int, float]]:
    """Ever larger parts of the study that was written to `tables`: a name, fits and seconds."""
    runs, options = (pd.read_csv(tables / f"{name}.csv") for name in ("runs", "table3"))
    n_train = pd.read_csv(tables / "table2.csv").set_index("dataset")["train_rows"]
    revived = runs[runs["condition"] == CONDITIONS[True]].groupby(["dataset", "method"])["revived"]
    cells: list[dict[str, Any]] = []
    for cell in options[options["condition"] == CONDITIONS[True]].to_dict("records"):
        # Where runs differ the table has "A to B": PyTorch gets the least.
        n_rows, n_dendrites, epochs = (
            int(float(str(cell[name]).split()[0]))
            for name in ("batch_size", "n_dendrites", "epochs")
        )
        name, method = cell["dataset"], cell["method"]
        n_steps = epochs * -(-n_train[name] // n_rows)
        flags = revived.get_group((name, method))
        seconds = torch_seconds(name, n_rows, n_dendrites, n_steps, cell["init"])
        # A run that was never revived serves both tables, so it counts once.
        cells.append({"method": method, "once": len(flags), "all": len(flags) + flags.sum()})
        cells[-1]["seconds"] = seconds
    frame = pd.DataFrame(cells)
    parts = {
        "one table of five initializers": (frame[frame["method"].isin(PAPER_INITS)], "once"),
        "both tables, without tabular": (frame[frame["method"] != "tabular"], "all"),
        "every fit of the study": (frame, "all"),
    }
    return [
        (name, int(part[count].sum()), float(part[count] @ part["seconds"]))
        for name, (part, count) in parts.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="of the study; the best counts")
    args, study_flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        study = functools.partial(timing.python, "-m", "numba_dnm.study", *study_flags)
        study("--runs", 1, "--out", folder)  # fills the kernels' and the fonts' caches
        job = functools.partial(study, "--out", folder)
        ours = min(timing.timed(job)[0] for _ in range(args.rounds))
        peer = _torch_rows(Path(folder) / "tables")
    rows = [["", "fits", "seconds", "against ours"]]
    rows.append(["numba_dnm, the whole command", str(peer[-1][1]), f"{ours:.1f}", ""])
    rows += [[f"PyTorch, {name}", str(n), f"{s:.1f}", f"{s / ours:.1f}×"] for name, n, s in peer]
    print(format_table(rows))
    print("For a tabular fit PyTorch does less: one stage, at the least width, with no noise.")


if __name__ == "__main__":
    main()
