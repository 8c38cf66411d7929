"""A PASSAGE position as plain text."""

from sackson_envs.base.types import Array
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.games.passage import positions, rules
from sackson_envs.games.passage.geometry import HOLES, SIZE
from sackson_envs.games.passage.notation import task
from sackson_envs.jit.bitboards import unpacked
from sackson_envs.jit.compiler import quick_entry

_LEGEND = "0, 1: pegs   [0]: a Master   .: an empty hole   - | /: open passages"


@quick_entry
def passages_in(boards: Array, position: Array) -> tuple[rules.Passages, rules.Passages]:
    """For Python: the passages that the dice open, and those that black does not close."""
    return rules.open_passages(boards[0], position[0]), rules.links(boards[0], position[0])


def text(ruleset: Ruleset, position: Array, scores: list[int]) -> str:
    options, board, data = ruleset.options, ruleset.board, positions.write(ruleset, position)
    triangles = options["board"] == "triangle"
    pitch = 6
    canvas = [[" "] * (pitch * SIZE) for _ in range(2 * SIZE - 1)]

    def put(hole: int, right: int, up: int, marks: str) -> None:
        x = pitch * (hole % SIZE) + 1 + right
        canvas[2 * (hole // SIZE) + up][x : x + len(marks)] = marks

    opened, _ = passages_in(board, position)
    for holes, place in zip(opened, ((2, 0, "---"), (0, 1, "|"), (3, 1, "/")), strict=True):
        for hole in unpacked(holes):
            put(hole, *place)
    for y, row in enumerate(reversed(data["discs"])):
        for index, letter in enumerate(row):
            x, half = divmod(index, 2) if triangles else (index, 0)
            put(SIZE * y + x, 2 + 2 * half if triangles else 3, 1, letter)
    for name, hole in HOLES.items():
        peg = data["pegs"].get(name, ".")
        put(hole, -1, 0, f"[{peg}]" if name in data["masters"] else f" {peg} ")

    lines = [f"{'' if y % 2 else y // 2 + 1:1} {''.join(row)}" for y, row in enumerate(canvas)]
    lines = [*reversed(lines), "   " + (" " * (pitch - 1)).join("abcdefgh"), _LEGEND]
    if isinstance(data["dice"], str):
        dice = f"dice {' '.join(data['dice'])}"
    else:
        each = (f"player_{player} {' '.join(own)}" for player, own in enumerate(data["dice"]))
        dice = f"dice: {', '.join(each)}"
    lines.append(f"Round {data['round']} of {options['max_rounds']}, {dice}")
    lines += [f"The Master of player_{who} was taken" for who in positions.without_master(data)]
    phase, who = rules.PHASES.index(data["phase"]), f"player_{data['player']}"
    if phase == rules.OVER:
        lines.append(f"Game over: {who} wins with {scores[data['player']]}")
    elif phase == rules.OUT_OF_ROUNDS:
        lines.append("Game over: no rounds are left, and no one scores")
    elif phase == rules.LIMIT:
        points = ", ".join(f"player_{player} {score}" for player, score in enumerate(scores))
        lines.append(f"Game over: no rounds are left. Scores: {points}")
    else:
        lines.append(f"{who} to {task(position)}" + (f", from {data['at']}" if data["at"] else ""))
    return "\n".join(line.rstrip() for line in lines)
