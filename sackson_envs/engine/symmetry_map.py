"""A symmetry as a game states it: where each number goes."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sackson_envs.base.types import Array


@dataclass(frozen=True)
class SymmetryMap:
    """The identity. A game's subclass adds the fields that tell its symmetries apart."""

    plane_names: tuple[str, ...]
    grid: tuple[int, int]

    @property
    def name(self) -> str:
        return "identity"

    @property
    def inverse(self) -> Self:
        return self

    def plane_sources(self) -> Array:
        """Spots × planes: where each entry of the mapped planes stood in the flat original."""
        depth = len(self.plane_names)
        return np.arange(math.prod(self.grid) * depth).reshape(-1, depth)

    def change_levels(self, planes: Array, names: tuple[str, ...]) -> None:
        """Whatever moving the entries does not do, to planes of these names with channels last."""

    def action_images(self, actions: Array) -> Array:
        """What each of all the actions, given in order, becomes."""
        return actions

    def recoloured(self, letters: str) -> str:
        return letters

    def position(self, data: dict[str, Any]) -> dict[str, Any]:
        return data
