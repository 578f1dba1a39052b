"""The phase of a tile between the forward and the backward pass, with a thread to each row."""

from typing import Any

from numba import cuda

from numba_dnm.kernels import equations as eq
from numba_dnm.kernels.cuda.compiling import helper
from numba_dnm.kernels.cuda.indexing import Pointer, at, count
from numba_dnm.kernels.cuda.layout import HIT, LOSS, UNIT
from numba_dnm.kernels.equations import ONE, Real

# Loops over the outputs take `range`: the compiler unrolls `count`, which here costs registers.


@helper
def _wanted(targets: Pointer, c: int, is_soft: bool) -> Real:
    """Class c's right probability, whether the targets are probabilities or a code."""
    return targets[c] if is_soft else type(targets[0])(c == int(targets[0]))


@helper
def _evaluate_softmax(
    membranes: Pointer, targets: Pointer, share: Real, is_soft: bool, fit: Any
) -> tuple[Real, Real]:
    """One row's loss and hit, for more than two classes."""
    real, n_outputs, pitch = type(share), fit.n_outputs, fit.row_pitch
    largest, is_log = membranes[0], fit.loss == eq.SOFTMAX_LOG
    true_membrane = terms = squared = pull = most_wanted = real(0)
    chosen = _wanted(targets, 0, is_soft)  # the right probability of the class that is predicted
    for c in range(n_outputs):
        membrane, wanted = membranes[c * pitch], _wanted(targets, c, is_soft)
        true_membrane, most_wanted = true_membrane + wanted * membrane, max(most_wanted, wanted)
        if membrane > largest:
            largest, chosen = membrane, wanted
    hit = real(chosen == most_wanted)
    for c in range(n_outputs):
        membranes[c * pitch] = eq.softmax_term(membranes[c * pitch], largest, share)
        terms += membranes[c * pitch]
    for c in range(0 if is_log else n_outputs):
        o, wanted = membranes[c * pitch] / terms, _wanted(targets, c, is_soft)
        squared += eq.squared_loss(o, wanted)
        pull += o * (o - wanted)
    for c in range(n_outputs):
        o, wanted = membranes[c * pitch] / terms, _wanted(targets, c, is_soft)
        membranes[c * pitch] = share * eq.softmax_backward(o, wanted, pull, fit.loss)
    loss = eq.softmax_log_loss(true_membrane, largest, terms) if is_log else squared
    return loss, hit


@helper
def _evaluate_outputs(
    membranes: Pointer, targets: Pointer, share: Real, fit: Any
) -> tuple[Real, Real]:
    """The same where each output has a target of its own."""
    real, pitch = type(share), fit.row_pitch
    losses = hits = real(0)
    for c in range(fit.n_outputs):
        loss, hit, dm = eq.output_loss(
            fit.loss, membranes[c * pitch], targets[c], fit.k_s, fit.cutoff
        )
        membranes[c * pitch] = share * dm
        losses, hits = losses + loss, hits + real(hit)
    return losses, hits / real(fit.n_outputs)


@helper
def evaluate_loss(
    work: Pointer,
    targets: Pointer,
    weights: Pointer,
    rows: Pointer,
    n_rows: int,
    n_pass_rows: int,
    fit: Any,
    sparse: bool,
) -> None:
    """Each row's loss and hit. Its membranes become its share of the pass's mean ∂E/∂m."""
    real, pitch = type(fit.k), fit.row_pitch
    for row in count(cuda.threadIdx.x, n_rows, cuda.blockDim.x):
        target, weight = at(targets, rows[row] * fit.n_targets), weights[rows[row]]
        membranes, share = at(work, fit.membranes_at + row), weight / real(n_pass_rows)
        if eq.is_softmax(fit.loss):
            loss, hit = _evaluate_softmax(
                membranes, target, share, sparse and fit.n_targets > 1, fit
            )
        else:
            loss, hit = _evaluate_outputs(membranes, target, share, fit)
        membranes[fit.n_outputs * pitch] = weight
        extras = at(work, fit.d_at + fit.n_dendrites * pitch + row)
        extras[UNIT * pitch], extras[LOSS * pitch], extras[HIT * pitch] = ONE, loss, hit
