"""A figure for each player, told apart by outline as well as by tint."""

from sackson_envs.render import palette
from sackson_envs.render.palette import INK, RED, SHADOW, WHITE, legible_on, mix
from sackson_envs.render.shapes import Circle, Line, Point, Polygon, Shape, Text, around, square

# Distances of the corners in radii, the turn of the first corner in degrees, and the rounding.
_OUTLINES: dict[int | None, tuple[tuple[float, ...], float, float]] = {
    1: ((1.27,) * 4, 45, 0.3),
    2: ((1.27,) * 4, 0, 0.3),
    3: ((1.58,) * 3, 0, 0.85),
    4: ((1.2, 0.8) * 7, 0, 0.12),
    None: ((0.96,) * 6, 0, 0.1),
}


def tint(player: int | None) -> str:
    return palette.NEUTRAL_TINT if player is None else palette.PLAYER_TINTS[player]


def outline(
    player: int | None, at: Point, radius: float, fill: str | None, stroke: str | None = None
) -> Shape:
    """Draw a player's figure, about as large as a circle of `radius`. `None` is no player's."""
    if player == 0:
        return Circle(at, radius, fill, stroke, 1.3)
    if player == 5:
        return Polygon(_cross(at, radius), fill, stroke, 1.3, 0.22 * radius)
    radii, turn, rounding = _OUTLINES[player]
    points = around(at, [radius * share for share in radii], turn)
    return Polygon(points, fill, stroke, 1.3, rounding * radius)


def token(player: int | None, at: Point, radius: float) -> list[Shape]:
    return [
        outline(player, (at[0] + 0.05 * radius, at[1] + 0.14 * radius), radius * 1.04, SHADOW),
        outline(player, at, radius, tint(player), mix(tint(player), INK, 0.8)),
    ]


def lettered_disc(at: Point, radius: float, colour: str, letter: str, rim: str) -> list[Shape]:
    return [
        Circle(at, radius, colour, rim, 1),
        Text(at, letter, 1.15 * radius, legible_on(colour), bold=True),
    ]


def lettered_die(at: Point, side: float, colour: str, letter: str) -> list[Shape]:
    return [
        Polygon(square((at[0], at[1] + side / 16), side), SHADOW, rounding=side / 4),
        Polygon(square(at, side), colour, mix(colour, INK, 0.55), 1.3, side / 4),
        Text(at, letter, side / 2, legible_on(colour), bold=True),
    ]


def _cross(at: Point, radius: float) -> tuple[Point, ...]:
    long, short = 1.06 * radius, 0.53 * radius
    arm = [(-short, -long), (short, -long), (short, -short)]
    points = []
    for _ in range(4):
        points += [(at[0] + x, at[1] + y) for x, y in arm]
        arm = [(-y, x) for x, y in arm]
    return tuple(points)


def crossed_out(player: int | None, at: Point) -> list[Shape]:
    """A small token that stands for a captured one."""
    x, y = at
    strokes = [((x - 4.5, y - dy), (x + 4.5, y + dy)) for dy in (-4.5, 4.5)]
    pens = (WHITE, 4), (RED, 2.2)
    cross = [Line(ends, colour, width) for colour, width in pens for ends in strokes]
    return [Circle(at, 12.5, WHITE, RED, 1.5), *token(player, at, 7.5), *cross]
