"""What a command tells the person waiting for it. All of it goes to standard error."""

import math
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event
from tqdm import tqdm

from sackson_envs.base.writing import unfinished_files
from sackson_envs.jit.notice import MESSAGE, NOTICE

_SAME_WAIT_SECONDS = 1.5  # Compiling that follows this soon is not announced again.


class _Announcer(event.Listener):
    def __init__(self) -> None:
        self._depth = 0
        self._quiet_until = -math.inf
        self._handler: Any = None

    def on_start(self, happening: Any) -> None:
        self._depth += 1
        if self._depth > 1:
            return
        if time.monotonic() > self._quiet_until:
            NOTICE.is_given = True  # A command says it at once, and to a log too.
            tqdm.write(MESSAGE, sys.stderr)
        # Python would handle Ctrl-C only when LLVM returns, seconds later. So it ends the process
        # outright, unless there is a half-written file to remove.
        if threading.current_thread() is threading.main_thread() and not unfinished_files:
            self._handler = signal.getsignal(signal.SIGINT)
            if self._handler is signal.default_int_handler:
                signal.signal(signal.SIGINT, signal.SIG_DFL)

    def on_end(self, happening: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._quiet_until = time.monotonic() + _SAME_WAIT_SECONDS
            if self._handler is signal.default_int_handler:
                signal.signal(signal.SIGINT, self._handler)
            self._handler = None


def announcing_compilation() -> AbstractContextManager[Any]:
    """Inside, a line says when a game's code is compiled rather than found in the cache."""
    return event.install_listener("numba:compile", _Announcer())


def progress_bar(label: str, total: float | None, unit: str = " games") -> "tqdm[Any]":
    """A bar that shows only on a terminal, and disappears when it is closed."""
    return tqdm(desc=label, total=total, unit=unit, unit_scale=True, leave=False, disable=None)


def one_line(message: object) -> str:
    """Without line breaks, and without the control characters that a terminal would obey."""
    line = " ".join(str(message).split())
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Aligned columns. The first `left` hold words, the others numbers."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in (header, *rows)
    )
