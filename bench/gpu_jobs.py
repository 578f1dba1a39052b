"""The jobs that `gpu.py` times, and each contender's implementation of them.

Every timed function goes from the same NumPy arrays to trained models on the host, copies included.
"""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import numba_dnm
from bench import peers
from numba_dnm._util.types import Array
from numba_dnm.evaluation.metrics import log_loss
from numba_dnm.inputs.problem import Data, prepare
from numba_dnm.kernels import devices, state
from numba_dnm.kernels.state import FitState, Rows, Settings
from numba_dnm.options import resolve
from numba_dnm.training.fit import fit_many

LEARNING_RATE = 0.03
SCORED_ROW_COUNT = 20_000
OURS, OURS_ON_CPU = "numba_dnm", "numba_dnm on the CPU"

type Train = Callable[[], Any]
type Score = Callable[[Any], float]  # the loss of what a `Train` returned


class Arrays(NamedTuple):
    """The data and initial parameters, each with a leading axis for the fits."""

    X: Array
    y: Array
    w: Array
    theta: Array


# Each `prepare_*` function imports and compiles what it can, and returns the function to time.
# That returns a sequence with the trained `(w, theta)` of each fit, or a model that has them.


def prepare_numba_dnm(arrays: Arrays, epochs: int, on_gpu: bool, device: str) -> Train:
    shared = {"preset": "paper", "scaling": "none", "revive": False, "positive": 1}
    shared |= {"epochs": epochs, "learning_rate": LEARNING_RATE, "device": device}

    def train() -> Any:
        options, jobs = resolve({**shared, "n_dendrites": arrays.w.shape[1]}), []
        for X, y, w, theta in zip(*arrays, strict=True):
            problem = prepare(Data.read(X, y, options), options)
            jobs.append((problem, options.replace(init=(w, theta))))
        return fit_many(jobs)

    train()
    return train


def prepare_kernels(arrays: Arrays, epochs: int, on_gpu: bool) -> Train:
    """Train without input validation and model objects, which the peers do not have either."""
    row_count, dendrite_count = arrays.X.shape[1], arrays.w.shape[1]
    constants: dict[str, Any] = {"k": peers.K, "k_s": peers.K_S, "learning_rate": LEARNING_RATE}
    settings = Settings(dendrite_count, 1, row_count, epochs, **constants)

    def train() -> Any:
        fits = [FitState(Rows.whole(X, y), settings) for X, y in zip(*arrays[:2], strict=True)]
        for fit, w, theta in zip(fits, arrays.w, arrays.theta, strict=True):
            fit.view(state.VALUE).assign((w, theta, 1, -peers.THETA_S))
            fit.view(state.RATE).assign((1, 1, 0, 0))
        batch = devices.backend("cuda").make_batch(fits, None)
        batch.advance([epochs] * len(fits), lambda: None, lazy=True)
        return [fit.view(state.VALUE) for fit in fits]

    train()
    return train


def prepare_torch(arrays: Arrays, epochs: int, on_gpu: bool, is_compiled: bool) -> Train:
    import torch
    import torch._dynamo

    def compute_loss(*tensors: Any) -> Any:
        return torch.vmap(peers.torch_loss)(*tensors).sum()

    if is_compiled:  # this mode replays CUDA graphs, which removes the launch overhead
        compute_loss = torch.compile(compute_loss, dynamic=False, mode="reduce-overhead")

    def train() -> Any:
        X, y, w, theta = (
            torch.from_numpy(a).to("cuda" if on_gpu else "cpu", copy=True) for a in arrays
        )
        for tensor in (X, y, w, theta):
            torch._dynamo.mark_static_address(tensor, guard=False)  # else each replay copies it
        parameters = [w.requires_grad_(), theta.requires_grad_()]
        optimizer = torch.optim.Adam(parameters, lr=LEARNING_RATE, fused=True)
        for _ in range(epochs):
            optimizer.zero_grad()
            torch.compiler.cudagraph_mark_step_begin()
            compute_loss(X, y, w, theta).backward()
            optimizer.step()
        return torch.stack(parameters, 1).detach().cpu().numpy()

    return train


def prepare_jax(arrays: Arrays, epochs: int, on_gpu: bool, has_own_gradient: bool) -> Train:
    import jax

    device = jax.devices("gpu" if on_gpu else "cpu")[0]
    run = jax.jit(jax.vmap(peers.jax_run(epochs, has_own_gradient), (0, 0, 0, 0, None)))
    compiled = run.lower(*arrays, LEARNING_RATE).compile()
    return lambda: np.asarray(compiled(*jax.device_put(tuple(arrays), device), LEARNING_RATE))


_NEURON_CONTENDERS: dict[str, Callable[[Arrays, int, bool], Train]] = {
    OURS: functools.partial(prepare_numba_dnm, device="cuda"),
    "numba_dnm, kernels alone": prepare_kernels,
    OURS_ON_CPU: functools.partial(prepare_numba_dnm, device="cpu"),
    "JAX, own gradient": functools.partial(prepare_jax, has_own_gradient=True),
    "JAX, autodiff": functools.partial(prepare_jax, has_own_gradient=False),
    "PyTorch, compiled": functools.partial(prepare_torch, is_compiled=True),
    "PyTorch, vmapped": functools.partial(prepare_torch, is_compiled=False),
}


