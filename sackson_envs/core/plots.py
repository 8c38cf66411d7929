"""Pictures of observations."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sackson_envs.base.checks import as_array, brief
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.types import Planes
from sackson_envs.core.game import Game
from sackson_envs.core.picture import Picture
from sackson_envs.core.state import State
from sackson_envs.engine.layout import layout_of
from sackson_envs.jit.stores import ON
from sackson_envs.render.heatmaps import heatmaps


def plot_planes(
    source: State | Game,
    observation: Any = None,
    *,
    planes: Planes | None = None,
    channels_first: bool = False,
) -> Picture:
    """Every plane of an observation with its name. Row 0, the observer's end, is at the bottom.

    Args:
        source: A state, for the mover's view, or the game of the observation.
        observation: The dict that an environment gives, or its planes as floats or bytes.
        planes: "all", the default, "raw" or a list of names, as the observation was made.
        channels_first: Whether the observation's planes come before its rows and columns.

    Returns:
        A picture with a heat map of each plane.

    Raises:
        InvalidOptionError: If the observation does not fit the game and these options.
    """
    if not isinstance(source, State | Game):
        raise InvalidOptionError(f"plot_planes takes a state or a game first, not {brief(source)}.")
    game = source.game if isinstance(source, State) else source
    shown = "all" if planes is None else planes
    if observation is None and isinstance(source, State):
        observation = source.observe(planes=shown, channels_first=channels_first)
    if isinstance(observation, Mapping):
        observation = observation.get("observation")
    given = as_array(observation, "The observation is not an array")
    layout = layout_of(game.rules, shown, channels_first)
    if given.shape != layout.shape or given.dtype.kind not in "fiub":
        found = f"{given.dtype} of shape {given.shape}" if given.ndim else brief(observation)
        raise InvalidOptionError(
            f"The planes of {game} are numbers of shape {layout.shape}, not {found}. "
            "Give planes= and channels_first= as the observation was made."
        )
    levels = layout.channels_last(given / (ON if given.dtype == np.uint8 else 1)).astype(np.float32)
    if not ((levels >= 0) & (levels <= 1)).all():
        raise InvalidOptionError("Planes hold numbers from 0 to 1, or bytes; these go outside.")
    title = f"{game.rules.title}: {len(layout.names)} planes"
    return Picture(heatmaps(levels[::-1], layout.names, title))
