"""What every bot has."""

from abc import ABC
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from sackson_envs.base.checks import as_array, brief
from sackson_envs.base.cpus import thread_count
from sackson_envs.base.errors import IllegalActionError, InvalidOptionError, OrderError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.batch import Batch
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.state import State
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.position import NO_ACTION, PLAYING
from sackson_envs.engine.random_streams import FOR_BOTS, STREAM, key_of, new_streams, offshoot

OUTSIDE = -2  # The `code` of a bot that compiled code cannot call, so that Python must ask it.


class IllegalAnswerError(IllegalActionError):
    """A bot's answers for some `games`. Of its `actions`, the illegal ones are `NO_ACTION`."""

    games: Array
    actions: Array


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
            actions[games] = self.act_in_positions(positions, games, streams, threads)
        return actions

    def act_in_state(self, state: State, streams: Array) -> int:
        """For the package's own use: a legal action in a game that is not over."""
        if self._defines("act") and not self._defines("act_in_positions"):
            return answer_in_state(self, self.act, state, streams)
        # A copy, since another thread may move the state while this one runs without the GIL.
        return self.act_in_positions(Positions.of(state), np.zeros(1, np.int64), streams, 1).item()

    def act_in_positions(
        self, positions: Positions, games: Array, streams: Array, threads: int
    ) -> Array:
        """For the package's own use: a legal action in each of some positions.

        `streams` has a stream for all of them.
        """
        if self._defines("act_batch") and not self._defines("act_in_state"):
            return legal_answers(self, self.act_batch(positions[games]), positions, games)
        actions, first = np.full(len(games), NO_ACTION, np.int64), None
        for k, i in enumerate(games):
            state = State(
                positions.game, positions.array[i : i + 1].copy(), streams[i : i + 1].copy()
            )
            try:
                actions[k] = self.act_in_state(state, streams[i : i + 1])
            except IllegalAnswerError as error:
                first = first or error
        if first:
            first.games, first.actions = games, actions
            raise first
        return actions

    def analysis(self, state: State, streams: Array) -> Analysis:
        """For the package's own use: what `sackson_envs.analyse` returns."""
        raise InvalidOptionError(
            f"The bot {self.name} does not search, so it has no values. "
            "Use expert, alphabeta:N, mcts:N, alphazero:N or a SearchBot."
        )

    def __repr__(self) -> str:
        return f"<Bot {self.name}>"


def answer_in_state(bot: Bot, act: Callable[[State], Any], state: State, streams: Array) -> int:
    """Ask a user's code, which gets a copy with dice of its own."""
    copy = state.copy()
    copy.dice = offshoot(streams)
    answer = act(copy)
    with blamed(bot):
        read = state.parse_action if isinstance(answer, str) else state.game.notation.action
        return legal_answer(state, read(answer))


def legal_answer(state: State, action: int) -> int:
    if action not in state.legal_actions():
        raise state.refusal(action)
    return action


def legal_answers(
    bot: Bot, answer: Any, positions: Positions, games: Array, spare: int = 0
) -> Array:
    """A user's actions for some games, checked. Those of some `spare` rows follow them."""
    count = len(games) + spare
    try:
        with blamed(bot):
            actions = positions.game.notation.actions(answer, count)[: len(games)]
            positions.refuse_illegal(games, actions)
    except IllegalAnswerError as error:
        given = as_array(answer, f"The bot {bot.name} is at fault", IllegalActionError)
        if given.shape != (count,) or given.dtype.kind not in "iu":  # A bug, and not a move.
            raise IllegalActionError(str(error)) from None
        given, masks = given[: len(games)], positions[games].action_mask()
        is_legal = (masks * (np.arange(masks.shape[1]) == given[:, None])).any(axis=1)
        error.games, error.actions = games, np.where(is_legal, given.astype(np.int64), NO_ACTION)
        raise
    return actions


def actions_or_forfeits(
    bot: Bot, positions: Positions, games: Array, streams: Array, threads: int
) -> Array:
    """`act_in_positions`, with `NO_ACTION` for each illegal answer of a bot that `forfeits`."""
    try:
        return bot.act_in_positions(positions, games, streams, threads)
    except IllegalAnswerError as error:
        # A user's code may have asked another bot about other games.
        if not bot.forfeits or getattr(error, "games", None) is not games:
            raise
        return error.actions


@contextmanager
def blamed(bot: Bot) -> Iterator[None]:
    """Name the bot in an error about its answer."""
    try:
        yield
    except IllegalActionError as error:
        raise IllegalAnswerError(f"The bot {bot.name} is at fault. {error}") from None


def in_play(state: object) -> State:
    """A user's `state` argument, checked."""
    if not isinstance(state, State):
        raise InvalidOptionError(f"A bot acts on a State, not on {brief(state)}.")
    if state.over:
        raise OrderError("The game is over, so there is no action to choose.")
    return state


def ask_bots(
    game: Game,
    arrays: GameArrays,
    bots: Sequence[Bot],
    games: Array,
    places: Array,
    may_forfeit: bool = False,
) -> Array:
    """An action for each of the games from the bot at its place. Each bot is called once."""
    actions, positions = np.empty(len(games), np.int64), Positions(game, arrays.positions)
    for bot in dict.fromkeys(bots):
        its_turn = np.array([other is bot for other in bots])[places]
        if len(its := games[its_turn]):
            ask = partial(actions_or_forfeits, bot) if may_forfeit else bot.act_in_positions
            actions[its_turn] = ask(positions, its, arrays.bot_streams, arrays.threads)
    return actions
