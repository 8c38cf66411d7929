"""Spreads a short compiled loop over threads.

A batch step takes about as long as waking a thread and handing it the GIL. So the caller posts its
blocks of games on a desk, starts on them at once, and never waits for a helper to arrive. Helpers
take blocks until none is left, and then linger for a moment in case another call follows, all
without Python. Numba's own parallel loops are not used, because they do not survive a fork.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from sackson_envs.core.atomics import add, give_way, reaches, read, replace, system_yield
from sackson_envs.core.compiler import Array, Struct, entry, kernel
from sackson_envs.core.jobs import DONE, FAILED, JOB, address_of, job_at, packer, run_block
from sackson_envs.core.limits import MAX_THREADS
from sackson_envs.core.scratch import scratch

_BLOCKS_PER_THREAD = 16

# The desk has the number of calls so far, the latest one's blocks, and a slot for each block. While
# a block is on offer, its slot holds the job's address, and the thread that empties it runs it.
_CALLS, _BLOCKS, _YIELD, _SLOTS = 0, 1, 2, 8
_DESK = np.zeros(_SLOTS + MAX_THREADS * _BLOCKS_PER_THREAD, np.int64)
_DESK[_YIELD] = system_yield()


@kernel
def _lead(desk: Array, job: Struct) -> None:
    """Return when all blocks are done. The first is not offered, nor one whose slot is in use."""
    address = address_of(job)
    if job.blocks > 1:
        for block in range(1, job.blocks):
            if not replace(desk, _SLOTS + block, 0, address):
                run_block(job, block)
        desk[_BLOCKS] = job.blocks
        add(desk, _CALLS, 1)
    for block in range(job.blocks):
        if block == 0 or replace(desk, _SLOTS + block, address, 0):
            run_block(job, block)
    while not reaches(job.tally, DONE, job.blocks):
        give_way(desk[_YIELD])


@entry
def _help(desk: Array, rank: int) -> None:
    """Join in calls for as long as they follow quickly, and have work for this many threads."""
    while True:
        call, blocks = read(desk, _CALLS), read(desk, _BLOCKS)
        # A thread starts in the same place every time, so its games stay in its CPU's cache.
        first = rank * _BLOCKS_PER_THREAD
        for turn in range(blocks if first < blocks else 0):
            block = (first + turn) % blocks
            address = read(desk, _SLOTS + block)
            if address and replace(desk, _SLOTS + block, address, 0):
                run_block(job_at(address), block)
        if not reaches(desk, _CALLS, call + 1) or first >= read(desk, _BLOCKS):
            return


class _Helper:
    def __init__(self, rank: int) -> None:
        _help(_DESK, MAX_THREADS)  # Compiling stays on this thread, where Ctrl-C reaches it.
        self._rank, self._asleep = rank, threading.Lock()
        threading.Thread(target=self._serve, name="sackson", daemon=True).start()

    def _serve(self) -> None:
        while self._asleep.acquire():
            _help(_DESK, self._rank)

    def wake(self) -> None:
        if self._asleep.locked():
            with suppress(RuntimeError):  # Another caller was quicker.
                self._asleep.release()


_helpers: dict[int, _Helper] = {}


def _forget_other_threads() -> None:
    _helpers.clear()
    _DESK[_SLOTS:] = 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


def crew_entry(loop: Callable[..., None]) -> Callable[..., None]:
    """Compile `loop(*arguments, start, stop)`. Python calls it as `(count, threads, *arguments)`"""
    pack = packer(kernel(loop))

    def whole(desk: Array, count: int, threads: int, arguments: Any) -> None:
        job = scratch(JOB)
        job.loop, job.arguments = pack(arguments)
        job.count, job.blocks = count, threads * _BLOCKS_PER_THREAD if threads > 1 else 1
        job.tally[DONE] = job.tally[FAILED] = 0
        _lead(desk, job)
        if job.tally[FAILED]:
            raise IndexError("index is out of bounds")  # With bounds checks: no kernel raises more.

    whole.__module__, whole.__qualname__ = loop.__module__, loop.__qualname__
    compiled = entry(whole)

    def run(count: int, threads: int, *arguments: Any) -> None:
        for rank in range(1, threads):
            (_helpers.get(rank) or _helpers.setdefault(rank, _Helper(rank))).wake()
        compiled(_DESK, count, threads, arguments)

    return run
