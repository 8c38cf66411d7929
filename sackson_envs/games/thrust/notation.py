"""The names of THRUST's actions, what they do, and the reasons why one is not legal."""

from sackson_envs.base.types import Array
from sackson_envs.engine.position import mover
from sackson_envs.games.thrust import rules
from sackson_envs.games.thrust.geometry import ADVANCE, OFF_BOARD, OTHER, PICK, STOP, Field, route
from sackson_envs.games.thrust.positions import pieces_of
from sackson_envs.jit.bitboards import count, has, no_cells, unpacked
from sackson_envs.jit.compiler import quick_entry

_PATTERNS = ("{}L", "{}R", "switch {}")
_OTHERS = ("advance", "stop")


def action_names(field: Field, board: Array, player: int) -> list[str | None]:
    cells = board["views"][0, player]["cell"].tolist()
    on_grid = [
        None if cell == OFF_BOARD else pattern.format(field.names[cell])
        for pattern in _PATTERNS
        for cell in cells
    ]
    return [*on_grid, *_OTHERS]


def why_illegal(field: Field, board: Array, position: Array, action: int) -> str:
    view = board["views"][0, position["player"][0]]
    kind, place = view["actions"][action].tolist()
    phase, at = position["phase"][0], int(position["at"][0])
    cell = place if kind < OTHER else 0
    is_own, steps, landing, blocked, onto_own, pieces = _facts(board, position, cell, kind % 2)
    if phase == rules.CHAIN and (kind >= PICK or cell != at):
        return f"the piece on {field.names[at]} must capture again or stop"
    if phase == rules.SWITCH and kind >= PICK:
        return f"the piece picked on {field.names[at]} must now thrust from another cell"
    if kind == OTHER:
        lost = field.army_size - pieces
        if place == STOP:
            return "there is no chain to stop"
        if lost < rules.LOSSES_TO_ADVANCE:
            return f"it takes {rules.LOSSES_TO_ADVANCE} lost pieces, not {lost}"
        return "another side's piece or the end of the board blocks it"
    if not is_own:
        return f"the player has no piece on {field.names[cell]}"
    if kind == PICK:
        if position["legal"][0, 0] < PICK * len(view["cell"]):
            return "only a player with no thrust may switch"
        return "no thrust could follow the switch"
    if steps == 0:
        return "the piece has range 0"
    if landing == cell:
        return f"with range {steps} it would leave the board"
    if blocked:
        return f"with range {steps} it would pass over a piece"
    if onto_own:
        return f"it would land on the player's own piece on {field.names[landing]}"
    if phase == rules.CHAIN:
        return "a chain goes on only with a capture"
    return "a switch needs two pieces of different colours"


def paths(field: Field, board: Array, position: Array, action: int) -> list[list[int]]:
    """The cells along which a legal action takes each piece. A pick's path is its one cell."""
    player = position["player"][0]
    seat = field.seats[board["players"][0]][player]
    kind, place = board["views"]["actions"][0, player, action].tolist()
    if kind == PICK:
        return [[place]]
    if kind == OTHER:
        ahead, army = field.cells_ahead(seat), unpacked(position["armies"][0, player])
        return [[cell, ahead[cell]] for cell in army] if place == ADVANCE else []
    points, steps = field.seen_from(seat), _facts(board, position, place, kind)[1]
    cells = {point: cell for cell, point in enumerate(points)}
    return [[place, *route(cells, points[place], kind)[:steps]]]


def effect(field: Field, board: Array, before: Array, action: int, after: Array) -> str:
    struct, names, moves = before[0], field.names, paths(field, board, before, action)
    if not moves:
        return "ends the turn"
    kind, player = action // field.spots, struct["player"]
    start, landing = moves[0][0], moves[0][-1]
    if kind == PICK:
        return f"picks the piece on {names[start]}, to thrust it from another cell"
    if kind == OTHER:
        return "moves " + ", ".join(f"{names[cell]} to {names[ahead]}" for cell, ahead in moves)
    words = f"lands on {names[landing]}"
    if struct["phase"] == rules.SWITCH:
        words = f"swaps {names[struct['at']]} and {names[start]}, {words}"
    if taken := pieces_of(before).get(landing):
        words += f", takes {taken}, banks {after['banked'][0, player] - struct['banked'][player]}"
    return words


@quick_entry
def _facts(
    boards: Array, positions: Array, cell: int, side: int
) -> tuple[bool, int, int, bool, bool, int]:
    """What the rules find when they look at the mover's thrust from a cell."""
    position = positions[0]
    view, own = boards[0].views[position.player], rules.army(position, mover(position))
    if not has(own, cell):  # Its column could hold one piece more than any range.
        return False, 0, cell, False, False, count(own)
    colour = rules.moving_colour(position, cell)
    steps = rules.range_of(view, own, cell, colour)
    landing = rules.destination(view, own, cell, colour, side)
    blocked = not has(
        rules.thrust_sides(view, rules.occupied(position), cell, steps, no_cells(own)), side
    )
    return True, steps, landing, blocked, has(own, landing), count(own)
