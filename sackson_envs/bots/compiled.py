"""The compiled bots, and the loop in which they play.

A code is `RANDOM`, `GREEDY`, a number of simulations, `NETWORK` plus a number of simulations, or
`OUTSIDE` for a bot that Python must ask. `tools` are `None`, or a search tree and the networks'
tables. Where any of these or the `log` is `None`, the code that would use it is not even compiled.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sackson_envs.base.threads import NO_HALT, run_interruptibly
from sackson_envs.base.types import Array, Board, Position, Struct
from sackson_envs.bots.bot import OUTSIDE, Bot
from sackson_envs.bots.greedy import greedy_action
from sackson_envs.bots.networks.sparse import likeliest
from sackson_envs.bots.search import guided, mcts, tree
from sackson_envs.core.analysis import Analysis
from sackson_envs.core.game import Game
from sackson_envs.core.positions import Positions
from sackson_envs.core.state import State
from sackson_envs.engine.position import (
    MAX_PLAYERS,
    NO_ACTION,
    PLAYING,
    legal_action,
    mover,
    random_action,
    step,
)
from sackson_envs.jit.bitboards import natural
from sackson_envs.jit.compiler import entry, kernel, quick_entry
from sackson_envs.jit.float_vectors import BLOCK
from sackson_envs.jit.thread_pool import parallel_entry

RANDOM, GREEDY, NETWORK = 0, -1, 2**32
MOVE = np.dtype([("game", "i4"), ("player", "i1"), ("action", "i2"), ("throw", "i2")], align=True)

_SIMULATION_SECONDS = 6e-6  # Roughly.
_NO_TABLE = np.zeros((0, 0), BLOCK)


class Lineup:
    """Some bots of a game, as compiled loops take them."""

    def __init__(self, game: Game, bots: Sequence[Bot]) -> None:
        self.bots, self.codes, self._rules = bots, np.array([bot.code for bot in bots]), game.rules
        tables = [bot.table_for(game) for bot in bots] + [None] * (MAX_PLAYERS - len(bots))
        given = tuple(_NO_TABLE if table is None else table for table in tables)
        self._tables = given if any(map(len, given)) else None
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
        """Call `loop(span, threads, *arguments, tools, halt)` for `count` games.

        A search needs a tree for each thread. It may take long, as whole games do, so both run
        where Ctrl-C can stop them.
        """
        if not self._searches and not whole_games:
            loop(range(count), threads, *arguments, self._tables and (None, self._tables), NO_HALT)
            return

        def block(span: range, halt: Array) -> None:
            nodes = tree.new_tree(self._rules, max(self._simulations)) if self._searches else None
            tools = (nodes, self._tables) if self._searches or self._tables else None
            loop(span, 1, *arguments, tools, halt)

        seconds = count * sum(self._simulations) * _SIMULATION_SECONDS
        run_interruptibly(block, count, threads, math.inf if whole_games else seconds)


@kernel
def _think(game: Any, code: int, place: int, nodes: Any, tables: Any, halt: Array) -> int:
    board, position, stream = game
    if tables is not None:
        if code == NETWORK:
            return likeliest(board, position, tables[place])
        if nodes is not None:  # noqa: SIM102 (Numba drops a branch only if its test stands alone)
            if code > NETWORK:
                tools = stream, nodes, halt
                return guided.best_action(board, position, tables[place], code - NETWORK, tools)
    if nodes is not None:
        return mcts.search(board, position, code, stream, nodes, halt)
    return legal_action(position, 0)


@kernel
def choose(
    board: Board, position: Position, code: int, place: int, stream: Struct, tools: Any, halt: Array
) -> int:
    """The action of the bot that has this code, and this place in its lineup."""
    if code == RANDOM:
        return random_action(position, stream)
    if position.choices == 1:
        return legal_action(position, 0)
    if tools is not None:  # noqa: SIM102
        if code != GREEDY:
            return _think((board, position, stream), code, place, tools[0], tools[1], halt)
    return greedy_action(board, position, stream)


@kernel
def play_on(
    board: Board,
    position: Position,
    action: int,
    lineup: Array,
    seat: int,
    dice: Struct,
    choices: Struct,
    tools: Any,
    halt: Array,
    log: Any,
) -> int:
    """Make `action`, unless it is `NO_ACTION`, and let compiled bots play as far as they can.

    `lineup` has a code for each player but `seat`, whose turn also stops the play, as does a full
    log. Returns the number of actions made.
    """
    made = 0
    while position.status == PLAYING and not halt[0]:
        if log is not None:  # noqa: SIM102
            if made == len(log):
                break
        player = mover(position)
        if action == NO_ACTION:
            place = natural(player - (player > seat))
            code = OUTSIDE if player == seat else lineup[place]
            if code == OUTSIDE:
                break
            action = choose(board, position, code, place, choices, tools, halt)
        thrown = step(board, position, action, dice)
        if log is not None:
            log[made].player, log[made].action, log[made].throw = player, action, thrown
        made += 1
        action = NO_ACTION
    return made


class CompiledBot(Bot):
    """`random`, `greedy` or `mcts:N`."""

    is_exact = True

    def __init__(self, name: str, code: int, seed: int | None) -> None:
        super().__init__(name, seed)
        self.code = code

    def act_in_state(self, state: State, choices: Array) -> int:
        if self.code in (RANDOM, GREEDY):
            return _choose_one(state.game.rules.board, state.record, self.code, choices, NO_HALT)
        return super().act_in_state(state, choices)

    def act_in_positions(
        self, positions: Positions, games: Array, choices: Array, threads: int
    ) -> Array:
        game, actions = positions.game, np.empty(len(games), np.int64)
        arguments = (game.rules.board, positions.array, self.code, choices, games, actions)
        Lineup(game, [self]).run(_choose, len(games), threads, arguments)
        return actions

    def analysis(self, state: State, choices: Array) -> Analysis:
        if self.code <= 0:
            return super().analysis(state, choices)
        rules, record = state.game.rules, state.record.copy()
        nodes = tree.new_tree(rules, self.code)

        def grow(span: range, halt: Array) -> None:
            _grow(rules.board, record, self.code * len(span), choices, nodes, halt)

        run_interruptibly(grow, 1, 1, self.code * _SIMULATION_SECONDS)
        return Analysis(state, *tree.findings(nodes), exact=False, unit=tree.UNIT)


@entry
def _grow(
    boards: Array, roots: Array, count: int, choices: Array, nodes: Array, halt: Array
) -> None:
    mcts.search(boards[0], roots[0], count, choices[0], nodes, halt)


@quick_entry
def _choose_one(boards: Array, positions: Array, code: int, choices: Array, halt: Array) -> int:
    return choose(boards[0], positions[0], code, 0, choices[0], None, halt)


@parallel_entry
def _choose(arguments: Any, tools: Any, halt: Array, start: int, stop: int) -> None:
    boards, positions, code, choices, games, actions = arguments
    for k in range(start, stop):
        actions[k] = choose(boards[0], positions[games[k]], code, 0, choices[games[k]], tools, halt)
