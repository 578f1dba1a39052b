"""Exports to C beside emlearn's: size on a Cortex-M4, time for a row on this machine, accuracy."""

import argparse
import contextlib
import platform
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import numba_dnm
from numba_dnm import datasets
from numba_dnm.cli.output import format_table
from numba_dnm.export import c_text

CROSS_COMPILER = "arm-none-eabi-gcc"
_CORTEX_M4 = [
    *("-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard", "-Os"),
    *("--specs=nano.specs", "--specs=nosys.specs"),
    *("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "-fstack-usage"),
]

# A contestant is C source that defines `int classify(const float *x)`.
_NO_MODEL = "int classify(const float *x) { return x != 0; }\n"
_FIRMWARE = """
int classify(const float *x);
const float *volatile row;
int main(void) { return classify(row); }
"""
_TIMER = """
#include <stdio.h>
#include <time.h>
int classify(const float *x);
int main(void) {
    const int n_rows = sizeof rows / sizeof rows[0];
    double best = 1e9;
    for (int i = 0; i < n_rows; i++) printf("%d ", classify(rows[i]));
    for (int round = 0; round < 5; round++) {
        const clock_t start = clock();
        long count = 0;
        while (clock() - start < CLOCKS_PER_SEC / 100)
            for (int i = 0; i < 20 * n_rows; i++, count++) classify(rows[i % n_rows]);
        const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC / count;
        best = seconds < best ? seconds : best;
    }
    printf("%g\\n", best);
}
"""


class Footprint(NamedTuple):
    """Bytes that a model adds to an empty program, with the library code that it calls."""

    flash: int
    static_ram: int
    stack: int


def _run(folder: Path, *line: object) -> str:
    done = subprocess.run(list(map(str, line)), cwd=folder, stdout=subprocess.PIPE, check=True)
    return done.stdout.decode()


def _link_for_board(source: str, folder: Path) -> Footprint:
    (folder / "model.c").write_text(source, encoding="utf-8")
    (folder / "firmware.c").write_text(_FIRMWARE)
    _run(folder, CROSS_COMPILER, *_CORTEX_M4, "-fcallgraph-info", "-I.", "-c", "model.c")
    _run(folder, CROSS_COMPILER, *_CORTEX_M4, "firmware.c", "model.o", "-lm", "-o", "firmware")
    sizes = _run(folder, "arm-none-eabi-size", "firmware").splitlines()[1].split()
    text, data, bss = map(int, sizes[:3])
    return Footprint(text + data, data + bss, _deepest_stack(folder))


def _deepest_stack(folder: Path) -> int:
    """Along the compiler's call graph. It has no frames for libm, which only the MLP calls."""
    lines = (line.split("\t") for line in (folder / "model.su").read_text().splitlines())
    frames = {place.split(":")[-1]: int(size) for place, size, _ in lines}
    calls: dict[str, set[str]] = {}
    for line in (folder / "model.ci").read_text().splitlines():
        if line.startswith("edge:"):
            caller, callee = (name.split(":")[-1] for name in line.split('"')[1:4:2])
            calls.setdefault(caller, set()).add(callee)

    def depth(function: str) -> int:
        own = frames.get(function, frames.get(function.rstrip(".0123456789"), 0))
        return own + max(map(depth, calls.get(function, ())), default=0)

    return depth("classify")


def footprint(source: str, folder: Path) -> Footprint:
    empty, full = _link_for_board(_NO_MODEL, folder), _link_for_board(source, folder)
    return Footprint(full.flash - empty.flash, full.static_ram - empty.static_ram, full.stack)


def run_here(source: str, X: Any, folder: Path) -> tuple[Any, float]:
    """The classes of the rows, and the CPU seconds for one."""
    (folder / "model.c").write_text(source, encoding="utf-8")
    (folder / "timer.c").write_text(c_text.table("rows", X.astype(np.float32)) + _TIMER)
    _run(folder, "gcc", "-O2", "-I.", "timer.c", "model.c", "-lm", "-o", "timer")
    *classes, seconds = _run(folder, folder / "timer").split()
    return np.array(classes, int), float(seconds)


def exported(predictor: numba_dnm.Model | numba_dnm.Rules, folder: Path) -> str:
    predictor.export(folder / "dnm.h", precision="float")
    return '#include "dnm.h"\nint classify(const float *x) { return dnm_predict(x); }\n'


def _peers(X: Any, y: Any, seed: int, folder: Path) -> Iterator[tuple[str, str]]:
    """The MLP gets standardised inputs, and the forest floats: emlearn's int16 would truncate."""
    import emlearn

    for header in Path(emlearn.includedir).glob("*.h"):
        shutil.copy(header, folder)

    def converted(estimator: Any, name: str, **options: str) -> str:
        with contextlib.chdir(folder):  # emlearn builds in tmp/ under the working directory
            return str(emlearn.convert(estimator, **options).save(name=name))

    n_columns, scaler = X.shape[1], StandardScaler().fit(X)
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        mlp = MLPClassifier(random_state=seed).fit(scaler.transform(X), y)
    moments = {"mean": scaler.mean_, "gain": 1 / scaler.scale_}
    yield (
        "MLP, emlearn",
        converted(mlp, "mlp", method="loadable")
        + "".join(c_text.table(name, a.astype(np.float32)) for name, a in moments.items())
        + f"""
        int classify(const float *x) {{
            float z[{n_columns}];
            for (int i = 0; i < {n_columns}; i++) z[i] = (x[i] - mean[i]) * gain[i];
            return mlp_predict(z, {n_columns});
        }}""",
    )
    forest = RandomForestClassifier(random_state=seed).fit(X, y)
    yield (
        "random forest, emlearn",
        converted(forest, "forest", method="inline", dtype="float")
        + f"int classify(const float *x) {{ return forest_predict(x, {n_columns}); }}",
    )


def _contestants(X: Any, y: Any, seed: int, folder: Path) -> Iterator[tuple[str, str]]:
    model = numba_dnm.fit(X, y, random_state=seed)
    yield "DNM rules", exported(model.to_rules(X, y), folder)
    yield "DNM", exported(model, folder)
    paper = numba_dnm.fit(X, y, preset="paper", random_state=seed)
    yield "DNM, paper preset", exported(paper, folder)
    yield from _peers(X, y, seed, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", choices=datasets.NAMES, default="sonar")
    parser.add_argument("--splits", type=int, default=6, help="70/30, with seeds from 0")
    args = parser.parse_args()
    X, y = datasets.load(args.dataset)
    results: dict[str, list[tuple[float, ...]]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for seed in range(args.splits):
            split = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
            X_train, X_test, y_train, y_test = split
            for name, source in _contestants(X_train, y_train, seed, folder):
                classes, seconds = run_here(source, X_test, folder)
                figures = (*footprint(source, folder), seconds, np.mean(classes == y_test))
                results.setdefault(name, []).append(figures)
    rows = [[args.dataset, "flash, B", "static RAM, B", "stack, B", "µs a row", "test accuracy"]]
    for name, runs in results.items():
        sizes, (seconds, accuracy) = np.max(runs, axis=0)[:3], np.mean(runs, axis=0)[3:]
        shown = (f"{size:,.0f}" for size in sizes)
        rows.append([name, *shown, f"{seconds * 1e6:.2f}", f"{accuracy:.3f}"])
    print(format_table(rows))
    print(
        f"\nSizes: the largest of {args.splits} splits, linked for a Cortex-M4 at -Os.\n"
        f"Time and accuracy: means, from the same C at -O2 on this {platform.machine()} host, "
        "not on a board."
    )


if __name__ == "__main__":
    main()
