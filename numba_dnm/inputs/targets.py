"""What a model predicts: classes or a number, and how labels map to the kernels' targets."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from numba_dnm._util.errors import InputError, InputWarning, Option
from numba_dnm._util.types import Array, ColumnLike
from numba_dnm.inputs.labels import (
    as_columns,
    as_labels,
    as_numbers,
    as_weights,
    class_index,
    distinct_labels,
)
from numba_dnm.inputs.task import FEW_VALUES, MOST_CLASSES, guess_task
from numba_dnm.losses import CLASS_LOSS_NAMES, Bounded, Loss, loss_for
from numba_dnm.options import Options


@dataclass(frozen=True)
class Target:
    """A row's *truth* is its class's index in `classes`, or for regression its number."""

    classes: Array | None  # sorted, as the user gave them; None for regression
    positive: int = 1  # an index in `classes`, where there are two
    threshold: float = 0.5
    centre: float = 0.0  # a regression predicts centre + scale·link(membrane)
    scale: float = 1.0
    name: str | None = None
    loss_name: str | None = None  # None for the task's default
    # A target of several columns has (3, n_columns) here: each one's centre, scale and floor.
    columns: Array | None = None
    quantile: float | None = None  # that the quantile loss aims for
    never_negative: bool = False  # then no prediction is negative either

    @property
    def loss(self) -> Loss:
        return loss_for(self.n_classes, self.loss_name, self.quantile)

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def n_outputs(self) -> int:
        """Membranes in the soma: two classes need only one."""
        if self.columns is not None:
            return int(self.columns.shape[1])
        return self.n_classes if self.n_classes > 2 else 1

    def truth(self, y: ColumnLike, *, strict: bool = True) -> Array:
        """Labels as truths. Unless `strict`, a label that is not among the classes gives -1."""
        if self.columns is not None:
            return as_columns(y, self.n_outputs)
        labels = as_labels(y)
        if self.classes is None:
            return as_numbers(labels)
        distinct, codes = distinct_labels(labels)
        known = {label: index for index, label in enumerate(self.classes.tolist())}
        indices = np.array([known.get(label, -1) for label in distinct.tolist()], np.int64)
        if strict and (indices < 0).any():
            unknown = distinct.tolist()[indices.argmin()]
            raise ValueError(f"the label {unknown!r} is not among the classes of the training rows")
        return np.asarray(indices[codes])

    def fitted(self, truth: Array, weights: Array | None, options: Options) -> "Target":
        """A copy for training by the options' loss, with a centre and scale for these rows."""
        target = replace(self, loss_name=options.loss, quantile=options.quantile)
        if self.classes is not None:
            return target
        if options.soma == "threshold":  # its membrane lies between -θs and n_dendrites - θs
            ends = options.k_s * (np.array([0, options.n_dendrites or np.inf]) - options.theta_s)
            centre, scale = Bounded().scale_into(truth, ends)
            return replace(self, loss_name=Bounded.name, centre=centre, scale=scale)
        never_negative = (truth.min(axis=0) >= 0) & (options.preset != "paper")
        if self.columns is not None:
            pairs = [target.loss.standardise(column, weights) for column in truth.T]
            floors = np.where(never_negative, 0, -np.inf)
            return replace(target, columns=np.vstack([np.transpose(pairs), floors]))
        centre, scale = target.loss.standardise(truth, weights)
        return replace(target, centre=centre, scale=scale, never_negative=bool(never_negative))

    def allowing(self, truth: Array) -> "Target":
        """A copy with no floor at zero where more rows go below it."""
        if self.columns is None:
            return replace(self, never_negative=self.never_negative and bool(truth.min() >= 0))
        floors = np.where(truth.min(axis=0) < 0, -np.inf, self.columns[2])
        return replace(self, columns=np.vstack([self.columns[:2], floors]))

    def for_kernels(self, truth: Array) -> Array:
        """Truths as the loss takes them: standardised amounts, or codes with 1 for positive."""
        if self.classes is not None:
            return truth == self.positive if self.n_classes == 2 else truth
        centre, scale = (self.centre, self.scale) if self.columns is None else self.columns[:2]
        return np.asarray((truth - centre) / np.where(scale, scale, 1.0))

    def outputs(self, membranes: Array) -> Array:
        """float64 (n_rows, n_outputs) -> each class's probability, or a regression's numbers."""
        return self.in_users_terms(self.loss.predict(membranes))

    def in_users_terms(self, outputs: Array) -> Array:
        """The loss's outputs in the order of `classes`, or in the target's units."""
        if self.columns is not None:
            centres, scales, floors = self.columns
            return np.asarray(np.maximum(centres + scales * outputs, floors))
        if self.classes is None:
            amounts = self.centre + self.scale * outputs[:, 0]
            return np.asarray(np.maximum(amounts, 0) if self.never_negative else amounts)
        return outputs if self.positive else np.ascontiguousarray(outputs[:, ::-1])

    @property
    def decision_units(self) -> tuple[Array, Array]:
        """An offset and a factor for each membrane, which give log-odds or the user's amounts."""
        own = [[self.centre], [self.scale]] if self.columns is None else self.columns[:2]
        return self.loss.membrane_units(*np.asarray(own))

    def decide(self, outputs: Array) -> Array:
        """The truths that `outputs` predict."""
        if self.n_classes == 2:
            chosen = outputs[:, self.positive] > self.threshold
            return np.asarray(chosen if self.positive else ~chosen, np.int64)
        return outputs if self.classes is None else outputs.argmax(axis=1)

    def row_weights(
        self, truth: Array, sample_weight: ColumnLike | None, class_weight: object
    ) -> Array | None:
        """The product of both kinds of weight, or None where all rows count the same."""
        weights = None if sample_weight is None else as_weights(sample_weight, len(truth))
        if class_weight is None:
            return weights
        if self.classes is None:
            raise InputError(Option("class_weight"), " needs classes, but this is a regression")
        if isinstance(class_weight, Mapping):
            by_class = np.ones(self.n_classes)
            indices = [class_index(label, self.classes, "class_weight") for label in class_weight]
            by_class[indices] = as_weights(list(class_weight.values()), len(indices), zeros=True)
        elif isinstance(class_weight, str) and class_weight == "balanced":
            totals = np.bincount(truth, weights, self.n_classes)
            by_class = 1 / np.where(totals > 0, totals, 1)
        else:
            raise InputError(
                Option("class_weight"), f" must be 'balanced' or a dict, not {class_weight!r}"
            )
        return as_weights(by_class[truth] * (1 if weights is None else weights), len(truth))


