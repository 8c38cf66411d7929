"""A game's Gymnasium spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sackson_envs.core.game import Game
from sackson_envs.jit.stores import ON


def planes_space(game: Game, dtype: Any = np.float32) -> spaces.Box:
    return spaces.Box(0, ON if dtype == np.uint8 else 1, game.observation_shape, dtype)


def observation_space(game: Game, dtype: Any = np.float32) -> spaces.Space[Any]:
    mask = spaces.Box(0, 1, (game.num_actions,), np.int8)
    return spaces.Dict({"observation": planes_space(game, dtype), "action_mask": mask})
