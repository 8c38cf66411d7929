"""The two boards of PASSAGE.

Hole `8 * row + column` is one bit of a bitboard. A disc has the number of the hole at the lower
left of its square, and a passage that of its lower or left end. Each square is treated as two
triangles, `UPPER` left and `LOWER` right; on the square board both hold the same disc.
"""

from collections import Counter
from itertools import product
from typing import Any

import numpy as np

from sackson_envs.base.types import Array
from sackson_envs.engine.position import board_dtype, new_board, position_dtype
from sackson_envs.jit.bitboards import packed

SIZE = 8
SPOTS = SIZE * SIZE
COLOURS = "YORVBG"  # In the order in which a die turns.
DISCS = COLOURS + "K"
BLACK = DISCS.index("K")
DISCS_PER_COLOUR = 8
FULL_SET = {letter: DISCS_PER_COLOUR if letter in COLOURS else 1 for letter in DISCS}
UPPER, LOWER = 0, 1
STEPS = EAST, NORTH, DIAGONAL = 1, SIZE, SIZE + 1  # From a passage's number to its other end.
NO_HOLE = -1
DICE = 3
MOST_PLAYERS = 4

_INNER = range(1, SIZE - 1)
EDGES = {
    "south": [x for x in _INNER],  # noqa: C416 (written like its three siblings)
    "north": [SIZE * (SIZE - 1) + x for x in _INNER],
    "west": [SIZE * y for y in _INNER],
    "east": [SIZE * y + SIZE - 1 for y in _INNER],
}
_INSIDE = [SIZE * y + x for y in _INNER for x in _INNER]
HOLES = {
    f"{'abcdefgh'[hole % SIZE]}{hole // SIZE + 1}": hole
    for hole in sorted(_INSIDE + [hole for edge in EDGES.values() for hole in edge])
}
NAMES = {hole: name for name, hole in HOLES.items()}
SQUARES = [SIZE * y + x for y in reversed(range(SIZE - 1)) for x in range(SIZE - 1)]  # Top first.
THROWS = tuple(product(range(len(COLOURS)), repeat=DICE))
THROW_NAMES = tuple("".join(COLOURS[face] for face in faces) for faces in THROWS)
# The sets of colours that can show, and how many throws show each.
HANDS = Counter(frozenset(faces) for faces in THROWS)
TURNS = tuple(turn for turn in product(range(4), repeat=DICE) if sum(turn) <= 3)

ALL_HOLES = packed(NAMES)
ALL_SQUARES = packed(SQUARES)
EDGE_HOLES = tuple(packed(edge) for edge in EDGES.values())

BOARD = board_dtype(
    "passage",
    ("passages", np.int64, (3,)),  # East, north and diagonal.
    ("anchors", np.int64),  # Edge holes of which every winning group holds one.
    ("blocking", np.int64),  # The holes in which a Master stops a path: all of them, or none.
    ("edges", np.int64),
    ("max_rounds", np.int64),
    ("turns", np.int8, (len(TURNS), DICE)),
    ("faces", np.int8, (len(THROWS), DICE)),
    ("hands", np.int8, (len(HANDS), DICE)),
    ("hand_throws", np.int8, (len(HANDS),)),
    ("skill", np.bool_),
    ("own_dice", np.bool_),
    ("triangles", np.bool_),
    ("scores_at_limit", np.bool_),
    # Of the raw planes: their number, and the first ones, which hold one value in all cells, each
    # as its place among all planes.
    ("raw_depth", np.int64),
    ("raw_constants", np.int64),
    ("raw_sources", np.uint8, (16,)),
)
POSITION = position_dtype(
    ("discs", np.int64, (len(DISCS), 2)),  # By colour and triangle.
    ("pegs", np.int64, (MOST_PLAYERS,)),  # With the Masters.
    ("masters", np.int64),
    ("round", np.int32),
    ("dice", np.int8, (DICE,)),  # The mover's.
    ("phase", np.int8),
    ("at", np.int8),
    action=np.uint8,
    most_legal=len(HOLES) - 1,  # The spare entry serves too, as only legal actions are written.
    # Each player's dice as the number of a throw, or zeros if the players have none of their own.
    last=[("own_dice", np.uint8, (MOST_PLAYERS,))],
)


def passages(step: int) -> list[int]:
    """The passages in one direction: those with an end that is not on an edge."""
    return [
        hole
        for hole in NAMES
        if hole + step in NAMES and (hole in _INSIDE or hole + step in _INSIDE)
    ]


def build_board(options: dict[str, Any]) -> Array:
    """The board struct, but for the tables of the raw planes."""
    board = new_board(BOARD, throws=len(THROWS), clear_lead=10, playouts_finish=False)
    for name in ("players", "edges", "max_rounds"):
        board[name] = options[name]
    board["scores_at_limit"] = options["at_limit"] == "score"
    board["blocking"] = ALL_HOLES * (options["masters"] == "blocking")
    board["skill"] = options["variant"] == "skill"
    board["own_dice"] = options.get("skill_dice") == "own"
    board["triangles"] = options["board"] == "triangle"
    diagonals = passages(DIAGONAL) if options["board"] == "triangle" else []
    board["passages"] = [packed(passages(EAST)), packed(passages(NORTH)), packed(diagonals)]
    board["anchors"] = sum(EDGE_HOLES[: len(EDGES) - options["edges"] + 1])
    board["turns"], board["faces"] = TURNS, THROWS
    board["hands"] = [(sorted(hand) * DICE)[:DICE] for hand in HANDS]
    board["hand_throws"] = list(HANDS.values())
    return board
