"""The vector instruction with which THRUST finds all pieces' owners and colours at once."""

from typing import Any

from llvmlite import ir

from sackson_envs.jit.byte_vectors import bytes_of_bits
from sackson_envs.jit.instructions import BYTE, Memory, instruction


@instruction()
def number_cells(builder: Any, record: Memory, digits: Any) -> None:
    """Set a byte for each cell, with a binary digit from each of a tuple of bitboards."""
    numbers = ir.VectorType(BYTE, record.size)(None)
    for digit in range(len(digits.type)):
        cells = bytes_of_bits(builder, builder.extract_value(digits, digit), record.size)
        numbers = builder.or_(numbers, builder.and_(cells, cells.type([1 << digit] * record.size)))
    record.write(numbers)
