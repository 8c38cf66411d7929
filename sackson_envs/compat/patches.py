"""The weights of format 1, which NumPy plays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from sackson_envs.base.checks import whole_number
from sackson_envs.base.pickling import stored
from sackson_envs.base.types import Array
from sackson_envs.bots.networks.weights import Weights
from sackson_envs.compat import patch_layers
from sackson_envs.core.game import Game
from sackson_envs.engine.facts import ILLEGAL

_MOST_RADIUS = 8
_CHUNK = 1024  # Positions computed at once, which bounds the memory for their patches.


@dataclass(frozen=True, eq=False, repr=False)
class PatchWeights(Weights):
    _pickled: ClassVar = stored("radius")

    network = "patches"
    radius: int = 0

    @classmethod
    def described(cls, header: Mapping[str, Any]) -> Self:
        radius = whole_number("radius", header.get("radius"), 0, _MOST_RADIUS)
        return replace(super().described(header), radius=radius)

    def predictor(self, name: str) -> Any:
        return self.predict

    def own_module(self, game: Game, width: int) -> Any:
        from sackson_envs.compat.patch_network import PatchNetwork  # It needs an extra.

        return PatchNetwork(game, width, self.radius)

    def fitted_to(self, game: Game) -> Weights:
        return self

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return patch_layers.shapes(self.game, self.width, self.radius)

    def predict(self, planes: Array, masks: Array) -> tuple[Array, Array]:
        """The logits and the values for some planes and masks."""
        chunks = (slice(start, start + _CHUNK) for start in range(0, max(len(planes), 1), _CHUNK))
        inputs = (
            patch_layers.features(self.game, self.radius, planes[k], masks[k]) for k in chunks
        )
        parts = [patch_layers.forward(self.game, seen, self.arrays) for seen in inputs]
        logits, values = map(np.concatenate, zip(*parts, strict=True))
        return np.where(masks, logits, np.float32(ILLEGAL)), values

    def header(self) -> dict[str, Any]:
        return super().header() | {"radius": self.radius}
