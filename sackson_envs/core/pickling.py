"""Unpickling for objects whose arrays compiled code writes to."""

from typing import Any

import numpy as np


class OwnsArrays:
    """Copies arrays on unpickling. Ray and other zero-copy transports deliver them read-only."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value.copy() if isinstance(value, np.ndarray) else value)
