"""What the recipes' network is told about a thrust, read from the planes alone.

Hints only guide it. They ignore pieces in the way, and never decide what is legal.
"""

import functools

import numpy as np

from sackson_envs.core.compiler import Array
from sackson_envs.core.position import ON
from sackson_envs.games.thrust.geometry import COLOURS, LEFT, RANGES, RIGHT, Field, route
from sackson_envs.games.thrust.planes import OWN, PICKED, RANGE

_STEPS = np.arange(1, 5)[:, None]  # The distances at which hints look ahead of a landing.
COUNT = 2 * (3 * len(_STEPS) + 2)


@functools.cache
def _tables(field: Field) -> tuple[Array, Array]:
    """Each spot's column, and by range and side where its thrust ends: on itself if nowhere."""
    spots = np.arange(field.grid[0] * field.grid[1])
    columns, ends = np.full_like(spots, -1), np.tile(spots[:, None, None], (1, RANGES, 2))
    cells = {point: field.spot(point) for point in field.points}
    for point, spot in cells.items():
        columns[spot] = point[0]
        for side in (LEFT, RIGHT):
            steps = route(cells, point, side)
            ends[spot, 1 : 1 + len(steps), side] = steps
    return columns, ends


def _ranges(levels: Array) -> Array:
    return levels // (ON // (RANGES - 1))


def landings(field: Field, planes: Array, games: Array, spots: Array) -> Array:
    return _tables(field)[1][spots, _ranges(planes[games, spots, RANGE])]


def hints(field: Field, planes: Array, games: Array, spots: Array) -> Array:
    """For the thrust to each side: the piece's new range, and the pieces that it would then face.

    Of those, it marks the ones at its own new range, and the ones whose new range reaches back.
    """
    columns, ends = _tables(field)
    colours = [planes[:, :, colour] != 0 for colour in range(len(COLOURS))]
    colour_at, own = colours[1] + 2 * colours[2].astype(np.int8), planes[:, :, OWN] != 0
    foreign = (colours[0] | colours[1] | colours[2]) & ~own
    owners, places = np.nonzero(foreign)
    counts = np.zeros((len(planes), columns.max() + 1, len(COLOURS)), np.int64)
    np.add.at(counts, (owners, columns[places], colour_at[owners, places]), 1)

    picked = planes[:, :, PICKED]
    moving = np.where(picked.any(axis=1)[games], picked.argmax(axis=1)[games], spots)
    # From here on, the axes are the spot, its thrust's side, the distance ahead and its side.
    game, colour = games[:, None, None, None], colour_at[games, moving][:, None, None, None]
    landing = landings(field, planes, games, spots)[:, :, None, None]
    ahead = ends[landing, _STEPS, [LEFT, RIGHT]]
    faced = foreign[game, ahead] & (ahead != landing)
    taken_alike = foreign[game, landing] & (colour_at[game, landing] == colour)
    new_range = counts[game, columns[landing], colour] - taken_alike

    shift = (columns[ahead] == columns[landing]).astype(np.int8)
    shift -= columns[ahead] == columns[moving][:, None, None, None]
    their_range = _ranges(planes[game, ahead, RANGE]) + shift * (colour_at[game, ahead] == colour)
    targets = (faced & (new_range == _STEPS)).any(axis=3)
    threats = (faced & (their_range == _STEPS)).any(axis=3)
    captures = foreign[game, landing][..., 0]
    found = [targets & captures, targets & ~captures, threats, captures, new_range[..., 0] / 2]
    return np.concatenate(found, axis=2, dtype=np.float32).reshape(len(spots), COUNT)
