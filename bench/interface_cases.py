"""What `interfaces` times. The tables are made up, and no default was chosen on them."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from lightgbm import Booster, LGBMClassifier, LGBMRegressor

import numba_dnm
from bench.timing import best_times, python, timed
from numba_dnm import fit

Job = Callable[[], Any]
Case = tuple[str, Job, str, Job | float]  # what is timed, and a yardstick's name and job or seconds

_BARE = """import numba
@numba.njit(cache=True)
def kernel(x):
    return x + 1
kernel(1)
"""


def table(n_rows: int, n_columns: int, n_classes: int = 2) -> tuple[Any, Any]:
    rng = np.random.default_rng(n_rows + n_columns)
    X = rng.random((n_rows, n_columns), np.float32)
    signal = X[:, 0] + X[:, 1] ** 2 + rng.normal(0, 0.1, n_rows)
    return X, signal.argsort().argsort() * n_classes // n_rows


def mixed_frame(n_rows: int, n_levels: int = 12) -> tuple[pd.DataFrame, Any]:
    """Ten numbers with some missing, ten columns of text and a date; and an amount."""
    rng, frame = np.random.default_rng(0), pd.DataFrame(table(n_rows, 10)[0]).add_prefix("x")
    words = np.array([f"word {number}" for number in range(n_levels)])
    codes = rng.integers(n_levels, size=(10, n_rows))
    y = np.exp(frame.x0 + frame.x1 * (codes[0] % 2) + rng.normal(0, 0.2, n_rows)).to_numpy()
    frame = frame.mask(rng.random(frame.shape) < 0.02)
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n_rows) % 1000, "D")
    return frame.assign(**{f"c{n}": words[own] for n, own in enumerate(codes)}), y


def for_booster(X: Any) -> Any:
    """As LightGBM takes a table. This is not timed."""
    if not isinstance(X, pd.DataFrame):
        return X
    return X.astype({"day": "int64"} | {c: "category" for c in X if c.startswith("c")})


def kernel_rate() -> float:
    """Seconds for a synapse step where nothing else counts, on all threads."""
    sizes: dict[str, Any] = {"n_dendrites": 32, "epochs": 50, "learning_rate": 0.001}
    job = partial(fit, *table(8192, 64), preset="paper", init="open", **sizes)
    return best_times({"": job})[""] / (8192 * 64 * 32 * 50)


def equations(folder: Path) -> Iterator[Case]:
    rate = kernel_rate()
    cases: list[tuple[int, int, int, int, dict[str, Any]]] = [
        (50, 2, 1, 600, {}),
        (50, 20_000, 5, 100, {}),
        (2_000_000, 2, 5, 5, {}),
        (2_000_000, 20, 1, 5, {}),
        (5000, 40, 200, 10, {}),
        (5000, 40, 5, 20, {"batch_size": 1}),
        (5000, 40, 5, 100, {"dtype": "float64"}),
        (5000, 40, 5, 100, {"k": 500, "init": "normal"}),  # saturated synapses
    ]
    for n_rows, n_inputs, n_dendrites, epochs, more in cases:
        X, y = table(n_rows, n_inputs)
        name = f"{n_rows} × {n_inputs}, {n_dendrites} dendrites {more or ''}"
        options: dict[str, Any] = {
            "preset": "paper",
            "n_dendrites": n_dendrites,
            "epochs": epochs,
            **more,
        }
        floor = rate * X.size * n_dendrites
        yield f"paper fit {name}", partial(fit, X, y, **options), "kernel", floor * epochs
        if "batch_size" not in more:
            model = fit(X, y, **options)
            neuron: dict[str, Any] = {"w": model.w, "theta": model.theta, "k": model.k}
            yield "  forward", partial(numba_dnm.forward, X, **neuron), "kernel", floor
            yield "  gradients", partial(numba_dnm.gradients, X, y, **neuron), "kernel", floor
            yield "  predict", partial(model.predict, X), "kernel", floor


def model(folder: Path) -> Iterator[Case]:
    """A default model's whole life."""
    for name, (X, y) in {
        "50 × 2": table(50, 2),
        "1,000,000 × 2": table(1_000_000, 2),
        "200 × 20,000": table(200, 20_000),
        "5,000 × 20, 100 classes": table(5000, 20, 100),
        "100,000 × 21, mixed, regression": mixed_frame(100_000, 300),
    }.items():
        has_classes, rows = y.dtype.kind == "i", for_booster(X)
        ours = (numba_dnm.DNMClassifier if has_classes else numba_dnm.DNMRegressor)(random_state=0)
        peer = (LGBMClassifier if has_classes else LGBMRegressor)(verbose=-1)
        fitting, predicting = partial(ours.fit, X, y), partial(ours.predict, X)
        yield f"estimator's fit, {name}", fitting, "LightGBM", partial(peer.fit, rows, y)
        yield "  predict", predicting, "LightGBM", partial(peer.predict, rows)
        own, path, dump = ours.model_, folder / "model", folder / "booster.txt"
        one = partial(peer.predict, rows[:1])
        yield "  predict one row", partial(own.predict, X[:1]), "LightGBM", one
        shares = partial(peer.predict, rows[:1000], pred_contrib=True)
        yield "  1,000 contributions", partial(own.contributions, X[:1000]), "LightGBM", shares
        yield "  plot_effects", partial(own.plot_effects, folder / "a.png", X), "fit", fitting
        if not has_classes:
            yield "  predict_interval", partial(own.predict_interval, X), "predict", predicting
        yield "  fit from the model", partial(fit, X, y, init=own), "fit", fitting
        yield "  to_rules", partial(own.to_rules, X, y), "fit", fitting
        rules = own.to_rules(X, y)
        yield "  rules' predict", partial(rules.predict, X), "predict", predicting
        saving = "LightGBM's save", partial(peer.booster_.save_model, dump)
        yield "  save", partial(own.save, path), *saving
        yield "  load", partial(numba_dnm.load, path), "LightGBM", partial(Booster, model_file=dump)
        for ending in (".h", ".py", ".onnx"):
            yield f"  export {ending}", partial(own.export, path.with_suffix(ending)), *saving
        whole = partial(rules.export, path.with_suffix(".h"), precision="int", self_test=True)
        yield "  export rules in integers, with a self-test", whole, *saving


