"""Drawing actions from policies."""

import numpy as np

from sackson_envs.base.errors import DivergedError
from sackson_envs.base.types import Array


def sample(chances: Array, rng: np.random.Generator) -> Array:
    """A column for each row, in proportion to its entries. One with no chance is never drawn."""
    totals = chances.cumsum(axis=1, dtype=np.float64)
    if not np.all((totals[:, -1] > 0) & (totals[:, -1] < np.inf)):
        raise DivergedError("The policy is not finite. Lower the learning rate.")
    return (totals > totals[:, -1:] * rng.random((len(totals), 1))).argmax(axis=1)
