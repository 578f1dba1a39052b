"""The default model against scikit-learn's and LightGBM's, all at their defaults."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bench import public_sets
from bench.timing import timed
from numba_dnm import DNMClassifier, DNMRegressor

Makers = dict[str, Callable[[], Any]]

CLASSIFIERS: Makers = {
    "DNM": lambda: DNMClassifier(random_state=0),
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression()),
    "SVC": lambda: make_pipeline(StandardScaler(), SVC()),
    "MLP": lambda: make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
    "forest": lambda: RandomForestClassifier(random_state=0),
    "HGB": lambda: HistGradientBoostingClassifier(random_state=0),
    "LightGBM": lambda: LGBMClassifier(random_state=0, verbose=-1),
}
REGRESSORS: Makers = {
    "DNM": lambda: DNMRegressor(random_state=0),
    "HGB": lambda: HistGradientBoostingRegressor(random_state=0),
}


def measure(sets: public_sets.Sets, makers: Makers, first_seed: int) -> pd.DataFrame:
    """Each model's mean score, log loss and fit time on each set.

    The DNM gets the raw frame, and its time includes its feature step; the peers' does not.
    """
    records = []
    for name, (X, y) in sets.items():
        splits = list(public_sets.splits(X, y, first_seed))
        for label, make in makers.items():
            for number, (train, test, y_train, y_test) in enumerate(splits):
                if label != "DNM":
                    train, test = public_sets.for_peers(train, test)
                if number == 0 and label in ("DNM", "HGB"):
                    make().fit(train, y_train)  # compiles, and lets others' threads fall asleep
                seconds, model = timed(functools.partial(make().fit, train, y_train))
                loss = np.nan
                if hasattr(model, "predict_proba"):
                    loss = log_loss(y_test, model.predict_proba(test), labels=model.classes_)
                records.append((name, label, model.score(test, y_test), loss, seconds))
    frame = pd.DataFrame(records, columns=["set", "model", "score", "log loss", "seconds"])
    return frame.groupby(["set", "model"], sort=False).mean().unstack(sort=False)


def report(results: pd.DataFrame) -> None:
    table = results["score"].copy()
    table["lead"] = table["DNM"] - table.drop(columns="DNM").max(axis=1)
    table["time / HGB"] = results["seconds"]["DNM"] / results["seconds"]["HGB"]
    table.loc["mean score"] = results["score"].mean()
    table.loc["mean log loss"] = results["log loss"].mean()
    table.loc["total seconds"] = results["seconds"].sum()
    print(table.dropna(how="all").to_string(float_format="{:.4f}".format, na_rep=""), end="\n\n")


def rare_classes_and_noise(first_seed: int) -> None:
    records = []
    for seed in range(first_seed, first_seed + 5):
        X, y = make_classification(
            10_000, n_informative=6, weights=[0.98], flip_y=0, random_state=seed
        )
        noise = np.random.default_rng(seed).random(1000) < 0.3
        for label in ("DNM", "MLP", "HGB"):
            rare = CLASSIFIERS[label]().fit(X[:5000], y[:5000]).predict_proba(X[5000:])[:, 1]
            blind = CLASSIFIERS[label]().fit(X[:1000], noise).predict_proba(X[5000:])[:, 1]
            gap = np.abs(blind - noise.mean()).mean()
            records.append((label, average_precision_score(y[5000:], rare), gap))
    columns = ["model", "average precision at 2%", "distance from the share, on noise"]
    print(pd.DataFrame(records, columns=columns).groupby("model").mean().round(3).to_string())


if __name__ == "__main__":
    args = public_sets.make_parser(__doc__).parse_args()
    warnings.simplefilter("ignore")  # peers that stop at their default iteration limits
    report(measure(public_sets.classification_sets(args.folder), CLASSIFIERS, args.first_seed))
    report(measure(public_sets.regression_sets(args.folder), REGRESSORS, args.first_seed))
    rare_classes_and_noise(args.first_seed)
