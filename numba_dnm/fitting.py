"""The public `fit`."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Unpack

from numba_dnm._util.errors import InputWarning
from numba_dnm._util.types import ColumnLike, TableLike
from numba_dnm.inputs.problem import Data, one_pair
from numba_dnm.model import Model
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.options import SPECS, resolve
from numba_dnm.options.keywords import FitOptions
from numba_dnm.training.continuing import options_after
from numba_dnm.training.fit import fit_data
from numba_dnm.training.loop import Callback


def fit(
    X: TableLike,
    y: ColumnLike,
    *,
    sample_weight: ColumnLike | None = None,
    eval_set: tuple[TableLike, ColumnLike] | None = None,
    groups: ColumnLike | None = None,
    time: str | int | ColumnLike | None = None,
    callback: Callback | None = None,
    **options: Unpack[FitOptions],
) -> Model:
    """Train a dendritic neuron on a table.

    Parameters
    ----------
    X : array or frame of shape (n_rows, n_columns)
        Numbers, categories, truth values and dates, with or without missing values.
    y : array-like of shape (n_rows,)
        Class labels, or numbers for a regression.
    sample_weight : array-like of shape (n_rows,), optional
        Whole numbers act like repeated rows.
    eval_set : (X, y), optional
        Rows that are scored after each epoch, into `model.history`.
    groups : array-like of shape (n_rows,), optional
        Rows with the same entry stay together wherever the fit holds rows out.
    time : str, int or array-like of shape (n_rows,), optional
        The column of `X` that says when each row happened, or those times themselves. The fit then
        holds out later rows than it trains on, which suits a model that will predict the future.
    callback : callable, optional
        Called between stretches of training, with `fraction`, `epoch` and `loss` in a named tuple.
    **options
        None asks for the default, and `preset="paper"` gives the paper's neuron. `init=model`
        goes on from a model, with its features, classes and soma.

        The manual's page Options lists them.

    Returns
    -------
    Model

    Raises
    ------
    DivergenceError
        If training leaves the range of useful numbers.

    Warns
    -----
    UserWarning
        For each column that is left out, or in which spellings are merged.

    Examples
    --------
    >>> X, y = numba_dnm.datasets.load("vertebral")
    >>> numba_dnm.fit(X, y, random_state=0).predict_proba(X).shape
    (310, 2)
    """
    base = init if isinstance(init := options.get("init"), FittedNeuron) else None
    resolved = resolve(options) if base is None else options_after(base, options)
    like = (base.features, base.target) if base else None
    data = Data.read(
        X, y, resolved, groups=groups, sample_weight=sample_weight, time=time, like=like
    )
    held_out = None
    if eval_set is not None:
        eval_X, eval_y = one_pair(eval_set)
        held_out = eval_X, data.target.truth(eval_y)
    model = Model.of(fit_data(data, resolved, held_out, callback, base))
    if base is None:
        _warn_of_preprocessing(data.table.notes, model.left_out)
    return model


def _warn_of_preprocessing(notes: Sequence[str], left_out: Mapping[str, str]) -> None:
    for note in notes:
        warnings.warn(InputWarning(note), stacklevel=3)
    if left_out:
        reasons = ", ".join(f"{name!r} ({reason})" for name, reason in left_out.items())
        warnings.warn(InputWarning(f"columns left out of the model: {reasons}"), stacklevel=3)


if fit.__doc__:  # `help(fit)` lists the options themselves; python -OO drops the docstring
    _pointer = "The manual's page Options lists them."
    _indent = fit.__doc__.partition(_pointer)[0].rpartition("\n")[2]
    _lines = (f"- `{name}`: {spec.help}" for name, spec in SPECS.items())
    fit.__doc__ = fit.__doc__.replace(_pointer, f"\n{_indent}".join(_lines))
