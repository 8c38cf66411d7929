"""What a PASSAGE player sees."""

import numpy as np

from sackson_envs.core.bits import natural
from sackson_envs.core.compiler import Array, Board, Position, Struct, integer, kernel
from sackson_envs.core.layers import (
    bytes_dtype,
    copy_bytes,
    fill,
    paint_cell,
    paint_cell_with,
    take_from_cells,
    transpose,
)
from sackson_envs.core.position import ON, PLAYING, mover
from sackson_envs.core.scratch import scratch
from sackson_envs.games.passage import rules
from sackson_envs.games.passage.evaluation import DIGITS, FAR, SIDES, SURVEY, survey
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

# A row's bits in each layer. Every board has the first two parts, and the default board no more.
_ROW = np.dtype([("first", bytes_dtype(16)), ("second", bytes_dtype(4)), ("rest", bytes_dtype(12))])
_LAYERS = _ROW.itemsize
_SECOND = MASTERS + _ROW["first"].itemsize
_REST = _SECOND + _ROW["second"].itemsize
_NEAR_LAYER = NEAR - MASTERS
_WORK = np.dtype(
    [
        ("layers", np.int64, (_LAYERS,)),
        ("rows", _ROW, (SIZE,)),
        ("near_by_edge", bytes_dtype(SPOTS), (SIDES,)),
        ("near", bytes_dtype(SIDES), (SPOTS,)),
        ("constants", np.uint8, (MASTERS,)),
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
    fill(levels, 0)
    for die in range(DICE):
        levels[SHOWING + natural(position.dice[die])] = ON
    if position.status == PLAYING:
        levels[PHASE + natural(position.phase)] = ON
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
    fill(layers, 0)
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
        layers[natural(OWN + later - MASTERS)] = position.pegs[natural(owner)]
    if board.triangles:
        first = OWN + natural(board.players) - MASTERS
        layers[first] = through[2]
        for colour in range(BLACK + 1):
            layers[first + 1 + colour] = position.discs[colour, LOWER]


@kernel
def _fill_nearness(found: Struct, work: Struct) -> None:
    fill(work.near_by_edge, ON)
    for side in range(SIDES):
        for digit in range(DIGITS):
            holes = integer(found.digits[digit].words[side])
            take_from_cells(work.near_by_edge[side], holes, _PER_PEG << digit)
    transpose(work.near, work.near_by_edge)


@kernel
def _paint_rest(work: Struct, depth: int, planes: Array) -> None:
    """These layers may spill into the next cell, so they come before all others.

    The last cell's begin early instead: it is a corner, so they are all zeros.
    """
    for y in range(SIZE):
        rest = work.rows[y].rest
        for x in range(SIZE):
            start = min((SIZE * y + x) * depth + _REST, len(planes) - len(rest.bytes))
            paint_cell(planes, start, rest, x)


@kernel
def paint(board: Board, position: Position, observer: int, planes: Array) -> None:
    observer = natural(observer)
    found, work, depth = scratch(SURVEY), scratch(_WORK), natural(board.planes)
    survey(board, position, observer, found)
    _fill_constants(board, position, observer, found.needed, work.constants)
    _fill_layers(board, position, observer, found, work.layers)
    transpose(work.rows, work.layers)
    _fill_nearness(found, work)
    if depth > _REST:
        _paint_rest(work, depth, planes)
    # CPUs are quickest with stores that go forward and do not overlap.
    for y in range(SIZE):
        for x in range(SIZE):
            row, hole = work.rows[y], natural(SIZE * y + x)
            at = hole * depth
            copy_bytes(planes, at, work.constants)
            paint_cell_with(planes, at + MASTERS, row.first, x, work.near[hole], _NEAR_LAYER)
            paint_cell(planes, at + _SECOND, row.second, x)
    if board.skill:
        for hole in range(SPOTS):
            for die in range(DICE):
                planes[natural((hole + 1) * depth - DICE + die)] = position.dice[die] * _PER_FACE
