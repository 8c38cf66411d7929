"""What a PASSAGE player sees: all planes, or the raw ones, which show only the position."""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.engine.position import PLAYING, mover
from sackson_envs.games.passage import geometry, rules, simd
from sackson_envs.games.passage.evaluation import DIGITS, FAR, SIDES, SURVEY, survey
from sackson_envs.games.passage.geometry import BLACK, DICE, LOWER, SIZE, SPOTS, UPPER
from sackson_envs.games.passage.simd import paint_cell, paint_plane, shade_row, transpose
from sackson_envs.jit.bitboards import Cells, lowest_cell
from sackson_envs.jit.byte_vectors import bytes_dtype, copy_bytes, fill_from
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.scratch import fill, scratch, struct_dtype
from sackson_envs.jit.stores import ON

_COLOUR_NAMES = ("yellow", "orange", "red", "violet", "blue", "green")
_DISC_NAMES = (*_COLOUR_NAMES, "black")
# The planes that every board has. Those up to `rounds_high` hold one value in all cells.
_FIXED_PLANES = (
    *(f"showing_{colour}" for colour in _COLOUR_NAMES),
    *(f"phase_{phase}" for phase in rules.PHASES[: rules.OVER]),
    *("seat", "to_move", "needed", "rounds_low", "rounds_middle", "rounds_high"),
    *("masters", "path_end", "reachable", "best_group", "goals"),
    *(f"near_{edge}" for edge in geometry.EDGES),
    *("open_east", "open_north"),
    *(f"disc_{colour}" for colour in _DISC_NAMES),
    "own",
)
SHOWING, PHASE, SEAT = map(_FIXED_PLANES.index, ("showing_yellow", "phase_setup", "seat"))
TO_MOVE, NEEDED, ROUNDS = map(_FIXED_PLANES.index, ("to_move", "needed", "rounds_low"))
MASTERS, PATH_END, REACHABLE = map(_FIXED_PLANES.index, ("masters", "path_end", "reachable"))
BEST_GROUP, GOALS, NEAR = map(_FIXED_PLANES.index, ("best_group", "goals", "near_south"))
OPEN, DISC, OWN = map(_FIXED_PLANES.index, ("open_east", "disc_yellow", "own"))

_PER_PEG = ON // FAR
_PER_PEG_NEEDED = ON // (SIDES * FAR)
_PER_FACE = ON // (len(_COLOUR_NAMES) - 1)

# Bitboards are painted in parts of so many. Every board has the first two, and the default no more.
_PARTS = {"first": 16, "second": 4, "rest": 16}
_SECOND = MASTERS + _PARTS["first"]
_REST = _SECOND + _PARTS["second"]
_paint_cell_with_distances = simd.inset_painter(NEAR - MASTERS)
_BITBOARDS = struct_dtype(all=(np.int64, sum(_PARTS.values())))
_WORK = struct_dtype(
    # By row: its bits in each plane of a part, and in each digit of each edge's distance.
    **{part: (bytes_dtype(size), SIZE) for part, size in _PARTS.items()},
    distances=(bytes_dtype(DIGITS * SIDES), SIZE),
    constants=(np.uint8, MASTERS),
)
_DICE = bytes_dtype(DICE)
_NEAR = struct_dtype(cells=(bytes_dtype(SIDES), SIZE))

_WORKED_OUT = ("needed", "reachable", "best_group", "goals", "near_", "open_")
_RAW_PART = 16  # Bitboards painted at a time. Only the triangle board has a second part.
_RAW_DISCS, _RAW_PEGS = 2, 2 + BLACK + 1  # Where they begin among the bitboards.
_RAW_WORK = np.dtype(
    {
        "names": ["first", "second", "levels", "cell", "constants"],
        "formats": [
            *[(bytes_dtype(_RAW_PART), (SIZE,))] * 2,
            *((np.uint8, (n,)) for n in (16, 64, 16)),
        ],
        "offsets": [0, 128, 256, 320, 320],  # `cell` is the constants, and then zeros.
    }
)


def plane_names(options: dict[str, Any]) -> tuple[str, ...]:
    opponents = [f"opponent_{k}" for k in range(1, options["players"])]
    names = [*_FIXED_PLANES, *opponents]
    if options["board"] == "triangle":
        names += ["open_diagonal", *(f"lower_disc_{colour}" for colour in _DISC_NAMES)]
    if options["variant"] == "skill":
        names += [f"die_{die + 1}" for die in range(DICE)]
    if options.get("skill_dice") == "own":
        names += [f"die_{die + 1}_{opponent}" for opponent in opponents for die in range(DICE)]
    return tuple(names)


