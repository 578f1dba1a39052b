"""Forecasting: series become rows, `fit` learns from them, and predictions become series again."""

from numba_dnm.forecasting.forecaster import Forecaster, fit_forecaster

__all__ = ["Forecaster", "fit_forecaster"]
