"""Progress bars, for a person who is waiting."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sackson_envs.base.checks import brief
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.notebooks import is_watched

_PATIENCE = 1.0  # Seconds before a bar appears.


@contextmanager
def reporting(
    progress: object, label: str, total: int, unit: str = " games"
) -> Iterator[Callable[[int], object]]:
    """The function to tell how much more is done: a user's `progress`, or else a bar's."""
    if callable(progress):
        yield progress
    elif not isinstance(progress, bool | None):
        raise InvalidOptionError(f"progress must be a function or False, not {brief(progress)}.")
    elif progress is False or not (progress or is_watched()):
        yield lambda done: None
    else:
        from tqdm import tqdm

        shown = {"desc": label, "total": total, "unit": unit, "unit_scale": total >= 10_000}
        with tqdm(**shown, leave=False, delay=_PATIENCE) as bar:
            yield bar.update
