"""Large arrays whose memory is used again once nothing refers to them.

The system clears each page of a new large array when it is first written. Sparing that makes a
batch of 16,384 games 1.4 to 3 times as fast, by the game.
"""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np

from sackson_envs.base.types import Array

_SMALLEST = 2**20  # Bytes. Below this the system's own allocator recycles well.
_KEPT = 4


class Recycler:
    """Makes arrays of one shape. It holds no more than its callers once did."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._shape, self._dtype = shape, dtype
        self._bytes = math.prod(shape) * dtype.itemsize
        self._loans: deque[tuple[weakref.ref[Array], memoryview]] = deque(maxlen=_KEPT)

    def empty(self) -> Array:
        if self._bytes < _SMALLEST:
            return np.empty(self._shape, self._dtype)
        memory = self._returned() or np.empty(self._bytes, np.uint8).data
        # Every view of an array made from a buffer has that array as its base, and keeps it alive.
        loan = np.frombuffer(memory, self._dtype)
        self._loans.append((weakref.ref(loan), memory))
        return loan.reshape(self._shape)

    def _returned(self) -> memoryview | None:
        for index in reversed(range(len(self._loans))):
            loan, memory = self._loans[index]
            if loan() is None:
                del self._loans[index]
                return memory
        return None
