"""The few shapes in which every picture is described.

Lengths are in pixels, with y downwards. A colour is "#rrggbb", or "#rrggbbaa" if it is translucent.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Circle:
    centre: Point
    radius: float
    fill: str | None = None
    stroke: str | None = None
    width: float = 1


@dataclass(frozen=True, slots=True)
class Polygon:
    """A closed outline. Each corner starts to curve `rounding` pixels before its point."""

    points: tuple[Point, ...]
    fill: str | None = None
    stroke: str | None = None
    width: float = 1
    rounding: float = 0

    def corners(self) -> Iterator[tuple[Point, Point, Point]]:
        """Each corner as a quadratic curve: its start, its control point and its end."""
        for i, point in enumerate(self.points):
            before, after = self.points[i - 1], self.points[(i + 1) % len(self.points)]
            start = towards(point, before, min(self.rounding, math.dist(point, before) / 2))
            end = towards(point, after, min(self.rounding, math.dist(point, after) / 2))
            yield start, point, end


@dataclass(frozen=True, slots=True)
class Line:
    """An open path with round ends and joints."""

    points: tuple[Point, ...]
    stroke: str
    width: float = 1


@dataclass(frozen=True, slots=True)
class Text:
    """One line of text. `at` is halfway up its capital letters."""

    at: Point
    text: str
    size: float
    fill: str
    anchor: Literal["start", "middle", "end"] = "middle"
    bold: bool = False

    @property
    def baseline(self) -> float:
        return self.at[1] + 0.355 * self.size


@dataclass(frozen=True, slots=True)
class Heatmap:
    """A grid of square cells. `colours` goes row by row from the top, three bytes to a cell."""

    corner: Point
    cell: int
    columns: int
    colours: bytes

    @property
    def rows(self) -> int:
        return len(self.colours) // (3 * self.columns)


Shape = Circle | Polygon | Line | Text | Heatmap


@dataclass(frozen=True, slots=True)
class Scene:
    """Shapes from back to front, and a sentence that says what they show."""

    width: int
    height: int
    shapes: tuple[Shape, ...]
    description: str
    backdrop: int = 0  # So many shapes at the back are the same in every scene of a game.


def towards(start: Point, goal: Point, distance: float) -> Point:
    share = distance / (math.dist(start, goal) or 1)
    return start[0] + (goal[0] - start[0]) * share, start[1] + (goal[1] - start[1]) * share


def box(left: float, top: float, width: float, height: float) -> tuple[Point, ...]:
    right, bottom = left + width, top + height
    return (left, top), (right, top), (right, bottom), (left, bottom)


def square(centre: Point, side: float) -> tuple[Point, ...]:
    return box(centre[0] - side / 2, centre[1] - side / 2, side, side)


def around(centre: Point, radii: Sequence[float], turn: float = 0) -> tuple[Point, ...]:
    """Points at equal angles and the given distances, from `turn` degrees right of straight up."""
    angles = (math.radians(turn + 360 * i / len(radii)) for i in range(len(radii)))
    return tuple(
        (centre[0] + radius * math.sin(angle), centre[1] - radius * math.cos(angle))
        for radius, angle in zip(radii, angles, strict=True)
    )


def arrow(
    path: Sequence[Point], colour: str, width: float, halo: str, gaps: tuple[float, float]
) -> list[Shape]:
    """An arrow along `path` that stays `gaps` clear of its two ends, edged in `halo`."""
    tail = towards(path[0], path[1], gaps[0])
    tip = towards(path[-1], path[-2], gaps[1])
    neck = towards(path[-1], path[-2], gaps[1] + 3 * width)
    dx, dy = (tip[1] - neck[1]) * 0.6, (neck[0] - tip[0]) * 0.6
    head = tip, (neck[0] + dx, neck[1] + dy), (neck[0] - dx, neck[1] - dy)
    shaft = (tail, *path[1:-1], neck)
    return [
        Line(shaft, halo, width + 2.5),
        Polygon(head, halo, halo, 2.5),
        Line(shaft, colour, width),
        Polygon(head, colour),
    ]
