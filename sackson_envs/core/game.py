"""A game with its options."""

import functools
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.base.checks import flag, whole_number
from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.base.pickling import PICKLE_FORMAT
from sackson_envs.base.resources import check_memory, thread_count
from sackson_envs.base.types import FilePath, Planes
from sackson_envs.core.batch import Batch
from sackson_envs.core.positions import Positions
from sackson_envs.core.starts import Starts, start_pool
from sackson_envs.core.state import State, applier_of
from sackson_envs.core.symmetry import Symmetry
from sackson_envs.core.tables import Tables
from sackson_envs.engine.catalog import find_ruleset, pickled_ruleset, stored_ruleset
from sackson_envs.engine.game_arrays import GameArrays
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.notation import Notation
from sackson_envs.engine.pure_steps import deal_each
from sackson_envs.engine.random_streams import FOR_DICE, key_of, new_streams
from sackson_envs.engine.reading import read_position
from sackson_envs.engine.rewards import checked_payoff
from sackson_envs.engine.ruleset import Ruleset


class Game:
    """An immutable game, as `sackson_envs.game` returns it."""

    rules: Ruleset
    name: str
    num_players: int
    num_actions: int
    observation_shape: tuple[int, int, int]
    plane_names: tuple[str, ...]
    raw_plane_names: tuple[str, ...]
    """The names of the planes that show only the position itself, as `planes="raw"` gives them."""
    max_actions: int
    """The most actions that one game can take, from the deal to the end."""

    def __init__(self, rules: Ruleset) -> None:
        same = ("name", "num_actions", "observation_shape", "plane_names", "max_actions")
        vars(self)["raw_plane_names"] = rules.raw_plane_names
        vars(self).update({name: getattr(rules, name) for name in same})
        vars(self).update(rules=rules, num_players=rules.players)

    @property
    def options(self) -> dict[str, Any]:
        """All the options, defaults included. Only `range` is left out where it is the default."""
        return dict(self.rules.options)

    @cached_property
    def notation(self) -> Notation:
        return Notation(self.rules)

    @cached_property
    def applier(self) -> Callable[..., tuple[int, int, int]]:
        """For the package's own use: the compiled function that makes a state's action."""
        return applier_of(self.rules)

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        """Every mirror, rotation and change of colours that holds here. The identity is first."""
        return tuple(Symmetry(self, each) for each in self.rules.symmetries())

    @cached_property
    def tables(self) -> Tables:
        """The game's lookup tables, which the functions of `sackson_envs.kernels` take."""
        return Tables(self.rules)

    def new(self, seed: int | None = None) -> State:
        """Deal a game.

        Args:
            seed: Fixes the deal and all dice.

        Returns:
            The game's first state.

        Raises:
            InvalidOptionError: If the seed is no whole number from 0 up.
        """
        return State.dealt(self, new_streams(key_of(seed), FOR_DICE))

    def deal(self, n: int, seed: int | None = None, *, threads: int | None = None) -> Positions:
        """Deal many games, as an array of positions.

        Args:
            n: How many.
            seed: Fixes the deals, which are those of a `batch` with that seed.
            threads: The most threads to use, by default all. They do not change the result.

        Returns:
            The first position of each game.

        Raises:
            InvalidOptionError: If that many would not fit in memory.
        """
        n, dtype = whole_number("The number of games", n, 0, MAX_GAMES), self.rules.position_dtype
        key, threads = np.uint64(key_of(seed)), thread_count(threads)
        check_memory(n, "positions", dtype.itemsize)
        deal_each(range(n), threads, self.rules.board, key, dealt := np.zeros(n, dtype))
        return Positions(self, dealt)

    def batch(
        self,
        n: int,
        seed: int | None = None,
        threads: int | None = None,
        dtype: DTypeLike = np.float32,
        copy: bool = True,
        *,
        reward: str = "margin",
        shaping: bool = False,
        illegal: str = "forfeit",
        planes: Planes = "all",
        channels_first: bool = False,
        starts: Starts | None = None,
    ) -> Batch:
        """Many games that step together, with every seat the caller's.

        Args:
            n: How many.
            seed: Fixes the deals, the dice and `random_actions`.
            threads: The most threads to use, by default all. They do not change the result.
            dtype: `np.float32` for planes from 0 to 1, or `np.uint8` for 0 to 255.
            copy: With `False`, every step overwrites the arrays of the one before.
            reward: "margin", "outcome" or "score".
            shaping: Also pay the change in each player's standing after every action.
            illegal: Whether an illegal action is to "forfeit" its game or to "raise".
            planes: "all", "raw" or a list of `plane_names`.
            channels_first: Whether the planes come before the rows and columns.
            starts: `Positions`, or a list of states or dicts, from which every new game is drawn.

        Returns:
            A batch, whose `reset` must be called first.

        Raises:
            InvalidOptionError: For a value out of range, or more games than fit in memory.
            InvalidPositionError: If a start is over, or one of another game.
        """
        layout = layout_of(self.rules, planes, channels_first, dtype)
        payoff, copy = checked_payoff(self.rules, reward, shaping, illegal), flag("copy", copy)
        n = whole_number("The number of games", n, 1, MAX_GAMES)
        # With fresh arrays, a caller holds one step's while the next is written.
        arrays = GameArrays(layout, n, threads, outputs=1 + copy)
        arrays.starts = None if starts is None else start_pool(self, starts).array
        return Batch(self, arrays, payoff, seed, copy)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A game is immutable: make another to change its {name}.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and self.rules == other.rules

    def __hash__(self) -> int:
        return hash(self.rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (PICKLE_FORMAT, self.name, self.options)

    def __repr__(self) -> str:
        return repr(self.rules)


_game_of = functools.lru_cache(maxsize=64)(Game)


def game(name: str, **options: Any) -> Game:
    """Choose a game and its options.

    Args:
        name: "thrust", "hex_thrust" or "passage".
        **options: Both THRUSTs take `range` ("column" or "ahead"), and hex THRUST takes `players`
            (2 to 6, by default 6). PASSAGE takes `players` (2 to 4), `variant` ("dice" or "skill"),
            `board` ("square" or "triangle"), `edges` (2 to 4), `max_rounds` (by default 200),
            `at_limit` ("score" or "truncate"), `masters` ("removable" or "blocking") and
            `skill_dice` ("own" or "shared"). Where no default is named, it is the first value,
            except that `edges` follows the number of players.

    Returns:
        The game, from which states, positions and batches are made.

    Raises:
        InvalidOptionError: For an unknown game or option, or a value out of range.
    """
    return game_from(name, options)


def game_from(name: object, options: object) -> Game:
    return _game_of(find_ruleset(name, options))


def stored_game(name: object, options: object) -> Game:
    """Find the game for a name and options that were read from a file or a pickle."""
    return _game_of(stored_ruleset(name, options))


def as_game(value: object) -> Game:
    """Return a game as it is, or find the game of a name with its default options."""
    return value if isinstance(value, Game) else game_from(value, {})


def _unpickled(version: int, name: str, options: dict[str, Any]) -> Game:
    return _game_of(pickled_ruleset(version, name, options))


def load_state(d: Mapping[str, Any] | FilePath, seed: int | None = None) -> State:
    """Load the state that `State.to_dict` described.

    Args:
        d: The dict, or the path of a JSON file that holds it.
        seed: Fixes the dice to come.

    Returns:
        A state without a history.

    Raises:
        InvalidPositionError: If the dict describes no position of its game.
        InvalidFileError: If the file cannot be read as JSON.
    """
    rules, array = read_position(d)
    return State(_game_of(rules), array, new_streams(key_of(seed), FOR_DICE))
