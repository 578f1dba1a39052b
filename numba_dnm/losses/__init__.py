"""The losses. Each owns its link, prior, value, derivatives, calibration and score."""

from numba_dnm._util.errors import InputError, Option
from numba_dnm.losses.base import Calibration, Loss
from numba_dnm.losses.bounded import Bounded
from numba_dnm.losses.classes import SigmoidLog, SigmoidSquared, SoftmaxLog, SoftmaxSquared
from numba_dnm.losses.regression import Absolute, Poisson, Quantile, Squared

__all__ = ["CLASS_LOSS_NAMES", "LOSS_NAMES", "Bounded", "Calibration", "Loss", "loss_for"]

# By the `loss` option's value. The first of each table is the default.
_FOR_AMOUNTS: dict[str, Loss] = {
    "squared": Squared(),
    "absolute": Absolute(),
    "quantile": Quantile(),
    "poisson": Poisson(),
    "bounded": Bounded(),
}
_FOR_TWO_CLASSES: dict[str, Loss] = {"log": SigmoidLog(), "squared": SigmoidSquared()}
_FOR_MANY_CLASSES: dict[str, Loss] = {"log": SoftmaxLog(), "squared": SoftmaxSquared()}

CLASS_LOSS_NAMES = tuple(_FOR_TWO_CLASSES | _FOR_MANY_CLASSES)
LOSS_NAMES = tuple(_FOR_AMOUNTS | _FOR_TWO_CLASSES | _FOR_MANY_CLASSES)


def loss_for(n_classes: int, name: str | None = None, quantile: float | None = None) -> Loss:
    """The loss of that name, or the default, for a target with `n_classes`: 0 for a regression."""
    table = _FOR_MANY_CLASSES if n_classes > 2 else _FOR_TWO_CLASSES if n_classes else _FOR_AMOUNTS
    if name is None:
        return next(iter(table.values()))
    if name not in table:
        held, other = ("classes", "regression") if n_classes else ("amounts", "classification")
        raise InputError(
            f"the target holds {held}, which ",
            Option("loss", name),
            f" does not suit: choose one of {', '.join(table)}, or use ",
            Option("task", other),
        )
    return table[name] if quantile is None else Quantile(quantile)
