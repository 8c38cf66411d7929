"""Which planes a user sees, in which order of axes, and as which type."""

import functools
import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from sackson_envs.base.checks import brief, flag, one_of
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.pickling import PICKLE_FORMAT
from sackson_envs.base.types import Array, Planes
from sackson_envs.engine import hooks
from sackson_envs.engine.catalog import find_ruleset, pickled_ruleset
from sackson_envs.engine.position import MAX_PLANE_BYTES, MAX_PLAYERS
from sackson_envs.engine.ruleset import Ruleset
from sackson_envs.jit.shuffles import TILE_ROWS, plan_runs, plan_tiles


@dataclass(frozen=True, eq=False)
class Layout:
    """`layout_of` makes one."""

    rules: Ruleset
    names: tuple[str, ...]
    channels_first: bool
    dtype: np.dtype[Any]
    shape: tuple[int, int, int]
    size: int
    picking: tuple[bool, Array, int]
    """Whether the raw planes are painted, where each value lies in them, and their size."""
    for_loops: Any
    """As `observations.write_planes` takes it."""

    def channels_last(self, planes: Array) -> Array:
        """A view of planes in this layout, with any axes in front."""
        return np.moveaxis(planes, -3, -1) if self.channels_first else planes

    def chosen_from(self, planes: Array) -> Array:
        """Planes in this layout, from all the game's with channels last."""
        if self.names != (every := self.rules.plane_names):
            planes = np.concatenate([planes, np.zeros_like(planes[..., :1])], axis=-1)
            planes = planes.take([every.index(n) if n in every else -1 for n in self.names], -1)
        return np.moveaxis(planes, -1, -3) if self.channels_first else planes

    def __reduce__(self) -> tuple[Any, ...]:
        options = self.names, self.channels_first, self.dtype.name
        return _unpickled, (PICKLE_FORMAT, self.rules.name, self.rules.options, *options)


def _unpickled(version: int, name: str, options: dict[str, Any], *views: Any) -> Layout:
    return layout_of(pickled_ruleset(version, name, options), *views)


def layout_of(
    rules: Ruleset, planes: Planes = "all", channels_first: bool = False, dtype: Any = np.float32
) -> Layout:
    """A user's observation options, checked."""
    names = _names(rules, planes)
    return _layout(rules, names, flag("channels_first", channels_first), _type(dtype))


def _names(rules: Ruleset, planes: Any) -> tuple[str, ...]:
    if isinstance(planes, str):
        is_raw = one_of("planes, unless it is a list of names,", planes, ("all", "raw")) == "raw"
        return rules.raw_plane_names if is_raw else rules.plane_names
    is_list = isinstance(planes, list | tuple | np.ndarray) and np.iterable(planes)
    if not is_list or not len(planes):
        raise InvalidOptionError(
            f'planes must be "all", "raw" or a list of at least one name, not {brief(planes)}.'
        )
    names: list[str] = []
    for given in planes:
        is_own = isinstance(given, str) and given in rules.plane_names
        if (name := given if is_own else one_of("A plane", given, _known(rules))) in names:
            raise InvalidOptionError(f"planes names {name} twice.")
        names.append(str(name))
    return tuple(names)


@functools.lru_cache(maxsize=64)
def _known(rules: Ruleset) -> tuple[str, ...]:
    """The game's planes, and those that it has with other numbers of players."""
    names = list(rules.plane_names)
    for players in range(2, MAX_PLAYERS + 1):
        with suppress(InvalidOptionError):
            names += find_ruleset(rules.name, rules.options | {"players": players}).plane_names
    return tuple(dict.fromkeys(names))


def _type(dtype: Any) -> np.dtype[Any]:
    with suppress(TypeError, ValueError, SyntaxError):
        if dtype is not None and (checked := np.dtype(dtype)) in (np.float32, np.uint8):
            return checked
    raise InvalidOptionError(f"dtype must be np.float32 or np.uint8, not {brief(dtype)}.")


@functools.lru_cache(maxsize=256)
def _layout(
    rules: Ruleset, names: tuple[str, ...], channels_first: bool, dtype: np.dtype[Any]
) -> Layout:
    from_raw = set(names) & set(rules.plane_names) <= set(rules.raw_plane_names)
    painted = rules.raw_plane_names if from_raw else rules.plane_names
    cells, depth = math.prod(rules.grid), len(painted)
    if cells * len(names) > MAX_PLANE_BYTES:
        raise InvalidOptionError(f"planes names more than the engine has room for: {len(names)}.")
    columns = [painted.index(name) if name in painted else depth for name in names]
    # A plane that the game lacks comes from a zero, which follows what is painted.
    size = cells * depth
    places = np.pad(np.arange(size).reshape(cells, -1), ((0, 0), (0, 1)), constant_values=size)
    sources = (places[:, columns].T if channels_first else places[:, columns]).flatten()
    has_hook = hooks.is_supplied("paint_raw_first", rules.board.dtype)
    painted_first = channels_first and from_raw and names == painted and has_hook
    transposed = channels_first and not painted_first
    plan: Any = None
    if transposed and cells >= TILE_ROWS:
        plan = size, None, (depth, plan_tiles(cells, depth, columns), depth in columns)
    elif transposed or names != painted:
        plan = size, plan_runs(sources), None
    for_loops = (from_raw or None, painted_first or None, plan) if from_raw or plan else None
    shape = (len(names), *rules.grid) if channels_first else (*rules.grid, len(names))
    picking = from_raw, sources, size
    return Layout(rules, names, channels_first, dtype, shape, len(sources), picking, for_loops)
