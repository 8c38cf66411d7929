"""PASSAGE's two boards as shapes, and the clicks that make its moves."""

import functools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

from sackson_envs.base.types import Array
from sackson_envs.engine.drawing import Capture, Gesture, Played, Spot, View
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.games.passage import geometry, rules
from sackson_envs.games.passage.geometry import HOLES, NAMES, SIZE
from sackson_envs.games.passage.positions import movers_dice, without_master
from sackson_envs.games.passage.text import passages_in, task
from sackson_envs.jit.bitboards import unpacked
from sackson_envs.jit.compiler import quick_entry
from sackson_envs.render import palette, terminal
from sackson_envs.render.palette import mix
from sackson_envs.render.shapes import (
    Circle,
    Line,
    Point,
    Polygon,
    Scene,
    Shape,
    Text,
    arrow,
    box,
    towards,
)
from sackson_envs.render.sheet import Diagram
from sackson_envs.render.tokens import crossed_out, lettered_die, lettered_disc, tint, token

COLOURS = {
    "Y": palette.YELLOW,
    "O": palette.ORANGE,
    "R": palette.RED,
    "V": palette.VIOLET,
    "B": palette.BLUE,
    "G": palette.GREEN,
    "K": palette.BLACK,
}
GROOVE = mix(palette.DARK_WOOD, palette.WOOD_EDGE, 0.6)
HOLE = mix(palette.WOOD_EDGE, palette.BLACK, 0.4)
PEG_RADIUS, MASTER_RADIUS = 11, 15.5
HEIGHT = 672
KEY_HEIGHT = 632  # Of the dice, and of the key beside them.
DICE_ROW = 48  # What a row with each player's own dice adds to the height.
PROMPTS = {
    "setup": "Click a free hole for your Master. Each turn's path of pegs starts from it.",
    "dice": "Turn the dice by up to three steps in all. Each button shows the dice that it gives.",
    "place": "The dice open the dotted passages. Click a marked hole to put a peg there, or press "
    "stop to end your path.",
    "master": "To end your turn, click your Master on {master} to leave it where it is{swap}.",
    "swap": ", or click one of your pegs to swap the two",
    "taken": "Your Master was taken, so you lay no peg. Click one of your pegs to make it the new "
    "Master.",
    "wiped": "Your last peg was taken. Click any hole without a Master to put a new Master there. "
    "A peg in it is removed.",
    "dice only": "Your Master was taken, so this turn has no path.",
    "shut": "No passage is open from your Master to a hole that you may enter, so you lay no peg.",
    "end": "No passage is open for your path to go on.",
}
CROWN = ((-7, 5.5), (-8.5, -4.5), (-3.6, 0), (0, -7.5), (3.6, 0), (8.5, -4.5), (7, 5.5))


