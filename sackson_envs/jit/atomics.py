"""Counters that threads share in compiled code: items of an `int64` array."""

import ctypes
import platform
import sys
from typing import Any

from llvmlite import ir
from numba import types

from sackson_envs.base.types import Array
from sackson_envs.jit.compiler import kernel
from sackson_envs.jit.instructions import WORD, Memory, call_intrinsic, instruction

_X86 = platform.machine().lower() in ("x86_64", "amd64")
_PATIENCE = 2**18  # Ticks of `_rest`: about a tenth of a millisecond.


@instruction(types.int64)
def read(builder: Any, counters: Memory, index: Any) -> Any:
    return builder.load_atomic(counters.at(index, WORD), "acquire", 8)


@instruction(types.int64)
def add(builder: Any, counters: Memory, index: Any, amount: Any) -> Any:
    """Returns the value before."""
    return builder.atomic_rmw("add", counters.at(index, WORD), amount, "seq_cst")


@instruction(types.boolean)
def replace(builder: Any, counters: Memory, index: Any, old: Any, new: Any) -> Any:
    """Set a counter only if it has the `old` value, and tell whether it had."""
    return builder.extract_value(builder.cmpxchg(counters.at(index, WORD), old, new, "seq_cst"), 1)


@instruction(types.int64)
def _rest(builder: Any, ticks: Any) -> Any:
    """Rest for an instant, and return the time after `ticks`. Only x86 lets us read its clock.

    Counting its pauses would not do: one takes from 3 to 140 cycles, depending on the model.
    """
    if not _X86:
        return builder.add(ticks, WORD(1))
    call_intrinsic(builder, "llvm.x86.sse2.pause", ir.VoidType())
    return call_intrinsic(builder, "llvm.readcyclecounter", WORD)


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
