"""A trained network as data, and its file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from sackson_envs.base.archive import read_archive, write_archive
from sackson_envs.base.checks import one_of, require_format, whole_number
from sackson_envs.base.errors import InvalidFileError, InvalidOptionError
from sackson_envs.base.limits import MAX_RADIUS, MAX_WIDTH
from sackson_envs.base.types import Array
from sackson_envs.bots.networks import patches, sparse
from sackson_envs.core.game import Game, game_from

WEIGHTS_FORMAT = 2
RECIPES = ("ppo", "alphazero")
PATCHES, SPARSE, MODULE = "patches", "sparse", "module"  # The first is that of format 1.
MODULE_PREFIX = "module."  # Before the names in the `state_dict` of a user's module.


def checked_size(width: object, radius: object) -> tuple[int, int]:
    return whole_number("width", width, 1, MAX_WIDTH), whole_number("radius", radius, 0, MAX_RADIUS)


@dataclass(frozen=True, eq=False, repr=False)
class Weights:
    """The arrays of a recipe's network, under the names of its `state_dict`."""

    game: Game
    width: int
    radius: int
    recipe: str
    """What trained it, which decides what its values mean."""
    arrays: Mapping[str, Array]
    network: str = PATCHES

    @cached_property
    def table(self) -> Array:
        """A sparse network, as compiled code takes it."""
        return sparse.table_of(self.arrays)

    def predict(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        """The logits and values of a network of format 1."""
        return patches.predict(self.game, self.radius, self.arrays, planes, masks)

    def save(
        self,
        path: str | os.PathLike[str],
        more_header: Mapping[str, Any],
        more_arrays: Mapping[str, Array],
    ) -> None:
        newest: dict[str, Any] = {"format": WEIGHTS_FORMAT, "network": self.network}
        header = {"format": 1} if self.network == PATCHES else newest
        header |= {"game": self.game.name, "options": self.game.options}
        header |= {"width": self.width, "radius": self.radius, "recipe": self.recipe}
        prefix = MODULE_PREFIX if self.network == MODULE else ""
        arrays = {prefix + name: array for name, array in self.arrays.items()}
        write_archive(path, {**header, **more_header}, {**arrays, **more_arrays})

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def read_weights(path: str | os.PathLike[str]) -> tuple[Weights, dict[str, Any], dict[str, Array]]:
    """The network in a file, the file's header, and its other arrays."""
    header, arrays = read_archive(path)
    found = header.get("format") if isinstance(header, dict) else None
    version = require_format(f"The format of {path}", found, WEIGHTS_FORMAT, InvalidFileError)
    try:
        game = game_from(header.get("game"), header.get("options"))
        width, radius = checked_size(header.get("width"), header.get("radius"))
        recipe = one_of("recipe", header.get("recipe"), RECIPES)
        kind = (
            PATCHES if version == 1 else one_of("network", header.get("network"), (SPARSE, MODULE))
        )
    except InvalidOptionError as error:
        raise InvalidFileError(f"{path}: {error}") from None
    if kind == MODULE:
        names = [name for name in arrays if name.startswith(MODULE_PREFIX)]
        own = {name.removeprefix(MODULE_PREFIX): arrays.pop(name) for name in names}
    elif kind == SPARSE:
        own = take_arrays(path, arrays, sparse.array_shapes(game.rules, width))
    else:
        own = take_arrays(path, arrays, patches.array_shapes(game, width, radius))
    return Weights(game, width, radius, recipe, own, kind), header, arrays


def take_arrays(
    path: object, arrays: dict[str, Array], shapes: Mapping[str, tuple[int, ...]]
) -> dict[str, Array]:
    """Remove arrays of these names and shapes from a file's, and return them as finite float32."""
    for name, shape in shapes.items():
        if name not in arrays:
            raise InvalidFileError(f"{path} lacks the array {name}.")
        if arrays[name].shape != shape:
            raise InvalidFileError(f"{path}: {name} has shape {arrays[name].shape}, not {shape}.")
        with np.errstate(over="ignore"):
            arrays[name] = arrays[name].astype(np.float32)
        if not np.isfinite(arrays[name]).all():
            raise InvalidFileError(f"{path}: {name} holds numbers that are not finite.")
    return {name: arrays.pop(name) for name in shapes}
