"""`predict` on a large file, beside what pandas needs only to read it and write the result.

python -m bench.files [--rows N]
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bench import timing
from numba_dnm.cli.output import format_table

N_COLUMNS = 20
TRAINING_ROWS = 5000

# No model runs here: the result is ready-made, with the columns and digits that `predict` writes.
PANDAS = """
import sys, numpy as np, pandas as pd
frame = pd.read_csv(sys.argv[1], sep=sys.argv[3], decimal=sys.argv[4], na_values="?")
share = np.random.default_rng(0).random(len(frame), np.float32)
label = pd.Categorical.from_codes((share > 0.5).astype(int), ["no", "yes"])
result = pd.DataFrame({"prediction": label, "p_no": 1 - share, "p_yes": share})
result.to_csv(sys.argv[2], index=False)
"""


def make_table(n_rows: int, mixed: bool) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, N_COLUMNS))
    frame = pd.DataFrame(X.round(6)).add_prefix("f")
    if mixed:
        for name in frame.columns[-5:]:
            frame[name] = pd.cut(frame[name], 6, labels=[*"abcde", "f, or more"])
        for name in frame.columns[:5]:
            frame.loc[rng.random(n_rows) < 0.05, name] = np.nan
    return frame.assign(label=np.where(X[:, 0] * X[:, 1] + X[:, -1] > 0, "yes", "no"))


def compare(folder: Path, n_rows: int, mixed: bool, separator: str, rounds: int) -> list[str]:
    training, rows, model, out = (folder / n for n in ("a.csv", "b.csv", "model.dnm", "out.csv"))
    mark = "," if separator == ";" else "."
    frame = make_table(min(n_rows, 100_000), mixed)
    style = {"index": False, "sep": separator, "decimal": mark, "na_rep": "?"}
    frame[:TRAINING_ROWS].to_csv(training, **style)
    header, body = frame.drop(columns="label").to_csv(**style).split("\n", 1)
    rows.write_text(header + "\n" + body * (n_rows // len(frame)))
    train = ("-m", "numba_dnm.train", "--data", training, "--target", "label", "--runs", 1)
    timing.python(*train, "--out", model)
    jobs: dict[str, Callable[[], str]] = {
        "pandas": partial(timing.python, "-c", PANDAS, rows, out, separator, mark),
        "predict": partial(timing.python, "-m", "numba_dnm.predict", model, rows, "--out", out),
    }
    theirs, ours = timing.best_times(jobs, rounds, seconds=0).values()
    return [f"{theirs:.2f} s", f"{ours:.2f} s", f"{ours / theirs:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    cases = {
        "numbers": (False, ","),
        "with categories and gaps": (True, ","),
        "semicolons, decimal commas": (False, ";"),
    }
    table = [[f"{args.rows:,} × {N_COLUMNS}, whole processes", "pandas", "predict", "ratio"]]
    with tempfile.TemporaryDirectory() as folder:
        for name, case in cases.items():
            table.append([name, *compare(Path(folder), args.rows, *case, args.rounds)])
    print(format_table(table))


if __name__ == "__main__":
    main()
