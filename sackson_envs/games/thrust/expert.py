"""What the experts' searches need to know of THRUST.

For two players, a small network forecasts how the lead will still change. Its inputs are a few
dozen facts about the pieces, their mobility and the advance. Each fact adds a row of weights to one
hidden layer, as in an NNUE. `benchmarks/fit_expert.py` fits those by self-play.
"""

import functools
from importlib.resources import as_file, files
from typing import Any

import numpy as np

from sackson_envs.base.archive import read_archive
from sackson_envs.base.types import Array, Board, Position
from sackson_envs.engine.hooks import POINT, TACTICAL
from sackson_envs.engine.position import mover
from sackson_envs.games.thrust import rules
from sackson_envs.games.thrust.geometry import ADVANCE, COLOURS, OTHER, PICK, ZONES_PER_ROW
from sackson_envs.games.thrust.movegen import awake, decoded
from sackson_envs.games.thrust.rules import army, colour_of, occupied, range_of
from sackson_envs.games.thrust.simd import add_row, rectified_dot
from sackson_envs.jit.bitboard_vectors import load_vector, union, where_empty
from sackson_envs.jit.bitboards import count, each, has, load, natural, no_cells
from sackson_envs.jit.byte_vectors import fill, words_in
from sackson_envs.jit.compiler import kernel
from sackson_envs.jit.scratch import scratch

HIDDEN = 32
ONE = 256  # The whole number that stands for a weight of 1.
MOST_FACTS = 80

_ROWS, _PIECES, _FEW = 17, 17, 8
_ZONES = _ROWS * ZONES_PER_ROW
_STATES = 10  # Range 0, or range 1, 2 or more and: blocked, free to move, able to capture.
_STEPS = 4  # The advances in a row that are looked at.
# The first row of each kind of fact. Those from `_PIECE` on come once for each side.
_SIZES = (
    1,
    1,
    3 * _FEW,
    7 * 7,
    _ZONES * _STATES,
    _ZONES,
    _PIECES,
    _FEW,
    2 * (_STEPS + 1),
    2 * _ROWS,
)
OUTPUT, _BIAS, _TURN, _COLOUR, _PIECE, _ATTACKED, _COUNT, _MOBILE, _ROOM, _FRONT, _END = (
    sum(_SIZES[:kind]) for kind in range(len(_SIZES) + 1)
)
_SIDE = _END - _PIECE
ROWS = _END + _SIDE

_FACTS = np.dtype([("rows", np.int16, (MOST_FACTS,))])
_SUMS = np.dtype([("sums", np.int16, (HIDDEN,))])
_COLOURS = len(COLOURS)


@functools.cache
def shipped_weights(game: str) -> Array:
    with as_file(files(__package__) / f"{game}.npz") as path:
        return read_archive(path)[1]["weights"].astype(np.int16).ravel()


@kernel
def identity(board: Board, position: Position) -> Any:
    """All but the banks."""
    turn = natural(position.player) | natural(position.phase) << 8 | natural(position.at) << 16
    return (*words_in(position.armies), *words_in(position.colours), np.uint64(turn))


@kernel
def promise(board: Board, position: Position, action: int) -> int:
    """Captures first, then by the points gained."""
    view, own = board.views[mover(position)], army(position, mover(position))
    kind, place = decoded(view, natural(action))
    if kind >= PICK:
        advances = kind == OTHER and place == ADVANCE
        after = rules.rows_worth(view, rules.cells_ahead(view, own)) if advances else 0
        return max(after - natural(position.worth[mover(position)]), 0)
    landing = rules.destination(view, own, place, rules.moving_colour(position, place), kind)
    captures = has(occupied(position), landing)
    return view.worth[landing] * (1 + captures) - view.worth[place] + TACTICAL * captures


@kernel
def _list_side(
    board: Board, position: Position, player: int, side: int, facts: Array, n: int
) -> int:
    view, own, pieces = board.views[player], army(position, player), occupied(position)
    first, reached, mobile, front = side * _SIDE, no_cells(own), 0, 0
    active = awake(position, own)
    for cell in each(own & ~active):
        facts[natural(n)], n = first + _PIECE + view.zone[cell] * _STATES, n + 1
        front = max(front, natural(view.zone[cell]))
    for cell in each(active):
        steps = range_of(view, own, cell, colour_of(position, cell))
        route = view.routes[steps, cell]
        targets = union(
            load_vector(route.target) & where_empty(rules.obstacles(route, pieces, own))
        )
        state = max(3 * min(steps, 3) - 2, 0) + bool(targets) + bool(targets & pieces)
        facts[natural(n)], n = first + _PIECE + view.zone[cell] * _STATES + state, n + 1
        reached, mobile = reached | targets, mobile + bool(targets)
        front = max(front, natural(view.zone[cell]))
    for cell in each(reached & pieces):
        facts[natural(n)], n = first + _ATTACKED + view.zone[cell], n + 1
    room, ahead, has_lost = 0, own, count(own) <= board.army_size - rules.LOSSES_TO_ADVANCE
    while room < _STEPS and not ahead & load(view.last_cells):
        ahead = rules.cells_ahead(view, ahead)
        if ahead & pieces & ~own:
            break
        room += 1
    facts[natural(n)] = first + _COUNT + count(own)
    facts[natural(n + 1)] = first + _MOBILE + min(mobile, _FEW - 1)
    facts[natural(n + 2)] = first + _ROOM + 2 * room + has_lost
    facts[natural(n + 3)] = first + _FRONT + 2 * (front // ZONES_PER_ROW) + has_lost
    return n + 4


@kernel
def list_facts(board: Board, position: Position, facts: Array) -> int:
    """Write the rows that hold in a two-player position, in the mover's view, and count them."""
    player = mover(position)
    own, other = army(position, player), army(position, 1 - player)
    facts[0], facts[1] = _BIAS, _TURN + position.phase * _FEW + min(position.choices, _FEW - 1)
    for index in range(_COLOURS):
        colour = load(position.colours[index])
        facts[2 + index] = _COLOUR + 7 * count(own & colour) + count(other & colour)
    n = 2 + _COLOURS
    for side in range(2):
        n = _list_side(board, position, natural(player ^ side), side, facts, n)
    return n


@kernel
def forecast(board: Board, position: Position, player: int, weights: Array) -> int:
    facts, sums = scratch(_FACTS).rows, scratch(_SUMS)
    fill(sums, 0)
    for index in range(list_facts(board, position, facts)):
        add_row(sums, weights, natural(facts[index]))
    gain = rectified_dot(sums, weights, OUTPUT) // (ONE * ONE // POINT)
    return gain if player == position.player else -gain
