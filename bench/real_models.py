"""The models that `real_accuracy` compares, each at its defaults and on all the cores."""

import functools
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

import numba_dnm

N_THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
_BAGGED_FOLDS, _PATIENCE, _MOST_TREES = 4, 50, 5000


class Fitted(NamedTuple):
    outputs: Callable[[pd.DataFrame], Any]  # probabilities, or numbers
    synapses: int | None = None


class Contender(NamedTuple):
    """`prepare` puts a whole table into the form that `fit` takes. Only `fit` is timed."""

    prepare: Callable[[pd.DataFrame], pd.DataFrame]
    fit: Callable[[pd.DataFrame, Any, bool, int], Fitted]  # X, y, has_classes, seed


def _outputs(estimator: Any, has_classes: bool) -> Any:
    return estimator.predict_proba if has_classes else estimator.predict


def _neuron(effort: Any, X: pd.DataFrame, y: Any, has_classes: bool, seed: int) -> Fitted:
    task: Any = "classification" if has_classes else "regression"
    model = numba_dnm.fit(X, y, task=task, effort=effort, random_state=seed, device="cpu")
    return Fitted(_outputs(model, has_classes), int(np.count_nonzero(model.w)))


def _for_trees(X: pd.DataFrame, calendar: bool = False) -> pd.DataFrame:
    """Text as categories, and a date as seconds; with `calendar`, also as its parts."""
    columns = []
    for _, cells in X.items():
        if cells.dtype.kind == "M":
            columns.append((cells - pd.Timestamp(0)).dt.total_seconds())
            if calendar:
                hour = cells.dt.hour + cells.dt.minute / 60
                columns += [cells.dt.dayofweek, cells.dt.dayofyear, hour]
        elif cells.dtype.kind in "bif":
            columns.append(cells.astype(float))
        else:
            columns.append(cells.fillna("(missing)").astype(object).astype("category"))
    return pd.DataFrame({f"c{n}": cells for n, cells in enumerate(columns)})


def _catboost(X: pd.DataFrame, y: Any, has_classes: bool, seed: int) -> Fitted:
    import catboost

    kind = catboost.CatBoostClassifier if has_classes else catboost.CatBoostRegressor
    model = kind(random_seed=seed, thread_count=N_THREADS, verbose=0, allow_writing_files=False)
    model.fit(X, y, cat_features=list(X.select_dtypes("category")))
    return Fitted(_outputs(model, has_classes))


def _booster(has_classes: bool, seed: int, **settings: Any) -> Any:
    kind = lightgbm.LGBMClassifier if has_classes else lightgbm.LGBMRegressor
    return kind(random_state=seed, n_jobs=N_THREADS, verbose=-1, **settings)


def _lightgbm(X: pd.DataFrame, y: Any, has_classes: bool, seed: int) -> Fitted:
    return Fitted(_outputs(_booster(has_classes, seed).fit(X, y), has_classes))


def _bagged_lightgbm(X: pd.DataFrame, y: Any, has_classes: bool, seed: int) -> Fitted:
    """The mean of four boosters, each stopped early on the fold that it did not see."""
    folds = (StratifiedKFold if has_classes else KFold)(
        _BAGGED_FOLDS, shuffle=True, random_state=seed
    )
    members = []
    for seen, held in folds.split(X, y):
        model = _booster(has_classes, seed, n_estimators=_MOST_TREES)
        stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
        model.fit(X.iloc[seen], y[seen], eval_set=[(X.iloc[held], y[held])], callbacks=[stop])
        members.append(_outputs(model, has_classes))
    return Fitted(lambda rows: np.mean([member(rows) for member in members], axis=0))


EFFORTS = ("fast", "normal", "best")
CONTENDERS = {
    **{effort: Contender(pd.DataFrame, functools.partial(_neuron, effort)) for effort in EFFORTS},
    "catboost": Contender(_for_trees, _catboost),
    "catboost-calendar": Contender(functools.partial(_for_trees, calendar=True), _catboost),
    "lightgbm": Contender(_for_trees, _lightgbm),
    "lightgbm-bagged": Contender(_for_trees, _bagged_lightgbm),
}