def raw_plane_names(names: tuple[str, ...], options: dict[str, Any]) -> tuple[str, ...]:
    """Pick the names of the raw planes from those of all planes."""
    left_out = [*_WORKED_OUT, "showing_" if options["variant"] == "skill" else "phase_dice"]
    digits = ("rounds_low", "rounds_middle", "rounds_high")
    left_out += digits[-(-options["max_rounds"].bit_length() // 8) :]
    return tuple(name for name in names if not name.startswith(tuple(left_out)))


def add_tables(board: Array, names: tuple[str, ...]) -> None:
    constants = [_FIXED_PLANES.index(name) for name in names[: names.index("masters")]]
    board["raw_depth"], board["raw_constants"] = len(names), len(constants)
    board["raw_sources"][0, : len(constants)] = constants


@kernel
def _fill_constants(
    board: Board, position: Position, observer: int, needed: int, levels: Array
) -> None:
    fill(levels, 0)
    for die in range(DICE):
        levels[SHOWING + unsigned(position.dice[die])] = ON
    if position.status == PLAYING:
        levels[PHASE + unsigned(position.phase)] = ON
    turns_away = position.player - observer + board.players * (position.player < observer)
    levels[SEAT] = ON * observer // (board.players - 1)
    levels[TO_MOVE] = ON * (board.players - turns_away) // board.players
    levels[NEEDED] = needed * _PER_PEG_NEEDED
    for digit in range(3):
        levels[ROUNDS + digit] = (board.max_rounds - position.round) >> 8 * digit & ON


@kernel
def _fill_bitboards(
    board: Board, position: Position, observer: int, found: Struct, bitboards: Array
) -> None:
    """A bitboard for each plane from `MASTERS` on."""
    fill(bitboards, 0)
    through = rules.open_passages(board, position)
    bitboards[0] = position.masters
    if position.phase == rules.PLACE:
        end = 1 << position.at
        reach = rules.spread(end, rules.enterable(board, position, mover(position)), through)
        bitboards[PATH_END - MASTERS], bitboards[REACHABLE - MASTERS] = end, reach & ~end
    bitboards[BEST_GROUP - MASTERS], bitboards[GOALS - MASTERS] = found.best, found.goals
    bitboards[OPEN - MASTERS], bitboards[OPEN + 1 - MASTERS] = through[0], through[1]
    for colour in range(BLACK + 1):
        bitboards[DISC + colour - MASTERS] = position.discs[colour, UPPER]
    for later in range(board.players):
        owner = observer + later - board.players * (observer + later >= board.players)
        bitboards[unsigned(OWN + later - MASTERS)] = position.pegs[unsigned(owner)]
    if board.triangles:
        first = OWN + unsigned(board.players) - MASTERS
        bitboards[first] = through[2]
        for colour in range(BLACK + 1):
            bitboards[first + 1 + colour] = position.discs[colour, LOWER]


@kernel
def _paint_rest(work: Struct, depth: int, planes: Array) -> None:
    """These planes may spill into the next cell, so they come before all others.

    The last cell's begin early instead: it is a corner, so they are all zeros.
    """
    for y in range(SIZE):
        rest = work.rest[y]
        for x in range(SIZE):
            start = min((SIZE * y + x) * depth + _REST, len(planes) - len(rest.bytes))
            paint_cell(planes, start, rest, x)


@kernel
def _sets_of_dice(board: Board) -> int:
    return board.players if board.own_dice else unsigned(board.skill)


@kernel
def _paint_dice(board: Board, position: Position, observer: int, depth: int, planes: Array) -> None:
    """These are the last planes: the dice that the observer turns, and then any others."""
    sets, levels = _sets_of_dice(board), scratch(_DICE).bytes
    for later in range(sets):
        owner = observer + later - board.players * (observer + later >= board.players)
        thrown = rules.dice_of(board, position, unsigned(owner))
        first, faces = depth - DICE * (sets - later), board.faces[thrown]
        for die in range(DICE):
            levels[die] = faces[die] * _PER_FACE
        for at in range(first, len(planes), depth):
            copy_bytes(planes, unsigned(at), levels)


@kernel
def paint(board: Board, position: Position, observer: int, planes: Array) -> None:
    observer = unsigned(observer)
    found, work, depth = scratch(SURVEY), scratch(_WORK), unsigned(board.plane_size) // SPOTS
    bitboards, near = scratch(_BITBOARDS).all, scratch(_NEAR)
    survey(board, position, observer, found)
    _fill_constants(board, position, observer, found.needed, work.constants)
    _fill_bitboards(board, position, observer, found, bitboards)
    transpose(work.first, bitboards)
    transpose(work.second, bitboards[_SECOND - MASTERS :])
    transpose(work.distances, found.digits)
    if depth - DICE * _sets_of_dice(board) > _REST:
        transpose(work.rest, bitboards[_REST - MASTERS :])
        _paint_rest(work, depth, planes)
    # CPUs are quickest with stores that go forward and do not overlap.
    for y in range(SIZE):
        shade_row(near, work.distances[y], _PER_PEG)
        for x in range(SIZE):
            at = unsigned(SIZE * y + x) * depth
            copy_bytes(planes, at, work.constants)
            _paint_cell_with_distances(planes, at + MASTERS, work.first[y], x, near.cells[x])
            paint_cell(planes, at + _SECOND, work.second[y], x)
    if board.skill:
        _paint_dice(board, position, observer, depth, planes)


@kernel
def _gather_raw(
    board: Board, position: Position, observer: int, work: Struct, bitboards: Array
) -> None:
    """Put the constant planes' levels in `work.cell`, and the other planes in `bitboards`."""
    _fill_constants(board, position, observer, 0, work.levels)
    fill(work.cell, 0)
    for index in range(board.raw_constants):
        work.cell[index] = work.levels[board.raw_sources[index]]
    fill(bitboards, 0)
    bitboards[0] = position.masters
    bitboards[1] = 1 << position.at if position.phase == rules.PLACE else 0
    for later in range(board.players):
        owner = observer + later - board.players * (observer + later >= board.players)
        bitboards[_RAW_PEGS + later] = position.pegs[unsigned(owner)]
    for colour in range(BLACK + 1):
        bitboards[_RAW_DISCS + colour] = position.discs[colour, UPPER]
        if board.triangles:
            bitboards[_RAW_PEGS + unsigned(board.players) + colour] = position.discs[colour, LOWER]


@kernel
def paint_raw(board: Board, position: Position, observer: int, planes: Array) -> None:
    """Each store may spill into the next cell, which is painted after it. The last is a corner."""
    work, bitboards = scratch(_RAW_WORK), scratch(_BITBOARDS).all[: 2 * _RAW_PART]
    depth, constants = unsigned(board.raw_depth), unsigned(board.raw_constants)
    _gather_raw(board, position, unsigned(observer), work, bitboards)
    transpose(work.first, bitboards)
    if board.triangles:
        transpose(work.second, bitboards[_RAW_PART:])
    for y in range(SIZE):
        for x in range(SIZE):
            if x + y < 2 * (SIZE - 1):
                at = unsigned(SIZE * y + x) * depth
                copy_bytes(planes, at, work.constants)
                paint_cell(planes, at + constants, work.first[y], x)
                if board.triangles:
                    paint_cell(planes, at + constants + _RAW_PART, work.second[y], x)
    fill_from(planes[(SPOTS - 1) * depth :], work.cell)
    if board.skill:
        _paint_dice(board, position, unsigned(observer), depth, planes)


@kernel
def paint_raw_first(board: Board, position: Position, observer: int, planes: Array) -> None:
    """With channels first. The dice, like the constants, are the same in all cells."""
    work, bitboards = scratch(_RAW_WORK), scratch(_BITBOARDS).all[: 2 * _RAW_PART]
    depth, constants = unsigned(board.raw_depth), unsigned(board.raw_constants)
    _gather_raw(board, position, unsigned(observer), work, bitboards)
    _paint_dice(board, position, unsigned(observer), depth, work.cell[:depth])
    for plane in range(depth):
        cells = bitboards[unsigned(plane - constants)] if plane >= constants else 0
        paint_plane(planes, unsigned(plane * SPOTS), cells, work.cell[plane])


@kernel
def _shown(board: Board, planes: Array, plane: int) -> Cells:
    """The spots that are marked in a plane."""
    depth, cells = unsigned(board.plane_size) // SPOTS, 0
    for spot in range(SPOTS):
        cells |= unsigned(planes[spot * depth + unsigned(plane)] != 0) << spot
    return cells


@kernel
def unpaint(board: Board, planes: Array, position: Position) -> None:
    """Planes of the `dice` variant show which colours were thrown, and not on which dice."""
    depth, free = unsigned(board.plane_size) // SPOTS, geometry.ALL_HOLES
    position.player = observer = (planes[SEAT] * (board.players - 1) + ON // 2) // ON
    for later in range(board.players):
        pegs = _shown(board, planes, OWN + later) & free
        position.pegs[unsigned(observer + later) % board.players], free = pegs, free & ~pegs
        master = pegs & _shown(board, planes, MASTERS)
        position.masters |= master & -master
    for colour in range(BLACK + 1):
        lower = OWN + board.players + 1 if board.triangles else DISC
        position.discs[colour, UPPER] = _shown(board, planes, DISC + colour)
        position.discs[colour, LOWER] = _shown(board, planes, lower + colour)
    seen = 0
    for colour in range(BLACK):
        if planes[SHOWING + colour]:
            for die in range(seen, DICE):
                position.dice[die] = colour
            seen += 1
    for back in range(_sets_of_dice(board)):  # The mover's come last, and stay.
        for die in range(DICE):
            position.dice[die] = planes[depth - DICE * (back + 1) + die] // _PER_FACE
        if board.own_dice:
            owner = unsigned(observer + board.players - 1 - back) % board.players
            position.own_dice[owner] = rules.throw_of(position.dice)
    left = (
        planes[ROUNDS] + (unsigned(planes[ROUNDS + 1]) << 8) + (unsigned(planes[ROUNDS + 2]) << 16)
    )
    position.round, position.at = max(board.max_rounds - left, 0), geometry.NO_HOLE
    end = _shown(board, planes, PATH_END) & position.pegs[observer]
    if end:
        position.phase, position.at = rules.PLACE, lowest_cell(end)
    elif planes[PHASE + rules.SETUP]:
        position.phase = rules.SETUP
    else:
        turns = board.skill and planes[PHASE + rules.TURN_DICE]
        position.phase = rules.TURN_DICE if turns else rules.MOVE_MASTER
