"""Seeded fits and neurons for the kernel tests, and the tolerances they are held to."""

import importlib.util
import os

import hypothesis
import numpy as np

from numba_dnm.kernels import equations as eq
from numba_dnm.kernels import state
from numba_dnm.kernels.state import FitState, Parameters, Rows, Settings
from tests import reference

HAS_NUMBA_CUDA = importlib.util.find_spec("numba_cuda") is not None
SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
DTYPES = [np.float32, np.float64]
SOMAS = {
    "paper": {"loss": eq.SIGMOID_SQUARED, "n_outputs": 1},
    "binary-log": {"loss": eq.SIGMOID_LOG, "n_outputs": 1},
    "regression": {"loss": eq.SQUARED, "n_outputs": 1},
    "three-targets": {"loss": eq.SQUARED, "n_outputs": 3},
    "absolute": {"loss": eq.ABSOLUTE, "n_outputs": 1},
    "quantile": {"loss": eq.QUANTILE, "n_outputs": 2, "cutoff": 0.8},
    "poisson": {"loss": eq.POISSON, "n_outputs": 1},
    "softmax-log": {"loss": eq.SOFTMAX_LOG, "n_outputs": 3},
    "softmax-squared": {"loss": eq.SOFTMAX_SQUARED, "n_outputs": 4},
}


def sized(full, tiny):
    """The CUDA simulator runs each thread in Python, so it gets tiny inputs."""
    return tiny if SIMULATED else full


seeded_examples = hypothesis.settings(
    max_examples=sized(60, 5),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)


def assert_close(actual, expected, dtype, n_inputs=1, slack=1):
    """Equal relative to the array's norm, with a floor for underflow. NaN fails."""
    single = dtype == np.float32
    tolerance = slack * (1e-5 * max(1, n_inputs / 100) if single else 1e-10)
    assert np.shape(actual) == np.shape(expected)
    error = np.linalg.norm(np.ravel(np.asarray(actual, float) - expected))
    assert error <= tolerance * np.linalg.norm(np.ravel(expected)) + (1e-35 if single else 1e-300)


def make_parameters(rng, n_inputs, n_dendrites, n_outputs, dtype, k=2.0, population=()):
    """Parameters under which a dendrite gives about 0.3 at any width."""
    shape = (*population, n_dendrites, n_inputs)
    open_theta = np.log(0.3 ** (-1 / n_inputs) - 1) / k
    parts = (
        rng.normal(0, 0.6 / k, shape),
        rng.normal(open_theta, 0.3 / k, shape),
        rng.normal(0, 1 / np.sqrt(n_dendrites), (n_outputs, n_dendrites)),
        rng.normal(0, 0.3, n_outputs),
    )
    return Parameters(*(part.astype(dtype) for part in parts))


def saturate(parameters):
    """Open every third synapse fully, and shut the last dendrite so hard that exp overflows."""
    parameters.theta[..., 1::3] = -1000
    if parameters.theta.shape[-2] > 1:
        parameters.theta[..., -1, 0] = 1000


def make_rows(rng, n_rows, n_inputs, dtype, loss=eq.SIGMOID_SQUARED, n_outputs=1):
    """`n_rows` weighted rows, scattered over a larger table."""
    n_table = n_rows + 3
    inputs = rng.normal(size=(n_table, n_inputs)).astype(dtype)
    shape = (n_table, n_outputs) if n_outputs > 1 else n_table
    if loss in (eq.SQUARED, eq.ABSOLUTE, eq.QUANTILE):
        target = rng.normal(0.7, 1, shape)
    elif loss == eq.POISSON:
        # Far from the 1 that a faint neuron predicts, or the residuals would be all rounding.
        target = 0.05 * rng.poisson(2, shape)
    else:
        target = rng.integers(max(2, n_outputs), size=n_table)
    rows = Rows.whole(inputs, target, rng.uniform(0.2, 1.8, n_table))
    return rows._replace(index=rng.permutation(n_table)[:n_rows])


