"""Large arrays whose memory is used again once nothing refers to them.

The system clears each page of a new large array when it is first written. Sparing that makes a
batch of 16,384 games 1.4 to 3 times as fast, by the game.
"""

import math
import weakref
from typing import Any

import numpy as np

from sackson_envs.base.types import Array

_SMALLEST = 2**20  # Bytes. Below this the system's own allocator recycles well.
_KEPT = 4


class Recycler:
    """Makes arrays of one shape. It keeps no more memory than its callers have held at one time."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._shape, self._dtype = shape, dtype
        self._bytes = math.prod(shape) * dtype.itemsize
        self._loans: list[tuple[weakref.ref[Array], memoryview]] = []

    def empty(self) -> Array:
        if self._bytes < _SMALLEST:
            return np.empty(self._shape, self._dtype)
        free = [index for index, (loan, _) in enumerate(self._loans) if loan() is None]
        memory = self._loans.pop(free[-1])[1] if free else np.empty(self._bytes, np.uint8).data
        # Every view of an array made from a buffer has that array as its base, and keeps it alive.
        loan = np.frombuffer(memory, self._dtype)
        self._loans = [*self._loans, (weakref.ref(loan), memory)][-_KEPT:]
        return loan.reshape(self._shape)
