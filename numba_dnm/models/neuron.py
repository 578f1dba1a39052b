"""A trained neuron."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from numba_dnm._util.types import Array, JsonDict, TableLike
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.tables import Table
from numba_dnm.inputs.targets import Target
from numba_dnm.kernels import devices, state
from numba_dnm.kernels.neurons import Neurons
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Parameters, Wiring
from numba_dnm.models import model_file
from numba_dnm.models.intervals import Spread
from numba_dnm.models.predictor import Predictor
from numba_dnm.options import Options

SILENCE = 1e-3  # a dendrite whose mean output is below this is silent
_CACHED = ("_dense", "neuron", "narrowed", "features_in_use")


def _read_only[Arrays: (Parameters, SparseParameters)](arrays: Arrays) -> Arrays:
    for array in arrays:
        array.setflags(write=False)
    return arrays


def _without_repeats(
    synapses: SparseParameters, n_inputs: int
) -> tuple[SparseParameters, list[int]]:
    """A dendrite's further synapses on an input move to copies of it; and the inputs copied."""
    cells = synapses.wiring.dendrites * n_inputs + synapses.columns
    if (np.diff(cells) > 0).all():
        return synapses, []
    order, ranks = np.argsort(cells, kind="stable"), np.empty_like(cells)
    ranks[order] = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
    columns = ranks * n_inputs + synapses.columns
    copies = np.unique(columns[ranks > 0])
    columns[ranks > 0] = n_inputs + np.searchsorted(copies, columns[ranks > 0])
    return synapses._replace(columns=columns), (copies % n_inputs).tolist()


class _DenseView:
    """`parameters`: takes dense or sparse ones, keeps them as `synapses`, and gives dense ones."""

    def __get__(self, model: "FittedNeuron | None", owner: type) -> "Parameters | _DenseView":
        return self if model is None else model._dense

    def __set__(self, model: "FittedNeuron", value: Parameters | SparseParameters) -> None:
        model.__dict__["_given"] = value
        if "repeated_inputs" in vars(model):  # and otherwise once the fields are all there
            model.__post_init__()


