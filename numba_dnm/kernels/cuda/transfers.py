"""Many small pieces of the card's memory, sent or fetched in one copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import cuda

from numba_dnm._util.types import Array
from numba_dnm.kernels.cuda.compiling import kernel, launcher
from numba_dnm.kernels.cuda.indexing import at, count
from numba_dnm.kernels.cuda.memory import Arena


@kernel
def move_pieces(memory: Any, indices: Any, moves_at: int) -> None:
    """A block to each move, which is three indices: the destination, the source and the size."""
    move, numbers = at(indices, moves_at + 3 * cuda.blockIdx.x), at(memory, 0)
    destination, source = move[0], move[1]
    for item in count(cuda.threadIdx.x, move[2], cuda.blockDim.x):
        numbers[destination + item] = numbers[source + item]


class Transfers:
    """Reserves room for `size` numbers in `n_pieces` pieces at a time."""

    def __init__(self, numbers: Arena, indices: Arena, size: int, n_pieces: int) -> None:
        self._numbers, self._indices = numbers, indices
        self._staging_at, self._moves_at = numbers.reserve(size), indices.reserve(3 * n_pieces)

    def _staged(self, sizes: Array) -> Array:
        return np.asarray(self._staging_at + sizes.cumsum() - sizes)

    def _move(self, destinations: Array, sources: Array, sizes: Array) -> None:
        moves, memory = np.column_stack([destinations, sources, sizes]), self._numbers.on_card
        indices = self._indices.on_card
        indices[self._moves_at : self._moves_at + moves.size].copy_to_device(moves.ravel())
        launcher(move_pieces[memory.dtype], len(moves))(memory, indices, self._moves_at)

    def send(self, starts: Sequence[int], pieces: Sequence[Array]) -> None:
        """Write flat arrays at their starts. Equal ones go up once, and are copied on the card."""
        numbers: dict[bytes, int] = {}
        own = [numbers.setdefault(piece.tobytes(), len(numbers)) for piece in pieces]
        packed = np.frombuffer(bytearray().join(numbers), pieces[0].dtype)
        sizes = np.array([len(content) for content in numbers]) // packed.itemsize
        self._staging(packed.size).copy_to_device(packed)
        self._move(np.array(starts), self._staged(sizes)[own], sizes[own])

    def fetch(self, starts: Array, sizes: Array) -> Array:
        """The pieces, end to end."""
        self._move(self._staged(sizes), starts, sizes)
        return np.asarray(self._staging(int(sizes.sum())).copy_to_host())

    def _staging(self, size: int) -> Any:
        return self._numbers.on_card[self._staging_at : self._staging_at + size]
