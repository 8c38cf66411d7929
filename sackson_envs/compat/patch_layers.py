"""The layers of the network of weights format 1, for both NumPy and PyTorch.

It reads the planes: an overview of the board, and a patch of cells around each one that has a legal
action. The recipes make it only to go on from a file of that format.
"""

import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sackson_envs.base.types import Array
from sackson_envs.compat import passage_hints, thrust_hints
from sackson_envs.core.game import Game
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.observations import checked_views

_LANDING_RADIUS = 1
_HINT_SCALE = 3  # A few hints must be heard beside hundreds of entries of a patch.
_NUMPY = np, np.asarray, operator.getitem  # A library, and how it takes an array and picks rows.
_WHOLE_BOARD = 48  # A grid of more cells is summed along its rows and along its columns.


class Features(NamedTuple):
    """The inputs for `n` positions, in which `m` cells have a legal action, as levels to 255."""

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


def _hints_of(game: Game) -> Any:
    """A module, whose `ACTION_PLANES` grids come before the actions that belong to no cell."""
    return passage_hints if game.name == "passage" else thrust_hints


def features(game: Game, radius: int, *views: object) -> Features:
    """Check a user's planes and masks, and gather the network's inputs from them."""
    planes, masks = checked_views(layout_of(game.rules), *views)
    (n, rows, columns, depth), hints = planes.shape, _hints_of(game)
    grids, margin = hints.ACTION_PLANES, max(radius, _LANDING_RADIUS)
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
    for kind in range(hints.LEAPING_PLANES):
        ends = hints.landings(game.rules, by_spot, games, cells)[:, kind]
        legal = on_cells[games, kind, cells] != 0
        patches.append(around(ends, _LANDING_RADIUS) * legal[:, None, None])

    if rows * columns <= _WHOLE_BOARD:
        overview = by_spot
    else:
        by_row = np.ascontiguousarray(planes.swapaxes(1, 2)).sum(axis=1, dtype=np.uint16)
        overview = np.concatenate([by_row, planes.sum(axis=1, dtype=np.uint16)], axis=1)
    return Features(
        overview.astype(np.float32),
        masks[:, grids * rows * columns :].astype(np.float32),
        np.concatenate(patches, axis=1, dtype=np.float32),
        _HINT_SCALE * hints.hints(game.rules, by_spot, games, cells),
        games,
        cells,
        1 / (1 + np.bincount(games, minlength=n)[:, None]).astype(np.float32),
    )


def shapes(game: Game, width: int, radius: int) -> dict[str, tuple[int, ...]]:
    """The shape of each array of the network."""
    (rows, columns, depth), hints = game.observation_shape, _hints_of(game)
    lines = rows * columns if rows * columns <= _WHOLE_BOARD else rows + columns
    patch = (2 * radius + 1) ** 2 + hints.LEAPING_PLANES * (2 * _LANDING_RADIUS + 1) ** 2
    extras = game.num_actions - hints.ACTION_PLANES * rows * columns
    layers = {  # The inputs and outputs of each.
        "overview": (lines * depth + extras, width),
        "context": (width, width),
        "patch": (patch * depth, width),
        "hints": (hints.count(game.rules), width),
        "cell": (width, width),
        "summary": (2 * width, width),
        "position": (width, width),
        "cell_logits": (width, hints.ACTION_PLANES),
        "extra_logits": (width, extras),
        "value": (width, game.num_players),
    }
    found: dict[str, tuple[int, ...]] = {
        "overview_scale": (depth,),
        "patch_scale": (patch, depth),
        "places": (rows * columns, width),
    }
    for name, (ins, outs) in layers.items():
        found |= {f"layers.{name}.weight": (outs, ins), f"layers.{name}.bias": (outs,)}
    return found


def forward(game: Game, seen: Features, arrays: Mapping[str, Any], backend: Any = _NUMPY) -> Any:
    """The logits, not yet masked, and the values, in NumPy or with another `backend`'s arrays.

    Each cell with a legal action is judged from its patch and an overview of the board. The cells'
    average and the overview give the other actions and the values.
    """
    library, convert, take_rows = backend

    def layer(name: str, x: Any) -> Any:
        return x @ arrays[f"layers.{name}.weight"].T + arrays[f"layers.{name}.bias"]

    def relu(x: Any) -> Any:
        return x * (x > 0)

    def scaled(x: Any, scale: str) -> Any:
        return (x * arrays[scale]).reshape(len(x), x.shape[1] * x.shape[2])

    overview, extras, patches, hints, games, places, weights = map(convert, seen)
    board = relu(layer("overview", library.hstack([scaled(overview, "overview_scale"), extras])))
    cells = layer("patch", scaled(patches, "patch_scale")) + layer("hints", hints)
    cells = cells + take_rows(arrays["places"], places) + take_rows(layer("context", board), games)
    cells = relu(cells)
    cells = cells + relu(layer("cell", cells))
    ranks = np.arange(len(seen.games)) - np.searchsorted(seen.games, seen.games)
    by_game = convert(np.zeros((len(board), ranks.max(initial=0) + 1, board.shape[1]), np.float32))
    by_game[games, convert(ranks)] = cells
    whole = relu(layer("summary", library.hstack([board, by_game.sum(1) * weights])))
    whole = whole + relu(layer("position", whole))

    kinds, size = _hints_of(game).ACTION_PLANES, len(arrays["places"])
    grids = convert(np.zeros((len(board), kinds, size), np.float32))
    grids[games, :, places] = layer("cell_logits", cells)
    logits = library.hstack([grids.reshape(-1, kinds * size), layer("extra_logits", whole)])
    return logits, layer("value", whole)
