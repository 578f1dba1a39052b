"""A whole follow-up experiment: `python examples/follow_up.py` writes follow_up/report.html."""

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator
from scipy.optimize import differential_evolution
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

from numba_dnm import Objective, run_study


def from_tree(X: Array, y: Array, n_dendrites: int, rng: Generator) -> tuple[Array, Array]:
    """Each dendrite starts as the path to the highest leaf of a small, random decision tree."""
    w, theta = np.zeros((n_dendrites, X.shape[1])), np.full((n_dendrites, X.shape[1]), -1.0)
    for j, seed in enumerate(rng.integers(1 << 30, size=n_dendrites)):
        tree = DecisionTreeRegressor(max_depth=3, min_samples_leaf=0.1, max_features=0.5)
        row = X[tree.set_params(random_state=seed).fit(X, y).predict(X).argmax()]
        for node in tree.decision_path([row]).indices[:-1]:
            i, cut = tree.tree_.feature[node], tree.tree_.threshold[node]
            w[j, i], theta[j, i] = np.sign(row[i] - cut) * np.array([2, 2 * cut])
    return w, theta


def evolve(objective: Objective, w: Array, theta: Array, rng: Generator) -> tuple[Array, Array]:
    """Differential evolution near the start. Each generation is scored in one call."""
    start = np.stack([w, theta])
    best = differential_evolution(
        lambda columns: objective(*columns.T.reshape(-1, *start.shape).swapaxes(0, 1)),
        [(-5, 5)] * start.size, init=start.ravel() + rng.normal(0, 0.2, (30, start.size)),
        maxiter=300, tol=0, polish=False, vectorized=True, updating="deferred", seed=rng,
    )  # fmt: skip
    w, theta = best.x.reshape(start.shape)
    return w, theta


x = [1.2] * 171
while len(x) < 12_000:  # Mackey-Glass with a delay of 17, in steps of 0.1
    x.append(x[-1] + 0.1 * (0.2 * x[-171] / (1 + x[-171] ** 10) - 0.1 * x[-1]))
windows = np.lib.stride_tricks.sliding_window_view(x[2000::10], 25)[:, ::6]  # four lags, and y

study = run_study(
    ["ionosphere", "sonar", "vertebral"],
    data={"Mackey-Glass": (windows[:, :4], windows[:, 4])},
    time={"Mackey-Glass": np.arange(len(windows))},
    methods={
        "nonneg": {"init": "nonneg"},
        "tree": {"init": from_tree},
        "evolution": {"init": "open", "optimizer": evolve},
        "SVM": (SVC(), SVR()),
        "MLP": (MLPClassifier(solver="lbfgs"), MLPRegressor(solver="lbfgs")),
    },
    preset="paper",
    revive=False,
    out="follow_up",
)
print(study.ranks[["method", "mean_rank", "holm_p"]], *study.findings, sep="\n\n")
