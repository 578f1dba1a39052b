"""From a raw file to a tuned model, to rules, to predictions on new rows, all by commands.

Run it in an empty folder. It makes up its own two files, saved as a European spreadsheet would.
"""

import subprocess
import sys

import numpy as np
import pandas as pd


def run(command: str) -> str:
    """Run `python -m ...`, show its output, and return the last line of that."""
    print(f"\n$ {command}")
    line = [sys.executable, *command.split()[1:]]
    output = subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(output, end="", flush=True)
    return output.splitlines()[-1]


def write_files() -> None:
    rng = np.random.default_rng(0)
    age, smoker = rng.normal(55, 12, 605).round(1), rng.choice(["yes", "no"], 605)
    ill = ((age > 61) & (smoker == "yes")) ^ (rng.random(605) < 0.03)
    table = pd.DataFrame(
        {
            "patient": [f"P{number:04}" for number in range(605)],
            "age": age,
            "smoker": smoker,
            "weight": np.where(rng.random(605) < 0.1, np.nan, rng.normal(75, 10, 605).round(1)),
            "outcome": np.where(ill, "ill", "well"),
        }
    )
    for name, rows in {"patients": table[:600], "new": table[600:].drop(columns="outcome")}.items():
        rows.to_csv(f"{name}.csv", sep=";", decimal=",", na_rep="?", index=False, mode="x")


if __name__ == "__main__":
    write_files()
    # The search ends with the train command that uses its best options.
    train = run("python -m tuning.search --data patients.csv --target outcome --trials 12")
    run(f"{train} --positive ill --out model.dnm")
    run("python -m numba_dnm.explain model.dnm --data patients.csv --out rules.dnm")
    run("python -m numba_dnm.predict rules.dnm new.csv --keep patient --why")
