"""The PettingZoo environment of any game."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike
from pettingzoo import AECEnv
from pettingzoo.utils.env import AECIterable

from sackson_envs.base.checks import brief, one_of, whole_number
from sackson_envs.base.docstrings import arguments_as_in
from sackson_envs.base.errors import IllegalActionError, OrderError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array, Planes
from sackson_envs.core.game import Game, game_from
from sackson_envs.core.starts import Starts, start_pool
from sackson_envs.core.state import State, viewer
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.position import PLAYING
from sackson_envs.engine.random_streams import FOR_DICE, key_of, new_streams
from sackson_envs.engine.rewards import NOBODY, PAYOFF, checked_payoff
from sackson_envs.envs import rendering
from sackson_envs.envs.episode import NOT_RESET, Episode, first_state, reset_option
from sackson_envs.envs.spaces import observation_space, planes_space

_ALL_LEFT = "The game is over and every agent has left. Call reset()."


@arguments_as_in(Game.batch)
class TurnEnv(rendering.Renders, Picklable, AECEnv):
    """Every seat is an agent: `player_0`, `player_1` and so on.

    It does the checks of PettingZoo's stock wrappers itself, as they would cost more than a step.

    Args:
        game: "thrust", "hex_thrust" or "passage".
        render_mode: "ansi", "rgb_array" or "human".
        reward, shaping, illegal, planes, channels_first, dtype, starts: As in `Game.batch`.
        max_cycles: Truncate a game after every player has had that many turns.
        **options: The game's options.

    Raises:
        InvalidOptionError: For an unknown game or option, or a value out of range.
        InvalidPositionError: If a start is over, or one of another game.
    """

    _pickled: ClassVar = stored(
        "game max_cycles _payoff _layout _starts _players _episode _turns _scores _infos _seeded"
    )
    _derived = "_view _notation _nothing"
    _structs: ClassVar = {"payoff": PAYOFF}
    _infos: dict[str, dict[str, Any]]

    def __init__(
        self,
        game: str,
        *,
        render_mode: str | None = None,
        reward: str = "margin",
        shaping: bool = False,
        illegal: str = "forfeit",
        planes: Planes = "all",
        channels_first: bool = False,
        dtype: DTypeLike = np.float32,
        starts: Starts | None = None,
        max_cycles: int | None = None,
        **options: Any,
    ) -> None:
        self.game = game_from(game, options)
        self.metadata = {"name": self.game.name, "is_parallelizable": False}
        self._set_render_mode(render_mode, self.game.rules)
        self._payoff = checked_payoff(self.game.rules, reward, shaping, illegal)
        self._layout = layout = layout_of(self.game.rules, planes, channels_first, dtype)
        self._starts = None if starts is None else start_pool(self.game, starts)
        self.max_cycles = None if max_cycles is None else whole_number("max_cycles", max_cycles, 1)
        self.possible_agents = [f"player_{player}" for player in range(self.game.num_players)]
        self._players = {agent: player for player, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: observation_space(layout) for agent in self._players}
        self.action_spaces = {a: spaces.Discrete(self.game.num_actions) for a in self._players}
        self.state_space = planes_space(layout)
        self._episode: Episode | None = None
        self._seeded = False

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """The space of an agent's planes and mask, which is alike for all."""
        return self.observation_spaces[self.possible_agents[self._player(agent)]]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """An agent's `Discrete` space, which is alike for all."""
        return self.action_spaces[self.possible_agents[self._player(agent)]]

    @property
    def position(self) -> State:
        """The live state."""
        return self._running().state

    @property
    def plane_names(self) -> tuple[str, ...]:
        """The names of the planes that the agents see, in order."""
        return self._layout.names

    @property
    def infos(self) -> dict[str, dict[str, Any]]:
        """Each agent's info. Every step has new dicts, which are made only on demand."""
        if len(self._infos) < len(self.agents):
            self._infos = {agent: self._info(agent, self._players[agent]) for agent in self.agents}
        return self._infos

    @infos.setter
    def infos(self, infos: dict[str, dict[str, Any]]) -> None:
        self._infos = infos

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin a game.

        Args:
            seed: Fixes the deal and all dice. Without one, they go on from the last seed. Before
                any seed each reset draws its own, so that copies play different games.
            options: Its `position`, a position's dict or a `State`, takes the place of the deal.
        """
        if seed is None and self._seeded and self._episode:
            dice = self._episode.state.dice.copy()
        else:
            dice = new_streams(key_of(seed), FOR_DICE)
        if (position := reset_option(options, "position")) is None:
            state = State.dealt(self.game, dice, self._starts.array if self._starts else None)
        else:
            state = first_state(self.game, position, dice, seed is not None)
        self._episode = Episode(state, self._payoff)
        self._seeded |= seed is not None
        self._add_helpers()
        self._turns = 0
        self.agents = self.possible_agents.copy()
        self.rewards, self._cumulative_rewards = self._nothing.copy(), self._nothing.copy()
        self._skip_agent_selection = None
        self.agent_selection = self.possible_agents[state.player]
        self._publish(self._episode)
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Make the action of `agent_selection`.

        Args:
            action: Its number, or `None` once that agent is done.

        Raises:
            IllegalActionError: For a value that is no action, or as `illegal="raise"` asks.
            OrderError: Before a reset, or after every agent has left.
        """
        episode = self._episode or self._running()
        agent = self.agent_selection
        if not self.agents:
            raise OrderError(_ALL_LEFT)
        if self.terminations[agent] or self.truncations[agent]:
            self._retire(episode, action)
            return
        if action is None:
            episode.require_unfinished()
        number = self._notation.action(action)
        player, status = episode.state.try_apply(number) or episode.forfeit(number)
        over = status != PLAYING
        self.agent_selection = following = self.possible_agents[player]
        if self.max_cycles is not None and following != agent:
            self._turns += 1
            episode.cut_short = not over and self._turns >= self.max_cycles * len(self.agents)
            over |= episode.cut_short
        self._cumulative_rewards[agent] = 0.0
        self._infos, self.rewards = {}, self._nothing.copy()
        if over or episode.shaping:
            self.rewards = dict(zip(self.agents, episode.pay(), strict=True))
            self._accumulate_rewards()
        if over:
            self._publish(episode)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        """Show the game to an agent.

        Args:
            agent: Its name, such as "player_0".

        Returns:
            Its `observation` planes, and its `action_mask`, which is empty unless it is to move.

        Raises:
            InvalidOptionError: If there is no such agent.
            OrderError: Before a reset.
        """
        return self._seen_by(self._episode or self._running(), self._player(agent))

    def state(self) -> Array:
        """The whole position, as `player_0` sees it."""
        return self.observe(self.possible_agents[0])["observation"]

    def _on_view(self) -> State:
        return rendering.as_shown(self.position, self._running().offender != NOBODY)

    def close(self) -> None:
        """Do nothing, since the environment holds nothing that needs releasing."""

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Yield the agent to move, until all have left or `max_iter` are yielded."""
        self._running()
        return _Turns(self, max_iter)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Tell the agent to move what has happened since its last action.

        Args:
            observe: With `False`, the observation is `None`.

        Returns:
            Its observation, its reward since then, whether it is terminated or truncated, and its
            info.

        Raises:
            OrderError: Before a reset, or after every agent has left.
        """
        episode = self._episode or self._running()
        if not self.agents:
            raise OrderError(_ALL_LEFT)
        agent = self.agent_selection
        player = self._players[agent]
        return (
            self._seen_by(episode, player) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self._info(agent, player),
        )

    def _add_helpers(self) -> None:
        """Keep what every step needs, since looking it up would cost a tenth of a step's time."""
        if self._episode:
            self._view, self._notation = viewer(self._layout), self.game.notation
            self._nothing = dict.fromkeys(self.possible_agents, 0.0)

    def _seen_by(self, episode: Episode, player: int) -> dict[str, Array]:
        seen = self._view(episode.state.array, player)
        if episode.offender != NOBODY:
            seen["action_mask"][:] = 0
        return seen

    def _info(self, agent: str, player: int) -> dict[str, Any]:
        if agent not in (infos := self._infos):
            infos[agent] = {"score": self._scores.item(player), "scores": self._scores.copy()}
        return infos[agent]

    def _publish(self, episode: Episode) -> None:
        """Set the agents' flags and scores, which change only at the start and at the end."""
        self._scores, self._infos = episode.final_scores(), {}
        self.terminations = dict.fromkeys(self.agents, episode.over and not episode.truncated)
        self.truncations = dict.fromkeys(self.agents, episode.truncated)

    def _retire(self, episode: Episode, action: Any) -> None:
        if action is not None:
            raise IllegalActionError(
                f"The game is over, so {self.agent_selection} must step with None, "
                f"not {brief(action)}."
            )
        if not episode.over:  # A wrapper ended it for this agent, and no game goes on without one.
            episode.cut_short = True
            for agent in self.agents:
                self.truncations[agent] |= not self.terminations[agent]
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


class _Turns(AECIterable[str, Any, Any]):
    def __iter__(self) -> Iterator[str]:  # type: ignore[override]
        """Yield the agents to move. A generator is quicker than PettingZoo's iterator."""
        env, left = self.env, self.max_iter
        while env.agents and left > 0:
            left -= 1
            yield env.agent_selection
