"""A table with every kind of column, and predictors for it."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd

import numba_dnm
from numba_dnm.rules import Condition, Rules

AGE, DOSE, CITY, WARD, SMOKER, CONSTANT, NOTE = range(7)


def patients(n_rows=200, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 90, n_rows).astype(float),
            "dose": rng.lognormal(-2, 1, n_rows).round(2),
            "city": rng.choice(["Oslo", "Łódź", "São Paulo", "1"], n_rows),
            "ward": rng.choice([-1.0, 2, 10, 0.1], n_rows),
            "smoker": rng.random(n_rows) < 0.4,
            "constant": 7.0,
            "note": [f"note {seed} {row}" for row in range(n_rows)],
        }
    )
    risk = (frame.age - 55) / 20 + 3 * frame.dose + (frame.city == "Oslo") - (frame.ward == 2)
    risk += frame.smoker
    for name in ("dose", "city", "ward", "note"):
        is_gap = rng.random(n_rows) < 0.15
        frame[name], risk = frame[name].mask(is_gap), risk + 0.5 * is_gap
    return frame, risk.to_numpy()


def new_patients():
    """With gaps anywhere, unseen categories, and values out of range and on thresholds."""
    frame = patients(300, seed=1)[0]
    frame.loc[:9, "age"] = [np.nan, -50, 1e6, 61, 60.999, 61.001, 20, 89, 0, np.nan]
    frame.loc[5:14, "dose"] = [0.1, 0.3, 0.100001, 0.099999, -1, 400, 0, 0.1, 0.3, np.nan]
    frame.loc[8:13, "city"] = ["Rome", "Olso", "Osl", "Oslo2", "", "Rome"]
    frame.loc[12:16, "ward"] = [0, 1, 3, -2, 99]
    frame.loc[:3, "constant"] = [0, 9, np.nan, -1e9]
    return frame


def labels_for(task, risk):
    if task == "regression":
        return 1000 + 50 * risk
    names = ["well", "ill"] if task == "two" else ["low", "mid", "high", "top"]
    return np.array(names)[(risk.argsort().argsort() * len(names)) // len(risk)]


@functools.cache
def model(task, **options):
    frame, risk = patients()
    settings = {"n_dendrites": 8, "epochs": 100, "random_state": 0, "n_jobs": 1} | options
    return numba_dnm.fit(frame, labels_for(task, risk), categorical=["ward"], **settings)


SKEWS = {
    "lognormal": lambda z: np.exp(2 * z),
    "13 decades": lambda z: 10 ** (2 * z - 8),
    "negative": lambda z: -(10 ** (1.5 * z)),
    "peak at 0": lambda z: z**5,
    "zero-inflated": lambda z: np.where(z < -0.3, 0, 10 ** (2 * z)),
    "cents": lambda z: np.exp(3 * z + 3).round(2),
}


def make_skewed_table(skew, task, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(1000, 3))
    X = pd.DataFrame(SKEWS[skew](z), columns=["a", "b", "c"])
    return X.mask(rng.random(z.shape) < 0.02), labels_for(task, z[:, 0] + np.sin(2 * z[:, 1]))


@functools.cache
def fit_skewed_model(skew, task, **options):
    return numba_dnm.fit(*make_skewed_table(skew, task), random_state=0, n_jobs=1, **options)


def rules(task, **options):
    """Every kind of condition, with points that often tie."""
    fitted = model(task, **options)
    city, ward = fitted.features.levels[CITY], fitted.features.levels[WARD]
    conditions = [
        (Condition(AGE, ">", 61.0), Condition(SMOKER, ">", 0.5)),
        (Condition(AGE, "<=", 61.0, True),),
        (Condition(DOSE, ">", 0.1, True), Condition(CITY, "!=", city.index("Oslo"))),
        (Condition(DOSE, "<=", 0.3), Condition(WARD, "=", ward.index("0.1"))),
        (Condition(CITY, "=", city.index("Łódź"), True),),
        (Condition(WARD, "!=", ward.index("-1"), True), Condition(NOTE, "is present")),
        (Condition(DOSE, "is missing", 0.0, True),),
    ]
    n_outputs = fitted.target.n_outputs
    points = np.array([np.roll([1, 2, -3, 4, -1, -2, 3], shift) for shift in range(n_outputs)])
    target = replace(fitted.target, centre=0.0, scale=1.0, never_negative=False)
    return Rules(fitted.features, target, conditions, points, np.ones(n_outputs, int), -1)
