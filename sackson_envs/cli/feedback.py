"""What a command tells the person waiting for it. All of it goes to standard error."""

import functools
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from tqdm import tqdm

from sackson_envs.base.writing import unfinished_files
from sackson_envs.jit.notice import MESSAGE, NOTICE


class _Interruptible(event.Listener):
    """Python would handle Ctrl-C only when LLVM returns, seconds later. So while Numba compiles it
    ends the process outright, unless there is a half-written file to remove."""

    _depth = 0
    _handler: Any = None

    def on_start(self, happening: Any) -> None:
        self._depth += 1
        is_safe = threading.current_thread() is threading.main_thread() and not unfinished_files
        if is_safe and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            self._handler = signal.signal(signal.SIGINT, signal.SIG_DFL)

    def on_end(self, happening: Any) -> None:
        self._depth -= 1
        if self._depth == 0 and self._handler:
            signal.signal(signal.SIGINT, self._handler)
            self._handler = None


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """A command gives the notice at once, and to a log too."""
    say = functools.cache(lambda: tqdm.write(MESSAGE, sys.stderr))
    with NOTICE.sent_to(say), event.install_listener("numba:compile", _Interruptible()):
        yield
