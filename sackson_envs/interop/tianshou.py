"""For Tianshou: one seat against bots under its keys, and a network for its DQN family.

Its own `PettingZooEnv` takes the PettingZoo environments as they are.
"""

# ruff: noqa: E402 (a missing library must first get the message that names its extra)

from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces

from sackson_envs.base.checks import require
from sackson_envs.base.types import Array, Planes
from sackson_envs.core.game import Game, as_game
from sackson_envs.engine.layout import layout_of
from sackson_envs.envs.single import SeatEnv

require("tianshou", "tianshou")

import torch

from sackson_envs.interop.pytorch import ActionHead, BoardTrunk


class MaskedSeatEnv(gymnasium.ObservationWrapper[Any, Any, dict[str, Array]]):
    """One seat against bots, with the planes as `obs` and a boolean `mask`.

    Args:
        game: "thrust", "hex_thrust" or "passage".
        **options: The game's options and the keywords of `SeatEnv`, such as `opponent`, `reward`
            and `planes`.

    Raises:
        InvalidOptionError: For an unknown game or option, or a value out of range.
    """

    def __init__(self, game: str, **options: Any) -> None:
        super().__init__(env := SeatEnv(game, **options))
        planes = cast(spaces.Dict, env.observation_space)["observation"]
        mask = spaces.Box(0, 1, (env.game.num_actions,), np.bool_)  # type: ignore[arg-type]
        self.observation_space = spaces.Dict({"obs": planes, "mask": mask})

    def step(self, action: Any) -> tuple[Any, ...]:  # type: ignore[override]
        """Tianshou values an empty mask at 0, so a game that was cut off allows every action."""
        seen, reward, terminated, truncated, info = super().step(action)
        if truncated:
            seen["mask"][:] = True
        return seen, reward, terminated, truncated, info

    def observation(self, observation: dict[str, Array]) -> dict[str, Array]:
        return {"obs": observation["observation"], "mask": observation["action_mask"] != 0}


class QNetwork(torch.nn.Module):
    """A `BoardTrunk` with an `ActionHead`, called as `DiscreteQLearningPolicy` calls its model.

    Args:
        game: A game, or the name of one.
        channels: The features of each cell.
        layers: The number of convolutions.
        planes: The environment's option of that name.
        channels_first: The environment's option of that name.
    """

    def __init__(
        self,
        game: Game | str,
        channels: int = 32,
        layers: int = 2,
        *,
        planes: Planes = "all",
        channels_first: bool = False,
    ) -> None:
        super().__init__()
        game = as_game(game)
        shape = layout_of(game.rules, planes, channels_first).shape
        self.trunk = BoardTrunk(shape, channels, layers, channels_first)
        self.head = ActionHead(self.trunk, game.num_actions)

    def forward(self, obs: Any, state: Any = None, info: Any = None) -> tuple[torch.Tensor, Any]:
        planes = torch.as_tensor(obs, device=self.head.on_cells.weight.device)
        return self.head(self.trunk(planes)), state
