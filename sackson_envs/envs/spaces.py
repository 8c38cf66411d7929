"""A game's Gymnasium spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sackson_envs.engine.layout import Layout
from sackson_envs.jit.stores import ON


def planes_space(layout: Layout) -> spaces.Box:
    """Make the planes' space. It notes the order of its axes, which its shape may not tell."""
    space = spaces.Box(0, ON if layout.dtype == np.uint8 else 1, layout.shape, layout.dtype.type)
    if layout.channels_first:
        vars(space)["channels_first"] = True
    return space


def observation_space(layout: Layout) -> spaces.Space[Any]:
    mask = spaces.Box(0, 1, (layout.rules.num_actions,), np.int8)
    return spaces.Dict({"observation": planes_space(layout), "action_mask": mask})
