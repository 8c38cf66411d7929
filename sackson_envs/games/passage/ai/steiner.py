"""The cheapest set of new pegs that links enough edges: a Steiner tree over the holes.

A new peg costs less behind a passage that opens often. Own pegs are free, and so the cost is 0 just
for a player who has won. Costs are a byte for each hole, and all holes are updated at once.
"""

from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.games.passage import rules, simd
from sackson_envs.games.passage.geometry import BLACK, EDGE_HOLES, LOWER, SPOTS, STEPS, UPPER
from sackson_envs.games.passage.simd import UNREACHABLE, relax_squares, relax_triangles
from sackson_envs.jit.bitboards import Cells, count, each
from sackson_envs.jit.byte_vectors import bytes_dtype
from sackson_envs.jit.compiler import kernel, unsigned
from sackson_envs.jit.scratch import fill, overwrite, scratch, struct_dtype

COSTS = bytes_dtype(SPOTS)
_WAYS = 2 * len(STEPS)  # To leave a hole: along each step, then against it.
_BY_WAY = struct_dtype(ways=(COSTS, _WAYS))
_BY_EDGE = struct_dtype(edges=(COSTS, len(EDGE_HOLES)))
_BY_SET = struct_dtype(sets=(COSTS, 2 ** len(EDGE_HOLES)))
PRICES = struct_dtype(open=(COSTS, _WAYS), shut=(COSTS, _WAYS))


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
        shift = STEPS[way // 2] * (way % 2)
        simd.add_to_cells(prices.shut[way], ~(links[way // 2] << shift), UNREACHABLE)
        simd.add_to_cells(prices.open[way], alike[way // 2] << shift, plain)
        simd.add_to_cells(prices.open[way], ~(alike[way // 2] << shift), mixed)


@kernel
def _spread(board: Board, costs: Struct, prices: Struct) -> None:
    while relax_triangles(costs, prices) if board.triangles else relax_squares(costs, prices):
        pass


@kernel
def _from_edges(board: Board, own: Cells, usual: Struct, prices: Struct, costs: Array) -> None:
    """Work out a player's prices, and with them each hole's cost from each edge."""
    for way in range(_WAYS):
        simd.waive(prices.ways[way], usual.open[way], usual.shut[way], own)
    total = scratch(COSTS)
    for side in range(len(EDGE_HOLES)):
        fill(total, 0)
        simd.add_to_cells(total, ~EDGE_HOLES[side], UNREACHABLE)
        _spread(board, total, prices)
        overwrite(costs[side], total)


@kernel
def cost_to_link(board: Board, own: Cells, usual: Struct, root_price: int) -> int:
    """By Dreyfus and Wagner's recurrence. With four edges or fewer, a tree forks twice at most."""
    prices, costs = scratch(_BY_WAY), scratch(_BY_EDGE).edges
    total, root = scratch(COSTS), scratch(COSTS)
    _from_edges(board, own, usual, prices, costs)
    fill(root, 0)
    simd.add_to_cells(root, ~own, root_price)
    least = UNREACHABLE
    if board.edges == 4:
        for partner in range(1, 4):
            simd.add_costs(total, costs[0], costs[partner])
            _spread(board, total, prices)
            for side in range(1, 4):
                if side != partner:
                    simd.add_costs(total, total, costs[side])
            simd.add_costs(total, total, root)
            least = min(least, simd.least_cost(total))
        return least
    for sides in range(16):
        if count(sides) == board.edges:
            overwrite(total, root)
            for side in each(sides):
                simd.add_costs(total, total, costs[side])
            least = min(least, simd.least_cost(total))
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
                simd.add_costs(joined, trees[part], trees[unsigned(sides ^ part)])
                simd.lower_costs(best, joined)
                part = unsigned(part - 1 & rest)
            if count(sides) == board.edges:
                simd.lower_costs(costs, best)
            else:
                _spread(board, best, prices)
                overwrite(trees[sides], best)
    simd.add_to_cells(costs, ~own, root_price)
    return simd.least_cost(costs)
