"""A game with its options."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sackson_envs.core import chance
from sackson_envs.core.batch import Batch
from sackson_envs.core.notation import Notation
from sackson_envs.core.output import FEWEST_LEVELS
from sackson_envs.core.position import MAX_PLANE_BYTES, MAX_PLAYERS
from sackson_envs.core.ruleset import Ruleset
from sackson_envs.core.state import State
from sackson_envs.core.symmetry import Symmetry


class Game:
    """An immutable game, as `sackson_envs.game` returns it."""

    rules: Ruleset
    name: str
    num_players: int
    num_actions: int
    observation_shape: tuple[int, int, int]
    plane_names: tuple[str, ...]
    max_actions: int
    """No game has more actions than this."""

    def __init__(self, rules: Ruleset) -> None:
        vars(self).update(
            rules=rules,
            name=rules.name,
            num_players=int(rules.board["players"][0]),
            num_actions=rules.num_actions,
            observation_shape=(*rules.grid, len(rules.plane_names)),
            plane_names=rules.plane_names,
            max_actions=rules.max_actions,
        )
        sizes = int(np.prod(self.observation_shape)), self.num_actions
        if self.num_players > MAX_PLAYERS or max(sizes) > MAX_PLANE_BYTES:
            raise ValueError(f"{self.name} is larger than the core has room for.")
        if sizes[0] < FEWEST_LEVELS:
            raise ValueError(f"{self.name} needs planes of {FEWEST_LEVELS} values or more.")

    @property
    def options(self) -> dict[str, Any]:
        """Every option, defaults included."""
        return dict(self.rules.options)

    @cached_property
    def notation(self) -> Notation:
        return Notation(self.rules)

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        """Every mirror, rotation and change of colours that holds here. The identity is first."""
        return self.rules.symmetries(self)

    def new(self, seed: int | None = None) -> State:
        """Deal a game. The seed fixes the deal and all dice."""
        return State.dealt(self, chance.streams(chance.key_of(seed), chance.DICE))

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
    ) -> Batch:
        """`n` games that step together.

        `dtype=np.uint8` scales the planes to 0-255. `copy=False` makes every step overwrite the
        arrays of the one before. `threads` defaults to the CPUs that the process may use.
        """
        return Batch(self, n, seed, threads, dtype, copy, reward, shaping, illegal)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A game is immutable: make another to change its {name}.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and (self.name, self.options) == (other.name, other.options)

    def __hash__(self) -> int:
        return hash((self.name, *self.rules.options.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        from sackson_envs.core.catalog import game_from

        return game_from, (self.name, self.options)

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"game({self.name!r}{options})"
