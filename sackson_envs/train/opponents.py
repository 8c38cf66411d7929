"""A run's opponents: the user's players, and the pool of the network's own earlier copies."""

from collections.abc import Callable, Sequence
from typing import Any

from sackson_envs.base.checks import brief, squeezed
from sackson_envs.base.errors import InvalidOptionError
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.pool import Pool
from sackson_envs.bots.specs import as_bot
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.matches.changes import digest_of_play
from sackson_envs.train.replay import COPIES

_EARLIER = "earlier"


def checked_opponents(name: str, players: Any) -> tuple[Any, ...]:
    if isinstance(players, Pool):
        return (players,)
    if isinstance(players, str) or not isinstance(players, Sequence):
        raise InvalidOptionError(
            f"{name} must be a list of bot specs, bots or functions, not {brief(players)}."
        )
    return tuple(players)


class Opponents:
    """`bots` has a bot for each of a user's `opponents`, and `None` for each that is "earlier"."""

    def __init__(self, game: Game, players: Any) -> None:
        self._game, self._digests = game, dict[int, str]()
        self._pool: tuple[object, Pool] | None = None  # Some copies, and the pool made of them.
        self.bots = [
            None if isinstance(each, str) and squeezed(each) == _EARLIER else as_bot(each)
            for each in checked_opponents("opponents", players)
        ]
        self.earlier = [place for place, bot in enumerate(self.bots) if bot is None]
        self._given = [bot for bot in self.bots if bot is not None]
        for bot in self._given:
            bot.check(game)

    def players(self, copies: Sequence[Any], bot_of: Callable[[Any], Bot]) -> list[Any]:
        """The opponents for the next games. The oldest of a full set of copies begins no more."""
        if self.earlier and (self._pool is None or self._pool[0] is not copies):
            weights = [len(copies) < COPIES] + [True] * (len(copies) - 1)
            self._pool = copies, Pool(list(map(bot_of, copies)), weights)
        return [self._pool and self._pool[1] if bot is None else bot for bot in self.bots]

    def labels(self) -> list[object]:
        """What stands for each opponent in a header: its name, or a pool's weights by name."""
        return [
            dict(zip(bot.names, bot.weights, strict=True))
            if isinstance(bot, Pool)
            else getattr(bot, "name", _EARLIER)
            for bot in self.bots
        ]

    def plays(self, starts: Positions | None) -> list[str]:
        """A digest of each bot's play, which tells whether a name still means the same bot."""
        bots = [bot for each in self._given for bot in each.seated_bots().bots]
        for bot in bots:
            if id(bot) not in self._digests:
                self._digests[id(bot)] = digest_of_play(self._game, bot, starts)
        return [self._digests[id(bot)] for bot in bots]
