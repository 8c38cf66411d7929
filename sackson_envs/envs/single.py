"""The Gymnasium environment of any game: one seat against bots."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import gymnasium
import numpy as np

from sackson_envs.base.errors import InvalidPositionError, OrderError
from sackson_envs.base.pickling import Picklable
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.compiled import MOVE
from sackson_envs.bots.specs import Player
from sackson_envs.core.game import game_from
from sackson_envs.core.state import State
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.position import ADOPT, DEAL, WAIT
from sackson_envs.engine.random_streams import key_of
from sackson_envs.envs import rendering
from sackson_envs.envs.episode import NOT_RESET, first_state, object_to, reset_option
from sackson_envs.envs.learner_env import ENDS_TOO_SOON, LearnerEnv
from sackson_envs.envs.learner_games import LearnerGames, Outputs
from sackson_envs.envs.spaces import observation_space

_LOGGED_MOVES = 256  # If the bots' replies are more, Python asks them for the rest.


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
        return self._running().games.episodes["seat"].item()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Deal a game, or start from `options["position"]`, and play up to the learner's turn."""
        position = reset_option(options, "position")
        arrays = GameArrays(self.game.rules, 1, 1, np.float32)
        if seed is None and (last := self._episode):
            arrays.dice, arrays.choices = last.state.dice.copy(), last.games.arrays.choices.copy()
        else:
            arrays.seed(key_of(seed))
        if position is None:
            state = State(self.game, arrays.positions, arrays.dice)
        else:
            state = first_state(self.game, position, arrays.dice, seed is not None)
        episode = SeatEpisode(state, LearnerGames(arrays, self._terms, self._wanted_seat))
        out = episode.play(DEAL if position is None else ADOPT, self._opponents, self._lineup)
        if episode.over:
            raise InvalidPositionError(ENDS_TOO_SOON)
        super().reset(seed=None if seed is None else int(seed))
        self._episode = episode
        return self._report(out)

    def step(self, action: Any) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        episode = self._running()
        if episode.over:
            raise OrderError("The episode is over. Call reset().")
        number = self.game.notation.action(action)
        if number not in episode.state.legal_actions():
            object_to(episode.state, number, self._terms, stacklevel=2)
        with episode.undone_on_error() if self._may_fail() else nullcontext():
            out = episode.play(number, self._opponents, self._lineup)
        seen, info = self._report(out)
        return seen, out.rewards.item(), out.terminated.item(), out.truncated.item(), info

    def action_masks(self) -> Array:
        """The learner's legal actions as booleans, for Stable-Baselines3."""
        episode = self._running()
        return episode.state.action_mask().view(np.bool_) & (not episode.over)

    def render(self) -> Any:
        return self._frame(self.position)

    def _report(self, out: Outputs) -> tuple[dict[str, Array], dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        seen = {"observation": out.planes[0], "action_mask": out.masks[0]}
        return seen, {"seat": self.seat, "scores": out.scores[0]}

    def _running(self) -> "SeatEpisode":
        if self._episode is None:
            raise OrderError(NOT_RESET)
        return self._episode


class SeatEpisode(Picklable):
    """`LearnerGames` of one game, which is played in a `State` that keeps its moves."""

    def __init__(self, state: State, games: LearnerGames) -> None:
        self.state, self.games = state, games

    @property
    def over(self) -> bool:
        return self.state.over or self.games.episodes["ended"].item()

    def play(self, order: int, opponents: Sequence[Bot], lineup: Array) -> Outputs:
        state, games, orders = self.state, self._joined(), np.array([order])
        out, moves = games.new_outputs(), np.empty(_LOGGED_MOVES, MOVE)
        while True:
            dealt, counts = np.empty_like(state.record), np.zeros(2, np.int64)
            games.advance(orders, lineup, out, (moves, dealt, counts))
            made, deals = counts.tolist()
            state.note_moves([move[1:] for move in moves[:made].tolist()], dealt if deals else None)
            if orders[0] != WAIT:
                return out
            bot = opponents[state.player - (state.player > games.episodes["seat"].item())]
            orders[0] = bot.act_in_state(state, games.arrays.choices)

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        before = self.state.copy()
        try:
            with self._joined().undone_on_error():
                yield
        except BaseException:
            vars(self.state).update(vars(before))
            raise

    def _joined(self) -> LearnerGames:
        self.games.arrays.positions, self.games.arrays.dice = self.state.record, self.state.dice
        return self.games