@dataclass(frozen=True)
class Layout:
    """Where a board's holes and discs lie in its picture."""

    width: int
    origin: Point  # Of a1, where no hole is.
    right: float  # From one column to the next.
    up: Point  # From one row to the next.
    disc_radius: float
    discs: tuple[Point, ...]  # Within a square, in the order in which a position lists them.

    def point(self, column: float, row: float) -> Point:
        x, y = self.origin
        return x + column * self.right + row * self.up[0], y + row * self.up[1]

    def centre(self, hole: int) -> Point:
        return self.point(hole % SIZE, hole // SIZE)

    def ends(self, passage: tuple[int, int]) -> tuple[Point, Point]:
        return self.centre(passage[0]), self.centre(passage[1])


LAYOUTS = {
    "square": Layout(624, (78, 542), 70, (0, -70), 19, ((1 / 2, 1 / 2),)),
    "triangle": Layout(
        944, (348, 532), 78, (-39, -39 * math.sqrt(3)), 13.5, ((1 / 3, 2 / 3), (2 / 3, 1 / 3))
    ),
}


def diagram(ruleset: Ruleset, view: View) -> Diagram:
    array, _, last_turn, offered, _ = view
    position, options = ruleset.write(array), ruleset.options
    layout, tables = LAYOUTS[options["board"]], ruleset.board
    pegs = {HOLES[name]: player for name, player in position["pegs"].items()}
    opened, linking = map(_pairs, passages_in(tables, array))

    shapes: list[Shape] = []
    for passage in _pairs(tables["passages"][0]):
        ends = layout.ends(passage)
        shapes += [Line(ends, GROOVE, 1.6)] if passage in linking else _shut(*ends)
    for passage in opened:
        shapes += _open(*layout.ends(passage))
    shapes += _discs(layout, position)

    marks = {_hole(action): palette.LAST_MOVE for _, action in last_turn if action < rules.STOP}
    marks |= {_hole(action): palette.LEGAL for action in offered if action < rules.STOP}
    for hole, edge in marks.items():
        glow = palette.LEGAL_GLOW if edge == palette.LEGAL else palette.LAST_MOVE_GLOW
        reach = MASTER_RADIUS + 5 if NAMES[hole] in position["masters"] else PEG_RADIUS + 5
        shapes.append(Circle(layout.centre(hole), reach + 2 * (hole in pegs), glow, edge, 2))
    shapes += [Circle(layout.centre(hole), 5.5, HOLE, palette.WOOD, 1.5) for hole in NAMES]
    for one, other in linking:
        if one in pegs and pegs[one] == pegs.get(other):
            shapes += _link(*layout.ends((one, other)), pegs[one])
    for hole, player in pegs.items():
        shapes += _peg(layout.centre(hole), player, NAMES[hole] in position["masters"])
    for before, action in last_turn:
        shapes += _step(layout, before, action, palette.LAST_MOVE)
        if taken := capture(ruleset, before, action):
            x, y = layout.centre(HOLES[taken.place])
            shapes += crossed_out(taken.owner, (x + 17, y - 17))
            if taken.piece:
                shapes.append(Polygon(_crown((x + 17, y - 35)), palette.WHITE, palette.RED, 1.5))
    for action in offered:
        shapes += _step(layout, array, action, palette.LEGAL)

    owners, own_dice = list(pegs.values()), not isinstance(position["dice"], str)
    shapes += _own_dice(position) if own_dice else _dice(position["dice"], (72, KEY_HEIGHT), 42)
    return Diagram(
        layout.width,
        HEIGHT + DICE_ROW * own_dice,
        _frame(layout, 136 if own_dice else 236),
        shapes,
        title=ruleset.title,
        subtitle=f"Link {options['edges']} edges. "
        f"Round {position['round']} of {options['max_rounds']}",
        task=_task(array, position),
        notes=[
            f"{owners.count(player)} peg{'s' * (owners.count(player) != 1)}"
            + ", Master taken" * (player in without_master(position))
            for player in range(options["players"])
        ],
    )


def gesture(ruleset: Ruleset, array: Array, action: int) -> Gesture:
    """A click on the hole. The button for a turn of the dice shows the faces that it leads to."""
    if action < rules.STOP:
        hole = _hole(action)
        centre = LAYOUTS[ruleset.options["board"]].centre(hole)
        return Gesture(action, (Spot(NAMES[hole], centre, 24),))
    if action == rules.STOP:
        return Gesture(action)
    faces = _dice_after(ruleset, array, action)
    return Gesture(action, icon=Scene(72, 24, tuple(_dice(faces, (11, 11), 20)), f"dice {faces}"))


def capture(ruleset: Ruleset, array: Array, action: int) -> Capture | None:
    position, place = ruleset.write(array), NAMES[_hole(action)] if action < rules.STOP else ""
    owner = position["pegs"].get(place)
    if owner in (None, position["player"]):
        return None
    return Capture(place, owner, "Master" if place in position["masters"] else "")


def remarks(ruleset: Ruleset, turn: Sequence[Played]) -> list[str]:
    """The dice that opened the turn's passages, and what became of the Master."""
    said: list[str] = []
    for before, action in turn:
        position = ruleset.write(before)
        if not position["round"]:
            continue
        said = said or [f"Dice {_dice_after(ruleset, before, action)}"]
        if rules.MASTER <= action < rules.STOP:
            old, new = position["masters"][position["player"]], NAMES[_hole(action)]
            told = "Master stays" if old == new else f"Master moves from {old}"
            said.append(told if old else "New Master")
    return said


def prompt(ruleset: Ruleset, array: Array, turn: Sequence[int], picked: str | None = None) -> str:
    position = ruleset.write(array)
    if position["player"] in without_master(position):
        if position["phase"] == "dice":
            return f"{PROMPTS['dice only']} {PROMPTS['dice']}"
        return PROMPTS["taken" if position["player"] in position["pegs"].values() else "wiped"]
    if position["phase"] != "master":
        return PROMPTS[position["phase"]]
    swap = PROMPTS["swap"] if array["num_legal"][0] > 1 else ""
    task = PROMPTS["master"].format(master=position["masters"][position["player"]], swap=swap)
    if rules.STOP in turn:
        return task
    return f"{PROMPTS['end' if any(a < rules.MASTER for a in turn) else 'shut']} {task}"


def _dice_after(ruleset: Ruleset, array: Array, action: int) -> str:
    """The mover's dice, as they lie unless the action turns them."""
    if action >= rules.TURN:
        _turn_dice(ruleset.board, array := array.copy(), action - rules.TURN)
    return movers_dice(ruleset.write(array))


@quick_entry
def _turn_dice(boards: Array, positions: Array, turn: int) -> None:
    rules.turn_dice(boards[0], positions[0], turn)


def coloured(text: str) -> str:
    def paint(found: re.Match[str]) -> str:
        if found["disc"]:
            return terminal.on(COLOURS[found[0]], found[0])
        return terminal.on(tint(int(found[0][1])) if found["peg"] else palette.OPEN, found[0])

    marks = r"(?P<disc>(?<![a-zA-Z])[YORVBGK](?![a-z]))|(?P<peg>\[\d\]| \d(?: |$))|---|[|/]"
    lines = text.split("\n")
    rows = 2 * SIZE - 1
    grid = [line[:2] + re.sub(marks, paint, line[2:]) for line in lines[:rows]]
    notes = [re.sub(r"(?P<disc>\b[YORVBG]\b)", paint, line) for line in lines[rows:]]
    return "\n".join([*grid, *notes])


def _hole(action: int) -> int:
    return action % geometry.SPOTS


def _pairs(passages: Sequence[int]) -> list[tuple[int, int]]:
    """The two holes of each passage in the east, north and diagonal bitboards."""
    steps = zip(passages, geometry.STEPS, strict=True)
    return [(hole, hole + step) for holes, step in steps for hole in unpacked(holes)]


def _task(array: Array, position: Mapping[str, Any]) -> str:
    phase = rules.PHASES.index(position["phase"])
    if phase < rules.OVER:
        words = task(array) + (f", from {position['at']}" if position["at"] else "")
        return words[0].upper() + words[1:]
    return f"Game over: {'the edges are linked' if phase == rules.OVER else 'no rounds are left'}"


@functools.cache
def _frame(layout: Layout, left: int) -> tuple[Shape, ...]:
    """The board with its edges and coordinates, and from `left` on the key to its marks."""
    low, high = -0.42, SIZE - 0.58
    corners = (low, low), (high, low), (high, high), (low, high)
    frame = tuple(layout.point(*corner) for corner in corners)
    shapes: list[Shape] = [Polygon(frame, palette.WOOD, palette.WOOD_EDGE, 3, 26)]
    for holes in geometry.EDGES.values():
        shapes.append(Line(layout.ends((holes[0], holes[-1])), mix(GROOVE, palette.WOOD, 0.45), 34))
    for index in range(SIZE):
        below = layout.point(index, 0)[0], layout.point(index, -0.68)[1]
        shapes += [
            Text(below, ascii_lowercase[index], 13, palette.FAINT_INK),
            Text(layout.point(-0.68, index), str(index + 1), 13, palette.FAINT_INK),
        ]
    y = KEY_HEIGHT
    shapes += [*_open((left, y), (left + 26, y)), *_shut((left + 94, y), (left + 114, y))]
    shapes += [*_link((left + 168, y), (left + 194, y), 0), *_peg((left + 286, y), 0, True)]
    labels = {left + 40: "open", left + 116: "shut", left + 206: "linked", left + 310: "Master"}
    return (*shapes, *(Text((x, y), s, 13, palette.FAINT_INK, "start") for x, s in labels.items()))


def _open(one: Point, other: Point) -> list[Shape]:
    length = math.dist(one, other)
    dots = [towards(one, other, length / 2 + offset) for offset in (-9, 0, 9)]
    return [Line((one, other), palette.OPEN, 12), *(Circle(dot, 2, palette.WHITE) for dot in dots)]


def _shut(one: Point, other: Point) -> list[Shape]:
    x, y = towards(one, other, math.dist(one, other) / 2)
    return [Line(((x - 4, y - dy), (x + 4, y + dy)), palette.BLACK, 2.2) for dy in (-4, 4)]


def _link(one: Point, other: Point, player: int) -> list[Shape]:
    return [Line((one, other), palette.INK, 7.5), Line((one, other), tint(player), 5)]


def _peg(at: Point, player: int, is_master: bool) -> list[Shape]:
    if not is_master:
        return token(player, at, PEG_RADIUS)
    crown = Polygon(_crown(at), palette.legible_on(tint(player)))
    return [*token(player, at, MASTER_RADIUS), crown]


def _crown(at: Point) -> tuple[Point, ...]:
    return tuple((at[0] + x, at[1] + y) for x, y in CROWN)


def _discs(layout: Layout, position: Mapping[str, Any]) -> list[Shape]:
    """Draw the discs, larger and brighter if they are black or their colour shows on a die."""
    shapes: list[Shape] = []
    for row, letters in enumerate(reversed(position["discs"])):
        for index, letter in enumerate(letters):
            column, part = divmod(index, len(layout.discs))
            right, up = layout.discs[part]
            at, colour = layout.point(column + right, row + up), COLOURS[letter]
            if letter in movers_dice(position) + "K":
                radius = layout.disc_radius
                shapes.append(Circle((at[0] + 0.7, at[1] + 2), radius, palette.SHADOW))
                shapes += lettered_disc(at, radius, colour, letter, mix(colour, palette.INK, 0.5))
            else:
                radius = 0.82 * layout.disc_radius
                shapes += [
                    Circle(at, radius, mix(colour, palette.PAPER, 0.66), colour, 1.3),
                    Text(at, letter, 1.1 * radius, mix(colour, palette.INK, 0.7)),
                ]
    return shapes


def _dice(faces: str, first: Point, side: float) -> list[Shape]:
    shapes: list[Shape] = []
    for index, face in enumerate(faces):
        at = first[0] + 1.22 * side * index, first[1]
        shapes += lettered_die(at, side, COLOURS[face], face)
    return shapes


def _own_dice(position: Mapping[str, Any]) -> list[Shape]:
    """Each player's token and dice. Those that open the passages have a frame."""
    shapes: list[Shape] = []
    for player, faces in enumerate(position["dice"]):
        left, y = 22 + 147 * player, KEY_HEIGHT + DICE_ROW
        moves = player == position["player"]
        fill, rim = (palette.WHITE, palette.INK) if moves else (palette.CARD, None)
        shapes.append(Polygon(box(left, y - 22, 141, 44), fill, rim, 2, 10))
        shapes += [*token(player, (left + 21, y), 10), *_dice(faces, (left + 53, y), 27)]
    return shapes


def _step(layout: Layout, array: Array, action: int, colour: str) -> list[Shape]:
    """An arrow from the end of the path to a new peg. Other actions have none."""
    if action >= rules.MASTER:
        return []
    ends = layout.ends((int(array["at"][0]), _hole(action)))
    return arrow(ends, colour, 4, palette.WHITE, (MASTER_RADIUS + 4, MASTER_RADIUS + 2))
