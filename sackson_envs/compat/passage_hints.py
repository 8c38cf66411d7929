"""What a network of weights format 1 is told about a hole, read from the planes alone.

A passage between two discs of one colour opens three times as often as another. The planes show
that only as a match among six colours, which a small network is slow to find.
"""

import numpy as np

from sackson_envs.base.types import Array
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.games.passage.geometry import BLACK, EAST, NORTH, SPOTS, STEPS, passages
from sackson_envs.games.passage.planes import DISC, GOALS, MASTERS, OWN

ACTION_PLANES, LEAPING_PLANES = 2, 0

_STEPS = np.array(STEPS)
# By hole and direction, three forward and three back: the passage, and the hole behind it.
_PASSAGE = np.arange(SPOTS)[:, None] + np.concatenate([0 * _STEPS, -_STEPS])
_BEHIND = (np.arange(SPOTS)[:, None] + np.concatenate([_STEPS, -_STEPS])) % SPOTS
_EXISTS = np.stack(
    [np.isin(_PASSAGE[:, k], passages(step)) for k, step in enumerate(2 * STEPS)], axis=1
)
# The squares whose upper and whose lower triangle lie beside the passage.
_UPPER = (_PASSAGE - 2 * [NORTH, 0, 0]) % SPOTS
_LOWER = (_PASSAGE - 2 * [0, EAST, 0]) % SPOTS


def count(rules: Ruleset) -> int:
    return 6


def hints(rules: Ruleset, planes: Array, games: Array, spots: Array) -> Array:
    """The passages from a hole to goals, to holes a path may enter, and to others' pegs.

    Those between discs of one colour are counted apart from those between two colours.
    """
    names = rules.plane_names
    triangles = "open_diagonal" in names
    first = names.index("lower_disc_yellow") if triangles else DISC
    upper, lower = (planes[:, :, k : k + BLACK + 1].argmax(axis=2) for k in (DISC, first))
    game = games[:, None]
    upper, lower = upper[game, _UPPER[spots]], lower[game, _LOWER[spots]]
    usable = _EXISTS[spots] & (upper != BLACK) & (lower != BLACK) & (2 * [True, True, triangles])

    behind = planes[game, _BEHIND[spots]] != 0
    free = ~behind[..., OWN] & ~behind[..., MASTERS]
    others = [k for k, name in enumerate(names) if name.startswith("opponent")]
    holes = (behind[..., GOALS], free, free & behind[..., others].any(axis=2))
    kinds = (usable & (upper == lower), usable & (upper != lower))
    counts = [(kind & hole).sum(axis=1, dtype=np.float32) for kind in kinds for hole in holes]
    return np.stack(counts, axis=1)
