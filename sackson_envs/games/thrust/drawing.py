"""THRUST's two boards as shapes, and the clicks that make its moves."""

import functools
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from sackson_envs.base.types import Array
from sackson_envs.engine.drawing import Capture, Gesture, Played, Spot, View
from sackson_envs.games.thrust import rules
from sackson_envs.games.thrust.geometry import LEFT, OTHER, PICK, RECTANGLE, RIGHT, STAR, Field
from sackson_envs.games.thrust.ruleset import Thrust
from sackson_envs.render import palette, terminal
from sackson_envs.render.shapes import Point, Polygon, Shape, Text, around, arrow, box, square
from sackson_envs.render.sheet import Diagram
from sackson_envs.render.tokens import crossed_out, lettered_disc, outline, tint, token

COLOURS = {"r": palette.RED, "g": palette.GREEN, "b": palette.BLUE}
TASKS = {
    "move": "Choose a move",
    "switch": "Swap {at} with a piece, and thrust",
    "chain": "Capture again with {at}, or stop",
    "over": "Game over: a player could not move",
}
PROMPTS = {
    "move": "Click a piece with an arrow, and then the cell where it is to land.",
    "pick": "None of your pieces can thrust, so you may swap two of them and then thrust one. "
    "Click the marked piece that is to thrust.",
    "switch": "Click the piece to swap with {at}. The piece from {at} then thrusts from that cell.",
    "land": "Click where {picked} is to land, or choose again.",
    "swapped": "The piece from {at} thrusts from {picked}. Click where it is to land, or choose "
    "again.",
    "chain": "{at} has captured, and may capture again. Click its next target, or press stop to "
    "end your turn.",
    "advance": "As you have lost four pieces or more, you may press advance: all your pieces go "
    "one step straight forward, and your turn ends.",
}
LAST_MOVE = palette.LAST_MOVE_GLOW, palette.LAST_MOVE
LEGAL = palette.LEGAL_GLOW, palette.LEGAL
PICKED = palette.LEGAL, palette.LEGAL


@dataclass(frozen=True)
class Layout:
    """Where a field's cells lie in its picture."""

    field: Field
    size: tuple[int, int]
    origin: Point  # Of column a and row 1.
    step: Point  # From one column to the next, and from one row to the next.
    radius: float  # Of a piece.

    def point(self, column: float, row: float) -> Point:
        return self.origin[0] + column * self.step[0], self.origin[1] - row * self.step[1]

    def centre(self, cell: int) -> Point:
        return self.point(*self.field.points[cell])

    def tile(self, cell: int, fill: str, edge: str | None = None) -> Shape:
        if self.field is RECTANGLE:
            return Polygon(square(self.centre(cell), self.step[0] - 1.5), fill, edge, 2, 4)
        reach = 2 * self.step[0] / math.sqrt(3) - 1.4
        return Polygon(around(self.centre(cell), [reach] * 6), fill, edge, 2, 5)

    def spot(self, cell: int) -> Spot:
        return Spot(self.field.names[cell], self.centre(cell), self.radius + 6)


LAYOUTS = {
    RECTANGLE: Layout(RECTANGLE, (384, 624), (82, 558), (54, 54), 19.5),
    STAR: Layout(STAR, (752, 784), (82, 714), (24, 24 * math.sqrt(3)), 17.5),
}


