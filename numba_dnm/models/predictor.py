"""What models and rules share: predicting from a user's columns, and saving."""

import abc
import copy
from dataclasses import replace
from typing import ClassVar, Literal, Self

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array, JsonDict, PathLike, TableLike
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.tables import Table
from numba_dnm.inputs.targets import Target
from numba_dnm.inputs.unknowns import warn_of_unknowns
from numba_dnm.models import model_file
from numba_dnm.options import check

type PrecisionName = Literal["auto", "float", "double", "int"]  # of an export


class Predictor(abc.ABC):
    """`device` and `n_jobs` mean the same in every method as in `fit`."""

    kind: ClassVar[str]  # its public name, which the file records
    features: Features
    target: Target

    @abc.abstractmethod
    def membranes(self, table: Table, device: str, n_jobs: int | None) -> Array:
        """float64 (n_rows, n_outputs) for `Target.outputs`, from a table of `Features.read`."""

    @abc.abstractmethod
    def contents(self) -> JsonDict:
        """What to save besides the feature step and the target: arrays and JSON values."""

    @classmethod
    @abc.abstractmethod
    def from_contents(cls, features: Features, target: Target, saved: JsonDict) -> Self:
        """The reverse of `contents`."""

    @property
    def features_in_use(self) -> Features:
        """The part of the feature step that results depend on. Other columns are not read."""
        return self.features

    @property
    def task(self) -> str:
        return self.target.task

    @property
    def classes(self) -> Array | None:
        """The labels, in the order of `predict_proba`'s columns; None for regression."""
        return self.target.classes

    classes_ = classes  # as scikit-learn spells it

    @property
    def positive(self) -> object:
        """The positive label of two; otherwise None."""
        classes = self.target.classes
        return classes[self.target.positive] if classes is not None and len(classes) == 2 else None

    @property
    def threshold(self) -> float:
        """The positive label is predicted where its probability is above this."""
        return self.target.threshold

    @property
    def feature_names(self) -> list[str]:
        return self.features.names

    @property
    def left_out(self) -> dict[str, str]:
        """The columns whose values are not used, with the reason."""
        return self.features.left_out

    def outputs(self, X: TableLike, *, device: str = "auto", n_jobs: int | None = None) -> Array:
        """The probabilities for classes, or the numbers for regression.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            An array or a list of rows; or a frame or a list of dicts, whose columns go by name.
        device : {"auto", "cpu", "cuda"}
        n_jobs : int, optional
            How many threads to use; by default all.

        Returns
        -------
        ndarray of shape (n_rows, n_classes) or (n_rows,)
        """
        return self._outputs(self._read(X), device, n_jobs)

    def _read(self, X: TableLike) -> Table:
        """Whoever passes a `Table` has read it already, and reports on it too."""
        table = self.features_in_use.read(X)
        if not isinstance(X, Table):
            warn_of_unknowns(self.features_in_use, table, stacklevel=3)
        return table

    def _outputs(self, table: Table, device: str, n_jobs: int | None) -> Array:
        return self.target.outputs(self.membranes(table, device, check("n_jobs", n_jobs)))

    def predict(self, X: TableLike, *, device: str = "auto", n_jobs: int | None = None) -> Array:
        """Each row's label, as it was given in training, or its number.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            An array or a list of rows; or a frame or a list of dicts, whose columns go by name.
        device : {"auto", "cpu", "cuda"}
        n_jobs : int, optional
            How many threads to use; by default all.

        Returns
        -------
        ndarray of shape (n_rows,)
            Of shape (n_rows, n_targets) for a target of several columns.

        Warns
        -----
        UserWarning
            If levels are unseen, or many values lie far beyond the training range.
        """
        truths = self.target.decide(self._outputs(self._read(X), device, n_jobs))
        return truths if self.target.classes is None else self.target.classes[truths]

    def predict_proba(
        self, X: TableLike, *, device: str = "auto", n_jobs: int | None = None
    ) -> Array:
        """Each class's probability. The threshold soma gives Eq. 4's uncalibrated score.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            An array or a list of rows; or a frame or a list of dicts, whose columns go by name.
        device : {"auto", "cpu", "cuda"}
        n_jobs : int, optional
            How many threads to use; by default all.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes`.
        """
        if self.target.classes is None:
            raise ValueError("a regression has no class probabilities: use predict")
        return self._outputs(self._read(X), device, n_jobs)

    def with_threshold(self, threshold: float) -> Self:
        """A copy with another cut-off between two classes.

        Parameters
        ----------
        threshold : float
            The positive label is predicted where its probability is above this.

        Returns
        -------
        Model or Rules
            With the same probabilities.
        """
        if self.target.n_classes != 2:
            raise InputError(Option("threshold"), " needs a model of two classes")
        changed = copy.copy(self)
        changed.target = replace(self.target, threshold=check("threshold", threshold) or 0.5)
        return changed

    def save(self, path: PathLike) -> None:
        """Write a file that `numba_dnm.load` opens.

        Parameters
        ----------
        path : str or path
            It is written whole or not at all.
        """
        model_file.write(path, self.features, self.target, {"kind": self.kind, **self.contents()})
