"""PASSAGE as a PettingZoo environment."""

from typing import Any

from sackson_envs.envs.aec import TurnEnv


def env(**options: Any) -> TurnEnv:
    """Takes `TurnEnv`'s keywords and the game's options."""
    return TurnEnv("passage", **options)


raw_env = env  # The environment makes its own checks, so there are no wrappers to leave off.