def diagram(ruleset: Thrust, view: View) -> Diagram:
    array, scores, last_turn, offered, picked = view
    position = ruleset.write(array)
    field, layout = ruleset.field, LAYOUTS[ruleset.field]
    pieces = {field.cells[name]: piece for name, piece in position["pieces"].items()}
    trails = [path for before, action in last_turn for path in ruleset.paths(before, action)]
    # The arrows of an advance would bury all others, so they show only when it is offered alone.
    drawn = [action for action in offered if _kind(ruleset, action) != OTHER] or offered
    offers = [path for action in drawn for path in ruleset.paths(array, action)]

    marks = {cell: LAST_MOVE for path in trails for cell in (path[0], path[-1])}
    marks |= {path[-1]: LEGAL for path in offers}
    marks |= {field.cells[name]: PICKED for name in (position["at"], picked) if name}
    shapes = [layout.tile(cell, *colours) for cell, colours in marks.items()]
    if field is STAR:
        empty = [cell for cell in field.cells.values() if cell not in pieces and cell not in marks]
        shapes += [Text(layout.centre(c), field.names[c], 14, palette.FAINT_INK) for c in empty]
    for cell, (owner, gem) in pieces.items():
        at = layout.centre(cell)
        shapes += token(_owner(owner), at, layout.radius)
        shapes += lettered_disc(at, 0.62 * layout.radius, COLOURS[gem], gem.upper(), palette.WHITE)
    for paths, colour in ((trails, palette.LAST_MOVE), (offers, palette.LEGAL)):
        for path in (path for path in paths if len(path) > 1):
            tail, tip = (0.62 * layout.radius * (end in pieces) for end in (path[0], path[-1]))
            points = [layout.centre(cell) for cell in path]
            shapes += arrow(points, colour, 3.6, palette.WHITE, (tail, tip))
    shapes += _captures(ruleset, layout, last_turn, array)

    banks = zip(position["banked"], scores, strict=True)
    neutrals = ", grey is neutral" if field.neutral_seats(ruleset.players) else ""
    return Diagram(
        *layout.size,
        _rectangle() if field is RECTANGLE else _star(ruleset.players),
        shapes,
        title=ruleset.title,
        subtitle=f"{ruleset.players} players{neutrals}",
        task=TASKS[position["phase"]].format(**position),
        notes=[f"bank {banked} + rows {score - banked}" for banked, score in banks],
    )


def gesture(ruleset: Thrust, array: Array, action: int) -> Gesture:
    """List the clicks: a piece, then its landing cell. A pick or a chain's capture takes one."""
    layout = LAYOUTS[ruleset.field]
    kind = _kind(ruleset, action)
    if kind == OTHER:
        return Gesture(action)
    [path] = ruleset.paths(array, action)
    one_click = kind == PICK or array["phase"][0] == rules.CHAIN
    cells = [path[-1]] if one_click else [path[0], path[-1]]
    return Gesture(action, tuple(map(layout.spot, cells)))


def capture(ruleset: Thrust, array: Array, action: int) -> Capture | None:
    if _kind(ruleset, action) not in (LEFT, RIGHT):
        return None
    place = ruleset.field.names[ruleset.paths(array, action)[0][-1]]
    piece = ruleset.write(array)["pieces"].get(place)
    return Capture(place, _owner(piece[0])) if piece else None


def remarks(ruleset: Thrust, turn: Sequence[Played]) -> list[str]:
    return []


def prompt(ruleset: Thrust, array: Array, turn: Sequence[int], picked: str | None = None) -> str:
    position = ruleset.write(array)
    if picked:
        return PROMPTS["swapped" if position["at"] else "land"].format(picked=picked, **position)
    if position["phase"] != "move":
        return PROMPTS[position["phase"]].format(**position)
    kinds = {_kind(ruleset, action) for action in array["legal"][0, : array["num_legal"][0]]}
    topics = {LEFT: "move", RIGHT: "move", PICK: "pick", OTHER: "advance"}
    return " ".join(dict.fromkeys(PROMPTS[topics[kind]] for kind in topics if kind in kinds))


def coloured(text: str) -> str:
    def piece(found: re.Match[str]) -> str:
        owner, colour = found.groups()
        return terminal.on(tint(_owner(owner)), owner) + terminal.on(COLOURS[colour], colour)

    return re.sub(r"\b([0-5n])([rgb])\b", piece, text)


def _kind(ruleset: Thrust, action: int) -> int:
    return action // ruleset.field.spots


def _owner(letter: str) -> int | None:
    return None if letter == "n" else int(letter)


