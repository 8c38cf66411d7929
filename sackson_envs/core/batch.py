"""Many games that step together, every seat the caller's."""

import warnings
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sackson_envs.base.checks import checked_index, game_mask
from sackson_envs.base.errors import IllegalActionWarning, OrderError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array
from sackson_envs.core.positions import Positions
from sackson_envs.core.starts import Start, Starts, checked_start, checked_starts
from sackson_envs.core.state import State
from sackson_envs.engine.batch_step import TIMING, draw_actions, step_all
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.notation import ADOPT, DEAL, NUMBER, SHOW
from sackson_envs.engine.random_streams import key_of
from sackson_envs.engine.rewards import PAYOFF, begin_shaping_one
from sackson_envs.jit.thread_pool import BoundLoop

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
    """Each player's reward for this step, as games × players."""
    terminated: Array
    truncated: Array


class Ended(NamedTuple):
    """Arrays over the games that a batch's last step ended."""

    games: Array
    """The games' indices in the batch, ascending."""
    scores: Array
    """The final scores, as games × players."""
    lengths: Array
    """The number of steps that each game took."""
    positions: Positions
    """Their last positions. After a forfeit, that is the one in which the action was not legal."""

    @property
    def forfeits(self) -> Array:
        """Whether each ended by an illegal action, which its position's `player` made."""
        return ~self.positions.over


