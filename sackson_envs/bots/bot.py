"""The base class of all bots, and the checks of the answers that users' bots give."""

from abc import ABC
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from sackson_envs.base.checks import as_array, brief
from sackson_envs.base.errors import IllegalActionError, InvalidOptionError, OrderError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.resources import thread_count
from sackson_envs.base.types import Array
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.batch import Batch
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.state import State
from sackson_envs.engine.notation import NO_ACTION
from sackson_envs.engine.position import PLAYING
from sackson_envs.engine.random_streams import FOR_BOTS, STREAM, key_of, new_streams, offshoot

OUTSIDE = -2  # The `code` of a bot that compiled code cannot call, so that Python must ask it.


class Members(NamedTuple):
    """The bots from which a game draws the one that plays a seat."""

    bots: list["Bot"]
    shares: Array
    places: Array
    """For each bot, its place among its pool's names, or -1 if it has no pool."""


class Query(NamedTuple):
    """A request to a bot for an action in each of the `positions` that `games` lists."""

    positions: Positions
    games: Array
    streams: Array  # A random stream for every position.
    threads: int = 1
    may_forfeit: bool = False  # Whether an illegal answer becomes `NO_ACTION`, instead of raising.

    def offshoots(self) -> Array:
        """Make a new stream for each of the games, and move its own stream on."""
        new = offshoot(own := self.streams[self.games])
        self.streams[self.games] = own
        return new


class Bot(Picklable, ABC):
    """A player. `sackson_envs.bot` makes one, or a subclass defines `act` or `act_batch`.

    A subclass's `act` gets a copy of the state with other dice to come, and may answer with a
    number or a name. Its `act_batch` gets the `Positions` of all the games that wait for it.
    The methods that take `streams` draw from the caller's streams instead of the bot's own, so that
    the seed of an environment or of `selfplay` fixes the bots too.

    An illegal answer raises `IllegalActionError`. If the bot's attribute `forfeits` is true, it
    instead loses that game of an arena or that position of an exam, and is counted. Such a bot
    gives up by answering -1.

    Args:
        name: For reports. By default it is that of the class.
        seed: Fixes the bot's own random choices.
    """

    code = OUTSIDE
    forfeits = False
    is_exact = False  # Whether its choice in one game is the same, whatever games it is shown with.
    _pickled: ClassVar = stored("name forfeits _key _stream _streams_used")
    _structs: ClassVar = {"stream": STREAM}
    _streams_used = 1

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        if not any(map(cls._defines, ("act", "act_batch", "act_in_state", "act_in_positions"))):
            raise TypeError(f"{cls.__name__} must define act(state) or act_batch(positions).")
        return super().__new__(cls)

    def __init__(self, name: str | None = None, seed: int | None = None) -> None:
        vars(self).update({"_key": key_of(seed)} | ({} if name is None else {"name": name}))

    # A subclass's `__init__` need not call that one.

    @cached_property
    def name(self) -> str:
        """What reports call the bot."""
        return type(self).__name__

    @cached_property
    def _key(self) -> int:
        return key_of(None)

    @cached_property
    def _stream(self) -> Array:
        return new_streams(self._key, FOR_BOTS)

    @classmethod
    def _defines(cls, method: str) -> bool:
        return getattr(cls, method) is not getattr(Bot, method)

    def check(self, game: Game) -> None:
        """Make sure that the bot can play a game.

        Args:
            game: The game, with its options.

        Raises:
            InvalidOptionError: If the bot cannot play this game.
        """

    def network_for(self, game: Game) -> Array | None:
        """For the package's own use: the sparse network that compiled code plays it with."""
        return None

    def seated_bots(self) -> Members:
        """For the package's own use: the bots that play for this one. Only a pool has others."""
        return Members([self], np.ones(1), np.full(1, -1))

    def act(self, state: State) -> int:
        """Choose an action for the player to move.

        Args:
            state: The state, which does not change.

        Returns:
            The number of a legal action.

        Raises:
            InvalidOptionError: If the bot cannot play this game.
            OrderError: If the game is over.
        """
        self.check(in_play(state).game)
        return self.act_in_state(state, self._stream)

    def act_batch(self, batch: Batch | Positions) -> Array:
        """Choose an action in each of many games.

        Args:
            batch: A batch or an array of positions. It does not change.

        Returns:
            An action for each game. A finished one gets -1, which `Positions.step` ignores.

        Raises:
            InvalidOptionError: If the bot cannot play this game.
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
        streams = new_streams(self._key, FOR_BOTS, len(positions), self._streams_used)
        self._streams_used += len(positions)
        actions = np.full(len(positions), NO_ACTION, np.int64)
        if len(games):
            actions[games] = self.act_in_positions(Query(positions, games, streams, threads))
        return actions

    def act_in_state(self, state: State, streams: Array) -> int:
        """For the package's own use: a legal action in a game that is not over."""
        if self._defines("act") and not self._defines("act_in_positions"):
            return self._checked_answer(state, streams, False)
        # A copy, since another thread may move the state while this one runs without the GIL.
        query = Query(Positions.of(state), np.zeros(1, np.int64), streams)
        return self.act_in_positions(query).item()

    def act_in_positions(self, query: Query) -> Array:
        """For the package's own use: a legal action in each of the query's games."""
        positions, games, streams, _, may_forfeit = query
        if self._defines("act_batch"):
            return checked_actions(self, self.act_batch(positions[games]), query)
        actions = np.empty(len(games), np.int64)
        for k, i in enumerate(games):
            stream = streams[i : i + 1]
            state = State(positions.game, positions.array[i : i + 1].copy(), stream.copy())
            actions[k] = self._checked_answer(state, stream, may_forfeit)
        return actions

    def _users_answer(self, state: State) -> Any:
        return self.act(state)

    def _checked_answer(self, state: State, streams: Array, may_forfeit: bool) -> int:
        """Show the user's code a copy of the state with its own dice, and check the answer."""
        copy = state.copy()
        copy.dice = offshoot(streams)
        answer = self._users_answer(copy)
        try:
            read = state.parse_action if isinstance(answer, str) else state.game.notation.action
            return legal_answer(state, read(answer))
        except IllegalActionError as error:
            return forfeit_or_raise(self, error, may_forfeit)

    def analysis(self, state: State, streams: Array) -> Analysis:
        """For the package's own use: what `sackson_envs.analyse` returns."""
        raise InvalidOptionError(
            f"The bot {self.name} does not search, so it has no values. "
            "Use expert, alphabeta:N, mcts:N, alphazero:N or a SearchBot."
        )

    def __repr__(self) -> str:
        return f"<Bot {self.name}>"


