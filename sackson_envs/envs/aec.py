"""The PettingZoo environment of any game."""

import copy
from typing import Any, ClassVar

from gymnasium import spaces
from pettingzoo import AECEnv

from sackson_envs.base.checks import brief, one_of, whole_number
from sackson_envs.base.errors import IllegalActionError, OrderError
from sackson_envs.base.pickling import Picklable
from sackson_envs.base.types import Array
from sackson_envs.core.game import game_from
from sackson_envs.core.state import State
from sackson_envs.engine.random_streams import FOR_DICE, key_of, new_streams
from sackson_envs.engine.rewards import TERMS, reward_terms
from sackson_envs.envs import rendering
from sackson_envs.envs.episode import NOT_RESET, Episode, first_state, reset_option
from sackson_envs.envs.spaces import observation_space, planes_space

_ALL_LEFT = "The game is over and every agent has left. Call reset()."


class TurnEnv(rendering.Renders, Picklable, AECEnv):
    """Every seat is an agent: `player_0`, `player_1` and so on.

    It does the checks of PettingZoo's stock wrappers itself, as they would cost more than a step.
    `max_cycles` truncates a game after every player has had that many turns. Other keywords are the
    game's options.
    """

    _records: ClassVar = {"_terms": TERMS}

    def __init__(
        self,
        game: str,
        *,
        render_mode: str | None = None,
        reward: str = "margin",
        shaping: bool = False,
        illegal: str = "forfeit",
        max_cycles: int | None = None,
        **options: Any,
    ) -> None:
        self.game = game_from(game, options)
        self.render_mode = rendering.render_mode_of(render_mode)
        own = {"name": f"{self.game.name}_v0", "is_parallelizable": False}
        self.metadata = copy.deepcopy(rendering.METADATA) | own
        self._terms = reward_terms(self.game.rules, reward, shaping, illegal)
        self.max_cycles = None if max_cycles is None else whole_number("max_cycles", max_cycles, 1)
        self.possible_agents = [f"player_{player}" for player in range(self.game.num_players)]
        self._players = {agent: player for player, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: observation_space(self.game) for agent in self._players}
        self.action_spaces = {a: spaces.Discrete(self.game.num_actions) for a in self._players}
        self.state_space = planes_space(self.game)
        self._episode: Episode | None = None

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[self.possible_agents[self._player(agent)]]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[self.possible_agents[self._player(agent)]]

    @property
    def position(self) -> State:
        """The live state."""
        return self._running().state

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal a game, or start from `options["position"]`, a position's dict or a `State`."""
        if seed is None and self._episode:
            dice = self._episode.state.dice.copy()
        else:
            dice = new_streams(key_of(seed), FOR_DICE)
        if (position := reset_option(options, "position")) is None:
            state = State.dealt(self.game, dice)
        else:
            state = first_state(self.game, position, dice, seed is not None)
        self._episode = Episode(state, self._terms)
        self._turns = 0
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._skip_agent_selection = None
        self._publish(self._episode)
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        episode = self._episode or self._running()
        if episode.over:
            self._retire(action)
            return
        state = episode.state
        player = state.player
        episode.act(action)
        if self.max_cycles is not None and state.player != player:
            self._turns += 1
            episode.cut_short = not state.over and self._turns >= self.max_cycles * len(self.agents)
        self.agent_selection = self.possible_agents[state.player]
        over = episode.over
        if over or episode.shaping:
            self.rewards = dict(zip(self.agents, episode.pay(), strict=True))
            self._cumulative_rewards[self.possible_agents[player]] = 0.0
            self._accumulate_rewards()
        if over:
            self._publish(episode)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        return (self._episode or self._running()).observe(self._player(agent))

    def state(self) -> Array:
        """The whole position, as `player_0` sees it."""
        return self.position.observe(0)["observation"]

    def render(self) -> Any:
        return self._frame(self.position)

    def close(self) -> None:
        """There is nothing to release."""

    def _publish(self, episode: Episode) -> None:
        """Set the agents' flags and infos, which change only at the start and at the end."""
        scores = episode.final_scores()
        self.agent_selection = self.possible_agents[episode.state.player]
        self.terminations = dict.fromkeys(self.agents, episode.over and not episode.truncated)
        self.truncations = dict.fromkeys(self.agents, episode.truncated)
        self.infos = {
            agent: {"score": int(scores[player]), "scores": scores.copy()}
            for agent, player in self._players.items()
        }

    def _retire(self, action: Any) -> None:
        if not self.agents:
            raise OrderError(_ALL_LEFT)
        if not (self.terminations[self.agent_selection] or self.truncations[self.agent_selection]):
            raise OrderError("The position was played to its end outside step(). Call reset().")
        if action is not None:
            raise IllegalActionError(
                f"The game is over, so {self.agent_selection} must step with None, "
                f"not {brief(action)}."
            )
        self._was_dead_step(None)

    def _player(self, agent: str) -> int:
        try:
            return self._players[agent]
        except (KeyError, TypeError):
            return self._players[one_of("The agent", agent, self._players)]

    def _running(self) -> Episode:
        if self._episode is None:
            raise OrderError(NOT_RESET)
        return self._episode

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._running()
        return super().agent_iter(max_iter)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        episode = self._episode or self._running()
        if not self.agents:
            raise OrderError(_ALL_LEFT)
        agent = self.agent_selection
        return (
            episode.observe(self._players[agent]) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )
