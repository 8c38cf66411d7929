"""Between compiled code and C: functions of one pointer, and memory that C describes.

Every pointer is an integer here, and nothing checks what it points to.
"""

from collections.abc import Callable
from itertools import count
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sackson_envs.base.types import Array
from sackson_envs.jit.compiler import compiled_for
from sackson_envs.jit.instructions import BYTE, WORD, Memory, instruction

_FUNCTION = ir.FunctionType(WORD, [WORD])


@intrinsic
def struct_at(_: Any, dtype: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.inttoptr(args[1], context.get_value_type(sig.return_type))

    return dtype.dtype(dtype, types.int64), emit


@intrinsic
def matrix_at(_: Any, dtype: Any, address: Any, rows: Any, columns: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return _array(context, builder, sig.return_type, args[1], *args[2:])

    return types.Array(dtype.dtype, 2, "C")(dtype, *[types.int64] * 3), emit


@intrinsic
def value_at(_: Any, kind: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        value = context.get_value_type(sig.return_type)
        return builder.load(builder.inttoptr(args[1], ir.PointerType(value)))

    return kind.instance_type(kind, types.int64), emit


@instruction(types.int64)
def word_at(builder: Any, address: Any, index: Any) -> Any:
    return builder.load(builder.gep(builder.inttoptr(address, WORD.as_pointer()), [index]))


@instruction(types.int64)
def call(builder: Any, function: Any, argument: Any) -> Any:
    return builder.call(builder.inttoptr(function, _FUNCTION.as_pointer()), [argument])


def c_function(body: Callable[[Any, int], int]) -> Any:
    """For a kernel `body(kind, pointer)`: gives the address of a C function of the pointer.

    It takes an example, whose type becomes `kind`. The C function returns 0 if the body raises.
    """

    @intrinsic
    def address(_: Any, example: Any) -> Any:
        kinds = types.TypeRef(example), types.int64
        compiled = compiled_for(body, kinds)

        def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            context.add_linking_libs([compiled.library])
            module = builder.module
            outer = ir.Function(module, _FUNCTION, module.get_unique_name(body.__name__))
            outer.linkage, inside = "internal", ir.IRBuilder(outer.append_basic_block())
            inner = context.declare_function(module, compiled.fndesc)
            values = [context.get_dummy_value(), *outer.args]
            _, result = context.call_conv.call_function(inside, inner, types.int64, kinds, values)
            inside.ret(result)
            return builder.ptrtoint(outer, WORD)

        return types.int64(example), emit

    return address


def _array(context: Any, builder: Any, kind: Any, address: Any, *sizes: Any) -> Any:
    """A flat array over so many bytes, or a matrix with so many rows and columns."""
    array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
    step = WORD(context.get_abi_sizeof(item))
    data = builder.inttoptr(address, item.as_pointer())
    shape = list(sizes) if kind.ndim == 2 else [builder.udiv(*sizes, step)]
    strides = [*(builder.mul(size, step) for size in sizes[1:]), step]
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=step, meminfo=None
    )
    return array._getvalue()


def linked(name: str, array: Array) -> Any:
    """Gives a flat array that lives as long as the process.

    Cached code can hold no address, so it finds the array by a name, when it is loaded.
    """
    binding.add_symbol(name, array.ctypes.data)

    @intrinsic
    def find(typing: Any) -> Any:
        def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            module = builder.module
            symbol = module.globals.get(name) or cgutils.add_global_variable(module, BYTE, name)
            address = builder.ptrtoint(symbol, WORD)
            return _array(context, builder, sig.return_type, address, WORD(array.nbytes))

        return typing.resolve_value_type(array).copy(readonly=False)(), emit

    return find


@intrinsic
def assembled(_: Any, kind: Any, spans: Any) -> Any:
    """Nested tuples of flat arrays, numbers and `None`, of the type `kind`.

    `spans` has an address and a number of bytes for each array and each number, in their order.
    """

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        words, places = Memory(context, builder, spans, args[1]), count()

        def build(part: Any) -> Any:
            if part == types.none:
                return context.get_dummy_value()
            if isinstance(part, types.BaseTuple):
                return context.make_tuple(builder, part, [build(each) for each in part])
            address, size = (builder.load(words.at(WORD(next(places)), WORD)) for _ in range(2))
            if isinstance(part, types.Array):
                return _array(context, builder, part, address, size)
            pointer = builder.inttoptr(address, context.get_data_type(part).as_pointer())
            return context.unpack_value(builder, part, pointer, align=1)

        return build(sig.return_type)

    return kind.instance_type(kind, spans), emit


def c_text(name: str, text: str) -> Any:
    """An instruction that gives the address of a constant text, as C reads it."""

    def emit(builder: Any) -> Any:
        letters = cgutils.make_bytearray(f"{text}\0".encode())
        return builder.ptrtoint(cgutils.global_constant(builder, name, letters), WORD)

    return instruction(types.int64)(emit)
