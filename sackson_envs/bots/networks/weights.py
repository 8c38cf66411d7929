"""A trained network as data, and its file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from sackson_envs.base import old_weights
from sackson_envs.base.archive import read_archive, write_archive
from sackson_envs.base.checks import flag, one_of, require_format, whole_number
from sackson_envs.base.errors import InvalidFileError, InvalidOptionError
from sackson_envs.base.limits import MAX_WIDTH
from sackson_envs.base.pickling import Picklable, stored
from sackson_envs.base.types import Array, FilePath, Planes
from sackson_envs.base.version import __version__
from sackson_envs.bots.networks import sparse
from sackson_envs.core.game import Game, stored_game
from sackson_envs.engine.layout import Layout, layout_of

WEIGHTS_FORMAT = 4
RECIPES = ("ppo", "alphazero")


def checked_planes(game: Game, planes: Any) -> Planes:
    """Check a user's `planes`, and return "all", "raw" or a tuple of names."""
    names = layout_of(game.rules, planes).names
    return one_of("planes", planes, ("all", "raw")) if isinstance(planes, str) else names


def input_layout(game: Game, planes: Planes) -> Layout | None:
    """The layout of a sparse network's planes, or `None` if it takes the game's facts."""
    return None if planes == "all" else layout_of(game.rules, planes)


@dataclass(frozen=True, eq=False, repr=False)
class Weights(Picklable):
    """The arrays of a sparse network, under the names of its `state_dict`."""

    _pickled: ClassVar = stored("game width recipe arrays network planes channels_first sample")
    _derived = "packed"

    network: ClassVar = "sparse"
    prefix: ClassVar = ""  # Comes before the names of the arrays in a file.

    game: Game
    width: int
    recipe: str
    """What trained it, which decides what its values mean."""
    arrays: Mapping[str, Array]
    planes: Planes = "all"
    channels_first: bool = False
    sample: bool = False
    """Whether its run found that drawing actions from the policy is clearly better."""

    @classmethod
    def described(cls, header: Mapping[str, Any]) -> Self:
        """Check a file's header, and make its weights, as yet without their arrays."""
        game = stored_game(header.get("game"), header.get("options"))
        width = whole_number("width", header.get("width"), 1, MAX_WIDTH)
        recipe = one_of("recipe", header.get("recipe"), RECIPES)
        flags = (flag(name, header.get(name)) for name in ("channels_first", "sample"))
        return cls(game, width, recipe, {}, checked_planes(game, header.get("planes")), *flags)

    def taken_from(self, path: object, arrays: dict[str, Array]) -> dict[str, Array]:
        """Remove the network's arrays from a file's, and return them as finite float32."""
        for name, shape in (shapes := self.shapes()).items():
            if name not in arrays:
                raise InvalidFileError(f"{path} lacks the array {name}.")
            if (found := arrays[name].shape) != shape:
                raise InvalidFileError(f"{path}: {name} has shape {found}, not {shape}.")
            with np.errstate(over="ignore"):
                arrays[name] = arrays[name].astype(np.float32)
            if not np.isfinite(arrays[name]).all():
                raise InvalidFileError(f"{path}: {name} holds numbers that are not finite.")
        return {name: arrays.pop(name) for name in shapes}

    @cached_property
    def packed(self) -> Array:
        """The network as compiled code takes it."""
        return sparse.packed(self.arrays, input_layout(self.game, self.planes))

    def predictor(self, name: str) -> Callable[[Array, Array], tuple[Array, Array]] | None:
        """The function with which the bot `name` plays, or `None` if compiled code plays it."""
        return None

    def own_module(self, game: Game, width: int) -> Any:
        """A PyTorch module that can load these weights, if a recipe cannot make one itself."""

    def fitted_to(self, game: Game) -> "Weights":
        """The network for other options of its game, where inputs that it never met count 0."""
        if game.name != self.game.name or game == self.game:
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
        return header | {"width": self.width, "recipe": self.recipe, "sample": self.sample}

    def save(
        self, path: FilePath, more_header: Mapping[str, Any], more_arrays: Mapping[str, Array]
    ) -> None:
        arrays = {self.prefix + name: array for name, array in self.arrays.items()}
        write_archive(path, {**self.header(), **more_header}, {**arrays, **more_arrays})


class ModuleWeights(Weights):
    """The `state_dict` of a user's own module, whose code no file holds."""

    network, prefix = "module", "module."

    def taken_from(self, path: object, arrays: dict[str, Array]) -> dict[str, Array]:
        names = [name for name in arrays if name.startswith(self.prefix)]
        return {name.removeprefix(self.prefix): arrays.pop(name) for name in names}

    def predictor(self, name: str) -> None:
        raise InvalidOptionError(
            f"The file of the bot {name} holds the weights of a user's own module, and not its "
            "code. Play train.PPO(game, network=module, start=FILE).bot(), or AlphaZero's."
        )

    def fitted_to(self, game: Game) -> Weights:
        return self


NETWORK_KINDS: dict[str, Callable[[Mapping[str, Any]], Weights]] = {
    kind.network: kind.described for kind in (Weights, ModuleWeights)
}
"""What reads a header, by the header's `network`. `compat` enters the network of format 1."""


def read_weights(path: FilePath) -> tuple[Weights, dict[str, Any], dict[str, Array]]:
    """The network in a file, the file's header, and its other arrays."""
    header, arrays = read_archive(path)
    found = header.get("format") if isinstance(header, dict) else None
    require_format(f"The format of {path}", found, WEIGHTS_FORMAT, InvalidFileError)
    try:
        header, arrays = old_weights.upgraded(header, arrays)
        weights = NETWORK_KINDS[one_of("network", header.get("network"), NETWORK_KINDS)](header)
        return replace(weights, arrays=weights.taken_from(path, arrays)), header, arrays
    except InvalidOptionError as error:
        raise InvalidFileError(f"{path}: {error}") from None
