"""A trained network as data: its file, and its answers computed by NumPy."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sackson_envs.base.archive import read_archive, write_archive
from sackson_envs.base.checks import one_of, require_format, whole_number
from sackson_envs.base.errors import InvalidFileError, InvalidOptionError
from sackson_envs.base.limits import MAX_RADIUS, MAX_WIDTH
from sackson_envs.base.types import Array
from sackson_envs.bots.networks.features import (
    extra_actions,
    features,
    overview_lines,
    patch_distances,
)
from sackson_envs.core.game import Game, game_from

WEIGHTS_FORMAT = 1
RECIPES = ("ppo", "alphazero")
ILLEGAL = -1e9
"""The logit of an action that is not legal. Finite, so that 0 times it is 0."""

_CHUNK = 1024  # Positions computed at once, which bounds the memory for their patches.


def layer_sizes(game: Game, width: int, radius: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each linear layer."""
    depth, extras = game.observation_shape[2], extra_actions(game)
    return {
        "overview": (overview_lines(game) * depth + extras, width),
        "context": (width, width),
        "patch": (len(patch_distances(game, radius)) * depth, width),
        "hints": (game.rules.hint_count, width),
        "cell": (width, width),
        "summary": (2 * width, width),
        "position": (width, width),
        "cell_logits": (width, game.rules.action_planes),
        "extra_logits": (width, extras),
        "value": (width, game.num_players),
    }


def array_shapes(game: Game, width: int, radius: int) -> dict[str, tuple[int, ...]]:
    rows, columns, depth = game.observation_shape
    shapes: dict[str, tuple[int, ...]] = {
        "overview_scale": (depth,),
        "patch_scale": (len(patch_distances(game, radius)), depth),
        "places": (rows * columns, width),
    }
    for name, (inputs, outputs) in layer_sizes(game, width, radius).items():
        shapes |= {f"layers.{name}.weight": (outputs, inputs), f"layers.{name}.bias": (outputs,)}
    return shapes


def checked_size(width: object, radius: object) -> tuple[int, int]:
    return whole_number("width", width, 1, MAX_WIDTH), whole_number("radius", radius, 0, MAX_RADIUS)


@dataclass(frozen=True, eq=False, repr=False)
class Weights:
    """The arrays of a `sackson_envs.train.Network`, under the names of its `state_dict`."""

    game: Game
    width: int
    radius: int
    recipe: str
    """What trained it, which decides what its values mean."""
    arrays: Mapping[str, Array]

    def save(
        self,
        path: str | os.PathLike[str],
        more_header: Mapping[str, Any],
        more_arrays: Mapping[str, Array],
    ) -> None:
        header = {"format": WEIGHTS_FORMAT, "game": self.game.name, "options": self.game.options}
        header |= {"width": self.width, "radius": self.radius, "recipe": self.recipe}
        write_archive(path, {**header, **more_header}, {**self.arrays, **more_arrays})

    def predict(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        """The logits and values that `Network.forward` gives."""
        parts = [
            self._forward(planes[start : start + _CHUNK], masks[start : start + _CHUNK])
            for start in range(0, max(len(planes), 1), _CHUNK)
        ]
        logits, values = map(np.concatenate, zip(*parts, strict=True))
        return logits, values

    def _forward(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        def layer(name: str, x: Array) -> Array:
            return x @ self.arrays[f"layers.{name}.weight"].T + self.arrays[f"layers.{name}.bias"]

        def relu(x: Array) -> Array:
            return np.maximum(x, 0)

        def scaled(x: Array, scale: str) -> Array:
            return (x * self.arrays[scale]).reshape(len(x), x.shape[1] * x.shape[2])

        seen = features(self.game, self.radius, planes, masks)
        board = np.hstack([scaled(seen.overview, "overview_scale"), seen.extras])
        board = relu(layer("overview", board))
        cells = layer("patch", scaled(seen.patches, "patch_scale")) + layer("hints", seen.hints)
        cells = relu(
            cells + self.arrays["places"][seen.cells] + layer("context", board)[seen.games]
        )
        cells += relu(layer("cell", cells))
        total = np.zeros_like(board)
        games, firsts = np.unique(seen.games, return_index=True)
        total[games] = np.add.reduceat(cells, firsts)
        whole = relu(layer("summary", np.hstack([board, total * seen.weights])))
        whole += relu(layer("position", whole))

        kinds, places = self.game.rules.action_planes, len(self.arrays["places"])
        grids = np.zeros((len(planes), kinds, places), np.float32)
        grids[seen.games, :, seen.cells] = layer("cell_logits", cells)
        logits = np.hstack([grids.reshape(-1, kinds * places), layer("extra_logits", whole)])
        return np.where(masks, logits, np.float32(ILLEGAL)), layer("value", whole)


def read_weights(path: str | os.PathLike[str]) -> tuple[Weights, dict[str, Any], dict[str, Array]]:
    """The network in a file, the file's header, and its other arrays."""
    header, arrays = read_archive(path)
    found = header.get("format") if isinstance(header, dict) else None
    require_format(f"The format of {path}", found, WEIGHTS_FORMAT, InvalidFileError)
    try:
        game = game_from(header.get("game"), header.get("options"))
        width, radius = checked_size(header.get("width"), header.get("radius"))
        recipe = one_of("recipe", header.get("recipe"), RECIPES)
    except InvalidOptionError as error:
        raise InvalidFileError(f"{path}: {error}") from None
    own = take_arrays(path, arrays, array_shapes(game, width, radius))
    return Weights(game, width, radius, recipe, own), header, arrays


def take_arrays(
    path: object, arrays: dict[str, Array], shapes: Mapping[str, tuple[int, ...]]
) -> dict[str, Array]:
    """Remove arrays of these names and shapes from those of a file, and return them."""
    for name, shape in shapes.items():
        if name not in arrays:
            raise InvalidFileError(f"{path} lacks the array {name}.")
        if arrays[name].shape != shape:
            raise InvalidFileError(f"{path}: {name} has shape {arrays[name].shape}, not {shape}.")
    return {name: arrays.pop(name) for name in shapes}
