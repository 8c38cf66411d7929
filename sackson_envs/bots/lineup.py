"""The bots of one game, made ready for a compiled loop."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sackson_envs.base.threads import NO_HALT, run_interruptibly
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import OUTSIDE, Bot, Query
from sackson_envs.bots.play_loop import NETWORK, draw_members
from sackson_envs.bots.search import tree
from sackson_envs.core.game import Game
from sackson_envs.jit.compiler import entry

SIMULATION_SECONDS = 6e-6  # Roughly.


class Lineup:
    """The players in some places of a game, such as the seats beside a learner.

    `bots` lists the first member of every place, then the second of every place, and so on, so a
    bot keeps its number when a pool grows. A player that is no pool is its own first member. With
    a pool, a game keeps the number of the bot in each seat, in a row of `members`.
    """

    def __init__(self, game: Game, players: Sequence[Bot]) -> None:
        self.game, self.players = game, players
        found = [player.seated_bots() for player in players]
        self._pools = [pair for pair in zip(players, found, strict=True) if pair[1].places[0] >= 0]
        cells = [
            (each, min(k, len(each.bots) - 1))
            for k in range(max(len(each.bots) for each in found))
            for each in found
        ]
        self.bots = [each.bots[k] for each, k in cells]
        self.codes = np.array([bot.code for bot in self.bots])
        self.bounds: Array | None = None  # For each bot, its share and those before it in its pool.
        if self._pools:
            totals = {id(each): each.shares.cumsum() for each in found}
            bounds = [totals[id(each)][k] / totals[id(each)][-1] for each, k in cells]
            self.bounds = np.array(bounds)
            self._places = np.array([*(each.places[k] for each, k in cells), -1])
        self.for_loops = self.codes, self.bounds
        numbers = {id(bot): k for k, bot in reversed(list(enumerate(self.bots)))}
        self._firsts = np.array([numbers[id(bot)] for bot in self.bots])  # A bot may have several.
        self.only = self.bots[0] if len(numbers) == 1 else None  # The bot in all places.
        self._arrays = [bot.network_for(game) for bot in self.bots]  # The loops get addresses.
        rows = [(0, 0, 0) if a is None else (a.ctypes.data, *a.shape) for a in self._arrays]
        self._networks = np.array(rows, np.int64) if any(map(any, rows)) else None
        self._simulations = max(max(bot.code, 0) % NETWORK for bot in self.bots)
        # A step may have to be undone if a bot can raise, or a search be interrupted.
        self.may_fail = bool(self._simulations) or OUTSIDE in self.codes

    def current(self) -> "Lineup":
        """This lineup, or a new one if one of its pools has changed."""
        for pool, members in self._pools:
            if pool.seated_bots() is not members:
                return Lineup(self.game, self.players)
        return self

    def draw(self, seats: Array, streams: Array) -> Array:
        """Draw the `members` of some games, each of which has one seat that the lineup leaves out.

        The streams move on. With a place for every player, the seat left out is their number.
        """
        members = np.empty((len(seats), self.game.num_players), np.int64)
        bounds = np.ones(len(self.players)) if self.bounds is None else self.bounds
        _draw_each(bounds, len(self.players), seats.astype(np.int64), streams, members)
        return members

    def places_in_pools(self, members: Array) -> Array:
        """For each of the `members`, its place among its pool's names, or -1 if it has no pool."""
        return self._places.take(members)

    def ask(self, query: Query, movers: Array) -> Array:
        """Ask the bot with the number `movers[k]` for an action in the query's game `k`.

        Each bot is called once, with only its own games. The query's `may_forfeit` holds only for
        a bot that `forfeits`.
        """
        positions, games, streams, threads, may_forfeit = query

        def answers(bot: Bot, its: Array) -> Array:
            forfeits = may_forfeit and bot.forfeits
            return bot.act_in_positions(Query(positions, its, streams, threads, forfeits))

        if self.only is not None:
            return answers(self.only, games)
        actions, owners = np.empty(len(games), np.int64), self._firsts[movers]
        for number in np.bincount(owners).nonzero()[0].tolist():
            is_its = owners == number
            actions[is_its] = answers(self.bots[number], games[is_its])
        return actions

    def run(
        self, loop: Any, count: int, threads: int, *arguments: Any, whole_games: bool = False
    ) -> None:
        """Call `loop(span, threads, *arguments, workspace, halt)` for `count` games.

        A search needs a tree for each thread. It may take long, as whole games do, so both run
        where Ctrl-C can stop them.
        """
        plain = None if self._networks is None else (None, self._networks)
        if not self._simulations and not whole_games:
            loop(range(count), threads, *arguments, plain, NO_HALT)
            return

        def block(span: range, halt: Array) -> None:
            nodes = tree.new_tree(self.game.rules, self._simulations) if self._simulations else None
            loop(span, 1, *arguments, plain if nodes is None else (nodes, self._networks), halt)

        seconds = count * len(self.players) * self._simulations * SIMULATION_SECONDS
        run_interruptibly(block, count, threads, math.inf if whole_games else seconds)


@entry
def _draw_each(bounds: Array, places: int, seats: Array, streams: Array, members: Array) -> None:
    for i in range(len(members)):
        draw_members(bounds, places, seats[i], streams[i], members[i])
