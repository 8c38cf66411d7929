"""The bots of one game, made ready for a compiled loop."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sackson_envs.base.threads import NO_HALT, run_interruptibly
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import OUTSIDE, Bot
from sackson_envs.bots.play_loop import NETWORK
from sackson_envs.bots.search import tree
from sackson_envs.core.game import Game
from sackson_envs.engine.position import MAX_PLAYERS
from sackson_envs.jit.float_vectors import BLOCK

SIMULATION_SECONDS = 6e-6  # Roughly.
_NO_NETWORK = np.zeros((0, 0), BLOCK)


class Lineup:
    """Some bots of a game, as compiled loops take them."""

    def __init__(self, game: Game, bots: Sequence[Bot]) -> None:
        self.bots, self.codes, self._rules = bots, np.array([bot.code for bot in bots]), game.rules
        networks = [bot.network_for(game) for bot in bots] + [None] * (MAX_PLAYERS - len(bots))
        given = tuple(_NO_NETWORK if network is None else network for network in networks)
        self._networks = given if any(map(len, given)) else None
        self._simulations = [max(bot.code, 0) % NETWORK for bot in bots]
        self._searches = any(self._simulations)
        # A step may have to be undone if a bot can raise, or a search be interrupted.
        self.may_fail = self._searches or OUTSIDE in self.codes

    def run(
        self,
        loop: Callable[..., None],
        count: int,
        threads: int,
        *arguments: Any,
        whole_games: bool = False,
    ) -> None:
        """Call `loop(span, threads, *arguments, workspace, halt)` for `count` games.

        A search needs a tree for each thread. It may take long, as whole games do, so both run
        where Ctrl-C can stop them.
        """
        if not self._searches and not whole_games:
            loop(
                range(count),
                threads,
                *arguments,
                self._networks and (None, self._networks),
                NO_HALT,
            )
            return

        def block(span: range, halt: Array) -> None:
            nodes = tree.new_tree(self._rules, max(self._simulations)) if self._searches else None
            workspace = (nodes, self._networks) if self._searches or self._networks else None
            loop(span, 1, *arguments, workspace, halt)

        seconds = count * sum(self._simulations) * SIMULATION_SECONDS
        run_interruptibly(block, count, threads, math.inf if whole_games else seconds)
