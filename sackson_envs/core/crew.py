"""Spreads a short compiled loop over threads.

A batch step takes about as long as waking a thread and handing it the GIL. So the caller starts at
once and never waits for a helper to arrive: each thread claims blocks of games until none is left.
A helper then lingers in compiled code for a moment, in case another step follows. Numba's own
parallel loops are not used, because they do not survive a fork.
"""

import os
import platform
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sackson_envs.core.compiler import Array, entry, kernel

_BLOCKS_PER_THREAD = 16
_X86 = platform.machine().lower() in ("x86_64", "amd64")
_PATIENCE = 2**19  # Ticks of `_wait`: about a fifth of a millisecond.

# A call's progress: its number once it has begun, the games done, and a claim for each block.
_CALL, _DONE, _CLAIMS = range(3)
_LATEST_CALL = np.zeros(1, np.int64)


def _address(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    array = context.make_array(sig.args[0])(context, builder, args[0])
    check = context.enable_boundscheck
    return cgutils.get_item_pointer(context, builder, sig.args[0], array, [args[1]], False, check)


@intrinsic
def _add(_: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Atomic. Returns the value before."""

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", _address(context, builder, sig, args), args[2], "seq_cst")

    return types.int64(counters, types.int64, types.int64), emit


@intrinsic
def _read(_: Any, counters: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, sig, args), "acquire", 8)

    return types.int64(counters, types.int64), emit


@intrinsic
def _wait(_: Any, ticks: Any) -> Any:
    """Rest for an instant, and return the time after `ticks`. Only x86 lets us read its clock.

    Counting its pauses would not do: one takes from 3 to 140 cycles, depending on the model.
    """

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        def call(name: str, result: Any) -> Any:
            signature = ir.FunctionType(result, [])
            return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [])

        if not _X86:
            return builder.add(args[0], args[0].type(1))
        call("llvm.x86.sse2.pause", ir.VoidType())
        return call("llvm.readcyclecounter", args[0].type)

    return types.int64(types.int64), emit


@kernel
def _await(counters: Array, index: int, value: int) -> None:
    """Wait for a counter to reach a value, but only for a moment."""
    began = now = _wait(0)
    while _read(counters, index) < value and 0 <= now - began < _PATIENCE:
        now = _wait(now)


class _Helper:
    """A thread that joins in the latest call it was told of."""

    def __init__(self, rank: int) -> None:
        self._rank = rank
        self._job: list[Callable[[int], None]] = []
        self._wake = threading.Lock()
        threading.Thread(target=self._serve, name="sackson", daemon=True).start()

    def _serve(self) -> None:
        while self._wake.acquire():
            if self._job:
                self._job.pop()(self._rank)

    def tell(self, job: Callable[[int], None]) -> None:
        self._job[:] = [job]
        with suppress(RuntimeError):  # It has yet to wake for an earlier call.
            self._wake.release()


_helpers: dict[int, _Helper] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.clear)


def crew_entry(loop: Callable[..., None]) -> Callable[..., None]:
    """Compile `loop(*arguments, start, stop)`. Python calls it as `(count, threads, *arguments)`"""
    body = kernel(loop)

    def take_part(latest: Array, progress: Array, rank: int, count: int, arguments: Any) -> None:
        blocks = len(progress) - _CLAIMS
        if rank == 0:
            _add(progress, _CALL, _add(latest, 0, 1) + 1)
        for turn in range(blocks):
            # A thread starts in the same place every time, so its games stay in its CPU's cache.
            block = (rank * _BLOCKS_PER_THREAD + turn) % blocks
            if _add(progress, _CLAIMS + block, 1) == 0:
                start, stop = count * block // blocks, count * (block + 1) // blocks
                body(*arguments, start, stop)
                _add(progress, _DONE, stop - start)
        if rank == 0:
            _await(progress, _DONE, count)
        else:
            _await(latest, 0, _read(progress, _CALL) + 1)

    take_part.__module__, take_part.__qualname__ = loop.__module__, loop.__qualname__
    compiled = entry(take_part)

    def run(count: int, threads: int, *arguments: Any) -> None:
        blocks = 1 if threads == 1 else threads * _BLOCKS_PER_THREAD
        progress = np.zeros(_CLAIMS + blocks, np.int64)
        errors: list[Exception] = []

        def help_out(rank: int) -> None:
            try:
                # Not before the caller has begun: it may yet be compiling, or be interrupted.
                if progress[_CALL]:
                    compiled(_LATEST_CALL, progress, rank, count, arguments)
            except Exception as error:
                errors.append(error)

        for rank in range(1, threads):
            (_helpers.get(rank) or _helpers.setdefault(rank, _Helper(rank))).tell(help_out)
        try:
            compiled(_LATEST_CALL, progress, 0, count, arguments)
        except Exception as error:
            errors.append(error)
        finally:
            # Also on Ctrl-C: no helper may go on writing after the call has ended.
            while progress[_DONE] < count and progress[_CALL] and not errors:
                time.sleep(1e-5)
        if errors:
            raise errors[0]

    return run
