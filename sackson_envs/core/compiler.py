"""The decorators that compile a function, and the names of the types it works on.

Compiled code has no allocator and counts no references: whatever it writes to, its caller made.
"""

import functools
import itertools
import os
import secrets
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numba import njit, types
from numba.core.bytecode import FunctionIdentity
from numba.core.typing.templates import AbstractTemplate, infer_global
from numpy.typing import NDArray

from sackson_envs.core.cache import SourceKeyedCache
from sackson_envs.core.pipeline import EntryCompiler, HookCompiler, InnerCompiler

Array: TypeAlias = NDArray[Any]
# NumPy records, which compiled code passes by reference and reads by attribute.
Board: TypeAlias = Any  # A game's options and lookup tables. It never changes.
Position: TypeAlias = Any  # Everything that play changes.
Struct: TypeAlias = Any  # Any other record.

# Records hold small integers. Widening them on reading keeps to one compiled version of a function.
integer: Callable[[Any], int] = np.int64  # type: ignore[assignment]

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function into the compiled code that calls it. Python does not call it."""
    _stand_for(function, lambda *_: function, hook=False)
    return function


def chosen_kernel(choose: Callable[..., Any], hook: bool = False) -> Any:
    """A kernel that is whichever function `choose` picks by the types of a call's arguments."""

    def chosen(*args: Any) -> Any:
        raise TypeError("This can only be called from compiled code.")

    _stand_for(chosen, choose, hook)
    return chosen


def _stand_for(name: Any, choose: Callable[..., Any], hook: bool) -> None:
    """Let a call of `name` in compiled code reach the function that `choose` picks by its types.

    Numba's `overload` would compile that function again for each kind of caller.
    """

    class Call(AbstractTemplate):
        key = name

        def generic(self, args: Any, keywords: Any) -> Any:
            dispatcher = types.Dispatcher(_inner(choose(*args), hook))
            return dispatcher.get_call_type(self.context, args, keywords)

        def get_impl_key(self, signature: Any) -> Any:
            return _inner(choose(*signature.args), hook).get_overload(signature.args)

    infer_global(name, types.Function(Call))


@functools.cache
def _inner(function: Callable[..., Any], hook: bool) -> Any:
    pipeline = HookCompiler if hook else InnerCompiler
    options = {"no_cpython_wrapper": True, "forceinline": not hook, "pipeline_class": pipeline}
    return njit(**options, **_OPTIONS)(function)


def compiled_for(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Numba's result of compiling a function as a kernel, for arguments of these types."""
    dispatcher = _inner(function, False)
    dispatcher.compile(arguments)
    return dispatcher.overloads[arguments]


def entry(function: F) -> F:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    return _cached(function, nogil=True)


def quick_entry(function: F) -> F:
    """An `entry` so short that it keeps the GIL, which also makes it atomic between threads."""
    return _cached(function, nogil=False)


def _cached(function: F, nogil: bool) -> F:
    dispatcher = njit(nogil=nogil, pipeline_class=EntryCompiler, **_OPTIONS)(function)
    dispatcher._cache = SourceKeyedCache(function)
    return dispatcher


def _make_symbols_unique() -> None:
    """Start Numba's function counter at a random number.

    Numba names machine code by counters that start alike in every process. Two processes could
    cache one loop for two games under one name, and a third that loads both would mix them up.
    """
    FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


_make_symbols_unique()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_make_symbols_unique)
