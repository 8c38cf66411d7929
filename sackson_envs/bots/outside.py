"""Asking the bots that compiled code cannot call."""

from collections.abc import Sequence

import numpy as np

from sackson_envs.bots.kinds import Bot
from sackson_envs.core.compiler import Array
from sackson_envs.core.table import Table


def ask_outside(table: Table, bots: Sequence[Bot], games: Array, places: Array) -> Array:
    """An action for each of the games from the bot at its place. Each bot is called once."""
    actions = np.empty(len(games), np.int64)
    for bot in dict.fromkeys(bots):
        its_turn = np.array([other is bot for other in bots])[places]
        if its_turn.any():
            actions[its_turn] = bot.act_in_table(table, games[its_turn], table.choices)
    return actions
