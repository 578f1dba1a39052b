"""The paper's equations on inputs that are already scaled, with no `Model` round them."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from numba_dnm._util.types import Array
from numba_dnm.inputs.problem import check_lengths
from numba_dnm.kernels import devices, state
from numba_dnm.kernels.neurons import Neurons
from numba_dnm.kernels.state import FitState, Parameters, Rows, Settings
from numba_dnm.options import TABLE_3, Options, check
from numba_dnm.training.dense_run import threshold_soma

_K, _K_S, _THETA_S = TABLE_3["k"], TABLE_3["k_s"], TABLE_3["theta_s"]


def _checked(name: str, value: float | None) -> float:
    return float(TABLE_3[name] if value is None else check(name, value))


def _arrays(
    X: ArrayLike, w: ArrayLike, theta: ArrayLike, dtype: DTypeLike | None
) -> tuple[Array, Array, Array]:
    arrays = [np.asarray(array) for array in (X, w, theta)]
    single = all(array.dtype == np.float32 for array in arrays)
    dtype = check("dtype", dtype) or (np.float32 if single else np.float64)
    X, w, theta = (np.ascontiguousarray(array, dtype) for array in arrays)
    if X.ndim != 2:
        raise ValueError(f"X must have the shape (n_rows, n_inputs), not {X.shape}")
    if w.shape != theta.shape or w.ndim not in (2, 3) or w.shape[-1] != X.shape[1] or not w.size:
        raise ValueError(
            f"w and theta must both have the shape (n_dendrites, {X.shape[1]}) to fit X, or a "
            f"leading axis for a population, but they have {w.shape} and {theta.shape}"
        )
    for name, array in (("X", X), ("w", w), ("theta", theta)):
        if array.size and not (np.isfinite(array.min()) and np.isfinite(array.max())):
            raise ValueError(f"{name} holds NaN or infinite values")
    return X, w, theta


def _run(
    link: int,
    arrays: tuple[Array, Array, Array],
    device: str,
    n_jobs: int | None,
    **constants: float,
) -> Array:
    X, w, theta = arrays
    k, k_s, theta_s = (_checked(name, value) for name, value in constants.items())
    parameters = Parameters(w, theta, *threshold_soma(w.shape[-2], theta_s))
    neurons = Neurons.pack(parameters, k, k_s, X.dtype, sparse=False)
    kernels = devices.backend(devices.choose_device(device, len(X) * w.size))
    results: Array = kernels.run_neurons(neurons, X, link, check("n_jobs", n_jobs))
    return results if w.ndim == 3 else results[0]


def forward(
    X: ArrayLike,
    w: ArrayLike,
    theta: ArrayLike,
    *,
    k: float = _K,
    k_s: float = _K_S,
    theta_s: float = _THETA_S,
    dtype: DTypeLike | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
) -> Array:
    """Eqs. 1-4: each row's output o.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_inputs)
        Inputs that are already scaled.
    w, theta : array-like of shape (n_dendrites, n_inputs) or (n_neurons, n_dendrites, n_inputs)
        One neuron, or a population.
    k, k_s, theta_s : float
        The constants of Eqs. 1 and 4; by default those of the paper's Table 3.
    dtype : float32 or float64, optional
        By default float32 where X, w and theta all are, and otherwise float64.
    device, n_jobs
        As in `fit`.

    Returns
    -------
    ndarray of shape (n_rows,) or (n_neurons, n_rows)
    """
    arrays = _arrays(X, w, theta, dtype)
    return _run(state.SIGMOID, arrays, device, k=k, k_s=k_s, theta_s=theta_s, n_jobs=n_jobs)[..., 0]


def dendrites(X: Array, w: ArrayLike, theta: ArrayLike, options: Options) -> Array:
    """Eq. 2, in the shapes of `log_dendrites`."""
    arrays, constants = _arrays(X, w, theta, options.dtype), {"k_s": _K_S, "theta_s": _THETA_S}
    return _run(state.DENDRITES, arrays, options.device, options.n_jobs, k=options.k, **constants)


def log_dendrites(
    X: ArrayLike,
    w: ArrayLike,
    theta: ArrayLike,
    *,
    k: float = _K,
    k_s: float = _K_S,
    theta_s: float = _THETA_S,
    dtype: DTypeLike | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
) -> Array:
    """The logarithm of Eq. 2, which never underflows.

    The soma plays no part; its keywords are taken so that one set serves all three functions.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_inputs)
        Inputs that are already scaled.
    w, theta : array-like of shape (n_dendrites, n_inputs) or (n_neurons, n_dendrites, n_inputs)
        One neuron, or a population.
    k, k_s, theta_s : float
        The constants of Eqs. 1 and 4; by default those of the paper's Table 3.
    dtype : float32 or float64, optional
        By default float32 where X, w and theta all are, and otherwise float64.
    device, n_jobs
        As in `fit`.

    Returns
    -------
    ndarray of shape (n_rows, n_dendrites) or (n_neurons, n_rows, n_dendrites)
    """
    arrays = _arrays(X, w, theta, dtype)
    return _run(state.LOG_DENDRITES, arrays, device, k=k, k_s=k_s, theta_s=theta_s, n_jobs=n_jobs)


def gradients(
    X: ArrayLike,
    y: ArrayLike,
    w: ArrayLike,
    theta: ArrayLike,
    *,
    k: float = _K,
    k_s: float = _K_S,
    theta_s: float = _THETA_S,
    dtype: DTypeLike | None = None,
    device: str = "auto",
    n_jobs: int | None = None,
) -> tuple[float | Array, Array, Array]:
    """Eq. 5's mean over the rows, and its derivatives by w and theta (Eqs. 13-17).

    Parameters
    ----------
    X : array-like of shape (n_rows, n_inputs)
        Inputs that are already scaled.
    y : array-like of shape (n_rows,)
        The outputs to aim for, usually 0 and 1.
    w, theta : array-like of shape (n_dendrites, n_inputs) or (n_neurons, n_dendrites, n_inputs)
        One neuron, or a population.
    k, k_s, theta_s : float
        The constants of Eqs. 1 and 4; by default those of the paper's Table 3.
    dtype : float32 or float64, optional
        By default float32 where X, w and theta all are, and otherwise float64.
    device, n_jobs
        As in `fit`.

    Returns
    -------
    loss : float or ndarray of shape (n_neurons,)
    dw, dtheta : ndarray of the shape of w
    """
    X, w, theta = _arrays(X, w, theta, dtype)
    y = np.asarray(y)
    if y.ndim != 1 or y.dtype.kind not in "fiub" or not y.size or not np.isfinite(y).all():
        raise ValueError("y must hold one finite number for each row, usually 0 or 1")
    check_lengths(len(X), len(y), "y")
    n_dendrites, rows = w.shape[-2], Rows.whole(X, y)
    settings = Settings(
        n_dendrites, 1, len(X), 1, adam=False, k=_checked("k", k), k_s=_checked("k_s", k_s)
    )
    soma = threshold_soma(n_dendrites, _checked("theta_s", theta_s))
    fits = []
    for synapses in zip(*(part.reshape(-1, *w.shape[-2:]) for part in (w, theta)), strict=True):
        fits.append(FitState(rows, settings))
        fits[-1].view(state.VALUE).assign((*synapses, *soma))
    # One step at a learning rate of 0 leaves its gradient behind.
    kernels = devices.backend(devices.choose_device(device, len(X) * w.size))
    kernels.make_batch(fits, check("n_jobs", n_jobs)).advance([1] * len(fits), lambda: None)
    losses = np.array([fit.history[0, state.LOSS] for fit in fits])
    dw, dtheta = map(np.array, zip(*(fit.view(state.GRADIENT)[:2] for fit in fits), strict=True))
    return (losses, dw, dtheta) if w.ndim == 3 else (float(losses[0]), dw[0], dtheta[0])
