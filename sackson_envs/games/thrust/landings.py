"""Where thrusts land, read from the planes, so that a network can look there."""

import numpy as np

from sackson_envs.core.compiler import Array
from sackson_envs.core.position import ON
from sackson_envs.games.thrust.geometry import RANGES
from sackson_envs.games.thrust.planes import PICKED, RANGE


def landings(board: Array, planes: Array, games: Array, spots: Array) -> Array:
    """As `Ruleset.landings`. After a pick the planes do not show the range, so none is given."""
    view = board["views"][0, 0]  # All seats see one shape.
    steps = planes[games, spots, RANGE] // (ON // (RANGES - 1))
    steps = np.where(planes[:, :, PICKED].any(axis=1)[games], 0, steps)
    return view["spot"][view["landing"][view["cell"][spots], steps]]
