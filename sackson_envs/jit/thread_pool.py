"""A pool of threads that share a short compiled loop.

A batch step takes about as long as waking a thread and handing it the GIL. So the caller posts its
blocks of games in a queue, starts on them at once, and never waits for a worker to arrive. Workers
take blocks until none is left, and then linger for a moment in case another call follows, all
without Python. Numba's own parallel loops are not used, because they do not survive a fork.
"""

import functools
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from sackson_envs.base.limits import MAX_THREADS
from sackson_envs.base.types import Array, Struct
from sackson_envs.jit.atomics import add, reaches, read, replace, system_yield
from sackson_envs.jit.compiler import entry, kernel, specialised
from sackson_envs.jit.foreign import c_function, call, struct_at, value_at
from sackson_envs.jit.instructions import address_of, on_stack
from sackson_envs.jit.scratch import scratch, struct_dtype

_BLOCKS_PER_THREAD = 16
_GAMES_PER_THREAD = 64  # Waking a thread costs about as much as stepping this many games.

# The queue has the number of calls so far, the latest one's blocks, and a slot for each block.
# While a block is on offer, its slot holds the task's address. The thread that empties it runs it.
_CALLS, _BLOCKS, _YIELD, _SLOTS = 0, 1, 2, 8
QUEUE = np.zeros(_SLOTS + MAX_THREADS * _BLOCKS_PER_THREAD, np.int64)
QUEUE[_YIELD] = system_yield()


# A task is a compiled loop with its arguments, in a form that any thread can run, whatever their
# types. It lies on the stack of the function that made it, which must wait for all its blocks.
_DONE, _FAILED = range(2)
TASK = struct_dtype(
    counts=(np.int64, 2),  # Of blocks.
    start=np.int64,
    count=np.int64,
    blocks=np.int64,
    loop=np.int64,  # Addresses.
    arguments=np.int64,
)
# What a task's loop is given. It is a C function, which returns 0 if it failed.
_BLOCK = struct_dtype(arguments=np.int64, start=np.int64, stop=np.int64)


@kernel
def _run_block(task: Struct, block: int) -> None:
    given = scratch(_BLOCK)
    given.arguments = task.arguments
    given.start = task.start + task.count * block // task.blocks
    given.stop = task.start + task.count * (block + 1) // task.blocks
    if not call(task.loop, address_of(given)):
        add(task.counts, _FAILED, 1)


