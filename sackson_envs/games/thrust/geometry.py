"""The two boards of THRUST, and the lookup tables that the rules read."""

import functools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any, TypeAlias

import numpy as np

from sackson_envs.base.types import Array
from sackson_envs.engine.position import board_dtype, new_board, position_dtype
from sackson_envs.jit.bitboard_vectors import packed_vectors, vector_dtype
from sackson_envs.jit.bitboards import NARROW, WIDE, packed
from sackson_envs.jit.byte_vectors import bytes_dtype
from sackson_envs.jit.instructions import CACHE_LINE

Point: TypeAlias = tuple[int, int]  # Column and row, from 0.

COLOURS = "rgb"
LEFT, RIGHT, PICK, OTHER = range(4)  # An action's kind: the grid that it lies in, if any.
OTHERS = ADVANCE, STOP = 0, 1  # The places of the other actions after the grids.
OFF_BOARD = -1
RANGES = 9  # A range is 0 to 8: the star's longest column has 9 cells.
MOST_PLANES = 21
ZONES_PER_ROW = 4


@dataclass(frozen=True, eq=False)
class Field:
    """A board's shape and pieces. Points are as seat 0 sees them, and all seats see one shape."""

    points: tuple[Point, ...]  # A cell's number is its place here.
    views: tuple[Callable[[Point], Point], ...]  # Where each seat sees a point.
    grid: tuple[int, int]
    spot: Callable[[Point], int]  # A point's place in a flat plane.
    worth: tuple[int, ...]
    home_rows: int
    per_colour: int
    advance_rows: int
    seats: dict[int, tuple[int, ...]]  # For each number of players, in turn order.

    @functools.cached_property
    def cells(self) -> dict[str, int]:
        """Each cell's number by its name."""
        return {f"{ascii_lowercase[x]}{y + 1}": cell for cell, (x, y) in enumerate(self.points)}

    @functools.cached_property
    def names(self) -> list[str]:
        return list(self.cells)

    @property
    def spots(self) -> int:
        return self.grid[0] * self.grid[1]

    @property
    def num_actions(self) -> int:
        return OTHER * self.spots + len(OTHERS)

    @functools.cached_property
    def army_size(self) -> int:
        return sum(y < self.home_rows for _, y in self.points)

    @functools.cached_property
    def bitboard(self) -> np.dtype[Any]:
        return NARROW if len(self.points) < 64 else WIDE

    def seen_from(self, seat: int) -> list[Point]:
        """Each cell's point in a seat's view."""
        return [self.views[seat](point) for point in self.points]

    def cells_ahead(self, seat: int) -> dict[int, int]:
        """Where an advance takes the seat's piece from each cell, if anywhere."""
        cells = {point: cell for cell, point in enumerate(self.seen_from(seat))}
        ahead = {cell: (x, y + self.advance_rows) for (x, y), cell in cells.items()}
        return {cell: cells[point] for cell, point in ahead.items() if point in cells}

    def neutral_seats(self, players: int) -> list[int]:
        """The empty seats that face a player."""
        taken, around = self.seats[players], len(self.views)
        return sorted({(seat + around // 2) % around for seat in taken} - set(taken))

    def most_banked(self, players: int) -> int:
        """The bank of a player who captured every other piece on the last row."""
        others = players + len(self.neutral_seats(players)) - 1
        return others * self.army_size * self.worth[-1]


RECTANGLE = Field(
    points=tuple((x, y) for y in range(10) for x in range(4)),
    views=(lambda point: point, lambda point: (3 - point[0], 9 - point[1])),
    grid=(10, 4),
    spot=lambda point: 4 * point[1] + point[0],
    worth=(0, 1, 2, 3, 4, 5, 6, 8, 10, 15),
    home_rows=4,
    per_colour=6,
    advance_rows=1,
    seats={2: (0, 1)},
)

_CENTRE_X, _CENTRE_Y = 12, 8
_STAR_ROWS = (1, 2, 3, 4, 13, 12, 11, 10, 9, 10, 11, 12, 13, 4, 3, 2, 1)


def _turned(point: Point, sixths: int) -> Point:
    """Where a point goes when the star turns anticlockwise."""
    x, y = point[0] - _CENTRE_X, point[1] - _CENTRE_Y
    for _ in range(sixths):
        x, y = (x - 3 * y) // 2, (x + y) // 2
    return x + _CENTRE_X, y + _CENTRE_Y


STAR = Field(
    points=tuple(
        (x, y)
        for y, length in enumerate(_STAR_ROWS)
        for x in range(_CENTRE_X - length + 1, _CENTRE_X + length, 2)
    ),
    views=tuple(functools.partial(_turned, sixths=seat) for seat in range(6)),
    grid=(17, 17),
    # Axial coordinates: a cell's six neighbours all lie in the 3 × 3 square around it.
    spot=lambda point: 17 * point[1] + (point[0] - point[1] + _CENTRE_X) // 2,
    worth=(*range(14), 15, 17, 22),
    home_rows=4,
    per_colour=4,
    advance_rows=2,
    seats={2: (0, 3), 3: (0, 2, 4), 4: (0, 1, 3, 4), 5: (0, 1, 2, 3, 4), 6: (0, 1, 2, 3, 4, 5)},
)


def _route(cells: dict[Point, int], start: Point, side: int) -> list[int]:
    """The cells of the longest thrust from `start`. It bounces at every step but the first."""
    (x, y), dx = start, -1 if side == LEFT else 1
    found: list[int] = []
    while len(found) < RANGES - 1:
        if found and (x + dx, y + 1) not in cells:
            dx = -dx
        x, y = x + dx, y + 1
        if (x, y) not in cells:
            break
        found.append(cells[x, y])
    return found


def _strides(field: Field, seat: int) -> dict[int, list[int]]:
    """The cells that have a cell straight ahead, by how much higher its number is."""
    strides = defaultdict(list)
    for cell, ahead in field.cells_ahead(seat).items():
        strides[ahead - cell].append(cell)
    return strides


@functools.cache
def _view_dtype(field: Field) -> np.dtype[Any]:
    cells, seats, sides = len(field.points), len(field.views), vector_dtype(2, field.bitboard)
    strides = max(len(_strides(field, seat)) for seat in range(seats))
    fields = [
        # By range and cell. A thrust that leaves the board, or has range 0, "lands" on its own
        # cell, so the test for an own piece on the landing cell refuses it too.
        ("routes", [("passed", sides), ("target", sides)], (RANGES, cells)),
        ("column", field.bitboard, (cells,)),
        ("counted", field.bitboard, (cells,)),  # The cells of the column that count for range.
        ("home", field.bitboard),
        ("last_cells", field.bitboard),  # Those with no cell ahead.
        ("strides", [("cells", field.bitboard), ("length", np.int64)], (strides,)),
        # The cells whose worth has each binary digit.
        ("worth_digits", field.bitboard, (field.worth[-1].bit_length(),)),
        ("worth", np.int8, (cells,)),
        ("zone", np.uint8, (cells,)),  # Its row and its distance from the middle, for `expert`.
        ("landing", np.uint8, (RANGES, cells, 2)),  # The number of each route's target cell.
        ("thrusts", [("actions", np.int16, (2,))], (cells,)),  # To each side.
        ("spot", np.uint16, (cells,)),
        ("cell", np.int8, (field.spots,)),
        # By action: its kind, and its cell or its place after the grids.
        ("actions", [("kind", np.uint8), ("place", np.int8)], (field.num_actions,)),
        # What `planes` fills in: where the planes of a cell and of each player's first row begin,
        # each player's level there, and the plane for each owner.
        ("planes_at", np.uint16, (cells,)),
        ("seat_at", np.uint16, (seats, sum(y == 0 for _, y in field.points))),
        ("seat_spots", np.uint16, (seats, sum(y == 0 for _, y in field.points))),
        ("seat_levels", np.uint8, (seats,)),
        ("owner_planes", np.uint8, (seats + 1,)),
        ("raw_at", np.uint16, (cells,)),
        # A piece's first and last raw planes, by the owner who is to move and by its code. With
        # channels first, where the two or three of them begin in which it shows.
        ("raw_levels", bytes_dtype(8), (seats + 1, 4 * (seats + 1), 2)),
        ("raw_marks", np.uint16, (seats + 1, 4 * (seats + 1), 3)),
    ]
    # Each view fills whole cache lines, so that no route lies across two.
    spare = CACHE_LINE - np.dtype(fields, align=True).itemsize % CACHE_LINE
    return np.dtype([*fields, ("spare", np.uint8, (spare,))], align=True)


@functools.cache
def _view(field: Field, seat: int, only_ahead: bool) -> Array:
    """The tables of one seat, by cell number."""
    points = field.seen_from(seat)
    bitboard = functools.partial(packed, dtype=field.bitboard)
    view = np.zeros((), _view_dtype(field))
    view["home"] = bitboard(cell for cell, (_, y) in enumerate(points) if y < field.home_rows)
    view["worth"] = [field.worth[y] for _, y in points]
    middle = max(x for x, _ in points) / 2
    view["zone"] = [
        ZONES_PER_ROW * y + min(int(abs(x - middle)), ZONES_PER_ROW - 1) for x, y in points
    ]
    for digit in range(len(view["worth_digits"])):
        view["worth_digits"][digit] = bitboard(np.flatnonzero(view["worth"] >> digit & 1).tolist())
    columns = {x: bitboard(c for c, p in enumerate(points) if p[0] == x) for x in dict(points)}
    view["column"] = [columns[x] for x, _ in points]
    view["counted"] = view["column"]
    if only_ahead:
        view["counted"] = [
            bitboard(cell for cell, other in enumerate(points) if other[0] == x and other[1] > y)
            for x, y in points
        ]
    view["last_cells"] = bitboard(set(range(len(points))) - set(field.cells_ahead(seat)))
    for number, (length, cells) in enumerate(_strides(field, seat).items()):
        view["strides"][number] = bitboard(cells), length
    _add_actions(view, field, points)
    _add_routes(view, field, points)
    return view


def _add_actions(view: Array, field: Field, points: list[Point]) -> None:
    view["spot"] = [field.spot(point) for point in points]
    view["cell"] = OFF_BOARD
    view["cell"][view["spot"]] = range(len(points))
    view["thrusts"]["actions"] = view["spot"][:, None] + field.spots * np.array([LEFT, RIGHT])
    view["actions"]["kind"] = np.arange(field.num_actions) // field.spots
    view["actions"]["place"] = np.append(np.tile(view["cell"], OTHER), OTHERS)


def _add_routes(view: Array, field: Field, points: list[Point]) -> None:
    cells = {point: cell for cell, point in enumerate(points)}
    passed = np.zeros((*view["landing"].shape, len(points)), np.bool_)
    for cell, point in enumerate(points):
        view["landing"][:, cell] = cell
        for side in (LEFT, RIGHT):
            for steps, end in enumerate(path := _route(cells, point, side), 1):
                view["landing"][steps, cell, side] = end
                passed[steps + 1 : len(path) + 1, cell, side, end] = True
    targets = np.eye(len(points), dtype=np.bool_)[view["landing"]]
    view["routes"]["passed"] = packed_vectors(passed, field.bitboard)
    view["routes"]["target"] = packed_vectors(targets, field.bitboard)


@functools.cache
def dtypes(field: Field) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """The board struct and the position struct of a field."""
    seats = len(field.views)
    board = board_dtype(
        "thrust",
        ("views", _view_dtype(field), (seats,)),  # The players' in turn order, then the neutrals'.
        ("background", np.uint8, (field.spots * MOST_PLANES,)),  # The planes of an empty board.
        ("codes", bytes_dtype(8 * field.bitboard.itemsize)),  # Blank: a byte for each cell.
        ("full_set", bytes_dtype(len(COLOURS) * field.per_colour)),  # The colours' numbers.
        ("armies", np.int64),
        ("army_size", np.int64),
        ("per_colour", np.int64),
        ("raw_depth", np.int64),  # The number of raw planes, and whether `seats` is among them.
        ("raw_seats", np.int64),
    )
    position = position_dtype(
        # By player. A neutral piece is one that has a colour and is in no army.
        ("armies", field.bitboard, (seats,)),
        ("colours", field.bitboard, (len(COLOURS),)),
        # Pieces that are known to have range 0, as most have. Loops over pieces can skip them.
        ("resting", field.bitboard, (1,)),
        ("banked", np.int16, (seats,)),
        ("worth", np.uint8, (seats,)),  # Of the rows on which each army's pieces stand.
        ("phase", np.int8),
        ("at", np.int8),
        action=np.uint8 if field.num_actions <= 256 else np.int16,
        most_legal=2 * field.army_size + 1,
    )
    return board, position


def build_board(field: Field, players: int, only_ahead: bool) -> Array:
    """The board struct, but for the tables of the planes."""
    seats = [*field.seats[players], *field.neutral_seats(players)]
    board = new_board(dtypes(field)[0], players=players, margin_unit=100, clear_lead=50)
    for owner, seat in enumerate(seats):
        board["views"][0, owner] = _view(field, seat, only_ahead)
    board["armies"] = len(seats)
    board["army_size"], board["per_colour"] = field.army_size, field.per_colour
    board["full_set"]["bytes"] = [*range(len(COLOURS))] * field.per_colour
    return board
