"""A pool of threads for compiled code that runs without the GIL.

A batch step takes about as long as `concurrent.futures` needs to hand a task over, and Numba's
parallel loops do not survive a fork. So each thread here waits on a bare lock, and a forked child
starts with no threads and makes its own.
"""

import os
import threading
from collections.abc import Callable

from sackson_envs.core.compiler import Array

_POLL_SECONDS = 0.1  # Windows delivers Ctrl-C only between waits.


class _Worker:
    def __init__(self) -> None:
        self._wake = threading.Lock()
        self._wake.acquire()
        self._done = threading.Lock()
        self._job: Callable[[], None] | None = None
        self.error: BaseException | None = None
        threading.Thread(target=self._serve, name="sackson", daemon=True).start()

    def _serve(self) -> None:
        while self._wake.acquire() and self._job:
            done = self._done
            try:
                self._job()
            except BaseException as error:
                self.error = error
            self._job = None
            done.release()

    def begin(self, job: Callable[[], None]) -> None:
        self._done = threading.Lock()
        self._done.acquire()
        self._job, self.error = job, None
        self._wake.release()

    def wait(self) -> None:
        """Return once the job is done. It may be called again after an interruption."""
        while self._job is not None:
            self._done.acquire(timeout=_POLL_SECONDS)


_idle: list[_Worker] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def _hire() -> _Worker:
    try:
        return _idle.pop()
    except IndexError:
        return _Worker()


def share(
    task: Callable[[int, int], object],
    count: int,
    threads: int,
    block: int | None = None,
    halt: Array | None = None,
) -> None:
    """Call `task(start, stop)` for blocks that cover `range(count)`, on up to `threads` threads.

    By default each thread gets one block. For long work, pass a `halt` flag that the task watches:
    the caller's thread then only waits, and Ctrl-C sets the flag.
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

    workers = [_hire() for _ in range(min(threads, len(blocks)) - (halt is None))]
    try:
        for worker in workers:
            worker.begin(work)
        if halt is None:
            work()
        for worker in workers:
            worker.wait()
    except BaseException:
        if halt is not None:
            halt[0] = True
        for worker in workers:
            worker.wait()
        _idle.extend(workers)
        raise
    errors = [worker.error for worker in workers if worker.error]
    _idle.extend(workers)
    if errors:
        raise errors[0]
