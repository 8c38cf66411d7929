"""The rules of THRUST, on either board.

`view` is the table of one seat, from `geometry`, and a `colour` is the bitboard of all pieces that
have it. Actions are numbered in the mover's view: a grid of thrusts to the left, one of thrusts to
the right, one of switches, then `advance` and `stop`.
"""

from sackson_envs.core.bits import (
    Cells,
    count,
    each,
    has,
    holder,
    including,
    load,
    moved,
    natural,
    no_cells,
    only_if,
    rotated,
    store,
)
from sackson_envs.core.chance import draw
from sackson_envs.core.compiler import Board, Position, Struct, kernel
from sackson_envs.core.lanes import Lanes, empty_lanes, load_lanes
from sackson_envs.core.layers import copy_bytes, fill
from sackson_envs.core.position import CANDIDATES, PLAYING, TERMINATED, list_chosen, mover
from sackson_envs.core.scratch import copy_of, scratch
from sackson_envs.games.thrust.geometry import (
    ADVANCE,
    COLOURS,
    LEFT,
    OFF_BOARD,
    OTHER,
    PICK,
    RIGHT,
    STOP,
)

PHASES = ("move", "switch", "chain", "over")
MOVE, SWITCH, CHAIN, OVER = range(4)
LOSSES_TO_ADVANCE = 4

_COLOURS = len(COLOURS)


# The position


@kernel
def army(position: Position, player: int) -> Cells:
    return load(position.armies[player])


@kernel
def occupied(position: Position) -> Cells:
    return load(position.colours[0]) | load(position.colours[1]) | load(position.colours[2])


@kernel
def colour_of(position: Position, cell: int) -> Cells:
    return holder(position.colours, cell)


@kernel
def awake(position: Position, pieces: Cells) -> Cells:
    """Those that may have a range. Looking at the others would be a waste of time."""
    return pieces & ~load(position.resting[0])


@kernel
def wake(board: Board, position: Position, player: int, cell: int, colour: Cells) -> None:
    """A piece that arrives gives a range to others' pieces in line with it, and may have one."""
    own, in_line = army(position, player), no_cells(colour)
    for owner in range(len(position.armies)):
        in_line |= army(position, owner) & load(board.views[owner].column[cell])
    resting = load(position.resting[0]) & ~including(in_line & colour & ~own, cell)
    idle = only_if(own, cell, range_of(board.views[player], own, cell, colour) == 0)
    store(position.resting, 0, resting | idle)


@kernel
def count_worth(board: Board, position: Position) -> None:
    """Add up the rows on which each army stands. A thrust that captures nothing keeps count."""
    for player in range(board.players):
        total, digits = 0, board.views[player].worth_digits
        for digit in range(len(digits)):
            total += count(army(position, player) & load(digits[digit])) << digit
        position.worth[player] = total


@kernel
def action_at(view: Struct, kind: int, place: int) -> int:
    return kind * len(view.cell) + place


@kernel
def decoded(view: Struct, action: int) -> tuple[int, int]:
    """An action's kind, and its cell or else its place after the grids."""
    return natural(view.actions[action].kind), natural(view.actions[action].place)


# What is legal


@kernel
def range_of(view: Struct, own: Cells, cell: int, colour: Cells) -> int:
    """The pieces of that colour in the column, ahead and behind, that are not the player's own."""
    return count(load(view.column[cell]) & ~own & colour)


@kernel
def obstacles(route: Struct, pieces: Cells, barred: Cells) -> Lanes:
    """For each side, what forbids a thrust: pieces on the way, or a barred cell at its end."""
    return load_lanes(route.passed) & pieces | load_lanes(route.target) & barred


@kernel
def legal_sides(view: Struct, pieces: Cells, cell: int, steps: int, barred: Cells) -> int:
    """A bit for each side to which a piece of that range may thrust."""
    return empty_lanes(obstacles(view.routes[steps, cell], pieces, barred))


@kernel
def offer_thrusts(
    view: Struct, position: Position, own: Cells, starts: Cells, picked: Cells | None
) -> tuple[int, Cells]:
    """List the thrusts from some cells, by the pieces there or by one of the colour `picked`.

    Returns their number, and the cells with range 0.
    """
    pieces, candidates = occupied(position), scratch(CANDIDATES).actions
    sides, idle = 0, no_cells(own)
    for number, cell in enumerate(each(starts)):
        steps = range_of(view, own, cell, colour_of(position, cell) if picked is None else picked)
        sides |= legal_sides(view, pieces, cell, steps, own) << 2 * number
        idle |= only_if(own, cell, steps == 0)
        copy_bytes(candidates, 2 * number, view.thrusts[cell])
    # Listing each at once would make a piece wait for the verdict on the one before.
    return list_chosen(position, candidates, sides), idle


@kernel
def offer_moves(view: Struct, position: Position, own: Cells) -> int:
    """Any piece may thrust, exactly its range, but not onto a piece of its own side."""
    listed, idle = offer_thrusts(view, position, own, awake(position, own), None)
    store(position.resting, 0, load(position.resting[0]) | idle)
    return listed


@kernel
def switched_sides(view: Struct, position: Position, own: Cells, cell: int, colour: Cells) -> int:
    """Where a piece of that colour could thrust from an own cell, for a player with no thrust.

    A cell that has that colour needs no test: a thrust from it would be one without a switch.
    """
    return legal_sides(view, occupied(position), cell, range_of(view, own, cell, colour), own)


