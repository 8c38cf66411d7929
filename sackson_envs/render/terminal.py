"""Colour for text in a terminal."""

import os
from typing import TextIO

from sackson_envs.render.palette import channels, legible_on

_LEVELS = (0, 95, 135, 175, 215, 255)  # Of each channel, in the cube of the 256 standard colours.


def takes_colour(stream: TextIO) -> bool:
    """Whether to print in colour: on a terminal, unless the customary variables say otherwise."""
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR"):
        return True
    return bool(stream) and stream.isatty() and os.environ.get("TERM") != "dumb"


def on(colour: str, text: str) -> str:
    """Put text on a patch of colour, which reads the same on light and dark terminals."""
    return f"\x1b[1;38;5;{_nearest(legible_on(colour))};48;5;{_nearest(colour)}m{text}\x1b[0m"


def _nearest(colour: str) -> int:
    red, green, blue = (
        min(range(len(_LEVELS)), key=lambda step: abs(_LEVELS[step] - value))
        for value in channels(colour)
    )
    return 16 + 36 * red + 6 * green + blue