class Batch(Picklable):
    """Many games that step together. `Game.batch` makes one.

    `arrays` is for the package's own use.
    """

    _pickled: ClassVar = stored(
        "_game arrays _payoff _copy _started _seeded _clock _timings _finals"
    )
    _derived = "_forfeit _buffers _forfeited _step_all _draw_actions"
    _structs: ClassVar = {"payoff": PAYOFF, "timings": TIMING}

    def __init__(
        self, game: "Game", arrays: GameArrays, payoff: Array, seed: int | None, copy: bool
    ) -> None:
        self._game, self.arrays, self._payoff, self._copy = game, arrays, payoff, copy
        arrays.seed(key_of(seed))
        self._started, self._seeded = False, seed is not None
        self._clock, self._timings = 1, np.zeros(arrays.n, TIMING)
        self._add_helpers()

    def _add_helpers(self) -> None:
        arrays, n = self.arrays, self.arrays.n
        self._forfeit = bool(self._payoff["forfeit"][0])
        self._finals = np.zeros(n, arrays.rules.position_dtype)
        self._buffers: tuple[Step, tuple[Array, ...]] | None = None
        self._forfeited = np.full(1, n)  # A game that the step forfeited, or else `n`.
        history = self._timings, self._finals, self._forfeited
        options = self._payoff, *arrays.views_for_loops, arrays.starts
        games = arrays.rules.board, arrays.positions, arrays.dice, *history, options
        self._step_all = BoundLoop(step_all, n, games, arrays.for_shaping(self._payoff))
        self._draw_actions = BoundLoop(draw_actions, n, arrays.positions, arrays.bot_streams)

    @property
    def game(self) -> "Game":
        """The game that is played."""
        return self._game

    @property
    def observation_shape(self) -> tuple[int, int, int]:
        """The shape of one game's planes, under the batch's options."""
        return self.arrays.layout.shape

    @property
    def plane_names(self) -> tuple[str, ...]:
        """The names of the planes that the batch gives, in order."""
        return self.arrays.layout.names

    def __len__(self) -> int:
        return self.arrays.n

    def reset(
        self,
        seed: int | None = None,
        positions: Starts | None = None,
        *,
        mask: ArrayLike | None = None,
    ) -> Step:
        """Begin new games.

        Args:
            seed: Fixes the new games. Without one, the random streams go on from where they were.
                If the batch never had a seed, it draws one, so that copies play different games.
            positions: Where to begin in place of a deal: one for all games, or one for each.
            mask: A boolean for each game. Only those where it is true begin anew, and `positions`
                may then have one for each of those.

        Returns:
            The arrays of all games, with no rewards and no flags set.

        Raises:
            InvalidOptionError: If the mask is no array of that many booleans.
            InvalidPositionError: If a position is over, or one of another game.
            OrderError: If the first reset leaves a game out.
        """
        with (arrays := self.arrays).in_use:
            chosen = game_mask("mask", mask, arrays.n)
            if not chosen.all():
                self.ready()
            is_given = positions is not None
            starts = checked_starts(self.game, positions, arrays.n, chosen) if is_given else ()
            key = None if seed is None else key_of(seed)
            if key is None and mask is None and not self._seeded:
                arrays.seed(key_of(None))
            if starts:
                arrays.place(*starts, chosen)
            if key is not None:
                arrays.seed(key, chosen=chosen)
            if mask is None:
                self._timings["ended"] = 0
            result = self._run(np.where(chosen, ADOPT if starts else DEAL, SHOW).astype(NUMBER))
            self._started, self._seeded = True, self._seeded or seed is not None
            return result

    def step(self, actions: ArrayLike) -> Step:
        """Make one action in every game.

        Args:
            actions: An integer for each game.

        Returns:
            What the players to move see next, with the rewards and flags of this step.

        Raises:
            IllegalActionError: For a value that is no action, or as `illegal="raise"` asks. No game
                changes then.
            OrderError: Before the first `reset`.
        """
        with (arrays := self.ready()).in_use:
            numbers = self._game.notation.actions(actions, arrays.n)
            if not self._forfeit:
                Positions(self.game, arrays.positions).refuse_illegal(np.arange(arrays.n), numbers)
            return self._run(numbers, 1)

    def observe(self) -> Step:
        """The games as they stand, with no rewards and no flags set."""
        with self.ready().in_use:
            return self._run(np.full(self.arrays.n, SHOW, NUMBER))

    def ended(self) -> Ended:
        """The games that the last step ended, as they stood before they were dealt anew."""
        with self.ready().in_use:
            games = self._ended_games()
            positions = Positions(self.game, self._finals)[games]
            return Ended(games, positions.scores(), self._timings["length"][games], positions)

    def _ended_games(self) -> Array:
        return np.flatnonzero(self._timings["ended"] == self._clock)

    def random_actions(self) -> Array:
        """For each game, one of its legal actions, all equally likely."""
        with (arrays := self.ready()).in_use:
            actions = np.empty(arrays.n, NUMBER)
            self._draw_actions.run(0, arrays.n, arrays.threads, (actions,))
            return actions

    def state(self, i: int) -> State:
        """Copy one game out of the batch.

        Args:
            i: Its index.

        Returns:
            A state with the same dice to come.

        Raises:
            InvalidOptionError: If there is no such game.
            OrderError: Before the first `reset`.
        """
        with self.ready().in_use:
            return State.within(self.game, self.arrays, i)

    def positions(self) -> Positions:
        """A copy of all games' positions, without the dice to come."""
        with (arrays := self.ready()).in_use:
            return Positions(self.game, arrays.positions)[:]

    def set_state(self, i: int, position: Start) -> None:
        """Replace one game of the batch.

        Args:
            i: Its index.
            position: A state, whose dice to come are kept, or a position's dict.

        Raises:
            InvalidPositionError: If the position is over, or one of another game.
            OrderError: Before the first `reset`.
        """
        with (arrays := self.ready()).in_use:
            i = checked_index(i, arrays.n)
            arrays.positions[i : i + 1], dice = checked_start(self.game, position)
            if dice is not None:
                arrays.dice[i] = dice[0]
            self._timings["began"][i] = self._clock
            board = self.game.rules.board
            begin_shaping_one(board, arrays.positions[i:], self._payoff, arrays.shaping_states[i:])

    def ready(self) -> GameArrays:
        """For the package's own use: return the arrays, or raise if there was no reset yet."""
        if not self._started:
            raise OrderError("The batch has no games yet. Call reset() first.")
        return self.arrays

    def _outputs(self) -> tuple[Step, tuple[Array, ...]]:
        """Make an empty step, and views of its arrays with one flat row of planes for each game."""
        arrays, n = self.arrays, self.arrays.n
        planes, masks = arrays.new_views()
        players, rewards = np.empty(n, np.int64), np.empty((n, arrays.rules.players), np.float32)
        rest = masks, players, rewards, np.empty(n, np.bool_), np.empty(n, np.bool_)
        outputs = Step(planes, *rest), (planes.reshape(n, -1), *rest)
        if not self._copy:
            # Compiled code gets its own views, as a caller can change an array's shape in place.
            self._buffers = outputs[0], tuple(array.view() for array in outputs[1])
        return outputs

    def _run(self, requests: Array, steps: int = 0) -> Step:
        arrays, clock = self.arrays, self._clock + steps
        result, outputs = self._buffers or self._outputs()
        self._step_all.run(0, arrays.n, arrays.threads, (requests, clock, outputs))
        self._clock = clock
        if (game := self._forfeited.item()) < arrays.n:
            self._forfeited[0] = arrays.n
            warnings.warn(
                f"Game {game}: action {requests[game]} is not legal, so its player forfeits, as "
                'does any other with an illegal action. Use the action mask, or illegal="raise".',
                IllegalActionWarning,
                stacklevel=3,
            )
        return result

    def _to_data(self) -> dict[str, Any]:
        finals = self.game.rules.pack(self._finals[self._ended_games()])
        return super()._to_data() | {"finals": finals}

    def _from_data(self, data: dict[str, Any]) -> None:
        super()._from_data(data)
        self._finals[self._ended_games()] = self.game.rules.unpack(data["finals"])

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} × {self.game}>"
