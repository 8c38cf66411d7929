"""What a command tells the person waiting for it. All of it goes to standard error."""

import functools
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from tqdm import tqdm

from sackson_envs.base.writing import unfinished_files
from sackson_envs.jit.notice import MESSAGE, NOTICE


@contextmanager
def _interruptible() -> Iterator[None]:
    """Python would handle Ctrl-C only when LLVM returns, seconds later. So while Numba compiles it
    ends the process outright, unless there is a half-written file to remove."""
    is_safe = threading.current_thread() is threading.main_thread() and not unfinished_files
    if takes_over := is_safe and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        if takes_over:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def announcing_compilation() -> AbstractContextManager[None]:
    """Give the notice of compiling at once, and to a log too, and let Ctrl-C end the wait."""
    return NOTICE.sent_to(functools.cache(lambda: tqdm.write(MESSAGE, sys.stderr)), _interruptible)
