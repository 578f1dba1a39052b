"""What the kernels of every device work on: rows, and a fit's resumable state."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from numba_dnm._util.types import Array
from numba_dnm.kernels.equations import EPSILON, SIGMOID_SQUARED, is_softmax

# What `run_neurons` gives: the membranes, Eq. 4 of them, or the dendrites' outputs.
IDENTITY, SIGMOID, DENDRITES, LOG_DENDRITES = range(4)
# The rows of `FitState.planes`, each with one entry for every parameter.
VALUE, MEAN, SQUARE, RATE, L1, DECAY, GRADIENT = range(7)
# The columns of `FitState.history`.
LOSS, SCORE, EVAL_LOSS, EVAL_SCORE = range(4)

PADDING = 32  # w, θ and the soma each start on a multiple of this, so vector loops need no tail
_CACHE_LINE = 64


class Rows(NamedTuple):
    """The rows `index` of a table. Fits that share a table share its arrays."""

    inputs: Array  # (n, n_inputs), C order, in the fit's dtype like the next two
    target: Array  # (n,) of class codes or numbers, or (n, n_outputs) in C order
    weight: Array  # (n,): mean 1 over the rows in use
    index: Array  # type: ignore[assignment]  # int64

    @classmethod
    def whole(cls, inputs: Array, target: Array, weight: Array | None = None) -> "Rows":
        """Every row of a table."""
        dtype, n_rows = inputs.dtype, len(inputs)
        weight = np.ones(n_rows, dtype) if weight is None else np.ascontiguousarray(weight, dtype)
        return cls(inputs, np.ascontiguousarray(target, dtype), weight, np.arange(n_rows))


class Wiring(NamedTuple):
    """Which synapses a sparse neuron has: see `sparse.SparseParameters`."""

    starts: Array
    columns: Array

    @property
    def dendrites(self) -> Array:
        """Each synapse's dendrite."""
        return np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))

    def checked(self, n_dendrites: int, n_inputs: int) -> "Wiring":
        """As contiguous int64. The kernels check no bounds, so this does."""
        starts, columns = (np.ascontiguousarray(part, np.int64) for part in self)
        ends_fit = len(starts) == n_dendrites + 1 and (starts[0], starts[-1]) == (0, len(columns))
        if not ends_fit or (starts[1:] < starts[:-1]).any():
            raise ValueError("starts must rise from 0 to the number of synapses")
        if len(columns) and not 0 <= columns.min() <= columns.max() < n_inputs:
            raise ValueError("a synapse has no input")
        return Wiring(starts, columns)


class Settings(NamedTuple):
    """A fit's options as the kernels take them. The sizes are fixed; the rest may change."""

    n_dendrites: int
    n_outputs: int
    batch_size: int  # at most the number of rows
    epochs: int
    loss: int = SIGMOID_SQUARED  # one of the codes in `equations.py`
    adam: bool = True  # else Eqs. 6-9
    cosine: bool = False
    shuffle: bool = False
    seed: int = 0  # below 2^31
    adam_start: int = 0  # the step at which Adam's moments were last cleared
    k: float = 1.0
    k_s: float = 1.0
    learning_rate: float = 0.0
    beta_2: float = 0.999
    epsilon: float = EPSILON
    noise: float = 0.0
    cutoff: float = 0.5  # where two classes part, for the accuracy; or the loss's quantile
    n_steps: int = 0  # if not 0, this overrules `epochs`, and may end within one
    drop_last: bool = False  # an epoch leaves out the rows that fill no whole batch
    warmup: int = 0  # steps over which the learning rate rises
    # The rest are for sparse fits only.
    by_threshold: bool = False  # synapses step by `move_threshold`, and take no L1
    dendrite_noise: float = 0.0  # see `jitter`
    l2: float = 0.0  # times a soma weight, this is added to its gradient


SETTINGS_FIELDS = [
    (name, np.float64 if kind is float else np.int64)
    for name, kind in Settings.__annotations__.items()
]


SIZE_FIELDS = (
    *("n_inputs", "n_targets", "n_synapses", "is_sparse"),
    *("n_batches", "n_passes", "last_step", "theta_start", "n_parameters"),
)


def as_records(fields: Sequence[Mapping[str, Any]], dtype: np.dtype[Any]) -> Array:
    """A structured array, with each record filled by name."""
    return np.array(list(map(operator.itemgetter(*dtype.names or ()), fields)), dtype)


