"""A THRUST position as plain text."""

from string import ascii_lowercase

from sackson_envs.base.types import Array
from sackson_envs.games.thrust import rules
from sackson_envs.games.thrust.geometry import RECTANGLE, Field
from sackson_envs.games.thrust.positions import pieces_of


def text(field: Field, position: Array, scores: list[int]) -> str:
    struct, pieces = position[0], pieces_of(position)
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
