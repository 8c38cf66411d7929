"""Many games that step together, every seat the caller's."""

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sackson_envs.core import chance
from sackson_envs.core.bits import natural
from sackson_envs.core.chance import STREAM, ahead
from sackson_envs.core.checks import flag, whole_number
from sackson_envs.core.compiler import Array, Position, Struct, entry, kernel
from sackson_envs.core.crew import crew_entry
from sackson_envs.core.errors import IllegalActionWarning, OrderError
from sackson_envs.core.layers import fill
from sackson_envs.core.limits import MAX_GAMES
from sackson_envs.core.output import write_mask, write_planes
from sackson_envs.core.pickling import OwnsArrays
from sackson_envs.core.position import (
    PLAYING,
    TERMINATED,
    TRUNCATED,
    deal_playable,
    is_legal,
    mover,
    random_action,
    step,
)
from sackson_envs.core.rewards import NOBODY, open_ledger, open_one, pay, reward_terms
from sackson_envs.core.scratch import scratch
from sackson_envs.core.state import State
from sackson_envs.core.table import Table

if TYPE_CHECKING:
    from sackson_envs.core.game import Game

Start: TypeAlias = State | Mapping[str, Any]

# Orders that stand in for an action: only show the game, adopt its new position, deal anew.
_SHOW, _ADOPT, _DEAL = -1, -2, -3


class Step(NamedTuple):
    """Arrays over the games of a batch.

    A finished game is dealt anew in the same step: `rewards` and the two flags belong to the game
    that ended, the rest to the new one.
    """

    observation: Array
    """The planes of the player to move."""
    action_mask: Array
    player: Array
    rewards: Array
    """Games × players."""
    terminated: Array
    truncated: Array


class Batch(OwnsArrays):
    """`Game.batch` makes one. `table` holds its arrays, for the package's own use."""

    def __init__(
        self,
        game: "Game",
        n: int,
        seed: int | None,
        threads: int | None,
        dtype: DTypeLike,
        copy: bool,
        reward: str,
        shaping: bool,
        illegal: str,
    ) -> None:
        self._terms = reward_terms(game, reward, shaping, illegal)
        self._forfeit = bool(self._terms["forfeit"][0])
        self._copy = flag("copy", copy)
        key, n = chance.key_of(seed), whole_number("The number of games", n, 1, MAX_GAMES)
        # With fresh arrays, a caller holds one step's while the next is written.
        self.table = Table(game, n, threads, dtype, outputs=1 + self._copy)
        self.table.seed(key)
        self._games = np.arange(self.table.n)
        self._buffers: tuple[Step, tuple[Array, ...]] | None = None
        self._forfeited = np.zeros(1, np.int64)  # A game that the step forfeited, or else `n`.
        self._started = False
        # Each step also picks a random action, while the game is in its thread's cache. The pick
        # moves no stream, and `_draws` counts those that were taken.
        self._suggestions, self._suggested, self._draws = np.empty(n, np.int64), False, 0

    @property
    def game(self) -> "Game":
        return self.table.game

    def __len__(self) -> int:
        return self.table.n

    def reset(
        self, seed: int | None = None, positions: Start | Sequence[Start] | None = None
    ) -> Step:
        """Deal every game anew, or start from `positions`: one for all games, or one for each.

        Without a seed, the random streams go on from where they were.
        """
        table = self.table
        with table.in_use:
            starts = [] if positions is None else table.starts(positions)
            key = None if seed is None else chance.key_of(seed)
            for i, start in enumerate(starts):
                table.place(i, *start)
            if key is not None:
                table.seed(key)
                self._draws = 0
            result = self._run(np.full(table.n, _ADOPT if starts else _DEAL))
            self._started = True
            return result

    def step(self, actions: ArrayLike) -> Step:
        """Make one action in every game."""
        with self.ready().in_use:
            numbers = self.game.notation.actions(actions, self.table.n)
            if not self._forfeit:
                self.table.refuse_illegal(self._games, numbers)
            return self._run(numbers)

    def observe(self) -> Step:
        """The games as they stand, with no rewards and no flags set."""
        with self.ready().in_use:
            return self._run(np.full(self.table.n, _SHOW))

    def random_actions(self) -> Array:
        """For each game, one of its legal actions, all equally likely."""
        with (table := self.ready()).in_use:
            if not self._suggested:
                _suggest_all(table.positions, table.choices, self._draws, self._suggestions)
            self._draws, self._suggested = self._draws + 1, False
            return self._suggestions.copy()

    def state(self, i: int) -> State:
        """A copy of game `i`, with its dice to come."""
        with self.ready().in_use:
            return self.table.state(self.table.index(i))

    def set_state(self, i: int, position: Start) -> None:
        """Replace game `i` by a state, with its dice to come, or by a position's dict."""
        with (table := self.ready()).in_use:
            i = table.index(i)
            table.place(i, *table.start(position))
            self._suggested = False
            open_one(self.game.rules.board, table.positions[i:], self._terms, table.ledgers[i:])

    def ready(self) -> Table:
        """For the package's own use: the table, once it holds games."""
        if not self._started:
            raise OrderError("The batch has no games yet. Call reset() first.")
        return self.table

    def _outputs(self) -> tuple[Step, tuple[Array, ...]]:
        """A step to fill in, and its arrays with one flat row of planes for each game."""
        table, n = self.table, self.table.n
        planes, masks = table.new_views()
        rewards = np.empty((n, self.game.num_players), np.float32)
        flags = np.empty(n, np.bool_), np.empty(n, np.bool_)
        result = Step(planes, masks, np.empty(n, np.int64), rewards, *flags)
        outputs = result, (planes.reshape(n, -1), *result[1:])
        if not self._copy:
            self._buffers = outputs
        return outputs

    def _run(self, orders: Array) -> Step:
        table, forfeit = self.table, self._forfeited
        result, arrays = self._buffers or self._outputs()
        self._suggested, forfeit[0] = False, table.n
        _step(
            *(table.n, table.threads_for(table.n), table.game.rules.board, self._terms),
            *(table.positions, table.dice, table.ledgers, orders, *arrays, table.streaming),
            *(forfeit, table.choices, self._draws, self._suggestions),
        )
        self._suggested = True
        if (game := forfeit[0]) < table.n:
            warnings.warn(
                f"Game {game}: action {orders[game]} is not legal, so its player forfeits, as does "
                'any other with an illegal action. Use the action mask, or illegal="raise".',
                IllegalActionWarning,
                stacklevel=3,
            )
        return result

    def __getstate__(self) -> dict[str, Any]:
        with self.table.in_use:
            return self.__dict__ | {"_buffers": None}

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} × {self.game}>"


