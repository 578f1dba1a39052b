"""Prediction intervals and monotone constraints on the real tables.

Run `python -m bench.controls`. The constraints are those that anyone who knows the field would set.
"""

import argparse

import lightgbm
import numpy as np

import numba_dnm
from bench import real_tables
from bench.real_models import CONTENDERS, N_THREADS

CONSTRAINTS = {
    "credit_data": {"Income": 1, "Assets": 1, "Seniority": 1, "Amount": -1, "Debt": -1},
    "lending_club": {"int_rate": -1, "annual_inc": 1, "inq_last_6mths": -1},
    "mlc_churn": {"number_customer_service_calls": 1},
    "ames": {"Gr_Liv_Area": 1, "Lot_Area": 1, "Year_Built": 1, "Garage_Cars": 1},
    "diamonds": {"carat": 1},
    "Computers": {"speed": 1, "hd": 1, "ram": 1, "screen": 1},
    "CPS1988": {"education": 1},
    "NMES1988": {"chronic": 1, "hospital": 1},
}


def coverage(table: real_tables.RealTable, seed: int) -> float:
    """The share of test rows inside their 90% interval."""
    (train, test), X, y = table.split(seed), table.X, table.y
    model = numba_dnm.fit(X.iloc[train], y[train], task="regression", random_state=seed)
    low, high = model.predict_interval(X.iloc[test]).T
    return float(np.mean((low <= y[test]) & (y[test] <= high)))


def constrained_ratio(table: real_tables.RealTable, signs: dict[str, int], seed: int) -> float:
    """Our test error over LightGBM's, both under the constraints."""
    (train, test), X, y = table.split(seed), table.X, table.y
    for_trees, has_classes = CONTENDERS["lightgbm"].prepare(X), table.has_classes
    ours = (numba_dnm.DNMClassifier if has_classes else numba_dnm.DNMRegressor)(
        monotone=signs, random_state=seed
    )
    theirs = (lightgbm.LGBMClassifier if has_classes else lightgbm.LGBMRegressor)(
        monotone_constraints=[signs.get(name, 0) for name in X],
        random_state=seed,
        n_jobs=N_THREADS,
        verbose=-1,
    )
    errors = []
    for model, frame in ((ours, X), (theirs, for_trees)):
        model.fit(frame.iloc[train], y[train])
        predict = model.predict_proba if has_classes else model.predict
        errors.append(table.error(test, predict(frame.iloc[test])))
    return errors[0] / errors[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    seeds = parser.parse_args().seeds
    print("test rows inside 90% intervals")
    for name in real_tables.REGRESSIONS:
        table = real_tables.load(name)
        print(f"{name:14}{np.mean([coverage(table, seed) for seed in seeds]):7.3f}", flush=True)
    print("\nerror over LightGBM's, with the same constraints")
    for name, signs in CONSTRAINTS.items():
        table = real_tables.load(name)
        ratio = np.mean([constrained_ratio(table, signs, seed) for seed in seeds])
        print(f"{name:14}{ratio:7.3f}", flush=True)


if __name__ == "__main__":
    main()