@kernel
def worth_waking(games: int, threads: int) -> int:
    """How many of the threads so many games are worth, the caller's included."""
    return min(threads, games // _GAMES_PER_THREAD)


@kernel
def offer(queue: Array, task: Struct, start: int, stop: int, threads: int) -> None:
    """Post a task's blocks. The first is not offered, and one whose slot is in use is run here."""
    task.start, task.count = start, stop - start
    threads = worth_waking(task.count, threads)
    task.blocks = threads * _BLOCKS_PER_THREAD if threads > 1 else 1
    task.counts[_DONE] = task.counts[_FAILED] = 0
    if task.blocks > 1:
        for block in range(1, task.blocks):
            if not replace(queue, _SLOTS + block, 0, address_of(task)):
                _run_block(task, block)
                add(task.counts, _DONE, 1)
        queue[_BLOCKS] = task.blocks
        add(queue, _CALLS, 1)


@kernel
def _block_at(turn: int, rank: int, blocks: int) -> int:
    """Order a thread's own blocks before the others', so that games stay in one CPU's cache."""
    own = rank * _BLOCKS_PER_THREAD
    block = own + turn if turn < _BLOCKS_PER_THREAD else own + _BLOCKS_PER_THREAD - 1 - turn
    return block + blocks * (block < 0)


@kernel
def _claim(queue: Array, block: int, address: int) -> bool:
    return read(queue, _SLOTS + block) == address and replace(queue, _SLOTS + block, address, 0)


@kernel
def finish(queue: Array, task: Struct) -> bool:
    """Run the blocks that no other thread takes, and wait for the rest. False if one failed."""
    others = task.blocks
    for turn in range(task.blocks):
        block = _block_at(turn, 0, task.blocks)
        if block == 0 or _claim(queue, block, address_of(task)):
            _run_block(task, block)
            others -= 1
    while not reaches(task.counts, _DONE, others):
        call(queue[_YIELD], 0)  # It lets another thread have this CPU, and ignores the argument.
    return task.counts[_FAILED] == 0


@kernel
def take_blocks(queue: Array, rank: int) -> None:
    """Help with one task. Its blocks are counted at the end, after which it may be gone."""
    blocks, address, done = read(queue, _BLOCKS), 0, 0
    for turn in range(blocks if rank * _BLOCKS_PER_THREAD < blocks else 0):
        block = _block_at(turn, rank, blocks)
        address = address if done else read(queue, _SLOTS + block)
        if address and _claim(queue, block, address):
            _run_block(struct_at(TASK, address), block)
            done += 1
    if done:
        add(struct_at(TASK, address).counts, _DONE, done)


@entry
def _work(queue: Array, rank: int) -> None:
    """Join in calls for as long as they follow quickly, and have work for this many threads."""
    while True:
        calls = read(queue, _CALLS)
        take_blocks(queue, rank)
        follows = reaches(queue, _CALLS, calls + 1)
        if not follows or rank * _BLOCKS_PER_THREAD >= read(queue, _BLOCKS):
            return


class _Worker:
    def __init__(self, rank: int) -> None:
        _work(QUEUE, MAX_THREADS)  # Compiling stays on this thread, where Ctrl-C reaches it.
        self._rank, self._asleep = rank, threading.Lock()
        threading.Thread(target=self._serve, name="sackson", daemon=True).start()

    def _serve(self) -> None:
        while self._asleep.acquire():
            _work(QUEUE, self._rank)

    def wake(self) -> None:
        if self._asleep.locked():
            with suppress(RuntimeError):  # Another caller was quicker.
                self._asleep.release()


_workers: dict[int, _Worker] = {}


def _forget_other_threads() -> None:
    _workers.clear()
    QUEUE[_SLOTS:] = 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


def _woken(games: int, threads: int) -> int:
    """Wake the workers that are worth it. Returns the most threads that can take part."""
    try:
        for rank in range(1, worth_waking(games, threads)):
            (_workers.get(rank) or _workers.setdefault(rank, _Worker(rank))).wake()
    except RuntimeError:  # No more threads can start, so fewer do the work.
        return rank
    return threads


class parallel_entry:
    """Compiles `loop(*arguments, start, stop)`, to be called as `(span, threads, *arguments)`."""

    def __init__(self, loop: Callable[..., None]) -> None:
        kernel(loop)

        @c_function
        def address_for(kind: Any, block: int) -> int:
            given = struct_at(_BLOCK, block)
            loop(*value_at(kind, given.arguments), given.start, given.stop)
            return 1

        def whole(queue: Array, first: Any, start: int, stop: int, threads: int, rest: Any) -> None:
            task = scratch(TASK)
            task.loop, task.arguments = address_for(first + rest), on_stack(first + rest)
            offer(queue, task, start, stop, threads)
            if not finish(queue, task):  # With bounds checks: no kernel raises more.
                raise IndexError("index is out of bounds")

        whole.__module__, whole.__qualname__ = loop.__module__, loop.__qualname__
        self.address_for, self.compiled = address_for, entry(whole)

    def __call__(self, span: range, threads: int, *arguments: Any) -> None:
        self.compiled(QUEUE, (), span.start, span.stop, _woken(len(span), threads), arguments)


class BoundLoop:
    """A parallel entry for up to so many games, with its first arguments given.

    Finding the arguments' types takes Numba longer than the steps of 16 games. Here only the first
    call does that, so the other arguments must keep their types.
    """

    def __init__(self, loop: parallel_entry, games: int, *first: Any) -> None:
        self._loop, self._games, self._first = loop, games, first
        self._compiled: Callable[..., None] | None = None

    def run(self, start: int, stop: int, threads: int, rest: tuple[Any, ...]) -> None:
        if self._compiled is None:
            given = QUEUE, self._first
            compiled = specialised(self._loop.compiled, *given, start, stop, threads, rest)
            self._compiled = functools.partial(compiled, *given)
            if worth_waking(self._games, MAX_THREADS) <= 1:
                vars(self)["run"] = self._compiled  # With nobody to wake, no Python is needed.
        self._compiled(start, stop, _woken(stop - start, threads), rest)
