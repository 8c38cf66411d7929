"""PASSAGE in words: its actions' names and effects, why one is not legal, and the text board."""

from sackson_envs.base.types import Array
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.games.passage import positions, rules
from sackson_envs.games.passage.geometry import COLOURS, HOLES, NAMES, SIZE, SPOTS, TURNS
from sackson_envs.jit.bitboards import unpacked
from sackson_envs.jit.compiler import quick_entry

ACTION_NAMES = [
    *(
        f"{kind} {NAMES[hole]}" if hole in NAMES else None
        for kind in ("peg", "master")
        for hole in range(SPOTS)
    ),
    "stop",
    *("turn " + "".join(map(str, turn)) for turn in TURNS),
]
_TASKS = {
    rules.SETUP: "put the Master in an empty hole",
    rules.TURN_DICE: "turn the dice",
    rules.PLACE: "place a peg or stop",
    rules.MOVE_MASTER: "move the Master, or leave it",
}
_LEGEND = "0, 1: pegs   [0]: a Master   .: an empty hole   - | /: open passages"


def task(position: Array) -> str:
    """What the player to move has to do."""
    struct = position[0]
    phase, pegs = int(struct["phase"]), struct["pegs"][struct["player"]]
    if phase == rules.MOVE_MASTER and not pegs & struct["masters"]:
        return "make a peg the new Master" if pegs else "put a new Master in a hole"
    return _TASKS[phase]


def effect(before: Array, action: int, after: Array) -> str:
    if action > rules.STOP:
        return "turns the dice to " + " ".join(COLOURS[face] for face in after["dice"][0])
    for player, lost in enumerate(before["pegs"][0] & ~after["pegs"][0]):
        if lost:
            return f"takes player_{player}'s {'Master' if lost & before['masters'][0] else 'peg'}"
    return ""


def why_illegal(ruleset: Ruleset, position: Array, action: int) -> str:
    struct, hole = position[0], action % SPOTS
    phase = int(struct["phase"])
    if phase == rules.PLACE and action < rules.MASTER:
        if hole in unpacked(struct["masters"] & ruleset.board["blocking"][0]):
            return f"a Master stands in {NAMES[hole]}"
        if hole in unpacked(struct["pegs"][struct["player"]]):
            return f"the player's own peg stands in {NAMES[hole]}"
        return f"no open passage leads there from {NAMES[int(struct['at'])]}"
    if rules.MASTER <= action < rules.STOP:
        if phase == rules.SETUP:
            return f"{NAMES[hole]} is taken"
        if phase == rules.MOVE_MASTER and not struct["pegs"][struct["player"]]:
            return f"a Master stands in {NAMES[hole]}"
        if phase == rules.MOVE_MASTER:
            return f"the player has no peg in {NAMES[hole]}"
    return f"it is time to {task(position)}"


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
