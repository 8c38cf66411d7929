"""Counters that threads share in compiled code: items of an `int64` array."""

import ctypes
import platform
import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sackson_envs.core.compiler import Array, kernel
from sackson_envs.core.vectors import WORD

_X86 = platform.machine().lower() in ("x86_64", "amd64")
_PATIENCE = 2**18  # Ticks of `_rest`: about a tenth of a millisecond.


def _item(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    array = context.make_array(sig.args[0])(context, builder, args[0])
    check = context.enable_boundscheck
    return cgutils.get_item_pointer(context, builder, sig.args[0], array, [args[1]], False, check)


@intrinsic
def read(_: Any, counters: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.load_atomic(_item(context, builder, sig, args), "acquire", 8)

    return types.int64(counters, types.int64), emit


@intrinsic
def add(_: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Returns the value before."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", _item(context, builder, sig, args), args[2], "seq_cst")

    return types.int64(counters, types.int64, types.int64), emit


@intrinsic
def replace(_: Any, counters: Any, index: Any, old: Any, new: Any) -> Any:
    """Set a counter only if it has the `old` value, and tell whether it had."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        outcome = builder.cmpxchg(_item(context, builder, sig, args), *args[2:], "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(counters, types.int64, types.int64, types.int64), emit


@intrinsic
def _rest(_: Any, ticks: Any) -> Any:
    """Rest for an instant, and return the time after `ticks`. Only x86 lets us read its clock.

    Counting its pauses would not do: one takes from 3 to 140 cycles, depending on the model.
    """

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        def call(name: str, result: Any) -> Any:
            signature = ir.FunctionType(result, [])
            return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [])

        if not _X86:
            return builder.add(args[0], WORD(1))
        call("llvm.x86.sse2.pause", ir.VoidType())
        return call("llvm.readcyclecounter", WORD)

    return types.int64(types.int64), emit


@kernel
def reaches(counters: Array, index: int, value: int) -> bool:
    """Whether a counter reaches a value within a moment."""
    began = now = _rest(0)
    while 0 <= now - began < _PATIENCE:
        if read(counters, index) >= value:
            return True
        now = _rest(now)
    return False


def system_yield() -> int:
    """The address of the system's function that lets another thread have this CPU."""
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


@intrinsic
def give_way(_: Any, address: Any) -> Any:
    """Call the function that `system_yield` found."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(builder.inttoptr(args[0], ir.PointerType(kind)), [])
        return context.get_dummy_value()

    return types.none(types.int64), emit
