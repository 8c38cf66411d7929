"""The Gymnasium environment of any game: one seat against bots."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, ClassVar

import gymnasium
import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.base.docstrings import arguments_as_in
from sackson_envs.base.errors import InvalidPositionError, OrderError
from sackson_envs.base.pickling import stored
from sackson_envs.base.types import Array, Planes
from sackson_envs.bots.specs import Player
from sackson_envs.core.game import Game
from sackson_envs.core.starts import Starts
from sackson_envs.core.state import State
from sackson_envs.engine.notation import ADOPT, DEAL
from sackson_envs.engine.random_streams import FOR_BOTS, FOR_DICE, key_of, new_streams
from sackson_envs.envs.episode import NOT_RESET, first_state, reset_option
from sackson_envs.envs.learner_env import ENDS_TOO_SOON, LearnerEnv
from sackson_envs.envs.rendering import as_shown
from sackson_envs.envs.seat_episode import SeatEpisode
from sackson_envs.envs.spaces import observation_space


@arguments_as_in(Game.batch)
class SeatEnv(LearnerEnv, gymnasium.Env[dict[str, Array], Any]):
    """A step is the learner's action and the opponents' replies up to the learner's next one.

    Args:
        game: "thrust", "hex_thrust" or "passage".
        opponent: A player for all other seats, or a list of them in the order of the seats.
        seat: The learner's number, or "random". From a given position, that is the one to move.
        render_mode: "ansi", "rgb_array" or "human".
        reward, shaping, illegal, planes, channels_first, dtype, starts: As in `Game.batch`.
        **options: The game's options.

    Raises:
        InvalidOptionError: For an unknown game or option, or a value out of range.
        InvalidPositionError: If a start is over, or one of another game.
    """

    _pickled: ClassVar = stored("_episode _first_key")

    _episode: SeatEpisode | None = None
    _first_key: int | None = None  # From a generator that was set before the first reset.

    def __init__(
        self,
        game: str,
        *,
        opponent: Player | Sequence[Player] = "greedy",
        seat: int | str = "random",
        render_mode: str | None = None,
        reward: str = "margin",
        shaping: bool = False,
        illegal: str = "forfeit",
        planes: Planes = "all",
        channels_first: bool = False,
        dtype: DTypeLike = np.float32,
        starts: Starts | None = None,
        **options: Any,
    ) -> None:
        shared = (reward, shaping, illegal), (planes, channels_first, dtype), starts
        super().__init__(game, options, opponent, seat, render_mode, shared)
        self._fit_to_game()

    def _fit_to_game(self) -> None:
        self.observation_space = observation_space(self._layout)
        self.action_space = gymnasium.spaces.Discrete(self.game.num_actions)
        self._episode = None

    @property
    def position(self) -> State:
        """The live state."""
        return self._running().state

    @property
    def seat(self) -> int:
        """The learner's player number in this episode."""
        return self._running().seat

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Begin a game, and play up to the learner's turn.

        Args:
            seed: Fixes the deal, the dice, the seat and the opponents.
            options: Its `position`, a position's dict or a `State`, takes the place of the deal.

        Returns:
            The observation and the info.

        Raises:
            InvalidPositionError: If the position is over, or one of another game.
        """
        position = reset_option(options, "position")
        self._part_from_copies()
        if seed is None and (last := self._episode):
            dice, bot_stream = last.state.dice.copy(), last.learner["bot_stream"]
        else:
            key = self._first_key if seed is None else key_of(seed)
            if key is None:  # So that a later reset with `np_random_seed` repeats this game.
                key = key_of(self.np_random_seed)
            dice, bot_stream = new_streams(key, FOR_DICE), new_streams(key, FOR_BOTS)
        if position is None:
            state = State(self.game, np.zeros(1, self.game.rules.position_dtype), dice)
        else:
            state = first_state(self.game, position, dice, seed is not None)
        episode = SeatEpisode(state, self._payoff, bot_stream, self._wanted_seat)
        request, self._lineup = DEAL if position is None else ADOPT, self._lineup.current()
        if self._lineup.bounds is not None:
            episode.members = np.zeros(self.game.num_players, np.int64)
        starts = self._starts.array if self._starts else None
        seen, *_, info = episode.play(request, self._lineup, self._layout, starts)
        if episode.over:
            raise InvalidPositionError(ENDS_TOO_SOON)
        super().reset(seed=None if seed is None else int(seed))
        self._episode, self._seeded = episode, self._seeded or seed is not None
        if self.render_mode == "human":
            self.render()
        return seen, info

    def step(self, action: Any) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        """Make the learner's action, and all replies up to the learner's next one.

        Args:
            action: Its number.

        Returns:
            The observation, the reward, whether the episode is terminated or truncated, and the
            info.

        Raises:
            IllegalActionError: For a value that is no action, or as `illegal="raise"` asks.
            OrderError: Before a reset, or after the episode's end.
        """
        episode = self._running()
        if episode.over:
            raise OrderError("The episode is over. Call reset().")
        number = self.game.notation.action(action)
        with episode.undone_on_error() if self._lineup.may_fail else nullcontext():
            result = episode.play(number, self._lineup, self._layout)
        if self.render_mode == "human":
            self.render()
        return result

    def action_masks(self) -> Array:
        """The learner's legal actions as booleans, for Stable-Baselines3."""
        episode = self._running()
        return episode.state.action_mask().view(np.bool_) & (not episode.over)

    def _on_view(self) -> State:
        return as_shown(self.position, self._running().learner["episode"]["forfeited"][0])

    def _seed_streams(self, key: int) -> None:
        self._first_key = key
        if self._episode:
            self._episode.state.dice = new_streams(key, FOR_DICE)
            self._episode.learner["bot_stream"] = new_streams(key, FOR_BOTS)

    def _draw_members(self) -> None:
        if episode := self._episode:
            drawn = self._lineup.draw(np.array([episode.seat]), episode.learner["bot_stream"])[0]
            episode.members = None if self._lineup.bounds is None else drawn

    def _running(self) -> SeatEpisode:
        if self._episode is None:
            raise OrderError(NOT_RESET)
        return self._episode
