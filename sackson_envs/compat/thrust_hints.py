"""What a network of weights format 1 is told about a thrust, read from the planes alone.

Hints only guide it. They are estimates from the board as it stands, and never decide what is legal.
"""

import functools

import numpy as np

from sackson_envs.base.types import Array
from sackson_envs.games.thrust.geometry import COLOURS, LEFT, OTHER, PICK, RANGES, RIGHT
from sackson_envs.games.thrust.planes import OWN, PICKED, RANGE
from sackson_envs.games.thrust.ruleset import Thrust
from sackson_envs.jit.stores import ON

ACTION_PLANES, LEAPING_PLANES = OTHER, PICK  # The first grids hold thrusts, which end elsewhere.
_STEPS = np.arange(1, 5)[:, None]  # The distances at which hints look ahead of a landing.


def count(rules: Thrust) -> int:
    return 2 * (3 * len(_STEPS) + 2 + 5 * (rules.players == 2))


@functools.cache
def _tables(rules: Thrust) -> tuple[Array, Array]:
    """Each spot's column, and by range and side where its thrust ends: on itself if nowhere."""
    spots, view = np.arange(rules.field.spots), rules.board["views"][0, 0]
    columns, ends = np.full_like(spots, -1), np.tile(spots[:, None, None], (1, RANGES, 2))
    columns[view["spot"]] = [x for x, _ in rules.field.points]
    ends[view["spot"]] = view["spot"][view["landing"]].swapaxes(0, 1)
    return columns, ends


def _ranges(levels: Array) -> Array:
    return levels // (ON // (RANGES - 1))


def landings(rules: Thrust, planes: Array, games: Array, spots: Array) -> Array:
    return _tables(rules)[1][spots, _ranges(planes[games, spots, RANGE])]


def hints(rules: Thrust, planes: Array, games: Array, spots: Array) -> Array:
    """For the thrust to each side: the piece's new range, and the pieces that it would then face.

    Of those, it marks the ones at its own new range, and the ones whose new range reaches back.
    With two players, it also tells whether any own piece would stand in range.
    """
    columns, ends = _tables(rules)
    colours = [planes[:, :, colour] != 0 for colour in range(len(COLOURS))]
    colour_at, own = colours[1] + 2 * colours[2].astype(np.int8), planes[:, :, OWN] != 0
    foreign = (colours[0] | colours[1] | colours[2]) & ~own
    owners, places = np.nonzero(foreign)
    counts = np.zeros((len(planes), columns.max() + 1, len(COLOURS)), np.int64)
    np.add.at(counts, (owners, columns[places], colour_at[owners, places]), 1)

    picked = planes[:, :, PICKED]
    moving = np.where(picked.max(axis=1)[games], picked.argmax(axis=1)[games], spots)
    # From here on, the axes are the spot, its thrust's side, and two for the other pieces.
    landing = landings(rules, planes, games, spots)[:, :, None, None]
    game, start, moving = (each[:, None, None, None] for each in (games, spots, moving))
    colour = colour_at[game, moving]

    def shift(others: Array, source: Array, target: Array) -> Array:
        """What others' ranges gain when the piece on `source` goes to `target`."""
        change = (columns[others] == columns[target]).astype(np.int8)
        change -= columns[others] == columns[source]
        return change * (colour_at[game, others] == colour_at[game, source])

    ahead = ends[landing, _STEPS, [LEFT, RIGHT]]
    faced = foreign[game, ahead] & (ahead != landing)
    captures = foreign[game, landing]
    new_range = counts[game, columns[landing], colour]
    new_range -= captures & (colour_at[game, landing] == colour)
    their_range = _ranges(planes[game, ahead, RANGE]) + shift(ahead, moving, landing)
    targets, threats = faced & (new_range == _STEPS), faced & (their_range == _STEPS)
    found = [targets & captures, targets & ~captures, threats, captures]
    found = [*(each.any(axis=3) for each in found), new_range[..., 0] / 2]

    if rules.players == 2:
        nearest = np.cumsum((own | foreign)[game, ahead], axis=2) == 1
        exposed, chains = (
            (each & nearest).any(axis=(2, 3)) for each in (threats, targets & captures)
        )
        aimers, victims, lacking = (
            a[games, None, :, None] for a in _aims(ends, planes, own, foreign)
        )
        gained = shift(aimers, moving, landing) + shift(aimers, start, moving)
        hits = ((gained == lacking) & (aimers != landing) & (victims != start)).sum(axis=(2, 3))
        found.append(np.stack([hits > 0, hits / 2, exposed, exposed | (hits > 0), chains], axis=2))
    return np.concatenate(found, axis=2, dtype=np.float32).reshape(len(spots), count(rules))


def _aims(ends: Array, planes: Array, own: Array, foreign: Array) -> Array:
    """The opponent's pieces that face an own one: their spots, its spot, and the range they lack.

    Each is games × aims, filled up with aims that lack too much to count.
    """
    games, spots = np.nonzero(planes[:, :, OWN + 1])
    last = len(ends) - 1  # The opponent's view is a half turn, which reverses the spots.
    paths = last - ends[last - spots, 1 : 1 + len(_STEPS)]
    nearest = np.cumsum((own | foreign)[games[:, None, None], paths], axis=1) == 1
    piece, step, side = np.nonzero(nearest & own[games[:, None, None], paths])
    games, spots = games[piece], spots[piece]
    slots = np.arange(len(games)) - np.searchsorted(games, games)
    aims = np.full((3, len(planes), 1 + slots.max(initial=0)), RANGES)
    lacking = 1 + step - _ranges(planes[games, spots, RANGE])
    aims[:, games, slots] = spots, paths[piece, step, side], lacking
    return aims
