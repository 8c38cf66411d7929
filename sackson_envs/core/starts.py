"""The positions that users give to start games from."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from sackson_envs.base.errors import InvalidPositionError
from sackson_envs.base.types import Array
from sackson_envs.core.state import State
from sackson_envs.engine.position import PLAYING
from sackson_envs.engine.reading import read_position

if TYPE_CHECKING:
    from sackson_envs.core.game import Game

Start: TypeAlias = State | Mapping[str, Any]


def checked_start(game: "Game", position: object) -> tuple[Array, Array | None]:
    """The record of a state or a dict that `game` can play on from, and a state's dice to come."""
    state = position.copy() if isinstance(position, State) else None
    rules, record = (state.game.rules, state.record) if state else read_position(position)
    if rules != game.rules:
        raise InvalidPositionError(f"The position is one of {rules}, but this is {game}.")
    if record["status"][0] != PLAYING:
        raise InvalidPositionError("The position's game is over. Start from one with a legal move.")
    return record, state.dice if state else None


def checked_starts(game: "Game", positions: object, n: int) -> list[tuple[Array, Array | None]]:
    """The `checked_start` of each of `n` games, from one position for all or one for each."""
    if isinstance(positions, str) or not isinstance(positions, Sequence):
        record, dice = checked_start(game, positions)
        # Games that share a start keep their own dice, or they would all be one game.
        return [(record, dice if n == 1 else None)] * n
    if len(positions) != n:
        raise InvalidPositionError(
            f"Give one position, or one for each of the {n} games, not {len(positions)}."
        )
    starts = []
    for i, position in enumerate(positions):
        try:
            starts.append(checked_start(game, position))
        except InvalidPositionError as error:
            raise InvalidPositionError(f"Game {i}: {error}") from None
    return starts
