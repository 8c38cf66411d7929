"""The decorators that compile a function, and the casts of its integers.

Compiled code has no allocator and counts no references: whatever it writes to, its caller made.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba import config, njit, typeof, types
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, overload

from sackson_envs.base.types import F
from sackson_envs.jit import fingerprint, probe
from sackson_envs.jit.instructions import WORD
from sackson_envs.jit.notice import NOTICE

# Structs hold small integers. Widening them on reading keeps to one compiled version of a function.
integer: Callable[[Any], int] = np.int64  # type: ignore[assignment]

_unregistered: list[tuple[Any, Callable[..., Any], bool]] = []  # They wait for the probe.


@intrinsic
def unsigned(_: Any, number: Any) -> Any:
    """A number that is never negative. Indexing with it needs no test for counting from the end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if values[0].type.width < WORD.width:
            return builder.zext(values[0], WORD)
        builder.assume(builder.icmp_signed(">=", values[0], WORD(0)))
        return values[0]

    return types.int64(number), emit


def kernel(function: F) -> F:
    """Compile a function into the compiled code that calls it. Python does not call it."""
    _unregistered.append((function, lambda *_: function, False))
    return function


def chosen_kernel(choose: Callable[..., Any], hook: bool = False) -> Any:
    """A kernel that is whichever function `choose` picks by the types of a call's arguments."""

    def chosen(*args: Any) -> Any:
        raise TypeError("This can only be called from compiled code.")

    _unregistered.append((chosen, choose, hook))
    return chosen


def entry(function: F, nogil: bool = True) -> F:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    fingerprint.cover(function)
    dispatcher = _dispatcher(function, "entry", nogil=nogil)
    probe.attach_cache(dispatcher)
    return dispatcher


def quick_entry(function: F) -> F:
    """An `entry` so short that it keeps the GIL, which also makes it atomic between threads."""
    return entry(function, nogil=False)


def specialised(function: Any, *examples: Any) -> Callable[..., Any]:
    """An entry for arguments of exactly these examples' types, which it does not check again.

    Numba's check takes half a microsecond, which is more than an action does.
    """
    return function.compile(tuple(map(typeof, examples)))


def with_bounds_checks(function: Any, *examples: Any) -> Callable[..., Any]:
    """Specialise an entry with bounds checks, also in its kernels. Other entries get none by it."""
    with global_compiler_lock, _configured("BOUNDSCHECK", 1):
        return specialised(function, *examples)


def compiled_for(function: Any, arguments: tuple[Any, ...], hook: bool = False) -> Any:
    """Numba's result of compiling a function as a kernel, for arguments of these types."""
    dispatcher = _inner(function, hook, config.BOUNDSCHECK)
    dispatcher.compile(arguments)
    return dispatcher.overloads[arguments]


@contextmanager
def _configured(setting: str, value: object) -> Iterator[None]:
    before = getattr(config, setting)
    setattr(config, setting, value)
    try:
        yield
    finally:
        setattr(config, setting, before)


# `NUMBA_DISABLE_JIT` is for users' own code. Ours is made of instructions that Python lacks.
_jit_enabled = functools.partial(_configured, "DISABLE_JIT", False)


@_jit_enabled()
def _dispatcher(function: Callable[..., Any], role: str, **options: Any) -> Any:
    pipeline = functools.partial(_pipeline, role)
    return njit(pipeline_class=pipeline, **options, **probe.OPTIONS)(function)


@functools.cache
def _inner(function: Callable[..., Any], hook: bool, bounds_checks: object) -> Any:
    """The dispatcher of a kernel. There is one for each setting of the bounds checks."""
    role = "hook" if hook else "kernel"
    return _dispatcher(function, role, no_cpython_wrapper=True, forceinline=not hook)


def _pipeline(role: str, *state: Any) -> Any:
    """Numba calls this when it is about to compile, so a warm start never runs the probe."""
    with _jit_enabled():
        tuned, _ = probe.findings()
    while _unregistered:
        _register(tuned, *_unregistered.pop())
    compiler = (tuned.COMPILERS[role] if tuned else Compiler)(*state)
    if config.DISABLE_JIT:
        compiler.compile_extra = _jit_enabled()(compiler.compile_extra)
    compiler.compile_extra = NOTICE.compiling()(compiler.compile_extra)
    return compiler


def _register(tuned: Any, name: Any, choose: Callable[..., Any], hook: bool) -> None:
    """Let a call of `name` in compiled code reach the function that `choose` picks."""
    if tuned:
        tuned.call_directly(name, lambda *args: _inner(choose(*args), hook, config.BOUNDSCHECK))
    else:
        options = {"forceinline": not hook, **probe.OPTIONS}
        overload(name, jit_options=options, strict=False)(lambda *args: choose(*args))