def _captures(
    ruleset: Thrust, layout: Layout, last_turn: Sequence[Played], array: Array
) -> list[Shape]:
    """On each cell where a piece was taken: that piece, and the points that were banked for it."""
    shapes: list[Shape] = []
    stacked: Counter[str] = Counter()
    afters = [*(played.before for played in last_turn), array][1:]
    for (before, action), after in zip(last_turn, afters, strict=True):
        if taken := capture(ruleset, before, action):
            gain = int((after["banked"] - before["banked"]).sum())
            x, y = layout.centre(ruleset.field.cells[taken.place])
            y -= layout.radius + 5 + 25 * stacked[taken.place]
            stacked[taken.place] += 1
            shapes += [
                Polygon(box(x - 10, y - 8, 38, 16), palette.LAST_MOVE, palette.WHITE, 1.2, 8),
                Text((x + 13, y), f"+{gain}", 11.5, palette.WHITE, bold=True),
                *crossed_out(taken.owner, (x - 14, y)),
            ]
    return shapes


@functools.cache
def _rectangle() -> tuple[Shape, ...]:
    layout, (rows, columns) = LAYOUTS[RECTANGLE], RECTANGLE.grid
    left, top = layout.point(-0.5, rows - 0.5)
    frame = box(left - 7, top - 7, columns * layout.step[0] + 14, rows * layout.step[1] + 14)
    shapes: list[Shape] = [Polygon(frame, palette.WOOD_EDGE, rounding=10)]
    for cell, (x, y) in enumerate(RECTANGLE.points):
        shapes.append(layout.tile(cell, palette.WOOD if (x + y) % 2 else palette.DARK_WOOD))
    shapes += _coordinates(layout, columns, below=-0.92, beside=-0.95)
    for player, column in enumerate((4.03, 4.66)):
        shapes += token(player, layout.point(column, rows - 0.25), 8)
        seen = RECTANGLE.seen_from(player)
        for cell in range(0, len(seen), columns):
            at = layout.point(column, RECTANGLE.points[cell][1])
            shapes += _worth(player, at, RECTANGLE.worth[seen[cell][1]])
    return (*shapes, Text(layout.point(4.35, -0.92), "worth", 13, palette.FAINT_INK))


@functools.cache
def _star(players: int) -> tuple[Shape, ...]:
    layout, rows = LAYOUTS[STAR], len(STAR.worth)
    reach = (rows // 2) * layout.step[1]
    rim = around(layout.centre(STAR.cells["m9"]), [reach, reach / math.sqrt(3)] * 6)
    shapes: list[Shape] = [
        Polygon(rim, None, palette.WOOD_EDGE, 66),
        Polygon(rim, palette.DARK_WOOD, palette.DARK_WOOD, 60),
    ]
    owners: dict[int, int | None] = dict.fromkeys(STAR.neutral_seats(players))
    owners |= {seat: player for player, seat in enumerate(STAR.seats[players])}
    fills = dict.fromkeys(STAR.cells.values(), palette.WOOD)
    for seat, owner in owners.items():
        pale = palette.mix(tint(owner), palette.WHITE, 0.5)
        for cell, (_, row) in enumerate(STAR.seen_from(seat)):
            if row < STAR.home_rows:
                fills[cell] = palette.mix(palette.WOOD, pale, 0.72)
    shapes += [layout.tile(cell, fill) for cell, fill in fills.items()]
    shapes += _coordinates(layout, 1 + max(x for x, _ in STAR.points), below=-1.2, beside=-2.3)
    for row, worth in enumerate(STAR.worth):
        shapes += _worth(0, layout.point(26.25, row), worth)
    x, y = layout.point(25.3, rows - 1)
    return (*shapes, Text((x, y), "worth, from one's own tip", 12, palette.FAINT_INK, "end"))


def _coordinates(layout: Layout, columns: int, below: float, beside: float) -> list[Shape]:
    labels = {layout.point(x, below): ascii_lowercase[x] for x in range(columns)}
    labels |= {layout.point(beside, y): str(y + 1) for y in range(len(layout.field.worth))}
    return [Text(at, label, 13, palette.FAINT_INK) for at, label in labels.items()]


def _worth(player: int, at: Point, worth: int) -> list[Shape]:
    colour = palette.mix(palette.CARD, palette.LAST_MOVE_GLOW, worth / max(STAR.worth))
    return [outline(player, at, 14, colour), Text(at, str(worth), 13, palette.INK, bold=True)]
