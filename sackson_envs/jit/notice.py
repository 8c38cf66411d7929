"""Tells a person who is waiting that the wait is for the compiler."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sackson_envs.base.notebooks import is_watched

MESSAGE = (
    "Compiling the games for this machine. That takes some seconds, and is kept for next time."
)
_PATIENCE = 2.0  # Seconds of compiling, in one stretch or in several that follow each other.
_PAUSE = 1.0  # Seconds without compiling that end a wait.


class _Notice:
    def __init__(self) -> None:
        self.is_given = False
        self._began = self._ended = -math.inf
        self._listener: Callable[[], None] | None = None

    @contextmanager
    def sent_to(self, listener: Callable[[], None]) -> Iterator[None]:
        """Call `listener` whenever compiling starts, instead of printing."""
        self._listener = listener
        try:
            yield
        finally:
            self._listener = None

    @contextmanager
    def compiling(self) -> Iterator[None]:
        if self._listener:
            self._listener()
        if self._listener or self.is_given or not is_watched():
            yield
            return
        if (now := time.monotonic()) > self._ended + _PAUSE:
            self._began = now
        timer = threading.Timer(self._began + _PATIENCE - now, self._give)
        timer.daemon, self._ended = True, now
        with suppress(RuntimeError):  # No thread can start.
            timer.start()
        try:
            yield
        finally:
            timer.cancel()
            self._ended = time.monotonic()

    def _give(self) -> None:
        if not self.is_given:
            self.is_given = True
            print(f"sackson-envs: {MESSAGE}", file=sys.stderr, flush=True)


NOTICE = _Notice()
