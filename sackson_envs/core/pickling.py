"""Copying and unpickling for objects whose arrays compiled code writes to."""

import copy
from typing import Any, Self

import numpy as np


class OwnsArrays:
    def __setstate__(self, state: dict[str, Any]) -> None:
        """Copies the arrays, which Ray and other zero-copy transports deliver read-only."""
        for name, value in state.items():
            setattr(self, name, value.copy() if isinstance(value, np.ndarray) else value)

    def __copy__(self) -> Self:
        """A shallow copy would share the games in progress."""
        return copy.deepcopy(self)
