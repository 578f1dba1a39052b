"""Choosing options by cross-validation, with Optuna."""

from numba_dnm.search.result import SearchResult
from numba_dnm.search.storage import stored_trials
from numba_dnm.search.tuner import best_options, tune

__all__ = ["SearchResult", "best_options", "stored_trials", "tune"]
