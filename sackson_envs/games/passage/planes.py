"""What a PASSAGE player sees."""

import numpy as np

from sackson_envs.core.bits import Cells, each
from sackson_envs.core.compiler import Array, Board, Position, kernel
from sackson_envs.core.position import ON, PLAYING
from sackson_envs.core.scratch import scratch
from sackson_envs.games.passage import rules
from sackson_envs.games.passage.evaluation import FAR, SIDES, SURVEY, survey
from sackson_envs.games.passage.geometry import BLACK, DICE, EDGES, LOWER, UPPER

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


def plane_names(players: int, skill: bool, triangles: bool) -> tuple[str, ...]:
    names = [*_FIXED_PLANES, *(f"opponent_{k}" for k in range(1, players))]
    if triangles:
        names += ["open_diagonal", *(f"lower_disc_{colour}" for colour in _DISC_NAMES)]
    if skill:
        names += [f"die_{die + 1}" for die in range(DICE)]
    return tuple(names)


@kernel
def _mark(board: Board, planes: Array, plane: int, holes: Cells, level: int) -> None:
    for hole in each(holes):
        planes[np.uint64(hole * board.planes + plane)] = level


@kernel
def _paint_constants(
    board: Board, position: Position, observer: int, needed: int, planes: Array
) -> None:
    """Write the first cell, and copy it to all others, which also clears the other planes."""
    for plane in range(board.planes):
        planes[plane] = 0
    for die in range(DICE):
        planes[SHOWING + position.dice[die]] = ON
        if board.skill:
            planes[board.planes - DICE + die] = position.dice[die] * _PER_FACE
    if position.status == PLAYING:
        planes[PHASE + position.phase] = ON
    turns_away = position.player - observer + board.players * (position.player < observer)
    planes[SEAT] = ON * observer // (board.players - 1)
    planes[TO_MOVE] = ON * (board.players - turns_away) // board.players
    planes[NEEDED] = needed * _PER_PEG_NEEDED
    for digit in range(3):
        planes[ROUNDS + digit] = (board.max_rounds - position.round) >> 8 * digit & ON
    done = board.planes
    while done < len(planes):
        source, target = planes[:done], planes[done:]
        for index in range(done):
            target[index] = source[index]
        done *= 2


@kernel
def paint(board: Board, position: Position, observer: int, planes: Array) -> None:
    found = scratch(SURVEY)
    survey(board, position, observer, found)
    _paint_constants(board, position, observer, found.needed, planes)
    _mark(board, planes, MASTERS, position.masters, ON)
    for later in range(board.players):
        owner = observer + later - board.players * (observer + later >= board.players)
        _mark(board, planes, OWN + later, position.pegs[owner], ON)

    through = rules.open_passages(board, position)
    _mark(board, planes, OPEN, through[0], ON)
    _mark(board, planes, OPEN + 1, through[1], ON)
    for colour in range(BLACK + 1):
        _mark(board, planes, DISC + colour, position.discs[colour, UPPER], ON)
    if board.triangles:
        first = OWN + board.players
        _mark(board, planes, first, through[2], ON)
        for colour in range(BLACK + 1):
            _mark(board, planes, first + 1 + colour, position.discs[colour, LOWER], ON)

    if position.phase == rules.PLACE:
        end = 1 << position.at
        reach = rules.spread(end, rules.enterable(position, position.player), through)
        _mark(board, planes, PATH_END, end, ON)
        _mark(board, planes, REACHABLE, reach & ~end, ON)
    _mark(board, planes, BEST_GROUP, found.best, ON)
    _mark(board, planes, GOALS, found.goals, ON)
    for side in range(SIDES):
        seen = 0
        for pegs in range(FAR):
            _mark(board, planes, NEAR + side, found.near[pegs, side] & ~seen, ON - pegs * _PER_PEG)
            seen = found.near[pegs, side]
