"""A game's moves grouped into turns, by which every display numbers them from 1."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from sackson_envs.core.state import State

Turn: TypeAlias = list[tuple["State", int]]
"""One player's actions in a row, each with the state before it."""


def turns_of(final: "State") -> Iterator[Turn]:
    """Group all of a game's moves so far into turns. The last turn may be unfinished."""
    moves = zip(final.retrace(), (move[1] for move in final.history), strict=False)
    return (list(turn) for _, turn in groupby(moves, lambda move: move[0].player))


def turn_numbers(final: "State") -> list[int]:
    """List, for each move of a game, the number of the turn that it belongs to."""
    turns = groupby(player for player, _, _ in final.history)
    return [number for number, (_, turn) in enumerate(turns, 1) for _ in turn]


def mover(turn: Turn) -> int:
    return turn[0][0].player