def legal_answer(state: State, action: int) -> int:
    """Return the action if it is legal in the state, and otherwise raise with the reason."""
    if action not in state.legal_actions():
        raise state.refusal(action)
    return action


def checked_actions(bot: Bot, answer: Any, query: Query, spare: int = 0) -> Array:
    """Check a user's array of actions for a query, and drop the `spare` rows at its end."""
    positions, games, count = query.positions, query.games, len(query.games) + spare
    try:
        actions = positions.game.notation.actions(answer, count)[: len(games)]
        positions.refuse_illegal(games, actions)
        return actions
    except IllegalActionError as error:
        given = as_array(answer, f"The bot {bot.name} is at fault", IllegalActionError)
        # An array of another shape or type is a bug and not a move, so it never forfeits.
        are_moves = given.shape == (count,) and given.dtype.kind in "iu"
        forfeit_or_raise(bot, error, query.may_forfeit and are_moves)
    given, masks = given[: len(games)], positions[games].action_mask()
    is_legal = (masks * (np.arange(masks.shape[1]) == given[:, None])).any(axis=1)
    return np.where(is_legal, given.astype(np.int64), NO_ACTION)


def forfeit_or_raise(bot: Bot, reason: IllegalActionError, may_forfeit: bool) -> int:
    """Return `NO_ACTION` for an illegal answer that forfeits, or raise with the bot's name."""
    if not may_forfeit:
        raise IllegalActionError(f"The bot {bot.name} is at fault. {reason}") from None
    return NO_ACTION


def in_play(state: object) -> State:
    """Check that a user's `state` argument is the state of a game that is not over."""
    if not isinstance(state, State):
        raise InvalidOptionError(f"A bot acts on a State, not on {brief(state)}.")
    if state.over:
        raise OrderError("The game is over, so there is no action to choose.")
    return state
