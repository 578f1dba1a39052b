"""The public `Model`, and `load`."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array, ColumnLike, PathLike, TableLike
from numba_dnm.exportable import Exportable
from numba_dnm.models import model_file
from numba_dnm.models.contributions import contributions
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.models.predictor import Predictor
from numba_dnm.options import Spec, check

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from numba_dnm.forecasting import Forecaster
    from numba_dnm.rules import Rules

_N_SHOWN = Spec("columns in a picture", int, interval="[1, 60]")

_COVERAGE = Spec("the share of targets inside an interval", float, interval="(0, 1)")
_BLOCK_CELLS = 1 << 20


class Model(FittedNeuron, Exportable):
    """A trained neuron, which predicts, saves itself, and turns into rules or an export.

    `numba_dnm.fit` and `numba_dnm.load` make one.

    Attributes
    ----------
    w, theta : ndarray of shape (n_dendrites, n_inputs)
        The synapses of Eq. 1, read-only, and made on demand. Assign `parameters` to change them.
    synapses : SparseParameters
        The same, with only the synapses that exist.
    soma_weights : ndarray of shape (n_outputs, n_dendrites)
    soma_bias : ndarray of shape (n_outputs,)
    classes : ndarray of shape (n_classes,) or None
    feature_names, input_names : list of str
        The user's columns, and the inputs that they become.
    feature_importances_ : ndarray of shape (n_columns,)
        Each column's share of the mean absolute `contributions` on the training rows.
    left_out : dict
        The columns that are not used, with the reason.
    options : Options
        As they were used.
    history : dict of ndarray of shape (n_epochs,)
    """

    @classmethod
    def of(cls, fitted: FittedNeuron) -> "Model":
        model = cls.__new__(cls)
        model.__setstate__(fitted.__getstate__())
        return model

    def decision_function(
        self, X: TableLike, *, device: str = "auto", n_jobs: int | None = None
    ) -> Array:
        """The soma's sum before its link.

        That is the positive label's log-odds for two classes, and each class's logit for more. For
        a regression it is in the target's units, or their logarithm under the Poisson loss.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        device : {"auto", "cpu", "cuda"}
        n_jobs : int, optional

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_outputs) for many classes or several targets
        """
        offset, unit = self.target.decision_units
        sums = offset + unit * self.membranes(self._read(X), device, check("n_jobs", n_jobs))
        return np.asarray(sums if self.target.n_outputs > 1 else sums[:, 0])

    def contributions(
        self, X: TableLike, *, reference: TableLike | None = None, n_jobs: int | None = None
    ) -> tuple[Array, Array | float]:
        """Each column's exact Shapley value: `values.sum(1) + base` is `decision_function(X)`.

        A row is compared with the training rows, whose columns are taken as independent.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        reference : table of shape (n_reference_rows, n_columns), optional
            Other rows to compare with. A single row gives the values against that very row.
        n_jobs : int, optional

        Returns
        -------
        values : ndarray of shape (n_rows, n_columns) or (n_rows, n_columns, n_outputs)
            By `feature_names`. The last axis is there for many classes or several targets.
        base : float or ndarray of shape (n_outputs,)
            The mean of `decision_function` over the reference.
        """
        others = None if reference is None else self._read(reference)
        values, base = contributions(self, self._read(X), others, check("n_jobs", n_jobs))
        return (values, base) if self.target.n_outputs > 1 else (values[..., 0], float(base[0]))

    def predict_interval(
        self, X: TableLike, coverage: float = 0.9, *, n_jobs: int | None = None
    ) -> Array:
        """For a regression, a range in which each row's target probably lies.

        It comes from the errors on the rows that the fit held out, and is wider for rows like
        those whose errors were larger. The coverage holds over all rows, not for each kind of row.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        coverage : float
            The share of new rows whose target should fall inside.
        n_jobs : int, optional
            How many threads to use; by default all.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The lower and the upper ends; (n_rows, n_targets, 2) for a target of several columns.
        """
        if self.classes is not None:
            raise ValueError("intervals are for a regression: classes have predict_proba")
        if self.spread is None:
            raise ValueError(
                "intervals need errors on held-out rows, which this model does not have: fit it "
                "again with the tabular preset, no given weights, and 8 rows or more, of "
                "more than one group"
            )
        if not _COVERAGE.allows(coverage):
            raise InputError(Option("coverage"), f" must be {_COVERAGE.values}, not {coverage!r}")
        table, n_jobs, parts = self._read(X), check("n_jobs", n_jobs), []
        step = max(1, _BLOCK_CELLS // self.features.n_inputs)
        for start in range(0, max(len(table), 1), step):
            block = table.take(slice(start, start + step))
            membranes = self.membranes(block, "cpu", n_jobs)
            inputs = self.spread.encode_inputs(self.features, block, self.synapses.w.dtype, n_jobs)
            margins = self.spread.margins(inputs, membranes, self.k, coverage, n_jobs)
            ends = map(self.target.in_users_terms, self.target.loss.link(membranes) + margins)
            parts.append(np.stack(list(ends), axis=-1))
        return np.concatenate(parts)

    def plot_effects(self, path: PathLike | None, X: TableLike, *, n_columns: int = 9) -> "Figure":
        """Draw what each important column does, in its own units, and the strongest pairs.

        Parameters
        ----------
        path : str or path, or None
            A .png, .pdf or .svg file to write.
        X : table of shape (n_rows, n_columns)
            The rows to show, of which at most 4,000 are drawn.
        n_columns : int
            How many columns to show at most.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from numba_dnm.explaining.pictures import effects_figure
        from numba_dnm.plots import style

        if not _N_SHOWN.allows(n_columns):
            raise InputError(Option("n_columns"), f" must be {_N_SHOWN.values}, not {n_columns!r}")
        figure = effects_figure(self, self._read(X), n_columns)
        if path is not None:
            style.save(figure, path)
        return figure

    def to_rules(
        self,
        X: TableLike,
        y: ColumnLike,
        max_conditions: int = 32,
        *,
        eval_set: tuple[TableLike, ColumnLike] | None = None,
        sample_weight: ColumnLike | None = None,
        random_state: int | Generator = 0,
    ) -> "Rules":
        """A short list of hard rules that stands in for this model.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            The model's training rows, on which the rules are refined.
        y : array of shape (n_rows,)
        max_conditions : int
            In all the rules together, from 1 to 256.
        eval_set : (X, y), optional
            Rows that neither has seen. They are only scored.
        sample_weight : array of shape (n_rows,), optional
            The model's `class_weight` applies too.
        random_state : int or Generator

        Returns
        -------
        Rules
        """
        from numba_dnm.rules import to_rules

        return to_rules(
            self,
            X,
            y,
            max_conditions,
            eval_set=eval_set,
            sample_weight=sample_weight,
            random_state=random_state,
        )


def load(path: PathLike) -> "Model | Rules | Forecaster":
    """Open a file that `save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Model, Rules or Forecaster
        Whichever was saved.

    Raises
    ------
    ValueError
        If the file is damaged, no model file, or from a newer release.
    """
    features, target, contents = model_file.read(path)
    kind: type[Model | Rules | Forecaster] = Model
    if contents.get("kind") == "Rules":
        from numba_dnm import rules  # only now, as a model has no need of it

        kind = rules.Rules
    elif contents.get("kind") == "Forecaster":
        from numba_dnm import forecasting

        kind = forecasting.Forecaster
    with model_file.report_damage(path):
        if contents["kind"] != kind.kind:
            raise ValueError(f"unknown kind {contents['kind']!r}")
        return kind.from_contents(features, target, contents)


def load_predictor(path: PathLike) -> "Model | Rules":
    """`load`, for the commands that take rows of a table."""
    loaded = load(path)
    if not isinstance(loaded, Predictor):
        raise ValueError(
            f"{path} is a forecaster, which takes series, not rows: in Python, use "
            "numba_dnm.load(path).forecast(history)"
        )
    return loaded
