"""The progress bar, for a person who is waiting at a terminal or in a notebook."""

import functools
import secrets
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.notebooks import in_marimo, is_watched, notebook_shell
from sackson_envs.base.types import Report

_PATIENCE = 1.0  # Seconds before a bar appears.
_counts: ContextVar[Counter[str]] = ContextVar("counts")


def count_for_run(what: str, count: int) -> None:
    """Add to a total that the run in progress, if any, prints to standard error when it ends."""
    _counts.get(Counter())[what] += count


@contextmanager
def reporting(
    progress: object, label: str, total: int, unit: str = " games", note: Callable[[], str] = str
) -> Iterator[Report]:
    """Give the function to call with how much more is done: a user's `progress`, or a bar's.

    For `None` or `True`, a bar shows while the work lasts, but never in a redirected log. It shows
    the latest text of `note` too. At the end, the totals of `count_for_run` are printed.
    """
    if not callable(progress) and not isinstance(progress, bool | None):
        raise InvalidOptionError(f"progress must be a function or False, not {brief(progress)}.")
    outer = _counts.set(counts := Counter[str]())
    try:
        if callable(progress):
            yield progress
        elif progress is False or not is_watched():
            yield lambda done: None
        elif in_marimo():
            with _marimo_bar(label, total, note) as update:
                yield update
        else:
            from tqdm import tqdm

            shown = {"desc": label, "total": total, "unit": unit, "unit_scale": total >= 10_000}
            if notebook_shell():
                shown |= {"file": _CellOutput(), "position": 0, "ncols": 90}
            with tqdm(**shown, leave=False, delay=_PATIENCE, miniters=0) as bar:

                def update(done: int) -> None:
                    bar.set_postfix_str(note(), refresh=False)
                    bar.update(done)

                yield update
    finally:
        _counts.reset(outer)
        for what, count in (+counts).items():
            print(f"{what}: {count:,}", file=sys.stderr)


@contextmanager
def _marimo_bar(label: str, total: int, note: Callable[[], str]) -> Iterator[Callable[[int], None]]:
    """Give the function that moves marimo's bar. That shows once made, so it is made when due."""
    bar, due, unshown = sys.modules["marimo"].status.progress_bar, time.monotonic() + _PATIENCE, 0
    with ExitStack() as stack:
        shown = {"title": label, "total": total, "remove_on_exit": True}
        opened = functools.cache(lambda: stack.enter_context(bar(**shown)))

        def update(done: int) -> None:
            nonlocal unshown
            unshown += done
            if time.monotonic() >= due:
                opened().update(unshown, subtitle=note())
                unshown = 0

        yield update


class _CellOutput:
    """A file that shows tqdm's bar in Jupyter, where standard error would leave a pink band."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._id, self._is_shown = secrets.token_hex(), False

    def write(self, text: str) -> None:
        from IPython.display import display

        if (line := text.strip()) or self._is_shown:
            display({"text/plain": line}, raw=True, display_id=self._id, update=self._is_shown)
            self._is_shown = True
