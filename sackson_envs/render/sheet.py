"""A sheet of paper with a board on the left and a panel of names and scores on the right."""

from collections.abc import Sequence
from dataclasses import dataclass

from sackson_envs.render import palette
from sackson_envs.render.fitting import shortened, text_width
from sackson_envs.render.shapes import Line, Point, Polygon, Scene, Shape, Text, box
from sackson_envs.render.tokens import token

PANEL_WIDTH = 240
MARGIN = 22
CARD_WIDTH = PANEL_WIDTH - MARGIN
CARD_HEIGHT = 44
LINE_HEIGHT = 18
SMALLEST_TEXT = 11
TAG_HEIGHT = 17
BOLD = 1.05  # How much wider bold letters are.


@dataclass(frozen=True)
class Diagram:
    """What a game draws. Sizes are multiples of 16, which video encoders take without scaling."""

    width: int
    height: int
    backdrop: Sequence[Shape]  # What play never changes.
    shapes: Sequence[Shape]
    title: str
    subtitle: str
    task: str  # What the player to move has to do, or why the game ended.
    notes: Sequence[str]  # A few words under each player's name.


@dataclass(frozen=True)
class Panel:
    """What is written beside the board: the players, their scores and some moves."""

    headline: str
    names: Sequence[str]
    scores: Sequence[int]
    marked: Sequence[int]  # The player to move, or the winners.
    over: bool
    last_mover: int | None = None
    heading: str = "LAST MOVE"
    last_moves: Sequence[str] = ()
    legal_heading: str = "LEGAL MOVES"
    legal_moves: Sequence[str] = ()


def paper(width: int, height: int) -> Shape:
    return Polygon(box(0.5, 0.5, width - 1, height - 1), palette.PAPER, palette.PAPER_EDGE, 1, 16)


def sheet(diagram: Diagram, panel: Panel) -> Scene:
    width, left = diagram.width + PANEL_WIDTH, diagram.width
    headline, room = panel.headline, (CARD_WIDTH - 55) / max(1, len(panel.marked))
    short = zip(panel.names, shortened(room / BOLD / SMALLEST_TEXT, *panel.names), strict=True)
    for name, shown in sorted(short, key=lambda pair: -len(pair[0])):
        headline = headline.replace(name, shown)
    shapes = [
        paper(width, diagram.height),
        *diagram.backdrop,
        *diagram.shapes,
        Text((left, 40), diagram.title, 27, palette.INK, "start", bold=True),
        _fitted(left, 68, diagram.subtitle, 13, palette.FAINT_INK, CARD_WIDTH),
        Line(((left, 88), (left + CARD_WIDTH, 88)), palette.PAPER_EDGE),
        _fitted(left, 112, headline, 17, palette.INK, CARD_WIDTH, bold=True),
        _fitted(left, 134, diagram.task, 13, palette.FAINT_INK, CARD_WIDTH),
    ]
    top = 156
    for player, note in enumerate(diagram.notes):
        shapes += _card(left, top, player, note, panel)
        top += CARD_HEIGHT + 6
    top += 18
    if panel.last_mover is not None:
        shapes += token(panel.last_mover, (left + 100, top), 6.5)
        shapes += _move_list(left, top, panel.heading, panel.last_moves, palette.LAST_MOVE, 3)
    if panel.legal_moves:
        top += 4 * LINE_HEIGHT + 12
        lines = (diagram.height - MARGIN - top) // LINE_HEIGHT
        shapes += _move_list(
            left, top, panel.legal_heading, panel.legal_moves, palette.LEGAL, lines
        )
    scores = ", ".join(f"{s} for {n}" for n, s in zip(panel.names, panel.scores, strict=True))
    description = f"{diagram.title}. {panel.headline}. Scores: {scores}."
    return Scene(width, diagram.height, tuple(shapes), description, 1 + len(diagram.backdrop))


def tag(at: Point, text: str, colour: str) -> list[Shape]:
    """A short text on the board, such as an action's value."""
    width = text_width(text, 12) + 10
    area = box(at[0] - width / 2, at[1] - TAG_HEIGHT / 2, width, TAG_HEIGHT)
    return [
        Polygon(area, colour, palette.WHITE, 1.2, 8),
        Text(at, text, 12, palette.WHITE, bold=True),
    ]


def _card(left: int, top: int, player: int, note: str, panel: Panel) -> list[Shape]:
    area, middle = box(left, top, CARD_WIDTH, CARD_HEIGHT), top + CARD_HEIGHT / 2
    shapes: list[Shape]
    if player not in panel.marked:
        shapes = [Polygon(area, palette.CARD, rounding=10)]
    elif panel.over:
        gold = palette.mix(palette.LAST_MOVE_GLOW, palette.WHITE, 0.55)
        shapes = [Polygon(area, gold, palette.INK, 2, 10)]
    else:
        pointer = (left - 12, middle - 7), (left - 3, middle), (left - 12, middle + 7)
        shapes = [Polygon(area, palette.WHITE, palette.INK, 2, 10), Polygon(pointer, palette.INK)]
    room = CARD_WIDTH - 62 - max(text_width(str(score), 21) for score in panel.scores)
    name = shortened(room / BOLD / SMALLEST_TEXT, *panel.names)[player]
    score = str(panel.scores[player])
    return [
        *shapes,
        *token(player, (left + 23, middle), 11),
        _fitted(left + 45, middle - 8, name, 14, palette.INK, room, bold=True),
        _fitted(left + 45, middle + 10, note, 12, palette.FAINT_INK, room),
        Text((left + CARD_WIDTH - 12, middle), score, 21, palette.INK, "end", bold=True),
    ]


def _move_list(
    left: int, top: int, heading: str, moves: Sequence[str], colour: str, most_lines: int
) -> list[Shape]:
    rows: list[list[str]] = [[]]
    for move in moves:
        if rows[-1] and text_width(", ".join([*rows[-1], move]), 13) > CARD_WIDTH:
            rows.append([])
        rows[-1].append(move)
    lines = [", ".join(row) for row in rows]
    if len(rows) > most_lines:
        lines[most_lines - 1 :] = [f"and {sum(map(len, rows[most_lines - 1 :]))} more"]
    shapes: list[Shape] = [Text((left, top), heading, 11.5, colour, "start", bold=True)]
    for row, line in enumerate(lines, 1):
        shapes.append(Text((left, top + 3 + LINE_HEIGHT * row), line, 13, palette.INK, "start"))
    return shapes


def _fitted(
    left: float, y: float, text: str, size: float, colour: str, room: float, bold: bool = False
) -> Text:
    """Text that shrinks to fit its room, and loses its middle when it would become unreadable."""
    room /= BOLD if bold else 1
    size = max(SMALLEST_TEXT, min(size, int(room / text_width(text or " "))))
    return Text((left, y), shortened(room / size, text)[0], size, colour, "start", bold)
