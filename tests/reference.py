"""The paper's equations in slow, plain float64 NumPy: what the kernels of every device must equal.

Arrays are indexed (row, dendrite, input). Only the order of the rows and the noise, which are
random draws and not maths, come from the package.
"""

from typing import NamedTuple

import numpy as np

from numba_dnm.kernels import equations as eq
from numba_dnm.kernels import schedule
from numba_dnm.kernels.state import IDENTITY, Parameters, Settings


def sigmoid(z):
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-z))


def drive(X, w, theta, k):
    """The argument of Eq. 1's sigmoid."""
    X, w, theta = (np.asarray(array, np.float64) for array in (X, w, theta))
    return k * (w * X[:, None, :] - theta)


def synapses(X, w, theta, k=5.0):
    """Eqs. 1 and 10."""
    return sigmoid(drive(X, w, theta, k))


def dendrites(X, w, theta, k=5.0):
    """Eqs. 2 and 11."""
    return synapses(X, w, theta, k).prod(axis=2)


def log_dendrites(X, w, theta, k=5.0):
    return -np.logaddexp(0, -drive(X, w, theta, k)).sum(axis=2)


def forward(X, w, theta, k=5.0, k_s=2.0, theta_s=0.3):
    """Eqs. 3, 4 and 12."""
    membrane = dendrites(X, w, theta, k).sum(axis=1)
    return sigmoid(k_s * (membrane - theta_s))


def synapse_gradients(dd, X, w, theta, k):
    """Eqs. 13 and 15-17, from ∂E/∂d to ∂E/∂w and ∂E/∂θ, summed over the rows."""
    s = synapses(X, w, theta, k)
    others = [np.delete(s, i, axis=2).prod(axis=2) for i in range(s.shape[2])]
    ds = dd[:, :, None] * np.stack(others, axis=2)
    slope = k * s * sigmoid(-drive(X, w, theta, k))  # 1 - s, without the cancellation
    return (ds * slope * np.asarray(X, np.float64)[:, None, :]).sum(0), -(ds * slope).sum(0)


def gradients(X, y, w, theta, k=5.0, k_s=2.0, theta_s=0.3):
    """Eq. 5's mean over the rows, and its gradients by w and θ (Eqs. 13-17)."""
    o = forward(X, w, theta, k, k_s, theta_s)
    dm = (o - y) * k_s * o * (1 - o) / len(o)
    dd = np.repeat(dm[:, None], len(w), axis=1)
    return np.mean((y - o) ** 2 / 2), *synapse_gradients(dd, X, w, theta, k)


# What follows goes beyond the paper: the weighted soma, more losses, Adam and regularisation.


def wired_drive(X, parameters, k, wiring):
    """(rows, synapses), with each synapse's input and dendrite. No wiring means every pair."""
    w, theta = (np.asarray(part, np.float64) for part in parameters[:2])
    if wiring is None:
        owners, columns = (part.ravel() for part in np.indices(w.shape))
    else:
        columns = wiring.columns
        owners = np.searchsorted(wiring.starts, np.arange(len(columns)), side="right") - 1
    x = np.asarray(X, np.float64)[:, columns]
    return k * (w.ravel() * x - theta.ravel()), x, owners


def wired_dendrites(X, parameters, k, wiring):
    z, _, owners = wired_drive(X, parameters, k, wiring)
    n_dendrites = np.shape(parameters[2])[1]
    return np.stack([sigmoid(z[:, owners == j]).prod(axis=1) for j in range(n_dendrites)], axis=1)


def wired_gradients(dd, X, parameters, k, wiring):
    """`synapse_gradients` for a list of synapses."""
    z, x, owners = wired_drive(X, parameters, k, wiring)
    dz = np.zeros_like(z)
    for s, j in enumerate(owners):
        others = sigmoid(z[:, (owners == j) & (np.arange(len(owners)) != s)]).prod(axis=1)
        dz[:, s] = dd[:, j] * others * sigmoid(z[:, s]) * sigmoid(-z[:, s])
    return k * (dz * x).sum(axis=0), -k * dz.sum(axis=0)


