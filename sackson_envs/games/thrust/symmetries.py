"""THRUST's symmetries: any order of the colours, and with two players the mirror.

With more players a mirror would reverse the order of turns. Turning the star needs no symmetry,
because every player already sees the board from the own seat.
"""

import functools
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any, Self

import numpy as np

from sackson_envs.base.types import Array
from sackson_envs.engine.ruleset import Ruleset, SymmetryMap
from sackson_envs.games.thrust.geometry import COLOURS, LEFT, PICK, RECTANGLE, RIGHT, STAR
from sackson_envs.games.thrust.planes import GAIN


def symmetries(rules: Ruleset) -> tuple[SymmetryMap, ...]:
    return tuple(
        ThrustMap(rules.plane_names, rules.grid, mirror, "".join(colours))
        for mirror in ((False, True) if rules.players == 2 else (False,))
        for colours in permutations(COLOURS)
    )


@functools.cache
def _mirrored(grid: tuple[int, int]) -> tuple[dict[str, str], Array]:
    """The image of each cell's name, and of each spot. Spots off the board stay."""
    field = RECTANGLE if grid == RECTANGLE.grid else STAR
    right = max(x for x, _ in field.points)
    names, spots = {}, np.arange(field.spots)
    for name, (x, y) in zip(field.names, field.points, strict=True):
        names[name] = field.names[field.points.index((right - x, y))]
        spots[field.spot((x, y))] = field.spot((right - x, y))
    return names, spots


@dataclass(frozen=True)
class ThrustMap(SymmetryMap):
    mirror: bool
    colours: str  # What r, g and b become.

    @property
    def name(self) -> str:
        parts = ["mirror"] * self.mirror
        parts += [f"{COLOURS} to {self.colours}"] * (self.colours != COLOURS)
        return ", ".join(parts) or super().name

    @property
    def inverse(self) -> Self:
        return replace(self, colours=COLOURS.translate(str.maketrans(self.colours, COLOURS)))

    def plane_sources(self) -> Array:
        sources = super().plane_sources()
        sources[:, : len(COLOURS)] = sources[:, [self.colours.index(c) for c in COLOURS]]
        if self.mirror:
            sources = sources[_mirrored(self.grid)[1]]
            sources[:, [GAIN + LEFT, GAIN + RIGHT]] = sources[:, [GAIN + RIGHT, GAIN + LEFT]]
        return sources

    def action_images(self, actions: Array) -> Array:
        if self.mirror:
            spots = _mirrored(self.grid)[1]
            grids = [kind * len(spots) + spots for kind in (RIGHT, LEFT, PICK)]
            actions[: len(grids) * len(spots)] = np.concatenate(grids)
        return actions

    def recoloured(self, letters: str) -> str:
        return letters.translate(str.maketrans(COLOURS, self.colours))

    def position(self, data: dict[str, Any]) -> dict[str, Any]:
        cells = _mirrored(self.grid)[0] if self.mirror else {}
        pieces = {cells.get(c, c): self.recoloured(piece) for c, piece in data["pieces"].items()}
        return data | {"pieces": pieces, "at": cells.get(data["at"], data["at"])}
