"""THRUST in words: its actions' names and effects, why one is not legal, and the text board."""

from string import ascii_lowercase
from typing import TYPE_CHECKING

from sackson_envs.base.types import Array
from sackson_envs.engine.position import mover
from sackson_envs.games.thrust import rules
from sackson_envs.games.thrust.geometry import ADVANCE, OFF_BOARD, OTHER, PICK, RECTANGLE, STOP
from sackson_envs.games.thrust.positions import pieces_of
from sackson_envs.jit.bitboards import count, has, no_cells, unpacked
from sackson_envs.jit.compiler import quick_entry

if TYPE_CHECKING:
    from sackson_envs.games.thrust.ruleset import Thrust

_PATTERNS = ("{}L", "{}R", "switch {}")
_OTHERS = ("advance", "stop")


def action_names(ruleset: "Thrust", player: int) -> list[str | None]:
    cells, names = ruleset.board["views"][0, player]["cell"].tolist(), ruleset.field.names
    on_grid = [
        None if cell == OFF_BOARD else pattern.format(names[cell])
        for pattern in _PATTERNS
        for cell in cells
    ]
    return [*on_grid, *_OTHERS]


def why_illegal(ruleset: "Thrust", position: Array, action: int) -> str:
    field, board = ruleset.field, ruleset.board
    view = board["views"][0, position["player"][0]]
    kind, place = view["actions"][action].tolist()
    phase, at = position["phase"][0], int(position["at"][0])
    cell = place if kind < OTHER else 0
    is_own, steps, landing, blocked, onto_own, pieces = _facts(board, position, cell, kind % 2)
    if phase == rules.CHAIN and (kind >= PICK or cell != at):
        return f"the piece on {field.names[at]} must capture again or stop"
    if phase == rules.SWITCH and kind >= PICK:
        return f"the piece picked on {field.names[at]} must now thrust from another cell"
    if kind == OTHER:
        lost = field.army_size - pieces
        if place == STOP:
            return "there is no chain to stop"
        if lost < rules.LOSSES_TO_ADVANCE:
            return f"it takes {rules.LOSSES_TO_ADVANCE} lost pieces, not {lost}"
        return "another side's piece or the end of the board blocks it"
    if not is_own:
        return f"the player has no piece on {field.names[cell]}"
    if kind == PICK:
        if position["legal"][0, 0] < PICK * len(view["cell"]):
            return "only a player with no thrust may switch"
        return "no thrust could follow the switch"
    if steps == 0:
        return "the piece has range 0"
    if landing == cell:
        return f"with range {steps} it would leave the board"
    if blocked:
        return f"with range {steps} it would pass over a piece"
    if onto_own:
        return f"it would land on the player's own piece on {field.names[landing]}"
    if phase == rules.CHAIN:
        return "a chain goes on only with a capture"
    return "a switch needs two pieces of different colours"


def paths(ruleset: "Thrust", position: Array, action: int) -> list[list[int]]:
    """The cells along which a legal action takes each piece. A pick's path is its one cell."""
    player, view = position["player"][0], ruleset.board["views"][0, position["player"][0]]
    kind, place = view["actions"][action].tolist()
    if kind == PICK:
        return [[place]]
    if kind == OTHER:
        ahead = ruleset.field.cells_ahead(ruleset.field.seats[ruleset.players][player])
        army = unpacked(position["armies"][0, player])
        return [[cell, ahead[cell]] for cell in army] if place == ADVANCE else []
    steps = _facts(ruleset.board, position, place, kind)[1]
    return [view["landing"][: steps + 1, place, kind].tolist()]


def effect(ruleset: "Thrust", before: Array, action: int, after: Array) -> str:
    struct, names, moves = before[0], ruleset.field.names, paths(ruleset, before, action)
    if not moves:
        return "ends the turn"
    kind, player = action // ruleset.field.spots, struct["player"]
    start, landing = moves[0][0], moves[0][-1]
    if kind == PICK:
        return f"picks the piece on {names[start]}, to thrust it from another cell"
    if kind == OTHER:
        return "moves " + ", ".join(f"{names[cell]} to {names[ahead]}" for cell, ahead in moves)
    words = f"lands on {names[landing]}"
    if struct["phase"] == rules.SWITCH:
        words = f"swaps {names[struct['at']]} and {names[start]}, {words}"
    if taken := pieces_of(before).get(landing):
        words += f", takes {taken}, banks {after['banked'][0, player] - struct['banked'][player]}"
    return words


@quick_entry
def _facts(
    boards: Array, positions: Array, cell: int, side: int
) -> tuple[bool, int, int, bool, bool, int]:
    """What the rules find when they look at the mover's thrust from a cell."""
    position = positions[0]
    view, own = boards[0].views[position.player], rules.army(position, mover(position))
    if not has(own, cell):  # Its column could hold one piece more than any range.
        return False, 0, cell, False, False, count(own)
    colour = rules.moving_colour(position, cell)
    steps = rules.range_of(view, own, cell, colour)
    landing = rules.destination(view, own, cell, colour, side)
    unblocked = rules.thrust_sides(view, rules.occupied(position), cell, steps, no_cells(own))
    return True, steps, landing, not has(unblocked, side), has(own, landing), count(own)


def text(ruleset: "Thrust", position: Array, scores: list[int]) -> str:
    field, struct, pieces = ruleset.field, position[0], pieces_of(position)
    columns = 1 + max(x for x, _ in field.points)
    pitch = 3 if field is RECTANGLE else 2  # The star's cells lie two columns apart.
    rows = [[" " * pitch] * columns for _ in field.worth]
    for cell, (x, y) in enumerate(field.points):
        rows[y][x] = pieces.get(cell, ".").rjust(pitch)
    lines = ["   " + "".join(letter.rjust(pitch) for letter in ascii_lowercase[:columns])]
    lines += [f"{y + 1:2} {''.join(row)}" for y, row in reversed(list(enumerate(rows)))]
    if field is RECTANGLE:
        worths = zip(reversed(field.worth), field.worth, strict=True)
        notes = ["worth to 0, 1", *(f"{first:>10} {second:>2}" for first, second in worths)]
        lines = [f"{line}   {note}" for line, note in zip(lines, notes, strict=True)]
    lines += [
        f"player_{player}: score {score}, of which {struct['banked'][player]} banked"
        for player, score in enumerate(scores)
    ]
    who, at = f"player_{struct['player']}", field.names[struct["at"]]
    turn = {
        rules.MOVE: f"{who} to move",
        rules.SWITCH: f"{who} to thrust the piece picked on {at} from another cell",
        rules.CHAIN: f"{who} to capture again from {at}, or stop",
        rules.OVER: f"Game over: {who} cannot move",
    }
    return "\n".join(line.rstrip() for line in [*lines, turn[struct["phase"]]])
