"""Keeping the fits' states on the host and on the card in step, with as few bytes as will do."""

import functools
from collections.abc import Sequence

import numpy as np

from numba_dnm._util.types import Array
from numba_dnm.kernels.cuda.layout import N_EXTRAS, N_MEANS
from numba_dnm.kernels.cuda.memory import Arena
from numba_dnm.kernels.cuda.transfers import Transfers
from numba_dnm.kernels.state import GRADIENT, Away, FitState

# Where a fit's state starts on the card:
# planes    as on the host
# running   (tallies, 2): the epoch's sums so far, and their rounding errors
# activity  (dendrites + 1,): the last epoch's tallies of the dendrites, and of the rows' weights
# history   (epochs, sets of rows, N_MEANS): in training, then in evaluation
REGIONS = ("planes", "running", "activity", "history")


def _epoch_size(fit: FitState) -> int:
    return N_MEANS * (1 if fit.eval_rows is None else 2)


def _sizes(fit: FitState) -> tuple[int, int, int, int]:
    n_dendrites, n_means = len(fit.activity), len(fit.history) * _epoch_size(fit)
    return fit.planes.size, 2 * (n_dendrites + N_EXTRAS), n_dendrites + 1, n_means


class Mirror:
    """Reserves the fits' `REGIONS`, whose starts are then in `offsets`."""

    def __init__(self, fits: Sequence[FitState], numbers: Arena, indices: Arena) -> None:
        self._fits, self._is_new = fits, True
        self._sizes = [_sizes(fit) for fit in fits]
        self.offsets = [
            dict(zip(REGIONS, map(numbers.reserve, sizes), strict=True)) for sizes in self._sizes
        ]
        size, n_pieces = sum(map(sum, self._sizes)), len(fits) * (GRADIENT + 2)
        self._transfers = Transfers(numbers, indices, size, n_pieces)

    def send(self, numbers: Sequence[int]) -> None:
        """Hand the planes that the host has, and may have changed, over to the card."""
        starts, pieces = [], []
        if self._is_new:
            self._is_new = False
            starts = [offsets["running"] for offsets in self.offsets]
            pieces = [np.zeros(sizes[1], self._fits[0].planes.dtype) for sizes in self._sizes]
        for number in numbers:
            fit, start = self._fits[number], self.offsets[number]["planes"]
            if fit.away is None:
                fit.away = Away(fit.step, functools.partial(self.fetch_planes, [number]))
                starts += range(start, start + fit.planes.size, fit.n_parameters)
                pieces += list(fit.planes)
        if pieces:
            self._transfers.send(starts, pieces)

    def fetch_planes(self, numbers: Sequence[int], n_planes: int = GRADIENT + 1) -> None:
        """Take the first `n_planes` planes back."""
        if not numbers:
            return
        starts = np.array([self.offsets[number]["planes"] for number in numbers])
        sizes = np.array([n_planes * self._fits[number].n_parameters for number in numbers])
        fetched = np.split(self._transfers.fetch(starts, sizes), sizes.cumsum()[:-1])
        for number, planes in zip(numbers, fetched, strict=True):
            fit = self._fits[number]
            fit.planes[:n_planes], fit.away = planes.reshape(n_planes, -1), None

    def fetch_progress(self, step_counts: Sequence[int]) -> None:
        """Bring each fit to its step, with the history of its newly finished epochs."""
        # Fits that finished the same number of epochs, in one shape, are worked out together.
        groups: dict[tuple[int, int, int], list[tuple[FitState, int, int, int]]] = {}
        for fit, step, offsets in zip(self._fits, step_counts, self.offsets, strict=True):
            first = fit.epoch
            if n_new := step // fit.n_batches - first:
                size = _epoch_size(fit)
                member = fit, first, offsets["history"] + first * size, offsets["activity"]
                groups.setdefault((n_new, size, len(fit.activity)), []).append(member)
        if groups:
            starts = [at for members in groups.values() for each in members for at in each[2:]]
            sizes = [
                np.tile([n_new * size, n_dendrites + 1], len(members))
                for (n_new, size, n_dendrites), members in groups.items()
            ]
            fetched = self._transfers.fetch(np.array(starts), np.concatenate(sizes))
            blocks = np.split(fetched, np.cumsum([own.sum() for own in sizes[:-1]], dtype=int))
            for ((n_new, size, _), members), block in zip(groups.items(), blocks, strict=True):
                _write_progress(members, block.reshape(len(members), -1), n_new, size)
        for fit, step in zip(self._fits, step_counts, strict=True):
            fit.step = step


def _write_progress(
    members: Sequence[tuple[FitState, int, int, int]], fetched: Array, n_new: int, size: int
) -> None:
    """`fetched` has a row for each fit: the history from its first new epoch, then the activity."""
    histories = fetched[:, : n_new * size].reshape(len(fetched), n_new, size).astype(float)
    with np.errstate(all="ignore"):  # the caller finds divergence in the history
        activities = fetched[:, n_new * size : -1] / fetched[:, -1:]
    for (fit, first, _, _), history, activity in zip(members, histories, activities, strict=True):
        fit.history[first : first + n_new, :size] = history
        fit.activity[:] = activity
