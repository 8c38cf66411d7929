"""The vector instructions with which PASSAGE paints its planes, and adds up odds and costs."""

from typing import Any

from llvmlite import ir
from numba import types

from sackson_envs.games.passage.geometry import SPOTS, STEPS
from sackson_envs.jit.byte_vectors import bytes_of_bits, having_bits
from sackson_envs.jit.instructions import (
    BYTE,
    WORD,
    Memory,
    call_intrinsic,
    hidden,
    instruction,
    picked,
    repeated,
)
from sackson_envs.jit.shuffles import REGISTER, riffled

UNREACHABLE = 255  # The highest cost, at which sums stop.
_COSTS = ir.VectorType(BYTE, SPOTS)  # One for each hole.


def _levels_at(builder: Any, bits: Any, x: Any) -> Any:
    bit = repeated(builder, builder.shl(BYTE(1), builder.trunc(x, BYTE)), bits.type.count)
    return having_bits(builder, bits, bit)


@instruction()
def paint_cell(builder: Any, planes: Memory, start: Any, row: Memory, x: Any) -> None:
    """Write a plane for each byte of `row`: 255 if it has bit `x`, else 0."""
    planes.write(_levels_at(builder, row.read(), x), start)


@instruction()
def paint_plane(builder: Any, planes: Memory, start: Any, cells: Any, level: Any) -> None:
    """Write a byte for each of 64 cells: 255 if it is in the bitboard, else `level`."""
    levels = repeated(builder, builder.trunc(level, BYTE), WORD.width)
    planes.write(builder.or_(bytes_of_bits(builder, cells, WORD.width), levels), start)


def inset_painter(first: int) -> Any:
    """`paint_cell` with one more argument: levels for its planes from `first` on, 0 in `row`."""

    def emit(builder: Any, planes: Memory, start: Any, row: Memory, x: Any, inset: Memory) -> None:
        zero = inset.size  # The first item of the second vector.
        places = [k - first if 0 <= k - first < inset.size else zero for k in range(row.size)]
        placed = picked(builder, inset.read(), places)
        planes.write(builder.or_(_levels_at(builder, row.read(), x), placed), start)

    return instruction()(emit)


def _registers(builder: Any, array: Memory, size: int) -> list[Any]:
    """The addresses of the parts of an array's first `size` bytes that each fill a register."""
    first = hidden(builder, array.start(REGISTER))  # Or a `scratch` would be taken apart.
    return [builder.gep(first, [WORD(k)]) for k in range(size // REGISTER.count)]


@instruction()
def transpose(builder: Any, target: Memory, source: Memory) -> None:
    """Item `k` of an array of 8 takes row `k` of each of an array's first 4, 8, 16 … bitboards."""
    parts = [builder.load(address, align=1) for address in _registers(builder, source, target.size)]
    parts = riffled(builder, parts, target.item_size.bit_length() - 1)
    for address, part in zip(_registers(builder, target, target.size), parts, strict=True):
        builder.store(part, address, align=1)


def _saturated(builder: Any, operation: str, a: Any, b: Any) -> Any:
    return call_intrinsic(builder, f"llvm.{operation}.sat.v{a.type.count}i8", a.type, a, b)


@instruction()
def add_to_cells(builder: Any, struct: Memory, cells: Any, amount: Any) -> None:
    """Add an amount to each of a struct's 64 bytes whose cell is in a bitboard, up to 255."""
    amounts = repeated(builder, builder.trunc(amount, BYTE), struct.size)
    change = builder.and_(bytes_of_bits(builder, cells, struct.size), amounts)
    struct.write(_saturated(builder, "uadd", struct.read(), change))


@instruction()
def shade_row(builder: Any, cells: Memory, digits: Memory, step: Any) -> None:
    """Give a row's 8 cells their planes, each 255 less `step` times a number, and at least 0.

    `digits` has a byte of the row's bits for each plane, for one binary digit after another.
    """
    size, depth, rows = cells.size, cells.size // 8, digits.read()
    levels = ir.VectorType(BYTE, size)([255] * size)
    bits = levels.type([1 << k // depth for k in range(size)])
    for digit in range(digits.size // depth):
        row = picked(builder, rows, [digit * depth + k % depth for k in range(size)])
        amount = repeated(builder, builder.shl(builder.trunc(step, BYTE), BYTE(digit)), size)
        less = builder.and_(having_bits(builder, row, bits), amount)
        levels = _saturated(builder, "usub", levels, less)
    cells.write(levels)


def _relaxer(axes: int) -> Any:
    def emit(builder: Any, costs: Memory, prices: Memory) -> Any:
        """Let each hole take the cheapest way from a neighbour. True if any got cheaper."""
        before = values = costs.read()
        for axis, step in enumerate(STEPS[:axes]):
            cheapest = values
            for way, shift in ((2 * axis, step), (2 * axis + 1, -step)):
                price = builder.load(builder.gep(prices.start(_COSTS), [WORD(way)]), align=1)
                paid = _saturated(builder, "uadd", values, price)
                sources = [k - shift if 0 <= k - shift < SPOTS else SPOTS for k in range(SPOTS)]
                arrived = picked(builder, paid, sources, _COSTS([UNREACHABLE] * SPOTS))
                cheapest = call_intrinsic(builder, "llvm.umin.v64i8", _COSTS, cheapest, arrived)
            values = cheapest
        costs.write(values)
        changes = builder.bitcast(builder.icmp_unsigned("!=", values, before), WORD)
        return builder.icmp_unsigned("!=", changes, WORD(0))

    return instruction(types.boolean)(emit)


relax_squares, relax_triangles = _relaxer(2), _relaxer(3)


@instruction()
def add_costs(builder: Any, total: Memory, a: Memory, b: Memory) -> None:
    total.write(_saturated(builder, "uadd", a.read(), b.read()))


@instruction()
def lower_costs(builder: Any, costs: Memory, others: Memory) -> None:
    costs.write(call_intrinsic(builder, "llvm.umin.v64i8", _COSTS, costs.read(), others.read()))


@instruction(types.int64)
def costing_at_most(builder: Any, costs: Memory, most: Any) -> Any:
    """The bitboard of those holes. `most` is below 256."""
    bound = repeated(builder, builder.trunc(most, BYTE), SPOTS)
    return builder.bitcast(builder.icmp_unsigned("<=", costs.read(), bound), WORD)


@instruction(types.int64)
def least_cost(builder: Any, costs: Memory) -> Any:
    least = call_intrinsic(builder, "llvm.vector.reduce.umin.v64i8", BYTE, costs.read())
    return builder.zext(least, WORD)


@instruction()
def waive(builder: Any, price: Memory, usual: Memory, shut: Memory, own: Any) -> None:
    owed = builder.and_(usual.read(), builder.not_(bytes_of_bits(builder, own, SPOTS)))
    price.write(builder.or_(owed, shut.read()))
