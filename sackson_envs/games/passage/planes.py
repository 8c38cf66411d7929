"""What a PASSAGE player sees."""

import numpy as np

from sackson_envs.core.bits import natural
from sackson_envs.core.compiler import Array, Board, Position, Struct, kernel
from sackson_envs.core.layers import LAYERS, copy_bytes, paint_cell, take_row
from sackson_envs.core.position import ON, PLAYING, mover
from sackson_envs.core.scratch import scratch
from sackson_envs.games.passage import rules
from sackson_envs.games.passage.evaluation import FAR, SIDES, SURVEY, pegs_to_edge, survey
from sackson_envs.games.passage.geometry import BLACK, DICE, EDGES, LOWER, SIZE, SPOTS, UPPER

_COLOUR_NAMES = ("yellow", "orange", "red", "violet", "blue", "green")
_DISC_NAMES = (*_COLOUR_NAMES, "black")
# The planes that every board has. Those up to `rounds_high` hold one value in all cells.
_FIXED_PLANES = (
    *(f"showing_{colour}" for colour in _COLOUR_NAMES),
    *(f"phase_{phase}" for phase in rules.PHASES[: rules.OVER]),
    *("seat", "to_move", "needed", "rounds_low", "rounds_middle", "rounds_high"),
    *("masters", "path_end", "reachable", "best_group", "goals"),
    *(f"near_{edge}" for edge in EDGES),
    *("open_east", "open_north"),
    *(f"disc_{colour}" for colour in _DISC_NAMES),
    "own",
)
SHOWING, PHASE, SEAT, TO_MOVE, NEEDED, ROUNDS, MASTERS, PATH_END, REACHABLE = (
    _FIXED_PLANES.index(name)
    for name in (
        *("showing_yellow", "phase_setup", "seat", "to_move", "needed", "rounds_low"),
        *("masters", "path_end", "reachable"),
    )
)
BEST_GROUP, GOALS, NEAR, OPEN, DISC, OWN = (
    _FIXED_PLANES.index(name)
    for name in ("best_group", "goals", "near_south", "open_east", "disc_yellow", "own")
)

_PER_PEG = ON // FAR
_PER_PEG_NEEDED = ON // (SIDES * FAR)
_PER_FACE = ON // (len(_COLOUR_NAMES) - 1)

_WORK = np.dtype(
    [
        ("layers", np.int64, (LAYERS,)),
        ("row", np.uint8, (LAYERS,)),
        ("constants", np.uint8, (MASTERS,)),
        ("cells", [("near", np.uint8, (SIDES,))], (SPOTS,)),
    ]
)


def plane_names(players: int, skill: bool, triangles: bool) -> tuple[str, ...]:
    names = [*_FIXED_PLANES, *(f"opponent_{k}" for k in range(1, players))]
    if triangles:
        names += ["open_diagonal", *(f"lower_disc_{colour}" for colour in _DISC_NAMES)]
    if skill:
        names += [f"die_{die + 1}" for die in range(DICE)]
    return tuple(names)


@kernel
def _fill_constants(
    board: Board, position: Position, observer: int, needed: int, levels: Array
) -> None:
    for plane in range(MASTERS):
        levels[plane] = 0
    for die in range(DICE):
        levels[SHOWING + position.dice[die]] = ON
    if position.status == PLAYING:
        levels[PHASE + position.phase] = ON
    turns_away = position.player - observer + board.players * (position.player < observer)
    levels[SEAT] = ON * observer // (board.players - 1)
    levels[TO_MOVE] = ON * (board.players - turns_away) // board.players
    levels[NEEDED] = needed * _PER_PEG_NEEDED
    for digit in range(3):
        levels[ROUNDS + digit] = (board.max_rounds - position.round) >> 8 * digit & ON


@kernel
def _fill_layers(
    board: Board, position: Position, observer: int, found: Struct, layers: Array
) -> None:
    """A bitboard for each plane from `MASTERS` on."""
    for layer in range(LAYERS):
        layers[layer] = 0
    through = rules.open_passages(board, position)
    layers[0] = position.masters
    if position.phase == rules.PLACE:
        end = 1 << position.at
        reach = rules.spread(end, rules.enterable(position, mover(position)), through)
        layers[PATH_END - MASTERS], layers[REACHABLE - MASTERS] = end, reach & ~end
    layers[BEST_GROUP - MASTERS], layers[GOALS - MASTERS] = found.best, found.goals
    layers[OPEN - MASTERS], layers[OPEN + 1 - MASTERS] = through[0], through[1]
    for colour in range(BLACK + 1):
        layers[DISC + colour - MASTERS] = position.discs[colour, UPPER]
    for later in range(board.players):
        owner = observer + later - board.players * (observer + later >= board.players)
        layers[OWN + later - MASTERS] = position.pegs[owner]
    if board.triangles:
        first = OWN + board.players - MASTERS
        layers[first] = through[2]
        for colour in range(BLACK + 1):
            layers[first + 1 + colour] = position.discs[colour, LOWER]


@kernel
def paint(board: Board, position: Position, observer: int, planes: Array) -> None:
    found, work, depth = scratch(SURVEY), scratch(_WORK), natural(board.planes)
    survey(board, position, observer, found)
    _fill_constants(board, position, observer, found.needed, work.constants)
    _fill_layers(board, position, observer, found, work.layers)
    for hole in range(SPOTS):
        for side in range(SIDES):
            pegs = pegs_to_edge(found, side, hole)
            work.cells[hole].near[side] = ON - pegs * _PER_PEG if pegs < FAR else 0
    # A cell's 32 layers may spill into the next cell, which is written after it.
    for y in range(SIZE):
        take_row(work.row, work.layers, y)
        for x in range(SIZE):
            at = (SIZE * y + x) * depth
            copy_bytes(planes, at, work.constants)
            if SIZE * y + x < SPOTS - 1:
                paint_cell(planes, at + MASTERS, work.row, x)
                copy_bytes(planes, at + NEAR, work.cells[SIZE * y + x].near)
    for index in range((SPOTS - 1) * depth + MASTERS, SPOTS * depth):  # A corner: no hole or disc.
        planes[index] = 0
    if board.skill:
        for hole in range(SPOTS):
            for die in range(DICE):
                planes[natural((hole + 1) * depth - DICE + die)] = position.dice[die] * _PER_FACE
