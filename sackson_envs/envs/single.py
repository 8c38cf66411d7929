"""The Gymnasium environment of any game: one seat against bots."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from sackson_envs.bots.specs import Player
from sackson_envs.core import chance
from sackson_envs.core.catalog import game_from
from sackson_envs.core.compiler import Array
from sackson_envs.core.errors import InvalidPositionError, OrderError
from sackson_envs.core.pickling import OwnsArrays
from sackson_envs.core.rewards import reward_terms
from sackson_envs.core.state import State
from sackson_envs.envs import rendering, seating
from sackson_envs.envs.episode import NOT_RESET, Episode, first_state, reset_option
from sackson_envs.envs.spaces import observation_space


class SeatEnv(
    seating.HasOpponent, rendering.Renders, OwnsArrays, gymnasium.Env[dict[str, Array], Any]
):
    """A step is the learner's action and the opponents' replies up to the learner's next one.

    Keywords beyond those named are the game's options.
    """

    metadata = {  # noqa: RUF012 (Gymnasium reads it from the class)
        "render_modes": list(rendering.RENDER_MODES),
        "render_fps": rendering.RENDER_FPS,
    }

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
        self.game = game_from(game, options)
        self.set_opponent(opponent)
        self._wanted_seat = seating.seat_of(self.game, seat)
        self.render_mode = rendering.render_mode_of(render_mode)
        self._terms = reward_terms(self.game, reward, shaping, illegal)
        self.observation_space = observation_space(self.game)
        self.action_space = gymnasium.spaces.Discrete(self.game.num_actions)
        self._episode: Episode | None = None
        self._choices = np.zeros(1, chance.STREAM)
        self._seat = 0
        rendering.draw_through_wrappers()

    @property
    def position(self) -> State:
        """The live state."""
        return self._running().state

    @property
    def seat(self) -> int:
        """The learner's player number in this episode."""
        self._running()
        return self._seat

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Deal a game, or start from `options["position"]`, and play up to the learner's turn."""
        position = reset_option(options, "position")
        if seed is None and self._episode:
            dice, choices = self._episode.state.dice.copy(), self._choices.copy()
        else:
            key = chance.key_of(seed)
            dice, choices = chance.streams(key, chance.DICE), chance.streams(key, chance.CHOICES)
        while True:
            state = first_state(self.game, position, dice, seed is not None)
            if position is None:
                seat = seating.draw_one_seat(self.game.rules.board, self._wanted_seat, choices)
            else:
                seat = state.player if self._wanted_seat == seating.ANY_SEAT else self._wanted_seat
            self._reply(state, seat, choices)
            if not state.over:
                break
            if position is not None:
                raise InvalidPositionError(seating.ENDS_TOO_SOON)
        super().reset(seed=None if seed is None else int(seed))
        self._episode, self._seat, self._choices = Episode(state, self._terms), seat, choices
        return self._report(self._episode)

    def step(self, action: Any) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        episode = self._running()
        if episode.over:
            raise OrderError("The episode is over. Call reset().")
        state = episode.state
        before = (state.copy(), self._choices.copy()) if self._may_fail() else None
        episode.act(action)
        try:
            if not episode.over:
                self._reply(state, self._seat, self._choices)
        except BaseException:
            if before:
                vars(state).update(vars(before[0]))
                self._choices = before[1]
            raise
        reward = episode.pay()[self._seat] if episode.over or episode.shaping else 0.0
        seen, info = self._report(episode)
        return seen, reward, episode.over and not episode.truncated, episode.truncated, info

    def action_masks(self) -> Array:
        """The learner's legal actions as booleans, for Stable-Baselines3."""
        episode = self._running()
        return episode.state.action_mask().view(np.bool_) & (not episode.over)

    def render(self) -> Any:
        return self._frame(self.position)

    def _reply(self, state: State, seat: int, choices: Array) -> None:
        while not state.over and (player := state.player) != seat:
            bot = self._opponents[player - (player > seat)]
            state.try_apply(bot.act_in_state(state, choices))

    def _report(self, episode: Episode) -> tuple[dict[str, Array], dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        return episode.observe(self._seat), {"seat": self._seat, "scores": episode.final_scores()}

    def _running(self) -> Episode:
        if self._episode is None:
            raise OrderError(NOT_RESET)
        return self._episode
