"""The card's memory: what is free, and many arrays held in one allocation."""

import contextlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numba import cuda
from numpy.typing import DTypeLike

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array
from numba_dnm.kernels.devices import JOB_CACHE
from numba_dnm.kernels.state import padded

_SPARE_BYTES = 64 << 20  # for the driver to load the kernels into
_STAGING_SIZE = 1 << 22  # small arrays are copied together, up to this many numbers at a time
_SMALL_BYTES = 4096


def free_bytes() -> float:
    """How much can still be allocated."""
    context = cuda.current_context()
    with contextlib.suppress(AttributeError):  # other memory managers keep no such queue
        context.memory_manager.deallocations.clear()  # Numba puts off freeing finished jobs' arrays
    return max(0.0, float(context.get_memory_info().free) - _SPARE_BYTES)


def require(n_bytes: int, what: str) -> None:
    """Refuse what does not fit, before any of it is copied."""
    if n_bytes > (free := free_bytes()):
        raise InputError(
            f"{what} would take {n_bytes / 1e6:,.0f} MB on the GPU, which has {free / 1e6:,.0f} MB "
            "free; use ",
            Option("device", "cpu"),
            " or less data",
        )


def _identity(table: Array) -> Hashable:
    """Small arrays, such as many fits' row numbers and weights, count as one if they are equal."""
    return table.tobytes() if table.nbytes <= _SMALL_BYTES else (table.ctypes.data, table.size)


class Arena:
    """Regions of one allocation, so that a record can name any of them by an offset."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype, self.size = np.dtype(dtype), 0
        self.on_card: Any = None
        self._tables: dict[Hashable, tuple[int, Array]] = {}

    @property
    def n_bytes(self) -> int:
        """That are yet to be allocated."""
        return self.size * self._dtype.itemsize if self.on_card is None else 0

    def reserve(self, size: int) -> int:
        """The start of `size` new numbers, whose values are undefined."""
        start = self.size
        self.size += padded(size)
        return start

    def hold(self, table: Array) -> int:
        """The start of a copy of a contiguous array. Fits that share the array share the copy."""
        key = _identity(table)
        if key not in self._tables:
            self._tables[key] = (self.reserve(table.size), table.reshape(-1))
        return self._tables[key][0]

    def has(self, table: Array) -> bool:
        return _identity(table) in self._tables

    def allocate(self) -> None:
        """Make `on_card`, with the tables in it."""
        if self.on_card is not None:
            return
        on_card = cuda.device_array(self.size, self._dtype)
        group: list[tuple[int, Array]] = []
        for start, table in self._tables.values():
            if group and (
                start != group[-1][0] + padded(group[-1][1].size)
                or start + table.size > group[0][0] + _STAGING_SIZE
            ):
                _upload(on_card, group)
                group = []
            group.append((start, table))
        _upload(on_card, group)
        self.on_card = on_card


def arena_of(tables: Sequence[Array]) -> Arena:
    """An arena for tables of inputs. Within a job it is the last one, if that has them all."""
    cache, key = JOB_CACHE.get(), f"tables of {tables[0].dtype}"
    cache = {} if cache is None else cache
    arena: Arena | None = cache.get(key)
    if arena is None or arena.on_card is None or not all(map(arena.has, tables)):
        arena = cache[key] = Arena(tables[0].dtype)
    return arena


def _upload(on_card: Any, neighbours: Sequence[tuple[int, Array]]) -> None:
    """One copy for several tables, since each copy has a fixed cost."""
    (first, staged), (last, last_table) = neighbours[0], neighbours[-1]
    if len(neighbours) > 1:
        staged = np.zeros(last + last_table.size - first, staged.dtype)
        for start, table in neighbours:
            staged[start - first : start - first + table.size] = table
    on_card[first : first + staged.size].copy_to_device(staged)
