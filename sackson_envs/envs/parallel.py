"""A game under PettingZoo's parallel interface, for tools that take no other."""

import copy
from collections.abc import Mapping
from typing import Any, ClassVar

from gymnasium import spaces
from pettingzoo import ParallelEnv

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import IllegalActionError
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array
from sackson_envs.core.state import State
from sackson_envs.envs.aec import TurnEnv
from sackson_envs.envs.rendering import Renders

_PASS = 0  # Libraries sample an action for every agent, and cannot from an empty mask.


class _Info(dict[str, Any]):
    """An agent's info, whose `action_mask` does not get in TorchRL's way.

    AgileRL finds a mask only here, but TorchRL's wrapper fails on one that is both here and in the
    observation. That wrapper reads the `items()` of a deep copy, so those leave the mask out.
    """

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Info":
        return _CopiedInfo(copy.deepcopy(dict(self), memo))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class _CopiedInfo(_Info):
    def items(self) -> Any:
        return {key: self[key] for key in self if key != "action_mask"}.items()


class ParallelTurnEnv(Renders, Picklable, ParallelEnv[str, Any, Any]):
    """All agents observe at every step, and only the action of the one to move counts.

    The others' masks allow only action 0, as a pass, and their actions may be anything or be left
    out. Each info also has the agent's `action_mask`, and `player`, the number of the one to move.

    Args:
        turns: The environment whose game it plays.
    """

    _pickled: ClassVar = stored("game _turns")
    _derived = "_last_info"

    _last_info: Mapping[str, Any] = {}

    def __init__(self, turns: TurnEnv) -> None:
        self._turns, self.game, self.render_mode = turns, turns.game, turns.render_mode
        self.metadata = turns.metadata | {"is_parallelizable": True}
        self.possible_agents, self.state_space = turns.possible_agents.copy(), turns.state_space
        self.observation_spaces, self.action_spaces = turns.observation_spaces, turns.action_spaces
        self.agents: list[str] = []

    @property
    def position(self) -> State:
        """The live state."""
        return self._turns.position

    @property
    def plane_names(self) -> tuple[str, ...]:
        """The names of the planes that the agents see, in order."""
        return self._turns.plane_names

    @property
    def max_cycles(self) -> int | None:
        return self._turns.max_cycles

    @max_cycles.setter
    def max_cycles(self, cycles: int | None) -> None:
        self._turns.max_cycles = cycles

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._turns.observation_space(agent)

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._turns.action_space(agent)

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Begin a game.

        Args:
            seed: Fixes the deal and all dice.
            options: Its `position`, a position's dict or a `State`, takes the place of the deal.

        Returns:
            Each agent's observation, and each agent's info.
        """
        self._turns.reset(seed, options)
        self.agents = self.possible_agents.copy()
        (seen, infos), last, self._last_info = self._views(), self._last_info, {}
        # SuperSuit marks a game's last infos so, and then writes these over them. Other resets
        # must have every key, since TorchRL takes no new ones later.
        if "terminal_observation" in last:
            for info in infos.values():
                del info["score"], info["scores"]
        return seen, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        """Make the action of the agent to move.

        Args:
            actions: An action for that agent's name. Those of the others are ignored.

        Returns:
            Five dicts by agent: observations, rewards, terminations, truncations and infos. Once
            the game is over, they are empty.

        Raises:
            IllegalActionError: If `actions` has none for the agent to move.
            OrderError: Before a reset.
        """
        turns, mover = self._turns, self.possible_agents[self.position.player]
        if not self.agents:
            return {}, {}, {}, {}, {}
        if not isinstance(actions, Mapping) or mover not in actions:
            raise IllegalActionError(
                f"step takes a dict with an action for {mover}, not {brief(actions)}."
            )
        turns.step(actions[mover])
        seen, infos = self._views()
        if turns.terminations[mover] or turns.truncations[mover]:
            self.agents, self._last_info = [], infos[mover]
        results = turns.rewards.copy(), turns.terminations.copy(), turns.truncations.copy()
        return seen, *results, infos

    def state(self) -> Array:
        """The whole position, as `player_0` sees it."""
        return self._turns.state()

    def render(self) -> Any:
        """Show the game as `render_mode` says."""
        return self._turns.render()

    def _views(self) -> tuple[dict[str, Any], dict[str, Any]]:
        turns, mover = self._turns, self.position.player
        seen = {agent: turns.observe(agent) for agent in self.agents}
        for agent, view in seen.items():
            waits = agent != turns.agent_selection or turns.position.truncated
            if waits and not turns.terminations[agent]:
                view["action_mask"][_PASS] = 1
        return seen, {
            agent: _Info(info, player=mover, action_mask=seen[agent]["action_mask"])
            for agent, info in turns.infos.items()
        }

    def _on_view(self) -> State:
        return self._turns._on_view()
