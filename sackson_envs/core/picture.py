"""A picture, as users get it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from sackson_envs.base.checks import real_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.notebooks import Drawn
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array, FilePath
from sackson_envs.base.writing import atomic_write
from sackson_envs.render import svg
from sackson_envs.render.shapes import Scene

if TYPE_CHECKING:
    from PIL.Image import Image

SCALES = 0.25, 4


class Picture(Drawn, Picklable):
    """A drawing that shows itself in a notebook, and gives SVG or pixels."""

    _pickled: ClassVar = stored("_scene")

    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def svg(self) -> str:
        """The picture as the text of an SVG file."""
        return svg.document(self._scene)

    def pixels(self, scale: float = 1) -> Array:
        """Render the picture.

        Args:
            scale: The factor on its size, from 0.25 to 4.

        Returns:
            A uint8 array of height × width × 3.

        Raises:
            InvalidOptionError: If the scale is out of range.
        """
        return np.array(self._image(scale, "RGB"))

    def save(self, path: FilePath, scale: float = 1) -> None:
        """Write the picture to a file, whole or not at all.

        Args:
            path: A `.svg` or `.png` file.
            scale: The factor on the size of a PNG, from 0.25 to 4.

        Raises:
            InvalidOptionError: For another ending, or a scale out of range.
            OSError: If the file cannot be written. Any file of that name then stays as it was.
        """
        is_svg = file_kind(path, (".svg", ".png")) == ".svg"
        image = None if is_svg else self._image(scale, "RGBA")
        with atomic_write(path) as file:
            if image:
                image.save(file, "PNG")
            else:
                file.write(self.svg().encode())

    def _image(self, scale: float, mode: str) -> "Image":
        from sackson_envs.render import pixels  # SVG does without Pillow.

        return pixels.image(self._scene, real_number("scale", scale, *SCALES), mode)

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return f"<Picture: {self._scene.description}>"


def file_kind(path: FilePath, allowed: Sequence[str]) -> str:
    """Check that a file's name has one of the `allowed` endings, and return that in lower case."""
    if (ending := Path(path).suffix.lower()) not in allowed:
        raise InvalidOptionError(
            f"Cannot draw to {path}: the name must end in one of {', '.join(allowed)}."
        )
    return ending
