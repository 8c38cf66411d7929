"""For Stable-Baselines3's `MaskablePPO`: a native `VecEnv`, and a policy that fits the boards."""

# ruff: noqa: E402 (a missing library must first get the message that names its extra)

import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from sackson_envs.base.checks import require, with_fixed
from sackson_envs.base.errors import InvalidOptionError, OrderError
from sackson_envs.base.types import Array
from sackson_envs.envs.vector import WITH_A_ROW_EACH, SeatVectorEnv

require("sb3_contrib", "sb3")

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from sackson_envs.interop.pytorch import ActionHead, BoardTrunk

# Stable-Baselines3 wants same-step resets, keeps a step's arrays, and transposes planes of bytes.
_FIXED: dict[str, Any] = {"autoreset_mode": "same_step", "copy": True, "dtype": np.float32}


class SeatVecEnv(VecEnv):
    """Many games against bots, stepped by one compiled call.

    It plays the same games as a `DummyVecEnv` of single environments with the same seed.

    Args:
        game: "thrust", "hex_thrust" or "passage".
        num_envs: How many.
        **options: The game's options and the keywords of `SeatVectorEnv`, such as `opponent`,
            `reward` and `planes`.

    Raises:
        InvalidOptionError: For an unknown game or option, or a value out of range.
    """

    def __init__(self, game: str, num_envs: int = 1, **options: Any) -> None:
        options = with_fixed(options, _FIXED, "Stable-Baselines3")
        self.env = env = SeatVectorEnv(game, num_envs, **options)
        self._actions: Array | None = None
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.metadata["render_fps"] = env.metadata["render_fps"]

    def reset(self) -> dict[str, Array]:
        positions = [options.get("position") for options in self._options]
        given = sum(position is not None for position in positions)
        if given not in (0, self.num_envs):
            raise InvalidOptionError("Give a position for every game or for none.")
        options = {"position": positions} if given else None
        seen, infos = self.env.reset(seed=self._seeds, options=options)
        self.reset_infos = _one_for_each(infos)
        self._reset_seeds()
        self._reset_options()
        return seen

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[dict[str, Array], Array, Array, list[dict[str, Any]]]:
        actions, self._actions = self._actions, None
        if actions is None:
            raise OrderError("There are no actions to make. Call step_async() first.")
        seen, rewards, terminated, truncated, stacked = self.env.step(actions)
        infos, ended = _one_for_each(stacked), terminated | truncated
        for i in ended.nonzero()[0].tolist():
            (last,) = _one_for_each(stacked["final_info"], slice(i, i + 1))
            self.reset_infos[i] = infos[i]
            infos[i] = last | {"terminal_observation": stacked["final_obs"][i]}
        for info, cut_off in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut_off
        return seen, rewards.astype(np.float32), ended, infos

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The games share their attributes, such as `opponent`."""
        is_method = inspect.ismethod(method := getattr(self.env, attr_name, None))
        values = [method] * self.num_envs if is_method else self.env.get_attr(attr_name)
        return [values[i] for i in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._refuse_some(attr_name, indices)
        setattr(self.env, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """One call serves all games. Only `action_masks` and `render` can be asked of some."""
        if method_name not in WITH_A_ROW_EACH:
            self._refuse_some(method_name, indices)
        answer = getattr(self.env, method_name)(*args, **kwargs)
        by_rows = method_name in WITH_A_ROW_EACH and answer is not None
        return [answer[i] if by_rows else answer for i in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return self.env.render() if self.render_mode == "rgb_array" else [None] * self.num_envs

    def close(self) -> None:
        self.env.close()

    def _refuse_some(self, name: str, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise InvalidOptionError(f"The games share {name}, so indices must name all of them.")


def _one_for_each(infos: dict[str, Array], some: slice = slice(None)) -> list[dict[str, Any]]:
    """Split a vector environment's infos into a dict for each of `some` games."""
    seats = infos["seat"][some].tolist()
    games = zip(seats, infos["scores"][some], infos["action_mask"][some], strict=True)
    each = [{"seat": seat, "scores": scores, "action_mask": mask} for seat, scores, mask in games]
    for info, met in zip(each, infos.get("opponents", ())[some], strict=False):
        info["opponents"] = met
    return each


class BoardExtractor(BaseFeaturesExtractor):
    """A `BoardTrunk` on the planes. The stock CNN's filters are larger than these boards.

    Args:
        observation_space: The environment's.
        channels: The features of each cell.
        layers: The number of convolutions.
    """

    def __init__(self, observation_space: spaces.Dict, channels: int = 32, layers: int = 2) -> None:
        planes = observation_space["observation"]
        channels_first = getattr(planes, "channels_first", False)  # As `planes_space` notes it.
        trunk = BoardTrunk(planes.shape or (), channels, layers, channels_first)
        super().__init__(observation_space, trunk.size)
        self.trunk = trunk

    def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.trunk(observations["observation"])


class BoardPolicy(MaskableActorCriticPolicy):
    """A `BoardExtractor` with an `ActionHead`. `net_arch` can add layers to the critic only."""

    action_space: spaces.Discrete
    features_extractor: BoardExtractor

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {"features_extractor_class": BoardExtractor, "net_arch": []}
        super().__init__(*args, **(defaults | kwargs))

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        if len(self.mlp_extractor.policy_net):
            raise InvalidOptionError(
                "BoardPolicy scores actions straight from the board, so net_arch can have no "
                'layers for "pi". Use "MultiInputPolicy" with BoardExtractor for those.'
            )
        self.action_net = ActionHead(self.features_extractor.trunk, int(self.action_space.n))
        if self.ortho_init:
            self.action_net.apply(partial(self.init_weights, gain=0.01))
        settings: dict[str, Any] = {"lr": lr_schedule(1)} | self.optimizer_kwargs
        self.optimizer = self.optimizer_class(self.parameters(), **settings)
