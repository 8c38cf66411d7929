"""Many games that step together, every seat the caller's."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sackson_envs.base.checks import checked_index, flag, whole_number
from sackson_envs.base.errors import IllegalActionWarning, OrderError
from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.base.pickling import Picklable
from sackson_envs.base.types import Array
from sackson_envs.core.positions import Positions
from sackson_envs.core.starts import Start, checked_start, checked_starts
from sackson_envs.core.state import State
from sackson_envs.engine.batch_step import step_all, suggest_all
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.position import ADOPT, DEAL, SHOW
from sackson_envs.engine.random_streams import key_of
from sackson_envs.engine.rewards import TERMS, open_one, reward_terms

if TYPE_CHECKING:
    from sackson_envs.core.game import Game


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


class Batch(Picklable):
    """`Game.batch` makes one. `arrays` is for the package's own use."""

    _records: ClassVar = {"_terms": TERMS}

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
        self._terms = reward_terms(game.rules, reward, shaping, illegal)
        self._forfeit = bool(self._terms["forfeit"][0])
        self._copy = flag("copy", copy)
        key, n = key_of(seed), whole_number("The number of games", n, 1, MAX_GAMES)
        # With fresh arrays, a caller holds one step's while the next is written.
        self.arrays = GameArrays(game.rules, n, threads, dtype, outputs=1 + self._copy)
        self._game = game
        self.arrays.seed(key)
        self._games = np.arange(self.arrays.n)
        self._buffers: tuple[Step, tuple[Array, ...]] | None = None
        self._forfeited = np.zeros(1, np.int64)  # A game that the step forfeited, or else `n`.
        self._started = False
        # Each step also picks a random action, while the game is in its thread's cache. The pick
        # moves no stream, and `_draws` counts those that were taken.
        self._suggestions, self._suggested, self._draws = np.empty(n, np.int64), False, 0

    @property
    def game(self) -> "Game":
        return self._game

    def __len__(self) -> int:
        return self.arrays.n

    def reset(
        self, seed: int | None = None, positions: Start | Sequence[Start] | Positions | None = None
    ) -> Step:
        """Deal every game anew, or start from `positions`: one for all games, or one for each.

        Without a seed, the random streams go on from where they were.
        """
        arrays = self.arrays
        with arrays.in_use:
            starts = () if positions is None else checked_starts(self.game, positions, arrays.n)
            key = None if seed is None else key_of(seed)
            if starts:
                arrays.place(*starts, np.ones(arrays.n, np.bool_))
            if key is not None:
                arrays.seed(key)
                self._draws = 0
            result = self._run(np.full(arrays.n, ADOPT if starts else DEAL))
            self._started = True
            return result

    def step(self, actions: ArrayLike) -> Step:
        """Make one action in every game."""
        with self.ready().in_use:
            numbers = self.game.notation.actions(actions, self.arrays.n)
            if not self._forfeit:
                Positions(self.game, self.arrays.positions).refuse_illegal(self._games, numbers)
            return self._run(numbers)

    def observe(self) -> Step:
        """The games as they stand, with no rewards and no flags set."""
        with self.ready().in_use:
            return self._run(np.full(self.arrays.n, SHOW))

    def random_actions(self) -> Array:
        """For each game, one of its legal actions, all equally likely."""
        with (arrays := self.ready()).in_use:
            if not self._suggested:
                suggest_all(arrays.positions, arrays.choices, self._draws, self._suggestions)
            self._draws, self._suggested = self._draws + 1, False
            return self._suggestions.copy()

    def state(self, i: int) -> State:
        """A copy of game `i`, with its dice to come."""
        with self.ready().in_use:
            return State.within(self.game, self.arrays, i)

    def positions(self) -> Positions:
        """A copy of all games' positions, without the dice to come."""
        with (arrays := self.ready()).in_use:
            return Positions(self.game, arrays.positions)[:]

    def set_state(self, i: int, position: Start) -> None:
        """Replace game `i` by a state, with its dice to come, or by a position's dict."""
        with (arrays := self.ready()).in_use:
            i = checked_index(i, arrays.n)
            arrays.positions[i : i + 1], dice = checked_start(self.game, position)
            if dice is not None:
                arrays.dice[i] = dice[0]
            self._suggested = False
            open_one(self.game.rules.board, arrays.positions[i:], self._terms, arrays.ledgers[i:])

    def ready(self) -> GameArrays:
        """For the package's own use: the arrays, once they hold games."""
        if not self._started:
            raise OrderError("The batch has no games yet. Call reset() first.")
        return self.arrays

    def _outputs(self) -> tuple[Step, tuple[Array, ...]]:
        """A step to fill in, and its arrays with one flat row of planes for each game."""
        arrays, n = self.arrays, self.arrays.n
        planes, masks = arrays.new_views()
        rewards = np.empty((n, self.game.num_players), np.float32)
        flags = np.empty(n, np.bool_), np.empty(n, np.bool_)
        result = Step(planes, masks, np.empty(n, np.int64), rewards, *flags)
        outputs = result, (planes.reshape(n, -1), *result[1:])
        if not self._copy:
            self._buffers = outputs
        return outputs

    def _run(self, orders: Array) -> Step:
        arrays, forfeit = self.arrays, self._forfeited
        result, outputs = self._buffers or self._outputs()
        self._suggested, forfeit[0] = False, arrays.n
        extras = (self._terms, arrays.streaming, forfeit, self._draws, self._suggestions)
        step_all(range(arrays.n), arrays.threads, arrays.for_loops, orders, outputs, extras)
        self._suggested = True
        if (game := forfeit[0]) < arrays.n:
            warnings.warn(
                f"Game {game}: action {orders[game]} is not legal, so its player forfeits, as does "
                'any other with an illegal action. Use the action mask, or illegal="raise".',
                IllegalActionWarning,
                stacklevel=3,
            )
        return result

    def _to_data(self) -> dict[str, Any]:
        return super()._to_data() | {"_buffers": None}

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} × {self.game}>"
