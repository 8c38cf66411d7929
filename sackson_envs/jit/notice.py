"""Tells a person who is waiting that the wait is for the compiler."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from sackson_envs.base.notebooks import is_watched

MESSAGE = (
    "Compiling the games for this machine. That takes some seconds, and is kept for next time."
)
_PATIENCE = 1.0  # Seconds of compiling before the notice is printed.


class _Notice:
    def __init__(self) -> None:
        self._is_given, self._waited = False, 0.0
        self._listener: tuple[Callable[[], None], Any] = self._print_once, nullcontext

    @contextmanager
    def sent_to(self, tell: Callable[[], None], guard: Any = nullcontext) -> Iterator[None]:
        """Call `tell` instead of printing, and compile each function inside `with guard()`."""
        before, self._listener = self._listener, (tell, guard)
        try:
            yield
        finally:
            self._listener = before

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Surround the compiling of one function, which may include that of many others."""
        (tell, guard), start = self._listener, time.monotonic() - self._waited
        tell()
        with guard():
            yield
        self._waited = time.monotonic() - start

    def _print_once(self) -> None:
        if self._waited >= _PATIENCE and not self._is_given and is_watched():
            from tqdm import tqdm

            self._is_given = True
            tqdm.write(f"sackson-envs: {MESSAGE}\n", sys.stderr, end="")


NOTICE = _Notice()
