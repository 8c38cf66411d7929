"""Spreads long work over Python's threads, where Ctrl-C can stop it."""

import math
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TypeVar

import numpy as np

from sackson_envs.base.types import Array

_POLL_SECONDS = 0.1  # Windows delivers Ctrl-C only between waits.
_BLOCKS_PER_THREAD = 32  # So that no thread idles long while another finishes its last block.
_WORTH_SHARING, _WORTH_STOPPING = 0.001, 0.03  # Seconds.
NO_HALT, HALTED = np.zeros(1, np.bool_), np.ones(1, np.bool_)
T = TypeVar("T")


def run_interruptibly(
    task: Callable[[range, Array], object], count: int, threads: int, seconds: float = math.inf
) -> None:
    """Call `task(block, halt)` for blocks that cover `range(count)`, on up to `threads` threads.

    Ctrl-C sets `halt[0]`, which the task should watch. The threads end with the call, so there is
    nothing for a fork to break. Work that is expected to take few `seconds` stays on this thread.
    """
    if seconds < (_WORTH_SHARING if min(count, threads) > 1 else _WORTH_STOPPING):
        task(range(count), NO_HALT)
        return
    halt, size = np.zeros(1, np.bool_), 1 + count // (_BLOCKS_PER_THREAD * threads)
    task(range(0), halt)  # Compiling stays on this thread, where Ctrl-C reaches it.
    starts = iter(range(0, count, size))

    def work() -> None:
        for start in starts:
            task(range(start, min(start + size, count)), halt)

    with ThreadPoolExecutor(threads, "sackson") as pool:
        try:
            running = set()
            with suppress(RuntimeError):  # If no more threads can start, fewer do the work.
                for _ in range(min(threads, count)):
                    running.add(pool.submit(work))
            if not running:
                work()
            while running:
                done, running = wait(running, _POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        except BaseException:
            halt[0] = True
            raise


def call_interruptibly(task: Callable[[Array], T], seconds: float) -> T:
    """Return `task(halt)`. A long task is first called with `HALTED`, so that it only compiles."""
    out: list[T] = []
    run_interruptibly(lambda span, halt: out.append(task(halt if span else HALTED)), 1, 1, seconds)
    return out[-1]
