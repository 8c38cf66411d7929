"""The decorators that compile a function, and the names of the types it works on.

Compiled code has no allocator and counts no references: whatever it writes to, its caller made.
"""

import itertools
import os
import secrets
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numba import njit
from numba.core.bytecode import FunctionIdentity
from numba.extending import register_jitable
from numpy.typing import NDArray

from sackson_envs.core.cache import SourceKeyedCache
from sackson_envs.core.pipeline import InnerCompiler

Array: TypeAlias = NDArray[Any]
# NumPy records, which compiled code passes by reference and reads by attribute.
Board: TypeAlias = Any  # A game's options and lookup tables. It never changes.
Position: TypeAlias = Any  # Everything that play changes.
Struct: TypeAlias = Any  # Any other record.

# Records hold small integers. Widening them on reading keeps to one compiled version of a function.
integer: Callable[[Any], int] = np.int64  # type: ignore[assignment]

F = TypeVar("F", bound=Callable[..., Any])

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INNER_OPTIONS = OPTIONS | {"forceinline": True, "pipeline_class": InnerCompiler}


def kernel(function: F) -> F:
    """Compile a function into the compiled code that calls it. Python does not call it."""
    return register_jitable(**INNER_OPTIONS)(function)


def entry(function: F) -> F:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    return _cached(function, nogil=True)


def quick_entry(function: F) -> F:
    """An `entry` so short that it keeps the GIL, which also makes it atomic between threads."""
    return _cached(function, nogil=False)


def _cached(function: F, nogil: bool) -> F:
    dispatcher = njit(nogil=nogil, **OPTIONS)(function)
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