def containers(folder: Path) -> Iterator[Case]:
    X, y = mixed_frame(50_000)
    own, rows = fit(X, y, random_state=0), for_booster(X)
    peer = LGBMRegressor(verbose=-1).fit(rows, y)
    for count in (1, 100, 50_000):
        frame, yardstick = X[:count], partial(peer.predict, rows[:count])
        for name, given in {
            "pandas": frame,
            "pandas categories": rows[:count].assign(day=frame.day),
            "Polars": pl.from_pandas(frame),
            "dicts": frame.to_dict("records"),
        }.items():
            title = f"predict {count:,} × 21 from {name}"
            yield title, partial(own.predict, given), "LightGBM", yardstick


def options(folder: Path) -> Iterator[Case]:
    for n_rows in (300, 30_000):
        X, y = mixed_frame(n_rows)
        plain = partial(fit, X, y, random_state=0)
        plain()
        seconds = best_times({"": plain}, rounds=2)[""]
        choices: list[dict[str, Any]] = [
            {"effort": "fast"},
            {"effort": "best"},
            {"max_synapses": 200},
            {"monotone": {"x0": 1}},
            {"loss": "quantile", "quantile": 0.9},
            {"loss": "poisson"},
            {"time": "day"},
            {"groups": np.arange(n_rows) // 10},
            {"sample_weight": 1 + y},
            {"eval_set": (X, y)},
            {"early_stopping": True},
            {"dtype": "float64"},
        ]
        for more in choices:
            name, value = next(iter(more.items()))
            shown = f"{name}={value}" if isinstance(value, str) else name
            yield f"fit {n_rows:,} × 21, {shown}", partial(plain, **more), "plain fit", seconds


def long_frame(n_series: int, length: int, spacing: str, season: int) -> pd.DataFrame:
    rng, steps = np.random.default_rng(0), np.arange(length)
    values = 100 + rng.normal(size=(n_series, length)).cumsum(axis=1) + 5 * (steps % season)
    times = np.tile(pd.date_range("2000-01-01", periods=length, freq=spacing), n_series)
    ids = np.arange(n_series).repeat(length)
    return pd.DataFrame({"unique_id": ids, "ds": times, "y": values.ravel()})


def series(folder: Path) -> Iterator[Case]:
    """The yardstick is the least that a booster needs: one fit on a season of lags."""
    for shape in ((1, 48, "MS", 12), (1, 100_000, "h", 24), (5000, 100, "MS", 12)):
        frame, season = long_frame(*shape), shape[3]
        lags = np.lib.stride_tricks.sliding_window_view(frame.y.to_numpy(), season + 1)
        boosting = partial(LGBMRegressor(verbose=-1).fit, lags[:, :-1], lags[:, -1])
        fitting = partial(numba_dnm.fit_forecaster, frame, horizon=season, random_state=0)
        yield f"fit_forecaster, {shape[0]:,} series of {shape[1]:,}", fitting, "LightGBM", boosting
        seconds, own = timed(fitting)
        yield "  forecast", own.forecast, "fit", seconds
        yield (
            "  forecast_interval, from a history",
            partial(own.forecast_interval, frame),
            "fit",
            seconds,
        )
        yield "  save", partial(own.save, folder / "model"), "fit", seconds


def commands(folder: Path) -> Iterator[Case]:
    (folder / "bare.py").write_text(_BARE)
    bare = "bare Numba", partial(python, folder / "bare.py")

    def command(line: str, cold: bool = False) -> None:
        with tempfile.TemporaryDirectory() as fresh:
            paths = {"PYTHONPATH": str(Path(numba_dnm.__file__).parent.parent)}
            environment = os.environ | paths | ({"NUMBA_CACHE_DIR": fresh} if cold else {})
            python(
                "-m",
                *line.format(fresh=fresh).split(),
                cwd=folder,
                env=environment,
                stderr=subprocess.DEVNULL,
            )

    lines: list[tuple[str, str, Job]] = [("numba_dnm.train --dataset sonar --init nonneg", *bare)]
    for n_rows in (50, 300_000):
        X, y = table(n_rows, 20)
        file = f"{n_rows}.csv"
        pd.DataFrame(X).add_prefix("c").assign(y=y).to_csv(folder / file, index=False)
        read = (
            "pandas read",
            partial(python, "-c", f"import pandas; pandas.read_csv({file!r})", cwd=folder),
        )
        lines += [
            (f"numba_dnm.train --data {file} --target y --out m.dnm", *read),
            (f"numba_dnm.predict m.dnm {file}", *read),
            (f"numba_dnm.predict m.dnm {file} --why", *read),
            (f"numba_dnm.explain m.dnm --data {file} --html m.html", *read),
        ]
    long_frame(100, 100, "MS", 12).to_csv(folder / "long.csv", index=False)
    lines += [
        ("numba_dnm.forecast --data long.csv --horizon 12", *bare),
        ("numba_dnm.export m.dnm m.h", *bare),
        ("tuning.search --dataset sonar --out {fresh}/search", *bare),
        ("numba_dnm.study --out {fresh}/study", *bare),
    ]
    for line, *yardstick in lines:
        shown = line.replace("{fresh}/", "")
        yield shown, partial(command, line), *yardstick  # type: ignore[misc]
        if "sonar --init" in line or "50.csv" in line:
            yield "  cold", partial(command, line, cold=True), *yardstick  # type: ignore[misc]
