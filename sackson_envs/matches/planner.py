"""The planner: a player that knows one agent's policy, and plays games out with it."""

from collections.abc import Callable

import numpy as np

from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot
from sackson_envs.core.positions import Positions
from sackson_envs.engine.random_streams import offshoot
from sackson_envs.matches.run import Run
from sackson_envs.matches.selfplay import WIN_PARTS, win_parts
from sackson_envs.matches.threads import play_chunk

_BATCH = 4096  # The playouts that run side by side, and so the most rows that the agent gets.


class Planner(Bot):
    """Plays each legal action out to the end with the agent in every seat, and takes the best.

    A playout is a new game from that position, with its own dice, its own random numbers for the
    agent, and its own members of a pool. So the planner learns nothing about the real game's.
    Each action gets `playouts` of them, or only one if the first choice found no chance in them.
    """

    def __init__(self, agent: Bot, playouts: int, heartbeat: Callable[[], object]) -> None:
        super().__init__("planner", 0)
        self._agent, self._playouts, self._heartbeat = agent, playouts, heartbeat
        self.played = 0  # The playouts so far.

    def act_in_positions(
        self, positions: Positions, games: Array, streams: Array, threads: int, may_forfeit: bool
    ) -> Array:
        stream = offshoot(own := streams[games])[:1]
        streams[games] = own
        actions = positions.array["legal"][games, 0].astype(np.int64)
        choosing = np.flatnonzero(positions.array["num_legal"][games] > 1)
        if not len(choosing):
            return actions
        roots = positions[games[choosing]]
        parents, tried = roots.action_mask().nonzero()
        totals, firsts, varies = np.zeros(len(tried)), np.zeros(len(tried)), False
        is_first, count = not self.played, self._playouts * len(tried)
        for start in range(0, count, _BATCH):
            repeats, rows = np.divmod(np.arange(start, min(start + _BATCH, count)), len(tried))
            values = self._values(roots[parents[rows]], tried[rows], stream, threads)
            np.add.at(totals, rows, values)
            firsts[rows[repeats == 0]] = values[repeats == 0]
            varies |= bool((values != firsts[rows]).any())
        if is_first and not varies and not positions.game.rules.has_chance:
            self._playouts = 1
        order = np.lexsort((-totals, parents))
        actions[choosing] = tried[order[np.searchsorted(parents, range(len(roots)))]]
        return actions

    def _values(self, roots: Positions, actions: Array, stream: Array, threads: int) -> Array:
        """Play each position out once after its action, and value the end for its mover."""
        game, numbers = roots.game, range(len(roots))
        dice, key = (offshoot(stream)["state"].item() for _ in range(2))
        starts, bots = roots.step(actions, dice, threads=threads), [self._agent] * game.num_players
        run = Run(game, bots, numbers, None, threads, may_forfeit=True, starts=starts)
        ends = play_chunk(run, key, numbers, threads)
        self.played += len(roots)
        self._heartbeat()
        forfeits = np.c_[ends.offenders] == np.arange(game.num_players)
        wins = win_parts(np.where(forfeits, ends.scores.min() - 1, ends.scores), ends.truncated)
        # Margins vary less than wins do, and tell apart the actions that all win or all lose.
        leads = (ends.scores - ends.scores.mean(axis=1, keepdims=True)) * ~ends.truncated[:, None]
        values = wins / WIN_PARTS + np.tanh(2 * leads / game.rules.board["margin_unit"]) / 2
        return values[numbers, roots.player]
