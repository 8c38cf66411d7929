"""One game under an environment's reward options, with every seat the caller's."""

import warnings
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import IllegalActionWarning, InvalidOptionError, OrderError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array
from sackson_envs.core.game import Game
from sackson_envs.core.starts import checked_start
from sackson_envs.core.state import State
from sackson_envs.engine.position import TERMINATED
from sackson_envs.engine.rewards import NOBODY, PAYOFF, SHAPING_STATE, begin_shaping_one, pay_one

NOT_RESET = "The environment has no game yet. Call reset() first."


def reset_option(options: object, name: str) -> object:
    """Get one of `reset`'s options. Unknown ones are ignored, as the libraries' checkers expect."""
    if options is not None and not isinstance(options, Mapping):
        raise InvalidOptionError(f"reset's options must be a dict, not {brief(options)}.")
    return options.get(name) if options else None


def first_state(game: Game, position: object, dice: Array, seeded: bool) -> State:
    """Copy a given position. A `State` keeps its moves, and its dice unless `seeded`."""
    array, own_dice = checked_start(game, position)
    state = position.copy() if isinstance(position, State) else State(game, array, dice)
    state.dice = dice if seeded or own_dice is None else own_dice
    return state


def object_to(state: State, action: int, payoff: Array, stacklevel: int) -> None:
    """Raise for an illegal action, or warn that its player forfeits, as the payoff says."""
    if not payoff["forfeit"][0]:
        raise state.refusal(action)
    # Python remembers every distinct warning, so this one does not list the legal moves.
    warnings.warn(
        f"{state.action_name(action)} (action {action}) is not legal for "
        f"player_{state.player}, who forfeits. "
        'Use the action mask, or illegal="raise" to see the reason.',
        IllegalActionWarning,
        stacklevel=stacklevel + 1,
    )


class Episode(Picklable):
    """A game with its rewards. Shaping counts from the position that the episode is made in."""

    _pickled: ClassVar = stored("state offender cut_short shaping _payoff _shaping_state")
    _structs: ClassVar = {"payoff": PAYOFF, "shaping_state": SHAPING_STATE}

    def __init__(self, state: State, payoff: Array) -> None:
        self.state = state
        self.offender = NOBODY
        self.cut_short = False  # By the environment's limit, not the game's.
        self._payoff = payoff
        self._shaping_state = np.zeros(1, SHAPING_STATE)
        self.shaping = bool(payoff["shaping"][0])
        if self.shaping:
            begin_shaping_one(state.game.rules.board, state.array, payoff, self._shaping_state)

    @property
    def over(self) -> bool:
        return self.state.over or self.offender != NOBODY or self.cut_short

    @property
    def truncated(self) -> bool:
        return self.state.truncated or self.cut_short

    def require_unfinished(self) -> None:
        if self.over:
            raise OrderError("The position was played to its end outside step(). Call reset().")

    def forfeit(self, action: int) -> tuple[int, int]:
        """Raise for an illegal action, or end the game by it. Returns its player and the status."""
        self.require_unfinished()
        object_to(self.state, action, self._payoff, stacklevel=3)
        self.offender = self.state.player
        return self.offender, TERMINATED

    def pay(self) -> list[float]:
        """Work out each player's reward since the last call."""
        state = self.state
        rewards = np.empty(state.game.num_players)
        board = state.game.rules.board
        shaping_state = self._shaping_state if self.shaping else None
        pay_one(board, state.array, self._payoff, shaping_state, self.offender, rewards)
        return rewards.tolist()

    def final_scores(self) -> Array:
        """Every player's score once the episode is over, and zeros before."""
        players = self.state.game.num_players
        return np.array(self.state.scores()) if self.over else np.zeros(players, np.int64)
