"""Scenes as SVG."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape

from sackson_envs.render.palette import opacity
from sackson_envs.render.shapes import Circle, Heatmap, Line, Point, Polygon, Scene, Shape, Text

FONTS = "'Helvetica Neue',Helvetica,Arial,'Liberation Sans',sans-serif"


def document(scene: Scene) -> str:
    body = "\n".join(map(element, scene.shapes))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{scene.width}" height="{scene.height}"'
        f' viewBox="0 0 {scene.width} {scene.height}" role="img" font-family="{FONTS}"'
        ' stroke-linecap="round" stroke-linejoin="round" style="max-width:100%;height:auto">\n'
        f"<title>{escape(scene.description)}</title>\n{body}\n</svg>\n"
    )


@lru_cache(maxsize=4096)
def element(shape: Shape) -> str:
    match shape:
        case Circle(centre=(x, y)):
            place = f'cx="{_number(x)}" cy="{_number(y)}" r="{_number(shape.radius)}"'
            return f"<circle {place}{_paint(shape.fill, shape.stroke, shape.width)}/>"
        case Polygon():
            return f'<path d="{_outline(shape)}"{_paint(shape.fill, shape.stroke, shape.width)}/>'
        case Line():
            return f'<path d="M{_points(shape.points)}"{_paint(None, shape.stroke, shape.width)}/>'
        case Text():
            weight = ' font-weight="bold"' if shape.bold else ""
            return (
                f'<text x="{_number(shape.at[0])}" y="{_number(shape.baseline)}"'
                f' font-size="{_number(shape.size)}" text-anchor="{shape.anchor}"{weight}'
                f"{_colour('fill', shape.fill)}>{escape(shape.text, quote=False)}</text>"
            )
        case Heatmap():
            return _heatmap(shape)


def _heatmap(grid: Heatmap) -> str:
    cells: dict[str, str] = {}
    for i in range(grid.rows * grid.columns):
        colour = grid.colours[3 * i : 3 * i + 3].hex()
        cells[colour] = cells.get(colour, "") + f"M{i % grid.columns} {i // grid.columns}h1v1h-1z"
    paths = "".join(f'<path d="{path}" fill="#{colour}"/>' for colour, path in cells.items())
    place = f"translate({_points([grid.corner])}) scale({grid.cell})"
    return f'<g transform="{place}" shape-rendering="crispEdges">{paths}</g>'


def _outline(polygon: Polygon) -> str:
    if not polygon.rounding:
        return f"M{_points(polygon.points)}Z"
    curves = (f"{_points([start])}Q{_points(rest)}" for start, *rest in polygon.corners())
    return f"M{'L'.join(curves)}Z"


def _paint(fill: str | None, stroke: str | None, width: float) -> str:
    inside = _colour("fill", fill) if fill else ' fill="none"'
    if not stroke:
        return inside
    return f'{inside}{_colour("stroke", stroke)} stroke-width="{_number(width)}"'


def _colour(attribute: str, colour: str) -> str:
    # Not every SVG reader knows colours of eight digits.
    solid = f' {attribute}="{colour[:7]}"'
    share = opacity(colour)
    return solid if share == 1 else f'{solid} {attribute}-opacity="{share:.2f}"'


def _points(points: Iterable[Point]) -> str:
    return " ".join(f"{_number(x)},{_number(y)}" for x, y in points)


def _number(value: float) -> str:
    return f"{round(value, 1):g}"


def gallery(scenes: Sequence[Scene], caption: str) -> str:
    """Scenes of one size in two columns, at a width that suits a notebook, over a caption."""
    gap, (width, height) = 24, (scenes[0].width, scenes[0].height)
    columns = min(len(scenes), 2)
    size = columns * (width + gap) - gap, -(-len(scenes) // columns) * (height + gap) + gap
    boards = (
        f'<g transform="translate({i % columns * (width + gap)} {i // columns * (height + gap)})">'
        f"{''.join(map(element, scene.shapes))}</g>\n"
        for i, scene in enumerate(scenes)
    )
    label = Text((size[0] / 2, size[1] - gap), caption, size[0] / 50, "#808080")
    whole = document(Scene(*size, (label,), caption))
    whole = whole.replace("max-width:100%", "max-width:min(100%,860px)")
    return whole.replace("</svg>", f"{''.join(boards)}</svg>")
