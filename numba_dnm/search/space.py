"""Which options a search varies, and between which ends."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from numba_dnm._util.errors import InputError, Message, Option
from numba_dnm._util.extras import require
from numba_dnm.inputs.problem import READING_OPTIONS
from numba_dnm.options import SPECS, Options, check, resolve
from numba_dnm.training.defaults import EFFORTS, grows_sparse_members

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

MACHINE_OPTIONS = ("device", "n_jobs")  # they say where a fit runs, not what it is

_B_RANGE = (0.01, 10.0)
_RANGES: dict[str, dict[str, tuple[float, float]]] = {
    "paper": {"learning_rate": (0.01, 0.1)},
    "tabular": {
        "learning_rate": (0.02, 0.3),
        "l1": (0.003, 0.5),
        "noise": (0.0, 0.8),
        "weight_decay": (0.0001, 0.1),
        "n_dendrites": (16, 256),
    },
}
# For the tabular preset where it also grows sparse members, which a given n_dendrites would stop.
_SPARSE_RANGES: dict[str, tuple[float, float]] = {
    "learning_rate": (0.03, 0.2),
    "dendrite_noise": (0.0, 0.8),
    "weight_decay": (0.0002, 0.02),
    "l1": (0.003, 0.1),
}
_SEARCHABLE = [
    name
    for name, spec in SPECS.items()
    if spec.kind in (int, float)
    and name not in (*READING_OPTIONS, *MACHINE_OPTIONS, "random_state")
]


class Range(NamedTuple):
    """Both ends are included. They are ints for an option that takes whole numbers."""

    low: float
    high: float

    @property
    def log(self) -> bool:
        return bool(self.low > 0)

    def holds(self, value: float | None) -> bool:
        return value is not None and self.low <= value <= self.high

    def rounded(self, value: float) -> float:
        """To four digits, so that a printed value is the very one that was tried."""
        short = value if isinstance(value, int) else float(f"{value:.4g}")
        return short if self.holds(short) else value

    def distribution(self) -> "BaseDistribution":
        kinds = require("optuna.distributions", "tune")
        kind = kinds.IntDistribution if isinstance(self.low, int) else kinds.FloatDistribution
        return kind(self.low, self.high, log=self.log)


type Space = dict[str, Range]
type Ranges = Mapping[str, Sequence[float]]


def space_for(options: Options, fixed: Collection[str], ranges: Ranges | None = None) -> Space:
    """The preset's own options that are not `fixed`, with the user's `ranges` laid over them."""
    usual = {"b": _B_RANGE} if options.init == "nonneg" else {}
    is_sparse = _is_sparse(options) and "n_dendrites" not in (ranges or {})
    usual |= _SPARSE_RANGES if is_sparse else _RANGES[options.preset]
    if "n_dendrites" in usual:
        low, high = usual["n_dendrites"]
        usual["n_dendrites"] = max(low, options.n_members or 1), high
    closed = {*fixed, *_idle(options)}
    space = {name: Range(*ends) for name, ends in usual.items() if name not in closed}
    for name, ends in (ranges or {}).items():
        space[name] = _checked_range(name, ends, options, fixed)
    return {name: ends for name, ends in space.items() if ends.low < ends.high}


def _is_sparse(options: Options) -> bool:
    return bool(options.effort) and not options.early_stopping and grows_sparse_members(options)


def _idle(options: Options) -> dict[str, str]:
    """The options that can change nothing beside these, and why."""
    idle: dict[str, str] = {}
    if options.init != "nonneg":
        idle["b"] = Message("it belongs to ", Option("init", "nonneg"))
    if not _is_sparse(options):
        idle["dendrite_noise"] = "these options grow no sparse dendrites"
    elif not EFFORTS[options.effort or "normal"].strengths:
        idle["l1"] = "this effort trains no dense dendrites"
    if isinstance(options.init, tuple):
        idle["n_dendrites"] = "the given weights set it"
    if callable(options.optimizer):
        names = ("learning_rate", "l1", "noise", "weight_decay")
        idle |= dict.fromkeys(names, "it acts in adam and sgd, not in your optimizer")
    return idle


def _checked_range(name: str, ends: object, options: Options, fixed: Collection[str]) -> Range:
    if name not in _SEARCHABLE:
        raise ValueError(f"cannot search {name!r}: a range is for {', '.join(_SEARCHABLE)}")
    if name in fixed:
        raise InputError(Option(name), " has both a fixed value and a range: leave one out")
    if reason := _idle(options).get(name):
        raise InputError(f"cannot search {name}: ", reason)
    if not isinstance(ends, Collection) or len(ends) != 2 or any(end is None for end in ends):
        raise ValueError(f"the range of {name} must be a pair (low, high), not {ends!r}")
    low, high = (check(name, end) for end in ends)
    if not low < high:
        raise ValueError(f"the range of {name} must go from low to high, not from {low} to {high}")
    for end in (low, high):
        resolve(vars(options) | {name: end})  # refuses a conflict now, not in some later trial
    return Range(low, high)
