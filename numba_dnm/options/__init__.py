"""Every training option, declared once. The flags, checks and reference page follow from it."""

import dataclasses
import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import JsonDict
from numba_dnm.initializers import INITIALIZERS
from numba_dnm.kernels.devices import DEVICES
from numba_dnm.losses import LOSS_NAMES
from numba_dnm.options.spec import Spec, option

TABLE_3 = {"n_dendrites": 8, "k": 5.0, "k_s": 2.0, "theta_s": 0.3, "epochs": 600}
_THRESHOLD_SOMA = ("k_s", "theta_s")
_LEAST_SINGLE_EPSILON = 1e-16  # float32 cannot hold the square of a gradient that small
_TABULAR_ONLY = ("effort", "max_synapses", "dendrite_noise", "monotone")  # with the weighted soma

# What a preset leaves out follows from the data: see `training/defaults.py`.
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        **{name: value for name, value in TABLE_3.items() if name not in _THRESHOLD_SOMA},
        "soma": "threshold",
        "loss": "squared",
        "init": "nonneg",
        "scaling": "minmax",
        "learning_rate": 0.03,
        "schedule": "constant",
        "beta_2": 0.999,
        "l1": 0.0,
        "noise": 0.0,
        "weight_decay": 0.0,
        "n_members": 1,
    },
    "tabular": {
        "soma": "weighted",
        "init": "open",
        "scaling": "robust",
        "k": 1.0,
        "learning_rate": 0.1,
        "schedule": "cosine",
        "beta_2": 0.99,
        "weight_decay": 0.005,
    },
}


@dataclass(frozen=True)
class Options:
    """Build one with `resolve`.

    An option that is still None then follows from the data. The annotations are the types that
    training sees once it has filled those in; `keywords.py` has the types that users may pass.
    """

    preset: str = option("a set of defaults for the rest", tuple(PRESETS), default="tabular")
    effort: str | None = option("how much time to spend on accuracy", ("fast", "normal", "best"))
    max_synapses: int | None = option("at most this many synapses vary", int, "[1, inf)")
    monotone: Any = option("columns with which predictions only rise (+1) or fall (-1)", None)
    task: str = option("what the target is", ("classification", "regression"))
    soma: str = option("Eqs. 3-4, or learned weights for each output", ("threshold", "weighted"))
    loss: str = option("squared is Eq. 5; log is for classes, the others for amounts", LOSS_NAMES)
    quantile: float | None = option("the share that the quantile loss aims below", float, "(0, 1)")
    init: Any = option("how w and theta start", tuple(INITIALIZERS), function=True)
    b: float = option("nonneg draws w from [0, b] and sets theta to b/4", float, "(0, inf)", 0.25)
    optimizer: Any = option("sgd is Eqs. 6-9", ("adam", "sgd"), default="adam", function=True)
    scaling: str = option("how numbers become inputs", ("minmax", "robust", "none"))
    revive: bool = option("reopen the dendrites when all are silent", bool, default=True)
    n_dendrites: int = option("dendrites in the neuron", int, "[1, 100000]")
    k: float = option("steepness of the synapses, Eq. 1", float, "(0, inf)")
    k_s: float = option("steepness of the threshold soma, Eq. 4", float, "(0, inf)")
    theta_s: float = option("threshold of the threshold soma, Eq. 4", float)
    epochs: int = option("passes over the training rows", int, "[0, 10000000]")
    batch_size: int = option("rows in a step", int, "[1, inf)")
    shuffle: bool = option("take the rows in a new order in each epoch", bool, default=True)
    learning_rate: float = option("the step size, eta in Eqs. 6-9", float, "(0, inf)")
    schedule: str = option("how the learning rate changes", ("constant", "cosine"))
    beta_2: float = option("decay of Adam's second moment", float, "(0, 1)")
    epsilon: float | None = option(
        "added to the root of Adam's second moment; by default 1e-8", float, "[1e-100, 1]"
    )
    l1: float = option("pull of w towards exactly zero, per unit of step size", float, "[0, inf)")
    noise: float = option("standard deviation of noise on training inputs", float, "[0, inf)")
    dendrite_noise: float | None = option(
        "standard deviation of noise on sparse dendrites' outputs, in training", float, "[0, inf)"
    )
    weight_decay: float = option("shrinkage of weights, per unit of step size", float, "[0, inf)")
    n_members: int = option("fits that are merged into the one neuron", int, "[1, 1000]")
    early_stopping: bool = option("keep the best epoch on held-out rows", bool, default=False)
    patience: int = option("epochs with no gain before stopping early", int, "[1, inf)", 20)
    validation_fraction: float = option(
        "share of the rows that early stopping holds out, without an eval_set",
        float,
        "(0, 1)",
        0.15,
    )
    positive: Any = option("the positive label of two; by default the last in sorted order", None)
    threshold: float | None = option("the cut-off for the positive label", float, "(0, 1)")
    class_weight: Any = option('"balanced", or in Python a dict from label to weight', None)
    categorical: Any = option("columns to read as categories, whatever they hold", None)
    dtype: str = option("precision of the kernels", ("float32", "float64"), default="float32")
    device: str = option("where the kernels run", DEVICES, default="auto")
    n_jobs: int | None = option("CPU threads; by default and with -1, all", int)
    random_state: int = option("the seed; by default a fresh one", int, "[0, inf)")

    def replace(self, **changes: Any) -> "Options":
        """A copy with some values changed, unchecked."""
        if not changes.keys() <= SPECS.keys():
            raise TypeError(f"there is no option among {list(changes.keys() - SPECS.keys())}")
        changed = object.__new__(Options)  # ten times as fast as setting the frozen fields
        vars(changed).update(vars(self), **changes)
        return changed

    def fill(self, **defaults: Any) -> "Options":
        """A copy in which `defaults` stand in for the options that are still None."""
        own = vars(self)
        return self.replace(
            **{name: value for name, value in defaults.items() if own[name] is None}
        )

    def described(self) -> JsonDict:
        """The options that are set, as plain JSON values; functions and arrays only by name."""
        return {name: _describe(value) for name, value in vars(self).items() if value is not None}


