"""A trained network as data, and its file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sackson_envs.base.archive import read_archive, write_archive
from sackson_envs.base.checks import flag, one_of, require_format, whole_number
from sackson_envs.base.errors import InvalidFileError, InvalidOptionError
from sackson_envs.base.limits import MAX_WIDTH
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array, Planes
from sackson_envs.base.version import __version__
from sackson_envs.bots.networks import sparse
from sackson_envs.core.game import Game, stored_game
from sackson_envs.engine.layout import Layout, layout_of

WEIGHTS_FORMAT = 3
RECIPES = ("ppo", "alphazero")
SPARSE, MODULE = "sparse", "module"
MODULE_PREFIX = "module."  # Before the names in the `state_dict` of a user's module.


def plain_name(name: str) -> str:
    """A name in a `state_dict`, without what `torch.compile` puts into it."""
    return name.replace("_orig_mod.", "")


def checked_planes(game: Game, planes: Any) -> Planes:
    """A user's `planes`, as one of the two words or as a tuple of names."""
    names = layout_of(game.rules, planes).names
    return one_of("planes", planes, ("all", "raw")) if isinstance(planes, str) else names


def input_layout(game: Game, planes: Planes) -> Layout | None:
    """That of a sparse network's planes, unless it takes the game's facts."""
    return None if planes == "all" else layout_of(game.rules, planes)


@dataclass(frozen=True, eq=False, repr=False)
class Weights(Picklable):
    """The arrays of a recipe's network, under the names of its `state_dict`."""

    _pickled: ClassVar = stored("game width recipe arrays network planes channels_first")
    _derived = "packed"

    game: Game
    width: int
    recipe: str
    """What trained it, which decides what its values mean."""
    arrays: Mapping[str, Array]
    network: str = SPARSE
    planes: Planes = "all"
    channels_first: bool = False

    @cached_property
    def packed(self) -> Array:
        """A sparse network, as compiled code takes it."""
        return sparse.packed(self.arrays, input_layout(self.game, self.planes))

    def fitted_to(self, game: Game) -> "Weights":
        """A sparse network for other options, where inputs that it never met count nothing."""
        if self.network != SPARSE or game.name != self.game.name or game == self.game:
            return self
        if layout := input_layout(self.game, self.planes):
            return replace(self, game=game, planes=layout.names)
        facts = self.arrays["facts"][: game.rules.fact_count]
        facts = np.pad(facts, ((0, game.rules.fact_count - len(facts)), (0, 0)))
        return replace(self, arrays={**self.arrays, "facts": facts})

    def shapes(self) -> dict[str, tuple[int, ...]]:
        layout = input_layout(self.game, self.planes)
        return sparse.array_shapes(self.game.rules, self.width, layout)

    def header(self) -> dict[str, Any]:
        header = {"format": WEIGHTS_FORMAT, "release": __version__, "network": self.network}
        header |= {"game": self.game.name, "options": self.game.options}
        header |= {"planes": self.planes, "channels_first": self.channels_first}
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
        if version == WEIGHTS_FORMAT and "radius" not in header:
            kind = one_of("network", header.get("network"), (SPARSE, MODULE))
            planes = checked_planes(game, header.get("planes"))
            first = flag("channels_first", header.get("channels_first"))
            weights = Weights(game, width, recipe, {}, kind, planes, first)
        else:
            from sackson_envs.compat import weights as earlier

            weights, header, arrays = earlier.upgraded(header, arrays, game, width, recipe)
        shapes = {} if weights.network == MODULE else weights.shapes()
    except InvalidOptionError as error:
        raise InvalidFileError(f"{path}: {error}") from None
    if weights.network == MODULE:
        names = [name for name in arrays if name.startswith(MODULE_PREFIX)]
        own = {name.removeprefix(MODULE_PREFIX): arrays.pop(name) for name in names}
    else:
        own = take_arrays(path, arrays, shapes)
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
