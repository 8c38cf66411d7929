"""Pictures of observations: a stack of planes as a grid of small named heat maps."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sackson_envs.base.checks import as_array, brief
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.types import Array, Planes
from sackson_envs.core.game import Game
from sackson_envs.core.picture import Picture
from sackson_envs.core.state import State
from sackson_envs.engine.layout import layout_of
from sackson_envs.jit.stores import ON
from sackson_envs.render import palette
from sackson_envs.render.shapes import Heatmap, Line, Polygon, Scene, Shape, Text, box
from sackson_envs.render.sheet import MARGIN, paper

WIDTH = 960
TILE = 128  # The longer side of a map, at most.
NARROWEST = 80  # Room for a name.
GAP = 20
LABEL_HEIGHT = 46
# The colours of 0, of the least value above it, and of 1. The jump keeps small values visible.
ZERO, LOW, HIGH = palette.WHITE, "#cfeee8", "#0b3f5c"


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
    return Picture(_heatmaps(levels[::-1], layout.names, title))


def _heatmaps(planes: Array, names: Sequence[str], title: str) -> Scene:
    """Draw planes as heat maps. They are rows × columns × planes from 0 to 1, first row on top."""
    rows, columns, count = planes.shape
    cell = TILE // max(rows, columns)
    width, height = columns * cell, rows * cell
    across = (WIDTH - 2 * MARGIN + GAP) // (max(width, NARROWEST) + GAP)
    pitch = (WIDTH - 2 * MARGIN + GAP) // across
    shapes: list[Shape] = [Text((MARGIN, 36), title, 19, palette.INK, "start", bold=True), *_key()]
    for index, name in enumerate(names):
        left = MARGIN + index % across * pitch
        top = 56 + LABEL_HEIGHT + index // across * (height + LABEL_HEIGHT + GAP)
        plane = planes[:, :, index]
        lines = textwrap.wrap(f"{index} {name}", int((pitch - 8) / 5.9))
        shapes += [
            Text((left, top - 11 - 13 * up), line, 11.5, palette.INK, "start")
            for up, line in enumerate(reversed(lines))
        ]
        shapes.append(Heatmap((left, top), cell, columns, _colours(plane)))
        shapes += _grid(left, top, cell, rows, columns)
        if 0 < plane.max() < 1:
            note = f"{'all' if plane.min() == plane.max() else 'up to'} {plane.max():.3g}"
            shapes.append(Text((left, top + height + 11), note, 11, palette.FAINT_INK, "start"))
    total = 64 + math.ceil(count / across) * (height + LABEL_HEIGHT + GAP)
    return Scene(WIDTH, total, (paper(WIDTH, total), *shapes), title)


def _colours(values: Array) -> bytes:
    zero, low, high = (np.array(palette.channels(colour)) for colour in (ZERO, LOW, HIGH))
    shares = values[..., None]
    return np.where(shares > 0, low + (high - low) * shares, zero).astype(np.uint8).tobytes()


def _grid(left: int, top: int, cell: int, rows: int, columns: int) -> list[Shape]:
    right, bottom = left + columns * cell, top + rows * cell
    # One line that snakes to and fro costs less than a line for each row and column.
    points = [(left, top)]
    for row, y in enumerate(range(top, bottom + 1, cell)):
        points += [(left, y), (right, y)][:: -1 if row % 2 else 1]
    points.append((left, bottom))
    for column, x in enumerate(range(left, right + 1, cell)):
        points += [(x, bottom), (x, top)][:: -1 if column % 2 else 1]
    return [
        Line(tuple(points), palette.PAPER_EDGE + "80", 0.7),
        Polygon(box(left, top, right - left, bottom - top), None, palette.WOOD_EDGE),
    ]


def _key() -> list[Shape]:
    left = WIDTH - MARGIN - 126
    return [
        Text((left - 8, 36), "0", 12, palette.FAINT_INK, "end"),
        Heatmap((left, 31), 10, 11, _colours(np.linspace(0, 1, 11, dtype=np.float32))),
        Polygon(box(left, 31, 110, 10), None, palette.WOOD_EDGE),
        Text((left + 118, 36), "1", 12, palette.FAINT_INK, "start"),
    ]