def membranes(X, parameters, k, wiring=None):
    """(rows, outputs): a weighted sum of the dendrites, plus a bias."""
    d = wired_dendrites(X, parameters, k, wiring)
    return d @ np.asarray(parameters[2], float).T + parameters[3]


def outputs(m, link, k_s):
    return m if link == IDENTITY else sigmoid(k_s * m)


def row_losses(m, target, settings):
    """Each row's loss, its derivative by the membranes, and whether the class is right."""
    k_s = settings.k_s
    if settings.loss in (eq.SOFTMAX_LOG, eq.SOFTMAX_SQUARED):
        o = np.exp(m - np.logaddexp.reduce(m, axis=1, keepdims=True))
        wanted = target if target.ndim == 2 else np.eye(m.shape[1])[target.astype(int)]
        hit = o.argmax(axis=1) == wanted.argmax(axis=1)
        if settings.loss == eq.SOFTMAX_LOG:
            return np.logaddexp.reduce(m, axis=1) - (wanted * m).sum(axis=1), o - wanted, hit
        jacobians = o[:, :, None] * (np.eye(m.shape[1]) - o[:, None, :])
        dm = np.einsum("rc,rcm->rm", o - wanted, jacobians)
        return ((wanted - o) ** 2 / 2).sum(axis=1), dm, hit
    o = sigmoid(k_s * m) if settings.loss in (eq.SIGMOID_LOG, eq.SIGMOID_SQUARED) else m
    o = np.exp(m) if settings.loss == eq.POISSON else o
    wanted = np.asarray(target, float).reshape(m.shape)
    hit = ((o > settings.cutoff) == (wanted > 0.5)).mean(axis=1)
    if settings.loss == eq.POISSON:
        deviances = wanted * np.log(np.where(wanted > 0, wanted, 1) / o) - wanted + o
        return deviances.sum(axis=1), o - wanted, hit
    if settings.loss in (eq.ABSOLUTE, eq.QUANTILE):
        under, over = (
            (1, 1) if settings.loss == eq.ABSOLUTE else (settings.cutoff, 1 - settings.cutoff)
        )
        loss = under * np.maximum(wanted - o, 0) + over * np.maximum(o - wanted, 0)
        return loss.sum(axis=1), np.where(o > wanted, over, -under), hit
    if settings.loss == eq.SIGMOID_LOG:
        loss = wanted * np.logaddexp(0, -k_s * m) + (1 - wanted) * np.logaddexp(0, k_s * m)
        return loss.sum(axis=1), k_s * (o - wanted), hit
    slope = 1 if settings.loss == eq.SQUARED else k_s * o * (1 - o)
    return ((wanted - o) ** 2 / 2).sum(axis=1), (o - wanted) * slope, hit


def one_pass(X, target, weight, jitter, parameters, settings, wiring):
    """The gradient of the mean of weight times loss, and the sums over the rows of weight times:
    1, the loss, the hit, and each dendrite's output. `jitter` multiplies the dendrites."""
    w, theta, soma_weights, soma_bias = parameters
    weight, d = (
        np.asarray(weight, float),
        jitter * wired_dendrites(X, parameters, settings.k, wiring),
    )
    loss, dm, hit = row_losses(d @ soma_weights.T + soma_bias, target, settings)
    dm = dm * weight[:, None] / len(X)
    dd = jitter * (dm @ soma_weights)
    if wiring is None:
        by_synapse = synapse_gradients(dd, X, w, theta, settings.k)
    else:
        by_synapse = wired_gradients(dd, X, parameters, settings.k, wiring)
    gradient = Parameters(*by_synapse, dm.T @ d + settings.l2 * soma_weights, dm.sum(axis=0))
    return gradient, weight @ np.column_stack([np.ones(len(X)), loss, hit, d])


def count_batches(rows, settings):
    return int((np.floor if settings.drop_last else np.ceil)(len(rows.index) / settings.batch_size))


