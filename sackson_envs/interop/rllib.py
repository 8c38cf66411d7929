"""A multi-agent environment and a module that obeys its masks, for RLlib's current API."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from sackson_envs.base.checks import brief, require
from sackson_envs.base.errors import IllegalActionError, InvalidOptionError, OrderError
from sackson_envs.base.types import Array
from sackson_envs.core.game import as_game
from sackson_envs.core.state import State
from sackson_envs.engine.layout import layout_of
from sackson_envs.envs.aec import TurnEnv

require("torch", "ray")
require("ray.rllib", "ray")

import torch  # noqa: E402
from ray.rllib.core.columns import Columns  # noqa: E402
from ray.rllib.core.rl_module.apis import ValueFunctionAPI  # noqa: E402
from ray.rllib.core.rl_module.torch import TorchRLModule  # noqa: E402
from ray.rllib.env.multi_agent_env import MultiAgentEnv  # noqa: E402
from torch import nn  # noqa: E402

from sackson_envs.interop.pytorch import ActionHead, BoardTrunk  # noqa: E402

_BARRED = -1e9  # Not minus infinity, whose entropy is not a number.


class MultiAgentGame(MultiAgentEnv):
    """Every seat is an agent, and only the one to move observes and acts.

    `config` has `game`, a game's name, and any keyword of the PettingZoo environment. An agent is
    paid when it next observes. At the end all observe, with masks of zeros.
    """

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        if not isinstance(config, Mapping) or "game" not in config:
            raise InvalidOptionError(
                f'env_config must name a game, as in {{"game": "thrust"}}, not {brief(config)}.'
            )
        self._turns = TurnEnv(**config)
        self.game, self.render_mode = self._turns.game, self._turns.render_mode
        self.possible_agents = list(self._turns.possible_agents)
        self.agents = self.possible_agents.copy()
        mask = spaces.Box(0, 1, (self.game.num_actions,), np.float32)
        seen = spaces.Dict({"observations": self._turns.state_space, "action_mask": mask})
        self.observation_spaces = dict.fromkeys(self.agents, seen)
        self.action_spaces = dict.fromkeys(self.agents, spaces.Discrete(self.game.num_actions))
        super().__init__()

    @property
    def position(self) -> State:
        """The live state."""
        return self._turns.position

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[Any, Any], dict[Any, Any]]:
        self._turns.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self.agents = self.possible_agents.copy()
        self._owed = dict.fromkeys(self.agents, 0.0)
        self._has_acted: set[str] = set()
        mover = self._turns.agent_selection
        return {mover: self._view(mover)}, {}

    def step(self, action_dict: Mapping[Any, Any]) -> tuple[Any, Any, Any, Any, Any]:
        turns = self._turns
        if any(turns.last(observe=False)[2:4]):
            raise OrderError("The game is over. Call reset().")
        mover = turns.agent_selection
        if not isinstance(action_dict, Mapping) or mover not in action_dict:
            raise IllegalActionError(
                f"step takes a dict with an action for {mover}, not {brief(action_dict)}."
            )
        turns.step(action_dict[mover])
        self._has_acted.add(mover)
        for agent, reward in turns.rewards.items():
            self._owed[agent] += reward
        ended, cut = turns.terminations[mover], turns.truncations[mover]
        shown = turns.possible_agents if ended or cut else [turns.agent_selection]
        # RLlib books a reward on an agent's last action, so one that has none yet must wait.
        paid = [agent for agent in shown if ended or cut or agent in self._has_acted]
        rewards = {agent: self._owed[agent] for agent in paid}
        self._owed |= dict.fromkeys(paid, 0.0)
        terminated, truncated = (dict.fromkeys([*shown, "__all__"], flag) for flag in (ended, cut))
        infos = {agent: turns.infos[agent] for agent in shown} if ended or cut else {}
        return {agent: self._view(agent) for agent in shown}, rewards, terminated, truncated, infos

    def render(self) -> Any:
        return self._turns.render()

    def _view(self, agent: str) -> dict[str, Array]:
        seen = self._turns.observe(agent)
        mask = seen["action_mask"].astype(np.float32)
        return {"observations": seen["observation"], "action_mask": mask}


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """A `BoardTrunk` with an `ActionHead` that gives illegal actions no probability, and a value.

    `model_config` has `game`, a `Game` or a name, and may set `channels` and `layers`, and the
    environment's `planes` and `channels_first`.
    """

    def setup(self) -> None:
        config = self.model_config if isinstance(self.model_config, Mapping) else {}
        if config.get("game") is None:
            raise InvalidOptionError('model_config must have the game, as in {"game": "thrust"}.')
        game, space = as_game(config["game"]), self.observation_space
        views = config.get("planes", "all"), config.get("channels_first", False)
        layout = layout_of(game.rules, *views)
        if isinstance(space, spaces.Dict) and space["observations"].shape != layout.shape:
            raise InvalidOptionError(
                f"model_config has {game}, whose planes are {layout.shape}, but the "
                f"environment's are {space['observations'].shape}. Give both the same options."
            )
        sizes = {key: config[key] for key in ("channels", "layers") if key in config}
        self.trunk = BoardTrunk(layout.shape, channels_first=layout.channels_first, **sizes)
        self.head = ActionHead(self.trunk, game.num_actions)
        width = self.trunk.channels
        self.value = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def _logits(self, features: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        return self.head(features).masked_fill(masks == 0, _BARRED)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return {Columns.ACTION_DIST_INPUTS: self._forward_train(batch)[Columns.ACTION_DIST_INPUTS]}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        seen = batch[Columns.OBS]
        features = self.trunk(seen["observations"])
        logits = self._logits(features, seen["action_mask"])
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.EMBEDDINGS: features}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        if embeddings is None:
            embeddings = self.trunk(batch[Columns.OBS]["observations"])
        return self.value(embeddings.unflatten(1, (self.trunk.cells, -1)).mean(1)).squeeze(1)

    @torch.no_grad()
    def best_actions(self, planes: Array, masks: Array) -> Array:
        """The likeliest legal action in each game. `as_bot` makes a bot of this method."""
        device = self.head.on_cells.weight.device
        features = self.trunk(torch.as_tensor(planes, device=device))
        return self._logits(features, torch.as_tensor(masks, device=device)).argmax(1).cpu().numpy()
