"""Pictures of positions and of observations, as users get them."""

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sackson_envs.core.checks import brief, flag
from sackson_envs.core.compiler import Array
from sackson_envs.core.errors import InvalidOptionError
from sackson_envs.core.files import atomic_write
from sackson_envs.core.game import Game
from sackson_envs.core.position import ON
from sackson_envs.core.record import player_names
from sackson_envs.core.scenes import scene
from sackson_envs.core.state import State
from sackson_envs.render import svg
from sackson_envs.render.heatmaps import heatmaps
from sackson_envs.render.shapes import Scene

if TYPE_CHECKING:
    from PIL.Image import Image

SCALES = 0.25, 4


class Picture:
    """A drawing that shows itself in a notebook, and gives SVG or pixels."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def svg(self) -> str:
        return svg.document(self._scene)

    def pixels(self, scale: float = 1) -> Array:
        """A uint8 array of height × width × 3."""
        return np.array(self._image(scale, "RGB"))

    def save(self, path: str | os.PathLike[str], scale: float = 1) -> None:
        """Write a `.svg` or `.png` file, whole or not at all. `scale` enlarges a PNG."""
        is_svg = file_kind(path, (".svg", ".png")) == ".svg"
        content = self.svg().encode() if is_svg else self._png(scale)
        with atomic_write(path) as file:
            file.write(content)

    def _image(self, scale: float, mode: str) -> "Image":
        from sackson_envs.render import pixels  # SVG does without Pillow.

        low, high = SCALES
        if isinstance(scale, bool) or not (isinstance(scale, int | float) and low <= scale <= high):
            raise InvalidOptionError(f"scale must be from {low} to {high}, not {brief(scale)}.")
        return pixels.image(self._scene, scale, mode)

    def _png(self, scale: float) -> bytes:
        buffer = io.BytesIO()
        self._image(scale, "RGBA").save(buffer, "PNG")
        return buffer.getvalue()

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return f"<Picture: {self._scene.description}>"


def file_kind(path: str | os.PathLike[str], allowed: Sequence[str]) -> str:
    """The ending of a file's name, in lower case."""
    if (ending := Path(path).suffix.lower()) not in allowed:
        raise InvalidOptionError(
            f"Cannot draw to {path}: the name must end in one of {', '.join(allowed)}."
        )
    return ending


def picture_of(state: State, legal: bool, names: Sequence[str] | None) -> Picture:
    offered = state.legal_actions() if flag("legal", legal) else []
    return Picture(scene(state, player_names(state.game, names), offered))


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
    try:
        planes = np.asarray(observation.cpu() if hasattr(observation, "cpu") else observation)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidOptionError(f"The observation is not an array: {error}") from None
    if planes.shape != game.observation_shape or planes.dtype.kind not in "fiub":
        found = f"{planes.dtype} of shape {planes.shape}" if planes.ndim else brief(observation)
        raise InvalidOptionError(
            f"The planes of {game} are numbers of shape {game.observation_shape}, not {found}."
        )
    planes = planes.astype(np.float32) / (ON if planes.dtype == np.uint8 else 1)
    if not ((planes >= 0) & (planes <= 1)).all():
        raise InvalidOptionError("Planes hold numbers from 0 to 1, or bytes; these go outside.")
    return planes
