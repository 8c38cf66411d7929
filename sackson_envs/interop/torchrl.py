"""For TorchRL: the vector environment with its masks in force, and an actor that obeys them.

Its own `PettingZooWrapper` takes the PettingZoo environments as they are, with `use_mask=True`.
"""

# ruff: noqa: E402 (a missing library must first get the message that names its extra)

from typing import Any

from sackson_envs.base.checks import require, with_fixed
from sackson_envs.base.types import Planes
from sackson_envs.core.game import Game, as_game
from sackson_envs.engine.layout import layout_of
from sackson_envs.envs.vector import SeatVectorEnv

require("torchrl", "torchrl")

import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import ActionMask, Compose, DTypeCastTransform, GymWrapper, TransformedEnv
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator

from sackson_envs.interop.pytorch import ActionHead, BoardTrunk

# TorchRL resets finished games itself, and its tensors share the memory of a step's arrays.
_FIXED: dict[str, Any] = {"autoreset_mode": "disabled", "copy": True}


def vector_env(game: str, num_envs: int = 1, **options: Any) -> TransformedEnv:
    """Make many games against bots, as a TorchRL environment.

    Args:
        game: "thrust", "hex_thrust" or "passage".
        num_envs: How many.
        **options: The game's options and the keywords of `SeatVectorEnv`, such as `opponent`,
            `reward` and `planes`.

    Returns:
        An environment whose `action_mask` is boolean. TorchRL's own random actions keep to it.

    Raises:
        InvalidOptionError: For an unknown game or option, or a value out of range.
    """
    games = SeatVectorEnv(game, num_envs, **with_fixed(options, _FIXED, "TorchRL"))
    as_booleans = DTypeCastTransform(torch.int8, torch.bool, ["action_mask"], in_keys_inv=[])
    env = GymWrapper(games, categorical_action_encoding=True)
    return TransformedEnv(env, Compose(as_booleans, ActionMask()))


def actor_and_critic(
    game: Game | str,
    planes_key: str | tuple[str, ...] = "observation",
    channels: int = 32,
    layers: int = 2,
    *,
    planes: Planes = "all",
    channels_first: bool = False,
) -> tuple[ProbabilisticActor, ValueOperator]:
    """An actor that picks only legal actions, and a critic, each on a `BoardTrunk` of its own.

    Args:
        game: A game, or the name of one.
        planes_key: Where the planes are in a step's `TensorDict`. They may be floats or bytes.
        channels: The features of each cell.
        layers: The number of convolutions.
        planes: The environment's option of that name.
        channels_first: The same.

    Returns:
        The actor, which keeps to the mask, and the critic.
    """
    game = as_game(game)
    shape = layout_of(game.rules, planes, channels_first).shape
    trunk, critics = (BoardTrunk(shape, channels, layers, channels_first) for _ in range(2))
    scores = torch.nn.Sequential(trunk, ActionHead(trunk, game.num_actions))
    actor = ProbabilisticActor(
        TensorDictModule(scores, [planes_key], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    value = torch.nn.Linear(critics.size, 1)
    for parameter in value.parameters():  # Random values would drown the small shaped rewards.
        torch.nn.init.zeros_(parameter)
    return actor, ValueOperator(torch.nn.Sequential(critics, value), [planes_key])
