"""Many positions of one game in an array."""

from typing import TYPE_CHECKING

import numpy as np

from sackson_envs.base.errors import IllegalActionError
from sackson_envs.base.types import Array
from sackson_envs.core.state import State
from sackson_envs.engine.position import first_illegal
from sackson_envs.engine.random_streams import STREAM

if TYPE_CHECKING:
    from sackson_envs.core.game import Game


class Positions:
    """What bots are shown of many games: the positions, without the dice to come."""

    def __init__(self, game: "Game", array: Array) -> None:
        self.game, self.array = game, array

    def state(self, i: int) -> State:
        return State(self.game, self.array[i : i + 1].copy(), np.zeros(1, STREAM))

    def refuse_illegal(self, games: Array, actions: Array) -> None:
        """Raise if one of the `actions` is not legal in its game."""
        if (k := first_illegal(self.array, games, actions)) >= 0:
            reason = self.state(int(games[k])).refusal(int(actions[k]))
            raise IllegalActionError(f"Game {games[k]}, action {actions[k]}: {reason}")