@kernel
def offer_switches(view: Struct, position: Position, own: Cells) -> int:
    """A piece may be picked for a switch if a thrust can follow."""
    sides, pickable = 0, no_cells(own)
    for cell in each(own):
        for index in range(_COLOURS):
            colour = load(position.colours[index])
            sides |= switched_sides(view, position, own, cell, colour) << 2 * index
    for index in range(_COLOURS):
        if sides >> 2 * index & 0b11:
            pickable |= own & load(position.colours[index])
    for listed, cell in enumerate(each(pickable)):
        position.legal[natural(listed)] = action_at(view, PICK, view.spot[cell])
    return count(pickable)


@kernel
def cells_ahead(view: Struct, cells: Cells) -> Cells:
    ahead = no_cells(cells)
    for index in range(len(view.strides)):
        stride = view.strides[index]
        ahead |= rotated(cells & load(stride.cells), stride.length)
    return ahead


@kernel
def may_advance(board: Board, view: Struct, position: Position, own: Cells) -> bool:
    """After four losses, if every piece has a cell straight ahead with no other side's piece."""
    if not 0 < count(own) <= board.army_size - LOSSES_TO_ADVANCE:
        return False
    blockers = cells_ahead(view, own) & occupied(position) & ~own
    return not (blockers | own & load(view.last_cells))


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
    """The picked piece may thrust from any own cell that holds another colour."""
    own, colour = army(position, mover(position)), colour_of(position, cell)
    position.choices, _ = offer_thrusts(view, position, own, own & ~colour, colour)
    position.phase, position.at = SWITCH, cell


@kernel
def begin_chain(view: Struct, position: Position, cell: int) -> bool:
    """A piece that captured may go on, with its new range, if it can capture again."""
    own = army(position, mover(position))
    steps = range_of(view, own, cell, colour_of(position, cell))
    sides = legal_sides(view, occupied(position), cell, steps, own | ~occupied(position))
    if not sides:
        return False
    listed = 0
    for side in (LEFT, RIGHT):
        position.legal[natural(listed)] = action_at(view, side, view.spot[cell])
        listed += has(sides, side)
    position.legal[natural(listed)] = action_at(view, OTHER, STOP)
    position.phase, position.at, position.choices = CHAIN, cell, listed + 1
    return True


# What an action does


@kernel
def moving_colour(position: Position, cell: int) -> Cells:
    """The colour of the piece that a thrust from this cell moves: after a pick, the picked one."""
    return colour_of(position, natural(position.at) if position.phase == SWITCH else cell)


@kernel
def destination(view: Struct, own: Cells, cell: int, colour: Cells, side: int) -> int:
    """Where a piece of that colour lands."""
    return natural(view.landing[range_of(view, own, cell, colour), cell, side])


@kernel
def swap(board: Board, position: Position, one: int, other: int) -> None:
    for colour in range(_COLOURS):
        cells = load(position.colours[colour])
        store(position.colours, colour, moved(cells, one, other) | moved(cells, other, one))
    wake(board, position, mover(position), one, colour_of(position, one))
    wake(board, position, mover(position), other, colour_of(position, other))


@kernel
def thrust(board: Board, position: Position, player: int, cell: int, side: int) -> bool:
    """Move a piece. A capture banks the row's worth. True if a chain follows."""
    view, colour = board.views[player], colour_of(position, cell)
    landing = destination(view, army(position, player), cell, colour, side)
    captures = has(occupied(position), landing)
    for owner in range(len(position.armies)):
        store(position.armies, owner, moved(army(position, owner), cell, landing))
    for index in range(_COLOURS):
        store(position.colours, index, moved(load(position.colours[index]), cell, landing))
    wake(board, position, player, landing, moved(colour, cell, landing))
    if not captures:
        position.worth[player] += view.worth[landing] - view.worth[cell]
        return False
    count_worth(board, position)
    position.banked[player] += view.worth[landing]
    return begin_chain(view, position, landing)


@kernel
def advance(board: Board, view: Struct, position: Position) -> None:
    own = army(position, mover(position))
    for colour in range(_COLOURS):
        cells = load(position.colours[colour])
        store(position.colours, colour, cells & ~own | cells_ahead(view, cells & own))
    store(position.armies, position.player, cells_ahead(view, own))
    fill(position.resting, 0)
    count_worth(board, position)


@kernel
def play(board: Board, position: Position, action: int) -> bool:
    player = mover(position)
    view = board.views[player]
    kind, place = decoded(view, natural(action))
    if kind == PICK:
        begin_switch(view, position, place)
        return False
    if kind in (LEFT, RIGHT):
        if position.phase == SWITCH:
            swap(board, position, natural(position.at), place)
        if thrust(board, position, player, place, kind):
            return False
    elif place == ADVANCE:
        advance(board, view, position)
    begin_turn(board, position, natural(player + 1 if player + 1 < board.players else 0))
    return False


# The start and the end


@kernel
def deal(board: Board, position: Position, dice: Struct) -> None:
    """Each army fills its home from its full set, and two pieces stay in the bag."""
    fill(position.colours, 0)
    fill(position.resting, 0)
    for owner in range(board.armies):
        home, bag = load(board.views[owner].home), copy_of(board.full_set).bytes
        for drawn, cell in enumerate(each(home)):
            colour = natural(draw(dice, bag, len(bag) - drawn))
            store(position.colours, colour, including(load(position.colours[colour]), cell))
        store(position.armies, owner, home if owner < board.players else no_cells(home))
        position.banked[owner] = 0
    count_worth(board, position)
    begin_turn(board, position, 0)


@kernel
def throw(board: Board, position: Position, thrown: int) -> int:
    """THRUST has no dice: its one throw changes nothing."""
    return thrown


@kernel
def score(board: Board, position: Position, player: int) -> int:
    """The bank, plus the worth of the row on which each piece stands."""
    return position.banked[player] + natural(position.worth[player])