SPECS: dict[str, Spec] = {f.name: f.metadata["spec"] for f in dataclasses.fields(Options)}


def _describe(value: object) -> object:
    if isinstance(value, (str, int, float)):
        return value
    if isinstance(value, np.generic):
        return _describe(value.item())
    if isinstance(value, Mapping):
        return {str(key): _describe(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_describe(item) for item in value]
    if isinstance(value, tuple):
        return "given weights"
    if callable(value):
        named = value if hasattr(value, "__qualname__") else type(value)
        return f"{named.__module__}:{named.__qualname__}"
    return str(value)


def _directions(given: object) -> dict[object, int] | None:
    """From a dict, or from a command line's COLUMN=+1 and COLUMN=-1."""
    if isinstance(given, list) and all(isinstance(text, str) and "=" in text for text in given):
        signs = {"+1": 1, "1": 1, "-1": -1, "0": 0}
        given = {column: signs.get(sign) for column, sign in (t.rsplit("=", 1) for t in given)}
    if not isinstance(given, Mapping) or not all(sign in (-1, 0, 1) for sign in given.values()):
        forms = ' must give columns +1 or -1, as in {"income": -1}, or income=-1 on a command line'
        raise InputError(Option("monotone"), forms)
    return {column: int(sign) for column, sign in given.items() if sign} or None


def check(name: str, value: Any) -> Any:
    """One option's value in its standard form, or an error that says what it takes."""
    if name not in SPECS:
        close = (
            ["random_state"] if name == "seed" else difflib.get_close_matches(name, SPECS, 1, 0.65)
        )
        hint = f"did you mean {close[0]}?" if close else f"the options are {', '.join(SPECS)}"
        raise TypeError(f"there is no option {name!r}: {hint}")
    if value is None:
        return None
    if name == "init" and isinstance(value, tuple | list) and len(value) == 2:
        return tuple(value)
    if name == "monotone":
        return _directions(value)
    if name == "categorical":
        return [value] if np.isscalar(value) else list(value)
    if name == "dtype" and isinstance(value, type | np.dtype):
        value = np.dtype(value).name
    if name == "random_state" and isinstance(value, np.random.Generator | np.random.RandomState):
        value = int.from_bytes(value.bytes(4))
    spec = SPECS[name]
    if not spec.allows(value):
        raise InputError(Option(name), f" must be {spec.values}, not {value!r}")
    if name == "n_jobs" and value == 0:
        raise InputError(Option(name), " must not be 0: give a number of threads, or -1 for all")
    return value if spec.kind is None or callable(value) else spec.kind(value)


def resolve(given: Mapping[str, object]) -> Options:
    """Check the user's options and lay them over their preset. None asks for the default."""
    checked = {name: check(name, value) for name, value in given.items()}
    chosen = {name: value for name, value in checked.items() if value is not None}
    values = PRESETS[chosen.get("preset", Options.preset)] | chosen
    if isinstance(values["init"], tuple) and "n_dendrites" not in chosen:
        values["n_dendrites"] = len(np.atleast_2d(values["init"][0]))
    if callable(values.get("optimizer")):  # without gradients, a wide neuron is out of reach
        values.setdefault("n_dendrites", TABLE_3["n_dendrites"])
    if values.get("epsilon", 1) < _LEAST_SINGLE_EPSILON:
        values.setdefault("dtype", "float64")
    if "random_state" not in values:
        values["random_state"] = int(np.random.default_rng().integers(1 << 31))
    if values["soma"] == "threshold":
        values = {name: TABLE_3[name] for name in _THRESHOLD_SOMA} | values
    elif values.get("preset", Options.preset) == "tabular":
        values.setdefault("effort", "normal")
    options = Options(**values)
    _refuse_conflicts(options)
    return options


def _refuse_conflicts(options: Options) -> None:
    weighted = options.soma == "weighted"
    own_optimizer = callable(options.optimizer)
    paper = Option("preset", "paper")
    if (options.loss == "quantile") != (options.quantile is not None):
        pair = Option("loss", "quantile"), " and ", Option("quantile", ...)
        raise InputError(*pair, " go together: give both, such as with a quantile of 0.9")
    for name in () if weighted and options.preset == "tabular" else _TABULAR_ONLY:
        if getattr(options, name) is not None:
            home = Option("preset", "tabular"), " with ", Option("soma", "weighted")
            raise InputError(Option(name), " belongs to ", *home, ": use those, or leave it out")
    if weighted and (options.k_s is not None or options.theta_s is not None):
        raise InputError(
            Option("k_s"), " and ", Option("theta_s"), " belong to the threshold soma; the "
            "weighted soma learns its own. Leave them out, or use ", paper,
        )  # fmt: skip
    for name in ("early_stopping", "l1", "noise", "max_synapses") if own_optimizer else ():
        if getattr(options, name):
            raise InputError(Option(name), " acts in adam and sgd, not in your optimizer")
    if (options.epsilon or 1) < _LEAST_SINGLE_EPSILON and options.dtype == "float32":
        limit = f" below {_LEAST_SINGLE_EPSILON} needs ", Option("dtype", "float64")
        raise InputError(Option("epsilon"), *limit)
    if (options.n_members or 1) > 1:
        members = Option("n_members")
        is_plain = isinstance(options.init, tuple) or options.early_stopping or own_optimizer
        if is_plain or not weighted:
            needs = (
                Option("soma", "weighted"),
                ", and no given weights, optimizer function or early stopping",
            )
            raise InputError(members, " above 1 needs ", *needs)
        if options.n_members > (options.n_dendrites or math.inf):
            reason = ", but each member needs a dendrite"
            raise InputError(members, " is above ", Option("n_dendrites"), reason)
