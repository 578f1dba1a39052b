"""The last step of training: shift the soma's bias so that predicted totals are unbiased.

Noise, shrinkage, pruning, distilling and the averaging of members before a nonlinear link all move
the mean prediction away from the mean target. The bias alone can move it back.
"""

from collections.abc import Callable

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.inputs.problem import Problem
from numba_dnm.inputs.targets import Target
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Parameters
from numba_dnm.losses import loss_for
from numba_dnm.options import Options
from numba_dnm.training.loop import run_membranes

RELATIVE_TOLERANCE = 1e-4  # of each class's total, or of a regression's absolute total
MAX_ITERATIONS = 200
MAX_STEP = 1.0  # in log-odds, log-means or standard deviations
BLOCK_CELLS = 1 << 16

# Returns the weighted mean over the training rows of a function of raw prediction and target.
type Averager = Callable[[Callable[[Array, Array], Array]], Array]


def fit_intercepts(
    problem: Problem, options: Options, neuron: Parameters | SparseParameters
) -> Array:
    """Return the soma bias at which the weighted mean prediction equals that of the target.

    The means are over the training rows. The bias is unchanged under the paper preset, with the
    threshold soma, with `epochs=0`, and for a loss that does not predict a mean.
    """
    is_trained = options.preset == "tabular" and options.soma == "weighted" and options.epochs != 0
    if not (is_trained and problem.loss.predicts_mean):
        return neuron.soma_bias
    inputs, target, weight, _ = problem.rows
    if problem.statistics is not None and problem.data is not None:
        # `rows` has out-of-fold target encodings, and `predict` does not.
        inputs = problem.features.transform(problem.data.table, options.dtype, options.n_jobs)
    raw_predictions = run_membranes(options, neuron, inputs)
    block_count = -(-raw_predictions.size // BLOCK_CELLS)
    parts = (np.array_split(part, block_count) for part in (raw_predictions, target, weight))
    blocks, total_weight = list(zip(*parts, strict=True)), weight.sum(dtype=float)

    def average(function: Callable[[Array, Array], Array]) -> Array:
        # einsum avoids BLAS, whose sums depend on its thread count.
        sums = [
            np.einsum("r,...ro->...o", w, function(raw, y), dtype=float) for raw, y, w in blocks
        ]
        return np.asarray(np.sum(sums, axis=0) / total_weight)

    solve = _solve_class_shifts if problem.target.n_classes else _solve_regression_shifts
    return np.asarray(neuron.soma_bias + solve(problem.target, average), neuron.soma_bias.dtype)


def _solve_class_shifts(target: Target, average: Averager) -> Array:
    """Minimise the log loss over the biases, by Newton steps on the hessian's diagonal.

    A class without training rows, as in a continuation, keeps its bias and its predicted total.
    """
    loss, shifts = loss_for(target.n_classes, "log"), np.zeros(target.n_classes)
    class_fractions = average(lambda _, y: y[:, None] == np.arange(target.n_classes))
    is_present = class_fractions > 0

    def get_output_shifts() -> Array:
        return np.diff(shifts) if target.n_classes == 2 else shifts

    def compute_moments(raw: Array, _: Array) -> Array:
        probabilities = loss.predict(raw + get_output_shifts())
        return np.stack([probabilities, probabilities * (1 - probabilities)])

    for _ in range(MAX_ITERATIONS):
        means, hessian = average(compute_moments)
        expected = np.where(is_present, class_fractions * means[is_present].sum(), means)
        if (np.abs(expected - means) <= RELATIVE_TOLERANCE * expected).all():
            break
        # Twice the diagonal bounds the hessian, so half steps do not oscillate.
        shifts += np.clip((expected - means) / (2 * hessian + 1e-300), -MAX_STEP, MAX_STEP)
    return get_output_shifts()


def _solve_regression_shifts(target: Target, average: Averager) -> Array:
    """Match each output's mean by Newton's method, allowing for predictions clipped at zero.

    An output whose targets all lie on its lower bound has no finite solution, and keeps its bias.
    """
    shifts = np.zeros(target.n_outputs)

    def predict(raw: Array) -> Array:
        return target.for_kernels(target.outputs(raw)).reshape(raw.shape)

    lower_bounds = predict(np.full((1, len(shifts)), -1e30))[0]

    def compute_moments(raw: Array, y: Array) -> Array:
        outputs = predict(raw + shifts)
        return np.stack([outputs, target.loss.curvature(outputs, y) * (outputs > lower_bounds)])

    expected = average(lambda raw, y: y.reshape(raw.shape))
    is_solvable = average(lambda raw, y: y.reshape(raw.shape) > lower_bounds + 1e-6) > 0
    distances_from_zero = np.abs(expected - target.for_kernels(np.zeros(len(shifts))))
    tolerance = np.clip(RELATIVE_TOLERANCE * distances_from_zero, 1e-9, RELATIVE_TOLERANCE)
    for _ in range(MAX_ITERATIONS):
        means, slopes = average(compute_moments)
        errors = is_solvable * (expected - means)
        if (np.abs(errors) <= tolerance).all():
            break
        shifts += np.clip(errors / (slopes + 1e-300), -MAX_STEP, MAX_STEP)
    return shifts
