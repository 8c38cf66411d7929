"""Drawing actions from policies."""

import numpy as np

from sackson_envs.base.errors import DivergedError
from sackson_envs.base.types import Array


def sample(chances: Array, rng: np.random.Generator) -> Array:
    """An action for each row, in proportion to its entries. One with no chance is never drawn."""
    games, actions = np.divmod(np.flatnonzero(chances > 0), chances.shape[1])
    if len(np.unique(games)) < len(chances):
        raise DivergedError("The policy is not finite. Lower the learning rate.")
    # The first to arrive in a race of exponential times wins with a chance equal to its rate.
    order = np.lexsort((rng.exponential(size=len(games)) / chances[games, actions], games))
    return actions[order[np.searchsorted(games, np.arange(len(chances)))]]
