"""How well a THRUST player stands."""

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine.hooks import standings_after
from sackson_envs.engine.position import legal_action, mover
from sackson_envs.games.thrust import rules
from sackson_envs.games.thrust.geometry import PICK
from sackson_envs.games.thrust.movegen import decoded
from sackson_envs.jit.bitboards import Cells, has
from sackson_envs.jit.compiler import kernel


@kernel
def gain(view: Struct, position: Position, cell: int, colour: Cells, side: int) -> int:
    """The points that a legal thrust adds to the mover's score: rows gained, and any capture."""
    landing = rules.destination(view, rules.army(position, mover(position)), cell, colour, side)
    return view.worth[landing] * (1 + has(rules.occupied(position), landing)) - view.worth[cell]


@kernel
def standing(board: Board, position: Position, player: int) -> float:
    """The score so far and, in the middle of a turn, the gain of the best thrust to follow."""
    view, best = board.views[player], 0
    if player == position.player and position.phase in (rules.SWITCH, rules.CHAIN):
        for index in range(position.num_legal):
            kind, cell = decoded(view, legal_action(position, index))
            if kind < PICK:
                best = max(
                    best, gain(view, position, cell, rules.moving_colour(position, cell), kind)
                )
    return float(rules.score(board, position, player) + best)


@kernel
def foresee(board: Board, position: Position, standings: Array) -> None:
    """A thrust that takes nothing ends the turn and only adds its gain, so it is not played."""
    player = mover(position)
    view, own = board.views[player], rules.army(position, player)
    for index in range(position.num_legal):
        action = legal_action(position, index)
        kind, cell = decoded(view, action)
        if kind < PICK:
            colour = rules.moving_colour(position, cell)
            if not has(rules.occupied(position), rules.destination(view, own, cell, colour, kind)):
                for other in range(board.players):
                    standings[index, other] = rules.score(board, position, other)
                standings[index, player] += gain(view, position, cell, colour, kind)
                continue
        standings_after(board, position, action, standings[index])