def _has_categorical_dtype(y: ColumnLike) -> bool:
    """Whether `y` is a pandas, Polars or Arrow categorical, as a series or as a bare array."""
    dtype_name = str(getattr(y, "dtype", getattr(y, "type", ""))).lower()
    return dtype_name.startswith(("categor", "enum", "dictionary"))


def _task_of(y: ColumnLike, labels: Array, options: Options) -> str:
    """The task that the user gave or implied, or else a guess, with a warning on a toss-up."""
    if options.task:
        return options.task
    if _has_categorical_dtype(y) or options.class_weight is not None:
        return "classification"
    if options.loss and options.loss not in CLASS_LOSS_NAMES:
        return "regression"
    task, is_sure = guess_task(labels)
    if is_sure:
        return task
    if options.loss == "log":
        return "classification"
    chosen, other = "classes", "regression"
    if task == "regression":
        chosen, other = "amounts", "classification"
    warnings.warn(
        InputWarning(
            f"the target's whole numbers could be classes or amounts, and were taken as "
            f"{chosen}. Use ",
            Option("task", other),
            " if that is wrong, or ",
            Option("task", task),
            " to confirm it",
        ),
        stacklevel=5,
    )
    return task


def fit_target(y: ColumnLike, options: Options) -> tuple[Target, Array]:
    """The target that these labels and options call for, and each row's truth."""
    shape = np.asarray(y).shape if options.task == "regression" else ()
    n_columns = shape[1] if len(shape) == 2 else 1
    labels = as_columns(y, n_columns) if n_columns > 1 else as_labels(y)
    name = getattr(y, "name", None)
    name = name if isinstance(name, str) and name else None
    if not len(labels):
        raise ValueError("there are no rows to learn from")
    for_two_classes = options.positive is not None or options.threshold is not None
    if _task_of(y, labels, options) == "regression":
        amounts = labels if n_columns > 1 else as_numbers(labels)
        if for_two_classes:
            raise InputError(
                "the target holds amounts, so this is a regression, which takes no positive label "
                "or threshold. If the values are classes, use ",
                Option("task", "classification"),
            )
        is_bounded = n_columns == 1 and options.loss in (None, "squared", Bounded.name)
        if options.soma == "threshold" and not is_bounded:
            problem = "the threshold soma regresses on one column, by squared error: use "
            raise InputError(problem, Option("soma", "weighted"))
        loss_for(0, options.loss)
        columns = np.tile([[0.0], [1.0], [-np.inf]], n_columns) if n_columns > 1 else None
        return Target(None, name=name, columns=columns), amounts
    classes, truth = distinct_labels(labels)
    if len(classes) == 1:
        raise ValueError(
            f"the target has only one class, {classes.tolist()[0]!r}: learning needs two or more"
        )
    if not options.task and len(classes) > max(FEW_VALUES, len(labels) / 2):
        raise InputError(
            f"the target has {len(classes)} distinct labels in {len(labels)} rows, which looks "
            "like an id or an amount: use ",
            Option("task", "regression"),
            " for amounts, or ",
            Option("task", "classification"),
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"the target has {len(classes)} classes, above the limit of {MOST_CLASSES}. "
            "If its values are amounts, use ",
            Option("task", "regression"),
        )
    if len(classes) > 2 and options.soma == "threshold":
        raise InputError(
            f"the paper's threshold soma takes two classes, but the target has {len(classes)}: "
            "use ",
            Option("preset", "tabular"),
            " or ",
            Option("soma", "weighted"),
        )
    if len(classes) > 2 and for_two_classes:
        raise InputError(
            Option("positive"),
            " and ",
            Option("threshold"),
            f" need two classes, but there are {len(classes)}",
        )
    loss_for(len(classes), options.loss)
    positive = 1 if options.positive is None else class_index(options.positive, classes, "positive")
    return Target(classes, positive, options.threshold or 0.5, name=name), truth