@dataclass(frozen=True)
class NeuronJob:
    """Full-batch Adam on the paper's neuron, from the same initial parameters."""

    fit_count: int
    row_count: int
    input_count: int
    dendrite_count: int
    epochs: int

    contenders = tuple(_NEURON_CONTENDERS)
    has_equal_work = True

    def __str__(self) -> str:
        return "{:,} × ({:,} rows, {} inputs, {} dendrites, {} epochs)".format(*vars(self).values())

    def make_arrays(self) -> Arrays:
        """Draw rows from Sonar if it has enough of them, and uniform random rows otherwise."""
        rng = np.random.default_rng(0)
        X, labels = numba_dnm.datasets.load("sonar")
        if self.row_count <= len(X):
            X = ((X - X.min(axis=0)) / np.ptp(X, axis=0))[:, : self.input_count].astype(np.float32)
            orders = [rng.permutation(len(X)) for _ in range(self.fit_count)]
            rows = np.array(orders)[:, : self.row_count]
            X, y = np.ascontiguousarray(X[rows]), (labels == labels[0])[rows]
        else:
            X = rng.random((self.fit_count, self.row_count, self.input_count), np.float32)
            y = X[..., 0] + X[..., 1] > 1
        shape = self.fit_count, self.dendrite_count, self.input_count
        w = rng.uniform(0, 0.2, shape).astype(np.float32)
        return Arrays(X, y.astype(np.float32), w, np.full_like(w, -0.8))

    def prepare(self, contender: str, on_gpu: bool) -> tuple[Train, Score]:
        arrays, rows = self.make_arrays(), slice(SCORED_ROW_COUNT)

        def compute_mean_loss(trained: Any) -> float:
            pairs = [(each.w, each.theta) if hasattr(each, "w") else each for each in trained]
            losses = [
                numba_dnm.gradients(X[rows], y[rows], *pair, device="cpu")[0]
                for X, y, pair in zip(arrays.X, arrays.y, pairs, strict=True)
            ]
            return float(np.array(losses).mean())

        compute_mean_loss(zip(arrays.w, arrays.theta, strict=True))  # compiles the CPU's kernel
        return _NEURON_CONTENDERS[contender](arrays, self.epochs, on_gpu), compute_mean_loss


def make_table(row_count: int, input_count: int, seed: int) -> tuple[Array, Array]:
    """Draw noisy labels from a product, a sine, a step and a sum. Most columns are irrelevant."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((row_count, input_count), np.float32)
    signal = X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + np.sign(X[:, 3]) + 0.3 * X[:, 4:20].sum(1)
    return X, (2 * signal > rng.logistic(size=row_count)).astype(np.int64)


# These return a function from rows to the positive class's probabilities.


def fit_default(X: Array, y: Array, on_gpu: bool, device: Any) -> Callable[[Array], Array]:
    options: dict[str, Any] = {} if on_gpu else {"effort": "fast", "epochs": 1}
    model = numba_dnm.fit(X, y, device=device, random_state=0, **options)
    return lambda rows: model.predict_proba(rows)[:, 1]


def fit_xgboost(X: Array, y: Array, on_gpu: bool) -> Callable[[Array], Array]:
    """Train with the defaults of `XGBClassifier`, which would need scikit-learn."""
    import xgboost

    options = {"objective": "binary:logistic", "device": "cuda" if on_gpu else "cpu"}
    booster = xgboost.train(options, xgboost.QuantileDMatrix(X, y), 100)
    device = json.loads(booster.save_config())["learner"]["generic_param"]["device"]
    if not device.startswith(options["device"]):
        raise RuntimeError("XGBoost found no GPU, and trained on the CPU")
    return lambda rows: np.asarray(booster.predict(xgboost.DMatrix(rows)))


_TABLE_CONTENDERS: dict[str, Callable[[Array, Array, bool], Callable[[Array], Array]]] = {
    OURS: functools.partial(fit_default, device="cuda"),
    OURS_ON_CPU: functools.partial(fit_default, device="cpu"),
    "XGBoost": fit_xgboost,
}


@dataclass(frozen=True)
class TableJob:
    """Each library's default fit, scored by the log loss on as many new rows."""

    row_count: int
    input_count: int

    contenders = tuple(_TABLE_CONTENDERS)
    has_equal_work = False

    def __str__(self) -> str:
        return f"default fit of {self.row_count:,} × {self.input_count}"

    def prepare(self, contender: str, on_gpu: bool) -> tuple[Train, Score]:
        (X, y), (test_X, test_y) = (make_table(self.row_count, self.input_count, s) for s in (0, 1))

        def compute_test_loss(predict: Callable[[Array], Array]) -> float:
            probabilities = predict(test_X).astype(float)
            return log_loss(test_y, np.column_stack([1 - probabilities, probabilities]))

        train = functools.partial(_TABLE_CONTENDERS[contender], X, y, on_gpu)
        train()
        return train, compute_test_loss


type Job = NeuronJob | TableJob

JOBS: dict[str, Job] = {
    "many": NeuronJob(1000, 145, 60, 8, 600),
    "large": NeuronJob(1, 1_000_000, 100, 32, 20),
    "table": TableJob(200_000, 50),
}
TINY_JOBS: dict[str, Job] = {
    "many": NeuronJob(2, 6, 3, 2, 2),
    "large": NeuronJob(1, 9, 4, 3, 2),
    "table": TableJob(24, 4),
}
