"""Spreads long work over threads, where Ctrl-C can stop it. Short loops use `crew`."""

from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from sackson_envs.core.compiler import Array

_POLL_SECONDS = 0.1  # Windows delivers Ctrl-C only between waits.


def share(
    task: Callable[[int, int], object],
    count: int,
    threads: int,
    block: int | None = None,
    halt: Array | None = None,
) -> None:
    """Call `task(start, stop)` for blocks that cover `range(count)`, on up to `threads` threads.

    By default each thread gets one block. Ctrl-C sets the `halt` flag, which the task should watch.
    The threads end with the call, so there is nothing for a fork to break.
    """
    if threads == 1 and halt is None:
        task(0, count)
        return
    size = block or max(1, -(-count // threads))
    blocks = range(0, count, size)
    starts = iter(blocks)

    def work() -> None:
        for start in starts:
            task(start, min(start + size, count))

    with ThreadPoolExecutor(threads, "sackson") as pool:
        try:
            running = {pool.submit(work) for _ in blocks[:threads]}
            while running:
                done, running = wait(running, _POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        except BaseException:
            if halt is not None:
                halt[0] = True
            raise
