"""A pool of threads that share a short compiled loop.

A batch step takes about as long as waking a thread and handing it the GIL. So the caller posts its
blocks of games in a queue, starts on them at once, and never waits for a worker to arrive. Workers
take blocks until none is left, and then linger for a moment in case another call follows, all
without Python. Numba's own parallel loops are not used, because they do not survive a fork.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from sackson_envs.base.limits import MAX_THREADS
from sackson_envs.base.types import Array, Struct
from sackson_envs.jit.atomics import add, give_way, reaches, read, replace, system_yield
from sackson_envs.jit.compiler import entry, kernel
from sackson_envs.jit.instructions import address_of
from sackson_envs.jit.scratch import scratch
from sackson_envs.jit.tasks import DONE, FAILED, TASK, packer, run_block, task_at

_BLOCKS_PER_THREAD = 16
_GAMES_PER_THREAD = 64  # Waking a thread costs about as much as stepping this many games.

# The queue has the number of calls so far, the latest one's blocks, and a slot for each block.
# While a block is on offer, its slot holds the task's address. The thread that empties it runs it.
_CALLS, _BLOCKS, _YIELD, _SLOTS = 0, 1, 2, 8
_QUEUE = np.zeros(_SLOTS + MAX_THREADS * _BLOCKS_PER_THREAD, np.int64)
_QUEUE[_YIELD] = system_yield()


@kernel
def _lead(queue: Array, task: Struct) -> None:
    """Return when all blocks are done. The first is not offered, nor one whose slot is in use."""
    address = address_of(task)
    if task.blocks > 1:
        for block in range(1, task.blocks):
            if not replace(queue, _SLOTS + block, 0, address):
                run_block(task, block)
        queue[_BLOCKS] = task.blocks
        add(queue, _CALLS, 1)
    for block in range(task.blocks):
        if block == 0 or replace(queue, _SLOTS + block, address, 0):
            run_block(task, block)
    while not reaches(task.counts, DONE, task.blocks):
        give_way(queue[_YIELD])


@entry
def _work(queue: Array, rank: int) -> None:
    """Join in calls for as long as they follow quickly, and have work for this many threads."""
    while True:
        call, blocks = read(queue, _CALLS), read(queue, _BLOCKS)
        # A thread starts in the same place every time, so its games stay in its CPU's cache.
        first = rank * _BLOCKS_PER_THREAD
        for turn in range(blocks if first < blocks else 0):
            block = (first + turn) % blocks
            address = read(queue, _SLOTS + block)
            if address and replace(queue, _SLOTS + block, address, 0):
                run_block(task_at(address), block)
        if not reaches(queue, _CALLS, call + 1) or first >= read(queue, _BLOCKS):
            return


class _Worker:
    def __init__(self, rank: int) -> None:
        _work(_QUEUE, MAX_THREADS)  # Compiling stays on this thread, where Ctrl-C reaches it.
        self._rank, self._asleep = rank, threading.Lock()
        threading.Thread(target=self._serve, name="sackson", daemon=True).start()

    def _serve(self) -> None:
        while self._asleep.acquire():
            _work(_QUEUE, self._rank)

    def wake(self) -> None:
        if self._asleep.locked():
            with suppress(RuntimeError):  # Another caller was quicker.
                self._asleep.release()


_workers: dict[int, _Worker] = {}


def _forget_other_threads() -> None:
    _workers.clear()
    _QUEUE[_SLOTS:] = 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


def parallel_entry(loop: Callable[..., None]) -> Callable[..., None]:
    """Compile `loop(*arguments, start, stop)`. Python calls it as `(span, threads, *arguments)`."""
    pack = packer(kernel(loop))

    def whole(queue: Array, start: int, stop: int, threads: int, arguments: Any) -> None:
        task = scratch(TASK)
        task.loop, task.arguments = pack(arguments)
        task.start, task.count = start, stop - start
        task.blocks = threads * _BLOCKS_PER_THREAD if threads > 1 else 1
        task.counts[DONE] = task.counts[FAILED] = 0
        _lead(queue, task)
        if task.counts[FAILED]:
            raise IndexError("index is out of bounds")  # With bounds checks: no kernel raises more.

    whole.__module__, whole.__qualname__ = loop.__module__, loop.__qualname__
    compiled = entry(whole)

    def run(span: range, threads: int, *arguments: Any) -> None:
        threads = max(1, min(threads, len(span) // _GAMES_PER_THREAD))
        try:
            for rank in range(1, threads):
                (_workers.get(rank) or _workers.setdefault(rank, _Worker(rank))).wake()
        except RuntimeError:  # No more threads can start, so fewer do the work.
            threads = rank
        compiled(_QUEUE, span.start, span.stop, threads, arguments)

    return run
