"""A stack of planes as a grid of small named heat maps."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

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


def heatmaps(planes: NDArray[np.float32], names: Sequence[str], title: str) -> Scene:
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


def _colours(values: NDArray[np.float32]) -> bytes:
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
