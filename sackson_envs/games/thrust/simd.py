"""The vector instructions of THRUST's planes and of its expert's evaluation."""

from typing import Any

from llvmlite import ir
from numba import types

from sackson_envs.jit.byte_vectors import bytes_of_bits
from sackson_envs.jit.instructions import BYTE, WORD, Memory, call_intrinsic, instruction


@instruction()
def number_cells(builder: Any, struct: Memory, digits: Any) -> None:
    """Set a byte for each cell, with a binary digit from each of a tuple of bitboards."""
    numbers = ir.VectorType(BYTE, struct.size)(None)
    for digit in range(len(digits.type)):
        cells = bytes_of_bits(builder, builder.extract_value(digits, digit), struct.size)
        numbers = builder.or_(numbers, builder.and_(cells, cells.type([1 << digit] * struct.size)))
    struct.write(numbers)


@instruction()
def add_row(builder: Any, sums: Memory, rows: Memory, row: Any) -> None:
    """Add one row of a flat table of 16-bit numbers to a struct that holds as many."""
    vector = ir.VectorType(rows.item_type, sums.size // 2)
    added = rows.read(vector, builder.mul(row, WORD(vector.count)))
    sums.write(builder.add(sums.read(vector), added))


@instruction(types.int64)
def rectified_dot(builder: Any, sums: Memory, rows: Memory, row: Any) -> Any:
    """The dot product of the positive `sums` with one row of the table."""
    vector = ir.VectorType(rows.item_type, sums.size // 2)
    wide, values = ir.VectorType(ir.IntType(32), vector.count), sums.read(vector)
    values = builder.select(builder.icmp_signed(">", values, vector(None)), values, vector(None))
    factors = rows.read(vector, builder.mul(row, WORD(vector.count)))
    products = builder.mul(builder.sext(values, wide), builder.sext(factors, wide))
    name = f"llvm.vector.reduce.add.v{vector.count}i32"
    return builder.sext(call_intrinsic(builder, name, wide.element, products), WORD)
