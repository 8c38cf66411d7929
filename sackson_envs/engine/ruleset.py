"""What a game tells Python about itself. Its compiled side is in `hooks`."""

import math
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from importlib.util import find_spec
from inspect import Parameter
from typing import Any, ClassVar, Self

import numpy as np

from sackson_envs.base.checks import one_of, whole_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.pickling import from_fields, to_fields
from sackson_envs.base.types import Array
from sackson_envs.engine.position import TRUNCATED, resume_all


@dataclass(frozen=True)
class Option:
    """One option of a game. A default of `None` depends on the other options."""

    name: str
    default: int | str | None
    allowed: range | tuple[str, ...]
    help: str
    is_quiet: bool = False  # Left out of `options` at its default.

    def checked(self, value: object) -> int | str | None:
        if value is None and self.default is None:
            return None
        if isinstance(self.allowed, range):
            return whole_number(self.name, value, self.allowed[0], self.allowed[-1])
        return one_of(self.name, value, self.allowed)

    @property
    def description(self) -> str:
        values = (
            f"from {self.allowed[0]} to {self.allowed[-1]:,}"
            if isinstance(self.allowed, range)
            else " or ".join(f'"{word}"' for word in self.allowed)
        )
        return f"{self.help[0].upper()}{self.help[1:]}. It is {values}."

    def parameter(self, default: object) -> Parameter:
        """The option as a keyword in a signature."""
        kind: Any = type(self.allowed[0])
        annotation = kind | None if self.default is None else kind
        return Parameter(self.name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


@dataclass(frozen=True)
class Bag:
    """Part of a deal: each place in turn gets one of the items left, all equally likely."""

    items: Mapping[str, int]  # How many there are of each kind.
    places: Sequence[str]


@dataclass(frozen=True)
class SymmetryMap:
    """A symmetry as a game states it: where each number goes.

    This one is the identity. A game's subclass adds the fields that tell its symmetries apart.
    """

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
        """Change, in place, the values that moving entries leaves wrong. Channels are last."""

    def action_images(self, actions: Array) -> Array:
        """Give the image of each action. `actions` holds all of them, in order."""
        return actions

    def recoloured(self, letters: str) -> str:
        return letters

    def position(self, data: dict[str, Any]) -> dict[str, Any]:
        return data


class Ruleset(ABC):
    """One game with its options. A `position` here is an array of one position struct."""

    name: ClassVar[str]
    title: ClassVar[str]
    known_options: ClassVar[tuple[Option, ...]] = ()
    # Options with a value that the stamp leaves out, so that a game can gain an option and keep
    # the keys and the bytes of the positions that it had.
    unstamped: ClassVar[tuple[tuple[str, Any], ...]] = ()
    position_format: ClassVar[int] = 1  # The version of a position's dict.
    position_keys: ClassVar[tuple[str, ...]] = ()  # Those of a position's dict, after its header.
    stored_fields: tuple[str, ...] = ()  # Those from which `resume` gets the rest. By default all.

    options: dict[str, Any]
    board: Array  # One board struct.
    position_dtype: np.dtype[Any]
    grid: tuple[int, int]  # The rows and columns of a plane.
    plane_names: tuple[str, ...]
    num_actions: int
    fact_count = 0  # The rows that the hook `describe` may name.
    max_actions: int
    max_score: int
    throw_names: tuple[str, ...] = ()
    has_chance = False  # Whether dice are thrown after the deal.
    is_solvable = False  # Whether a search can prove the margins of its endgames.
    expert_budget = 0  # Nodes an action for two players, else simulations. At 0 it uses `plan`.
    value_unit = "points"  # Of `standing` and of `expert`'s values.

    def __init__(self, **options: Any) -> None:
        self.options = options

    @cached_property
    def raw_plane_names(self) -> tuple[str, ...]:
        """Those of `plane_names` that `paint_raw` writes, in the same order."""
        return self.plane_names

    @cached_property
    def lowest_margin(self) -> float:
        """No margin reward is lower."""
        return -self.max_score / float(self.board["margin_unit"][0])

    @cached_property
    def has_drawing(self) -> bool:
        return bool(self.package and find_spec(f"{self.package}.drawing"))

    def lacks(self, piece: str) -> InvalidOptionError:
        return InvalidOptionError(f"This needs {piece}, which the game {self.name} lacks.")

    @property
    def package(self) -> str:
        """The game's folder. It also holds `drawing.py`, and the rules in prose as `NAME.txt`."""
        return type(self).__module__.rpartition(".")[0]

    @cached_property
    def players(self) -> int:
        return int(self.board["players"][0])

    @cached_property
    def observation_shape(self) -> tuple[int, int, int]:
        return (*self.grid, len(self.plane_names))

    @cached_property
    def plane_size(self) -> int:
        return math.prod(self.observation_shape)

    def cells(self) -> dict[int, tuple[int, int]]:
        """The places of a flat plane that are on the board, each with its row and its column."""
        return {spot: divmod(spot, self.grid[1]) for spot in range(math.prod(self.grid))}

    def pack(self, positions: Array) -> dict[str, Any]:
        """Any number of positions as plain arrays, which do not depend on the struct's layout."""
        return to_fields(positions, self.stored_fields)

    def unpack(self, fields: Any) -> Array:
        positions = np.zeros(len(fields["player"]), self.position_dtype)
        resume_all(self.board, from_fields(positions, fields, self.stored_fields))
        return positions

    def at_limit(self, positions: Array) -> Array:
        """For any number of positions: whether the game ended by reaching a limit on its length."""
        return positions["status"] == TRUNCATED

    def symmetries(self) -> tuple[SymmetryMap, ...]:
        """The maps under which the game plays the same, the identity first."""
        return (SymmetryMap(self.plane_names, self.grid),)

    @property
    def expert_weights(self) -> Array:
        """What the hooks `forecast` and `plan` are given."""
        raise self.lacks("an expert")

    @abstractmethod
    def action_names(self, player: int) -> list[str | None]:
        """Each action's name when `player` makes it; `None` for a number that is never legal."""

    def why_illegal(self, position: Array, action: int) -> str:
        """A clause that says what speaks against a named action that is not legal."""
        return "the rules do not allow it here"

    def effect(self, before: Array, action: int, after: Array) -> str:
        """What a legal action does that its name leaves unsaid. It never tells the next throw."""
        return ""

    def write(self, position: Array) -> dict[str, Any]:
        """The position as JSON data, under `position_keys`."""
        raise self.lacks("the method write")

    def read(self, data: Mapping[str, Any]) -> Array:
        """The position that `data` describes. Raises `InvalidPositionError` if it cannot be."""
        raise self.lacks("the method read")

    def bags(self) -> list[Bag]:
        """The deal as single draws, for toolkits that want every chance event spelled out."""
        raise self.lacks("the method bags")

    def opening(self, drawn: Sequence[str]) -> dict[str, Any]:
        """The position, as `write` gives it, after an item was drawn for each place of `bags`."""
        raise self.lacks("the method opening")

    def text(self, position: Array, scores: list[int]) -> str:
        """The board as plain text."""
        raise self.lacks("the method text")

    @property
    def prose(self) -> str:
        """The rules for these options, from `NAME.txt`.

        There, `{edges}` stands for an option's value, and a line that begins with conditions such
        as `[players=3,5]` is left out unless all of them hold.
        """
        if not self.package or not files(self.package).joinpath(f"{self.name}.txt").is_file():
            raise self.lacks(f"the rules in prose, as {self.name}.txt")
        text = files(self.package).joinpath(f"{self.name}.txt").read_text("utf-8")
        values = {option.name: option.default for option in self.known_options} | self.options
        for name, value in values.items():
            text = re.sub(rf"\[{name}=(\w+,)*{value}(,\w+)*\]", "", text)
            text = text.replace(f"{{{name}}}", str(value))
        return re.sub(r"(?m)^\[\w+=.*\n", "", text)

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self.options == other.options

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.name, *self.options.items()))

    @property
    def stamp(self) -> int:
        """A number for the game and its options, which is never 0."""
        options = [option for option in self.options.items() if option not in self.unstamped]
        return zlib.crc32(self._call(options).encode()) or 1

    def _call(self, options: Iterable[tuple[str, Any]]) -> str:
        keywords = "".join(f", {name}={value!r}" for name, value in options)
        return f"game({self.name!r}{keywords})"

    def __repr__(self) -> str:
        return self._call(self.options.items())
