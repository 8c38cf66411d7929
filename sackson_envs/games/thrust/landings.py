"""Where thrusts land, read from the planes, so that a network can look there."""

import numpy as np

from sackson_envs.core.compiler import Array
from sackson_envs.core.position import ON
from sackson_envs.games.thrust.geometry import RANGES
from sackson_envs.games.thrust.planes import RANGE


def landings(board: Array, planes: Array, games: Array, spots: Array) -> Array:
    """As `Ruleset.landings`."""
    view = board["views"][0, 0]  # All seats see one shape.
    steps = planes[games, spots, RANGE] // (ON // (RANGES - 1))
    return view["spot"][view["landing"][view["cell"][spots], steps]]
