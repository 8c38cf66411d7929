"""The bots that the compiled loop plays without Python."""

from functools import partial
from typing import Any, ClassVar

import numpy as np

from sackson_envs.base.pickling import stored
from sackson_envs.base.threads import NO_HALT, call_interruptibly
from sackson_envs.base.types import Array
from sackson_envs.bots.bot import Bot, Query
from sackson_envs.bots.lineup import SIMULATION_SECONDS, Lineup
from sackson_envs.bots.play_loop import choose
from sackson_envs.bots.search import mcts, tree
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.state import State
from sackson_envs.jit.compiler import entry, quick_entry
from sackson_envs.jit.thread_pool import parallel_entry


class CompiledBot(Bot):
    """`random`, `greedy`, `greedy:P` or `mcts:N`."""

    _pickled: ClassVar = stored("code")
    _derived = "_lineup"
    _lineup: Lineup | None = None  # For the game that it last played.
    is_exact = True

    def __init__(self, name: str, code: int, seed: int | None) -> None:
        super().__init__(name, seed)
        self.code = code

    def act_in_state(self, state: State, streams: Array) -> int:
        if self.code <= 0:
            return _choose_one(state.game.rules.board, state.array, self.code, streams, NO_HALT)
        return super().act_in_state(state, streams)

    def act_in_positions(self, query: Query) -> Array:
        positions, games, streams, threads, _ = query
        game, actions = positions.game, np.empty(len(games), np.int64)
        arguments = (game.rules.board, positions.array, self.code, streams, games, actions)
        if (lineup := self._lineup) is None or lineup.game is not game:
            self._lineup = lineup = Lineup(game, [self])
        lineup.run(_choose, len(games), threads, arguments)
        return actions

    def analysis(self, state: State, streams: Array) -> Analysis:
        if self.code <= 0:
            return super().analysis(state, streams)
        rules, array = state.game.rules, state.array.copy()
        nodes = tree.new_tree(rules, self.code)
        grow = partial(_grow, rules.board, array, self.code, streams, nodes)
        call_interruptibly(grow, self.code * SIMULATION_SECONDS)
        return Analysis(state, *tree.findings(nodes), exact=False, unit=tree.UNIT)


@entry
def _grow(
    boards: Array, roots: Array, count: int, streams: Array, nodes: Array, halt: Array
) -> None:
    mcts.search(boards[0], roots[0], count, streams[0], nodes, halt)


@quick_entry
def _choose_one(boards: Array, positions: Array, code: int, streams: Array, halt: Array) -> int:
    return choose((boards[0], positions[0], streams[0]), code, 0, None, halt)


@parallel_entry
def _choose(arguments: Any, workspace: Any, halt: Array, start: int, stop: int) -> None:
    boards, positions, code, streams, games, actions = arguments
    for k in range(start, stop):
        game = boards[0], positions[games[k]], streams[games[k]]
        actions[k] = choose(game, code, 0, workspace, halt)
