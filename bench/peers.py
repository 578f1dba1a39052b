"""The paper's neuron with whole-batch Adam, as PyTorch and JAX users would write it for speed.

Each `*_fit` takes float32 X, y, w and theta, and gives the trained w and theta.
"""

import functools
from typing import Any

import numpy as np

K, K_S, THETA_S = 5.0, 2.0, 0.3


def torch_output(X: Any, w: Any, theta: Any) -> Any:
    dendrites = (K * (X[:, None, :] * w - theta)).sigmoid().prod(dim=2)
    return (K_S * (dendrites.sum(dim=1) - THETA_S)).sigmoid()


def torch_loss(X: Any, y: Any, w: Any, theta: Any) -> Any:
    return 0.5 * ((torch_output(X, w, theta) - y) ** 2).mean()


@functools.cache
def _compiled_torch_loss() -> Any:
    import torch

    return torch.compile(torch_loss, dynamic=False)


def torch_fit(
    X: Any, y: Any, w: Any, theta: Any, epochs: int, learning_rate: float, compiled: bool = False
) -> tuple[Any, Any]:
    import torch

    X, y = torch.from_numpy(X), torch.from_numpy(y)
    w, theta = torch.tensor(w, requires_grad=True), torch.tensor(theta, requires_grad=True)
    optimizer = torch.optim.Adam([w, theta], lr=learning_rate, fused=True)
    loss = _compiled_torch_loss() if compiled else torch_loss
    for _ in range(epochs):
        optimizer.zero_grad()
        loss(X, y, w, theta).backward()
        optimizer.step()
    return w.detach().numpy(), theta.detach().numpy()


@functools.cache
def jax_run(epochs: int, own_gradient: bool) -> Any:
    """The whole run as one jitted scan: `(X, y, w, theta, learning_rate) -> (w, theta)`."""
    import jax
    import jax.numpy as jnp

    def passes(parameters: Any, X: Any) -> tuple[Any, Any, Any]:
        synapses = jax.nn.sigmoid(K * (X[:, None, :] * parameters[0] - parameters[1]))
        dendrites = synapses.prod(axis=2)
        return synapses, dendrites, jax.nn.sigmoid(K_S * (dendrites.sum(axis=1) - THETA_S))

    def loss(parameters: Any, X: Any, y: Any) -> Any:
        return 0.5 * ((passes(parameters, X)[2] - y) ** 2).mean()

    def by_hand(parameters: Any, X: Any, y: Any) -> Any:
        synapses, dendrites, o = passes(parameters, X)
        shared = ((o - y) * o * (1 - o) * (K * K_S / len(y)))[:, None] * dendrites
        each = shared[:, :, None] * (1 - synapses)
        return jnp.stack([(each * X[:, None, :]).sum(axis=0), -each.sum(axis=0)])

    def run(X: Any, y: Any, w: Any, theta: Any, learning_rate: Any) -> Any:
        def step(carry: Any, count: Any) -> Any:
            parameters, mean, square = carry
            gradient = (by_hand if own_gradient else jax.grad(loss))(parameters, X, y)
            mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
            direction = mean / (1 - 0.9**count) / (jnp.sqrt(square / (1 - 0.999**count)) + 1e-8)
            return (parameters - learning_rate * direction, mean, square), None

        start = jnp.stack([w, theta])
        counts = jnp.arange(1, epochs + 1, dtype=X.dtype)
        return jax.lax.scan(step, (start, 0 * start, 0 * start), counts)[0][0]

    return jax.jit(run)


def jax_fit(
    X: Any, y: Any, w: Any, theta: Any, epochs: int, learning_rate: float, own_gradient: bool = True
) -> tuple[Any, Any]:
    w, theta = np.asarray(jax_run(epochs, own_gradient)(X, y, w, theta, learning_rate))
    return w, theta