def make_fit(n_rows, n_inputs, n_dendrites, dtype=np.float64, *, seed=0, n_held=0, **options):
    """A fit at its start, with every parameter free; one whole-batch step unless told otherwise."""
    defaults = {"n_outputs": 1, "batch_size": n_rows, "epochs": 1, "learning_rate": 0.05}
    settings = Settings(n_dendrites, seed=seed, **{"k": 2.0, "k_s": 1.5, **defaults, **options})
    rng = np.random.default_rng(seed)
    soma = (settings.loss, settings.n_outputs)
    held = make_rows(rng, n_held, n_inputs, dtype, *soma) if n_held else None
    fit = FitState(make_rows(rng, n_rows, n_inputs, dtype, *soma), settings, held)
    start = make_parameters(rng, n_inputs, n_dendrites, settings.n_outputs, dtype, settings.k)
    fit.view(state.VALUE).assign(start)
    fit.view(state.RATE).assign([1] * 4)
    return fit


def make_wiring(rng, n_inputs, n_dendrites, longest):
    """Some dendrites have no synapse, and some have two on one input."""
    starts = np.append(0, rng.integers(0, longest + 1, n_dendrites).cumsum())
    return state.Wiring(starts, rng.integers(n_inputs, size=starts[-1]))


def make_sparse_fit(n_rows, n_inputs, n_dendrites, dtype=np.float64, *, longest=5, **options):
    """Like `make_fit`, with random wiring."""
    own = {name: options.pop(name, 0) for name in ("by_threshold", "dendrite_noise", "l2")}
    dense = make_fit(n_rows, n_inputs, n_dendrites, dtype, **options)
    rng = np.random.default_rng(dense.settings.seed)
    wiring = make_wiring(rng, n_inputs, n_dendrites, longest)
    fit = FitState(dense.rows, dense.settings._replace(**own), dense.eval_rows, wiring)
    w, theta = rng.normal([[0], [-0.4]], [[0.6], [0.3]], (2, fit.n_synapses))
    fit.view(state.VALUE).assign([w, theta, *dense.view(state.VALUE)[2:]])
    fit.view(state.RATE).assign([1, 0.7, 0.5, 0.5])
    return fit


def last_step(fit):
    return fit.settings.n_steps or fit.settings.epochs * fit.n_batches


def finish(kernels, fits, n_jobs=None):
    kernels.make_batch(fits, n_jobs).advance([last_step(fit) for fit in fits], lambda: None)


def reference_run(fit):
    """What a fit that is at its start should come to."""
    start, *rest = (fit.view(p) for p in (state.VALUE, state.RATE, state.L1, state.DECAY))
    return reference.train(fit.rows, start, fit.settings, *rest, fit.eval_rows, fit.wiring)


def assert_follows_reference(kernels, fits, slack=1):
    expected_runs = [reference_run(fit) for fit in fits]
    finish(kernels, fits)
    for fit, expected in zip(fits, expected_runs, strict=True):
        tolerance = (fit.planes.dtype, fit.n_inputs, slack)
        assert fit.step == last_step(fit)
        # The soma's bias is a single sum, which may cancel, so it is compared with its weights.
        values = (fit.view(state.VALUE), expected.parameters)
        for part in (slice(1), slice(1, 2), slice(2, 4)):
            assert_close(*(np.concatenate(own[part], axis=None) for own in values), *tolerance)
        gradients = (fit.view(state.GRADIENT), expected.gradient)
        assert_close(*(np.concatenate(parts, axis=None) for parts in gradients), *tolerance)
        for column in range(4):
            assert_close(fit.history[:, column], expected.history[:, column], *tolerance)
        assert_close(fit.activity, expected.activity, *tolerance)


def assert_same_bits(fit, other):
    assert fit.step == other.step
    for name in ("planes", "history", "activity"):
        assert getattr(fit, name).tobytes() == getattr(other, name).tobytes(), name
