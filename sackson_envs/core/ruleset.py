"""What a game tells Python about itself. Its compiled side is in `hooks`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sackson_envs.core.checks import one_of, whole_number
from sackson_envs.core.compiler import Array
from sackson_envs.core.symmetry import Symmetry

if TYPE_CHECKING:
    from sackson_envs.core.game import Game


@dataclass(frozen=True)
class Option:
    """One option of a game. A default of `None` depends on the other options."""

    name: str
    default: int | str | None
    allowed: range | tuple[str, ...]
    help: str

    def checked(self, value: object) -> int | str | None:
        if value is None and self.default is None:
            return None
        if isinstance(self.allowed, range):
            return whole_number(self.name, value, self.allowed[0], self.allowed[-1])
        return one_of(self.name, value, self.allowed)


@dataclass(frozen=True)
class Bag:
    """Part of a deal: each place in turn gets one of the items left, all equally likely."""

    items: Mapping[str, int]  # How many there are of each kind.
    places: Sequence[str]


class Ruleset(ABC):
    """One game with its options. A `position` here is an array of one position record."""

    name: ClassVar[str]
    title: ClassVar[str]
    known_options: ClassVar[tuple[Option, ...]]
    position_keys: ClassVar[tuple[str, ...]]  # Those of a position's dict, after its header.

    options: dict[str, Any]
    board: Array  # One board record.
    position_dtype: np.dtype[Any]
    grid: tuple[int, int]  # The rows and columns of a plane.
    plane_names: tuple[str, ...]
    num_actions: int
    action_planes: int  # Actions begin with this many grids; the rest belong to no cell.
    leaping_planes = 0  # The first grids may hold actions that end far from their cell.
    hint_count = 0
    max_actions: int
    max_score: int
    lowest_margin: float  # No margin reward is lower.
    throw_names: tuple[str, ...] = ()

    @abstractmethod
    def __init__(self, **options: Any) -> None: ...

    @property
    def package(self) -> str:
        """The game's folder. It also holds `drawing.py`, and the rules in prose as `NAME.txt`."""
        return type(self).__module__.rpartition(".")[0]

    def symmetries(self, game: "Game") -> tuple[Symmetry, ...]:
        """The symmetries of the game that has these rules, the identity first."""
        return (Symmetry(game),)

    def landings(self, planes: Array, games: Array, spots: Array) -> Array:
        """For some spots of some games, the spot where each leaping action from there would end.

        `planes` are bytes, as games × spots × planes. A spot is a place in a flat plane.
        """
        return np.empty((len(spots), 0), np.int64)

    def hints(self, planes: Array, games: Array, spots: Array) -> Array:
        """For the same spots, `hint_count` small floats that help the recipes' network to learn."""
        return np.empty((len(spots), 0), np.float32)

    @abstractmethod
    def action_names(self, player: int) -> list[str | None]:
        """Each action's name when `player` makes it; `None` for a number that is never legal."""

    @abstractmethod
    def why_illegal(self, position: Array, action: int) -> str:
        """A clause that says what speaks against a named action that is not legal."""

    @abstractmethod
    def write(self, position: Array) -> dict[str, Any]:
        """The position as JSON data, under `position_keys`."""

    @abstractmethod
    def read(self, data: Mapping[str, Any]) -> Array:
        """The position that `data` describes. Raises `InvalidPositionError` if it cannot be."""

    @abstractmethod
    def bags(self) -> list[Bag]:
        """The deal as single draws, for toolkits that want every chance event spelled out."""

    @abstractmethod
    def opening(self, drawn: Sequence[str]) -> dict[str, Any]:
        """The position, as `write` gives it, after an item was drawn for each place of `bags`."""

    @abstractmethod
    def text(self, position: Array, scores: list[int]) -> str:
        """The board as plain text."""
