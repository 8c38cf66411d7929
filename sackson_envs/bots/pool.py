"""A pool of players, from which each game draws its own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from sackson_envs.base.checks import as_array, brief, real_number
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.base.limits import MAX_POOL_MEMBERS
from sackson_envs.base.pickling import stored
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot, Members, Query
from sackson_envs.bots.specs import Player, as_bot, named_bots
from sackson_envs.core.game import Game


class Pool(Bot):
    """A population of players. Each game draws one member for each seat that the pool holds.

    The draw comes from the game's own seed, and the member plays that game to its end. New members
    and new weights take effect in the games that begin afterwards.

    Args:
        players: A list of players, or a dict of them by name. A pool among them is copied.
        weights: A number of 0 or more for each, in proportion to which it is drawn. By default all
            have 1.

    Raises:
        InvalidOptionError: If a member is no player, or the weights do not fit.
    """

    _pickled: ClassVar = stored("_names _parts _weights _game")
    _derived = "_members"

    name = "pool"
    _game: Game | None = None  # The last that it was checked for, which a new member must know too.

    def __init__(
        self, players: Sequence[Player] | Mapping[str, Player], weights: ArrayLike | None = None
    ) -> None:
        names: list[str] = []
        parts = []
        for name, _, bot in named_bots("A pool's players", players):
            while name in names:
                name += f"#{len(names) + 1}"
            names.append(name)
            parts.append(tuple(bot.seated_bots()[:2]))
        self._set(names, parts, np.ones(len(names)) if weights is None else weights)

    @property
    def names(self) -> list[str]:
        """The members' names. `info["opponents"]` gives places in this list."""
        return self._names.copy()

    @property
    def weights(self) -> Array:
        """The members' weights, as a read-only array. Assign a whole list to change them."""
        return np.broadcast_to(self._weights, len(self._weights))

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        self._set(self._names, self._parts, weights)

    def add(self, name: str, player: Player, weight: float = 1) -> None:
        """Add a member, who comes last in `names`.

        Args:
            name: One that no member has yet.
            player: Any player.
            weight: A number of 0 or more.

        Raises:
            InvalidOptionError: If the name is taken, the weight is out of range, or the player
                cannot play the game in which the pool is used.
        """
        if not isinstance(name, str) or name in self._names:
            raise InvalidOptionError(f"name must be a text that no member has, not {brief(name)}.")
        weights = [*self._weights, real_number("weight", weight, 0, np.finfo(float).max.item())]
        bot = as_bot(player)
        if self._game:
            bot.check(self._game)
        self._set([*self._names, name], [*self._parts, tuple(bot.seated_bots()[:2])], weights)

    def _set(self, names: list[str], parts: list[Any], given: ArrayLike) -> None:
        """Check a new state and take it on. A part is a member's bots with their shares of it."""
        weights = as_array(given, "weights must be a list of numbers")
        if weights.shape != (len(names),) or weights.dtype.kind not in "biuf":
            raise InvalidOptionError(
                f"weights must be {len(names)} numbers, one for each member, not {brief(given)}."
            )
        if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
            raise InvalidOptionError(
                f"weights must be finite, 0 or more, and not all 0. They are {brief(given)}."
            )
        bots, weights = [bot for own, _ in parts for bot in own], weights.astype(float)
        if len(bots) > MAX_POOL_MEMBERS:
            raise InvalidOptionError(f"A pool can have at most {MAX_POOL_MEMBERS:,} members.")
        places = np.repeat(range(len(parts)), [len(own) for own, _ in parts])
        shares = np.concatenate([own for _, own in parts]) * (weights / weights.max())[places]
        self._names, self._parts, self._weights = names, parts, weights
        self._members = Members(bots, shares / shares.sum(), places)

    def seated_bots(self) -> Members:
        return self._members

    def wrapped(self, wrap: Callable[[Bot], Bot]) -> Self:
        """For the package's own use: a pool like this one, with `wrap(bot)` in each bot's place."""
        pool = type(self).__new__(type(self))
        vars(pool).update(vars(self))
        parts = [(list(map(wrap, bots)), shares) for bots, shares in self._parts]
        pool._set(self._names, parts, self._weights)
        return pool

    def check(self, game: Game) -> None:
        """Make sure that every member can play a game.

        Args:
            game: The game, with its options.

        Raises:
            InvalidOptionError: If one cannot.
        """
        for bot in self._members.bots:
            bot.check(game)
        self._game = game

    def act_in_positions(self, query: Query) -> Array:
        raise InvalidOptionError(
            "A pool keeps one member for a whole game, but here it cannot tell which game a "
            "position belongs to. Ask one of its members, or use the pool as an environment's "
            "opponent, or in selfplay, arena or evaluate."
        )

    def _add_helpers(self) -> None:
        self._set(self._names, self._parts, self._weights)

    def __repr__(self) -> str:
        members = zip(self._names, self._weights, strict=True)
        return f"<Pool {', '.join(f'{name}: {weight:g}' for name, weight in members)}>"
