"""The cells that an army's pieces aim at, as the board stands. Nothing here makes a move."""

from typing import Any

import numpy as np

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.games.thrust import rules
from sackson_envs.games.thrust.geometry import COLOURS, LEFT, RANGES, RIGHT
from sackson_envs.games.thrust.movegen import awake
from sackson_envs.games.thrust.rules import army, colour_of, occupied, range_of
from sackson_envs.jit.bitboard_vectors import load_vector, union, where_empty
from sackson_envs.jit.bitboards import Cells, each, has, including, load, no_cells
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.scratch import scratch, struct_dtype

STATES = 10  # Range 0, or range 1, 2 or more and: blocked, free to move, able to capture.
_COLOURS = len(COLOURS)
_SWITCHES = struct_dtype(all=(np.int16, 32))  # Up to 16 pieces, each with two other colours.


@kernel
def targets_at(view: Struct, position: Position, own: Cells, cell: int, steps: int) -> Cells:
    route = view.routes[steps, cell]
    free = where_empty(rules.obstacles(route, occupied(position), own))
    return union(load_vector(route.target) & free)


@kernel
def aim(view: Struct, position: Position, own: Cells, cell: int) -> tuple[Cells, int]:
    """The cells that a piece can thrust to, and which of the `STATES` it is in."""
    steps = range_of(view, own, cell, colour_of(position, cell))
    targets = targets_at(view, position, own, cell, steps)
    able = bool(targets) + bool(targets & occupied(position))
    return targets, max(3 * min(steps, 3) - 2, 0) + able


@kernel
def victims_beyond(view: Struct, position: Position, own: Cells, cell: int, colour: Cells) -> Cells:
    """The pieces that one of some colour would aim at if it stood on a cell."""
    own = including(own, cell)
    steps = range_of(view, own, cell, colour)
    return targets_at(view, position, own, cell, steps) & occupied(position)


@kernel
def _add_thrusts(
    view: Struct, position: Position, own: Cells, cell: int, colour: Cells, found: Any
) -> Any:
    reached, chained, best = found
    steps = range_of(view, own, cell, colour)
    targets = targets_at(view, position, own, cell, steps)
    for side in (LEFT, RIGHT):
        landing = unsigned(view.landing[steps, cell, side])
        gain = view.worth[landing] * (1 + has(occupied(position), landing)) - view.worth[cell]
        best = max(best, gain * has(targets, landing))
    for target in each(targets & occupied(position)):
        chained |= victims_beyond(view, position, own, target, colour)
    return reached | targets, chained, best


@kernel
def _list_switches(view: Struct, position: Position, own: Cells, switches: Array) -> int:
    """List the colours that would give a piece a range, without a branch to mispredict on that."""
    n = 0
    for index in range(_COLOURS):
        colour = load(position.colours[index])
        if own & colour:
            for cell in each(own & ~colour):
                switches[unsigned(n)] = _COLOURS * cell + index
                n += range_of(view, own, cell, colour) > 0
    return n


@kernel
def _latent_targets(view: Struct, position: Position, own: Cells) -> Cells:
    """The pieces that an army's would aim at with a range of one more."""
    active, next_cells = awake(position, own), load_vector(view.routes[0, 0].passed)  # No cells.
    for cell in each(own & ~active):
        next_cells = next_cells | load_vector(view.routes[1, cell].target)
    reached = union(next_cells) & ~own
    for cell in each(active):
        steps = range_of(view, own, cell, colour_of(position, cell))
        reached |= targets_at(view, position, own, cell, min(steps + 1, RANGES - 1))
    return reached & occupied(position)


@kernel
def threats(board: Board, position: Position, player: int) -> tuple[Cells, Cells, Cells, int, bool]:
    """For a player's next turn: the cells in reach, the pieces that a chain could go on to, the
    latent targets, the best thrust's gain, and whether that takes a switch."""
    view, own = board.views[player], army(position, player)
    found = no_cells(own), no_cells(own), 0
    for cell in each(awake(position, own)):
        found = _add_thrusts(view, position, own, cell, colour_of(position, cell), found)
    must_switch = not found[0]
    if must_switch:
        switches = scratch(_SWITCHES).all
        for switch in switches[: _list_switches(view, position, own, switches)]:
            cell, index = divmod(unsigned(switch), _COLOURS)
            found = _add_thrusts(view, position, own, cell, load(position.colours[index]), found)
    return found[0], found[1], _latent_targets(view, position, own), found[2], must_switch
