"""LLVM's vectors, for the modules that write instructions by hand. They suit any CPU."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

BYTE, WORD = ir.IntType(8), ir.IntType(64)
CACHE_LINE = 64

_INDEX = ir.IntType(32)


def vector_at(builder: Any, address: Any, vector: Any) -> Any:
    return builder.bitcast(address, vector.as_pointer())


def span(context: Any, builder: Any, kind: Any, array: Any, start: Any, vector: Any) -> Any:
    """A pointer to a vector's worth of items of a flat array."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, WORD(vector.count - 1))):
            cgutils.get_item_pointer(context, builder, kind, array, [index], False, True)
    return vector_at(builder, builder.gep(array.data, [start]), vector)


def hidden(builder: Any, address: Any) -> Any:
    """The same address, through an empty instruction that the optimiser cannot see into."""
    return builder.asm(ir.FunctionType(address.type, [address.type]), "", "=r,0", [address], False)


def picked(builder: Any, vector: Any, places: Iterable[int], more: Any = None) -> Any:
    """The vector of the items in these places. They go on into `more`."""
    indices = [_INDEX(place) for place in places]
    order = ir.Constant(ir.VectorType(_INDEX, len(indices)), indices)
    return builder.shuffle_vector(vector, more or ir.Constant(vector.type, None), order)


def repeated(builder: Any, value: Any, count: int) -> Any:
    return picked(builder, builder.bitcast(value, ir.VectorType(value.type, 1)), [0] * count)
