"""Generate the files in this directory. It must run under release 0.2.0, which writes format 2.

The data is synthetic. `expected.json` records what that release returned for each saved object.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import numba_dnm
from numba_dnm import predict, train
from numba_dnm.search import stored_trials

DIRECTORY = Path(__file__).parent
OPTIONS = {"random_state": 0, "n_jobs": 1}
SIZE_LIMIT = {"max_synapses": 120}


def make_orders(row_count: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a table with every column type, and a target that depends on all but the id."""
    rng = np.random.default_rng(seed)
    store_codes, grade_codes = rng.integers(0, 30, row_count), rng.integers(0, 4, row_count)
    hours = pd.to_timedelta(rng.integers(0, 24 * 500, (2, row_count)).ravel(), unit="h")
    paid = (pd.Timestamp("2023-01-01", tz="UTC") + hours[:row_count]).tz_convert("Europe/Berlin")
    shipped = pd.Timestamp("2023-01-01") + hours[row_count:]
    grades = ["low", "medium", "high", "top"]
    frame = pd.DataFrame(
        {
            "order_id": 1000 * seed + np.arange(row_count),
            "amount": rng.lognormal(3, 1, row_count).round(2),
            "member": rng.choice(["Yes", "yes ", "YES", "No", "no"], row_count),
            "store": [f"store{code}x" for code in store_codes],
            "grade": pd.Categorical.from_codes(grade_codes, grades, ordered=True),
            "paid": paid,
            "shipped": shipped,
        }
    )
    y = np.log(frame.amount) + 2 * frame.member.str.lower().str.startswith("y") + grade_codes
    y += store_codes % 3 + 3 * (paid.hour >= 17) + 2 * (shipped.day_of_week >= 5)
    for name in ("amount", "store", "paid"):
        is_missing = rng.random(row_count) < 0.08
        frame[name], y = frame[name].mask(is_missing), y + is_missing
    return frame, (y + rng.normal(0, 0.1 + 0.2 * grade_codes)).to_numpy().round(2)


def write_locale_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` with semicolons, decimal commas, a currency, day-first dates and `-999`."""
    amounts = [f"{value:.2f} €".replace(".", ",") for value in frame.amount]
    frame = frame.assign(
        amount=pd.Series(amounts).mask(frame.amount.isna(), "-999"),
        shipped=frame.shipped.dt.strftime("%d/%m/%Y %H:%M"),
    )
    frame.to_csv(path, sep=";", decimal=",", index=False)


def make_new_orders() -> pd.DataFrame:
    """Return prediction rows, with an unseen level and the hours around both clock changes."""
    frame = make_orders(48, seed=1)[0]
    for first_row, start in ((0, "2024-03-30 14:00"), (12, "2023-10-28 14:00")):
        times = pd.date_range(start, periods=12, freq="150min", tz="Europe/Berlin")
        frame.loc[first_row : first_row + 11, "paid"] = times
    frame.loc[30, "store"], frame.loc[31, "member"], frame.loc[32, "grade"] = "new", "NO ", None
    return frame


def describe_predictor(name: str, X: pd.DataFrame) -> dict[str, object]:
    predictor = numba_dnm.load(DIRECTORY / f"{name}.dnm")
    record = {
        "feature_names": predictor.feature_names,
        "left_out": sorted(predictor.left_out),
        "outputs": predictor.outputs(X).tolist(),
        "predictions": predictor.predict(X).tolist(),
    }
    if name.endswith("rules"):
        return record | {"fired": predictor.fired(X).astype(float).tolist()}
    record["input_names"] = predictor.input_names
    record["feature_importances"] = predictor.feature_importances_.tolist()
    record["contributions"] = predictor.contributions(X[:4])[0].tolist()
    if name == "regression":
        record["intervals"] = predictor.predict_interval(X, 0.8).tolist()
    return record


def save_predictors() -> dict[str, object]:
    X, y = make_orders(600, seed=0)
    new_rows = make_new_orders()
    new_rows.to_parquet(DIRECTORY / "orders.parquet")
    labels = np.array(["small", "medium", "large"])[np.digitize(y, np.quantile(y, [0.3, 0.7]))]
    for name, target, options in (
        ("classes", labels, SIZE_LIMIT),
        ("regression", y, SIZE_LIMIT),
        ("paper", y > np.median(y), {"preset": "paper", "epochs": 60}),
    ):
        model = numba_dnm.fit(X, target, **OPTIONS, **options)
        model.save(DIRECTORY / f"{name}.dnm")
        if name != "paper":
            model.to_rules(X, target, 24).save(DIRECTORY / f"{name}-rules.dnm")
    names = ["classes", "classes-rules", "regression", "regression-rules", "paper"]
    expected = {name: describe_predictor(name, new_rows) for name in names}

    csv_path, model_path = DIRECTORY / "orders.csv", DIRECTORY / "file.dnm"
    write_locale_csv(X.assign(profit=y), csv_path)
    flags = [
        "--target",
        "profit",
        "--missing",
        "-999",
        "--max-synapses",
        "120",
        "--runs",
        "1",
        "--seed",
        "0",
    ]
    train.main(["--data", str(csv_path), "--out", str(model_path), *flags])
    write_locale_csv(new_rows, csv_path)
    with tempfile.TemporaryDirectory() as output_directory:
        output_path = Path(output_directory) / "predictions.csv"
        predict.main([str(model_path), str(csv_path), "--out", str(output_path)])
        predictions = pd.read_csv(output_path)["prediction"].tolist()
    return expected | {"file": {"predictions": predictions}}


def save_forecaster() -> dict[str, object]:
    """Three daily series with an exogenous column and a missing value."""
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=127)
    frame = pd.DataFrame({"unique_id": np.repeat(["a", "b", "c"], 127), "ds": np.tile(days, 3)})
    frame["offer"] = rng.random(len(frame)) < 0.3
    is_weekend = frame.ds.dt.day_of_week >= 5
    y = 50 + 8 * is_weekend + frame.offer * (5 + 20 * is_weekend) + rng.normal(size=len(frame))
    frame["y"] = y.round(1).where((frame.ds < days[120]) & (frame.index != 40))
    options = {"effort": "fast", **OPTIONS, **SIZE_LIMIT}
    forecaster = numba_dnm.fit_forecaster(frame, 7, known=["offer"], **options)
    forecaster.save(DIRECTORY / "forecaster.dnm")
    forecast = forecaster.forecast_interval(coverage=0.8).astype({"ds": str})
    attributes = {name: getattr(forecaster, name) for name in ("horizon", "season", "trust")}
    return attributes | {"forecast": forecast.to_dict("list")}


def save_search() -> dict[str, object]:
    X, y = make_orders(120, seed=2)
    journal = DIRECTORY / "search.log"
    journal.unlink(missing_ok=True)
    settings = {"n_trials": 3, "n_folds": 2, "n_runs": 2, "batch": 2, "epochs": 20}
    numba_dnm.tune(X, y > np.median(y), storage=journal, **settings, **OPTIONS)
    return {
        name: [{"params": trial.params, "score": trial.score} for trial in trials]
        for name, trials in stored_trials(journal).items()
    }


def main() -> None:
    assert numba_dnm.__version__ == "0.2.0"
    expected = save_predictors() | {"forecaster": save_forecaster(), "search": save_search()}
    lines = [f"{json.dumps(name)}: {json.dumps(record)}" for name, record in expected.items()]
    (DIRECTORY / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
