"""The rules of THRUST, on either board.

`view` is the table of one seat, from `geometry`. Actions are numbered in the mover's view: a grid
of thrusts to the left, one of thrusts to the right, one of switches, then `advance` and `stop`.
"""

from typing import Any

import numpy as np

from sackson_envs.core.bits import (
    Cells,
    count,
    each,
    has,
    holds,
    including,
    load,
    natural,
    no_cells,
    only,
    store,
)
from sackson_envs.core.chance import draw
from sackson_envs.core.compiler import Board, Position, Struct, integer, kernel
from sackson_envs.core.lanes import Lanes, empty_lanes, load_lanes
from sackson_envs.core.layers import bytes_dtype, fill
from sackson_envs.core.position import PLAYING, TERMINATED, mover
from sackson_envs.core.scratch import scratch
from sackson_envs.games.thrust.geometry import COLOURS, LEFT, OFF_BOARD, RIGHT

PHASES = ("move", "switch", "chain", "over")
MOVE, SWITCH, CHAIN, OVER = range(4)
PICK, OTHER = 2, 3  # With LEFT and RIGHT, an action's kind: the grid that it lies in, if any.
ADVANCE, STOP = 0, 1  # The places of the other actions after the grids.
LOSSES_TO_ADVANCE = 4

_COLOURS = len(COLOURS)
_PIECES = bytes_dtype(16)  # Room for the cells of an army.
_BAG = np.dtype([("colours", np.int64, (18,))])


# The position


@kernel
def army(position: Position, player: int) -> Cells:
    return load(position.armies[player])


@kernel
def occupied(position: Position) -> Cells:
    return load(position.colours[0]) | load(position.colours[1]) | load(position.colours[2])


@kernel
def colour_at(position: Position, cell: int) -> int:
    return holds(position.colours[1], cell) | holds(position.colours[2], cell) << 1


@kernel
def clear(position: Position, one: int, other: int) -> None:
    """Take any pieces off two cells."""
    kept = ~including(only(occupied(position), one), other)
    for player in range(len(position.armies)):
        store(position.armies, player, army(position, player) & kept)
    for colour in range(_COLOURS):
        store(position.colours, colour, load(position.colours[colour]) & kept)


@kernel
def put(position: Position, cell: int, colour: int, player: int) -> None:
    """Stand a piece on an empty cell."""
    store(position.armies, player, including(army(position, player), cell))
    store(position.colours, colour, including(load(position.colours[colour]), cell))


@kernel
def action_at(view: Struct, kind: int, place: int) -> int:
    return kind * len(view.cell) + place


# What is legal


@kernel
def range_of(view: Struct, position: Position, own: Cells, cell: int, colour: int) -> int:
    """The pieces of that colour in the column, ahead and behind, that are not the player's own."""
    return count(load(position.colours[colour]) & ~own & load(view.column[cell]))


@kernel
def obstacles(route: Struct, pieces: Cells, barred: Cells) -> Lanes:
    """For each side, what forbids a thrust: pieces on the way, or a barred cell at its end."""
    return load_lanes(route.passed) & pieces | load_lanes(route.target) & barred


@kernel
def legal_sides(view: Struct, pieces: Cells, cell: int, steps: int, barred: Cells) -> int:
    """A bit for each side to which a piece of that range may thrust."""
    return empty_lanes(obstacles(view.routes[steps, cell], pieces, barred))


@kernel
def offer_thrusts(view: Struct, position: Position, cells: Any, sides: int) -> int:
    """List the thrusts from some cells, and return their number. `sides` has two bits for each.

    Listing each at once would make a piece wait for the verdict on the one before.
    """
    for listed, bit in enumerate(each(sides)):
        position.legal[natural(listed)] = action_at(view, bit & 1, view.spot[cells[bit >> 1]])
    return count(sides)


@kernel
def offer_moves(view: Struct, position: Position, own: Cells) -> int:
    """Any piece may thrust, exactly its range, but not onto a piece of its own side."""
    pieces, cells, sides = occupied(position), scratch(_PIECES).bytes, 0
    for number, cell in enumerate(each(own)):
        steps = range_of(view, position, own, cell, colour_at(position, cell))
        sides |= legal_sides(view, pieces, cell, steps, own) << 2 * number
        cells[natural(number)] = cell
    return offer_thrusts(view, position, cells, sides)


@kernel
def switch_partners(position: Position, own: Cells, colour: int) -> Cells:
    """A picked piece may thrust from any own cell that holds another colour."""
    return own & ~load(position.colours[colour])


@kernel
def offer_switched_thrusts(view: Struct, position: Position, own: Cells, colour: int) -> int:
    pieces, cells, sides = occupied(position), scratch(_PIECES).bytes, 0
    for number, cell in enumerate(each(switch_partners(position, own, colour))):
        steps = range_of(view, position, own, cell, colour)
        sides |= legal_sides(view, pieces, cell, steps, own) << 2 * number
        cells[natural(number)] = cell
    return offer_thrusts(view, position, cells, sides)


@kernel
def may_thrust_after_switch(view: Struct, position: Position, own: Cells, colour: int) -> bool:
    for cell in each(switch_partners(position, own, colour)):
        steps = range_of(view, position, own, cell, colour)
        if legal_sides(view, occupied(position), cell, steps, own):
            return True
    return False


