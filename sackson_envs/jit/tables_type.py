"""The type that `Game.tables` has in users' compiled code.

There it is one pointer, so passing it costs nothing, also in a recursion or a `prange`. Its type
names the code that the rules are compiled from, so Numba's cache cannot serve a user's function
that was compiled with other rules.
"""

from typing import Any

from llvmlite import ir
from numba import TypingError, types
from numba.core.imputils import lower_constant
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from sackson_envs.jit.fingerprint import digest
from sackson_envs.jit.instructions import BYTE

_FROZEN: list[Any] = []  # Those whose address stands in machine code.


class TablesType(types.Type):
    def __init__(self, board: Any, position: Any, code: str) -> None:
        self.board, self.position = board, position
        super().__init__(f"Tables({digest([str((board, position, code)).encode()])})")


register_model(TablesType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, BYTE.as_pointer())
)


@unbox(TablesType)
def _unbox(kind: Any, tables: Any, call: Any) -> Any:
    address = call.pyapi.object_getattr_string(tables, "address")
    pointer = call.pyapi.long_as_voidptr(address)
    call.pyapi.decref(address)
    return NativeValue(pointer)


@lower_constant(TablesType)
def _freeze(context: Any, builder: Any, kind: Any, tables: Any) -> Any:
    """For tables in a global variable. Numba caches no function that holds an address."""
    _FROZEN.append(tables)
    return context.add_dynamic_addr(builder, tables.address, repr(tables))


def _board_type(tables: Any, *_: Any) -> Any:
    if not isinstance(tables, TablesType):
        raise TypingError(f"The first argument must be game.tables, not {str(tables)[:60]}.")
    return tables.board


def _as_record(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[-1], context.get_value_type(signature.return_type))


@intrinsic
def board_of(_: Any, tables: Any) -> Any:
    return _board_type(tables)(tables), _as_record


@intrinsic
def has_layout(_: Any, tables: Any, position: Any) -> Any:
    """Whether a struct is laid out as the positions of the tables' game."""
    same = _board_type(tables) and getattr(position, "fields", None) == tables.position.fields
    return types.boolean(tables, position), lambda *_: ir.IntType(1)(same)


@intrinsic
def as_position(_: Any, tables: Any, position: Any) -> Any:
    """So that a call with another game's position compiles, and can raise an error of ours."""
    if _board_type(tables) and not isinstance(position, types.Record):
        raise TypingError(f"A position is one item of Positions.array, not {str(position)[:60]}.")
    return tables.position(tables, position), _as_record


@intrinsic
def plain_bytes(_: Any, out: Any) -> Any:
    """The array itself, if planes can be painted straight into it."""
    if out != types.Array(types.uint8, 1, "C"):
        raise TypingError(f"out must be a flat, contiguous, writable uint8 array, not {out}.")
    return out(out), lambda context, builder, signature, values: values[0]


@intrinsic
def whole(_: Any, number: Any) -> Any:
    """An integer of any width as 64 bits. Numba would also let a float pass for one."""
    if not isinstance(number, types.Integer):
        raise TypingError(f"An action, a player, a throw or an index is an integer, not {number}.")
    return types.int64(types.int64), lambda context, builder, signature, values: values[0]
