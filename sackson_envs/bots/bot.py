"""What every bot has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import InvalidOptionError, OrderError
from sackson_envs.base.machine import thread_count
from sackson_envs.base.pickling import Picklable
from sackson_envs.base.types import Array
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.batch import Batch
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.state import State
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.position import NO_ACTION, PLAYING
from sackson_envs.engine.random_streams import FOR_BOTS, STREAM, key_of, new_streams

OUTSIDE = -2  # The `code` of a bot that compiled code cannot call, so that Python must ask it.


class Bot(Picklable, ABC):
    """A player. `sackson_envs.bot` makes one.

    The methods that take `choices` draw from the caller's streams instead of the bot's own, so that
    the seed of an environment or of `selfplay` fixes the bots too.
    """

    code = OUTSIDE
    is_exact = False  # Whether its choice in one game is the same, whatever games it is shown with.
    _records: ClassVar = {"_choices": STREAM}

    def __init__(self, name: str, seed: int | None = None) -> None:
        self.name = name
        self._key = key_of(seed)
        self._choices = new_streams(self._key, FOR_BOTS)
        self._streams_used = 1

    def check(self, game: Game) -> None:
        """Raise if the bot cannot play this game."""

    def table_for(self, game: Game) -> Array | None:
        """For the package's own use: the sparse network that compiled code plays it with."""
        return None

    def act(self, state: State) -> int:
        """The bot's action for the player to move. The state does not change."""
        self.check(in_play(state).game)
        return self.act_in_state(state, self._choices)

    def act_batch(self, batch: Batch | Positions) -> Array:
        """The bot's action in every game of a batch, or in every position. They do not change.

        A finished game among positions gets -1, which `Positions.step` ignores.
        """
        if isinstance(batch, Positions):
            return self._act_in_all(batch, thread_count(None))
        if not isinstance(batch, Batch):
            raise InvalidOptionError(f"act_batch takes a Batch or Positions, not {brief(batch)}.")
        with (arrays := batch.ready()).in_use:
            return self._act_in_all(Positions(batch.game, arrays.positions), arrays.threads)

    def _act_in_all(self, positions: Positions, threads: int) -> Array:
        self.check(positions.game)
        games = np.flatnonzero(positions.checked()["status"] == PLAYING)
        choices = new_streams(self._key, FOR_BOTS, len(positions), self._streams_used)
        self._streams_used += len(positions)
        actions = np.full(len(positions), NO_ACTION, np.int64)
        if len(games):
            actions[games] = self.act_in_positions(positions, games, choices, threads)
        return actions

    @abstractmethod
    def act_in_state(self, state: State, choices: Array) -> int:
        """A legal action in a game that is not over."""

    def act_in_positions(
        self, positions: Positions, games: Array, choices: Array, threads: int
    ) -> Array:
        """A legal action in each of some positions. `choices` has a stream for all of them."""
        actions = np.empty(len(games), np.int64)
        for k, i in enumerate(games):
            state = State(
                positions.game, positions.array[i : i + 1].copy(), choices[i : i + 1].copy()
            )
            actions[k] = self.act_in_state(state, choices[i : i + 1])
        return actions

    def analysis(self, state: State, choices: Array) -> Analysis:
        """For the package's own use: what `sackson_envs.analyse` returns."""
        raise InvalidOptionError(
            f"The bot {self.name} does not search, so it has no values. "
            "Use expert, alphabeta:N, mcts:N, alphazero:N or a SearchBot."
        )

    def _act_alone(self, state: State, choices: Array) -> int:
        # A copy, since another thread may move the state while this one runs without the GIL.
        return self.act_in_positions(Positions.of(state), np.zeros(1, np.int64), choices, 1).item()

    def __repr__(self) -> str:
        return f"<Bot {self.name}>"


def in_play(state: object) -> State:
    """A user's `state` argument, checked."""
    if not isinstance(state, State):
        raise InvalidOptionError(f"A bot acts on a State, not on {brief(state)}.")
    if state.over:
        raise OrderError("The game is over, so there is no action to choose.")
    return state


def ask_bots(
    game: Game, arrays: GameArrays, bots: Sequence[Bot], games: Array, places: Array
) -> Array:
    """An action for each of the games from the bot at its place. Each bot is called once."""
    actions, positions = np.empty(len(games), np.int64), Positions(game, arrays.positions)
    for bot in dict.fromkeys(bots):
        its_turn = np.array([other is bot for other in bots])[places]
        if len(its := games[its_turn]):
            actions[its_turn] = bot.act_in_positions(positions, its, arrays.choices, arrays.threads)
    return actions
