"""How well a THRUST player stands."""

from sackson_envs.core.bits import has
from sackson_envs.core.compiler import Board, Position, Struct, integer, kernel
from sackson_envs.core.position import legal_action
from sackson_envs.games.thrust.rules import CHAIN, PICK, SWITCH, destination, occupied, score


@kernel
def gain(view: Struct, position: Position, cell: int, side: int) -> int:
    """The points that a legal thrust adds to the mover's score: rows gained, and any capture."""
    landing = destination(view, position, cell, side)
    return view.worth[landing] * (1 + has(occupied(position), landing)) - view.worth[cell]


@kernel
def standing(board: Board, position: Position, player: int) -> float:
    """The score so far and, in the middle of a turn, the gain of the best thrust to follow."""
    view, best = board.views[player], 0
    if player == position.player and position.phase in (SWITCH, CHAIN):
        for index in range(position.choices):
            kind, place = divmod(legal_action(position, index), len(view.cell))
            if kind < PICK:
                best = max(best, gain(view, position, integer(view.cell[place]), kind))
    return float(score(board, position, player) + best)
