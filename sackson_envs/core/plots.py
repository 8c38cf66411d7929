"""Pictures of observations."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sackson_envs.base.checks import as_array, brief
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.types import Array
from sackson_envs.core.game import Game
from sackson_envs.core.picture import Picture
from sackson_envs.core.state import State
from sackson_envs.jit.stores import ON
from sackson_envs.render.heatmaps import heatmaps


def plot_planes(source: State | Game, observation: Any = None) -> Picture:
    """Every plane of an observation with its name. Row 0, the observer's end, is at the bottom.

    Give a state for the mover's view, or a game and one of its observations: the dict, or its
    planes as floats or bytes.
    """
    if not isinstance(source, State | Game):
        raise InvalidOptionError(f"plot_planes takes a state or a game first, not {brief(source)}.")
    game = source.game if isinstance(source, State) else source
    if observation is None and isinstance(source, State):
        observation = source.observe()
    if isinstance(observation, Mapping):
        observation = observation.get("observation")
    planes = _checked_planes(game, observation)
    title = f"{game.rules.title}: {len(game.plane_names)} planes"
    return Picture(heatmaps(planes[::-1], game.plane_names, title))


def _checked_planes(game: Game, observation: Any) -> Array:
    planes = as_array(observation, "The observation is not an array")
    if planes.shape != game.observation_shape or planes.dtype.kind not in "fiub":
        found = f"{planes.dtype} of shape {planes.shape}" if planes.ndim else brief(observation)
        raise InvalidOptionError(
            f"The planes of {game} are numbers of shape {game.observation_shape}, not {found}."
        )
    planes = planes.astype(np.float32) / (ON if planes.dtype == np.uint8 else 1)
    if not ((planes >= 0) & (planes <= 1)).all():
        raise InvalidOptionError("Planes hold numbers from 0 to 1, or bytes; these go outside.")
    return planes
