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
def best_gain(board: Board, position: Position) -> int:
    """The most points that one of the mover's legal thrusts gains."""
    view, best = board.views[mover(position)], 0
    for index in range(position.num_legal):
        kind, cell = decoded(view, legal_action(position, index))
        if kind < PICK:
            best = max(best, gain(view, position, cell, rules.moving_colour(position, cell), kind))
    return best


@kernel
def score_lead(board: Board, position: Position, observer: int) -> int:
    """By how much a player's score is above the best of the others."""
    own = best_other = 0
    for player in range(board.players):
        points = rules.score(board, position, player)
        own += points * (player == observer)
        best_other = max(best_other, points * (player != observer))
    return own - best_other


@kernel
def standing(board: Board, position: Position, player: int) -> float:
    """The score so far and, in the middle of a turn, the gain of the best thrust to follow."""
    in_turn = player == position.player and position.phase in (rules.SWITCH, rules.CHAIN)
    best = best_gain(board, position) if in_turn else 0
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
