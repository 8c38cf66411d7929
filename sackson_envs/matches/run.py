"""The options of a run of games between bots.

A run goes one way. A `Runner` plays it in chunks, on threads or on Ray, and the chunks pass through
`sinks` to whatever adds up the results.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from sackson_envs.base.checks import whole_number
from sackson_envs.base.cpus import thread_count
from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.bots.bot import Bot
from sackson_envs.bots.specs import lineup
from sackson_envs.core.chunk import Chunk
from sackson_envs.core.game import Game, as_game
from sackson_envs.core.positions import Positions


@dataclass(frozen=True)
class Run:
    """Some games to play. Game `i` of a seed is the same, wherever and in whatever chunk it is."""

    game: Game
    bots: list[Bot]
    games: range
    seed: int | None
    threads: int | None
    log: bool = False
    may_forfeit: bool = False  # Whether a bot that `forfeits` may end a game unfinished.
    starts: Positions | None = None  # In place of deals. Game `i` has number `i`, in a cycle.
    convert: Callable[[Chunk], Any] | None = None  # Is applied to each chunk where it was played.

    @classmethod
    def of(cls, game: object, bots: object, games: object, seed: object, threads: object) -> "Run":
        """Check a user's arguments, and make the run that they describe."""
        game = as_game(game)
        return cls(
            game,
            lineup(game, bots, game.num_players, "bots"),
            range(whole_number("games", games, 1, MAX_GAMES)),
            None if seed is None else whole_number("seed", seed, 0),
            None if threads is None else thread_count(threads),
        )

    @property
    def unit(self) -> int:
        """The number of games at whose multiples chunks must end.

        A network's output can differ in the last bits with the size of its input, so that size is
        fixed if one may play.
        """
        seated = (bot for each in self.bots for bot in each.seated_bots().bots)
        return 1 if all(bot.is_exact for bot in seated) else 256


Runner: TypeAlias = Callable[[Run], Iterator[Any]]
"""A function that plays a run. It compiles before it returns, and yields the chunks in order."""
