"""Scenes as pixels, with Pillow.

Pillow does not smooth edges, so each shape is drawn larger on a stencil and shrunk. Stencils are
cached: the frames of a game share most of their shapes, and a frame then costs little but pasting.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont

from sackson_envs.render.palette import PAPER, channels, opacity
from sackson_envs.render.shapes import Circle, Heatmap, Line, Point, Polygon, Scene, Shape, Text

OVERSAMPLING = 4
CURVE_STEPS = 6
# Pillow's own font has little beyond ASCII. Other text takes the first of these that is installed.
WIDER_FONTS = ("Arial Unicode.ttf", "DejaVuSans.ttf", "arial.ttf")

Stamp = tuple[tuple[int, int, int], tuple[int, int], Image.Image]  # colour, corner, coverage


def image(scene: Scene, scale: float = 1, mode: str = "RGB") -> Image.Image:
    """Paint a scene. What no shape covers is transparent in the mode "RGBA", and paper in "RGB"."""
    size = round(scene.width * scale), round(scene.height * scale)
    canvas = _backdrop(scene.shapes[: scene.backdrop], size, scale, mode).copy()
    return _painted(canvas, scene.shapes[scene.backdrop :], scale)


@lru_cache(maxsize=8)
def _backdrop(
    shapes: tuple[Shape, ...], size: tuple[int, int], scale: float, mode: str
) -> Image.Image:
    return _painted(Image.new(mode, size, PAPER + "00"), shapes, scale)


def _painted(canvas: Image.Image, shapes: Sequence[Shape], scale: float) -> Image.Image:
    for shape in shapes:
        if isinstance(shape, Heatmap):
            cells = Image.frombytes("RGB", (shape.columns, shape.rows), shape.colours)
            size = round(shape.columns * shape.cell * scale), round(shape.rows * shape.cell * scale)
            corner = round(shape.corner[0] * scale), round(shape.corner[1] * scale)
            canvas.paste(cells.resize(size, Image.Resampling.NEAREST), corner)
        else:
            for colour, corner, coverage in _stamps(shape, scale):
                canvas.paste(colour, corner, coverage)
    return canvas


class _Stencil:
    """An enlarged mask of the area within `margin` of some points."""

    def __init__(self, points: Sequence[Point], margin: float, scale: float) -> None:
        xs, ys = zip(*points, strict=True)
        self.left = math.floor((min(xs) - margin) * scale) - 1
        self.top = math.floor((min(ys) - margin) * scale) - 1
        width = math.ceil((max(xs) + margin) * scale) + 1 - self.left
        height = math.ceil((max(ys) + margin) * scale) + 1 - self.top
        self.zoom = scale * OVERSAMPLING
        self.mask = Image.new("L", (width * OVERSAMPLING, height * OVERSAMPLING))
        self.pen = ImageDraw.Draw(self.mask)
        self.stamps: list[Stamp] = []

    def place(self, point: Point) -> tuple[int, int]:
        x, y = math.floor(point[0] * self.zoom), math.floor(point[1] * self.zoom)
        return x - self.left * OVERSAMPLING, y - self.top * OVERSAMPLING

    def disc(self, centre: Point, radius: float, ink: int = 255) -> None:
        x, y = self.place(centre)
        reach = max(1, round(radius * self.zoom))
        self.pen.ellipse((x - reach, y - reach, x + reach - 1, y + reach - 1), ink)

    def path(self, points: Sequence[Point], width: float) -> None:
        self.pen.line([self.place(point) for point in points], 255, round(width * self.zoom))
        for point in points:
            self.disc(point, width / 2)

    def lift(self, colour: str) -> None:
        """Add what was drawn to `stamps`, at its true size, and clear the stencil."""
        coverage = self.mask.reduce(OVERSAMPLING)
        self.mask.paste(0, (0, 0, *self.mask.size))
        if (share := opacity(colour)) < 1:
            coverage = coverage.point([round(level * share) for level in range(256)])
        self.stamps.append((channels(colour), (self.left, self.top), coverage))


@lru_cache(maxsize=4096)
def _stamps(shape: Circle | Polygon | Line | Text, scale: float) -> list[Stamp]:
    """Make a shape's stamps, its fill before its outline."""
    match shape:
        case Circle(centre, radius, fill, stroke, width):
            stencil = _Stencil([centre], radius + width, scale)
            if fill:
                stencil.disc(centre, radius)
                stencil.lift(fill)
            if stroke:
                stencil.disc(centre, radius + width / 2)
                stencil.disc(centre, radius - width / 2, ink=0)
                stencil.lift(stroke)
        case Polygon(corners, fill, stroke, width, rounding):
            points = _flattened(shape) if rounding else corners
            stencil = _Stencil(points, width, scale)
            if fill:
                stencil.pen.polygon([stencil.place(point) for point in points], 255)
                stencil.lift(fill)
            if stroke:
                stencil.path([*points, points[0]], width)
                stencil.lift(stroke)
        case Line(points, colour, width):
            stencil = _Stencil(points, width, scale)
            stencil.path(points, width)
            stencil.lift(colour)
        case Text():
            stencil = _lettered(shape, scale)
            stencil.lift(shape.fill)
    return stencil.stamps


def _flattened(polygon: Polygon) -> tuple[Point, ...]:
    shares = [step / CURVE_STEPS for step in range(CURVE_STEPS + 1)]
    return tuple(
        (
            (1 - t) ** 2 * start[0] + 2 * t * (1 - t) * control[0] + t**2 * end[0],
            (1 - t) ** 2 * start[1] + 2 * t * (1 - t) * control[1] + t**2 * end[1],
        )
        for start, control, end in polygon.corners()
        for t in shares
    )


def _lettered(text: Text, scale: float) -> _Stencil:
    zoom = scale * OVERSAMPLING
    font = _font(round(text.size * zoom), text.text.isascii())
    length = font.getlength(text.text) / zoom
    left = text.at[0] - length * {"start": 0, "middle": 0.5, "end": 1}[text.anchor]
    stencil = _Stencil([(left, text.at[1]), (left + length, text.at[1])], text.size, scale)
    # Pillow's font has one weight, so bold is an outline.
    outline = round(text.size * zoom / 48) if text.bold else 0
    origin = stencil.place((left, text.baseline))
    stencil.pen.text(origin, text.text, 255, font, anchor="ls", stroke_width=outline)
    return stencil


@lru_cache(maxsize=64)
def _font(size: int, plain: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in () if plain else WIDER_FONTS:
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)
