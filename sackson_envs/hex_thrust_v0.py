"""Hex THRUST as a PettingZoo environment."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.base.types import Planes
from sackson_envs.core.starts import Starts
from sackson_envs.envs.aec import TurnEnv, named_env
from sackson_envs.envs.parallel import in_parallel


def env(
    *,
    players: int = 6,
    range: str = "column",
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
) -> TurnEnv:
    """An AEC environment in which every seat is an agent, from `player_0` on.

    Args:
        players: From 2 to 6.
        range: Which pieces in line count for range: the whole "column", or those "ahead".
        render_mode: "ansi", "rgb_array" or "human".
        reward: "margin", "outcome" or "score".
        shaping: Also pay the change in each player's standing after every action.
        illegal: Whether an illegal action is to "forfeit" the game or to "raise".
        planes: "all", "raw" or a list of the game's `plane_names`.
        channels_first: Whether the planes come before the rows and columns.
        dtype: `np.float32` for planes from 0 to 1, or `np.uint8` for 0 to 255.
        starts: `Positions`, or a list of states or dicts, from which every new game is drawn.
        max_cycles: Truncate a game after every player has had that many turns.
        **options: Any other keyword is refused, with a list of the game's options.

    Returns:
        The environment, whose `reset` must be called first.

    Raises:
        InvalidOptionError: For an unknown game or option, or a value out of range.
        InvalidPositionError: If a start is over, or one of another game.
    """
    return named_env("hex_thrust_v0", **locals())


raw_env = env  # The environment makes its own checks, so there are no wrappers to leave off.
parallel_env = in_parallel(env)
