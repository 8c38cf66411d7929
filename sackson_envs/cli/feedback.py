"""What a command tells the person waiting for it. All of it goes to standard error."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event
from tqdm import tqdm


class _Announcer(event.Listener):
    def __init__(self) -> None:
        self._depth = 0
        self._announced: set[Any] = set()

    def on_start(self, happening: Any) -> None:
        board = happening.data["args"][:1]  # Its type tells the games apart.
        if self._depth == 0 and board not in self._announced:
            self._announced.add(board)
            tqdm.write("Compiling. This takes some seconds, and is kept for next time.", sys.stderr)
        self._depth += 1

    def on_end(self, happening: Any) -> None:
        self._depth -= 1


def announcing_compilation() -> AbstractContextManager[Any]:
    """Inside, a line says when a game's code is compiled rather than found in the cache."""
    return event.install_listener("numba:compile", _Announcer())


def progress_bar(label: str, total: float, unit: str = " games") -> "tqdm[Any]":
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
