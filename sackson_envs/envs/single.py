"""The Gymnasium environment of any game: one seat against bots."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import gymnasium
import numpy as np

from sackson_envs.base.errors import InvalidPositionError, OrderError
from sackson_envs.base.types import Array
from sackson_envs.bots.specs import Player
from sackson_envs.core.game import game_from
from sackson_envs.core.state import State
from sackson_envs.engine.position import ADOPT, DEAL
from sackson_envs.engine.random_streams import FOR_BOTS, FOR_DICE, key_of, new_streams
from sackson_envs.envs import rendering
from sackson_envs.envs.episode import NOT_RESET, first_state, reset_option
from sackson_envs.envs.learner_env import ENDS_TOO_SOON, LearnerEnv
from sackson_envs.envs.seat_episode import SeatEpisode
from sackson_envs.envs.spaces import observation_space


class SeatEnv(LearnerEnv, gymnasium.Env[dict[str, Array], Any]):
    """A step is the learner's action and the opponents' replies up to the learner's next one.

    Keywords beyond those named are the game's options.
    """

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
        **options: Any,
    ) -> None:
        rewards = reward, shaping, illegal
        super().__init__(game_from(game, options), opponent, seat, render_mode, *rewards)
        self.observation_space = observation_space(self.game)
        self.action_space = gymnasium.spaces.Discrete(self.game.num_actions)
        self._episode: SeatEpisode | None = None
        rendering.draw_through_wrappers()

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
        """Deal a game, or start from `options["position"]`, and play up to the learner's turn."""
        position = reset_option(options, "position")
        if seed is None and (last := self._episode):
            dice, choices = last.state.dice.copy(), last.learner["choices"]
        else:
            key = key_of(seed)
            dice, choices = new_streams(key, FOR_DICE), new_streams(key, FOR_BOTS)
        if position is None:
            state = State(self.game, np.zeros(1, self.game.rules.position_dtype), dice)
        else:
            state = first_state(self.game, position, dice, seed is not None)
        episode = SeatEpisode(state, self._terms, choices, self._wanted_seat)
        order = DEAL if position is None else ADOPT
        seen, *_, info = episode.play(order, self._lineup)
        if episode.over:
            raise InvalidPositionError(ENDS_TOO_SOON)
        super().reset(seed=None if seed is None else int(seed))
        self._episode = episode
        if self.render_mode == "human":
            self.render()
        return seen, info

    def step(self, action: Any) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        episode = self._running()
        if episode.over:
            raise OrderError("The episode is over. Call reset().")
        number = self.game.notation.action(action)
        with episode.undone_on_error() if self._lineup.may_fail else nullcontext():
            result = episode.play(number, self._lineup)
        if self.render_mode == "human":
            self.render()
        return result

    def action_masks(self) -> Array:
        """The learner's legal actions as booleans, for Stable-Baselines3."""
        episode = self._running()
        return episode.state.action_mask().view(np.bool_) & (not episode.over)

    def render(self) -> Any:
        return self._frame(self.position)

    def _running(self) -> SeatEpisode:
        if self._episode is None:
            raise OrderError(NOT_RESET)
        return self._episode