@kernel
def offer_switches(view: Struct, position: Position, own: Cells) -> int:
    """A piece may be picked for a switch if a thrust can follow."""
    pickable = no_cells(own)
    for colour in range(_COLOURS):
        if may_thrust_after_switch(view, position, own, colour):
            pickable |= own & load(position.colours[colour])
    for listed, cell in enumerate(each(pickable)):
        position.legal[natural(listed)] = action_at(view, PICK, view.spot[cell])
    return count(pickable)


@kernel
def cells_ahead(view: Struct, cells: Cells) -> Cells:
    ahead = no_cells(cells)
    for cell in each(cells):
        ahead = including(ahead, view.ahead[cell])
    return ahead


@kernel
def may_advance(board: Board, view: Struct, position: Position, own: Cells) -> bool:
    """After four losses, if every piece has a cell straight ahead with no other side's piece."""
    if not 0 < count(own) <= board.army_size - LOSSES_TO_ADVANCE or own & load(view.last_cells):
        return False
    return not cells_ahead(view, own) & occupied(position) & ~own


@kernel
def begin_turn(board: Board, position: Position, player: int) -> None:
    """Switches are for a player with no thrust. One with no action at all ends the game."""
    view, own = board.views[player], army(position, player)
    listed = offer_moves(view, position, own) or offer_switches(view, position, own)
    position.legal[listed] = action_at(view, OTHER, ADVANCE)
    listed += may_advance(board, view, position, own)
    position.player, position.at, position.choices = player, OFF_BOARD, listed
    position.phase = MOVE if listed else OVER
    position.status = PLAYING if listed else TERMINATED


@kernel
def begin_switch(view: Struct, position: Position, cell: int) -> None:
    own = army(position, mover(position))
    position.choices = offer_switched_thrusts(view, position, own, colour_at(position, cell))
    position.phase, position.at = SWITCH, cell


@kernel
def begin_chain(view: Struct, position: Position, cell: int) -> bool:
    """A piece that captured may go on, with its new range, if it can capture again."""
    own = army(position, mover(position))
    steps = range_of(view, position, own, cell, colour_at(position, cell))
    sides = legal_sides(view, occupied(position), cell, steps, own | ~occupied(position))
    if not sides:
        return False
    captures = offer_thrusts(view, position, (cell,), sides)
    position.legal[captures] = action_at(view, OTHER, STOP)
    position.phase, position.at, position.choices = CHAIN, cell, captures + 1
    return True


# What an action does


@kernel
def destination(view: Struct, position: Position, cell: int, side: int) -> int:
    """Where the mover's thrust from a cell lands. After a pick, it is the picked piece's."""
    colour = colour_at(position, natural(position.at) if position.phase == SWITCH else cell)
    steps = range_of(view, position, army(position, mover(position)), cell, colour)
    return integer(view.landing[steps, cell, side])


@kernel
def swap(position: Position, one: int, other: int) -> None:
    first, second = colour_at(position, one), colour_at(position, other)
    clear(position, one, other)
    put(position, one, second, mover(position))
    put(position, other, first, mover(position))


@kernel
def thrust(view: Struct, position: Position, cell: int, landing: int) -> bool:
    """Move a piece. If it captures, its player banks the row's worth, and the result is true."""
    colour, captures = colour_at(position, cell), has(occupied(position), landing)
    position.banked[mover(position)] += captures * view.worth[landing]
    clear(position, cell, landing)
    put(position, landing, colour, mover(position))
    return captures


@kernel
def advance(view: Struct, position: Position) -> None:
    own = army(position, mover(position))
    for colour in range(_COLOURS):
        cells = load(position.colours[colour])
        store(position.colours, colour, cells & ~own | cells_ahead(view, cells & own))
    store(position.armies, position.player, cells_ahead(view, own))


@kernel
def play(board: Board, position: Position, action: int) -> bool:
    player = mover(position)
    view = board.views[player]
    kind, place = divmod(natural(action), len(view.cell))
    if kind == PICK:
        begin_switch(view, position, natural(view.cell[place]))
        return False
    if kind in (LEFT, RIGHT):
        cell = natural(view.cell[place])
        landing = destination(view, position, cell, kind)
        if position.phase == SWITCH:
            swap(position, natural(position.at), cell)
        if thrust(view, position, cell, landing) and begin_chain(view, position, landing):
            return False
    elif place == ADVANCE:
        advance(view, position)
    begin_turn(board, position, natural(player + 1 if player + 1 < board.players else 0))
    return False


# The start and the end


@kernel
def deal(board: Board, position: Position, dice: Struct) -> None:
    """Each army fills its home from its full set, and two pieces stay in the bag."""
    fill(position.colours, 0)
    bag = scratch(_BAG).colours
    for owner in range(board.armies):
        home, size = load(board.views[owner].home), _COLOURS * board.per_colour
        for piece in range(size):
            bag[piece] = piece % _COLOURS
        for drawn, cell in enumerate(each(home)):
            colour = draw(dice, bag, size - drawn)
            store(position.colours, colour, including(load(position.colours[colour]), cell))
        store(position.armies, owner, home if owner < board.players else no_cells(home))
        position.banked[owner] = 0
    begin_turn(board, position, 0)


@kernel
def throw(board: Board, position: Position, thrown: int) -> int:
    """THRUST has no dice: its one throw changes nothing."""
    return thrown


@kernel
def score(board: Board, position: Position, player: int) -> int:
    """The bank, plus the worth of the row on which each piece stands."""
    total, digits = integer(position.banked[player]), board.views[player].worth_digits
    for digit in range(len(digits)):
        total += count(army(position, player) & load(digits[digit])) << digit
    return total
