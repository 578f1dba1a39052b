"""scikit-learn estimators round `fit`."""

import inspect
import warnings
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, ClassVar, Literal, Self, Unpack

import numpy as np

from numba_dnm._util.extras import require
from numba_dnm._util.types import Array, ColumnLike, TableLike
from numba_dnm.fitting import fit
from numba_dnm.inputs import tables
from numba_dnm.model import Model
from numba_dnm.options import SPECS, check
from numba_dnm.options.keywords import ClassifierOptions, CommonOptions
from numba_dnm.training.loop import Callback

if not TYPE_CHECKING:
    require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d


def _signature(names: Collection[str]) -> inspect.Signature:
    """A keyword for each option, since scikit-learn reads an estimator's parameters off it."""
    keywords = [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in names]
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return inspect.Signature([first, *keywords])


def _has_feature_names(frame: tables.NamedColumns | None) -> bool:
    """As in scikit-learn, column labels are feature names only if all of them are strings."""
    return frame is not None and all(isinstance(label, str) for label in frame.labels)


class _DNM(BaseEstimator):
    _task: ClassVar[Literal["classification", "regression"]]
    device: str | None
    n_jobs: int | None
    model_: Model
    # With metadata routing, `groups` is for the splitter unless `set_fit_request` asks for it.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": False}

    def _keep(self, options: CommonOptions, names: Collection[str]) -> None:
        for name in options.keys() - set(names):
            if name not in SPECS:
                check(name, None)
            raise TypeError(f"{type(self).__name__} takes no option {name!r}")
        for name in names:
            setattr(self, name, options.get(name))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(
        self,
        X: TableLike,
        y: ColumnLike,
        sample_weight: ColumnLike | None = None,
        *,
        eval_set: tuple[TableLike, ColumnLike] | None = None,
        groups: ColumnLike | None = None,
        time: str | int | ColumnLike | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Train the neuron, and keep it as `model_`.

        Parameters
        ----------
        X : array or frame of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
        sample_weight, groups : array-like of shape (n_rows,), optional
        eval_set : (X, y), optional
        time : str, int or array-like of shape (n_rows,), optional
        callback : callable, optional
            All are as in `numba_dnm.fit`.

        Returns
        -------
        self
        """
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        frame = tables.as_frame(X)
        has_feature_names = _has_feature_names(frame)
        if frame is None:
            X = check_array(self._as_array(X), dtype=None, ensure_all_finite=False, estimator=self)
        if np.asarray(y).ndim != 1:
            y = column_or_1d(y, warn=True)
        if self._task == "classification" and np.asarray(y).dtype.kind == "f":
            check_classification_targets(y)
        options = self.get_params(False) | {"task": self._task}
        self.model_ = fit(
            X,
            y,
            sample_weight=sample_weight,
            eval_set=eval_set,
            groups=groups,
            time=time,
            callback=callback,
            **options,
        )
        self.n_features_in_ = len(self.model_.feature_names)
        self.__dict__.pop("feature_names_in_", None)
        if has_feature_names:
            self.feature_names_in_ = np.array(self.model_.feature_names, object)
        return self

    @staticmethod
    def _as_array(X: TableLike) -> TableLike:
        return tables.as_matrix(X) if isinstance(X, list | np.ma.MaskedArray) else X

    @property
    def _fitted(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        return self.model_

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the model's effect, of shape (n_columns,)."""
        return self._fitted.feature_importances_

    def _apply(self, method: Callable[..., Array], X: TableLike) -> Array:
        is_matrix = isinstance(X, np.ndarray) and X.ndim == 2
        if is_matrix and X.shape[1] != self.n_features_in_:  # in the words scikit-learn expects
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        frame, name = tables.as_frame(X), type(self).__name__
        if "feature_names_in_" in vars(self) and frame is None:
            text = f"X does not have valid feature names, but {name} was fitted with feature names"
            warnings.warn(text, UserWarning, stacklevel=3)
        return method(frame or X, device=self.device or "auto", n_jobs=self.n_jobs)

    def predict(self, X: TableLike) -> Array:
        """Predict each row's label, or its number.

        Parameters
        ----------
        X : array or frame of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._apply(self._fitted.predict, X)


class DNMClassifier(ClassifierMixin, _DNM):
    """A dendritic neuron for classes.

    Parameters
    ----------
    **options
        Those of `numba_dnm.fit`, except `task`. None asks for the default.

    Attributes
    ----------
    model_ : Model
    classes_ : ndarray of shape (n_classes,)
    feature_importances_ : ndarray of shape (n_columns,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_columns,)
        Only if all the column labels of `X` were strings.
    """

    _task = "classification"

    def __init__(self, **options: Unpack[ClassifierOptions]) -> None:
        self._keep(options, ClassifierOptions.__annotations__)

    __init__.__signature__ = _signature(ClassifierOptions.__annotations__)  # type: ignore[attr-defined]

    @property
    def classes_(self) -> Array:
        """The labels, in the order of `predict_proba`'s columns."""
        return np.asarray(self._fitted.classes)

    def predict_proba(self, X: TableLike) -> Array:
        """Predict each class's probability.

        Parameters
        ----------
        X : array or frame of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return self._apply(self._fitted.predict_proba, X)

    def decision_function(self, X: TableLike) -> Array:
        """The soma's sum before its link.

        Parameters
        ----------
        X : array or frame of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            Of two classes, the log-odds of `classes_[1]`, whichever is `positive`.
        """
        sums = self._apply(self._fitted.decision_function, X)
        return sums if self._fitted.target.positive else -sums


class DNMRegressor(RegressorMixin, _DNM):
    """A dendritic neuron for numbers.

    Parameters
    ----------
    **options
        Those of `numba_dnm.fit`, except `task` and those for classes. None asks for the default.

    Attributes
    ----------
    model_ : Model
    feature_importances_ : ndarray of shape (n_columns,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_columns,)
        Only if all the column labels of `X` were strings.
    """

    _task = "regression"

    def __init__(self, **options: Unpack[CommonOptions]) -> None:
        self._keep(options, CommonOptions.__annotations__)

    __init__.__signature__ = _signature(CommonOptions.__annotations__)  # type: ignore[attr-defined]