def draw_batch(rows, settings: Settings, step):
    """A step's inputs (noise included), targets, weights, and the dendrites' noise."""
    n_rows, n_inputs = len(rows.index), rows.inputs.shape[1]
    epoch, number = divmod(step, count_batches(rows, settings))
    start, stride = (0, 1)
    if settings.shuffle:
        start, stride = schedule.epoch_order(settings.seed, epoch, n_rows)
    order = rows.index[(start + np.arange(n_rows) * stride) % n_rows]
    batch = order[number * settings.batch_size :][: settings.batch_size]
    table = schedule.noise_table(rows.inputs.dtype)
    draws = np.zeros((len(batch), n_inputs + settings.n_dendrites))
    for row, i in np.ndindex(draws.shape if settings.noise or settings.dendrite_noise else (0, 0)):
        run = schedule.noise_start(schedule.noise_key(settings.seed, step, row), i)
        draws[row, i] = table[run + row % schedule.NOISE_RUN]
    X = rows.inputs[batch] + settings.noise * draws[:, :n_inputs]
    jitter = 1 + settings.dendrite_noise * draws[:, n_inputs:]
    return X, rows.target[batch], rows.weight[batch], jitter


class Trained(NamedTuple):
    parameters: Parameters
    gradient: Parameters  # of the last step
    history: np.ndarray  # (epochs, 4): loss and accuracy in training, then on the evaluation rows
    activity: np.ndarray  # each dendrite's mean output in the last epoch


def step_by_threshold(values, directions, rates, decay, k):
    """In the coordinates ln |w| and θ/w, for synapses whose w is not 0."""
    w, theta = values[:2]
    threshold = theta / w - rates[1] * directions[1] / np.maximum(1, np.abs(k * w))
    log_size = np.log(np.abs(w)) - rates[0] * (directions[0] + decay[0])
    w[...] = np.sign(w) * np.exp(log_size).clip(float(eq.LEAST_STEEPNESS) / k, 2000 / k)
    theta[...] = w * threshold


def train(rows, parameters, settings, rates, l1, decay, held=None, wiring=None):
    """A whole run. `rates`, `l1` and `decay` have an entry for each of the four `parameters`."""
    values = Parameters(*(np.array(part, np.float64) for part in parameters))
    means, squares = ([np.zeros_like(part) for part in values] for _ in range(2))
    n_batches = count_batches(rows, settings)
    n_steps = settings.n_steps or settings.epochs * n_batches
    history, activity = np.zeros((n_steps // n_batches, 4)), np.zeros(settings.n_dendrites)
    sums = 0
    for step in range(n_steps):
        gradient, more = one_pass(*draw_batch(rows, settings, step), values, settings, wiring)
        sums, directions = sums + more, list(gradient)
        if settings.by_threshold:  # θ = w·threshold
            directions[:2] = (
                gradient.w * values.w + gradient.theta * values.theta,
                gradient.theta * values.w,
            )
        for part, direction in enumerate(directions if settings.adam else ()):
            beta_2, age = settings.beta_2, step + 1
            means[part] = 0.9 * means[part] + 0.1 * direction
            squares[part] = beta_2 * squares[part] + (1 - beta_2) * direction**2
            spread = np.sqrt(squares[part] / (1 - beta_2**age)) + settings.epsilon
            directions[part] = means[part] / (1 - 0.9**age) / spread
        learning_rate = settings.learning_rate * min(1, (step + 1) / max(settings.warmup, 1))
        if settings.cosine:
            learning_rate *= (1 + np.cos(np.pi * step / n_steps)) / 2
        sizes = [learning_rate * np.asarray(rate, float) for rate in rates]
        if settings.by_threshold:
            step_by_threshold(values, directions, sizes, decay, settings.k)
        for part in range(2 * settings.by_threshold, 4):
            value, rate = values[part], sizes[part]
            value -= rate * directions[part]  # Eqs. 6-9
            value *= 1 - rate * decay[part]
            value[...] = np.sign(value) * np.maximum(np.abs(value) - rate * l1[part], 0)
        if (step + 1) % n_batches == 0:
            means_so_far, sums = sums[1:] / sums[0], 0
            history[step // n_batches, :2], activity = means_so_far[:2], means_so_far[2:]
            if held is not None:
                arrays = (array[held.index] for array in held[:3])
                totals = one_pass(*arrays, 1, values, settings, wiring)[1]
                history[step // n_batches, 2:] = totals[1:3] / totals[0]
    return Trained(values, gradient, history, activity)
