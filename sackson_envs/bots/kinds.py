"""The kinds of bot: compiled ones, a user's function of observations, and a user's own object."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from sackson_envs.bots.compiled import OUTSIDE, choose, new_halt, new_tree
from sackson_envs.core import chance
from sackson_envs.core.batch import Batch
from sackson_envs.core.checks import brief
from sackson_envs.core.compiler import Array, quick_entry
from sackson_envs.core.crew import crew_entry
from sackson_envs.core.errors import IllegalActionError, InvalidOptionError, OrderError
from sackson_envs.core.game import Game
from sackson_envs.core.pickling import OwnsArrays
from sackson_envs.core.state import State
from sackson_envs.core.table import Table
from sackson_envs.core.threads import share

Policy: TypeAlias = Callable[[Array, Array], Any]
"""From float32 planes and int8 masks, each with a row for each game, to one action for each."""

_LONG_SEARCH = 5000  # From this many simulations on, a call runs where Ctrl-C can stop it.
_FIRST, _NO_HALT = np.zeros(1, np.int64), new_halt()


class Bot(OwnsArrays, ABC):
    """A player. `sackson_envs.bot` makes one.

    The methods that take `choices` draw from the caller's streams instead of the bot's own, so that
    the seed of an environment or of `selfplay` fixes the bots too.
    """

    code = OUTSIDE

    def __init__(self, name: str, seed: int | None = None) -> None:
        self.name = name
        self._key = chance.key_of(seed)
        self._choices = chance.streams(self._key, chance.CHOICES)
        self._streams_used = 1

    def check(self, game: Game) -> None:
        """Raise if the bot cannot play this game."""

    def act(self, state: State) -> int:
        """The bot's action for the player to move. The state does not change."""
        if not isinstance(state, State):
            raise InvalidOptionError(f"A bot acts on a State, not on {brief(state)}.")
        if state.over:
            raise OrderError("The game is over, so there is no action to choose.")
        self.check(state.game)
        return self.act_in_state(state, self._choices)

    def act_batch(self, batch: Batch) -> Array:
        """The bot's action in every game of a batch. The games do not change."""
        if not isinstance(batch, Batch):
            raise InvalidOptionError(f"act_batch takes a Batch, not {brief(batch)}.")
        self.check(batch.game)
        table = batch.ready()
        with table.in_use:
            choices = chance.streams(self._key, chance.CHOICES, table.n, self._streams_used)
            self._streams_used += table.n
            return self.act_in_table(table, np.arange(table.n), choices)

    @abstractmethod
    def act_in_state(self, state: State, choices: Array) -> int:
        """A legal action in a game that is not over."""

    @abstractmethod
    def act_in_table(self, table: Table, games: Array, choices: Array) -> Array:
        """A legal action for each of some games. `choices` has a stream for all of the table's."""

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        """Name the bot in an error about its answer."""
        try:
            yield
        except IllegalActionError as error:
            raise IllegalActionError(f"The bot {self.name} is at fault. {error}") from None

    def __repr__(self) -> str:
        return f"<Bot {self.name}>"


class CompiledBot(Bot):
    """`random`, `greedy` or `mcts:N`."""

    def __init__(self, name: str, code: int, seed: int | None) -> None:
        super().__init__(name, seed)
        self.code = code

    def act_in_state(self, state: State, choices: Array) -> int:
        if self.code <= 0:
            return _choose_one(state.game.rules.board, state.record, self.code, choices, _NO_HALT)
        # A copy, since another thread may move the state while this one runs without the GIL.
        return int(self._act(state.game, state.record.copy(), _FIRST, choices, threads=1)[0])

    def act_in_table(self, table: Table, games: Array, choices: Array) -> Array:
        threads = table.threads if self.code > 0 else table.threads_for(len(games))
        return self._act(table.game, table.positions, games, choices, threads)

    def _act(
        self, game: Game, positions: Array, games: Array, choices: Array, threads: int
    ) -> Array:
        actions, halt = np.empty(len(games), np.int64), new_halt()
        arrays = (game.rules.board, positions, self.code, choices, halt)

        def act(start: int, stop: int) -> None:
            nodes, part = new_tree(game, [self.code]), slice(start, stop)
            _choose(stop - start, 1, *arrays, games[part], nodes, actions[part])

        if self.code <= 0:
            _choose(len(games), threads, *arrays, games, None, actions)
        elif self.code * len(games) < _LONG_SEARCH:
            act(0, len(games))
        else:
            act(0, 0)  # Compiling stays on this thread, where Ctrl-C reaches it.
            share(act, len(games), threads, block=1 + len(games) // (8 * threads), halt=halt)
        return actions


class PolicyBot(Bot):
    """A `Policy`. It is called once for all the games in which it is to move."""

    def __init__(self, policy: Policy, name: str | None = None) -> None:
        super().__init__(name or getattr(policy, "__name__", type(policy).__name__))
        self.policy = policy

    def act_in_state(self, state: State, choices: Array) -> int:
        seen = state.observe()
        answer = self.policy(seen["observation"][None], seen["action_mask"][None])
        with self._blamed():
            return _legal(state, int(state.game.notation.actions(answer, 1)[0]))

    def act_in_table(self, table: Table, games: Array, choices: Array) -> Array:
        answer = self.policy(*table.observe(games))
        with self._blamed():
            actions = table.game.notation.actions(answer, len(games))
            table.refuse_illegal(games, actions)
        return actions


class StateBot(Bot):
    """Any object with `act(state) -> action`. It gets a copy with dice of its own."""

    def __init__(self, player: Any) -> None:
        super().__init__(type(player).__name__)
        self.player = player

    def act_in_state(self, state: State, choices: Array) -> int:
        copy = state.copy()
        copy.dice = chance.offshoot(choices)
        answer = self.player.act(copy)
        with self._blamed():
            read = state.parse_action if isinstance(answer, str) else state.game.notation.action
            return _legal(state, read(answer))

    def act_in_table(self, table: Table, games: Array, choices: Array) -> Array:
        actions = [self.act_in_state(table.state(i), choices[i : i + 1]) for i in games.tolist()]
        return np.array(actions, np.int64)


def _legal(state: State, action: int) -> int:
    if action not in state.legal_actions():
        raise state.refusal(action)
    return action


@quick_entry
def _choose_one(boards: Array, positions: Array, code: int, choices: Array, halt: Array) -> int:
    return choose(boards[0], positions[0], code, choices[0], None, halt)


@crew_entry
def _choose(
    boards: Array,
    positions: Array,
    code: int,
    choices: Array,
    halt: Array,
    games: Array,
    nodes: Any,
    actions: Array,
    start: int,
    stop: int,
) -> None:
    for k in range(start, stop):
        actions[k] = choose(boards[0], positions[games[k]], code, choices[games[k]], nodes, halt)
