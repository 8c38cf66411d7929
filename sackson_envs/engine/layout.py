"""Which planes a user sees, in which order of axes, and as which type."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.base.checks import brief, flag, one_of
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.pickling import PICKLE_FORMAT
from sackson_envs.base.types import Array, Planes
from sackson_envs.engine.catalog import pickled_ruleset
from sackson_envs.engine.ruleset import Ruleset


@dataclass(frozen=True, eq=False)
class Layout:
    """`layout_of` makes one."""

    rules: Ruleset
    names: tuple[str, ...]
    channels_first: bool
    dtype: np.dtype[Any]
    shape: tuple[int, int, int]
    size: int
    for_loops: Any
    """As `observations.write_planes` takes it."""

    def channels_last(self, planes: Array) -> Array:
        """A view of planes in this layout, with any axes in front."""
        return np.moveaxis(planes, -3, -1) if self.channels_first else planes

    def __reduce__(self) -> tuple[Any, ...]:
        options = self.names, self.channels_first, self.dtype.name
        return _unpickled, (PICKLE_FORMAT, self.rules.name, self.rules.options, *options)


def _unpickled(version: int, name: str, options: dict[str, Any], *views: Any) -> Layout:
    return layout_of(pickled_ruleset(version, name, options), *views)


def layout_of(
    rules: Ruleset,
    planes: Planes = "all",
    channels_first: bool = False,
    dtype: DTypeLike = np.float32,
) -> Layout:
    """A user's observation options, checked."""
    return _layout(
        rules, _names(rules, planes), flag("channels_first", channels_first), _type(dtype)
    )


def _names(rules: Ruleset, planes: Any) -> tuple[str, ...]:
    if isinstance(planes, str):
        is_raw = one_of("planes, unless it is a list of names,", planes, ("all", "raw")) == "raw"
        return rules.raw_plane_names if is_raw else rules.plane_names
    if (
        not isinstance(planes, list | tuple | np.ndarray)
        or not np.iterable(planes)
        or not len(planes)
    ):
        raise InvalidOptionError(
            f'planes must be "all", "raw" or a list of at least one name, not {brief(planes)}.'
        )
    names: list[str] = []
    for given in planes:
        if (name := one_of("A plane", given, rules.plane_names)) in names:
            raise InvalidOptionError(f"planes names {name} twice.")
        names.append(name)
    return tuple(names)


def _type(dtype: DTypeLike) -> np.dtype[Any]:
    try:
        if dtype is not None and (checked := np.dtype(dtype)) in (np.float32, np.uint8):
            return checked
    except (TypeError, ValueError, SyntaxError):
        pass
    raise InvalidOptionError(f"dtype must be np.float32 or np.uint8, not {brief(dtype)}.")


@functools.lru_cache(maxsize=256)
def _layout(
    rules: Ruleset, names: tuple[str, ...], channels_first: bool, dtype: np.dtype[Any]
) -> Layout:
    from_raw = set(names) <= set(rules.raw_plane_names)
    painted = rules.raw_plane_names if from_raw else rules.plane_names
    places = np.arange(math.prod(rules.grid) * len(painted), dtype=np.uint16)
    places = places.reshape(*rules.grid, -1)[..., [painted.index(name) for name in names]]
    places = np.moveaxis(places, -1, 0) if channels_first else places
    picked = places.flatten() if channels_first or names != painted else None
    size = math.prod(rules.grid) * len(painted)
    for_loops = (
        (True if from_raw else None, picked, size) if from_raw or picked is not None else None
    )
    shape = (len(names), *rules.grid) if channels_first else (*rules.grid, len(names))
    return Layout(rules, names, channels_first, dtype, shape, places.size, for_loops)
