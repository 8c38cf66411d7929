"""PASSAGE's symmetries: the motions of the square, times the orders of the colours.

The triangle board has only the motions that keep its diagonals rising. In `skill` the dice turn
through the colours in order, so the colours can only be shifted along that circle.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Any, Self

import numpy as np

from sackson_envs.base.types import Array
from sackson_envs.engine.ruleset import Ruleset, SymmetryMap
from sackson_envs.games.passage import geometry
from sackson_envs.games.passage.geometry import COLOURS, DIAGONAL, NORTH, SIZE, SQUARES, STEPS
from sackson_envs.games.passage.planes import DISC, NEAR, SHOWING
from sackson_envs.games.passage.positions import in_rows
from sackson_envs.games.passage.rules import MASTER, PEG, STOP
from sackson_envs.jit.stores import ON

_STILL = "identity"
_MOTIONS: dict[str, Callable[[Array], Array]] = {
    # On a grid with the bottom row first.
    _STILL: lambda grid: grid,
    "quarter turn left": lambda grid: np.rot90(grid, -1),
    "half turn": lambda grid: np.rot90(grid, 2),
    "quarter turn right": np.rot90,
    "mirror east-west": np.fliplr,
    "mirror north-south": np.flipud,
    "mirror in a1-h8": np.transpose,
    "mirror in a8-h1": lambda grid: np.rot90(grid, 2).T,
}
# The spot to which each motion takes each spot.
_IMAGES = {
    name: np.argsort(move(np.arange(geometry.SPOTS).reshape(SIZE, SIZE)), axis=None)
    for name, move in _MOTIONS.items()
}


def symmetries(rules: Ruleset) -> tuple[SymmetryMap, ...]:
    options = rules.options
    motions = [
        name
        for name, image in _IMAGES.items()
        if options["board"] == "square" or abs(image[DIAGONAL] - image[0]) == DIAGONAL
    ]
    orders = ["".join(order) for order in permutations(COLOURS)]
    if options["variant"] == "skill":
        orders = [order for order in orders if order in 2 * COLOURS]
    pairs = product(motions, orders)
    return tuple(PassageMap(rules.plane_names, rules.grid, *pair) for pair in pairs)


def _square_image(motion: str, square: int) -> tuple[int, bool]:
    """Where a square goes, and whether its two triangles change places."""
    corners = _IMAGES[motion][[square + step for step in (0, *STEPS)]]
    return int(corners.min()), bool(corners[2] != corners.min() + NORTH)


def _disc_planes(names: tuple[str, ...]) -> list[int]:
    """The first plane of the upper triangles' discs and, on that board, of the lower ones'."""
    return [i for i, name in enumerate(names) if name.endswith(names[DISC])]


@functools.lru_cache(maxsize=64)
def _moved_planes(names: tuple[str, ...], motion: str) -> Array:
    """Discs and passages are stored at their lowest hole, which is another one after a motion."""
    image, old = _IMAGES[motion], SymmetryMap(names, (SIZE, SIZE)).plane_sources()
    new = old[np.argsort(image)]
    sides = list(geometry.EDGES.values())
    for side, holes in enumerate(sides):
        new_side = next(k for k, edge in enumerate(sides) if image[holes[0]] in edge)
        new[image, NEAR + new_side] = old[:, NEAR + side]

    ways = zip(STEPS, ("open_east", "open_north", "open_diagonal"), strict=True)
    opens = {step: names.index(name) for step, name in ways if name in names}
    halves = [slice(first, first + len(geometry.DISCS)) for first in _disc_planes(names)]
    stored = np.r_[*opens.values(), *halves]
    new[:, stored] = old[:, stored]  # For the entries that are always 0.
    for step, plane in opens.items():
        for hole in geometry.passages(step):
            low, high = sorted(image[[hole, hole + step]])
            new[low, opens[high - low]] = old[hole, plane]
    for square in SQUARES:
        place, swapped = _square_image(motion, square)
        for target, source in zip(halves[::-1] if swapped else halves, halves, strict=True):
            new[place, target] = old[square, source]
    return new


@dataclass(frozen=True)
class PassageMap(SymmetryMap):
    motion: str
    colours: str  # What each of `COLOURS` becomes.

    @property
    def name(self) -> str:
        parts = [self.motion] * (self.motion != _STILL)
        parts += [f"{COLOURS} to {self.colours}"] * (self.colours != COLOURS)
        return ", ".join(parts) or super().name

    @property
    def inverse(self) -> Self:
        back = np.argsort(_IMAGES[self.motion])
        motion = next(name for name, image in _IMAGES.items() if np.array_equal(image, back))
        colours = COLOURS.translate(str.maketrans(self.colours, COLOURS))
        return replace(self, motion=motion, colours=colours)

    def plane_sources(self) -> Array:
        sources = _moved_planes(self.plane_names, self.motion).copy()
        before = np.array([self.colours.index(colour) for colour in COLOURS])
        for first in (SHOWING, *_disc_planes(self.plane_names)):
            sources[:, first : first + len(COLOURS)] = sources[:, first + before]
        return sources

    def change_levels(self, planes: Array, names: tuple[str, ...]) -> None:
        """In `skill`, some planes show a die's colour as a level."""
        dice = [index for index, name in enumerate(names) if name.startswith("die_")]
        if dice and self.colours != COLOURS:
            levels = np.arange(len(COLOURS), dtype=np.float32) * (ON // (len(COLOURS) - 1))
            if planes.dtype != np.uint8:
                levels *= np.float32(1 / ON)
            faces = np.rint(planes[..., dice] / levels[1]).astype(int)
            planes[..., dice] = levels[(faces + COLOURS.index(self.colours[0])) % len(COLOURS)]

    def action_images(self, actions: Array) -> Array:
        holes = _IMAGES[self.motion]
        actions[:STOP] = np.concatenate([PEG + holes, MASTER + holes])
        return actions

    def recoloured(self, letters: str) -> str:
        return letters.translate(str.maketrans(COLOURS, self.colours))

    def position(self, data: dict[str, Any]) -> dict[str, Any]:
        def moved(hole: str | None) -> str | None:
            return hole and geometry.NAMES[_IMAGES[self.motion][geometry.HOLES[hole]]]

        letters = self.recoloured("".join(data["discs"]))
        each, squares = len(letters) // len(SQUARES), {}
        for k, square in enumerate(SQUARES):
            place, swapped = _square_image(self.motion, square)
            squares[place] = letters[k * each : (k + 1) * each][:: -1 if swapped else 1]
        dice = data["dice"]
        dice = self.recoloured(dice) if isinstance(dice, str) else [*map(self.recoloured, dice)]
        return data | {
            "discs": in_rows("".join(squares[square] for square in SQUARES)),
            "pegs": {moved(hole): player for hole, player in data["pegs"].items()},
            "masters": [moved(hole) for hole in data["masters"]],
            "dice": dice,
            "at": moved(data["at"]),
        }
