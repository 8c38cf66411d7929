"""A trained network as data, and its file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sackson_envs.base.archive import read_archive, write_archive
from sackson_envs.base.checks import one_of, require_format, whole_number
from sackson_envs.base.errors import InvalidFileError, InvalidOptionError
from sackson_envs.base.limits import MAX_WIDTH
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array
from sackson_envs.base.version import __version__
from sackson_envs.bots.networks import sparse
from sackson_envs.core.game import Game, stored_game

WEIGHTS_FORMAT = 2
RECIPES = ("ppo", "alphazero")
SPARSE, MODULE = "sparse", "module"
MODULE_PREFIX = "module."  # Before the names in the `state_dict` of a user's module.


@dataclass(frozen=True, eq=False, repr=False)
class Weights(Picklable):
    """The arrays of a recipe's network, under the names of its `state_dict`."""

    _pickled: ClassVar = stored("game width recipe arrays network")
    _derived = "packed"

    game: Game
    width: int
    recipe: str
    """What trained it, which decides what its values mean."""
    arrays: Mapping[str, Array]
    network: str = SPARSE

    @cached_property
    def packed(self) -> Array:
        """A sparse network, as compiled code takes it."""
        return sparse.packed(self.arrays)

    def fitted_to(self, game: Game) -> "Weights":
        """A sparse network for other rulings, where facts that it never met count nothing."""
        if self.network != SPARSE or game.name != self.game.name:
            return self
        facts = self.arrays["facts"][: game.rules.fact_count]
        facts = np.pad(facts, ((0, game.rules.fact_count - len(facts)), (0, 0)))
        return replace(self, arrays={**self.arrays, "facts": facts})

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return sparse.array_shapes(self.game.rules, self.width)

    def header(self) -> dict[str, Any]:
        header = {"format": WEIGHTS_FORMAT, "release": __version__, "network": self.network}
        header |= {"game": self.game.name, "options": self.game.options}
        return header | {"width": self.width, "recipe": self.recipe}

    def save(
        self,
        path: str | os.PathLike[str],
        more_header: Mapping[str, Any],
        more_arrays: Mapping[str, Array],
    ) -> None:
        prefix = MODULE_PREFIX if self.network == MODULE else ""
        arrays = {prefix + name: array for name, array in self.arrays.items()}
        write_archive(path, {**self.header(), **more_header}, {**arrays, **more_arrays})


def read_weights(path: str | os.PathLike[str]) -> tuple[Weights, dict[str, Any], dict[str, Array]]:
    """The network in a file, the file's header, and its other arrays."""
    header, arrays = read_archive(path)
    found = header.get("format") if isinstance(header, dict) else None
    version = require_format(f"The format of {path}", found, WEIGHTS_FORMAT, InvalidFileError)
    try:
        game = stored_game(header.get("game"), header.get("options"))
        width = whole_number("width", header.get("width"), 1, MAX_WIDTH)
        recipe = one_of("recipe", header.get("recipe"), RECIPES)
        if version == WEIGHTS_FORMAT:
            kind = one_of("network", header.get("network"), (SPARSE, MODULE))
            weights = Weights(game, width, recipe, {}, kind)
        else:
            from sackson_envs.compat import patches

            weights = patches.described(header, game, width, recipe)
    except InvalidOptionError as error:
        raise InvalidFileError(f"{path}: {error}") from None
    if weights.network == MODULE:
        names = [name for name in arrays if name.startswith(MODULE_PREFIX)]
        own = {name.removeprefix(MODULE_PREFIX): arrays.pop(name) for name in names}
    else:
        own = take_arrays(path, arrays, weights.shapes())
    return replace(weights, arrays=own), header, arrays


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
