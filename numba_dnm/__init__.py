"""The dendritic neuron model on Numba kernels."""

import importlib
from typing import TYPE_CHECKING

from numba_dnm._util.version import VERSION

if TYPE_CHECKING:
    from numba_dnm import datasets
    from numba_dnm.estimators import DNMClassifier as DNMClassifier
    from numba_dnm.estimators import DNMRegressor as DNMRegressor
    from numba_dnm.fitting import fit
    from numba_dnm.forecasting import Forecaster, fit_forecaster
    from numba_dnm.model import Model, load
    from numba_dnm.reading import read_table as read_table
    from numba_dnm.rules import Rules
    from numba_dnm.search import tune as tune
    from numba_dnm.study import diagnose as diagnose
    from numba_dnm.study import run_study as run_study
    from numba_dnm.training.bare import forward, gradients, log_dendrites
    from numba_dnm.training.custom_optimizers import Objective
    from numba_dnm.training.loop import DivergenceError

__version__ = VERSION

# The names that need an extra are left out, so that a star import works on a plain install.
__all__ = [
    "DivergenceError",
    "Forecaster",
    "Model",
    "Objective",
    "Rules",
    "datasets",
    "fit",
    "fit_forecaster",
    "forward",
    "gradients",
    "load",
    "log_dendrites",
]

_HOMES = {
    "DNMClassifier": "estimators",
    "DNMRegressor": "estimators",
    "DivergenceError": "training.loop",
    "Forecaster": "forecasting",
    "Model": "model",
    "Objective": "training.custom_optimizers",
    "Rules": "rules",
    "datasets": "datasets",
    "diagnose": "study",
    "fit": "fitting",
    "fit_forecaster": "forecasting",
    "forward": "training.bare",
    "gradients": "training.bare",
    "load": "model",
    "log_dendrites": "training.bare",
    "read_table": "reading",
    "run_study": "study",
    "tune": "search",
}


def _import(name: str) -> object:
    """Import each part on first use, so that nobody waits for parts that they do not need."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_HOMES[name]}")
    globals()[name] = module if name == _HOMES[name] else getattr(module, name)
    return globals()[name]


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name
    __getattr__ = _import


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
