"""Self-play recipes in PyTorch, for any of the games. They need the `train` extra."""

from sackson_envs.base.checks import require as _require

_require("torch", "train")

from sackson_envs.train.alphazero import AlphaZero  # noqa: E402
from sackson_envs.train.best_response import BestResponse, best_response  # noqa: E402
from sackson_envs.train.curve import CurvePoint  # noqa: E402
from sackson_envs.train.network import Network  # noqa: E402
from sackson_envs.train.ppo import PPO, advantages  # noqa: E402

__all__ = ["PPO", "AlphaZero", "CurvePoint", "Network", "advantages"]
__all__ += ["BestResponse", "best_response"]
