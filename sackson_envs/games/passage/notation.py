"""The names of PASSAGE's actions, what they do, and the reasons why one is not legal."""

from sackson_envs.base.types import Array
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.games.passage import rules
from sackson_envs.games.passage.geometry import COLOURS, NAMES, SPOTS, THROWS, TURNS
from sackson_envs.jit.bitboards import unpacked

ACTION_NAMES = [
    *(
        f"{kind} {NAMES[hole]}" if hole in NAMES else None
        for kind in ("peg", "master")
        for hole in range(SPOTS)
    ),
    "stop",
    *("turn " + "".join(map(str, turn)) for turn in TURNS),
]
THROW_NAMES = tuple("".join(COLOURS[face] for face in faces) for faces in THROWS)
_TASKS = {
    rules.SETUP: "put the Master in an empty hole",
    rules.TURN_DICE: "turn the dice",
    rules.PLACE: "place a peg or stop",
    rules.MOVE_MASTER: "move the Master, or leave it",
}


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
