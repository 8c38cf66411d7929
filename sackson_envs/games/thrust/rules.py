"""The rules of THRUST, on either board, in the order of the rule book.

`view` is the table of one seat, from `geometry`, and a `colour` is the bitboard of all pieces that
have it. `movegen` turns these rules into lists of legal actions, and plays those.
"""

from sackson_envs.base.types import Board, Position, Struct
from sackson_envs.engine.position import PLAYING, TERMINATED, mover
from sackson_envs.engine.random_streams import draw
from sackson_envs.games.thrust.geometry import COLOURS
from sackson_envs.jit import bitboards
from sackson_envs.jit.bitboard_vectors import BitboardVector, empty_lanes, load_vector
from sackson_envs.jit.bitboards import Cells, count, each, including, load, moved, no_cells, store
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.scratch import copy_of, fill

PHASES = ("move", "switch", "chain", "over")
MOVE, SWITCH, CHAIN, OVER = range(4)
LOSSES_TO_ADVANCE = 4

_COLOURS = len(COLOURS)


@kernel
def army(position: Position, player: int) -> Cells:
    return load(position.armies[player])


@kernel
def occupied(position: Position) -> Cells:
    return load(position.colours[0]) | load(position.colours[1]) | load(position.colours[2])


@kernel
def colour_of(position: Position, cell: int) -> Cells:
    return bitboards.holder(position.colours, cell)


@kernel
def set_up(board: Board, position: Position, dice: Struct) -> None:
    """Each army fills its home from its full set, and two pieces stay in the bag."""
    fill(position.colours, 0)
    for owner in range(board.armies):
        home, bag = load(board.views[owner].home), copy_of(board.full_set).bytes
        for drawn, cell in enumerate(each(home)):
            colour = unsigned(draw(dice, bag, len(bag) - drawn))
            store(position.colours, colour, including(load(position.colours[colour]), cell))
        store(position.armies, owner, home if owner < board.players else no_cells(home))
        position.banked[owner] = 0


@kernel
def range_of(view: Struct, own: Cells, cell: int, colour: Cells) -> int:
    """The others' pieces of that colour in the column: all, or with `range="ahead"` those ahead."""
    return count(load(view.counted[cell]) & ~own & colour)


@kernel
def obstacles(route: Struct, pieces: Cells, barred: Cells) -> BitboardVector:
    """For each side, what forbids a thrust: pieces on the way, or a barred cell at its end."""
    return load_vector(route.passed) & pieces | load_vector(route.target) & barred


@kernel
def thrust_sides(view: Struct, pieces: Cells, cell: int, steps: int, barred: Cells) -> int:
    """A bit for each side to which a piece of that range may thrust. Its own army is barred."""
    return empty_lanes(obstacles(view.routes[steps, cell], pieces, barred))


@kernel
def destination(view: Struct, own: Cells, cell: int, colour: Cells, side: int) -> int:
    """A piece goes exactly its range, diagonally forward, and bounces off the side."""
    return unsigned(view.landing[range_of(view, own, cell, colour), cell, side])


@kernel
def thrust(position: Position, cell: int, landing: int) -> None:
    """Move a piece. One that stood on the landing cell leaves the board."""
    for owner in range(len(position.armies)):
        store(position.armies, owner, moved(army(position, owner), cell, landing))
    for index in range(_COLOURS):
        store(position.colours, index, moved(load(position.colours[index]), cell, landing))


@kernel
def capture(view: Struct, position: Position, player: int, cell: int) -> None:
    """The capturer banks the worth of the row."""
    position.banked[player] += view.worth[cell]


@kernel
def chain_sides(view: Struct, position: Position, own: Cells, cell: int) -> int:
    """A piece that captured may go on, with its new range, if it captures again."""
    steps = range_of(view, own, cell, colour_of(position, cell))
    return thrust_sides(view, occupied(position), cell, steps, own | ~occupied(position))


@kernel
def cells_ahead(view: Struct, cells: Cells) -> Cells:
    ahead = no_cells(cells)
    for index in range(len(view.strides)):
        stride = view.strides[index]
        ahead |= bitboards.rotated(cells & load(stride.cells), stride.length)
    return ahead


@kernel
def may_advance(board: Board, view: Struct, position: Position, own: Cells) -> bool:
    """After four losses, if every piece has a cell straight ahead with no other side's piece."""
    if not 0 < count(own) <= board.army_size - LOSSES_TO_ADVANCE:
        return False
    blockers = cells_ahead(view, own) & occupied(position) & ~own
    return not (blockers | own & load(view.last_cells))


@kernel
def advance(view: Struct, position: Position) -> None:
    """All of the mover's pieces go straight forward."""
    own = army(position, mover(position))
    for colour in range(_COLOURS):
        cells = load(position.colours[colour])
        store(position.colours, colour, cells & ~own | cells_ahead(view, cells & own))
    store(position.armies, position.player, cells_ahead(view, own))


@kernel
def switched_sides(view: Struct, position: Position, own: Cells, cell: int, colour: Cells) -> int:
    """Where a piece of that colour could thrust from an own cell, for a player with no thrust.

    A cell that has that colour needs no test: a thrust from it would be one without a switch.
    """
    return thrust_sides(view, occupied(position), cell, range_of(view, own, cell, colour), own)


@kernel
def may_switch(view: Struct, position: Position, own: Cells) -> Cells:
    """A player with no thrust may pick one of these pieces: those for which a thrust can follow."""
    sides, pickable = 0, no_cells(own)
    for cell in each(own):
        for index in range(_COLOURS):
            colour = load(position.colours[index])
            sides |= switched_sides(view, position, own, cell, colour) << 2 * index
    for index in range(_COLOURS):
        if sides >> 2 * index & 0b11:
            pickable |= own & load(position.colours[index])
    return pickable


@kernel
def moving_colour(position: Position, cell: int) -> Cells:
    """The colour of the piece that a thrust from this cell moves: after a pick, the picked one."""
    return colour_of(position, unsigned(position.at) if position.phase == SWITCH else cell)


@kernel
def switch(position: Position, one: int, other: int) -> None:
    for colour in range(_COLOURS):
        cells = load(position.colours[colour])
        store(position.colours, colour, moved(cells, one, other) | moved(cells, other, one))


@kernel
def end_if_stuck(position: Position, actions: int) -> None:
    """The game is over when the player to move has no action."""
    position.phase = MOVE if actions else OVER
    position.status = PLAYING if actions else TERMINATED


@kernel
def rows_worth(view: Struct, pieces: Cells) -> int:
    """The worth of the row on which each piece stands."""
    total = 0
    for digit in range(len(view.worth_digits)):
        total += count(pieces & load(view.worth_digits[digit])) << digit
    return total


@kernel
def score(board: Board, position: Position, player: int) -> int:
    """The bank, plus the army's `rows_worth`, of which `movegen` keeps a running total."""
    return position.banked[player] + unsigned(position.worth[player])
