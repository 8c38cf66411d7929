"""What the network of the recipes reads from planes and masks, in PyTorch and in NumPy alike.

A position has few legal actions, so the network looks closely only at the cells that have one. That
is a wide convolution computed at a few cells instead of all, which is what lets a CPU train it.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.types import Array
from sackson_envs.core.game import Game
from sackson_envs.jit.stores import ON

_LANDING_RADIUS = 1
_HINT_SCALE = 3  # A few hints must be heard beside hundreds of entries of a patch.
_WHOLE_BOARD = 48  # A grid of more cells is summed along its rows and along its columns.


class Features(NamedTuple):
    """Of `n` positions, in which `m` cells have a legal action. Levels go from 0 to 255."""

    overview: Array
    """`n` × lines × planes: every cell of a small board, or the rows and columns of a large one."""
    extras: Array
    """The masks of the actions that belong to no cell."""
    patches: Array
    """`m` × the cells around one, and around where its legal leaps land × planes."""
    hints: Array
    """`m` × what the game's rules add about the cell."""
    games: Array
    """The position of each patch, ascending."""
    cells: Array
    """The middle of each patch, as a place in a flat plane."""
    weights: Array
    """`n` × 1: a patch's share in its position's average, which also shows their number."""


def overview_lines(game: Game) -> int:
    rows, columns = game.rules.grid
    return rows * columns if rows * columns <= _WHOLE_BOARD else rows + columns


def patch_distances(game: Game, radius: int) -> Array:
    """How far each cell of a patch lies from the middle of its square."""
    radii = [radius] + [_LANDING_RADIUS] * game.rules.leaping_planes
    offsets = [np.abs(np.arange(-each, each + 1)) for each in radii]
    return np.concatenate([np.maximum.outer(each, each).ravel() for each in offsets])


def extra_actions(game: Game) -> int:
    rows, columns = game.rules.grid
    return game.num_actions - game.rules.action_planes * rows * columns


def features(game: Game, radius: int, planes: Array, masks: Array) -> Features:
    """`planes` are floats from 0 to 1, or bytes."""
    shapes = [array.shape if isinstance(array, np.ndarray) else () for array in (planes, masks)]
    count = shapes[0][:1]
    if shapes != [(*count, *game.observation_shape), (*count, game.num_actions)]:
        raise InvalidOptionError(
            f"The network takes planes and masks as NumPy arrays with a row for each game, of the "
            f"shapes {game.observation_shape} and {(game.num_actions,)}."
        )
    if planes.dtype != np.uint8:
        planes = np.rint(planes * ON).astype(np.uint8)
    n, rows, columns, depth = planes.shape
    grids, margin = game.rules.action_planes, max(radius, _LANDING_RADIUS)
    on_cells = masks[:, : grids * rows * columns].reshape(n, grids, rows * columns)
    games, cells = np.divmod(np.flatnonzero(on_cells.any(axis=1)), rows * columns)

    padded = np.zeros((n, rows + 2 * margin, columns + 2 * margin, depth), np.uint8)
    padded[:, margin : margin + rows, margin : margin + columns] = planes
    # With a row's cells and planes as one axis, a square is copied a whole row at a time.
    lines = padded.reshape(n, rows + 2 * margin, (columns + 2 * margin) * depth)

    def around(middles: Array, reach: int) -> Array:
        side, shift = 2 * reach + 1, margin - reach
        windows = sliding_window_view(lines, (side, side * depth), axis=(1, 2))  # type: ignore[call-overload]
        squares = windows[games, middles // columns + shift, (middles % columns + shift) * depth]
        return squares.reshape(len(games), side * side, depth)

    patches = [around(cells, radius)]
    by_spot = planes.reshape(n, rows * columns, depth)
    for kind, ends in enumerate(game.rules.landings(by_spot, games, cells).T):
        legal = on_cells[games, kind, cells] != 0
        patches.append(around(ends, _LANDING_RADIUS) * legal[:, None, None])

    if overview_lines(game) == rows * columns:
        overview = by_spot
    else:
        by_row = np.ascontiguousarray(planes.swapaxes(1, 2)).sum(axis=1, dtype=np.uint16)
        overview = np.concatenate([by_row, planes.sum(axis=1, dtype=np.uint16)], axis=1)
    return Features(
        overview.astype(np.float32),
        masks[:, grids * rows * columns :].astype(np.float32),
        np.concatenate(patches, axis=1, dtype=np.float32),
        _HINT_SCALE * game.rules.hints(by_spot, games, cells),
        games,
        cells,
        1 / (1 + np.bincount(games, minlength=n)[:, None]).astype(np.float32),
    )
