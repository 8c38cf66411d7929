"""The cheapest set of new pegs that links enough edges: a Steiner tree over the holes.

A new peg costs less behind a passage that opens often. Own pegs are free, and so the cost is 0 just
for a player who has won. Costs are a byte for each hole, and all holes are updated at once.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.games.passage import rules
from sackson_envs.games.passage.geometry import (
    BLACK,
    DIAGONAL,
    EAST,
    EDGE_HOLES,
    LOWER,
    NORTH,
    SPOTS,
    UPPER,
)
from sackson_envs.games.passage.simd import add_to_cells, saturated
from sackson_envs.jit.bitboards import Cells, count, each, unsigned
from sackson_envs.jit.byte_vectors import bytes_dtype, bytes_of_bits, fill
from sackson_envs.jit.compiler import kernel
from sackson_envs.jit.instructions import (
    BYTE,
    WORD,
    Memory,
    call_intrinsic,
    instruction,
    picked,
    repeated,
)
from sackson_envs.jit.scratch import overwrite, scratch

UNREACHABLE = 255
COSTS = bytes_dtype(SPOTS)
_STEPS = (EAST, NORTH, DIAGONAL)
_WAYS = 2 * len(_STEPS)  # To leave a hole: along each step, then against it.
_BY_WAY = np.dtype([("ways", COSTS, (_WAYS,))])
_BY_EDGE = np.dtype([("edges", COSTS, (len(EDGE_HOLES),))])
_BY_SET = np.dtype([("sets", COSTS, (2 ** len(EDGE_HOLES),))])
PRICES = np.dtype([("open", COSTS, (_WAYS,)), ("shut", COSTS, (_WAYS,))])
_ALL = ir.VectorType(BYTE, SPOTS)


def _relaxer(axes: int) -> Any:
    def emit(builder: Any, costs: Memory, prices: Memory) -> Any:
        """Let each hole take the cheapest way from a neighbour. True if any got cheaper."""
        before = values = costs.read()
        for axis, step in enumerate(_STEPS[:axes]):
            cheapest = values
            for way, shift in ((2 * axis, step), (2 * axis + 1, -step)):
                price = builder.load(builder.gep(prices.start(_ALL), [WORD(way)]), align=1)
                paid = saturated(builder, "uadd", values, price)
                sources = [k - shift if 0 <= k - shift < SPOTS else SPOTS for k in range(SPOTS)]
                arrived = picked(builder, paid, sources, _ALL([UNREACHABLE] * SPOTS))
                cheapest = call_intrinsic(builder, "llvm.umin.v64i8", _ALL, cheapest, arrived)
            values = cheapest
        costs.write(values)
        changes = builder.bitcast(builder.icmp_unsigned("!=", values, before), WORD)
        return builder.icmp_unsigned("!=", changes, WORD(0))

    return instruction(types.boolean)(emit)


_relax_squares, _relax_triangles = _relaxer(2), _relaxer(3)


@instruction()
def _add(builder: Any, total: Memory, a: Memory, b: Memory) -> None:
    total.write(saturated(builder, "uadd", a.read(), b.read()))


@instruction()
def _lower(builder: Any, costs: Memory, others: Memory) -> None:
    costs.write(call_intrinsic(builder, "llvm.umin.v64i8", _ALL, costs.read(), others.read()))


@instruction(types.int64)
def costing_at_most(builder: Any, costs: Memory, most: Any) -> Any:
    """The bitboard of those holes. `most` is below 256."""
    bound = repeated(builder, builder.trunc(most, BYTE), SPOTS)
    return builder.bitcast(builder.icmp_unsigned("<=", costs.read(), bound), WORD)


@instruction(types.int64)
def _least(builder: Any, costs: Memory) -> Any:
    return builder.zext(
        call_intrinsic(builder, "llvm.vector.reduce.umin.v64i8", BYTE, costs.read()), WORD
    )


@instruction()
def _waive(builder: Any, price: Memory, usual: Memory, shut: Memory, own: Any) -> None:
    owed = builder.and_(usual.read(), builder.not_(bytes_of_bits(builder, own, SPOTS)))
    price.write(builder.or_(owed, shut.read()))


@kernel
def plain_links(board: Board, position: Position) -> rules.Passages:
    """The passages between discs of one colour, which open three times as often as the others."""
    alike = (0, 0, 0)
    for colour in range(BLACK):
        own = rules.flanked_by(board, position.discs[colour, UPPER], position.discs[colour, LOWER])
        alike = alike[0] | own[0], alike[1] | own[1], alike[2] | own[2]
    return alike


@kernel
def set_prices(board: Board, position: Position, plain: int, mixed: int, prices: Struct) -> None:
    """A peg behind a passage between discs of one colour costs `plain`, and of two `mixed`."""
    links, alike = rules.links(board, position), plain_links(board, position)
    fill(prices, 0)
    for way in range(_WAYS):
        shift = _STEPS[way // 2] * (way % 2)
        add_to_cells(prices.shut[way], ~(links[way // 2] << shift), UNREACHABLE)
        add_to_cells(prices.open[way], alike[way // 2] << shift, plain)
        add_to_cells(prices.open[way], ~(alike[way // 2] << shift), mixed)


@kernel
def _spread(board: Board, costs: Struct, prices: Struct) -> None:
    while _relax_triangles(costs, prices) if board.triangles else _relax_squares(costs, prices):
        pass


@kernel
def _from_edges(board: Board, own: Cells, usual: Struct, prices: Struct, costs: Array) -> None:
    """Work out a player's prices, and with them each hole's cost from each edge."""
    for way in range(_WAYS):
        _waive(prices.ways[way], usual.open[way], usual.shut[way], own)
    total = scratch(COSTS)
    for side in range(len(EDGE_HOLES)):
        fill(total, 0)
        add_to_cells(total, ~EDGE_HOLES[side], UNREACHABLE)
        _spread(board, total, prices)
        overwrite(costs[side], total)


@kernel
def cost_to_link(board: Board, own: Cells, usual: Struct, root_price: int) -> int:
    """By Dreyfus and Wagner's recurrence. With four edges or fewer, a tree forks twice at most."""
    prices, costs = scratch(_BY_WAY), scratch(_BY_EDGE).edges
    total, root = scratch(COSTS), scratch(COSTS)
    _from_edges(board, own, usual, prices, costs)
    fill(root, 0)
    add_to_cells(root, ~own, root_price)
    least = UNREACHABLE
    if board.edges == 4:
        for partner in range(1, 4):
            _add(total, costs[0], costs[partner])
            _spread(board, total, prices)
            for side in range(1, 4):
                if side != partner:
                    _add(total, total, costs[side])
            _add(total, total, root)
            least = min(least, _least(total))
        return least
    for sides in range(16):
        if count(sides) == board.edges:
            overwrite(total, root)
            for side in each(sides):
                _add(total, total, costs[side])
            least = min(least, _least(total))
    return least


@kernel
def costs_through(board: Board, own: Cells, usual: Struct, root_price: int, costs: Struct) -> int:
    """For each hole, the cheapest tree that branches there or passes through it. Returns the least.

    This is the whole recurrence: a tree for each set of edges, from two for parts of that set.
    """
    prices, by_edge, trees = scratch(_BY_WAY), scratch(_BY_EDGE).edges, scratch(_BY_SET).sets
    best, joined = scratch(COSTS), scratch(COSTS)
    _from_edges(board, own, usual, prices, by_edge)
    for side in range(len(EDGE_HOLES)):
        overwrite(trees[1 << side], by_edge[side])
    fill(costs, UNREACHABLE)
    for sides in range(3, len(trees)):
        if 1 < count(sides) <= board.edges:
            fill(best, UNREACHABLE)
            rest = part = sides & sides - 1
            while part:
                _add(joined, trees[part], trees[unsigned(sides ^ part)])
                _lower(best, joined)
                part = unsigned(part - 1 & rest)
            if count(sides) == board.edges:
                _lower(costs, best)
            else:
                _spread(board, best, prices)
                overwrite(trees[sides], best)
    add_to_cells(costs, ~own, root_price)
    return _least(costs)
