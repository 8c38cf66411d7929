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
from sackson_envs.engine.facts import first_rows
from sackson_envs.engine.hooks import POINT, TACTICAL
from sackson_envs.engine.position import mover
from sackson_envs.games.thrust import rules
from sackson_envs.games.thrust.ai.facts import ARMY_ROWS, FEW, list_army
from sackson_envs.games.thrust.geometry import ADVANCE, COLOURS, OTHER, PICK
from sackson_envs.games.thrust.movegen import decoded
from sackson_envs.games.thrust.rules import army, occupied
from sackson_envs.games.thrust.simd import add_row, rectified_dot
from sackson_envs.jit.bitboards import count, has, load
from sackson_envs.jit.byte_vectors import words_in
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.scratch import fill, scratch, struct_dtype

HIDDEN = 32
ONE = 256  # The whole number that stands for a weight of 1.
MOST_FACTS = 80

# The first row of each kind of fact. Those about an army come once for each side.
OUTPUT, _BIAS, _TURN, _COLOUR, _ARMY, ROWS = first_rows(1, 1, 3 * FEW, 7 * 7, 2 * ARMY_ROWS)

_FACTS = struct_dtype(rows=(np.int16, MOST_FACTS))
_SUMS = struct_dtype(sums=(np.int16, HIDDEN))
_COLOURS = len(COLOURS)


@functools.cache
def shipped_weights(game: str) -> Array:
    with as_file(files(__package__) / f"{game}.npz") as path:
        return read_archive(path)[1]["weights"].astype(np.int16).ravel()


@kernel
def identity(board: Board, position: Position) -> Any:
    """All but the banks."""
    turn = unsigned(position.player) | unsigned(position.phase) << 8 | unsigned(position.at) << 16
    return (*words_in(position.armies), *words_in(position.colours), np.uint64(turn))


@kernel
def promise(board: Board, position: Position, action: int) -> int:
    """Captures first, then by the points gained."""
    view, own = board.views[mover(position)], army(position, mover(position))
    kind, place = decoded(view, unsigned(action))
    if kind >= PICK:
        advances = kind == OTHER and place == ADVANCE
        after = rules.rows_worth(view, rules.cells_ahead(view, own)) if advances else 0
        return max(after - unsigned(position.worth[mover(position)]), 0)
    landing = rules.destination(view, own, place, rules.moving_colour(position, place), kind)
    captures = has(occupied(position), landing)
    return view.worth[landing] * (1 + captures) - view.worth[place] + TACTICAL * captures


@kernel
def list_facts(board: Board, position: Position, facts: Array) -> int:
    """Write the rows that hold in a two-player position, in the mover's view, and count them."""
    player = mover(position)
    own, other = army(position, player), army(position, 1 - player)
    facts[0], facts[1] = _BIAS, _TURN + position.phase * FEW + min(position.num_legal, FEW - 1)
    for index in range(_COLOURS):
        colour = load(position.colours[index])
        facts[2 + index] = _COLOUR + 7 * count(own & colour) + count(other & colour)
    n = 2 + _COLOURS
    for side in range(2):
        n = list_army(board, position, unsigned(player ^ side), _ARMY + side * ARMY_ROWS, facts, n)
    return n


@kernel
def forecast(board: Board, position: Position, player: int, weights: Array) -> int:
    facts, sums = scratch(_FACTS).rows, scratch(_SUMS)
    fill(sums, 0)
    for index in range(list_facts(board, position, facts)):
        add_row(sums, weights, unsigned(facts[index]))
    gain = rectified_dot(sums, weights, OUTPUT) // (ONE * ONE // POINT)
    return gain if player == position.player else -gain