@kernel
def _suggestion(position: Position, choices: Struct, draws: int) -> int:
    stream = scratch(STREAM)
    stream.state = ahead(choices, draws)
    return random_action(position, stream)


@entry
def _suggest_all(positions: Array, choices: Array, draws: int, suggestions: Array) -> None:
    for i in range(len(positions)):
        suggestions[i] = _suggestion(positions[i], choices[i], draws)


@crew_entry
def _step(
    boards: Array,
    all_terms: Array,
    positions: Array,
    dice: Array,
    ledgers: Array,
    orders: Array,
    planes: Array,
    masks: Array,
    players: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
    streaming: bool,
    forfeit: Array,
    choices: Array,
    draws: int,
    suggestions: Array,
    start: int,
    stop: int,
) -> None:
    """Carry out each game's order."""
    board, terms = boards[0], all_terms[0]
    fill(rewards[start:stop], 0)
    for i in range(natural(start), stop):
        position, order, status = positions[i], orders[i], PLAYING
        if order >= 0:
            if is_legal(position, order):
                step(board, position, order, dice[i])
                offender, status = NOBODY, position.status
            else:
                offender, status = mover(position), TERMINATED
                forfeit[0] = min(forfeit[0], i)
            if status != PLAYING or terms.shaping:
                pay(board, position, terms, ledgers[i], offender, rewards[i])
        if status != PLAYING or order <= _ADOPT:
            if order != _ADOPT:
                deal_playable(board, position, dice[i])
            open_ledger(board, position, terms, ledgers[i])
        terminated[i], truncated[i] = status == TERMINATED, status == TRUNCATED
        players[i], suggestions[i] = mover(position), _suggestion(position, choices[i], draws)
        write_planes(planes[i], board, position, mover(position), streaming)
        write_mask(masks[i], position, mover(position), streaming)