def padded(size: int) -> int:
    """`size` rounded up to whole vectors."""
    return -(-size // PADDING) * PADDING


def aligned_empty(size: int, dtype: DTypeLike) -> Array:
    """An array that starts on a cache line, so that no vector straddles two."""
    n_bytes = size * np.dtype(dtype).itemsize
    raw = np.empty(n_bytes + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + n_bytes].view(dtype)


class Parameters(NamedTuple):
    """One value for each parameter of a neuron. The paper's soma has weights 1 and bias -θs."""

    w: Array  # (n_dendrites, n_inputs)
    theta: Array  # (n_dendrites, n_inputs)
    soma_weights: Array  # (n_outputs, n_dendrites)
    soma_bias: Array  # (n_outputs,)

    def copy(self) -> "Parameters":
        return Parameters(*(part.copy() for part in self))

    def assign(self, values: Sequence[Any]) -> None:
        """Overwrite the four arrays in place."""
        for part, value in zip(self, values, strict=True):
            part[...] = value


class Away(NamedTuple):
    """A device has newer planes than a `FitState`."""

    host_step: int  # of the planes that the host has
    fetch: Callable[[], None]


class FitState:
    """All that a fit needs to go on from where it stopped.

    Each step moves a parameter by its RATE times the learning rate, so a RATE of 0 freezes it, and
    then shrinks it by its L1 and DECAY. GRADIENT holds the last step's. A row of `history` has the
    epoch's weighted mean loss and accuracy, over the batches as they were trained on, then the
    same for `eval_rows` at the epoch's end; over several targets, losses add up and accuracies are
    averaged. `activity` has each dendrite's mean output in the last finished epoch.

    Without `wiring`, every dendrite has a synapse on every input. With it, w and θ are flat.
    """

    def __init__(
        self,
        rows: Rows,
        settings: Settings,
        eval_rows: Rows | None = None,
        wiring: Wiring | None = None,
    ) -> None:
        self.rows, self.eval_rows, self.settings = rows, eval_rows, settings
        self.n_inputs: int = rows.inputs.shape[1]
        # In a sparse fit, a softmax also takes each class's probability.
        has_codes = is_softmax(settings.loss) and (rows.target.ndim == 1 or wiring is None)
        self.n_targets = 1 if has_codes else settings.n_outputs  # for each row
        for each in filter(None, (rows, eval_rows)):
            if each.target.size != len(each.inputs) * self.n_targets:
                raise ValueError(f"the loss needs {self.n_targets} targets for each row")
        self.wiring = wiring and wiring.checked(settings.n_dendrites, self.n_inputs)
        self.is_sparse = wiring is not None
        if not wiring and (settings.by_threshold or settings.dendrite_noise or settings.l2):
            raise ValueError("by_threshold, dendrite_noise and l2 need a sparse fit")
        self.n_synapses = len(wiring.columns) if wiring else settings.n_dendrites * self.n_inputs
        n_whole, rest = divmod(len(rows.index), settings.batch_size)
        self.n_batches = n_whole + (rest > 0 and not settings.drop_last)
        self.step, self.last_step = 0, settings.n_steps or settings.epochs * self.n_batches
        self.theta_start = padded(self.n_synapses)
        self.n_parameters = 2 * self.theta_start + padded(
            settings.n_outputs * (settings.n_dendrites + 1)
        )
        planes = aligned_empty((GRADIENT + 1) * self.n_parameters, rows.inputs.dtype)
        planes.fill(0)
        self.planes = planes.reshape(GRADIENT + 1, -1)
        self.history = np.zeros((self.last_step // self.n_batches, EVAL_SCORE + 1))
        self.activity = np.zeros(settings.n_dendrites)
        self.away: Away | None = None

    def fetch_planes(self) -> None:
        """Needed only after a lazy `Batch.advance`."""
        if self.away is not None:
            self.away.fetch()

    def view(self, plane: int) -> Parameters:
        """One plane as writable arrays in the neuron's shapes."""
        n_dendrites, n_outputs = self.settings.n_dendrites, self.settings.n_outputs
        flat, n_synapses = self.planes[plane], self.n_synapses
        shape = (n_synapses,) if self.is_sparse else (n_dendrites, -1)
        bias_start = 2 * self.theta_start + n_outputs * n_dendrites
        return Parameters(
            flat[:n_synapses].reshape(shape),
            flat[self.theta_start : self.theta_start + n_synapses].reshape(shape),
            flat[2 * self.theta_start : bias_start].reshape(n_outputs, -1),
            flat[bias_start : bias_start + n_outputs],
        )

    def fields(self) -> dict[str, Any]:
        """The settings and sizes that every device's record of a fit has."""
        return self.settings._asdict() | {name: getattr(self, name) for name in SIZE_FIELDS}

    @property
    def n_passes(self) -> int:
        """In an epoch: one for each batch, and one for the evaluation rows if there are any."""
        return self.n_batches + (self.eval_rows is not None)

    @property
    def epoch(self) -> int:
        """How many epochs are finished."""
        return self.step // self.n_batches

    @property
    def step_work(self) -> float:
        """Synapse steps in an average step. In a sparse neuron the soma's part counts too."""
        soma_work = self.settings.n_dendrites * (2 + self.settings.n_outputs) // 4
        return (
            len(self.rows.index) / self.n_batches * (self.n_synapses + soma_work * self.is_sparse)
        )


def passes_after(step_counts: Sequence[int], records: Array) -> Array:
    """For a device's records of fits: the passes that so many steps take, evaluation included."""
    epochs, batches = np.divmod(step_counts, records["n_batches"])
    return np.asarray(epochs * records["n_passes"] + batches)


def steps_after(pass_counts: Array, records: Array) -> list[int]:
    """The reverse of `passes_after`."""
    epochs, batches = np.divmod(pass_counts, records["n_passes"])
    return list((epochs * records["n_batches"] + batches).tolist())


class Batch(Protocol):
    """The one training primitive: fits of one dtype, of any sizes, held by a device."""

    @property
    def device(self) -> str:
        """Where the fits now train: "cpu" or "cuda"."""

    def advance(self, stops: Sequence[int], tick: Callable[[], None], lazy: bool = False) -> None:
        """Bring each fit to its step in `stops`.

        `tick` is called several times a second, with each fit's `step` up to date. Between calls
        to `advance` the caller may read any state and change `planes` and `settings`. If `lazy`,
        it must call `fetch_planes` first, and a finished fit is only sure to have its VALUE plane.
        """
