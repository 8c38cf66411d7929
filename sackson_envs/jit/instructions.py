"""Operations that Numba lacks, written as LLVM's instructions. They suit any CPU."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sackson_envs.base.types import Array

BYTE, WORD = ir.IntType(8), ir.IntType(64)
CACHE_LINE = 64

_INDEX = ir.IntType(32)
_IN_MEMORY = types.Record, types.Array


def aligned_zeros(count: int, dtype: np.dtype[Any]) -> Array:
    """For Python: an array that begins where a cache line does."""
    memory = np.zeros(count * dtype.itemsize + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][: count * dtype.itemsize].view(dtype)


class Memory:
    """A struct or an array, as an `instruction` is given it. `kind` is its type in Numba."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.kind, self.builder, self._context, self._start = kind, builder, context, value
        if isinstance(kind, types.Array):
            self.array = context.make_array(kind)(context, builder, value)
            self._start, self.item_type = self.array.data, context.get_data_type(kind.dtype)
            self.item_size = context.get_abi_sizeof(self.item_type)

    @property
    def size(self) -> int:
        """In bytes, for a struct or an array in one, whose size is known when compiling."""
        is_struct = isinstance(self.kind, types.Record)
        return self.kind.size if is_struct else self.kind.nitems * self.item_size

    def start(self, pointee: Any = BYTE) -> Any:
        return self.builder.bitcast(self._start, pointee.as_pointer())

    def at(self, index: Any, pointee: Any) -> Any:
        """The address of a value from a flat array's item on, checked if bounds checks are on."""
        context, builder = self._context, self.builder
        if context.enable_boundscheck:
            # A vector of odd length is stored without the padding that its size includes.
            element = getattr(pointee, "element", pointee)
            size = getattr(pointee, "count", 1) * context.get_abi_sizeof(element)
            for end in (index, builder.add(index, WORD(max(size // self.item_size, 1) - 1))):
                cgutils.get_item_pointer(
                    context, builder, self.kind, self.array, [end], False, True
                )
        return builder.bitcast(builder.gep(self._start, [index]), pointee.as_pointer())

    def read(self, pointee: Any = None, index: Any = None) -> Any:
        """The whole, by default as a vector of bytes, or from an array's item on."""
        pointee = pointee or ir.VectorType(BYTE, self.size)
        address = self.start(pointee) if index is None else self.at(index, pointee)
        return self.builder.load(address, align=1)

    def write(self, value: Any, index: Any = None) -> None:
        """The whole, or from an array's item on."""
        address = self.start(value.type) if index is None else self.at(index, value.type)
        self.builder.store(value, address, align=1)


def instruction(result: Any = types.none) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *arguments)` callable from compiled code.

    It gets integers as 64 bits, structs and arrays as `Memory`, and the rest as LLVM's values.
    `result` is the type that it returns, or a function from the arguments' types to that.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                Memory(context, builder, kind, value) if isinstance(kind, _IN_MEMORY) else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *arguments) or context.get_dummy_value()

        @functools.wraps(emit)
        def typer(_: Any, *given: Any) -> Any:
            kinds = [types.int64 if isinstance(kind, types.Integer) else kind for kind in given]
            return (result if isinstance(result, types.Type) else result(*kinds))(*kinds), generate

        return intrinsic(typer)

    return decorate


def like_first(first: Any, *_: Any) -> Any:
    """The `result` of an instruction that returns the type of its first argument."""
    return first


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


def call_intrinsic(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


@instruction(types.int64)
def address_of(builder: Any, memory: Memory) -> Any:
    return builder.ptrtoint(memory.start(), WORD)


@instruction(types.int64)
def on_stack(builder: Any, value: Any) -> Any:
    """The address of a copy of a value, which lives until the calling function returns."""
    return builder.ptrtoint(cgutils.alloca_once_value(builder, value), WORD)
