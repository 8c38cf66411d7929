"""The positions that users give to start games from."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np

from sackson_envs.base.errors import InvalidPositionError, raising_as
from sackson_envs.base.pickling import from_fields, to_fields
from sackson_envs.base.types import Array
from sackson_envs.core.positions import Positions
from sackson_envs.core.state import State
from sackson_envs.engine.position import PLAYING
from sackson_envs.engine.reading import read_position

if TYPE_CHECKING:
    from sackson_envs.core.game import Game

Start: TypeAlias = State | Mapping[str, Any]
Starts: TypeAlias = Start | Sequence[Start] | Positions
_OVER = "The position's game is over. Start from one with a legal move."


def checked_start(game: "Game", position: object) -> tuple[Array, Array | None]:
    """Check a state or a dict to start `game` from. Returns its struct, and a state's dice."""
    state = position.copy() if isinstance(position, State) else None
    rules, array = (state.game.rules, state.array) if state else read_position(position)
    if rules != game.rules:
        raise InvalidPositionError(f"The position is one of {rules}, but this is {game}.")
    if array["status"][0] != PLAYING:
        raise InvalidPositionError(_OVER)
    return array, state.dice if state else None


def checked_starts(
    game: "Game", positions: object, n: int, chosen: Array | None = None
) -> tuple[Array, dict[int, Array]]:
    """Check one start for all `n` games or one for each. Returns the structs and states' dice.

    There may also be one position for each of the `chosen` games.
    """
    count = _count(positions)
    if chosen is not None and count == np.count_nonzero(chosen) < n:
        games, structs = np.flatnonzero(chosen), np.zeros(n, game.rules.position_dtype)
        structs[games], own_dice = checked_starts(game, positions, len(games))
        return structs, {games[k]: dice for k, dice in own_dice.items()}
    if isinstance(positions, Positions) and positions.game != game:
        raise InvalidPositionError(f"The positions are of {positions.game}, but this is {game}.")
    if count != n and (count != 1 or _is_list(positions)):
        raise InvalidPositionError(
            f"Give one position, or one for each of the {n} games, not {count}."
        )
    if isinstance(positions, Positions):
        if positions.over.any():
            raise InvalidPositionError(f"Game {positions.over.argmax()}: {_OVER}")
        return np.broadcast_to(positions.checked(), n), {}
    if not _is_list(positions):
        array, own = checked_start(game, positions)
        # Games that share a start keep their own dice, or they would all be one game.
        return np.broadcast_to(array, n), {0: own} if n == 1 and own is not None else {}
    structs = np.empty(n, game.rules.position_dtype)
    dice: dict[int, Array] = {}
    for i, position in enumerate(positions):
        with raising_as(InvalidPositionError, f"Game {i}:"):
            structs[i : i + 1], own = checked_start(game, position)
        dice |= {} if own is None else {i: own}
    return structs, dice


def start_pool(game: "Game", starts: object) -> Positions:
    """Check a user's `starts` argument: any number of the game's positions, none of them over."""
    if not (count := _count(starts)):
        raise InvalidPositionError("starts must hold at least one position.")
    # A plain copy would leave the padding undefined, and JAX's states show every byte.
    fields = to_fields(checked_starts(game, starts, count)[0])
    return Positions(game, from_fields(np.zeros(count, game.rules.position_dtype), fields))


def _is_list(positions: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(positions, Sequence) and not isinstance(positions, str)


def _count(positions: object) -> int:
    return len(positions) if isinstance(positions, Positions) or _is_list(positions) else 1
