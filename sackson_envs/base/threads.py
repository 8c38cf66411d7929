"""Spreads long work over Python's threads, where Ctrl-C can stop it."""

from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import numpy as np

from sackson_envs.base.types import Array

_POLL_SECONDS = 0.1  # Windows delivers Ctrl-C only between waits.
_BLOCKS_PER_THREAD = 32  # So that no thread idles long while another finishes its last block.


def run_interruptibly(task: Callable[[range, Array], object], count: int, threads: int) -> None:
    """Call `task(block, halt)` for blocks that cover `range(count)`, on up to `threads` threads.

    Ctrl-C sets `halt[0]`, which the task should watch. The threads end with the call, so there is
    nothing for a fork to break.
    """
    halt, size = np.zeros(1, np.bool_), 1 + count // (_BLOCKS_PER_THREAD * threads)
    task(range(0), halt)  # Compiling stays on this thread, where Ctrl-C reaches it.
    starts = iter(range(0, count, size))

    def work() -> None:
        for start in starts:
            task(range(start, min(start + size, count)), halt)

    with ThreadPoolExecutor(threads, "sackson") as pool:
        try:
            running = {pool.submit(work) for _ in range(min(threads, count))}
            while running:
                done, running = wait(running, _POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        except BaseException:
            halt[0] = True
            raise