class _SummaryField:
    """A field that `FittedNeuron.defer_summary` computes on first use."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, model: "FittedNeuron | None", owner: type) -> object:
        if model is None:
            return self
        model._resolve_summary()
        return vars(model).get(self._name)

    def __set__(self, model: "FittedNeuron", value: object) -> None:
        model._resolve_summary()
        vars(model)[self._name] = value


@dataclass(eq=False, repr=False)
class FittedNeuron(Predictor):
    """Eqs. 1-2 on `transform(X)`, then the soma: k_s·(soma_weights @ d + soma_bias).

    That sum goes through a sigmoid for two classes and a softmax for more. The threshold soma has
    weights of 1 and a bias of -theta_s; the weighted soma has k_s = 1.
    """

    kind = "Model"

    features: Features
    target: Target
    parameters: Parameters | SparseParameters  # either may be given, and it reads as dense
    options: Options  # as used, with functions and given weights only by name
    # By epoch: loss and score, and with an eval_set, eval_loss and eval_score.
    history: dict[str, Array]
    revived_at: list[int]  # the epochs before which reviving acted
    activity: Array  # each dendrite's mean output on the training rows
    feature_importances_: Array  # for each of the user's columns; they sum to 1, or all are 0
    n_evaluations: int = 0  # candidates that an optimizer function scored
    # The inputs on which a dendrite has a second synapse. The dense view has them again at its end.
    repeated_inputs: Sequence[int] = ()
    reference: Array | None = None  # what `contributions` compares a row with
    spread: Spread | None = None  # of a regression's errors, if the fit held rows out

    if TYPE_CHECKING:
        synapses: SparseParameters = field(init=False)

    def __post_init__(self) -> None:
        given, n_inputs = self.__dict__.pop("_given"), self.features.n_inputs
        if not isinstance(given, SparseParameters):
            given = SparseParameters.from_dense(Parameters(*map(np.asarray, given)))
            given = given._replace(columns=self._dense_inputs[given.columns])
        self.synapses, self.repeated_inputs = given, _without_repeats(given, n_inputs)[1]

    @property
    def _dense_inputs(self) -> Array:
        return np.array([*range(self.features.n_inputs), *self.repeated_inputs])

    def __setattr__(self, name: str, value: object) -> None:
        """Prediction keeps a packed copy of the synapses, so they change only as a whole."""
        if isinstance(value, SparseParameters) and name == "synapses":
            value = _read_only(value.copy())
            self.reference = self.spread = None
        super().__setattr__(name, value)
        for cached in self.__dict__.keys() & _CACHED:
            del self.__dict__[cached]

    def defer_summary(self, summarize: Callable[["FittedNeuron"], tuple[Array, Array]]) -> None:
        """Set `reference` and `feature_importances_` from `summarize(self)` when one is needed."""
        vars(self)["_summarize"] = summarize

    def _resolve_summary(self) -> None:
        if summarize := vars(self).get("_summarize"):
            reference, importances = summarize(self)
            vars(self).update(reference=reference, feature_importances_=importances)
            vars(self).pop("_summarize", None)

    def __getstate__(self) -> dict[str, object]:
        self._resolve_summary()  # a deferred summary refers to the training rows
        return {name: value for name, value in vars(self).items() if name not in _CACHED}

    def __setstate__(self, fields: Mapping[str, object]) -> None:
        self.synapses = cast(SparseParameters, fields["synapses"])
        vars(self).update(fields, synapses=self.synapses)

    @functools.cached_property
    def _dense(self) -> Parameters:
        spread = _without_repeats(self.synapses, self.features.n_inputs)[0]
        return _read_only(spread.dense(len(self._dense_inputs), self.k))

    @property
    def w(self) -> Array:
        """(n_dendrites, n_inputs)"""
        return self._dense.w

    @property
    def theta(self) -> Array:
        """(n_dendrites, n_inputs)"""
        return self._dense.theta

    @property
    def soma_weights(self) -> Array:
        """(n_outputs, n_dendrites)"""
        return self.synapses.soma_weights

    @property
    def soma_bias(self) -> Array:
        """(n_outputs,)"""
        return self.synapses.soma_bias

    @property
    def k(self) -> float:
        return self.options.k

    @property
    def k_s(self) -> float:
        return self.options.k_s or 1.0

    @property
    def input_names(self) -> list[str]:
        """A name for each column of `w` and of `transform`'s result."""
        names = self.features.input_names
        return names + [f"{names[input]} (again)" for input in self.repeated_inputs]

    @property
    def revived(self) -> bool:
        return bool(self.revived_at)

    @property
    def silent(self) -> bool:
        """Whether every dendrite is too faint to matter, so that all rows get the same answer."""
        return bool(self.activity.max() < SILENCE)

    def __repr__(self) -> str:
        n_dendrites, n_inputs = self.soma_weights.shape[1], self.features.n_inputs
        n_varying = np.count_nonzero(self.synapses.w)
        return (
            f"<Model: {self.task}, {self.options.soma} soma, {n_dendrites} dendrites, {n_inputs} "
            f"inputs, {n_varying} varying synapses{', revived' * self.revived}>"
        )

    def transform(self, X: TableLike) -> Array:
        """The inputs that the synapses see.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows, n_inputs)
            Its columns are named by `input_names`.
        """
        inputs = self.features.transform(X, self.synapses.w.dtype)
        return inputs.take(self._dense_inputs, axis=1) if self.repeated_inputs else inputs

    @functools.cached_property
    def neuron(self) -> Neurons:
        """The neuron with its constant synapses folded in."""
        return self.synapses.pack(self.k, self.k_s, self.synapses.w.dtype)

    @functools.cached_property
    def narrowed(self) -> tuple[Features, Neurons]:
        """The feature step and the neuron without the inputs that no synapse reads."""
        is_used = np.bincount(self.neuron.columns, minlength=self.features.n_inputs) > 0
        if is_used.all() or not is_used.any():
            return self.features, self.neuron
        columns = (is_used.cumsum() - 1)[self.neuron.columns]
        return self.features.take(is_used), replace(self.neuron, columns=columns)

    @functools.cached_property
    def features_in_use(self) -> Features:
        """The columns that a synapse reads, for a prediction or for its interval."""
        features, inputs = self.features, self.neuron.columns
        if self.narrowed[0] is features:
            return features
        if self.spread is not None:
            inputs = np.append(inputs, self.spread.log_scale.columns)
        columns = features.input_columns[inputs[inputs < features.n_inputs]]
        is_used = np.isin(features.input_columns, columns)
        return features.take(is_used) if is_used.any() and not is_used.all() else features

    def with_threshold(self, threshold: float) -> Self:
        changed = super().with_threshold(threshold)
        changed.options = self.options.replace(threshold=changed.threshold)
        return changed

    def membranes(self, table: Table, device: str, n_jobs: int | None) -> Array:
        features, neuron = self.narrowed
        n_inputs = features.n_inputs
        kernels = devices.backend(devices.choose_device(device, len(table) * len(neuron.columns)))
        membranes = np.empty((len(table), len(neuron.soma_bias)))
        for rows, block in table.blocks(n_inputs, features.needed):
            inputs = np.empty((len(block), n_inputs), neuron.slopes.dtype)
            features.encode_block(block, inputs, n_jobs)
            membranes[rows] = kernels.run_neurons(neuron, inputs, state.IDENTITY, n_jobs)[0]
        return membranes if neuron.k_s == 1 else membranes * neuron.k_s

    def contents(self) -> JsonDict:
        starts, columns, w, theta, *_ = self.synapses
        inputs = columns.astype(np.min_scalar_type(self.features.n_inputs))
        return {
            "synapses": {"first": starts, "input": inputs, "w": w, "theta": theta},
            "soma": {"weights": self.soma_weights, "bias": self.soma_bias},
            "settings": self.options.described(),
            "errors": self.spread and self.spread.contents(),
            "training": {
                "by_epoch": self.history,
                "revivals": self.revived_at,
                "dendrite_means": self.activity,
                "column_importances": self.feature_importances_,
                "candidates_scored": self.n_evaluations,
                "factor_means": self.reference,
            },
        }

    @classmethod
    def from_contents(cls, features: Features, target: Target, saved: JsonDict) -> Self:
        options, synapses, soma = Options(**saved["settings"]), saved["synapses"], saved["soma"]
        arrays = synapses["w"], synapses["theta"], soma["weights"], soma["bias"]
        n_dendrites, n_outputs = len(synapses["first"]) - 1, target.n_outputs
        wiring = Wiring(synapses["first"], synapses["input"]).checked(
            n_dendrites, features.n_inputs
        )
        listed = wiring.columns.shape
        shapes = (listed, listed, (n_outputs, n_dendrites), (n_outputs,))
        model_file.expect_shapes(*zip(arrays, shapes, strict=True))
        parameters = SparseParameters(*wiring, *(array.astype(options.dtype) for array in arrays))
        keys = "by_epoch", "revivals", "dendrite_means", "column_importances", "candidates_scored"
        model = cls(
            features, target, parameters, options, *(saved["training"][key] for key in keys)
        )
        model.reference = saved["training"].get("factor_means")
        if errors := saved.get("errors"):
            model.spread = Spread.from_contents(errors, features.n_inputs, n_outputs)
        return model


# Only now, or the dataclass would take them for defaults.
FittedNeuron.parameters = _DenseView()  # type: ignore[assignment]
for _name in ("reference", "feature_importances_"):
    setattr(FittedNeuron, _name, _SummaryField(_name))
